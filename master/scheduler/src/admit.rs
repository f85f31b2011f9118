//! The second stage: may this job run now?

use muster_model::dependency::Truth;
use muster_model::{ArrayIndex, Job, JobSpec, QueueConfig};
use muster_state::State;

use crate::Obstacle;
use crate::farm::{Farm, Tenure};

/// Which of a job's pending elements may start.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    /// Never 0.
    pub(crate) count: u32,
    /// An element that has run once met its dependency then, and need not meet it again.
    is_for_requeued: bool,
}

/// What is the job's own, and so decides whether it is in a bucket at all.
pub(crate) fn allowance(state: &State, job: &Job) -> Result<Allowance, Obstacle> {
    let dependency = job.spec.dependency.as_ref();
    let truth =
        dependency.map_or(Truth::Always, |it| it.condition.evaluate(&|id| state.jobs().get(id)));
    match truth {
        _ if !job.waiting.requeued.is_empty() => {}
        Truth::Never => return Err(Obstacle::DependencyImpossible),
        Truth::NotYet => return Err(Obstacle::DependencyUnmet),
        Truth::ForNow | Truth::Always => {}
    }
    let limit = job.spec.array.as_ref().and_then(|array| array.running_limit);
    match limit.unwrap_or(u32::MAX).saturating_sub(job.tally.running) {
        0 => Err(Obstacle::ArrayLimit),
        count => Ok(Allowance { count, is_for_requeued: !truth.holds() }),
    }
}

impl Allowance {
    /// The first element from `from` on that may start.
    pub(crate) fn element(self, job: &Job, from: ArrayIndex) -> Option<ArrayIndex> {
        if self.is_for_requeued {
            let mut requeued = job.waiting.requeued.range(from..).map(|(index, _)| *index);
            return requeued.find(|index| job.waiting.pending.contains(*index));
        }
        job.waiting.pending.iter_from(from).next()
    }
}

/// What holds for all the jobs of a bucket.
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
