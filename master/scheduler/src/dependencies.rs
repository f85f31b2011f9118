//! What is remembered of dependencies, since judging each afresh at every start and end would take
//! quadratic time.

use std::collections::{BTreeMap, BTreeSet};

use muster_model::dependency::{Condition, Truth};
use muster_model::{ArrayIndex, Element, IndexSet, Job, JobId};
use muster_state::{Change, State};

/// Those of the jobs that have pending elements.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Dependencies {
    /// The jobs whose condition holds for good.
    met: BTreeSet<JobId>,
    pairings: BTreeMap<JobId, Pairing>,
    /// An array, and one of `pairings` that is paired with it.
    partners: BTreeSet<(JobId, JobId)>,
}

/// The value of a condition such as `done(A[*])` for each waiting element.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Pairing {
    pub(crate) ready: IndexSet,
    pub(crate) orphaned: IndexSet,
    /// The values of the tests that are the same for all elements, when these sets were made.
    basis: Vec<Truth>,
    partners: Vec<JobId>,
}

impl Dependencies {
    pub(crate) fn is_met(&self, job: JobId) -> bool {
        self.met.contains(&job)
    }

    pub(crate) fn note_met(&mut self, job: JobId) {
        self.met.insert(job);
    }

    /// How many tests it takes to judge a job.
    pub(crate) fn work(&self, job: &Job) -> u64 {
        let dependency = job.spec.dependency.as_ref().filter(|_| !self.is_met(job.id));
        dependency.map_or(0, |it| it.condition.tests().len() as u64)
    }

    /// `None` if it needs a review.
    pub(crate) fn current(&self, state: &State, job: &Job) -> Option<&Pairing> {
        self.pairings.get(&job.id).filter(|pairing| pairing.basis == basis(state, job))
    }

    pub(crate) fn review(&mut self, state: &State, id: JobId) {
        let Some(job) = state.jobs().get(id).filter(|job| !job.waiting.pending.is_empty()) else {
            return self.forget(id);
        };
        let Some(dependency) = job.spec.dependency.as_ref().filter(|it| it.is_paired) else {
            return;
        };
        if self.current(state, job).is_none() {
            let partners: Vec<_> = dependency.condition.paired_jobs().collect();
            self.partners.extend(partners.iter().map(|partner| (*partner, id)));
            let mut pairing = Pairing { basis: basis(state, job), partners, ..Pairing::default() };
            for (index, rank) in job.spec.indices().iter().zip(0..) {
                pairing.judge(state, job, index, rank);
            }
            self.pairings.insert(id, pairing);
        }
    }

    pub(crate) fn observe(&mut self, state: &State, change: &Change) {
        let Some(id) = change.progressed_job() else { return };
        let Some(job) = state.jobs().get(id) else { return self.forget(id) };
        // A job with no waiting element is nobody's dependent, and would miss what comes next.
        if job.waiting.is_empty() || matches!(change, Change::Amended(_)) {
            self.forget(id);
        }
        if is_setback(job, change) && !self.met.is_empty() {
            state.jobs().dependents(id).for_each(|dependent| _ = self.met.remove(&dependent));
        }
        let partners = self.partners.range((id, JobId(0))..=(id, JobId(u64::MAX)));
        let own = self.pairings.contains_key(&id).then_some(id);
        for paired in partners.map(|pair| pair.1).chain(own).collect::<Vec<_>>() {
            self.judge(state, paired, &ranks(job, change));
        }
    }

    fn judge(&mut self, state: &State, id: JobId, ranks: &[u64]) -> Option<()> {
        let job = state.jobs().get(id)?;
        // Judged on another basis, an element would stay wrong if that basis came back.
        if self.current(state, job).is_none() {
            self.forget(id);
        }
        let (pairing, array) = (self.pairings.get_mut(&id)?, job.spec.array.as_ref()?);
        for &rank in ranks {
            pairing.judge(state, job, array.indices.at_rank(rank)?, rank);
        }
        Some(())
    }

    fn forget(&mut self, id: JobId) {
        self.met.remove(&id);
        for partner in self.pairings.remove(&id).into_iter().flat_map(|it| it.partners) {
            self.partners.remove(&(partner, id));
        }
    }
}

impl Pairing {
    fn judge(&mut self, state: &State, job: &Job, index: ArrayIndex, rank: u64) {
        let dependency = job.spec.dependency.as_ref().filter(|_| job.element(index).is_none());
        let truth = dependency.map_or(Truth::NotYet, |it| {
            it.condition.evaluate_at(Some(rank), &|id| state.jobs().get(id))
        });
        for (set, belongs) in
            [(&mut self.ready, truth.holds()), (&mut self.orphaned, truth == Truth::Never)]
        {
            if belongs { set.insert(index) } else { _ = set.remove(index) }
        }
    }
}

/// Whether an element has been requeued, which alone undoes what held for good.
fn is_setback(job: &Job, change: &Change) -> bool {
    match change {
        Change::Revived(_) => true,
        Change::Ended(element) => job.element(element.index).and_then(Element::outcome).is_none(),
        _ => false,
    }
}

/// Those of the elements of `job` that `change` is about.
fn ranks(job: &Job, change: &Change) -> Vec<u64> {
    let rank = |index| job.spec.array.as_ref()?.indices.rank(index);
    match change {
        Change::Cancelled(_, indices) => indices.iter().filter_map(rank).collect(),
        _ => change.progressed_element().and_then(|it| rank(it.index)).into_iter().collect(),
    }
}

fn basis(state: &State, job: &Job) -> Vec<Truth> {
    let tests = job.spec.dependency.iter().flat_map(|it| it.condition.tests());
    let shared = tests.filter(|test| !matches!(test, Condition::Paired(..)));
    shared.map(|test| test.evaluate(&|id| state.jobs().get(id))).collect()
}
