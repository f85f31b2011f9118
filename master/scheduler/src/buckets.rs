//! Groups the jobs that are ready to run by all that placement reads of them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::Arc;

use muster_model::{Demand, Job, JobId, QueueName};
use muster_state::State;

use crate::admit;

/// What the jobs of a bucket have in common. One refusal answers for them all.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Shape {
    pub(crate) queue: QueueName,
    pub(crate) demand: Demand,
}

/// The jobs that have pending elements and are admitted. The others cost a pass nothing.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Buckets {
    jobs: BTreeMap<Arc<Shape>, BTreeSet<JobId>>,
    shapes: BTreeMap<JobId, Arc<Shape>>,
}

impl Buckets {
    /// Puts a job in its bucket, or takes it out, as the state now has it.
    pub(crate) fn review(&mut self, state: &State, id: JobId) {
        let is_ready =
            |job: &&Job| !job.waiting.pending.is_empty() && admit::allowance(state, job).is_ok();
        match state.jobs().get(id).filter(is_ready) {
            Some(_) if self.shapes.contains_key(&id) => {}
            Some(job) => self.insert(job),
            None => self.remove(id),
        }
    }

    pub(crate) fn shape_of(&self, job: JobId) -> Option<&Arc<Shape>> {
        self.shapes.get(&job)
    }

    /// Each bucket, with its oldest job.
    pub(crate) fn heads(&self) -> impl Iterator<Item = (&Arc<Shape>, JobId)> {
        self.jobs.iter().filter_map(|(shape, jobs)| Some((shape, *jobs.first()?)))
    }

    /// The job that follows `job` in its bucket.
    pub(crate) fn after(&self, shape: &Shape, job: JobId) -> Option<JobId> {
        self.jobs.get(shape)?.range((Bound::Excluded(job), Bound::Unbounded)).next().copied()
    }

    fn insert(&mut self, job: &Job) {
        let shape = Shape { queue: job.spec.queue.clone(), demand: job.spec.demand.clone() };
        let bucket = self.jobs.entry(shape.into());
        self.shapes.insert(job.id, bucket.key().clone());
        bucket.or_default().insert(job.id);
    }

    fn remove(&mut self, id: JobId) {
        let Some(shape) = self.shapes.remove(&id) else { return };
        let jobs = self.jobs.get_mut(&shape).expect("a job with a shape is in its bucket");
        jobs.remove(&id);
        if jobs.is_empty() {
            self.jobs.remove(&shape);
        }
    }
}
