//! A job's progress.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::stored::is_default;
use crate::{
    Amendment, ArrayIndex, Attempt, Handoff, IndexSet, JobId, JobSpec, Outcome, Past, Posts,
    Remarks, Stamp, Timestamp,
};

/// A job or array, and how far each of its elements has come.
///
/// Each index of the spec is in exactly one of `waiting.pending`, `waiting.held`, `elements` and
/// `cancelled`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    /// Its ID.
    pub id: JobId,
    /// What was admitted.
    pub spec: Arc<JobSpec>,
    /// The last change to that by `bmod`, `bswitch` or a requeue. The default if there was none.
    pub amendment: Amendment,
    /// When it was admitted.
    pub submitted: Timestamp,
    /// The elements that have not started. They have no records of their own.
    pub waiting: Waiting,
    /// The elements that are running or have finished. Boxed, because a map's first node has room
    /// for eleven values and most jobs have one.
    pub elements: BTreeMap<ArrayIndex, Box<Element>>,
    /// The elements that were killed in bulk while they waited.
    pub cancelled: Vec<Cancelled>,
    /// `elements` and `cancelled`, counted.
    pub tally: Tally,
    /// Of `bpost` and `bstatus`.
    pub posts: Posts,
    /// Of `bkill`, `bstop` and `bresume`.
    pub remarks: Remarks,
}

/// Elements that never started, and share one record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cancelled {
    /// Which.
    pub indices: IndexSet,
    /// The record of each.
    pub element: Element,
}

/// The elements of a job that have not started.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Waiting {
    /// Those that the scheduler may start.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pending: IndexSet,
    /// Those that wait for `bresume`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub held: IndexSet,
    /// What became of those that were requeued.
    #[serde(default, skip_serializing_if = "is_default")]
    pub requeued: BTreeMap<ArrayIndex, Past>,
    /// Where they stand in their queue, once `btop` or `bbot` has moved them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub standing: Option<Standing>,
}

/// Where a job stands among those of its queue and priority.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Standing {
    /// Lower goes first.
    pub place: Place,
    /// An administrator's `btop` has put it ahead of fairshare and of the queue's formula.
    pub is_lifted: bool,
}

/// A place in the order of jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Place(pub i64);

/// How many elements are in each state past waiting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Those that hold slots, or are at a peer.
    pub running: u32,
    /// Of the running, those that only wait at a peer.
    pub abroad: u32,
    /// Those that ended well.
    pub done: u32,
    /// Those that ended badly.
    pub exited: u32,
    /// Of the running, those that are in their pre-execution, or have not come so far.
    pub preparing: u32,
    /// Of the running, those that a user has stopped.
    pub stopped: u32,
    /// Of the other running ones, those that the scheduler has suspended.
    pub suspended: u32,
    /// Of the finished, those that had an attempt, and whose post-execution did not fail.
    pub post_done: u32,
    /// Those whose post-execution failed.
    pub post_failed: u32,
}

/// An element that no longer waits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Element {
    /// It holds slots.
    Running(Attempt),
    /// It has been handed to a peer.
    Forwarded(Box<Handoff>),
    /// It has ended.
    Finished {
        /// Its last attempt, unless it never started.
        attempt: Option<Attempt>,
        /// How it ended.
        outcome: Outcome,
        /// When the end was logged.
        at: Stamp,
    },
}

/// The state of an element, as far as the log knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// PEND.
    Pending,
    /// PSUSP.
    Held,
    /// RUN, SSUSP or USUSP, or UNKWN or ZOMBI while its host is silent. Also any state at a peer.
    Running,
    /// DONE.
    Done,
    /// EXIT.
    Exited,
}

impl Job {
    /// A job that has no element in any state yet.
    pub fn new(id: JobId, spec: Arc<JobSpec>, submitted: Timestamp) -> Self {
        let (waiting, tally) = (Waiting::default(), Tally::default());
        Self {
            id,
            spec,
            submitted,
            waiting,
            elements: BTreeMap::new(),
            cancelled: Vec::new(),
            tally,
            amendment: Amendment::default(),
            posts: BTreeMap::new(),
            remarks: Remarks::default(),
        }
    }

    /// The state of one element, or `None` if the job has no such index.
    pub fn status(&self, index: ArrayIndex) -> Option<Status> {
        match self.element(index) {
            Some(element) => Some(element.status()),
            None if self.waiting.pending.contains(index) => Some(Status::Pending),
            None => self.waiting.held.contains(index).then_some(Status::Held),
        }
    }

    /// The record of an element that is running or has finished.
    pub fn element(&self, index: ArrayIndex) -> Option<&Element> {
        let shared = || self.cancelled.iter().find(|it| it.indices.contains(index));
        self.elements.get(&index).map(Box::as_ref).or_else(|| Some(&shared()?.element))
    }

    /// Each record once, with the lowest index that has it.
    pub fn records(&self) -> impl Iterator<Item = (ArrayIndex, &Element)> {
        let own = self.elements.iter().map(|(index, element)| (*index, element.as_ref()));
        let shared = self.cancelled.iter();
        own.chain(shared.filter_map(|it| Some((it.indices.iter().next()?, &it.element))))
    }

    /// Where it stands in its queue.
    pub fn standing(&self) -> Standing {
        self.waiting.standing.unwrap_or(Standing { place: Place::of(self.id), is_lifted: false })
    }

    /// Whether it goes before others of its priority, since it has been requeued to the head.
    pub fn goes_first(&self) -> bool {
        self.waiting.requeued.values().next().is_some_and(|past| !past.requeue.is_to_bottom)
    }

    /// The attempts that hold slots.
    pub fn attempts(&self) -> impl Iterator<Item = (ArrayIndex, &Attempt)> {
        let running = self.elements.iter().filter_map(|(index, element)| match &**element {
            Element::Running(attempt) => Some((*index, attempt)),
            Element::Forwarded(_) | Element::Finished { .. } => None,
        });
        running.take(self.tally.running as usize)
    }

    /// Whether every element has finished.
    pub fn is_finished(&self) -> bool {
        self.waiting.is_empty() && self.tally.running == 0
    }
}

impl Place {
    /// The room between one job's place and the next, into which others can be moved.
    pub const GAP: i64 = 1 << 20;

    /// That of a job that has not been moved.
    pub fn of(job: JobId) -> Self {
        Self((job.0 as i64).saturating_mul(Self::GAP))
    }
}

impl Waiting {
    /// How many elements are pending or held.
    pub fn len(&self) -> u64 {
        self.pending.len() + self.held.len()
    }

    /// Whether every element has started or been killed.
    pub fn is_empty(&self) -> bool {
        self.pending.is_empty() && self.held.is_empty()
    }
}

impl Tally {
    /// Counts one more element.
    pub fn add(&mut self, element: &Element) {
        self.counts_of(element).for_each(|count| *count += 1);
    }

    /// Counts one fewer.
    pub fn remove(&mut self, element: &Element) {
        self.counts_of(element).for_each(|count| *count -= 1);
    }

    /// How many have ended.
    pub fn finished(&self) -> u32 {
        self.done + self.exited
    }

    /// How many are RUN.
    pub fn busy(&self) -> u32 {
        self.running - self.abroad - self.stopped - self.suspended
    }

    fn counts_of(&mut self, element: &Element) -> impl Iterator<Item = &mut u32> {
        let status = element.status();
        let live = element.attempt().filter(|_| status == Status::Running);
        let counts = [
            (&mut self.running, status == Status::Running),
            (&mut self.done, status == Status::Done),
            (&mut self.exited, status == Status::Exited),
            (&mut self.abroad, status == Status::Running && live.is_none()),
            (&mut self.preparing, status == Status::Running && !element.has_begun()),
            (&mut self.stopped, live.is_some_and(|it| it.stop.is_some())),
            (
                &mut self.suspended,
                live.is_some_and(|it| it.stop.is_none() && it.suspension.is_some()),
            ),
            (&mut self.post_done, element.has_post_exec_passed() == Some(true)),
            (&mut self.post_failed, element.has_post_exec_passed() == Some(false)),
        ];
        counts.into_iter().filter_map(|(count, applies)| applies.then_some(count))
    }
}

impl Element {
    /// Its state.
    pub fn status(&self) -> Status {
        match self.outcome() {
            None => Status::Running,
            Some(outcome) if outcome.is_success() => Status::Done,
            Some(_) => Status::Exited,
        }
    }

    /// Its present or last attempt.
    pub fn attempt(&self) -> Option<&Attempt> {
        match self {
            Self::Running(attempt) => Some(attempt),
            Self::Forwarded(handoff) => handoff.attempt.as_ref(),
            Self::Finished { attempt, .. } => attempt.as_ref(),
        }
    }

    /// Set while it is at a peer.
    pub fn handoff(&self) -> Option<&Handoff> {
        if let Self::Forwarded(handoff) = self { Some(handoff) } else { None }
    }

    /// Whether its present or last attempt has passed its pre-execution.
    pub fn has_begun(&self) -> bool {
        self.attempt().is_some_and(|attempt| !attempt.is_preparing)
    }

    /// `None` unless it has finished after an attempt. Having no post-execution is passing it.
    pub fn has_post_exec_passed(&self) -> Option<bool> {
        self.attempt().and(self.outcome()).map(|outcome| !outcome.has_post_exec_failed)
    }

    /// How it ended, if it has.
    pub fn outcome(&self) -> Option<&Outcome> {
        match self {
            Self::Running(_) | Self::Forwarded(_) => None,
            Self::Finished { outcome, .. } => Some(outcome),
        }
    }
}

impl Status {
    /// Whether it is DONE or EXIT.
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Done | Self::Exited)
    }
}
