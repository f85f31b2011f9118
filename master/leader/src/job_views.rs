//! What commands are shown of jobs.

use std::cmp::Reverse;
use std::time::Duration;

use muster_messages::{HomeView, JobStanding, JobView, PendingReason};
use muster_model::{ArraySpec, ClusterConfig, Home, Job, JobSpec, Timestamp};
use muster_scheduler::{Obstacle, Reason};

use crate::views;
use crate::wire::{self, seconds, text};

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
        files: Some(wire::files(&spec.program)),
        min_slots: spec.demand.min_slots.0,
        max_slots: spec.demand.max_slots.0,
        run_limit_seconds: seconds(spec.limits.run),
        memory_limit_bytes: spec.limits.memory.map(|limit| limit.size.0),
        dependency: spec.dependency.as_ref().map(|it| it.text.clone()).unwrap_or_default(),
        elements: Vec::new(),
        standing: Some(standing(job, config, now)),
        group: text(&spec.group),
        application: text(&spec.application),
        service_class: text(&spec.service_class),
        reservation: text(&spec.reservation.as_ref().map(|it| &it.name)),
        asked_hosts: text(&spec.demand.hosts),
        exclusive: spec.demand.is_exclusive,
        estimate_seconds: seconds(spec.limits.estimate),
        limits: wire::usage_limits(&spec.limits),
        extras: spec.extras.as_deref().map(wire::extras),
        rerunnable: spec.is_rerunnable,
        array: spec.array.as_ref().map(array).unwrap_or_default(),
        home: spec.extras().home.as_ref().map(home),
        ..JobView::default()
    }
}

/// Adds what a long listing shows too.
pub(crate) fn add_details(view: &mut JobView, spec: &JobSpec, config: &ClusterConfig) {
    view.account = account(spec, config).unwrap_or_default();
    view.requirements.clone_from(&spec.asked.requirements);
    view.combined_requirement =
        spec.demand.requirement.normal_form(config.parameters.requirement_unit());
    view.thresholds =
        config.queue(&spec.queue).map(|it| views::thresholds(&it.thresholds)).unwrap_or_default();
}

fn home(Home { cluster, element, user, .. }: &Home) -> HomeView {
    HomeView {
        cluster: cluster.to_string(),
        job: element.job.0,
        index: element.index.0,
        user: user.to_string(),
    }
}

fn array(ArraySpec { indices, running_limit }: &ArraySpec) -> String {
    format!("[{indices}]{}", running_limit.map(|limit| format!("%{limit}")).unwrap_or_default())
}

fn standing(job: &Job, config: &ClusterConfig, now: Timestamp) -> JobStanding {
    let wait = if job.waiting.is_empty() { Duration::ZERO } else { now.since(job.submitted) };
    JobStanding {
        is_lifted: job.standing().is_lifted,
        priority: config.parameters.priority_after(job.spec.priority, wait),
        is_requeued: job.goes_first(),
        place: job.standing().place.0,
    }
}

fn account(spec: &JobSpec, config: &ClusterConfig) -> Option<String> {
    let (_, fairshare) = config.fairshare(&spec.queue)?;
    let path = fairshare.shares.path(&spec.user, spec.group.as_ref(), &config.users)?;
    Some(path.iter().map(|(account, _)| format!("/{account}")).collect())
}

/// The most telling first, since `bjobs -o` shows only one: what holds on most of the hosts that the
/// job may use, and last what rules the others out.
pub(crate) fn pending_reasons(mut reasons: Vec<Reason>) -> Vec<PendingReason> {
    let remoteness = |obstacle: &Obstacle| match obstacle {
        _ if obstacle.is_bar() => 2,
        Obstacle::NotInPartition | Obstacle::NotSelected => 1,
        _ => 0,
    };
    reasons.sort_by_key(|reason| (remoteness(&reason.obstacle), Reverse(reason.hosts)));
    let view = |it: Reason| PendingReason {
        text: it.obstacle.to_string(),
        hosts: it.hosts,
        rules_out: remoteness(&it.obstacle) > 0,
    };
    reasons.into_iter().map(view).collect()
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
