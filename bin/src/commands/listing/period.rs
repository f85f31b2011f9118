//! The ranges of time that `bhist` and `bacct` take, such as `2/1,2/14/12:` or `.-3,`.

use jiff::civil::DateTime;
use jiff::{Span, ZonedDateTime};
use muster_messages::{JobQuery, PastQuery, Period};

use crate::commands::options::Options;
use crate::commands::report::Failure;

/// Year, month, day, hour and minute, as far as they are given.
type Parts = [Option<i16>; 5];

/// `jobs` within the ranges of `-S`, `-D` and `-C`, however old.
pub fn query(options: &Options, jobs: JobQuery, now: &ZonedDateTime) -> Result<PastQuery, Failure> {
    Ok(PastQuery {
        jobs: Some(jobs),
        submitted: read(options, "S", now)?,
        dispatched: read(options, "D", now)?,
        completed: read(options, "C", now)?,
        depth: None,
        only_billed: false,
    })
}

pub fn read(options: &Options, name: &str, now: &ZonedDateTime) -> Result<Option<Period>, Failure> {
    let Some(text) = options.text(name)? else { return Ok(None) };
    match parse(&text, now) {
        None => Err(Failure::refused(text, "Bad time specification")),
        Some(Period { from: Some(from), until: Some(until) }) if from > until => {
            Err(Failure::refused(text, "Start time is later than end time"))
        }
        period => Ok(period),
    }
}

fn parse(text: &str, now: &ZonedDateTime) -> Option<Period> {
    let (from, until) = text.split_once(',').unwrap_or((text, text));
    let end = |text: &str, side: usize| match text.trim() {
        "" => Some(None),
        text => Some(Some(extent(text, now)?[side])),
    };
    let period = Period { from: end(from, 0)?, until: end(until, 1)? };
    Some(period).filter(|_| !text.trim().is_empty())
}

/// The first and the last millisecond that `text` stands for.
fn extent(text: &str, now: &ZonedDateTime) -> Option<[i64; 2]> {
    let instant = |time: DateTime| Some(now.time_zone().to_timestamp(time).ok()?.as_millisecond());
    if let Some(offset) = text.strip_prefix('.') {
        let back = if offset.is_empty() { [None; 5] } else { parts(offset.strip_prefix('-')?)? };
        return Some([now.checked_sub(span(back)?).ok()?.timestamp().as_millisecond(); 2]);
    }
    let given = parts(text)?;
    let finest = given.iter().rposition(Option::is_some)?;
    let present = [now.year(), now.month().into(), now.day().into(), now.hour().into(), 0];
    let [year, rest @ ..]: [i16; 5] = std::array::from_fn(|place| {
        given[place].unwrap_or(if place < finest { present[place] } else { [0, 1, 1, 0, 0][place] })
    });
    let [month, day, hour, minute] = rest.map(|part| i8::try_from(part).unwrap_or(i8::MAX));
    let first = DateTime::new(year, month, day, hour, minute, 0, 0).ok()?;
    let length = span(std::array::from_fn(|place| (place == finest).then_some(1)))?;
    Some([instant(first)?, instant(first.checked_add(length).ok()?)? - 1])
}

/// Reads `[year/][month/][day][/hour:[minute]]`. Only a year has four digits.
fn parts(text: &str) -> Option<Parts> {
    let mut date: Vec<_> = text.split('/').collect();
    let clock = date.pop_if(|last| last.contains(':'));
    let (hour, minute) = clock.and_then(|clock| clock.split_once(':')).unwrap_or_default();
    let begins_with_year = date.first().is_some_and(|first| first.len() == 4 && date.len() > 1);
    let room = 3_usize.checked_sub(date.len())?;
    let first = if begins_with_year { 0 } else { room };
    let mut words = ["", "", "", hour, minute];
    words[first..first + date.len()].copy_from_slice(&date);
    let mut parts = [None; 5];
    for (part, word) in parts.iter_mut().zip(words).filter(|(_, word)| !word.is_empty()) {
        let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
        *part = Some(word.parse().ok().filter(|_| is_number)?);
    }
    Some(parts).filter(|parts| parts.iter().any(Option::is_some))
}

fn span(parts: Parts) -> Option<Span> {
    let [years, months, days, hours, minutes] = parts.map(Option::unwrap_or_default);
    let date = Span::new().try_years(years).ok()?.try_months(months).ok()?.try_days(days).ok()?;
    date.try_hours(hours).ok()?.try_minutes(minutes).ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::commands::clock;

    fn now() -> ZonedDateTime {
        "2008-05-09T17:06:00+02:00[+02:00]".parse().unwrap()
    }

    #[test]
    fn each_end_stands_for_all_of_its_finest_part() {
        let show = |time: Option<i64>| {
            time.map_or("open".into(), |time| clock::show(time, "%F %T", now().time_zone()))
        };
        for (text, from, until) in [
            ("1,8", "2008-05-01 00:00:00", "2008-05-08 23:59:59"),
            (",/4", "open", "2008-05-04 23:59:59"),
            ("6", "2008-05-06 00:00:00", "2008-05-06 23:59:59"),
            ("2/", "2008-02-01 00:00:00", "2008-02-29 23:59:59"),
            ("/12:", "2008-05-09 12:00:00", "2008-05-09 12:59:59"),
            ("8:05, 9:30", "2008-05-09 08:05:00", "2008-05-09 09:30:59"),
            ("2/1,", "2008-02-01 00:00:00", "open"),
            (",2/10:", "open", "2008-05-02 10:59:59"),
            ("2007/,2008/3", "2007-01-01 00:00:00", "2008-03-31 23:59:59"),
            ("2001/12/31/8:00,2008/5/1", "2001-12-31 08:00:00", "2008-05-01 23:59:59"),
            (".-9,.-2", "2008-04-30 17:06:00", "2008-05-07 17:06:00"),
            (".-2/,.", "2008-03-09 17:06:00", "2008-05-09 17:06:00"),
            (".-1:30,", "2008-05-09 15:36:00", "open"),
            (",", "open", "open"),
        ] {
            let period = parse(text, &now()).expect(text);
            assert_eq!([show(period.from), show(period.until)], [from, until], "{text}");
        }
    }

    #[test]
    fn what_is_no_time_is_refused() {
        for text in
            ["", "/", "x", "2/30", "13/1", "24:", "1/2/3/4", "1,2,3", ".5", ".-", "+1", "1:2:3"]
        {
            assert_eq!(parse(text, &now()), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(muster_model::testing::seeded())]

        #[test]
        fn no_range_makes_the_parser_panic(text in r"(\.-|[/:,é]|[0-9]{1,5}|9999){0,7}") {
            let _ = parse(&text, &now());
        }
    }
}
