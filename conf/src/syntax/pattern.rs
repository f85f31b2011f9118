//! Host ranges, such as `node[001-128,200]`.

use std::ops::RangeInclusive;

/// The most names that one word may stand for.
const RANGE_NAMES: u64 = 100_000;

/// The longest word with a range in it.
const RANGE_BYTES: usize = 1024;

/// Numbers, and the width to which they are padded.
type Padded = (RangeInclusive<u64>, usize);

/// The names that `word` stands for: itself, unless it has brackets.
pub fn expand_ranges(word: &str) -> Result<Vec<String>, String> {
    if word.len() > RANGE_BYTES {
        return Err(format!("a host pattern passes the limit of {RANGE_BYTES} bytes"));
    }
    let mut pieces = Vec::new();
    let mut rest = word;
    while let Some((before, after)) = rest.split_once('[') {
        let inside;
        (inside, rest) = after.split_once(']').ok_or("a [ is not closed in the same word")?;
        let ranges: Option<Vec<_>> = inside.split(',').map(range).collect();
        pieces.push((before, ranges.ok_or("a range is as in [1-20,30], and ascends")?));
    }
    if pieces.iter().map(|(_, ranges)| count(ranges)).fold(1, u64::saturating_mul) > RANGE_NAMES {
        return Err(format!("a range passes the limit of {RANGE_NAMES} hosts"));
    }
    let names = pieces.iter().fold(vec![String::new()], |names, (before, ranges)| {
        let longer = |name| numbers(ranges).map(move |number| format!("{name}{before}{number}"));
        names.into_iter().flat_map(longer).collect()
    });
    Ok(names.into_iter().map(|name| name + rest).collect())
}

fn count(ranges: &[Padded]) -> u64 {
    let lengths = ranges.iter().map(|(range, _)| (range.end() - range.start()).saturating_add(1));
    lengths.fold(0, u64::saturating_add)
}

fn numbers(ranges: &[Padded]) -> impl Iterator<Item = String> {
    ranges.iter().cloned().flat_map(|(range, width)| range.map(move |it| format!("{it:0width$}")))
}

/// Reads `low-high`, where `low` sets the padding.
fn range(part: &str) -> Option<Padded> {
    let (low, high) = part.split_once(['-', ':']).unwrap_or((part, part));
    let range = low.parse().ok()?..=high.parse().ok()?;
    (!range.is_empty()).then_some((range, low.len()))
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
}
