//! Time windows that recur each day or each week, such as `20:00-8:30` and `5:19:00-1:8:30`.

use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Timestamp;

const MINUTE: i64 = 60_000;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
const WEEK: i64 = 7 * DAY;

/// The most windows in one list.
const MOST_WINDOWS: usize = 64;

/// How many seconds a time zone is ahead of UTC at present.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Zone(pub i32);

/// Windows that are open when any one is. With none, it is always open.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Windows {
    text: String,
    windows: Vec<Window>,
}

/// A reading of some zone's clock, in milliseconds since Sunday began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WeekTime(i64);

/// One window. It holds its start but not its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Window {
    start: i64,
    length: i64,
    period: i64,
}

/// Text that is not a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WindowError {
    /// It is not two times of the same shape.
    #[error("a window is [day:]hour[:minute]-[day:]hour[:minute], with both ends alike")]
    Shape,
    /// A number is too large.
    #[error("a day is 0 to 7, and a time is 0:00 to 24:00")]
    Range,
    /// It holds no time.
    #[error("the window must end after it starts")]
    Order,
    /// A list has too many.
    #[error("the windows pass the limit of {MOST_WINDOWS}")]
    TooMany,
}

impl WeekTime {
    /// What the clock shows at `moment` in a zone that many seconds ahead of UTC.
    pub fn at(moment: Timestamp, offset_seconds: i32) -> Self {
        // 1970 began on a Thursday.
        let local = moment.0.rem_euclid(WEEK) + i64::from(offset_seconds) * 1000 + 4 * DAY;
        Self(local.rem_euclid(WEEK))
    }
}

impl Window {
    /// Whether the window is open at `time`.
    pub fn contains(self, time: WeekTime) -> bool {
        self.since_start(time) < self.length
    }

    /// The first moment after `now` at which it opens or closes, if the zone keeps its offset.
    pub fn next_edge(self, now: Timestamp, offset_seconds: i32) -> Timestamp {
        let time = WeekTime::at(now, offset_seconds);
        let edge = if self.contains(time) { self.length } else { self.period };
        Timestamp(now.0.saturating_add(edge - self.since_start(time)))
    }

    fn since_start(self, time: WeekTime) -> i64 {
        (time.0 - self.start).rem_euclid(self.period)
    }
}

impl Windows {
    /// As it was written. Empty if there is no window.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether it is open at `now`.
    pub fn is_open(&self, now: Timestamp, zone: Zone) -> bool {
        self.windows.is_empty() || self.open_at(now, zone).next().is_some()
    }

    /// The next moment at which it opens or closes, if it ever does.
    pub fn next_edge(&self, now: Timestamp, zone: Zone) -> Option<Timestamp> {
        let open = self.next_open(now, zone)?;
        Some(if open.start > now { open.start } else { open.end })
            .filter(|it| *it < Timestamp::NEVER)
    }

    /// The first time from `now` on throughout which it is open.
    pub fn next_open(&self, now: Timestamp, zone: Zone) -> Option<Range<Timestamp>> {
        let next_edge = |window: &Window| window.next_edge(now, zone.0);
        let start = match self.is_open(now, zone) {
            true => now,
            false => self.windows.iter().map(next_edge).min()?,
        };
        let mut end = start;
        while let Some(later) = self.open_at(end, zone).map(|it| it.next_edge(end, zone.0)).max() {
            if later == end || later.0.saturating_sub(start.0) > WEEK {
                break;
            }
            end = later;
        }
        let end = if self.is_open(end, zone) { Timestamp::NEVER } else { end };
        (start < end).then_some(start..end)
    }

    fn open_at(&self, moment: Timestamp, zone: Zone) -> impl Iterator<Item = &Window> {
        self.windows.iter().filter(move |window| window.contains(WeekTime::at(moment, zone.0)))
    }
}

impl FromStr for Windows {
    type Err = WindowError;

    fn from_str(text: &str) -> Result<Self, WindowError> {
        let words: Vec<_> = text.split_whitespace().take(MOST_WINDOWS + 1).collect();
        if words.len() > MOST_WINDOWS {
            return Err(WindowError::TooMany);
        }
        let windows = words.iter().map(|word| word.parse()).collect::<Result<_, _>>()?;
        Ok(Self { text: words.join(" "), windows })
    }
}

impl FromStr for Window {
    type Err = WindowError;

    fn from_str(text: &str) -> Result<Self, WindowError> {
        let (from, to) = text.split_once('-').ok_or(WindowError::Shape)?;
        let (from, to) = (fields(from)?, fields(to)?);
        if from.len() != to.len() {
            return Err(WindowError::Shape);
        }
        let (start, end) = (position(&from)?, position(&to)?);
        let period = if from.len() == 3 { WEEK } else { DAY };
        if start == end || (period == WEEK && from[0] == to[0] && end < start) {
            return Err(WindowError::Order);
        }
        // The shift by one makes `0-24` a whole period rather than none of it.
        Ok(Self { start, length: (end - start - 1).rem_euclid(period) + 1, period })
    }
}

fn fields(text: &str) -> Result<Vec<u16>, WindowError> {
    text.split(':').map(|field| field.parse().map_err(|_| WindowError::Shape)).collect()
}

fn position(fields: &[u16]) -> Result<i64, WindowError> {
    let [day, hour, minute] = match *fields {
        [hour] => [0, hour, 0],
        [hour, minute] => [0, hour, minute],
        [day, hour, minute] => [day, hour, minute],
        _ => return Err(WindowError::Shape),
    }
    .map(i64::from);
    let time = hour * HOUR + minute * MINUTE;
    (day <= 7 && minute < 60 && time <= DAY).then_some(day * DAY + time).ok_or(WindowError::Range)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A moment in the week of Sunday, 4 January 1970.
    fn moment(day: i64, hour: i64, minute: i64) -> Timestamp {
        Timestamp((3 + day) * DAY + hour * HOUR + minute * MINUTE)
    }

    fn open(window: &str, day: i64, hour: i64, minute: i64) -> bool {
        window.parse::<Window>().unwrap().contains(WeekTime::at(moment(day, hour, minute), 0))
    }

    #[test]
    fn windows_wrap_over_midnight_and_over_the_weekend() {
        assert!(open("20:00-8:30", 2, 20, 0) && open("20:00-8:30", 3, 8, 29));
        assert!(!open("20:00-8:30", 2, 19, 59) && !open("20:00-8:30", 3, 8, 30));
        assert!(open("5:19:00-1:8:30", 0, 12, 0) && open("5:19:00-1:8:30", 1, 8, 0));
        assert!(!open("5:19:00-1:8:30", 5, 18, 0) && !open("5:19:00-1:8:30", 2, 0, 0));
        assert!(open("7:9:00-7:10:00", 0, 9, 30) && open("0-24", 4, 23, 59));
    }

    #[test]
    fn the_next_edge_follows_the_zone() {
        let window: Window = "9-17".parse().unwrap();
        assert_eq!(window.next_edge(moment(1, 9, 0), 0), moment(1, 17, 0));
        assert_eq!(window.next_edge(moment(1, 17, 0), 0), moment(2, 9, 0));
        assert_eq!(window.next_edge(moment(1, 9, 0), -5 * 3600), moment(1, 14, 0));
    }

    #[test]
    fn windows_that_touch_are_open_as_one() {
        let next_open = |text: &str, now| text.parse::<Windows>().unwrap().next_open(now, Zone(0));
        let (noon, evening) = (moment(1, 12, 0), moment(1, 20, 0));
        assert_eq!(next_open("20-24 0-6 5-8", noon), Some(evening..moment(2, 8, 0)));
        assert_eq!(next_open("9-17", noon), Some(noon..moment(1, 17, 0)));
        for always in ["", "0-24", "8-20 20-8"] {
            assert_eq!(next_open(always, noon), Some(noon..Timestamp::NEVER));
            assert_eq!(next_open(always, Timestamp::NEVER), None);
        }
    }

    #[test]
    fn malformed_windows_say_why() {
        use WindowError::{Order, Range, Shape};
        let cases = [("9", Shape), ("9-17:00", Shape), ("9-25", Range), ("8:1:0-1:1:0", Range)];
        for (text, error) in cases.into_iter().chain([("1:9:0-1:8:0", Order), ("9-9", Order)]) {
            assert_eq!(text.parse::<Window>(), Err(error), "{text}");
        }
    }
}
