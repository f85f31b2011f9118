//! What commands are shown of jobs.

use std::cmp::Reverse;
use std::time::Duration;

use muster_messages::{
    ElementView, Files, HostShare, JobStanding, JobState, JobView, OutputFile, PendingReason, Usage,
};
use muster_model::{
    ArrayIndex, Attempt, ClusterConfig, Elapsed, Element, Ending, Job, JobSpec, Outcome, Program,
    Timestamp,
};
use muster_scheduler::{Obstacle, Reason};

/// With no elements yet.
pub(crate) fn job(job: &Job, config: &ClusterConfig, now: Timestamp) -> JobView {
    let spec = &job.spec;
    JobView {
        job: job.id.0,
        user: spec.user.to_string(),
        queue: spec.queue.to_string(),
        queue_priority: config.queue(&spec.queue).map_or(0, |queue| queue.priority),
        project: spec.project.to_string(),
        from_host: spec.from_host.to_string(),
        name: spec.name.as_ref().map(|name| name.to_vec()),
        command: spec.program.command.to_vec(),
        submit_time: job.submitted.0,
        files: Some(files(&spec.program)),
        min_slots: spec.demand.min_slots.0,
        max_slots: spec.demand.max_slots.0,
        run_limit_seconds: spec.limits.run.map(|limit| limit.as_secs()),
        memory_limit_bytes: spec.limits.memory.map(|limit| limit.size.0),
        dependency: spec.dependency.as_ref().map(|it| it.text.clone()).unwrap_or_default(),
        elements: Vec::new(),
        standing: Some(standing(job, config, now)),
        group: text(&spec.group),
        application: text(&spec.application),
        service_class: text(&spec.service_class),
        reservation: text(&spec.reservation.as_ref().map(|it| &it.name)),
        asked_hosts: text(&spec.demand.hosts),
        account: account(spec, config).unwrap_or_default(),
        exclusive: spec.demand.is_exclusive,
        estimate_seconds: spec.limits.estimate.map(|estimate| estimate.as_secs()),
        ..Default::default()
    }
}

fn text(value: &Option<impl ToString>) -> String {
    value.as_ref().map(ToString::to_string).unwrap_or_default()
}

fn standing(job: &Job, config: &ClusterConfig, now: Timestamp) -> JobStanding {
    let wait = if job.waiting.is_empty() { Duration::ZERO } else { now.since(job.submitted) };
    JobStanding {
        is_lifted: job.standing().is_lifted,
        priority: config.parameters.priority_after(job.spec.priority, wait),
        is_requeued: !job.waiting.requeued.is_empty(),
        place: job.standing().place.0,
    }
}

fn account(spec: &JobSpec, config: &ClusterConfig) -> Option<String> {
    let (_, fairshare) = config.fairshare(&spec.queue)?;
    let path = fairshare.shares.path(&spec.user, spec.group.as_ref(), &config.users)?;
    Some(path.iter().map(|(account, _)| format!("/{account}")).collect())
}

pub(crate) fn files(program: &Program) -> Files {
    let output = |file: &muster_model::OutputFile| OutputFile {
        path: file.path.to_vec(),
        overwrite: file.overwrite,
    };
    Files {
        submit_directory: program.submit_directory.to_vec(),
        working_directory: program.working_directory.as_ref().map(|path| path.to_vec()),
        output: program.output.as_ref().map(output),
        error: program.error.as_ref().map(output),
        umask: program.umask,
        ..Default::default()
    }
}

pub(crate) fn shares(attempt: &Attempt) -> Vec<HostShare> {
    let shares = attempt.shares.iter();
    shares.map(|share| HostShare { host: share.host.to_string(), slots: share.slots.0 }).collect()
}

/// A pending one has no reasons yet.
pub(crate) fn element(job: &Job, index: ArrayIndex, state: JobState, now: Elapsed) -> ElementView {
    let attempt = job.element(index).and_then(Element::attempt);
    let view = ElementView {
        index: index.0,
        state: state.into(),
        hosts: attempt.map(shares).unwrap_or_default(),
        start_time: attempt.map(|attempt| attempt.started.wall.0),
        ..ElementView::default()
    };
    match job.element(index) {
        None if state == JobState::Psusp => {
            let text = Obstacle::Held.to_string();
            let pending_reasons = vec![PendingReason { text: text.clone(), hosts: 0 }];
            ElementView { pending_reasons, suspending_reason: text, ..view }
        }
        None => view,
        Some(Element::Running(attempt)) => {
            let (run, since_start) = (attempt.run_time(now), now.since(attempt.started.elapsed));
            ElementView {
                usage: Some(Usage { run_milliseconds: milliseconds(run), ..Usage::default() }),
                suspending_reason: text(&attempt.suspension.map(|it| it.cause.text())),
                paused_milliseconds: milliseconds(since_start.saturating_sub(run)),
                ..view
            }
        }
        Some(Element::Finished { outcome, at, .. }) => ElementView {
            finish_time: Some(at.wall.0),
            exit_code: outcome.exit_code(),
            exit_reason: exit_reason(outcome),
            usage: Some(Usage {
                run_milliseconds: milliseconds(outcome.usage.run_time),
                cpu_milliseconds: milliseconds(outcome.usage.cpu_time),
                peak_memory_bytes: outcome.usage.peak_memory.0,
                ..Default::default()
            }),
            ..view
        },
    }
}

/// The most telling first, since `bjobs -o` shows only one: what holds on most of the hosts that the
/// job may use, and last what rules the others out.
pub(crate) fn pending_reasons(mut reasons: Vec<Reason>) -> Vec<PendingReason> {
    use Obstacle::{NotAsked, NotInPartition, NotInQueue, NotInReservation, NotSelected};
    let remoteness = |obstacle: &Obstacle| match obstacle {
        NotInQueue | NotAsked | NotInReservation => 2,
        NotInPartition | NotSelected => 1,
        _ => 0,
    };
    reasons.sort_by_key(|reason| (remoteness(&reason.obstacle), Reverse(reason.hosts)));
    let view = |it: Reason| PendingReason { text: it.obstacle.to_string(), hosts: it.hosts };
    reasons.into_iter().map(view).collect()
}

fn exit_reason(outcome: &Outcome) -> String {
    match (&outcome.ending, outcome.termination) {
        (Ending::LaunchFailed(reason), _) => reason.clone(),
        (_, termination) => termination.map(|it| it.text().into()).unwrap_or_default(),
    }
}

fn milliseconds(length: Duration) -> u64 {
    length.as_millis().try_into().unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reasons_about_the_hosts_that_a_job_may_use_come_first() {
        use Obstacle::{LoadUnknown, NotAsked, NotInQueue, NotSelected, SlotsFull};
        let found =
            [(NotInQueue, 7), (NotAsked, 9), (NotSelected, 5), (LoadUnknown, 1), (SlotsFull, 2)];
        let shown =
            pending_reasons(found.map(|(obstacle, hosts)| Reason { obstacle, hosts }).into());
        assert_eq!(shown.iter().map(|reason| reason.hosts).collect::<Vec<_>>(), [2, 1, 5, 9, 7]);
    }
}
