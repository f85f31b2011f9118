//! The second stage: may this job run now?

use std::collections::BTreeMap;

use muster_model::dependency::Truth;
use muster_model::{ArrayIndex, IndexSet, Job, JobGroupName, JobSpec, QueueConfig, Timestamp};
use muster_state::State;

use crate::Obstacle;
use crate::dependencies::Dependencies;
use crate::farm::{Farm, Tenure};

/// Which of a job's pending elements may start.
#[derive(Clone, Copy)]
pub(crate) struct Allowance<'a> {
    job: &'a Job,
    gate: Gate<'a>,
    now: Timestamp,
}

/// Which elements a job's dependency lets start. One that has run once met it then, and need not
/// meet it again.
#[derive(Clone, Copy)]
enum Gate<'a> {
    All(Truth),
    Each { ready: &'a IndexSet, orphaned: &'a IndexSet },
}

/// How many elements a plan has under way in each job group and below it.
pub type Entering = BTreeMap<JobGroupName, u64>;

/// What is the job's own, and so decides whether it is in a bucket at all.
pub(crate) fn allowance<'a>(
    state: &State,
    dependencies: &'a Dependencies,
    job: &'a Job,
    now: Timestamp,
) -> Result<Allowance<'a>, Obstacle> {
    Allowance::new(state, dependencies, job, now).ok_or(Obstacle::Unscheduled)?.check()
}

impl<'a> Allowance<'a> {
    /// `None` for a paired array that has yet to be reviewed.
    pub(crate) fn new(
        state: &State,
        dependencies: &'a Dependencies,
        job: &'a Job,
        now: Timestamp,
    ) -> Option<Self> {
        let gate = match &job.spec.dependency {
            None => Gate::All(Truth::Always),
            Some(_) if dependencies.is_met(job.id) => Gate::All(Truth::Always),
            Some(it) if !it.is_paired => {
                Gate::All(it.condition.evaluate(&|id| state.jobs().get(id)))
            }
            Some(_) => {
                let pairing = dependencies.current(state, job)?;
                Gate::Each { ready: &pairing.ready, orphaned: &pairing.orphaned }
            }
        };
        Some(Self { job, gate, now })
    }

    /// Fails unless some element may start.
    pub(crate) fn check(self) -> Result<Self, Obstacle> {
        if self.element(ArrayIndex::NONE).is_none() {
            let first = self.job.waiting.pending.iter().next();
            return Err(first
                .and_then(|index| self.obstacle(index))
                .unwrap_or(Obstacle::Unscheduled));
        }
        if self.count() == 0 { Err(Obstacle::ArrayLimit) } else { Ok(self) }
    }

    /// Whether it has a dependency, and that holds for good.
    pub(crate) fn is_met(self) -> bool {
        self.job.spec.dependency.is_some() && matches!(self.gate, Gate::All(Truth::Always))
    }

    /// How many more its `%limit` lets start.
    pub(crate) fn count(self) -> u32 {
        let limit = self.job.spec.array.as_ref().and_then(|array| array.running_limit);
        limit.unwrap_or(u32::MAX).saturating_sub(self.job.tally.running)
    }

    /// The first element from `from` on that may start.
    pub(crate) fn element(self, from: ArrayIndex) -> Option<ArrayIndex> {
        let waiting = &self.job.waiting;
        let is_free = |index: &ArrayIndex| self.obstacle(*index).is_none();
        let passed = match self.gate {
            _ if self.begin().is_some() || self.is_past_deadline() => return None,
            Gate::All(truth) if truth.holds() => {
                return waiting.pending.iter_from(from).find(is_free);
            }
            Gate::All(_) => None,
            Gate::Each { ready, .. } => {
                let next = |from| ready.first_shared(&waiting.pending, from);
                std::iter::successors(next(from), |index| next(index.next())).find(is_free)
            }
        };
        let requeued = waiting.requeued.range(from..).map(|(index, _)| *index);
        let requeued = requeued.filter(|index| waiting.pending.contains(*index)).find(is_free);
        passed.into_iter().chain(requeued).min()
    }

    /// What of its own keeps one pending element waiting.
    pub(crate) fn obstacle(self, index: ArrayIndex) -> Option<Obstacle> {
        let own = match (self.job.waiting.requeued.get(&index), self.truth(index)) {
            (Some(past), _) => {
                past.rests_until(self.now).map(|_| Obstacle::Requeued(past.requeue.cause))
            }
            (None, Truth::Never) => Some(Obstacle::DependencyImpossible),
            (None, Truth::NotYet) => Some(Obstacle::DependencyUnmet),
            (None, _) => None,
        };
        let is_late = self.is_past_deadline().then_some(Obstacle::PastDeadline);
        own.or(self.begin().map(|_| Obstacle::BeginTime)).or(is_late)
    }

    /// The pending elements whose dependency can never hold.
    pub(crate) fn orphans(self) -> impl Iterator<Item = ArrayIndex> {
        let waiting = &self.job.waiting;
        let doomed = match self.gate {
            Gate::All(truth) => (truth == Truth::Never).then_some(&waiting.pending),
            Gate::Each { orphaned, .. } => Some(orphaned),
        };
        let next = move |from| doomed?.first_shared(&waiting.pending, from);
        let pending =
            std::iter::successors(next(ArrayIndex::NONE), move |index| next(index.next()));
        pending.filter(|index| !waiting.requeued.contains_key(index))
    }

    /// When time alone next lets an element start.
    pub(crate) fn next_change(self) -> Option<Timestamp> {
        let rests =
            self.job.waiting.requeued.values().filter_map(|past| past.rests_until(self.now));
        self.begin().or_else(|| rests.min())
    }

    /// Its `-b`, while that lies ahead.
    fn begin(self) -> Option<Timestamp> {
        self.job.spec.extras().begin.filter(|begin| *begin > self.now)
    }

    fn is_past_deadline(self) -> bool {
        self.job.spec.extras().deadline.is_some_and(|deadline| deadline <= self.now)
    }

    fn truth(self, index: ArrayIndex) -> Truth {
        match self.gate {
            Gate::All(truth) => truth,
            Gate::Each { ready, .. } if ready.contains(index) => Truth::ForNow,
            Gate::Each { orphaned, .. } if orphaned.contains(index) => Truth::Never,
            Gate::Each { .. } => Truth::NotYet,
        }
    }
}

/// The limits of its job group and of those above that.
pub(crate) fn job_group(state: &State, job: &JobSpec, entering: &Entering) -> Result<(), Obstacle> {
    let is_full = |name: JobGroupName| {
        let started = state.jobs().headcount(&name).started() + entering.get(&name).unwrap_or(&0);
        let limit = state.job_groups().get(&name).and_then(|group| group.limit);
        limit.is_some_and(|limit| started >= limit.into())
    };
    let mut groups = job.extras().job_group.iter().flat_map(JobGroupName::lineage);
    if groups.any(is_full) { Err(Obstacle::JobGroupLimit) } else { Ok(()) }
}

/// What holds for all the jobs of a bucket, on this cluster's hosts.
pub(crate) fn here<'a>(
    state: &State,
    farm: &'a Farm,
    job: &JobSpec,
) -> Result<&'a QueueConfig, Obstacle> {
    let queue = queue(state, farm, job)?;
    farm.config().may_run_here(job).then_some(queue).ok_or(Obstacle::OtherClusters)
}

/// What holds for them in any cluster.
pub(crate) fn queue<'a>(
    state: &State,
    farm: &'a Farm,
    job: &JobSpec,
) -> Result<&'a QueueConfig, Obstacle> {
    let queue = farm.queue(&job.queue).ok_or(Obstacle::QueueGone)?;
    let (now, zone) = (farm.now.wall, farm.config().zone);
    if state.administration().switches(&queue.name).inactive.is_some() {
        return Err(Obstacle::QueueInactive);
    }
    if !queue.dispatch_windows.is_open(now, zone) || !queue.run_windows.is_open(now, zone) {
        return Err(Obstacle::QueueWindow);
    }
    let deadline = queue.run_windows.next_edge(now, zone).filter(|_| !queue.ignores_deadline);
    if job.limits.run.zip(deadline).is_some_and(|(limit, deadline)| now + limit > deadline) {
        return Err(Obstacle::PastRunWindow);
    }
    match farm.calendar.tenure(job) {
        Tenure::Within if !may_use_reservation(farm, job) => Err(Obstacle::ReservationDenied),
        Tenure::Free | Tenure::Within => Ok(queue),
        Tenure::Before(_) => Err(Obstacle::ReservationInactive),
        Tenure::Over => Err(Obstacle::ReservationOver),
    }
}

/// Its users may have been changed since the job was admitted.
fn may_use_reservation(farm: &Farm, job: &JobSpec) -> bool {
    let reservation = farm.calendar.reservation(job);
    let users = reservation.and_then(|reservation| reservation.users.as_ref());
    users.is_some_and(|users| farm.config().lists_user(users, &job.user))
}
