//! The table of jobs. Every change to a job goes through here, so its indices cannot drift.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bstr::{BStr, BString};
use muster_model::{
    ArrayIndex, Attempt, BlobId, Cancelled, Elapsed, Element, ElementId, IndexSet, Job, JobId,
    Outcome, Past, Stamp, Standing, UserName,
};

use crate::retention::Retention;
use crate::totals::{AllTotals, Totals, Whose};

/// The parts of one bulk kill come within this, and share a record.
const ONE_KILL: Duration = Duration::from_mins(1);

/// Every job that has not been cleaned away.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Jobs {
    by_id: BTreeMap<JobId, Box<Job>>,
    /// Those that were given a name.
    by_name: BTreeSet<(UserName, BString, JobId)>,
    /// How many times each blob is named.
    blob_uses: BTreeMap<BlobId, u64>,
    totals: AllTotals,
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

    /// Somebody's unfinished work.
    pub fn totals(&self, whose: &Whose) -> Totals {
        self.totals.0.get(whose).copied().unwrap_or_default()
    }

    /// Everybody who has any.
    pub fn all_totals(&self) -> &BTreeMap<Whose, Totals> {
        &self.totals.0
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
        let mut totals =
            Totals::of_waiting(&job.spec, job.waiting.pending.len(), job.waiting.held.len());
        job.elements.values().for_each(|element| totals += Totals::of_element(element));
        self.totals.shift(&job.spec, Totals::default(), totals);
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
        let (held, pending) =
            (Totals::of_waiting(&job.spec, 0, 1), Totals::of_waiting(&job.spec, 1, 0));
        self.totals.shift(&job.spec, held, pending);
        true
    }

    /// Moves a job that has elements waiting, and says whether it had.
    pub(crate) fn stand(&mut self, id: JobId, standing: Standing) -> bool {
        let job = self.by_id.get_mut(&id).filter(|job| !job.waiting.is_empty());
        job.map(|job| job.waiting.standing = Some(standing)).is_some()
    }

    /// Makes a running element pending again.
    pub(crate) fn requeue(&mut self, element: ElementId) {
        let attempt = self.attempt(element).expect("the caller has found the attempt");
        let past = Past { attempt: attempt.number, preemptions: attempt.preemptions };
        let job = self.by_id.get_mut(&element.job).expect("an attempt has a job");
        let before = leave(job, element.index);
        job.waiting.pending.insert(element.index);
        job.waiting.requeued.insert(element.index, past);
        self.totals.shift(&job.spec, before, Totals::of_waiting(&job.spec, 1, 0));
        self.retention.on_waiting(job);
    }

    /// Gives a pending element its attempt, or a running one what has become of it.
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
        let mut before = Totals::default();
        indices.iter().for_each(|index| before += leave(job, index));
        self.totals.shift(&job.spec, before, Totals::default());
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
        let before = leave(job, id.index);
        self.totals.shift(&job.spec, before, Totals::of_element(&next));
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

/// Takes an unfinished element out of its present state, and returns what it counted as.
fn leave(job: &mut Job, index: ArrayIndex) -> Totals {
    if let Some(running) = job.elements.remove(&index) {
        job.tally.running -= 1;
        return Totals::of_element(&running);
    }
    job.waiting.requeued.remove(&index);
    let (was_pending, was_held) =
        (job.waiting.pending.remove(index), job.waiting.held.remove(index));
    Totals::of_waiting(&job.spec, was_pending.into(), was_held.into())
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
