//! The second stage: may this job run now?

use muster_model::Job;
use muster_model::dependency::Truth;
use muster_state::State;

use crate::Obstacle;

/// How many more of the job's elements may start. Never 0.
pub(crate) fn allowance(state: &State, job: &Job) -> Result<u32, Obstacle> {
    state.config().and_then(|config| config.queue(&job.spec.queue)).ok_or(Obstacle::QueueGone)?;
    if let Some(dependency) = &job.spec.dependency {
        match dependency.condition.evaluate(&|id| state.jobs().get(id)) {
            Truth::Never => return Err(Obstacle::DependencyImpossible),
            Truth::NotYet => return Err(Obstacle::DependencyUnmet),
            Truth::ForNow | Truth::Always => {}
        }
    }
    let limit = job.spec.array.as_ref().and_then(|array| array.running_limit);
    match limit.unwrap_or(u32::MAX).saturating_sub(job.tally.running) {
        0 => Err(Obstacle::ArrayLimit),
        allowance => Ok(allowance),
    }
}
