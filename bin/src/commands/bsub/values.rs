//! The kinds of value that the options of `bsub` take.

use std::num::NonZeroU32;

use bstr::{BStr, ByteSlice};
use jiff::{ToSpan, ZonedDateTime};
use muster_model::parse_minutes;

use crate::commands::options::Options;
use crate::commands::report::Failure;
use crate::commands::{clock, signals};

const MINUTE: i64 = 60_000;

/// The 29th of February may be this many years away.
const MOST_STEPS: i64 = 8;

pub fn bytes(options: &Options, name: &str) -> Option<Vec<u8>> {
    options.last(name).map(|value| value.to_vec())
}

/// A number above zero.
pub fn count(options: &Options, name: &str) -> Result<Option<u32>, Failure> {
    Ok(options.number(name)?.map(NonZeroU32::get))
}

pub fn signal(options: &Options, name: &str) -> Result<Option<String>, Failure> {
    Ok(options.last(name).map(signals::parse).transpose()?.map(str::to_owned))
}

/// Reads `min[,max]`.
pub fn slot_range(typed: &BStr) -> Result<(u32, u32), Failure> {
    let text = typed.to_str_lossy();
    let (min, max) = text.split_once(',').unwrap_or((&text, &text));
    match (min.trim().parse(), max.trim().parse()) {
        (Ok(min), Ok(max)) if 0 < min && min <= max => Ok((min, max)),
        _ => Err(Failure::refused(typed, "Bad argument for option -n")),
    }
}

/// Reads `[hours:]minutes`. Only `-mig` may be zero, which means at once.
pub fn seconds(options: &Options, name: &str) -> Result<Option<u64>, Failure> {
    let Some(typed) = options.last(name) else { return Ok(None) };
    let length = match typed.split_once_str("/") {
        None => typed.as_bytes(),
        // As under `ABS_RUNLIMIT=Y`, no CPU factor scales wall-clock time.
        Some((length, [_, ..])) if matches!(name, "W" | "We") => length,
        Some((_, [_, ..])) if name == "c" => {
            return Err(Failure::refused(
                typed,
                "A host or model in -c is not supported by Muster",
            ));
        }
        Some(_) => return Err(bad_time(typed)),
    };
    let seconds = parse_minutes(length.to_str_lossy().trim()).map(|length| length.as_secs());
    seconds.filter(|seconds| *seconds > 0 || name == "mig").map(Some).ok_or_else(|| bad_time(typed))
}

/// `-b`. The present minute has not passed yet.
pub fn begin_time(options: &Options, now: &ZonedDateTime) -> Result<Option<i64>, Failure> {
    options.last("b").map(|typed| next_time(typed, now, MINUTE)).transpose()
}

/// `-t`.
pub fn deadline(options: &Options, now: &ZonedDateTime) -> Result<Option<i64>, Failure> {
    options.last("t").map(|typed| next_time(typed, now, 0)).transpose()
}

/// When the clock next shows `[[[year:]month:]day:]hour:minute`, or did within `grace`.
fn next_time(typed: &BStr, now: &ZonedDateTime, grace: i64) -> Result<i64, Failure> {
    let text = typed.to_str_lossy();
    let text = text.trim();
    let step = match text.split(':').count() {
        2 => 1.day(),
        3 => 1.month(),
        4 => 1.year(),
        _ => return clock::parse(text, now).ok_or_else(|| bad_time(typed)),
    };
    let later = (0..=MOST_STEPS).filter_map(|steps| now.checked_add(step * steps).ok());
    let mut times = later.filter_map(|then| clock::parse(text, &then));
    times
        .find(|time| time + grace > now.timestamp().as_millisecond())
        .ok_or_else(|| bad_time(typed))
}

fn bad_time(typed: &BStr) -> Failure {
    Failure::refused(typed, "Bad time specification")
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;

    use super::*;

    #[test]
    fn a_host_after_a_run_limit_changes_nothing() {
        let read = |name: &'static str, typed: &str| {
            let mut options = Options::default();
            options.push(name, typed.as_bytes().to_vec());
            seconds(&options, name)
        };
        assert_eq!(read("W", "1:30/hostA"), Ok(Some(5400)));
        assert_eq!(read("We", "3.0/XeonE5"), Ok(Some(180)));
        for (name, typed) in [("W", "10/"), ("W", "/hostA"), ("wt", "10/hostA")] {
            assert_eq!(read(name, typed), Err(bad_time(typed.into())));
        }
        let reason = "A host or model in -c is not supported by Muster";
        assert_eq!(read("c", "10/hostA"), Err(Failure::refused("10/hostA", reason)));
    }

    #[test]
    fn a_time_that_has_passed_means_the_next_such_time() {
        let now: ZonedDateTime = "2030-11-12T05:30:59+00:00[+00:00]".parse().unwrap();
        let read = |text: &str, grace| {
            let time = next_time(text.into(), &now, grace)?;
            Ok(clock::show(time, "%F %R", &TimeZone::UTC))
        };
        for (text, grace, expected) in [
            ("20:00", 0, "2030-11-12 20:00"),
            ("5:29", MINUTE, "2030-11-13 05:29"),
            ("5:30", MINUTE, "2030-11-12 05:30"),
            ("5:30", 0, "2030-11-13 05:30"),
            ("31:8:00", 0, "2030-12-31 08:00"),
            ("2:29:8:00", 0, "2032-02-29 08:00"),
            ("2025:01:31:08:00", 0, "2025-01-31 08:00"),
        ] {
            assert_eq!(read(text, grace), Ok(expected.to_owned()));
        }
        for bad in ["", "8", "24:00", "2:30:8:00", "noon"] {
            assert_eq!(read(bad, 0), Err(bad_time(bad.into())));
        }
    }
}
