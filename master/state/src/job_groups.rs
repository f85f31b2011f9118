//! The job groups, and how many jobs each has.

use std::collections::BTreeMap;
use std::ops::Bound;

use muster_model::{Job, JobGroupName, UserName};
use serde::{Deserialize, Serialize};

/// One job group.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JobGroup {
    /// Who made it.
    pub owner: UserName,
    /// The most elements that may hold slots, in it and below it.
    pub limit: Option<u32>,
    /// If not, a submission made it, and it goes with its last job.
    pub is_kept: bool,
}

/// What can be done to a job group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GroupAct {
    /// Makes it, with this limit.
    Add(Option<u32>),
    /// Gives it this limit, and keeps it.
    Limit(Option<u32>),
    /// Removes it.
    Delete,
}

/// The table of job groups.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JobGroups(pub(crate) BTreeMap<JobGroupName, JobGroup>);

/// How many elements are in each state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are those of the states")]
pub struct Headcount {
    pub waiting: u64,
    pub running: u64,
    pub suspended: u64,
    pub stopped: u64,
    pub finished: u64,
}

/// Those of each group that has any jobs, in it or below it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Headcounts(pub(crate) BTreeMap<JobGroupName, Headcount>);

impl JobGroups {
    /// The group of this name.
    pub fn get(&self, name: &JobGroupName) -> Option<&JobGroup> {
        self.0.get(name)
    }

    /// Every group, by name.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&JobGroupName, &JobGroup)> {
        self.0.iter()
    }

    /// Whether any group lies below `name`.
    pub fn has_children(&self, name: &JobGroupName) -> bool {
        let prefix = format!("{name}/");
        let mut later = self.0.range::<str, _>((Bound::Included(&*prefix), Bound::Unbounded));
        later.next().is_some_and(|(first, _)| first.is_within(name.as_str()))
    }
}

impl Headcount {
    /// How many hold slots.
    pub fn started(&self) -> u64 {
        self.running + self.suspended + self.stopped
    }

    /// How many have not finished.
    pub fn unfinished(&self) -> u64 {
        self.waiting + self.started()
    }
}

impl Headcounts {
    /// Adds the elements of `job`, or takes them off.
    pub(crate) fn count(&mut self, job: &Job, operator: fn(&mut u64, u64)) {
        for name in job.spec.extras().job_group.iter().flat_map(JobGroupName::lineage) {
            let heads = self.0.entry(name.clone()).or_default();
            operator(&mut heads.waiting, job.waiting.len());
            operator(&mut heads.running, job.tally.busy().into());
            operator(&mut heads.suspended, job.tally.suspended.into());
            operator(&mut heads.stopped, job.tally.stopped.into());
            operator(&mut heads.finished, job.tally.finished().into());
            if *heads == Headcount::default() {
                self.0.remove(&name);
            }
        }
    }
}
