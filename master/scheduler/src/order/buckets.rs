//! Groups the jobs that are ready to run by their shape.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::Arc;

use muster_model::{Job, JobId, Timestamp};
use muster_state::State;

use super::{Shape, Ticket, Waiter};
use crate::admit;

/// The jobs that have pending elements and are admitted. The others cost a pass nothing.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Buckets {
    tickets: BTreeMap<Arc<Shape>, BTreeSet<Ticket>>,
    seats: BTreeMap<JobId, Seat>,
    /// When jobs are to be reviewed, though nothing has happened to them.
    changes: BTreeSet<(Timestamp, JobId)>,
}

#[derive(Debug, PartialEq, Eq)]
struct Seat {
    shape: Arc<Shape>,
    ticket: Ticket,
    next_change: Option<Timestamp>,
}

impl Buckets {
    /// Puts a job in its bucket, or takes it out, as the state now has it.
    pub(crate) fn review(&mut self, state: &State, id: JobId, now: Timestamp) {
        self.remove(id);
        let is_ready =
            |job: &&Job| !job.waiting.pending.is_empty() && admit::allowance(state, job).is_ok();
        let job = state.jobs().get(id).filter(is_ready).zip(state.config());
        let Some(waiter) = job.and_then(|(job, config)| Waiter::new(job, config, now)) else {
            return;
        };
        let (ticket, next_change) = (waiter.ticket(), waiter.next_change());
        let bucket = self.tickets.entry(waiter.shape().into());
        self.seats.insert(id, Seat { shape: bucket.key().clone(), ticket, next_change });
        bucket.or_default().insert(ticket);
        self.changes.extend(next_change.map(|at| (at, id)));
    }

    pub(crate) fn due(&self, now: Timestamp) -> impl Iterator<Item = JobId> {
        self.changes.iter().take_while(move |(at, _)| *at <= now).map(|(_, job)| *job)
    }

    pub(crate) fn next_due(&self) -> Option<Timestamp> {
        self.changes.first().map(|(at, _)| *at)
    }

    pub(crate) fn shape_of(&self, job: JobId) -> Option<&Arc<Shape>> {
        Some(&self.seats.get(&job)?.shape)
    }

    /// Each bucket, with its first job.
    pub(crate) fn heads(&self) -> impl Iterator<Item = (&Arc<Shape>, Ticket)> {
        self.tickets.iter().filter_map(|(shape, tickets)| Some((shape, *tickets.first()?)))
    }

    /// The job that follows `ticket` in its bucket.
    pub(super) fn after(&self, shape: &Shape, ticket: Ticket) -> Option<Ticket> {
        self.tickets.get(shape)?.range((Bound::Excluded(ticket), Bound::Unbounded)).next().copied()
    }

    fn remove(&mut self, id: JobId) {
        let Some(Seat { shape, ticket, next_change }) = self.seats.remove(&id) else { return };
        if let Some(at) = next_change {
            self.changes.remove(&(at, id));
        }
        let tickets = self.tickets.get_mut(&shape).expect("a job with a seat is in its bucket");
        tickets.remove(&ticket);
        if tickets.is_empty() {
            self.tickets.remove(&shape);
        }
    }
}
