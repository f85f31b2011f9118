//! The first stage: who is next? The highest queue priority, and within it the oldest job.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use muster_model::{ClusterConfig, JobId};

use crate::buckets::{Buckets, Shape};

/// A bucket's claim to be served, on behalf of one job. The greatest goes first.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Turn {
    priority: u32,
    job: Reverse<JobId>,
    pub(crate) shape: Arc<Shape>,
}

/// The buckets that a pass has not given up on, each once.
pub(crate) type Order = BinaryHeap<Turn>;

pub(crate) fn first_turns(config: &ClusterConfig, buckets: &Buckets) -> Order {
    let turn = |(shape, job): (&Arc<Shape>, JobId)| {
        let priority = config.queue(&shape.queue)?.priority;
        Some(Turn { priority, job: Reverse(job), shape: shape.clone() })
    };
    buckets.heads().filter_map(turn).collect()
}

impl Turn {
    pub(crate) fn job(&self) -> JobId {
        self.job.0
    }

    /// The turn of the next job in the same bucket.
    pub(crate) fn next(self, buckets: &Buckets) -> Option<Self> {
        Some(Self { job: Reverse(buckets.after(&self.shape, self.job())?), ..self })
    }
}
