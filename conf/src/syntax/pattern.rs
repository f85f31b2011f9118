//! Host ranges, such as `node[001-128,200]`, and wildcards, such as `node*`.

use std::ops::RangeInclusive;

/// The most names that one word may stand for.
const RANGE_NAMES: usize = 100_000;

/// The longest word with a range in it.
const RANGE_BYTES: usize = 1024;

/// The names that `word` stands for: itself, unless it has brackets.
pub fn expand_ranges(word: &str) -> Result<Vec<String>, String> {
    if word.len() > RANGE_BYTES {
        return Err(format!("a host pattern passes the limit of {RANGE_BYTES} bytes"));
    }
    let mut names = vec![String::new()];
    let mut rest = word;
    while let Some((before, after)) = rest.split_once('[') {
        let inside;
        (inside, rest) = after.split_once(']').ok_or("a [ is not closed in the same word")?;
        let numbers = numbers(inside, RANGE_NAMES / names.len())?;
        let longer = |name| numbers.iter().map(move |number| format!("{name}{before}{number}"));
        names = names.into_iter().flat_map(longer).collect();
    }
    Ok(names.into_iter().map(|name| name + rest).collect())
}

fn numbers(inside: &str, most: usize) -> Result<Vec<String>, String> {
    let mut numbers = Vec::new();
    for part in inside.split(',') {
        let (range, width) = range(part).ok_or("a range is as in [1-20,30], and ascends")?;
        numbers.extend(range.take(most + 1).map(|number| format!("{number:0width$}")));
        if numbers.len() > most {
            return Err(format!("a range passes the limit of {RANGE_NAMES} hosts"));
        }
    }
    Ok(numbers)
}

/// The numbers of `low-high`, and the width to which `low` pads them.
fn range(part: &str) -> Option<(RangeInclusive<u64>, usize)> {
    let (low, high) = part.split_once(['-', ':']).unwrap_or((part, part));
    let range = low.parse().ok()?..=high.parse().ok()?;
    (!range.is_empty()).then_some((range, low.len()))
}

/// Whether `name` fits `pattern`, in which `*` stands for any text.
pub fn matches(pattern: &str, name: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = name.strip_prefix(head).and_then(|name| name.strip_suffix(tail));
    inside.is_some_and(|inside| {
        middle.split('*').try_fold(inside, |left, part| Some(left.split_once(part)?.1)).is_some()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_keep_their_padding_and_may_stand_anywhere() {
        assert_eq!(expand_ranges("n[08-10,3]").unwrap(), ["n08", "n09", "n10", "n3"]);
        assert_eq!(
            expand_ranges("r[1:2]n[9-10]x").unwrap(),
            ["r1n9x", "r1n10x", "r2n9x", "r2n10x"]
        );
        for bad in ["n[2-1]", "n[1", "n[]", "n[a-b]"] {
            assert!(expand_ranges(bad).is_err(), "{bad}");
        }
        for huge in ["n[0-99999999999]", "n[1-1000]x[1-1000]"] {
            assert!(expand_ranges(huge).unwrap_err().contains("limit of 100000"), "{huge}");
        }
    }

    #[test]
    fn a_star_stands_for_any_text() {
        assert!(matches("n*", "n") && matches("*-ib", "n1-ib") && matches("r*n*x", "r1n2x"));
        assert!(!matches("n*", "an") && !matches("ab*ba", "aba") && !matches("r*n*x", "r1x"));
    }
}
