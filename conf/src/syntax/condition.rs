//! The conditions of `#if` and `#elif`, such as `time(20:00-8:30 EST) && !time(3:0:0-3:23:59)`.

use jiff::tz::{Offset, TimeZone};
use muster_model::bounds::NESTING;
use muster_model::{Timestamp, WeekTime, Window, Zone};

use crate::problem::excerpt;

/// Abbreviations that mean the same everywhere, and their hours ahead of UTC.
const ZONES: [(&str, i8); 16] = [
    ("UTC", 0),
    ("GMT", 0),
    ("WET", 0),
    ("WEST", 1),
    ("CET", 1),
    ("CEST", 2),
    ("EET", 2),
    ("EEST", 3),
    ("JST", 9),
    ("KST", 9),
    ("EST", -5),
    ("EDT", -4),
    ("MST", -7),
    ("MDT", -6),
    ("PST", -8),
    ("PDT", -7),
];

/// Something that is true at some times of the week.
#[derive(Clone, Debug)]
pub enum Condition {
    Time(Vec<Window>, TimeZone),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

/// What day 0 of a window is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DayZero {
    Sunday,
    EveryDay,
}

impl Condition {
    /// Reads a condition. A window that names no zone is in `local`.
    pub fn parse(text: &str, local: &TimeZone, day_zero: DayZero) -> Result<Self, String> {
        let mut parser = Parser { rest: text, local, day_zero };
        let condition = parser.any(0)?;
        match parser.rest.trim() {
            "" => Ok(condition),
            rest => Err(format!("expected && or || before {}", excerpt(rest))),
        }
    }

    pub fn holds(&self, now: Timestamp) -> bool {
        match self {
            Self::Time(windows, zone) => {
                let time = WeekTime::at(now, offset(zone, now).0);
                windows.iter().any(|window| window.contains(time))
            }
            Self::Not(inner) => !inner.holds(now),
            Self::All(parts) => parts.iter().all(|part| part.holds(now)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(now)),
        }
    }

    /// The first moment after `now` at which a window opens or closes, or the clocks change.
    pub fn next_turn(&self, now: Timestamp) -> Option<Timestamp> {
        match self {
            Self::Time(windows, zone) => {
                let offset = offset(zone, now).0;
                let change = next_change(zone, now);
                windows.iter().map(|window| window.next_edge(now, offset)).chain(change).min()
            }
            Self::Not(inner) => inner.next_turn(now),
            Self::All(parts) | Self::Any(parts) => next_turn(parts, now),
        }
    }

    /// How many windows it names.
    pub fn windows(&self) -> usize {
        match self {
            Self::Time(windows, _) => windows.len(),
            Self::Not(inner) => inner.windows(),
            Self::All(parts) | Self::Any(parts) => parts.iter().map(Self::windows).sum(),
        }
    }
}

/// The first moment after `now` at which any of `conditions` may turn.
pub fn next_turn(conditions: &[Condition], now: Timestamp) -> Option<Timestamp> {
    conditions.iter().filter_map(|condition| condition.next_turn(now)).min()
}

/// The offset of `zone` at `now`.
pub fn offset(zone: &TimeZone, now: Timestamp) -> Zone {
    Zone(zone.to_offset(instant(now)).seconds())
}

/// The first moment after `now` at which the clocks of `zone` change.
pub fn next_change(zone: &TimeZone, now: Timestamp) -> Option<Timestamp> {
    let change = zone.following(instant(now)).next()?;
    Some(Timestamp(change.timestamp().as_millisecond()))
}

fn instant(moment: Timestamp) -> jiff::Timestamp {
    jiff::Timestamp::from_millisecond(moment.0).unwrap_or(jiff::Timestamp::MAX)
}

struct Parser<'a> {
    rest: &'a str,
    local: &'a TimeZone,
    day_zero: DayZero,
}

impl Parser<'_> {
    fn any(&mut self, depth: usize) -> Result<Condition, String> {
        let mut parts = vec![self.all(depth)?];
        while self.take("||") {
            parts.push(self.all(depth)?);
        }
        Ok(Condition::Any(parts))
    }

    fn all(&mut self, depth: usize) -> Result<Condition, String> {
        let mut parts = vec![self.one(depth)?];
        while self.take("&&") {
            parts.push(self.one(depth)?);
        }
        Ok(Condition::All(parts))
    }

    fn one(&mut self, depth: usize) -> Result<Condition, String> {
        if depth > NESTING {
            Err(format!("the condition nests deeper than the limit of {NESTING}"))
        } else if self.take("!") {
            Ok(Condition::Not(self.one(depth + 1)?.into()))
        } else if self.take("(") {
            let inner = self.any(depth + 1)?;
            self.take(")").then_some(inner).ok_or_else(|| "a ( is not closed".into())
        } else if self.take("time") && self.take("(") {
            let inside;
            (inside, self.rest) = self.rest.split_once(')').ok_or("a ( is not closed")?;
            self.time(inside)
        } else {
            Err(format!("expected time(...) at {}", excerpt(self.rest.trim())))
        }
    }

    fn time(&self, inside: &str) -> Result<Condition, String> {
        let mut words: Vec<_> = inside.split_whitespace().collect();
        let zone = match words.pop_if(|word| word.starts_with(char::is_alphabetic)) {
            Some(name) => self.zone(name).ok_or_else(|| {
                let name = excerpt(name);
                format!("unknown or ambiguous time zone {name}; write it as in America/Chicago")
            })?,
            None => self.local.clone(),
        };
        if words.is_empty() {
            return Err("time() needs a window".into());
        }
        let window = |word: &str| {
            let daily = without_day_zero(word).filter(|_| self.day_zero == DayZero::EveryDay);
            let window = daily.as_deref().unwrap_or(word).parse();
            window.map_err(|error| format!("{}: {error}", excerpt(word)))
        };
        Ok(Condition::Time(words.into_iter().map(window).collect::<Result<_, _>>()?, zone))
    }

    fn zone(&self, name: &str) -> Option<TimeZone> {
        if name.contains('/') {
            return TimeZone::get(name).ok();
        }
        let listed = ZONES.iter().find(|(listed, _)| listed.eq_ignore_ascii_case(name));
        // CST and IST differ between countries, so they mean what they mean in the local zone.
        let local = || {
            let mut changes = self.local.preceding(jiff::Timestamp::MAX).take(2);
            let change = changes.find(|change| change.abbreviation().eq_ignore_ascii_case(name));
            change.map(|change| change.offset())
        };
        listed.map(|(_, hours)| Offset::constant(*hours)).or_else(local).map(TimeZone::fixed)
    }

    fn take(&mut self, token: &str) -> bool {
        let next = self.rest.trim_start().split_at_checked(token.len());
        let after = next.filter(|(next, _)| next.eq_ignore_ascii_case(token));
        self.rest = after.map_or(self.rest, |(_, after)| after);
        after.is_some()
    }
}

/// The times of `window`, if both its ends are on day 0.
fn without_day_zero(window: &str) -> Option<String> {
    let (start, end) = window.split_once('-')?;
    let [start, end] = [start, end].map(|it| it.strip_prefix("0:").filter(|it| it.contains(':')));
    Some(format!("{}-{}", start?, end?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_chicago(text: &str) -> Result<Condition, String> {
        Condition::parse(text, &TimeZone::posix("CST6CDT,M3.2.0,M11.1.0").unwrap(), DayZero::Sunday)
    }

    fn at(text: &str) -> Timestamp {
        Timestamp(text.parse::<jiff::Timestamp>().unwrap().as_millisecond())
    }

    #[test]
    fn operators_and_zones_have_their_usual_meaning() {
        let wednesday_noon = at("2026-01-07T12:30-06");
        for (text, holds) in [
            ("time(12-13)", true),
            ("time(12-13 UTC)", false),
            ("TIME (1-2 14:00-15:00 EDT)", true),
            ("time(13-14 CDT) && time(12-13 cst)", true),
            ("time(12-13) && !time(3:0:0-3:23:59)", false),
            ("time(12-13) || time(1-2) && time(3-4)", true),
            ("(time(12-13) || time(1-2)) && time(3-4)", false),
        ] {
            assert_eq!(in_chicago(text).unwrap().holds(wednesday_noon), holds, "{text}");
        }
    }

    #[test]
    fn a_change_of_the_clocks_is_a_turn() {
        let condition = in_chicago("time(9-17)").unwrap();
        let change = condition.next_turn(at("2026-03-07T20:00-06")).unwrap();
        assert_eq!(change, at("2026-03-08T03:00-05"));
        assert_eq!(condition.next_turn(change), Some(at("2026-03-08T09:00-05")));
    }

    #[test]
    fn malformed_conditions_say_why() {
        for (text, cause) in [
            ("time(1-2 IST)", "time zone"),
            ("time()", "needs a window"),
            ("time(1-2) time(3-4)", "expected &&"),
            ("(time(1-2)", "not closed"),
            (&"!".repeat(100_000), "limit of 64"),
        ] {
            assert!(in_chicago(text).unwrap_err().contains(cause), "{cause}");
        }
    }
}
