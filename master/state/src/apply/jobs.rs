//! Submitting, changing and cleaning away jobs.

use std::sync::Arc;

use muster_model::requirement::{Allotment, Per};
use muster_model::{
    Attempt, ElementId, Job, JobId, JobSpec, Post, PostNumber, Standing, Timestamp, UserName,
};

use super::Applying;
use crate::journal::Event;
use crate::{Answer, Blob, Change, Modify, Submit};

impl Applying<'_> {
    pub(super) fn submit(&mut self, submit: Submit) -> Option<Answer> {
        let queue = submit.spec.queue.clone();
        self.add_job(submit, self.at.wall).map(|job| Answer::Submitted { job, queue })
    }

    pub(super) fn add_job(&mut self, submit: Submit, submitted: Timestamp) -> Option<JobId> {
        if !self.is_current(&submit, None) {
            return None;
        }
        let Submit { spec, hold, blobs, .. } = submit;
        self.add_blobs(blobs);
        let id = self.state.counters.last_job.next();
        self.state.counters.last_job = id;
        let mut job = Job::new(id, spec, submitted);
        *(if hold { &mut job.waiting.held } else { &mut job.waiting.pending }) = job.spec.indices();
        let spec = self.state.jobs.insert(job).spec.clone();
        self.enter_group(&spec);
        self.changes.push(Change::Submitted(id));
        self.journal(Event::Submitted { job: id, spec, hold, submitted });
        Some(id)
    }

    pub(super) fn modify(&mut self, modify: Modify) -> Option<Answer> {
        let Modify { job: id, replaces, has_started, allotments, admitted } = modify;
        let job = self.state.jobs.get(id).filter(|job| {
            (job.amendment, job.is_finished()) == (replaces, false)
                && (has_started || job.tally.running == 0)
                && job.spec.indices() == admitted.spec.indices()
                && self.is_current(&admitted, Some(&job.spec))
        })?;
        let running: Vec<_> =
            job.attempts().map(|(index, _)| ElementId { job: id, index }).collect();
        let Submit { request, spec, blobs, .. } = admitted;
        if spec.dependency != job.spec.dependency {
            let requeued = job.waiting.requeued.keys().copied().collect();
            self.set_pasts_aside(id, &requeued);
        }
        self.add_blobs(blobs);
        self.amend(id, spec.clone());
        for element in running {
            self.instruct(element, |attempt| allotments.iter().for_each(|it| allot(attempt, it)));
        }
        self.journal(Event::Modified { job: id, by: request.user, spec });
        Some(Answer::Done)
    }

    pub(super) fn amend(&mut self, id: JobId, spec: Arc<JobSpec>) {
        self.state.counters.amendment = self.state.counters.amendment.next();
        let before = self.state.jobs.amend(id, spec.clone(), self.state.counters.amendment);
        self.enter_group(&spec);
        self.release(&before);
        self.changes.push(Change::Amended(id));
    }

    /// Whether the configuration, open queue, blobs and jobs that admission relied on are still
    /// there. What a job had `before` was not judged again.
    fn is_current(&self, submit: &Submit, before: Option<&JobSpec>) -> bool {
        let (jobs, spec) = (&self.state.jobs, &submit.spec);
        let has_blob = |id| jobs.has_blob(id) || submit.blobs.iter().any(|blob| blob.id == id);
        let mut named = spec.dependency.iter().flat_map(|it| it.condition.jobs());
        let is_open = self.state.administration.switches(&spec.queue).closed.is_none();
        submit.config == self.state.counters.config
            && (is_open || before.is_some_and(|it| it.queue == spec.queue))
            && spec.blobs().all(has_blob)
            && (before.is_some_and(|it| it.dependency == spec.dependency)
                || named.all(|job| jobs.get(job).is_some()))
    }

    fn add_blobs(&mut self, blobs: Vec<Blob>) {
        let new_blobs = blobs.into_iter().filter(|blob| !self.state.jobs.has_blob(blob.id));
        self.changes.extend(new_blobs.map(Change::BlobAdded));
    }

    /// Drops what only a spec that is gone needed.
    fn release(&mut self, spec: &JobSpec) {
        let unused = spec.blobs().filter(|blob| !self.state.jobs.has_blob(*blob));
        self.changes.extend(unused.map(Change::BlobDropped));
        self.leave_group(spec);
    }

    pub(super) fn post(
        &mut self,
        element: ElementId,
        number: PostNumber,
        post: Post,
    ) -> Option<Answer> {
        let (posts, _) = self.state.jobs.annotations(element.job)?;
        posts.insert((element.index, number), post.clone());
        self.changes.push(Change::Posted(element, number));
        self.journal(Event::Posted { element, number, post });
        Some(Answer::Done)
    }

    pub(super) fn reorder(
        &mut self,
        by: UserName,
        standings: Vec<(JobId, Standing)>,
        position: u64,
    ) -> Answer {
        if let Some(&(job, _)) = standings.first() {
            self.journal(Event::Moved { job, by, position });
        }
        let moved =
            standings.into_iter().filter(|(job, standing)| self.state.jobs.stand(*job, *standing));
        self.changes.extend(moved.map(|(job, _)| Change::Moved(job)));
        Answer::Moved(position)
    }

    pub(super) fn clean(&mut self, id: JobId) {
        if self.state.jobs.get(id).is_some_and(|job| self.state.peers.guest(job).is_some()) {
            return;
        }
        let Some(job) = self.state.jobs.clean(id) else { return };
        let had_pasts = self.state.jobs.forget_pasts(id);
        let had_many_records = had_pasts || job.spec.array.is_some() || !job.posts.is_empty();
        self.changes.push(Change::Cleaned { job: id, had_many_records });
        self.release(&job.spec);
    }
}

fn allot(attempt: &mut Attempt, allotments: &[Allotment]) {
    for (position, share) in attempt.shares.iter_mut().enumerate() {
        let here = allotments.iter().filter(|it| position == 0 || it.per != Per::Job);
        share.allotments = here.cloned().collect();
    }
}
