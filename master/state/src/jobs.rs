//! The table of jobs. Every change to a job goes through here, so its indices cannot drift.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bstr::{BStr, BString};
use muster_model::{
    ArrayIndex, Attempt, BlobId, Cancelled, Elapsed, Element, ElementId, IndexSet, Job, JobId,
    Outcome, QueueName, Stamp, UserName,
};

use crate::retention::Retention;

/// The parts of one bulk kill come within this, and share a record.
const ONE_KILL: Duration = Duration::from_mins(1);

/// The unfinished work in one queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QueueTotals {
    /// The fewest slots that its pending elements ask for.
    pub pending_slots: u64,
    /// Likewise for its held elements.
    pub held_slots: u64,
    /// The slots of its running elements.
    pub running_slots: u64,
    /// How many elements are pending or held.
    pub waiting_elements: u64,
}

/// Every job that has not been cleaned away.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Jobs {
    by_id: BTreeMap<JobId, Box<Job>>,
    /// Those that were given a name.
    by_name: BTreeSet<(UserName, BString, JobId)>,
    /// How many times each blob is named.
    blob_uses: BTreeMap<BlobId, u64>,
    totals: BTreeMap<QueueName, QueueTotals>,
    retention: Retention,
}

impl Jobs {
    /// The job with this ID.
    pub fn get(&self, id: JobId) -> Option<&Job> {
        self.by_id.get(&id).map(Box::as_ref)
    }

    /// The attempt that `element` is running.
    pub fn attempt(&self, element: ElementId) -> Option<&Attempt> {
        match self.get(element.job)?.element(element.index)? {
            Element::Running(attempt) => Some(attempt),
            Element::Finished { .. } => None,
        }
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.by_id.len()
    }

    /// The jobs from `first` on, by ID.
    pub fn from(&self, first: JobId) -> impl DoubleEndedIterator<Item = &Job> {
        self.by_id.range(first..).map(|(_, job)| job.as_ref())
    }

    /// The named jobs of `user`, by name and then by ID, from the name `first` on.
    pub fn names_from(
        &self,
        user: &UserName,
        first: &[u8],
    ) -> impl Iterator<Item = (&BStr, JobId)> {
        let from = self.by_name.range((user.clone(), first.into(), JobId(0))..);
        from.take_while(move |key| key.0 == *user).map(|(_, name, job)| (name.as_ref(), *job))
    }

    /// Whether any job needs this blob, and so whether the store has it.
    pub fn has_blob(&self, blob: BlobId) -> bool {
        self.blob_uses.contains_key(&blob)
    }

    /// The unfinished work in a queue.
    pub fn totals(&self, queue: &QueueName) -> QueueTotals {
        self.totals.get(queue).copied().unwrap_or_default()
    }

    /// The jobs that have elements waiting, and a dependency that names `job`.
    pub fn dependents(&self, job: JobId) -> impl Iterator<Item = JobId> {
        self.retention.dependents(job)
    }

    /// The finished jobs that nothing depends on, with when they finished, oldest first.
    pub fn cleanable(&self) -> impl Iterator<Item = (Elapsed, JobId)> {
        self.retention.cleanable()
    }

    pub(crate) fn insert(&mut self, job: Job) {
        self.by_name.extend(name_key(&job));
        for blob in job.spec.blobs() {
            *self.blob_uses.entry(blob).or_default() += 1;
        }
        let slots = u64::from(job.spec.demand.min_slots.0);
        let (pending, held) = (job.waiting.pending.len(), job.waiting.held.len());
        adjust(&mut self.totals, &job, |totals| {
            totals.pending_slots += pending * slots;
            totals.held_slots += held * slots;
            totals.waiting_elements += pending + held;
            totals.running_slots += job.elements.values().map(|it| slots_held(it)).sum::<u64>();
        });
        if !job.waiting.is_empty() {
            self.retention.on_waiting(&job);
        } else if let Some(at) = last_end(&job) {
            self.retention.on_finished(job.id, at);
        }
        self.by_id.insert(job.id, job.into());
    }

    /// Makes a held element pending, and says whether it was held.
    pub(crate) fn release(&mut self, element: ElementId) -> bool {
        let Some(job) = self.by_id.get_mut(&element.job) else { return false };
        if !job.waiting.held.remove(element.index) {
            return false;
        }
        job.waiting.pending.insert(element.index);
        let slots = u64::from(job.spec.demand.min_slots.0);
        adjust(&mut self.totals, job, |totals| {
            totals.held_slots -= slots;
            totals.pending_slots += slots;
        });
        true
    }

    /// Gives a pending element its attempt.
    pub(crate) fn start(&mut self, element: ElementId, attempt: Attempt) {
        self.advance(element, Element::Running(attempt));
    }

    /// Ends an element that has not finished.
    pub(crate) fn finish(&mut self, element: ElementId, outcome: Outcome, at: Stamp) {
        let attempt = self.attempt(element).cloned();
        self.advance(element, Element::Finished { attempt, outcome, at });
    }

    /// Ends elements that wait, with one record for them all.
    pub(crate) fn cancel(&mut self, id: JobId, indices: &IndexSet, outcome: Outcome, at: Stamp) {
        let job = self.by_id.get_mut(&id).expect("the caller has found the elements");
        let mut totals = self.totals.get(&job.spec.queue).copied().unwrap_or_default();
        indices.iter().for_each(|index| leave(job, index, &mut totals));
        adjust(&mut self.totals, job, |stored| *stored = totals);
        job.tally.exited += indices.len() as u32;
        let is_same_kill = |earlier: &&mut Cancelled| {
            matches!(&earlier.element, Element::Finished { outcome: theirs, at: then, .. }
                if *theirs == outcome && at.elapsed.since(then.elapsed) < ONE_KILL)
        };
        match job.cancelled.last_mut().filter(is_same_kill) {
            Some(earlier) => indices.iter().for_each(|index| earlier.indices.insert(index)),
            None => {
                let element = Element::Finished { attempt: None, outcome, at };
                job.cancelled.push(Cancelled { indices: indices.clone(), element });
            }
        }
        review_retention(&mut self.retention, job, true);
    }

    /// Its shares must be left as they are.
    pub(crate) fn attempt_mut(&mut self, element: ElementId) -> Option<&mut Attempt> {
        match self.by_id.get_mut(&element.job)?.elements.get_mut(&element.index)?.as_mut() {
            Element::Running(attempt) => Some(attempt),
            Element::Finished { .. } => None,
        }
    }

    /// Takes out a job, if it is [`cleanable`](Self::cleanable).
    pub(crate) fn clean(&mut self, id: JobId) -> Option<Box<Job>> {
        let job = self.retention.clean(id).then(|| self.by_id.remove(&id))??;
        if let Some(key) = name_key(&job) {
            self.by_name.remove(&key);
        }
        for blob in job.spec.blobs() {
            if let Entry::Occupied(mut uses) = self.blob_uses.entry(blob) {
                *uses.get_mut() -= 1;
                if *uses.get() == 0 {
                    uses.remove();
                }
            }
        }
        Some(job)
    }

    fn advance(&mut self, id: ElementId, next: Element) {
        let job = self.by_id.get_mut(&id.job).expect("the caller has found the element");
        let was_waiting = !job.waiting.is_empty();
        let mut totals = self.totals.get(&job.spec.queue).copied().unwrap_or_default();
        leave(job, id.index, &mut totals);
        totals.running_slots += slots_held(&next);
        adjust(&mut self.totals, job, |stored| *stored = totals);
        job.tally.add(&next);
        job.elements.insert(id.index, next.into());
        review_retention(&mut self.retention, job, was_waiting);
    }
}

fn review_retention(retention: &mut Retention, job: &Job, was_waiting: bool) {
    if was_waiting && job.waiting.is_empty() {
        retention.on_no_longer_waiting(job);
    }
    if let Some(at) = last_end(job) {
        retention.on_finished(job.id, at);
    }
}

/// Takes an unfinished element out of the counts of its present state.
fn leave(job: &mut Job, index: ArrayIndex, totals: &mut QueueTotals) {
    let slots = u64::from(job.spec.demand.min_slots.0);
    if let Some(running) = job.element(index) {
        totals.running_slots -= slots_held(running);
        job.tally.running -= 1;
        return;
    }
    totals.waiting_elements -= 1;
    if job.waiting.pending.remove(index) {
        totals.pending_slots -= slots;
    } else if job.waiting.held.remove(index) {
        totals.held_slots -= slots;
    }
}

fn adjust(
    all: &mut BTreeMap<QueueName, QueueTotals>,
    job: &Job,
    change: impl FnOnce(&mut QueueTotals),
) {
    let totals = all.entry(job.spec.queue.clone()).or_default();
    change(totals);
    if *totals == QueueTotals::default() {
        all.remove(&job.spec.queue);
    }
}

fn slots_held(element: &Element) -> u64 {
    match element {
        Element::Running(attempt) => attempt.slots().0.into(),
        Element::Finished { .. } => 0,
    }
}

/// `None` until every element has finished.
fn last_end(job: &Job) -> Option<Elapsed> {
    let end = |element: &Element| match element {
        Element::Finished { at, .. } => Some(at.elapsed),
        Element::Running(_) => None,
    };
    job.is_finished().then(|| job.records().filter_map(|(_, element)| end(element)).max())?
}

fn name_key(job: &Job) -> Option<(UserName, BString, JobId)> {
    Some((job.spec.user.clone(), job.spec.name.clone()?, job.id))
}
