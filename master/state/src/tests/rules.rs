//! One rule of `apply` at a time.

use muster_model::testing::{named, outcome, spec};
use muster_model::{
    ArrayIndex, Elapsed, ElementId, Ending, Incarnation, JobId, KeyFingerprint, Outcome, Slots,
    StartNumber, Status, Term, Termination,
};

use super::{after, clean, journal, journalled_ends, on};
use crate::store::keys;
use crate::testing::{TestState, config, element};
use crate::{Answer, Command, Control, End, Plan, RequestKey, Submit, Verdict};

fn status(test: &TestState, element: ElementId) -> Status {
    test.state.jobs().get(element.job).unwrap().status(element.index).unwrap()
}

fn outcome_of(test: &TestState, job: JobId) -> &Outcome {
    test.state.jobs().get(job).unwrap().element(ArrayIndex::NONE).unwrap().outcome().unwrap()
}

fn running_on_a() -> (TestState, ElementId) {
    let mut test = TestState::with_hosts(&[("a", 2), ("b", 2)]);
    let job = element(test.submit(spec("x")), 0);
    test.start(vec![on(job, &[("a", 1), ("b", 1)])]);
    (test, job)
}

#[test]
fn a_repeated_request_gets_the_first_answer_but_only_for_the_same_user() {
    let mut test = TestState::with_hosts(&[]);
    let submit = test.submission(spec("x"));
    let answer = |job| Answer::Submitted { job: JobId(job), queue: named("normal") };
    assert_eq!(test.apply(Command::Submit(submit.clone())), Verdict::Answered(answer(1)));
    assert_eq!(test.apply(Command::Submit(submit.clone())), Verdict::Repeated(answer(1)));
    let request = RequestKey { user: named("bob"), ..submit.request.clone() };
    let verdict = test.apply(Command::Submit(Submit { request, ..submit }));
    assert_eq!(verdict, Verdict::Answered(answer(2)));
}

#[test]
fn a_submission_is_stale_once_what_admitted_it_has_gone() {
    let mut test = TestState::with_hosts(&[]);
    let before_reconfiguring = test.submission(spec("x"));
    test.configure(config());
    let without_blobs = Submit { blobs: Vec::new(), ..test.submission(spec("x")) };
    let after_no_job = test.submission(after(JobId(9)));
    for submit in [before_reconfiguring, without_blobs, after_no_job] {
        assert_eq!(test.apply(Command::Submit(submit)), Verdict::Stale);
    }
    assert_eq!(test.submit(spec("x")), JobId(1));
}

#[test]
fn a_plan_of_another_term_or_configuration_is_refused() {
    let mut test = TestState::with_hosts(&[("a", 1)]);
    let job = element(test.submit(spec("x")), 0);
    let revision = test.state.revision();
    for (term, revision) in [(Term(0), revision), (Term(1), revision.next())] {
        let decisions = vec![crate::Decision::Start(on(job, &[("a", 1)]))];
        assert_eq!(
            test.apply(Command::Plan(Plan {
                term,
                revision,
                amendment: Default::default(),
                decisions
            })),
            Verdict::Stale
        );
    }
    assert_eq!(status(&test, job), Status::Pending);
}

#[test]
fn a_plan_starts_only_what_is_still_pending_and_still_fits() {
    let mut test = TestState::with_hosts(&[("a", 1)]);
    let job = test.submit(spec("x[1-3]"));
    let elements = [1, 2, 3].map(|index| element(job, index));
    test.control("ann", Control::Kill, elements[0]);
    test.start(elements.map(|element| on(element, &[("a", 1)])).into());
    let states = elements.map(|element| status(&test, element));
    assert_eq!(states, [Status::Exited, Status::Running, Status::Pending]);
}

#[test]
fn a_repeated_result_is_accounted_once() {
    let (mut test, job) = running_on_a();
    for code in [3, 0] {
        let ends =
            vec![End { outcome: outcome(Ending::Exited(code)), ..End::lost(StartNumber(1)) }];
        let incarnation = Incarnation("first".into());
        test.apply(Command::End { host: named("a"), incarnation, ends });
    }
    assert_eq!(outcome_of(&test, job.job).exit_code(), Some(3));
    assert_eq!(journalled_ends(&test), [job]);
    assert_eq!(test.state.hosts().holding(&named("b")).running_slots, Slots::ZERO);
}

#[test]
fn only_a_new_incarnation_of_the_first_host_loses_an_attempt() {
    let (mut test, job) = running_on_a();
    test.register("a", "first", 8);
    test.register("b", "second", 2);
    assert_eq!(status(&test, job), Status::Running);
    test.register("a", "second", 2);
    assert_eq!(*outcome_of(&test, job.job), Outcome::lost());
}

#[test]
fn a_name_in_use_is_free_again_once_it_is_revoked() {
    let (mut test, job) = running_on_a();
    let join = Command::Join { host: named("a"), key: KeyFingerprint([9; 32]) };
    assert_eq!(test.apply(join.clone()), Verdict::Stale);
    let request = test.request("root");
    test.apply(Command::Revoke { request, host: named("a") });
    assert_eq!(*outcome_of(&test, job.job), Outcome::lost());
    assert_eq!(test.apply(join), Verdict::Done);
}

#[test]
fn a_killed_attempt_holds_its_slots_until_it_ends_and_remembers_who_asked_first() {
    let (mut test, job) = running_on_a();
    test.control("boss", Control::Kill, job);
    test.control("ann", Control::Kill, job);
    let kill = test.state.jobs().attempt(job).unwrap().kill.unwrap();
    assert_eq!(kill.termination, Termination::Administrator);
    assert_eq!(test.state.jobs().totals(&crate::Whose::Queue(named("normal"))).running_slots, 2);
}

#[test]
fn a_job_stays_while_a_waiting_job_names_it_and_a_blob_while_any_job_does() {
    let (mut test, first) = running_on_a();
    let second = test.submit(after(first.job));
    test.exit(first, 0);
    test.apply(clean(&[first.job, second]));
    assert_eq!(test.state.jobs().count(), 2);

    let script = keys::blob(spec("x").program.script);
    test.control("ann", Control::Kill, element(second, 0));
    test.apply(clean(&[first.job]));
    assert!(test.state.jobs().get(first.job).is_none() && test.records.contains_key(&script));
    test.apply(clean(&[second]));
    assert!(!test.records.contains_key(&script));
    assert_eq!(test.submit(spec("x")), JobId(3));
}

#[test]
fn tidying_drops_only_older_answers_and_journal_records() {
    let mut test = TestState::with_hosts(&[]);
    test.submit(spec("old"));
    test.wait(std::time::Duration::from_secs(3));
    test.submit(spec("new"));
    let limit = Elapsed(3000);
    test.apply(Command::Tidy { jobs: Vec::new(), answers_before: limit, journal_before: limit });
    assert_eq!(test.state.answers().times().collect::<Vec<_>>(), [limit]);
    assert_eq!(journal(&test).iter().map(|record| record.number).collect::<Vec<_>>(), [3]);
}

#[test]
fn waiting_elements_that_are_killed_together_share_a_record() {
    let mut test = TestState::with_hosts(&[("a", 1)]);
    let job = test.submit(spec("array[1-3000]"));
    test.start(vec![on(element(job, 2), &[("a", 1)])]);
    for part in ["1-1500", "1501-3000"] {
        test.control_all("ann", Control::Kill, job, named(part));
    }
    test.exit(element(job, 2), 130);

    let killed = test.state.jobs().get(job).unwrap();
    assert_eq!((killed.records().count(), killed.tally.exited), (2, 3000));
    assert_eq!(killed.status(element(job, 3000).index), Some(Status::Exited));
    assert_eq!(test.state.jobs().cleanable().count(), 1);
    assert_eq!(test.reloaded(), test.state);
}
