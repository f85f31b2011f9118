//! Single values. An error says what the value should be.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use muster_model::{Number, Slots, WindowError, Windows};

use crate::problem::excerpt;

/// Reads `Y`, `yes`, `1` and their opposites, in either case.
pub fn boolean(text: &str) -> Result<bool, String> {
    match text.to_ascii_lowercase().as_str() {
        "y" | "yes" | "1" => Ok(true),
        "n" | "no" | "0" => Ok(false),
        _ => Err("expected Y or N".into()),
    }
}

/// A reader of whole numbers within `range`.
pub fn number<Whole: FromStr + PartialOrd + Display>(
    range: RangeInclusive<Whole>,
) -> impl Fn(&str) -> Result<Whole, String> {
    move |text| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| {
            format!("expected a whole number from {} to {}", range.start(), range.end())
        })
    }
}

/// Reads a whole number that is not negative.
pub fn count(text: &str) -> Result<u32, String> {
    number(0..=u32::MAX)(text)
}

pub fn slots(text: &str) -> Result<Slots, String> {
    count(text).map(Slots)
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    count(text).map(|count| Duration::from_secs(count.into()))
}

/// Reads a number that may have a fraction.
pub fn decimal(text: &str) -> Result<Number, String> {
    muster_model::decimal(text)
        .map(Number)
        .ok_or_else(|| "expected a number such as 2 or 0.5".into())
}

/// Reads the likes of `50%`, if `text` ends in that sign.
pub fn percent(text: &str) -> Option<Result<Number, String>> {
    let number = decimal(text.strip_suffix('%')?.trim()).ok().filter(|number| number.0 <= 100.0);
    Some(number.ok_or_else(|| "expected a percentage from 0% to 100%".into()))
}

pub fn windows(text: &str) -> Result<Windows, String> {
    unenclosed(text).parse().map_err(|error: WindowError| error.to_string())
}

/// A reader like `parse` that also accepts LSF's word for no limit.
pub fn or_unlimited<Value>(
    parse: impl Fn(&str) -> Result<Value, String>,
) -> impl Fn(&str) -> Result<Option<Value>, String> {
    move |text| if is_unlimited(text) { Ok(None) } else { parse(text).map(Some) }
}

/// The meaning of the one of `choices` that `text` is, in either case.
pub fn choice<Meaning: Clone>(text: &str, choices: &[(&str, Meaning)]) -> Result<Meaning, String> {
    let chosen = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(text));
    chosen.map(|(_, meaning)| meaning.clone()).ok_or_else(|| {
        let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
        format!("expected one of {}", words.join(", "))
    })
}

/// Reads one name of any kind.
pub fn name<Name: FromStr<Err: Display>>(text: &str) -> Result<Name, String> {
    text.parse().map_err(|error: Name::Err| format!("{} is {error}", excerpt(text)))
}

/// Reads names that are parted by blanks.
pub fn names<Name: FromStr<Err: Display>>(text: &str) -> Result<Vec<Name>, String> {
    text.split_whitespace().map(name).collect()
}

/// Whether `text` is LSF's word for no limit.
pub fn is_unlimited(text: &str) -> bool {
    text.eq_ignore_ascii_case("infinit")
}

/// What stands between the parentheses, if `text` is in a pair.
pub fn unenclosed(text: &str) -> &str {
    text.strip_prefix('(').and_then(|text| text.strip_suffix(')')).map_or(text, str::trim)
}

/// What stands between the quotes, if `text` is in quotes.
pub fn unquoted(text: &[u8]) -> &[u8] {
    match text {
        [b'"', inside @ .., b'"'] | [b'\'', inside @ .., b'\''] => inside,
        _ => text,
    }
}
