//! Guesses what a requirement takes a resource to be that `lsf.shared` does not define.

use muster_model::{ResourceConfig, ResourceKind, decimal};

/// One place where a name stands.
struct Mention<'a> {
    section: &'a str,
    before: &'a str,
    after: &'a str,
}

/// A resource that no host has, and that may stand wherever `requirement` has `name`.
///
/// That it parses is not enough. A job keeps the form that the kind gives it, and `x>1` also parses
/// for a Boolean, but then never holds.
pub fn guess(name: &str, requirement: &str) -> ResourceConfig {
    let mentions: Vec<_> = mentions(name, requirement).collect();
    let kind = if mentions.iter().any(Mention::needs_a_string) {
        ResourceKind::String
    } else if mentions.iter().any(Mention::needs_a_number) {
        ResourceKind::Numeric
    } else {
        ResourceKind::Boolean
    };
    let is_consumable = mentions.iter().any(|mention| mention.section == "rusage");
    ResourceConfig { is_consumable, ..ResourceConfig::new(kind) }
}

fn mentions<'a>(name: &'a str, requirement: &'a str) -> impl Iterator<Item = Mention<'a>> {
    let sections = requirement.split(']').flat_map(|piece| {
        let (head, body) = piece.split_once('[').unwrap_or((piece, ""));
        let keyword = head.trim_end().rsplit(|letter| !is_name_letter(letter)).next();
        [("select", head), (keyword.unwrap_or_default(), body)]
    });
    let all = sections.flat_map(move |(section, body)| {
        let mention = move |(start, _)| {
            let (before, rest) = body.split_at(start);
            Mention { section, before, after: &rest[name.len()..] }
        };
        body.match_indices(name).map(mention)
    });
    all.filter(|it| !it.before.ends_with(is_name_letter) && !it.after.starts_with(is_name_letter))
}

impl Mention<'_> {
    fn needs_a_string(&self) -> bool {
        let after = self.after.trim_start();
        let value = ["==", "!=", "="].into_iter().find_map(|operator| after.strip_prefix(operator));
        let Some(value) = value.map(str::trim_start) else { return false };
        let word = value.split(|letter| !is_name_letter(letter)).next().unwrap_or_default();
        let is_text = value.starts_with(['\'', '"']) || !word.is_empty() && decimal(word).is_none();
        self.section == "select" && is_text
    }

    fn needs_a_number(&self) -> bool {
        let is_filler = |letter: char| letter.is_whitespace() || "()!".contains(letter);
        let is_operator = |letter| "<=>+-*/".contains(letter);
        matches!(self.section, "order" | "rusage")
            || self.before.trim_end_matches(is_filler).ends_with(is_operator)
            || self.after.trim_start_matches(is_filler).starts_with(is_operator)
    }
}

fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_' || letter == '.'
}
