//! The advance reservations, and when any of them or any window next opens or closes.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use muster_model::{
    ClusterConfig, HostName, JobSpec, Reservation, ReservationName, Stamp, Timestamp,
};
use muster_state::State;

use super::{Farm, HostId};
use crate::timeline::{Promise, Purpose, Row, Stock, Tally, Timeline};

/// A job that is longer than this meets every recurring reservation within it.
const HORIZON: Duration = Duration::from_hours(8 * 24);

/// If the two clocks part by more, the wall clock has been set, and the bookings are made anew.
const DRIFT: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(crate) struct Calendar {
    /// Those that are not over.
    reservations: BTreeMap<ReservationName, Booked>,
    made: Stamp,
    next_edge: Timestamp,
}

#[derive(Debug)]
struct Booked {
    reservation: Arc<Reservation>,
    times: Vec<Range<Timestamp>>,
}

/// Where a job stands with the reservation that it names.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Tenure {
    /// It names none, or an open one that is over.
    Free,
    Within,
    /// It next begins at this time.
    Before(Timestamp),
    Over,
}

impl Calendar {
    pub(super) fn new(state: &State, config: &ClusterConfig, now: Stamp) -> Self {
        let booked = |(name, reservation): (&ReservationName, &Arc<Reservation>)| {
            let mut times = reservation.schedule.times(now.wall, config.zone).peekable();
            let horizon = times.peek()?.start + HORIZON;
            let times = times.take_while(|time| time.start < horizon).collect();
            Some((name.clone(), Booked { reservation: reservation.clone(), times }))
        };
        let reservations: BTreeMap<_, _> =
            state.administration().reservations().iter().filter_map(booked).collect();
        let of_reservations =
            reservations.values().flat_map(|it| [it.times[0].start, it.times[0].end]);
        let of_queues = config.queues.iter().flat_map(|it| [&it.dispatch_windows, &it.run_windows]);
        let windows = of_queues.chain(config.hosts.policies().map(|policy| &policy.windows));
        let edges =
            windows.filter_map(|it| it.next_edge(now.wall, config.zone)).chain(of_reservations);
        let next_edge = edges.filter(|edge| *edge > now.wall).min().unwrap_or(Timestamp::NEVER);
        Self { reservations, made: now, next_edge }
    }

    pub(crate) fn is_current(&self, now: Stamp) -> bool {
        let drift = self.made.wall_at(now.elapsed).0.abs_diff(now.wall.0);
        self.next_edge == Timestamp::NEVER
            || (now.wall < self.next_edge && Duration::from_millis(drift) <= DRIFT)
    }

    /// Books the slots that are reserved on a host, and says whether any are.
    pub(super) fn book(&self, name: &HostName, host: HostId, timeline: &mut Timeline) -> bool {
        let mut is_booked = false;
        for booked @ Booked { reservation, .. } in self.reservations.values() {
            let Some(slots) = reservation.hosts.get(name) else { continue };
            let amount = if reservation.users.is_some() { slots.0 } else { u32::MAX }.into();
            self.promise(booked, &Stock::on(Row::Unreserved, host), amount, timeline);
            is_booked = true;
        }
        is_booked
    }

    /// The reservation that `job` names, unless it is over.
    pub(crate) fn reservation(&self, job: &JobSpec) -> Option<&Arc<Reservation>> {
        Some(&self.reservations.get(&job.reservation.as_ref()?.name)?.reservation)
    }

    /// The same, if it has slots and not only tokens.
    pub(crate) fn slot_reservation(&self, job: &JobSpec) -> Option<&Arc<Reservation>> {
        self.reservation(job).filter(|reservation| !reservation.hosts.is_empty())
    }

    pub(crate) fn tenure(&self, job: &JobSpec) -> Tenure {
        let Some(asked) = &job.reservation else { return Tenure::Free };
        match self.reservations.get(&asked.name) {
            Some(booked) if self.is_active(booked) => Tenure::Within,
            Some(booked) => Tenure::Before(booked.times[0].start),
            None if asked.is_open => Tenure::Free,
            None => Tenure::Over,
        }
    }

    /// Whether a system reservation wants everything off `host` now.
    pub(crate) fn clears(&self, host: &HostName) -> bool {
        let active = self.reservations.values().filter(|booked| self.is_active(booked));
        let mut active = active.map(|booked| &booked.reservation);
        active.any(|it| it.users.is_none() && it.suspends && it.hosts.contains_key(host))
    }

    fn is_active(&self, booked: &Booked) -> bool {
        booked.times[0].start <= self.made.wall
    }

    fn promise(&self, booked: &Booked, stock: &Stock, amount: u64, timeline: &mut Timeline) {
        for time in &booked.times {
            let time = self.made.elapsed_at(time.start)..self.made.elapsed_at(time.end);
            timeline.promise(stock.clone(), Promise { purpose: Purpose::Booking, time, amount });
        }
    }
}

impl Farm {
    pub(super) fn book_tokens(&mut self) {
        for booked in self.calendar.reservations.values() {
            for (feature, tokens) in &booked.reservation.tokens {
                let Some(&pool) = self.pools.named(feature).first() else { continue };
                let stock = Stock::tokens(pool, Tally::Unbooked);
                self.calendar.promise(booked, &stock, (*tokens).into(), &mut self.timeline);
                self.pools.get_mut(pool).is_booked = true;
            }
        }
    }
}
