//! Which elements of an array with a dependency such as `done(A[*])` may start.
//!
//! Judging every element at every end would take quadratic time, so an end judges only its partner.

use std::collections::BTreeMap;

use muster_model::dependency::{Condition, Truth};
use muster_model::{ArrayIndex, IndexSet, Job, JobId};
use muster_state::{Change, State};

/// Those of the paired arrays that have pending elements.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Pairings(BTreeMap<JobId, Pairing>);

/// The value of the condition for each element, whatever its state.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Pairing {
    pub(crate) ready: IndexSet,
    pub(crate) orphaned: IndexSet,
    /// The values of the tests that are the same for all elements, when these sets were made.
    basis: Vec<Truth>,
}

impl Pairings {
    /// `None` if it needs a review.
    pub(crate) fn current(&self, state: &State, job: &Job) -> Option<&Pairing> {
        self.0.get(&job.id).filter(|pairing| pairing.basis == basis(state, job))
    }

    pub(crate) fn review(&mut self, state: &State, id: JobId) {
        let is_paired = |job: &&Job| job.spec.dependency.as_ref().is_some_and(|it| it.is_paired);
        let job = state.jobs().get(id).filter(|job| !job.waiting.pending.is_empty());
        match job.filter(is_paired) {
            None => drop(self.0.remove(&id)),
            Some(job) if self.current(state, job).is_none() => {
                let mut pairing = Pairing { basis: basis(state, job), ..Pairing::default() };
                let indices = job.spec.indices();
                indices
                    .iter()
                    .zip(0..)
                    .for_each(|(index, rank)| pairing.judge(state, job, index, rank));
                self.0.insert(id, pairing);
            }
            Some(_) => {}
        }
    }

    pub(crate) fn observe(&mut self, state: &State, change: &Change) {
        let Some(changed) = change.progressed_job().filter(|_| !self.0.is_empty()) else { return };
        // A job with no waiting element is nobody's dependent, and would miss what comes next.
        let waits = state.jobs().get(changed).is_some_and(|job| !job.waiting.is_empty());
        if !waits || matches!(change, Change::Amended(_)) {
            self.0.remove(&changed);
        }
        let rank = change.progressed_element().and_then(|element| {
            state.jobs().get(element.job)?.spec.array.as_ref()?.indices.rank(element.index)
        });
        for dependent in state.jobs().dependents(changed) {
            if matches!(change, Change::Cancelled(_)) {
                self.0.remove(&dependent);
            } else if let Some(rank) = rank {
                self.judge_partner(state, dependent, rank);
            }
        }
    }

    fn judge_partner(&mut self, state: &State, dependent: JobId, rank: u64) -> Option<()> {
        let job = state.jobs().get(dependent)?;
        // Judged on another basis, one element would stay wrong if that basis came back.
        let is_current = self.current(state, job).is_some();
        let mut pairing = self.0.remove(&dependent).filter(|_| is_current)?;
        if let Some(index) = job.spec.array.as_ref()?.indices.at_rank(rank) {
            pairing.judge(state, job, index, rank);
        }
        self.0.insert(dependent, pairing);
        Some(())
    }
}

impl Pairing {
    fn judge(&mut self, state: &State, job: &Job, index: ArrayIndex, rank: u64) {
        let Some(dependency) = &job.spec.dependency else { return };
        let truth = dependency.condition.evaluate_at(Some(rank), &|id| state.jobs().get(id));
        for (set, belongs) in
            [(&mut self.ready, truth.holds()), (&mut self.orphaned, truth == Truth::Never)]
        {
            if belongs { set.insert(index) } else { _ = set.remove(index) }
        }
    }
}

fn basis(state: &State, job: &Job) -> Vec<Truth> {
    let tests = job.spec.dependency.iter().flat_map(|it| it.condition.tests());
    let shared = tests.filter(|test| !matches!(test, Condition::Paired(..)));
    shared.map(|test| test.evaluate(&|id| state.jobs().get(id))).collect()
}
