//! Submitting, controlling and cleaning away jobs.

use muster_model::{
    Attempt, ElementId, IndexSet, Job, JobId, Outcome, Signal, SignalName, Standing, Status,
    Termination, UserName,
};

use super::Applying;
use crate::journal::Event;
use crate::{Answer, Change, Control, Selected, Submit};

/// How many signals an attempt remembers for a slave that is away.
const KEPT_SIGNALS: usize = 16;

/// Finding an element's record goes through a job's shared ones, so they are few.
const MOST_SHARED_RECORDS: usize = 64;

impl Applying<'_> {
    pub(super) fn submit(&mut self, submit: Submit) -> Option<Answer> {
        if !self.is_current(&submit) {
            return None;
        }
        let Submit { spec, hold, blobs, .. } = submit;
        let new_blobs = blobs.into_iter().filter(|blob| !self.state.jobs.has_blob(blob.id));
        self.changes.extend(new_blobs.map(Change::BlobAdded));

        let id = self.state.counters.last_job.next();
        self.state.counters.last_job = id;
        let mut job = Job::new(id, spec.clone(), self.at.wall);
        *(if hold { &mut job.waiting.held } else { &mut job.waiting.pending }) = spec.indices();
        self.state.jobs.insert(job);
        self.changes.push(Change::Submitted(id));
        let queue = spec.queue.clone();
        self.journal(Event::Submitted { job: id, spec });
        Some(Answer::Submitted { job: id, queue })
    }

    /// Whether the configuration, open queue, blobs and jobs that admission relied on are still there.
    fn is_current(&self, submit: &Submit) -> bool {
        let jobs = &self.state.jobs;
        let has_blob = |id| jobs.has_blob(id) || submit.blobs.iter().any(|blob| blob.id == id);
        let mut named = submit.spec.dependency.iter().flat_map(|it| it.condition.jobs());
        submit.config == self.state.counters.config
            && self.state.administration.switches(&submit.spec.queue).closed.is_none()
            && submit.spec.blobs().into_iter().all(has_blob)
            && named.all(|job| jobs.get(job).is_some())
    }

    pub(super) fn control(
        &mut self,
        by: UserName,
        control: Control,
        selected: Vec<Selected>,
    ) -> Answer {
        self.journal(Event::Controlled {
            by: by.clone(),
            control: control.clone(),
            selected: selected.clone(),
        });
        for Selected { job, indices } in &selected {
            if control.ends_waiting() {
                self.cancel_together(&by, *job, indices);
            }
            for index in indices.iter() {
                self.control_element(&by, &control, ElementId { job: *job, index });
            }
        }
        Answer::Controlled(selected)
    }

    /// A million waiting elements that are killed must not become a million records.
    fn cancel_together(&mut self, by: &UserName, id: JobId, indices: &IndexSet) {
        let Some(job) = self.state.jobs.get(id) else { return };
        let waits = |index: &_| matches!(job.status(*index), Some(Status::Pending | Status::Held));
        let indices: IndexSet = indices.iter().filter(waits).collect();
        if indices.len() < 2 || job.cancelled.len() >= MOST_SHARED_RECORDS {
            return;
        }
        let outcome = Outcome::cancelled(termination(by, job));
        self.journal(Event::Cancelled {
            job: id,
            indices: indices.clone(),
            user: job.spec.user.clone(),
            outcome: outcome.clone(),
        });
        self.state.jobs.cancel(id, &indices, outcome, self.at);
        self.changes.push(Change::Cancelled(id));
    }

    /// Goes by the element's state now: it may have started or ended since the leader looked.
    fn control_element(&mut self, by: &UserName, control: &Control, element: ElementId) {
        let Some(job) = self.state.jobs.get(element.job) else { return };
        let termination = termination(by, job);
        match (control, job.status(element.index)) {
            (_, Some(Status::Pending | Status::Held)) if control.ends_waiting() => {
                self.finish(element, Outcome::cancelled(termination));
            }
            (Control::Kill, _) => {
                self.instruct(element, |attempt| attempt.end(termination));
            }
            (Control::Signal { name, .. }, _) => {
                self.instruct(element, |attempt| add_signal(attempt, name));
            }
            (Control::Resume, _) => {
                if self.state.jobs.release(element) {
                    self.changes.push(Change::Released(element.job));
                }
            }
        }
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
        let Some(job) = self.state.jobs.clean(id) else { return };
        self.changes.push(Change::Cleaned { job: id, was_array: job.spec.array.is_some() });
        let unused = job.spec.blobs().into_iter().filter(|blob| !self.state.jobs.has_blob(*blob));
        self.changes.extend(unused.map(Change::BlobDropped));
    }
}

fn termination(by: &UserName, job: &Job) -> Termination {
    if *by == job.spec.user { Termination::Owner } else { Termination::Administrator }
}

fn add_signal(attempt: &mut Attempt, name: &SignalName) {
    let number = attempt.signals.last().map_or(1, |last| last.number.saturating_add(1));
    if attempt.signals.len() == KEPT_SIGNALS {
        attempt.signals.remove(0);
    }
    attempt.signals.push(Signal { number, name: name.clone() });
}
