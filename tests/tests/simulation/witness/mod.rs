//! Holds what the masters record against what users were told and what happened on the hosts.
//!
//! It reads the log and the journal, and calls none of the code that decides or counts.

mod attempts;
mod capacity;
mod journal;
mod processes;
mod replicas;
mod requests;
mod verdict;

use std::collections::BTreeMap;

use self::attempts::{AttemptKey, Sighted};
use self::processes::Presence;
use self::replicas::Chronicle;
use self::requests::Commission;
use crate::network::Moment;
use crate::packet::HostId;
use crate::tally::Tally;

/// The first seven are those of `docs/reliability.md`, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Promise {
    NothingAcknowledgedIsLost,
    AnAttemptStartsOnce,
    JobsOutliveDaemons,
    NoStartTakesTooMuch,
    EachAttemptIsAccountedOnce,
    JobsRunAsTheirSubmitters,
    PendingJobsSayWhy,
    ReplicasAgree,
    AllWorkEnds,
    NothingPanics,
}

#[derive(Default)]
pub struct Witness {
    pub now: Moment,
    /// The first breach of each.
    pub breaches: BTreeMap<Promise, String>,
    pub tally: Tally,
    /// Whether to print each record of the journals.
    pub is_verbose: bool,
    /// By tag.
    commissions: Vec<Commission>,
    chronicles: [Chronicle; 2],
    attempts: BTreeMap<AttemptKey, Sighted>,
    hosts: BTreeMap<HostId, Presence>,
    launches: u32,
}

impl Witness {
    pub fn breach(&mut self, promise: Promise, what: String) {
        self.breaches.entry(promise).or_insert_with(|| format!("at {} ms, {what}", self.now));
    }

    fn require(&mut self, holds: bool, promise: Promise, what: impl FnOnce() -> String) {
        if !holds {
            self.breach(promise, what());
        }
    }
}
