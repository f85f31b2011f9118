//! What finished attempts have used, for fairshare.

use std::collections::BTreeMap;

use muster_model::{
    ClusterConfig, Consumption, Elapsed, Factors, GroupName, JobSpec, Number, QueueName, Share,
    Usage, UserName, hours,
};
use serde::{Deserialize, Serialize};

/// What has decayed this far is forgotten.
const NEGLIGIBLE: f64 = 1e-9;

/// Who is charged for an attempt. It names no account, so that usage outlasts a change of shares.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Payer {
    /// The job's queue.
    pub queue: QueueName,
    /// The partition of its first host.
    pub partition: Option<GroupName>,
    /// Its owner.
    pub user: UserName,
    /// Its `-G`.
    pub group: Option<GroupName>,
}

/// A payer's hours, as they stood at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spent {
    cpu_time: Number,
    run_time: Number,
    at: Elapsed,
}

/// What each payer has spent.
pub type Spending = BTreeMap<Payer, Spent>;

impl Payer {
    /// The payer of `job` when it has `shares`.
    pub fn new(job: &JobSpec, shares: &[Share], config: &ClusterConfig) -> Self {
        let partition = shares.first().and_then(|first| config.hosts.partition_of(&first.host));
        Self {
            queue: job.queue.clone(),
            partition: partition.map(|position| config.hosts.partitions[position].name.clone()),
            user: job.user.clone(),
            group: job.group.clone(),
        }
    }
}

impl Spent {
    /// What is left of it at `now`.
    pub fn at(&self, now: Elapsed, factors: &Factors) -> Consumption {
        let weight = factors.decay(now.since(self.at));
        let (cpu_time, past_run_time) = (self.cpu_time.0 * weight, self.run_time.0 * weight);
        Consumption { cpu_time, past_run_time, ..Consumption::default() }
    }

    pub(crate) fn add(&mut self, usage: &Usage, now: Elapsed, factors: &Factors) {
        let (before, weight) = (self.at(now, factors), factors.decay_over(usage.run_time));
        self.cpu_time = Number(before.cpu_time + hours(usage.cpu_time) * weight);
        self.run_time = Number(before.past_run_time + hours(usage.run_time) * weight);
        self.at = now;
    }

    pub(crate) fn is_forgotten(&self, now: Elapsed, factors: &Factors) -> bool {
        factors.decay(now.since(self.at)) < NEGLIGIBLE
    }
}
