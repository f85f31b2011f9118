//! Users' orders, and the races between them and the scheduler.

use std::time::Duration;

use muster_model::testing::{named, outcome, spec};
use muster_model::{
    Elapsed, ElementId, Ending, Eviction, Extras, JobId, JobSpec, Remark, Requeue, Status,
};

use super::{clean, on, preempt};
use crate::journal::Event;
use crate::store::{Shelf, Write};
use crate::testing::{TERM, TestState, element};
use crate::{Command, Control, Decision, GroupAct, Plan, Selected};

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
        (Control::Stop, Some(Requeue::default()), Status::Held),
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

#[test]
fn an_attempt_number_is_not_used_again_by_an_element_that_was_killed_while_it_waited() {
    for killed in ["1", "1-2"] {
        let mut test = TestState::with_hosts(&[("a", 1)]);
        let id = element(test.submit(spec("x[1-2]")), 1);
        let mut numbers = Vec::new();
        for _ in 0..2 {
            test.control("ann", Control::Requeue { holds: false }, id);
            test.start(vec![on(id, &[("a", 1)])]);
            numbers.push(test.state.jobs().attempt(id).unwrap().number);
            test.end_and(id, outcome(Ending::Exited(9)), Some(Requeue::default()));
            test.control_all("ann", Control::Kill, id.job, named(killed));
            assert_eq!(test.reloaded(), test.state);
        }
        assert_eq!(numbers[1], numbers[0].next());
    }
}

#[test]
fn the_past_of_a_job_is_cleaned_away_with_it() {
    let (mut test, id) = running(spec("x"));
    test.end_and(id, outcome(Ending::Exited(9)), Some(Requeue::default()));
    test.control("ann", Control::Kill, id);
    test.apply(clean(&[id.job]));
    assert_eq!((test.state.jobs().count(), test.reloaded()), (0, test.state));
}

#[test]
fn what_a_start_writes_does_not_grow_with_the_requeued_elements_of_its_array() {
    let written = |count: u32| {
        let mut test = TestState::with_hosts(&[("a", count)]);
        let job = test.submit(spec(&format!("x[1-{count}]")));
        test.start((1..=count).map(|it| on(element(job, it), &[("a", 1)])).collect());
        for control in [Control::Remove, Control::Requeue { holds: false }] {
            test.control_all("ann", control, job, named(&format!("1-{count}")));
        }
        test.changes.clear();
        test.start(vec![on(element(job, 1), &[("a", 1)])]);
        let bytes = |write| if let Write::Put(_, value) = write { value.len() } else { 0 };
        test.state.writes(&test.changes).into_iter().map(bytes).sum::<usize>()
    };
    let (few, many) = (written(10), written(1000));
    assert!(many < 2 * few, "{many} bytes against {few}");
}

#[test]
fn a_job_that_is_requeued_brings_back_its_deleted_group() {
    let extras = Extras { job_group: Some(named("/g")), ..Extras::NONE }.boxed();
    let (mut test, id) = running(JobSpec { extras, ..spec("x") });
    test.exit(id, 1);
    let request = test.request("ann");
    test.apply(Command::Group { request, name: named("/g"), act: GroupAct::Delete });
    test.control("ann", Control::Requeue { holds: false }, id);
    assert!(test.state.job_groups().get(&named("/g")).is_some());
}

#[test]
fn the_history_of_a_job_holds_nothing_of_those_that_were_killed_with_it() {
    let mut test = TestState::with_hosts(&[]);
    let jobs = ["x", "y"].map(|name| test.submit(spec(name)));
    let selected = jobs.map(|job| Selected { job, indices: spec("x").indices() });
    let (request, remark) = (test.request("ann"), Remark { host: named("a"), text: "".into() });
    let (by, control) = (named("ann"), Control::Kill);
    test.apply(Command::Control {
        request,
        control: control.clone(),
        selected: selected.to_vec(),
        remark,
    });
    let record = test.records.journal_of(element(jobs[1], 0)).nth(1).unwrap().unwrap();
    assert_eq!(record.event, Event::Controlled { by, control, selected: selected[1].clone() });
}
