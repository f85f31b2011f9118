//! Whom a reservation is for, and when.

use std::time::Duration;

use muster_messages::{Moment, ReservationTerms, moment};
use muster_model::{List, Pattern, Reservation, Schedule, Timestamp, UserName, Windows, bounds};

use super::Booking;

/// A begin is typed to the minute, and its request may be retried, so it may lie a little back.
const GRACE: Duration = Duration::from_mins(10);

/// The end of the year 9999.
pub(super) const LATEST: Timestamp = Timestamp(253_402_000_000_000);

impl Booking<'_> {
    pub(super) fn amend(
        &self,
        old: Reservation,
        terms: ReservationTerms,
    ) -> Result<Reservation, String> {
        let users = self.users(&terms)?;
        if users.is_some() && old.users.is_none() {
            return Err("A system reservation has no users".into());
        }
        Ok(Reservation {
            description: description(&terms)?.unwrap_or(old.description),
            users: users.or(old.users),
            schedule: self.schedule(Some(old.schedule), &terms)?,
            suspends: terms.suspends.unwrap_or(old.suspends),
            ..old
        })
    }

    pub(super) fn users(&self, terms: &ReservationTerms) -> Result<Option<List<UserName>>, String> {
        match (&terms.users, &terms.group) {
            (Some(_), Some(_)) => Err("A reservation is either for users or for a group".into()),
            (Some(users), None) => self.names().parse_users(users).map(Some),
            (None, Some(name)) => match self.config.users.groups.get_key_value(name.as_str()) {
                Some((group, _)) => Ok(Some(List::of(Pattern::Group(group.clone())))),
                None => Err(format!("{name}: Bad user group name")),
            },
            (None, None) => Ok(None),
        }
    }

    pub(super) fn schedule(
        &self,
        old: Option<Schedule>,
        terms: &ReservationTerms,
    ) -> Result<Schedule, String> {
        match (&terms.windows, terms.begin.or(terms.end), old) {
            (None, None, Some(old)) => Ok(old),
            (None, _, None) => self.once(None, terms),
            (None, _, Some(Schedule::Once(old))) => self.once(Some((old.start, old.end)), terms),
            (Some(text), None, None | Some(Schedule::Recurring(_))) => recurring(text),
            _ => Err("A reservation has either a begin and an end, or recurring windows".into()),
        }
    }

    fn once(
        &self,
        old: Option<(Timestamp, Timestamp)>,
        terms: &ReservationTerms,
    ) -> Result<Schedule, String> {
        let (old_begin, old_end) = old.unzip();
        let times = moved(old_begin, terms.begin).zip(moved(old_end, terms.end));
        let (begin, end) = times.ok_or("A reservation needs a begin and an end")?;
        if end <= begin {
            Err("A reservation must end after it begins; to pass midnight, give the days".into())
        } else if end <= self.now || (Some(begin) != old_begin && begin + GRACE < self.now) {
            Err("A reservation cannot begin or end in the past".into())
        } else if end > LATEST {
            Err("A reservation must end before the year 10000".into())
        } else {
            Ok(Schedule::Once(begin..end))
        }
    }
}

pub(super) fn description(terms: &ReservationTerms) -> Result<Option<String>, String> {
    if terms.description().len() > bounds::TEXT_BYTES {
        return Err(format!("The description is longer than {} characters", bounds::TEXT_BYTES));
    }
    Ok(terms.description.clone())
}

fn recurring(text: &str) -> Result<Schedule, String> {
    if text.trim().is_empty() || text.len() > bounds::TEXT_BYTES {
        return Err("Bad time specification".into());
    }
    let windows = text.parse::<Windows>();
    windows.map(Schedule::Recurring).map_err(|error| format!("Bad time specification: {error}"))
}

fn moved(old: Option<Timestamp>, asked: Option<Moment>) -> Option<Timestamp> {
    match asked.and_then(|moment| moment.value) {
        None => old,
        Some(moment::Value::Time(time)) => Some(Timestamp(time)),
        Some(moment::Value::ShiftMilliseconds(shift)) => {
            Some(Timestamp(old?.0.saturating_add(shift)))
        }
    }
}
