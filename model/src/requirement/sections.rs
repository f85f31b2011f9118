//! Cuts a requirement string into its sections, and reads `rusage` and `span`.

use super::{Defaults, Per, Requirement, RequirementError, Reservation, Span, select};
use crate::{Size, Slots};

const SECTIONS: [&str; 7] = ["select", "order", "rusage", "span", "same", "cu", "affinity"];

pub(super) fn parse(text: &str, defaults: Defaults) -> Result<Requirement, RequirementError> {
    if text.contains('{') {
        return Err(RequirementError::Unsupported("{...}".into()));
    }
    let mut requirement = Requirement::default();
    for (name, body) in split(text)? {
        match name {
            "select" => requirement.select = select::parse(body, text, defaults)?,
            "rusage" => requirement.memory = parse_rusage(body, defaults)?,
            "span" => requirement.span = parse_span(body)?,
            _ => return Err(RequirementError::Unsupported(format!("{name}[]"))),
        }
    }
    Ok(requirement)
}

/// Each section's name and body. Leading text with no keyword is a select section.
fn split(text: &str) -> Result<Vec<(&'static str, &str)>, RequirementError> {
    let mut sections = Vec::new();
    let mut rest = text.trim();
    while let Some((head, tail)) = rest.split_once('[') {
        let head = head.trim_end();
        let (leading, keyword) = head.rsplit_once(char::is_whitespace).unwrap_or(("", head));
        let name = SECTIONS.into_iter().find(|&name| name == keyword);
        let (Some(name), Some((body, after))) = (name, tail.split_once(']')) else {
            return Err(RequirementError::Syntax);
        };
        add_leading_select(&mut sections, leading)?;
        if sections.iter().any(|&(seen, _)| seen == name) {
            return Err(RequirementError::Duplicate(name));
        }
        sections.push((name, body));
        rest = after.trim_start();
    }
    add_leading_select(&mut sections, rest)?;
    Ok(sections)
}

fn add_leading_select<'a>(
    sections: &mut Vec<(&'static str, &'a str)>,
    text: &'a str,
) -> Result<(), RequirementError> {
    if text.is_empty() {
        return Ok(());
    }
    if !sections.is_empty() || text.contains(']') {
        return Err(RequirementError::Syntax);
    }
    sections.push(("select", text));
    Ok(())
}

fn parse_rusage(body: &str, defaults: Defaults) -> Result<Option<Reservation>, RequirementError> {
    let malformed = || RequirementError::Section("rusage");
    if body.trim().is_empty() {
        return Ok(None);
    }
    if body.contains("||") {
        return Err(RequirementError::Unsupported("rusage[ || ]".into()));
    }
    let mut memory = None;
    for item in body.split([':', ',']) {
        let (name, value) = item.split_once('=').ok_or_else(malformed)?;
        match (name.trim(), value.trim()) {
            ("mem", phases) if phases.starts_with('(') => {
                return Err(RequirementError::Unsupported("rusage[mem=(...)]".into()));
            }
            ("mem", value) => memory = Some(reservation(value, defaults).ok_or_else(malformed)?),
            (
                name @ ("duration" | "decay" | "threshold" | "swp" | "swap" | "tmp"
                | "ngpus_physical"),
                _,
            ) => {
                return Err(RequirementError::Unsupported(format!("rusage[{name}=]")));
            }
            (name, _) => return Err(RequirementError::UnknownReservation(name.into())),
        }
    }
    Ok(memory)
}

fn reservation(value: &str, defaults: Defaults) -> Option<Reservation> {
    let (size, per) = match value.split_once('/') {
        None => (value, defaults.per),
        Some((size, "job")) => (size, Per::Job),
        Some((size, "host")) => (size, Per::Host),
        Some((size, "task")) => (size, Per::Task),
        Some(_) => return None,
    };
    Some(Reservation { size: Size::parse(size, defaults.unit)?, per })
}

fn parse_span(body: &str) -> Result<Option<Span>, RequirementError> {
    let (name, value) = body.split_once('=').unwrap_or((body, ""));
    let (name, value) = (name.trim(), value.trim());
    match (name, value.parse::<i32>()) {
        ("", _) if value.is_empty() => Ok(None),
        ("hosts", Ok(1)) => Ok(Some(Span::OneHost)),
        ("hosts", Ok(-1)) => Ok(Some(Span::Any)),
        ("ptile", Ok(tile @ 1..)) => Ok(Some(Span::Tile(Slots(tile.unsigned_abs())))),
        ("ptile", _) if value.contains('!') => {
            Err(RequirementError::Unsupported("span[ptile='!']".into()))
        }
        ("block" | "stripe" | "gtile", _) => {
            Err(RequirementError::Unsupported(format!("span[{name}]")))
        }
        _ => Err(RequirementError::Section("span")),
    }
}
