//! Times as people type and read them.

use std::{env, fs};

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

/// The present, for the crates that have no clock.
pub fn now() -> muster_model::Timestamp {
    muster_model::Timestamp(Timestamp::now().as_millisecond())
}

/// This machine's time zone. To name it, jiff would list every zone, which takes a third of a
/// short command's time.
pub fn zone() -> TimeZone {
    let file = env::var_os("TZ").is_none().then(|| fs::read("/etc/localtime").ok()).flatten();
    file.and_then(|file| TimeZone::tzif("localtime", &file).ok()).unwrap_or_else(TimeZone::system)
}

/// The present in that zone.
pub fn local_now() -> ZonedDateTime {
    ZonedDateTime::new(Timestamp::now(), zone())
}

/// Shows milliseconds since 1970 by a `strftime` format.
pub fn show(time: i64, format: &str, zone: &TimeZone) -> String {
    let time = Timestamp::from_millisecond(time).map(|time| zone.to_datetime(time));
    time.map_or("-".into(), |time| time.strftime(format).to_string())
}

/// Reads `[[[year:]month:]day:]hour:minute`. What is left out is as it is `now`.
pub fn parse(text: &str, now: &ZonedDateTime) -> Option<i64> {
    let is_number = |field: &&str| field.bytes().all(|byte| byte.is_ascii_digit());
    let number = |field| Some(field).filter(is_number)?.parse::<i16>().ok();
    let given: Vec<_> = text.split(':').map(number).collect::<Option<_>>()?;
    let mut fields = [now.year(), now.month().into(), now.day().into(), 0, 0];
    let first = fields.len().checked_sub(given.len()).filter(|_| given.len() >= 2)?;
    fields[first..].copy_from_slice(&given);
    let [year, rest @ ..] = fields;
    let [month, day, hour, minute] = rest.map(|field| i8::try_from(field).unwrap_or(i8::MAX));
    let time = DateTime::new(year, month, day, hour, minute, 0, 0).ok()?;
    Some(now.time_zone().to_timestamp(time).ok()?.as_millisecond())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_time_leaves_out_is_taken_from_the_present() {
        let now: ZonedDateTime = "2030-11-12T05:30:59+01:00[+01:00]".parse().unwrap();
        let read = |text| parse(text, &now).map(|time| show(time, "%F %T", &TimeZone::UTC));
        assert_eq!(read("6:0").unwrap(), "2030-11-12 05:00:00");
        assert_eq!(read("30:06:05").unwrap(), "2030-11-30 05:05:00");
        assert_eq!(read("2031:1:31:8:00").unwrap(), "2031-01-31 07:00:00");
        for bad in ["", "6", "24:00", "31:6:0", "6:60", "6:+1", "6:256", "1:2030:1:1:1:1"] {
            assert_eq!(read(bad), None, "{bad}");
        }
    }
}
