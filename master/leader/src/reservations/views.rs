//! What `brsvs` shows.

use std::collections::BTreeMap;

use muster_messages::{ReservationView, ReservedHost};
use muster_model::{HostName, Reservation, ReservationName, Schedule, Slots, Timestamp, Zone};
use muster_state::State;

use super::current;

type Used<'a> = BTreeMap<(&'a ReservationName, &'a HostName), Slots>;

pub(crate) fn list(
    state: &State,
    now: Timestamp,
    zone: Zone,
) -> impl Iterator<Item = ReservationView> {
    let used = used(state);
    current(state, now).map(move |reservation| ReservationView {
        is_active: reservation.schedule.active_until(now, zone).is_some(),
        ..view(reservation, &used)
    })
}

fn used(state: &State) -> Used<'_> {
    let (hosts, jobs, mut used) = (state.hosts(), state.jobs(), Used::new());
    for element in hosts.iter().flat_map(|(host, _)| hosts.holding(host).attempts.values()) {
        let reservation = jobs.get(element.job).and_then(|job| job.spec.reservation.as_ref());
        let Some((reservation, attempt)) = reservation.zip(jobs.attempt(*element)) else {
            continue;
        };
        for share in attempt.shares.iter().filter(|_| attempt.suspension.is_none()) {
            *used.entry((&reservation.name, &share.host)).or_default() += share.slots;
        }
    }
    used
}

fn view(reservation: &Reservation, used: &Used) -> ReservationView {
    let host = |(host, slots): (&HostName, &Slots)| ReservedHost {
        host: host.to_string(),
        slots: slots.0,
        used_slots: used.get(&(&reservation.name, host)).map_or(0, |slots| slots.0),
    };
    let (windows, begin, end) = match &reservation.schedule {
        Schedule::Once(time) => ("", time.start.0, time.end.0),
        Schedule::Recurring(windows) => (windows.text(), 0, 0),
    };
    let users = reservation.users.as_ref().map(ToString::to_string).unwrap_or_default();
    ReservationView {
        name: reservation.name.to_string(),
        description: reservation.description.clone(),
        creator: reservation.creator.to_string(),
        users: users.split_whitespace().map(Into::into).collect(),
        hosts: reservation.hosts.iter().map(host).collect(),
        windows: windows.into(),
        begin,
        end,
        is_active: false,
        is_open: reservation.is_open,
        suspends: reservation.suspends,
    }
}
