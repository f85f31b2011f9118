//! The work that more hosts could start.

use muster_model::Job;

use super::Survey;
use crate::admit;
use crate::order::Shape;

/// Jobs that are alike, and that wait for nothing but hosts.
#[derive(Clone, Copy, Debug)]
pub struct Unmet<'a> {
    /// The one that would start first.
    pub first: &'a Job,
    /// How many elements of them all could start.
    pub elements: u64,
}

impl<'a> Survey<'a> {
    /// Up to `most` kinds, highest queue first. It means something only between two passes.
    pub fn unmet(&mut self, most: usize) -> Vec<Unmet<'a>> {
        let priority = |shape: &Shape| self.farm.queue(&shape.queue).map(|queue| queue.priority);
        let mut heads: Vec<_> = self.buckets.heads().collect();
        heads.sort_by_cached_key(|(shape, ticket)| (std::cmp::Reverse(priority(shape)), *ticket));
        heads.into_iter().filter_map(|(shape, _)| self.unmet_of(shape)).take(most).collect()
    }

    fn unmet_of(&mut self, shape: &Shape) -> Option<Unmet<'a>> {
        let (state, buckets, now) = (self.state, self.buckets, self.farm.now.wall);
        let jobs = || buckets.jobs(shape).filter_map(|id| state.jobs().get(id));
        let first = jobs().find(|job| self.shape_of(job).is_ok())?;
        let wish = self.wish(first, shape);
        let search = self.search(first, &wish);
        // No host helps a job that a limit or a licence holds back.
        let is_allowed = |choice| search.shortfalls(&search.gate(choice)).next().is_none();
        wish.choices().any(is_allowed).then_some(())?;
        let ready = |job: &Job| {
            let allowance = admit::allowance(state, &buckets.dependencies, job, now);
            allowance.map_or(0, |it| job.waiting.pending.len().min(it.count().into()))
        };
        Some(Unmet { first, elements: jobs().map(ready).sum() }).filter(|it| it.elements > 0)
    }
}
