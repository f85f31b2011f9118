//! What a slave is told of an attempt.

use muster_messages::{Control, Signal, Start};
use muster_model::{ArrayIndex, Attempt, ClusterConfig, Job, Resource};

use crate::job_views;

/// With no script or environment yet.
pub(crate) fn start(
    job: &Job,
    index: ArrayIndex,
    attempt: &Attempt,
    config: &ClusterConfig,
) -> Start {
    let spec = &job.spec;
    let run = spec.array.as_ref().and_then(|array| array.indices.run_of(index));
    let suffix = run.map(|_| format!("[{index}]")).unwrap_or_default();
    Start {
        number: attempt.start.0,
        job: job.id.0,
        index: index.0,
        attempt: attempt.number.0,
        user: spec.user.to_string(),
        name: [spec.shown_name(), suffix.as_bytes()].concat(),
        queue: spec.queue.to_string(),
        project: spec.project.to_string(),
        cluster: config.name.to_string(),
        from_host: spec.from_host.to_string(),
        submit_time: job.submitted.0,
        script: Vec::new(),
        environment: Vec::new(),
        files: Some(job_views::files(&spec.program)),
        hosts: job_views::shares(attempt),
        max_slots: spec.demand.max_slots.0,
        index_end: run.map_or(0, |run| run.last().0),
        index_step: run.map_or(0, |run| run.step()),
        run_limit_seconds: spec.limits.run.map(|limit| limit.as_secs()),
        memory_limit_bytes: spec.limits.memory.map(|limit| limit.size.0),
        memory_limit_kills: spec.limits.memory.is_some_and(|limit| limit.kills),
        reserved_memory_bytes: attempt.shares[0].allotted(&Resource::FreeMemory).0,
        nice: config.queue(&spec.queue).map_or(0, |queue| queue.nice),
        terminate_interval_seconds: config.parameters.terminate_interval.as_secs(),
        ..Default::default()
    }
}

/// All that has been asked of `attempt`.
pub(crate) fn control(attempt: &Attempt) -> Control {
    let signals = attempt.signals.iter();
    let signals = signals.map(|it| Signal { number: it.number, name: it.name.to_string() });
    Control {
        start: attempt.start.0,
        kill: attempt.kill.is_some(),
        signals: signals.collect(),
        suspended: attempt.suspension.is_some(),
        ..Default::default()
    }
}

/// Whether a slave that has been away may have missed a control. It may be the one that resumed.
pub(crate) fn was_controlled(attempt: &Attempt) -> bool {
    let was_suspended = attempt.suspension.is_some() || !attempt.paused.is_zero();
    was_suspended || attempt.kill.is_some() || !attempt.signals.is_empty()
}
