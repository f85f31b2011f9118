//! Who may take whose place.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{List, QueueConfig, QueueName, Resource};

/// A queue's `PREEMPTION`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Preemption {
    /// `PREEMPTIVE`: whose jobs it preempts, if their priority is lower.
    pub victims: List<QueueName>,
    /// `PREEMPTABLE`: whose jobs preempt its own, if their priority is higher.
    pub preemptors: List<QueueName>,
    /// `PREEMPT_DELAY`: how long a job pends before it preempts.
    pub delay: Duration,
}

/// When a job is spared. What an application leaves unset is the queue's, and then the cluster's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Immunity {
    /// `MAX_JOB_PREEMPT`: once it has been preempted this often.
    pub after_preemptions: Option<u32>,
    /// `NO_PREEMPT_RUN_TIME`: once it has run this long.
    pub after_running: Option<Stretch>,
    /// `NO_PREEMPT_FINISH_TIME`: once it is this near its end.
    pub before_end: Option<Stretch>,
}

/// A length of time, which may depend on the job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stretch {
    /// This long.
    Fixed(Duration),
    /// This much of its estimate or run limit.
    Percent(u32),
}

/// What preemption can take, in the whole cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PreemptionScope {
    /// `PREEMPTABLE_RESOURCES`: besides slots.
    pub resources: BTreeSet<Resource>,
    /// `PREEMPT_JOBTYPE = EXCLUSIVE`.
    pub takes_exclusive: bool,
    /// `PREEMPT_JOBTYPE = BACKFILL`.
    pub takes_backfilled: bool,
    /// For jobs whose application and queue say nothing.
    pub immunity: Immunity,
}

impl Default for Preemption {
    fn default() -> Self {
        Self { victims: List::none(), preemptors: List::none(), delay: Duration::ZERO }
    }
}

impl QueueConfig {
    /// How much it prefers the jobs of `victim`, if it may preempt them. One side's word is enough.
    pub fn preempts(&self, victim: &Self) -> Option<u32> {
        let offered = || victim.preemption.preemptors.names(&self.name).then_some(0);
        let claimed = self.preemption.victims.preference(&victim.name, &Default::default());
        claimed.or_else(offered).filter(|_| victim.priority < self.priority)
    }
}

impl Immunity {
    /// This, with what it leaves unset taken from `fallback`.
    #[must_use]
    pub fn or(self, fallback: Self) -> Self {
        Self {
            after_preemptions: self.after_preemptions.or(fallback.after_preemptions),
            after_running: self.after_running.or(fallback.after_running),
            before_end: self.before_end.or(fallback.before_end),
        }
    }

    /// Whether it spares a job that has `run` for so long, out of an expected `length`.
    pub fn spares(self, preemptions: u32, run: Duration, length: Option<Duration>) -> bool {
        let of = |stretch| match stretch {
            Stretch::Fixed(fixed) => Some(fixed),
            Stretch::Percent(percent) => Some(length?.saturating_mul(percent) / 100),
        };
        // A job that has passed its estimate may be anywhere near its end.
        let left = length.and_then(|length| length.checked_sub(run));
        self.after_preemptions.is_some_and(|most| preemptions >= most)
            || self.after_running.and_then(of).is_some_and(|least| run >= least)
            || self.before_end.and_then(of).zip(left).is_some_and(|(near, left)| left <= near)
    }
}
