//! Time windows that recur each day or each week, such as `20:00-8:30` and `5:19:00-1:8:30`.

use std::str::FromStr;

use crate::Timestamp;

const MINUTE: i64 = 60_000;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
const WEEK: i64 = 7 * DAY;

/// A reading of some zone's clock, in milliseconds since Sunday began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WeekTime(i64);

/// One window. It holds its start but not its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    fn malformed_windows_say_why() {
        use WindowError::{Order, Range, Shape};
        let cases = [("9", Shape), ("9-17:00", Shape), ("9-25", Range), ("8:1:0-1:1:0", Range)];
        for (text, error) in cases.into_iter().chain([("1:9:0-1:8:0", Order), ("9-9", Order)]) {
            assert_eq!(text.parse::<Window>(), Err(error), "{text}");
        }
    }
}
