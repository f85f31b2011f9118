//! Values with square brackets, such as `QUEUES[a b] CLOSE_ON_DEMAND` and `[ann, 2] [bob, 1]`.

use super::values::unenclosed;
use crate::problem::excerpt;

/// A word, brackets, or a word and the brackets after it.
#[derive(Debug, PartialEq, Eq)]
pub struct Clause<'a> {
    /// Empty before bare brackets.
    pub word: &'a str,
    pub inside: Option<&'a str>,
}

/// Cuts `text` into clauses. Brackets may nest, and a blank may precede them.
pub fn clauses(text: &str) -> Result<Vec<Clause<'_>>, String> {
    let mut clauses = Vec::new();
    let mut rest = text.trim();
    while !rest.is_empty() {
        let end = rest.find(|letter: char| letter.is_whitespace() || "[]".contains(letter));
        let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
        let (inside, after) = bracketed(after.trim_start()).ok_or("the brackets do not match")?;
        clauses.push(Clause { word, inside });
        rest = after.trim_start();
    }
    Ok(clauses)
}

/// What stands in the brackets of `word[...]`, which is all of `text`.
pub fn argument<'a>(text: &'a str, word: &str) -> Result<&'a str, String> {
    match clauses(text)?[..] {
        [Clause { word: found, inside: Some(inside) }] if found.eq_ignore_ascii_case(word) => {
            Ok(inside)
        }
        _ => Err(format!("expected {word}[...]")),
    }
}

/// What stands in each pair of brackets of `[a] [b]`. `shape` shows what that should be.
pub fn items<'a>(text: &'a str, shape: &str) -> Result<Vec<&'a str>, String> {
    let item = |clause: Clause<'a>| match clause {
        Clause { word: "" | ",", inside: Some(inside) } => Ok(inside),
        _ => Err(format!("expected {shape} at {}", excerpt(clause.word))),
    };
    let items: Vec<_> =
        clauses(unenclosed(text))?.into_iter().map(item).collect::<Result<_, _>>()?;
    if items.is_empty() { Err(format!("expected {shape}")) } else { Ok(items) }
}

/// The pairs of `[name, value] [name, value]`.
pub fn pairs<'a>(text: &'a str, shape: &str) -> Result<Vec<(&'a str, &'a str)>, String> {
    let pair = |item: &'a str| match item.split_once(',') {
        Some((name, value)) => Ok((name.trim(), value.trim())),
        None => Err(format!("expected {shape} at {}", excerpt(item))),
    };
    items(text, shape)?.into_iter().map(pair).collect()
}

/// `text` without each `word[...]`, if it has any.
pub fn without(text: &str, word: &str) -> Option<String> {
    let (opening, mut kept, mut rest) = (format!("{word}["), String::new(), text);
    while let Some(start) = rest.find(&opening) {
        let (before, clause) = rest.split_at(start);
        if before.ends_with(|last: char| last.is_alphanumeric() || last == '_') {
            return None;
        }
        kept += before;
        (_, rest) = bracketed(&clause[word.len()..])?;
    }
    (rest.len() < text.len()).then(|| kept + rest)
}

/// What stands in the brackets that begin `text`, if any do, and what follows.
fn bracketed(text: &str) -> Option<(Option<&str>, &str)> {
    if !text.starts_with('[') {
        return (!text.starts_with(']')).then_some((None, text));
    }
    let mut depth = 0_usize;
    let close = text.bytes().position(|byte| {
        depth = depth + usize::from(byte == b'[') - usize::from(byte == b']');
        depth == 0
    })?;
    Some((Some(text[1..close].trim()), &text[close + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_nest_and_belong_to_the_word_before_them() {
        let found = clauses("A [n[1-2] b]B C[ ][x]").unwrap();
        let found: Vec<_> = found.iter().map(|clause| (clause.word, clause.inside)).collect();
        assert_eq!(found, [("A", Some("n[1-2] b")), ("B", None), ("C", Some("")), ("", Some("x"))]);
        for bad in ["A[", "A]", "[[a]"] {
            assert!(clauses(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn pairs_may_stand_in_parentheses_and_between_commas() {
        assert_eq!(
            pairs("([a, 1],[b ,2%] [c,3])", "").unwrap(),
            [("a", "1"), ("b", "2%"), ("c", "3")]
        );
        for bad in ["()", "[a 1]", "a,1"] {
            assert!(pairs(bad, "").is_err(), "{bad}");
        }
    }
}
