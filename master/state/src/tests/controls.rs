//! Users' orders, and the races between them and the scheduler.

use std::time::Duration;

use muster_model::testing::{named, outcome, spec};
use muster_model::{Elapsed, ElementId, Ending, Eviction, JobId, JobSpec, Requeue, Status};

use super::{on, preempt};
use crate::store::Shelf;
use crate::testing::{TERM, TestState, element};
use crate::{Command, Control, Decision, Plan};

fn running(spec: JobSpec) -> (TestState, ElementId) {
    let mut test = TestState::with_hosts(&[("a", 1)]);
    let id = element(test.submit(spec), 0);
    test.start(vec![on(id, &[("a", 1)])]);
    (test, id)
}

fn status(test: &TestState) -> Status {
    test.state.jobs().get(JobId(1)).unwrap().status(Default::default()).unwrap()
}

#[test]
fn a_stop_and_a_suspension_that_overlap_count_once() {
    let (mut test, id) = running(spec("x"));
    let steps: [&dyn Fn(&mut TestState); _] = [
        &|test| test.control("ann", Control::Stop, id),
        &|test| drop(test.follow(preempt(id, Eviction::Suspend))),
        &|test| test.control("ann", Control::Resume, id),
        &|test| drop(test.follow(vec![Decision::Resume(id)])),
    ];
    for step in steps {
        test.wait(Duration::from_secs(10));
        step(&mut test);
    }
    assert_eq!(test.state.jobs().attempt(id).unwrap().run_time(Elapsed(45_000)).as_secs(), 15);
}

#[test]
fn a_plan_does_not_start_a_job_that_was_modified_meanwhile() {
    let mut test = TestState::with_hosts(&[("a", 1)]);
    let job = test.submit(spec("x"));
    let decisions = vec![Decision::Start(on(element(job, 0), &[("a", 1)]))];
    let (revision, amendment) = (test.state.revision(), test.state.amendment());
    test.modify(job, |spec| spec.queue = named("urgent"));
    test.apply(Command::Plan(Plan {
        term: TERM,
        revision,
        amendment,
        decisions: decisions.clone(),
    }));
    assert_eq!(status(&test), Status::Pending);
    test.follow(decisions);
    assert_eq!(status(&test), Status::Running);
}

#[test]
fn a_users_order_overrules_what_the_end_would_have_led_to() {
    for (control, wanted, expected) in [
        (Control::Kill, Some(Requeue::default()), Status::Exited),
        (Control::KillAsDone, Some(Requeue::default()), Status::Done),
        (Control::Requeue { holds: true }, None, Status::Held),
        (Control::Stop, Some(Requeue::default()), Status::Pending),
    ] {
        let (mut test, id) = running(spec("x"));
        test.control("ann", control, id);
        test.end_and(id, outcome(Ending::Exited(9)), wanted);
        assert_eq!(status(&test), expected);
    }
}

#[test]
fn only_a_rerunnable_job_that_nobody_has_killed_outlives_a_reboot() {
    for (is_rerunnable, control, expected) in [
        (false, Control::Resume, Status::Exited),
        (true, Control::Resume, Status::Pending),
        (true, Control::Stop, Status::Held),
        (true, Control::Kill, Status::Exited),
        (true, Control::Remove, Status::Exited),
    ] {
        let (mut test, id) = running(JobSpec { is_rerunnable, ..spec("x") });
        test.control("ann", control, id);
        test.register("a", "second", 1);
        assert_eq!(status(&test), expected);
    }
}

#[test]
fn a_job_leaves_the_index_with_the_record_of_its_submission() {
    let mut test = TestState::with_hosts(&[]);
    let tidy = |test: &mut TestState, hours: u64| {
        let journal_before = Elapsed(hours * 3_600_000);
        test.apply(Command::Tidy { jobs: vec![], answers_before: Elapsed(0), journal_before });
        test.records.next_job(JobId(0)).unwrap()
    };
    for _ in 0..2 {
        test.submit(spec("x"));
        test.wait(Duration::from_hours(2));
        assert_eq!(tidy(&mut test, 0), Some(JobId(1)));
        test.wait(Duration::from_hours(2));
    }
    assert_eq!([tidy(&mut test, 3), tidy(&mut test, 7)], [Some(JobId(2)), None]);
}
