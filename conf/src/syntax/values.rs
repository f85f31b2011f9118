//! Single values. An error says what the value should be.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

/// Reads `Y`, `yes`, `1` and their opposites, in either case.
pub fn boolean(text: &str) -> Result<bool, String> {
    match text.to_ascii_lowercase().as_str() {
        "y" | "yes" | "1" => Ok(true),
        "n" | "no" | "0" => Ok(false),
        _ => Err("expected Y or N".into()),
    }
}

/// A reader of whole numbers within `range`.
pub fn number<Number: FromStr + PartialOrd + Display>(
    range: RangeInclusive<Number>,
) -> impl Fn(&str) -> Result<Number, String> {
    move |text| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| {
            format!("expected a whole number from {} to {}", range.start(), range.end())
        })
    }
}

/// Reads one name of any kind.
pub fn name<Name: FromStr<Err: Display>>(text: &str) -> Result<Name, String> {
    text.parse().map_err(|error: Name::Err| error.to_string())
}

/// Reads names that are parted by blanks.
pub fn names<Name: FromStr<Err: Display>>(text: &str) -> Result<Vec<Name>, String> {
    text.split_whitespace().map(name).collect()
}

/// Whether `text` is LSF's word for no limit.
pub fn is_unlimited(text: &str) -> bool {
    text.eq_ignore_ascii_case("infinit")
}

/// What stands between the quotes, if `text` is in quotes.
pub fn unquoted(text: &[u8]) -> &[u8] {
    match text {
        [b'"', inside @ .., b'"'] | [b'\'', inside @ .., b'\''] => inside,
        _ => text,
    }
}
