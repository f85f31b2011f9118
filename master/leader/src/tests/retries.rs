//! Jobs that fail and are tried again, hosts that fail them, and jobs that can never start.

use std::time::Duration;

use muster_messages::attempt_result::Ending;
use muster_messages::control_request::{Action, Kill, Resume};
use muster_messages::request::Body;
use muster_messages::{AttemptUsage, Extras, Fault, Launch, Load, Submission, report};
use muster_model::testing::named;
use muster_model::{ClusterConfig, JobId, Written};

use super::messages::{
    control, exited, failed, hello, kill, modify, submission, submit, wait, with_extras,
};
use super::{Cluster, NOTHING};
use crate::CallId;

fn attended(change: impl FnOnce(&mut ClusterConfig)) -> (Cluster, CallId) {
    let mut cluster = Cluster::with(change);
    let (stream, _) = cluster.attend("a", hello("first", 0, &[], &[]));
    (cluster, stream)
}

/// What the slave is told within two seconds of `result`.
fn after(cluster: &mut Cluster, stream: CallId, result: report::Body) -> Vec<String> {
    cluster.hear(stream);
    cluster.report(stream, result);
    cluster.settle();
    cluster.pass(2);
    cluster.hear(stream).into_iter().filter(|order| !order.starts_with("forget")).collect()
}

#[test]
fn exit_codes_requeue_a_job_until_it_is_held_and_others_count_as_success() {
    let (mut cluster, stream) = attended(|config| {
        let codes = |text: &str| Some(Written { text: text.into(), meaning: named(text) });
        let handling = &mut config.queues[0].handling;
        (handling.requeue_codes, handling.success_codes) = (codes("9"), codes("3"));
        config.parameters.handling.most_requeues = Some(1);
    });
    cluster.ask("ann@b", submit("x"));
    assert_eq!(after(&mut cluster, stream, exited(1, 9)), ["start 2"]);
    assert_eq!(after(&mut cluster, stream, exited(2, 9)), NOTHING);
    assert_eq!(cluster.jobs(), ["1 Psusp"]);
    cluster.ask("ann@b", control(Action::Resume(Resume {}), 1));
    assert_eq!(after(&mut cluster, stream, exited(3, 9)), ["start 4"]);
    after(&mut cluster, stream, exited(4, 3));
    assert_eq!(cluster.jobs(), ["1 Done"]);
}

#[test]
fn a_job_has_not_started_until_its_pre_exec_has_passed_and_99_gives_it_up() {
    let (mut cluster, stream) = attended(|_| {});
    let extras = Extras { pre_exec: Some("check".into()), ..Extras::default() };
    cluster.ask("ann@b", Body::Submit(with_extras("x[1-2]", extras)));
    let waiting = cluster.begin("ann@b", wait("started(1[1])"));
    cluster.drain(waiting);
    let pre_exec = |start, code| failed(start, Ending::PreExecCode(code), Fault::Unspecified);
    assert_eq!(after(&mut cluster, stream, pre_exec(1, 1)), ["start 3"]);
    assert_eq!(after(&mut cluster, stream, pre_exec(2, 99)), NOTHING);
    assert_eq!(cluster.jobs(), ["1[1] Run", "1[2] Exit TERM_PRE_EXEC_FAIL"]);
    assert_eq!(cluster.hear(waiting), NOTHING);
    let usages =
        vec![AttemptUsage { start: 3, launch: Some(Launch::default()), ..AttemptUsage::default() }];
    cluster.report(stream, report::Body::Load(Load { usages, ..Load::default() }));
    assert_eq!(cluster.hear(waiting), ["satisfied: true"]);
}

#[test]
fn a_host_that_fails_launch_after_launch_is_closed_and_its_jobs_go_elsewhere() {
    let (mut cluster, stream) = Cluster::running(4);
    for start in 1..=4 {
        cluster
            .report(stream, failed(start, Ending::LaunchFailure("disk full".into()), Fault::Host));
    }
    cluster.settle();
    cluster.pass(2);
    assert!(cluster.hear(stream).iter().all(|order| order.starts_with("forget")));
    let locks = cluster.master.state().administration().locks(&named("a")).unwrap();
    assert_eq!(locks[""].comment, "3 jobs in a row could not be launched: disk full");
    assert_eq!(cluster.attend("b", hello("first", 0, &[], &[])).1.len(), 4);
}

#[test]
fn one_user_whom_a_host_does_not_know_cannot_close_it() {
    let (mut cluster, stream) = Cluster::running(4);
    for start in 1..=4 {
        cluster.report(stream, failed(start, Ending::LaunchFailure("who".into()), Fault::Account));
    }
    cluster.settle();
    assert_eq!(cluster.master.state().administration().locks(&named("a")), None);
    assert_eq!(cluster.jobs()[3], "1[4] Exit who");
}

#[test]
fn a_silent_host_gives_up_only_rerunnable_jobs_and_kills_them_when_it_returns() {
    let (mut cluster, _) = attended(|config| config.parameters.time_unit = Duration::from_secs(10));
    for rerunnable in [true, false, true, false].map(Some) {
        cluster.ask("ann@b", Body::Submit(Submission { rerunnable, ..submission("x") }));
    }
    cluster.pass(25);
    cluster.ask("ann@b", kill(&[(3, "")]));
    cluster.ask("ann@b", control(Action::Kill(Kill { forces: true, as_done: false }), 4));
    assert_eq!(cluster.jobs(), ["1 Unkwn", "2 Unkwn", "3 Zombi", "4 Exit TERM_FORCE_OWNER"]);
    cluster.pass(5);
    assert_eq!(cluster.jobs()[..3], ["1 Pend", "2 Unkwn", "3 Zombi"]);
    let (_, orders) = cluster.attend("a", hello("first", 4, &[1, 2, 3, 4], &[]));
    assert_eq!(orders, ["kill 1", "kill 3", "kill 4", "start 5"]);
}

#[test]
fn orphans_end_at_once_or_after_their_grace_and_deadlines_end_what_waits() {
    let mut cluster =
        Cluster::with(|it| it.parameters.orphan_grace = Some(Duration::from_secs(60)));
    cluster.ask("ann@b", submit("up[1-2]"));
    for (name, condition, ends_if_orphaned) in
        [("x[1-2]", "1[*]", true), ("y", "1", false), ("z", "1", false)]
    {
        let job = with_extras(name, Extras { ends_if_orphaned, ..Extras::default() });
        cluster
            .ask("ann@b", Body::Submit(Submission { dependency: Some(condition.into()), ..job }));
    }
    let late = with_extras("late", Extras { deadline_time: Some(50_000), ..Extras::default() });
    cluster.ask("ann@b", Body::Submit(Submission { hold: true, ..late }));
    cluster.ask("ann@b", kill(&[(1, "2")]));
    assert_eq!(
        cluster.jobs()[2..],
        ["2[1] Pend", "2[2] Exit TERM_ORPHAN_SYSTEM", "3 Pend", "4 Pend", "5 Psusp"]
    );
    cluster.fail_over();
    cluster.ask("ann@b", modify(4, Submission::default(), "w"));
    cluster.pass(60);
    assert_eq!(
        cluster.jobs()[4..],
        ["3 Exit TERM_ORPHAN_SYSTEM", "4 Pend", "5 Exit TERM_DEADLINE"]
    );
}

#[test]
fn a_large_array_of_orphans_has_its_grace_once() {
    let mut cluster =
        Cluster::with(|it| it.parameters.orphan_grace = Some(Duration::from_secs(60)));
    cluster.ask("ann@b", submit("up"));
    let job = Submission { dependency: Some("1".into()), ..submission("x[1-50000]") };
    cluster.ask("ann@b", Body::Submit(job));
    cluster.ask("ann@b", kill(&[(1, "")]));
    cluster.pass(60);
    assert_eq!(cluster.master.state().jobs().get(JobId(2)).unwrap().waiting.len(), 0);
}
