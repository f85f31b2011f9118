//! What the broker asks: which jobs could go to a peer, and how many of a kind would start here.

use std::cmp::Reverse;
use std::iter;
use std::sync::Arc;
use std::time::Duration;

use muster_model::{ArrayIndex, ElementId, Job, JobGroupName, JobId, JobSpec};

use super::Survey;
use crate::order::Shape;
use crate::place::{Search, Wish};
use crate::timeline::Outlook;
use crate::{Obstacle, admit};

/// Names the ready jobs that are alike in all that any cluster places them by.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bucket(Arc<Shape>);

impl<'a> Survey<'a> {
    /// Those whose jobs may be forwarded now, each with its first job, highest queue first. They
    /// have all had their turn here.
    pub fn forwardable(&self) -> Vec<(Bucket, &'a Job)> {
        let heads = self.buckets.heads().filter(|(shape, _)| shape.for_peers.is_some());
        let mut found: Vec<_> = heads
            .filter_map(|(shape, ticket)| {
                let job = self.seated(shape).next()?;
                let queue = admit::queue(self.state, self.farm, &job.spec).ok()?;
                Some(((Reverse(queue.priority), ticket), (Bucket(shape.clone()), job)))
            })
            .collect();
        found.sort_by_key(|(order, _)| *order);
        found.into_iter().map(|(_, bucket)| bucket).collect()
    }

    /// The bucket of `job`, if it is ready and may be forwarded.
    pub fn bucket_of(&self, job: JobId) -> Option<Bucket> {
        self.buckets.shape_of(job).filter(|shape| shape.for_peers.is_some()).cloned().map(Bucket)
    }

    /// The elements that may go, in their order. `entering` counts those that have gone already.
    pub fn ready<'s>(
        &'s self,
        Bucket(shape): &'s Bucket,
        entering: &admit::Entering,
    ) -> impl Iterator<Item = (&'a Job, ElementId)> + use<'s, 'a> {
        let (group, groups) =
            (shape.job_group.iter().flat_map(JobGroupName::lineage), self.state.job_groups());
        let room = group.filter_map(|name| {
            let started =
                self.state.jobs().headcount(&name).started() + entering.get(&name).unwrap_or(&0);
            Some(u64::from(groups.get(&name)?.limit?).saturating_sub(started) as usize)
        });
        let room = room.min().unwrap_or(usize::MAX);
        self.seated(shape).flat_map(|job| self.elements(job).map(move |it| (job, it))).take(room)
    }

    /// The first element of the job that would start last.
    pub fn hindmost(&self, Bucket(shape): &Bucket) -> Option<ElementId> {
        self.elements(self.seated(shape).next_back()?).next()
    }

    /// What keeps any job of its queue like `job` from starting here now, whatever is free.
    pub fn closure(&self, job: &JobSpec) -> Option<Obstacle> {
        admit::here(self.state, self.farm, job).err()
    }

    /// How many jobs like `job` would start now, up to `most`.
    pub fn room(&mut self, job: &Arc<JobSpec>, most: u32) -> u32 {
        let is_open = self.closure(job).is_none() && self.farm.hosts.spare().next().is_some();
        let Some(wish) = Wish::new(self.farm, job, Duration::ZERO).filter(|_| is_open) else {
            return 0;
        };
        let (kept, mut room) = (self.farm.promised.count(), 0);
        while room < most
            && let Some(draft) = Search::new(self.farm, &wish, Outlook::Now).place()
        {
            self.farm.hand_over(draft.claims());
            room += 1;
        }
        self.farm.withdraw_pledges(kept);
        self.farm.take_work();
        room
    }

    /// Leaves out the jobs that have changed since they were put in their bucket.
    fn seated<'s>(
        &'s self,
        shape: &'s Shape,
    ) -> impl DoubleEndedIterator<Item = &'a Job> + use<'s, 'a> {
        let jobs = self.buckets.jobs(shape).filter_map(|id| self.state.jobs().get(id));
        jobs.filter(|job| {
            job.amendment <= self.reviewed
                && !job.waiting.pending.is_empty()
                && !self.outcome.handovers.contains_key(&job.id)
        })
    }

    fn elements<'s>(&'s self, job: &'s Job) -> impl Iterator<Item = ElementId> + use<'s, 'a> {
        let allowance =
            admit::allowance(self.state, &self.buckets.dependencies, job, self.farm.now.wall).ok();
        let next = move |from| allowance?.element(from);
        let indices = iter::successors(next(ArrayIndex::NONE), move |index| next(index.next()));
        indices
            .take(allowance.map_or(0, |it| it.count() as usize))
            .map(|index| ElementId { job: job.id, index })
    }
}
