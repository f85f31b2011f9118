//! Values with parentheses, such as `Lan(cpu 2/6 gpu 1) Wan(cpu 1)`.

use std::collections::BTreeSet;

use crate::problem::excerpt;

/// The most pairs of parentheses in one value.
const MOST_LISTS: usize = 1000;

/// Each word of `a(...) b(...)`, which may be empty, with what stands in its parentheses.
pub fn lists<'a>(text: &'a str, shape: &str) -> Result<Vec<(&'a str, &'a str)>, String> {
    if text.matches(')').count() > MOST_LISTS {
        return Err(format!("the lists in parentheses pass the limit of {MOST_LISTS}"));
    }
    let list = |piece: &'a str| {
        let parts = piece.strip_suffix(')').and_then(|piece| piece.split_once('('));
        let parts = parts.map(|(word, inside)| (word.trim(), inside.trim()));
        parts
            .filter(|(word, inside)| !word.contains(char::is_whitespace) && !inside.contains('('))
            .ok_or_else(|| format!("expected {shape} at {}", excerpt(piece.trim())))
    };
    text.trim().split_inclusive(')').map(list).collect()
}

/// The same, where each list has a word of its own.
pub fn named_lists<'a>(text: &'a str, shape: &str) -> Result<Vec<(&'a str, &'a str)>, String> {
    let lists = lists(text, shape)?;
    if lists.iter().any(|(word, inside)| word.is_empty() || inside.is_empty()) {
        return Err(format!("expected {shape}"));
    }
    distinct(lists.iter().map(|(word, _)| *word))?;
    Ok(lists)
}

/// Each name of `a 1 b 2/6`, with the parts of what follows it.
pub fn pairs<'a>(text: &'a str, shape: &str) -> Result<Vec<(&'a str, Vec<&'a str>)>, String> {
    let (mut pairs, mut rest) = (Vec::new(), text.trim());
    while !rest.is_empty() {
        let malformed = || format!("expected {shape} at {}", excerpt(rest));
        let (name, after) = rest.split_once(char::is_whitespace).ok_or_else(malformed)?;
        let is_numeric = |letter: char| letter.is_ascii_digit() || letter == '/';
        let mut length = word_length(after);
        // There may be blanks around a slash.
        while after[..length].ends_with('/') && after[length..].trim_start().starts_with(is_numeric)
            || after[length..].trim_start().starts_with('/')
        {
            length += word_length(&after[length..]);
        }
        pairs.push((name, after[..length].split('/').map(str::trim).collect()));
        rest = after[length..].trim_start();
    }
    distinct(pairs.iter().map(|(name, _)| *name))?;
    Ok(pairs)
}

/// Refuses a name that comes twice.
pub fn distinct<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<(), String> {
    let mut seen = BTreeSet::new();
    let repeated = names.into_iter().find(|name| !seen.insert(*name));
    repeated.map_or(Ok(()), |name| Err(format!("{} is named twice", excerpt(name))))
}

/// The length of the first word, with the blanks before it.
fn word_length(text: &str) -> usize {
    text.len() - text.trim_start().trim_start_matches(|letter: char| !letter.is_whitespace()).len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_may_stand_apart_from_its_word() {
        assert_eq!(lists("a (1 2)b( 3 ) (4)", "").unwrap(), [("a", "1 2"), ("b", "3"), ("", "4")]);
        for bad in ["a", "a(1", "a(1))", "a((1))", "a b(1)", "a(1) a(2)", "(1)", "a()"] {
            assert!(named_lists(bad, "").is_err(), "{bad}");
        }
    }

    #[test]
    fn blanks_around_a_slash_count_for_nothing() {
        let expected = [("a", vec!["1", "2"]), ("b", vec!["3", "", "4"]), ("c", vec!["5"])];
        for text in ["a 1/2 b 3//4 c 5", "a  1 / 2\tb 3/ /4 c 5 "] {
            assert_eq!(pairs(text, "").unwrap(), expected);
        }
        assert!(pairs("a 1 b", "").is_err() && pairs("a 1 a 2", "").is_err());
    }
}
