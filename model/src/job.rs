//! A job's progress and attempts.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::requirement::Allotment;
use crate::{
    Amount, ArrayIndex, AttemptNumber, Elapsed, HostName, IndexSet, JobId, JobSpec, Outcome,
    Resource, SignalName, Slots, Stamp, StartNumber, Termination, Timestamp,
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
    pub pending: IndexSet,
    /// Those that wait for `bresume`.
    pub held: IndexSet,
    /// What became of those that were requeued.
    pub requeued: BTreeMap<ArrayIndex, Past>,
    /// Where they stand in their queue, once `btop` or `bbot` has moved them.
    pub standing: Option<Standing>,
}

/// What an element has been through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Past {
    /// Its last attempt.
    pub attempt: AttemptNumber,
    /// How often it has been preempted.
    pub preemptions: u32,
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
    /// Those that hold slots.
    pub running: u32,
    /// Those that ended well.
    pub done: u32,
    /// Those that ended badly.
    pub exited: u32,
}

/// An element that no longer waits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Element {
    /// It holds slots.
    Running(Attempt),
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

/// One try at running an element.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attempt {
    /// Which try this is.
    pub number: AttemptNumber,
    /// What it holds on each host. Never empty: the first host runs the script.
    pub shares: Vec<Share>,
    /// Its number among the starts on its first host.
    pub start: StartNumber,
    /// When it was dispatched.
    pub started: Stamp,
    /// Whether it was let onto what is earmarked for another job.
    pub is_backfilled: bool,
    /// How often its element has been preempted.
    pub preemptions: u32,
    /// Set while it is suspended.
    pub suspension: Option<Suspension>,
    /// For how long it was suspended before.
    pub paused: Duration,
    /// Set once it is to be killed.
    pub kill: Option<Kill>,
    /// The latest signals that were sent to it, oldest first.
    pub signals: Vec<Signal>,
}

/// Why an attempt is suspended, and since when.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Suspension {
    /// Why.
    pub cause: SuspensionCause,
    /// Since when.
    pub since: Elapsed,
}

/// Why the scheduler stops an attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SuspensionCause {
    /// Another job takes its place.
    Preemption,
    /// Its queue's run window is closed.
    Window,
    /// Its host is too busy.
    Load,
    /// An advance reservation needs its slots.
    Reservation,
}

/// The order to end an attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Kill {
    /// Why.
    pub termination: Termination,
    /// Whether its element then pends again.
    pub requeues: bool,
}

/// What an attempt holds on one host, for one part of its requirement.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Share {
    /// The host.
    pub host: HostName,
    /// Its slots there.
    pub slots: Slots,
    /// What else is set aside for it there.
    pub allotments: Vec<Allotment>,
}

/// A signal for an attempt. The number lets a slave deliver it once, however often it is told.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signal {
    /// Counts the attempt's signals, from 1.
    pub number: u32,
    /// Which signal.
    pub name: SignalName,
}

/// The state of an element, as far as the log knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// PEND.
    Pending,
    /// PSUSP.
    Held,
    /// RUN or SSUSP, or UNKWN while its host is silent.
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
        let place = Place((self.id.0 as i64).saturating_mul(Place::GAP));
        self.waiting.standing.unwrap_or(Standing { place, is_lifted: false })
    }

    /// Whether every element has finished.
    pub fn is_finished(&self) -> bool {
        self.waiting.is_empty() && self.tally.running == 0
    }
}

impl Place {
    /// The room between one job's place and the next, into which others can be moved.
    pub const GAP: i64 = 1 << 20;
}

impl Waiting {
    /// Whether every element has started or been killed.
    pub fn is_empty(&self) -> bool {
        self.pending.is_empty() && self.held.is_empty()
    }
}

impl Tally {
    /// Counts one more element.
    pub fn add(&mut self, element: &Element) {
        match element.status() {
            Status::Running => self.running += 1,
            Status::Done => self.done += 1,
            _ => self.exited += 1,
        }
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
            Self::Finished { attempt, .. } => attempt.as_ref(),
        }
    }

    /// How it ended, if it has.
    pub fn outcome(&self) -> Option<&Outcome> {
        match self {
            Self::Running(_) => None,
            Self::Finished { outcome, .. } => Some(outcome),
        }
    }
}

impl Attempt {
    /// The host that runs the script.
    pub fn first_host(&self) -> &HostName {
        &self.shares[0].host
    }

    /// Its slots on all hosts.
    pub fn slots(&self) -> Slots {
        self.shares.iter().map(|share| share.slots).sum()
    }

    /// Has it killed for good. The first such reason stands.
    pub fn end(&mut self, termination: Termination) {
        let kill = Kill { termination, requeues: false };
        self.kill = self.kill.filter(|earlier| !earlier.requeues).or(Some(kill));
    }

    /// For how long it has run by `now`, not counting suspensions.
    pub fn run_time(&self, now: Elapsed) -> Duration {
        let end = self.suspension.map_or(now, |suspension| suspension.since);
        end.since(self.started.elapsed).saturating_sub(self.paused)
    }
}

impl Share {
    /// Just slots.
    pub fn new(host: HostName, slots: Slots) -> Self {
        Self { host, slots, allotments: Vec::new() }
    }

    /// The most of `resource` that is ever set aside for it.
    pub fn allotted(&self, resource: &Resource) -> Amount {
        let allotments = self.allotments.iter().filter(|it| it.resource == *resource);
        allotments.map(|it| it.per.multiply(it.peak(), self.slots)).sum()
    }
}

impl SuspensionCause {
    /// In LSF's words, where LSF has them.
    pub fn text(self) -> &'static str {
        match self {
            Self::Preemption => "Job was preempted by a higher priority job",
            Self::Window => "The run windows of the queue are closed",
            Self::Load => "Host load exceeded threshold",
            Self::Reservation => "Job was suspended for an advance reservation",
        }
    }

    /// The reason of a job that is killed for it.
    pub fn termination(self) -> Termination {
        match self {
            Self::Preemption | Self::Reservation => Termination::Preemption,
            Self::Window => Termination::Window,
            Self::Load => Termination::Load,
        }
    }
}

impl Status {
    /// Whether it is DONE or EXIT.
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Done | Self::Exited)
    }
}
