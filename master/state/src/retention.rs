//! Who depends on whom, and so which finished jobs may be cleaned away.

use std::collections::{BTreeMap, BTreeSet};

use muster_model::{Elapsed, Job, JobId};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Retention {
    /// A job, and one that names it and still has elements that wait.
    dependents: BTreeSet<(JobId, JobId)>,
    /// When the last element of each finished job ended.
    finished: BTreeMap<JobId, Elapsed>,
    /// The finished jobs that have no dependents.
    cleanable: BTreeSet<(Elapsed, JobId)>,
}

impl Retention {
    pub(crate) fn dependents(&self, job: JobId) -> impl Iterator<Item = JobId> {
        self.dependents.range((job, JobId(0))..=(job, JobId(u64::MAX))).map(|pair| pair.1)
    }

    pub(crate) fn cleanable(&self) -> impl Iterator<Item = (Elapsed, JobId)> {
        self.cleanable.iter().copied()
    }

    pub(crate) fn on_waiting(&mut self, dependent: &Job) {
        for named in named_jobs(dependent) {
            self.dependents.insert((named, dependent.id));
            self.review(named);
        }
    }

    pub(crate) fn on_no_longer_waiting(&mut self, dependent: &Job) {
        for named in named_jobs(dependent) {
            self.dependents.remove(&(named, dependent.id));
            self.review(named);
        }
    }

    pub(crate) fn on_finished(&mut self, job: JobId, at: Elapsed) {
        self.finished.insert(job, at);
        self.review(job);
    }

    pub(crate) fn on_revived(&mut self, job: JobId) {
        if let Some(at) = self.finished.remove(&job) {
            self.cleanable.remove(&(at, job));
        }
    }

    /// Forgets `job` if it may be cleaned away, and says whether it did.
    pub(crate) fn clean(&mut self, job: JobId) -> bool {
        let may_go = self.finished.get(&job).is_some_and(|&at| self.cleanable.remove(&(at, job)));
        may_go && self.finished.remove(&job).is_some()
    }

    fn review(&mut self, job: JobId) {
        let Some(&at) = self.finished.get(&job) else { return };
        if self.dependents(job).next().is_some() {
            self.cleanable.remove(&(at, job));
        } else {
            self.cleanable.insert((at, job));
        }
    }
}

fn named_jobs(job: &Job) -> Vec<JobId> {
    job.spec.dependency.as_ref().map(|dependency| dependency.condition.jobs()).unwrap_or_default()
}
