//! The two clocks, and LSF's way of writing a length of time.

use std::ops::Add;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Wall time, in milliseconds since 1970. It can jump, so it serves only calendars and display.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Timestamp(pub i64);

/// Milliseconds on a clock that never jumps. It serves every timeout and retention.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Elapsed(pub u64);

/// One moment, on both clocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stamp {
    /// For calendars and display.
    pub wall: Timestamp,
    /// For timeouts.
    pub elapsed: Elapsed,
}

impl Timestamp {
    /// Later than any other.
    pub const NEVER: Self = Self(i64::MAX);

    /// The time from `earlier` to this, or none if `earlier` is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).try_into().unwrap_or(0))
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, length: Duration) -> Self {
        Self(self.0.saturating_add(length.as_millis().try_into().unwrap_or(i64::MAX)))
    }
}

impl Stamp {
    /// The elapsed time at a wall time that is yet to come, if the wall clock does not jump.
    pub fn elapsed_at(self, wall: Timestamp) -> Elapsed {
        self.elapsed + wall.since(self.wall)
    }

    /// The opposite of [`elapsed_at`](Self::elapsed_at).
    pub fn wall_at(self, elapsed: Elapsed) -> Timestamp {
        self.wall + elapsed.since(self.elapsed)
    }
}

impl Elapsed {
    /// The time from `earlier` to this, or none if `earlier` is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

impl Add<Duration> for Elapsed {
    type Output = Self;

    fn add(self, length: Duration) -> Self {
        let milliseconds = u64::try_from(length.as_millis()).unwrap_or(u64::MAX);
        Self(self.0.saturating_add(milliseconds))
    }
}

/// `length` in hours.
pub fn hours(length: Duration) -> f64 {
    length.as_secs_f64() / 3600.0
}

/// Reads `[hours:]minutes`, where minutes may pass 59 and may have a fraction.
pub fn parse_minutes(text: &str) -> Option<Duration> {
    let (hours, minutes) = text.split_once(':').unwrap_or(("0", text));
    let minutes = f64::from(hours.parse::<u32>().ok()?) * 60.0 + crate::units::decimal(minutes)?;
    let seconds = (minutes * 60.0).round();
    (seconds <= f64::from(u32::MAX)).then(|| Duration::from_secs(seconds as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn minutes_are_read_as_lsf_reads_them() {
        let seconds = |text| parse_minutes(text).map(|length| length.as_secs());
        assert_eq!(seconds("90"), Some(5400));
        assert_eq!(seconds("1:30"), Some(5400));
        assert_eq!(seconds("0:5"), Some(300));
        assert_eq!(seconds("100:00"), Some(360_000));
        assert_eq!(seconds("1.5"), Some(90));
        for bad in ["", "1:2:3", "-1", "1e9", "inf", "1:", "99999999999"] {
            assert_eq!(seconds(bad), None, "{bad}");
        }
    }
}
