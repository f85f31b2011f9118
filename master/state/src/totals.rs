//! Counts the unfinished work of each queue, user and application.

use std::collections::BTreeMap;
use std::ops::{AddAssign, SubAssign};

use muster_model::{ApplicationName, Element, Job, JobSpec, QueueName, Slots, UserName};

/// Whose work is counted.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Whose {
    Cluster,
    Queue(QueueName),
    User(UserName),
    Application(ApplicationName),
    /// The jobs in a queue that peers have handed over.
    Guests(QueueName),
}

/// Unfinished work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// The fewest slots that pending elements ask for.
    pub pending_slots: u64,
    /// Likewise for held elements.
    pub held_slots: u64,
    /// The slots of running elements.
    pub running_slots: u64,
    /// Those of suspended ones.
    pub suspended_slots: u64,
    /// Those of the others that a user has stopped.
    pub stopped_slots: u64,
    /// How many elements are pending or held.
    pub waiting_elements: u64,
}

/// Has no entry for those who have no work.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct AllTotals(pub(crate) BTreeMap<Whose, Totals>);

impl Totals {
    pub(crate) fn of_waiting(job: &JobSpec, pending: u64, held: u64) -> Self {
        Self::of_slots(job.demand.min_slots, pending, held)
    }

    fn of_slots(Slots(slots): Slots, pending: u64, held: u64) -> Self {
        let slots = u64::from(slots);
        let (pending_slots, held_slots) = (pending * slots, held * slots);
        Self { pending_slots, held_slots, waiting_elements: pending + held, ..Self::default() }
    }

    pub(crate) fn of_element(element: &Element) -> Self {
        let attempt = match (element, element.attempt()) {
            (Element::Forwarded(handoff), None) => {
                let (slots, is_held) = (handoff.slots, handoff.stop.is_some());
                return Self::of_slots(slots, (!is_held).into(), is_held.into());
            }
            (Element::Running(_) | Element::Forwarded(_), Some(attempt)) => attempt,
            _ => return Self::default(),
        };
        match (attempt.slots().0.into(), attempt.suspension, attempt.stop) {
            (running_slots, None, None) => Self { running_slots, ..Self::default() },
            (suspended_slots, Some(_), _) => Self { suspended_slots, ..Self::default() },
            (stopped_slots, None, Some(_)) => Self { stopped_slots, ..Self::default() },
        }
    }

    pub(crate) fn of_job(job: &Job) -> Self {
        let mut totals =
            Self::of_waiting(&job.spec, job.waiting.pending.len(), job.waiting.held.len());
        job.elements.values().for_each(|element| totals += Self::of_element(element));
        totals
    }

    fn combine(&mut self, other: Self, operator: fn(&mut u64, u64)) {
        operator(&mut self.pending_slots, other.pending_slots);
        operator(&mut self.held_slots, other.held_slots);
        operator(&mut self.running_slots, other.running_slots);
        operator(&mut self.suspended_slots, other.suspended_slots);
        operator(&mut self.stopped_slots, other.stopped_slots);
        operator(&mut self.waiting_elements, other.waiting_elements);
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.combine(other, u64::add_assign);
    }
}

impl AllTotals {
    /// Takes in that some elements of `job` counted as `before`, and now count as `after`.
    pub(crate) fn shift(&mut self, job: &JobSpec, before: Totals, after: Totals) {
        let always =
            [Whose::Cluster, Whose::Queue(job.queue.clone()), Whose::User(job.user.clone())];
        let guests = job.extras().home.as_ref().map(|_| Whose::Guests(job.queue.clone()));
        let application = job.application.clone().map(Whose::Application);
        for whose in always.into_iter().chain(application).chain(guests) {
            let totals = self.0.entry(whose.clone()).or_default();
            *totals += after;
            totals.combine(before, u64::sub_assign);
            if *totals == Totals::default() {
                self.0.remove(&whose);
            }
        }
    }
}
