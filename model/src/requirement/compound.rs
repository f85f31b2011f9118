//! The forms with braces: `{a} || {b}@4`, `2*{a} + {b}` and `{2*{a} + 2*{b}} same[type]`.

use std::time::Duration;

use super::{Alternative, Part, Requirement, RequirementError, bounded, sections};
use crate::{ClusterConfig, Slots};

type Alternatives = Result<Vec<Alternative>, RequirementError>;

/// Alternatives, an overall `same`, and parts.
const DEEPEST: usize = 3;

pub(super) fn parse(text: &str, config: &ClusterConfig) -> Result<Requirement, RequirementError> {
    Ok(Requirement { alternatives: alternatives(text, config)? })
}

fn alternatives(text: &str, config: &ClusterConfig) -> Alternatives {
    if !text.contains('{') {
        return Ok(sections::parse(text, config)?.into_iter().map(Alternative::from).collect());
    }
    let mut all = Vec::new();
    for choice in split(text, "||")? {
        all.extend(delayed(choice, config)?);
    }
    bounded(all.into_iter().map(Ok))
}

/// `{...}@minutes`, `{...} same[...]`, or a sum.
fn delayed(text: &str, config: &ClusterConfig) -> Alternatives {
    let is_sum = split(text, "+")?.len() > 1 || !text.starts_with('{');
    if is_sum {
        return sum(text, config);
    }
    let (inside, after) = text[1..].rsplit_once('}').ok_or(RequirementError::Syntax)?;
    let (after, minutes) = after.split_once('@').unwrap_or((after, "0"));
    let minutes: u32 = minutes.trim().parse().or(Err(RequirementError::Syntax))?;
    let same = sections::parse_only_same(after, config)?;
    let mut choices = alternatives(inside, config)?;
    for choice in &mut choices {
        choice.delay = choice.delay.max(Duration::from_mins(minutes.into()));
        choice.same.extend(same.iter().cloned());
    }
    Ok(choices)
}

fn sum(text: &str, config: &ClusterConfig) -> Alternatives {
    let terms = bounded(split(text, "+")?.into_iter().map(|text| term(text, config)))?;
    let (_, before_last) = terms.split_last().ok_or(RequirementError::Syntax)?;
    if before_last.iter().flatten().any(|part| part.slots.is_none()) {
        return Err(RequirementError::Syntax);
    }
    let mut sums = vec![Vec::new()];
    for choices in terms {
        let longer = sums.iter().flat_map(|parts: &Vec<Part>| {
            choices.iter().map(|part| Ok(parts.iter().chain([part]).cloned().collect()))
        });
        sums = bounded(longer)?;
    }
    let alternative = |parts| Alternative { delay: Duration::ZERO, parts, same: Vec::new() };
    Ok(sums.into_iter().map(alternative).collect())
}

/// `count*{...}`, with a part for each choice of its `rusage`.
fn term(text: &str, config: &ClusterConfig) -> Result<Vec<Part>, RequirementError> {
    let braces = text.strip_suffix('}').and_then(|text| text.split_once('{'));
    let (count, inside) =
        braces.filter(|(_, it)| !it.contains('{')).ok_or(RequirementError::Syntax)?;
    let slots = match count.trim() {
        "" => None,
        count => {
            let count = count.strip_suffix('*').and_then(|count| count.trim().parse().ok());
            Some(Slots(count.filter(|count| *count > 0).ok_or(RequirementError::Syntax)?))
        }
    };
    Ok(sections::parse(inside, config)?.into_iter().map(|part| Part { slots, ..part }).collect())
}

/// Cuts `text` at each `separator` that stands outside all braces.
fn split<'a>(text: &'a str, separator: &str) -> Result<Vec<&'a str>, RequirementError> {
    let (mut pieces, mut start, mut depth) = (Vec::new(), 0, 0);
    for (position, letter) in text.char_indices() {
        match letter {
            '{' if depth == DEEPEST => return Err(RequirementError::BracesTooDeep),
            '{' => depth += 1,
            '}' => depth = depth.checked_sub(1).ok_or(RequirementError::Syntax)?,
            _ if depth == 0 && position >= start && text[position..].starts_with(separator) => {
                pieces.push(text[start..position].trim());
                start = position + separator.len();
            }
            _ => {}
        }
    }
    pieces.push(text[start..].trim());
    bounded(pieces.into_iter().map(Ok))
}
