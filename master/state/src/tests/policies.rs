//! Suspension, requeueing, usage and administrators' acts.

use std::time::Duration;

use muster_model::testing::{named, outcome, spec};
use muster_model::{
    AttemptNumber, Configuration, ElementId, Ending, Eviction, Factors, Outcome, SourceFile,
    Status, Usage,
};

use super::{clean, close, journal, on, preempt};
use crate::journal::Event;
use crate::testing::{TERM, TestState, config, element};
use crate::{Act, Command, Control, Decision, Plan, Switch, Verdict};

/// A host of one slot, and the element that has it.
fn running() -> (TestState, ElementId) {
    let mut test = TestState::with_hosts(&[("a", 1)]);
    let id = element(test.submit(spec("victim")), 0);
    test.start(vec![on(id, &[("a", 1)])]);
    (test, id)
}

fn status(test: &TestState, id: ElementId) -> Status {
    test.state.jobs().get(id.job).unwrap().status(id.index).unwrap()
}

#[test]
fn a_suspended_attempt_lends_its_slots_and_its_clock_stands_still() {
    let (mut test, victim) = running();
    let other = element(test.submit(spec("other")), 0);
    test.wait(Duration::from_secs(5));
    test.follow(preempt(victim, Eviction::Suspend));
    test.start(vec![on(other, &[("a", 1)])]);
    test.wait(Duration::from_secs(60));
    test.follow(vec![Decision::Resume(victim)]);
    assert!(test.state.jobs().attempt(victim).unwrap().suspension.is_some());

    test.exit(other, 0);
    test.follow(vec![Decision::Resume(victim)]);
    test.wait(Duration::from_secs(2));
    let attempt = test.state.jobs().attempt(victim).unwrap();
    assert_eq!((attempt.run_time(test.now.elapsed).as_secs(), attempt.preemptions), (7, 1));
}

#[test]
fn a_requeued_element_is_accounted_for_each_attempt() {
    let (mut test, victim) = running();
    test.follow(preempt(victim, Eviction::Requeue));
    test.exit(victim, 130);
    assert_eq!((status(&test, victim), test.reloaded()), (Status::Pending, test.state.clone()));

    test.start(vec![on(victim, &[("a", 1)])]);
    let attempt = test.state.jobs().attempt(victim).unwrap();
    assert_eq!((attempt.number, attempt.preemptions), (AttemptNumber(2), 1));
    test.exit(victim, 0);
    let ends = journal(&test).into_iter().filter(|it| matches!(it.event, Event::Ended { .. }));
    assert_eq!(ends.count(), 2);
}

#[test]
fn an_element_that_ends_by_itself_or_is_killed_is_not_requeued() {
    let (mut test, victim) = running();
    test.follow(preempt(victim, Eviction::Requeue));
    test.end(victim, outcome(Ending::Exited(0)));
    assert_eq!(status(&test, victim), Status::Done);

    let (mut test, victim) = running();
    test.follow(preempt(victim, Eviction::Requeue));
    test.control("ann", Control::Kill, victim);
    test.exit(victim, 130);
    assert_eq!(status(&test, victim), Status::Exited);
}

#[test]
fn usage_decays_outlasts_a_reconfiguration_and_is_at_last_forgotten() {
    let (mut test, id) = running();
    let usage = Usage { cpu_time: Duration::from_hours(2), ..Usage::default() };
    test.end(id, Outcome { usage, ..outcome(Ending::Exited(0)) });
    test.configure(config());
    test.wait(Duration::from_hours(5));
    let spent = test
        .reloaded()
        .spending()
        .values()
        .next()
        .unwrap()
        .at(test.now.elapsed, &Factors::default());
    assert_eq!(format!("{:.4}", spent.cpu_time), "0.2000");

    test.wait(Duration::from_hours(50));
    test.apply(clean(&[]));
    assert!(test.reloaded().spending().is_empty());
}

#[test]
fn a_host_stays_closed_until_its_last_lock_is_off() {
    let mut test = TestState::with_hosts(&[("a", 1)]);
    let is_closed_after = |test: &mut TestState, lock: &str| {
        test.administer(Act::Open { hosts: vec![named("a")], lock: Some(lock.into()) });
        test.reloaded().administration().locks(&named("a")).is_some()
    };
    test.administer(close("a", "disk"));
    test.administer(close("a", "fan"));
    test.register("a", "rebooted", 1);
    assert_eq!(["fan", "disk"].map(|lock| is_closed_after(&mut test, lock)), [true, false]);
}

#[test]
fn an_act_makes_stale_the_plan_and_the_submission_that_it_overtakes() {
    let mut test = TestState::with_hosts(&[("a", 1)]);
    let decisions = vec![Decision::Start(on(element(test.submit(spec("x")), 0), &[("a", 1)]))];
    let plan = Plan {
        term: TERM,
        revision: test.state.revision(),
        amendment: Default::default(),
        decisions,
    };
    let submit = test.submission(spec("y"));
    test.administer(Act::Switch { queues: vec![named("normal")], switch: Switch::Close });
    assert_eq!(test.apply(Command::Plan(plan)), Verdict::Stale);
    assert_eq!(test.apply(Command::Submit(submit)), Verdict::Stale);
}

#[test]
fn only_other_files_make_a_version_and_the_oldest_are_dropped() {
    let mut test = TestState::default();
    for number in (0..300).map(|it| it / 2) {
        let sources = vec![SourceFile { path: "lsf.conf".into(), text: number.to_string().into() }];
        test.put_in_force(Configuration { cluster: config(), sources, valid_until: None });
    }
    let numbers: Vec<_> = test.state.versions().records().keys().copied().collect();
    assert_eq!(numbers, Vec::from_iter((101..300).step_by(2)));
    assert_eq!(test.reloaded(), test.state);
}
