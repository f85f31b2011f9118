//! Listings, bulk controls and waits, while the jobs move on.

use muster_messages::control_request::Action;
use muster_messages::request::Body;
use muster_messages::{ControlRequest, FollowRequest};

use super::messages::{every_job, exited, kill, killing, submit, wait};
use super::{Cluster, NOTHING};
use crate::Event;

#[test]
fn a_listing_shows_each_element_once_as_it_is_when_its_page_is_made() {
    let mut cluster = Cluster::new();
    cluster.ask("ann@a", submit("x[1-3000]"));
    let listing = cluster.begin("ann@a", every_job());
    cluster.ask("ann@a", kill(&[(1, "1,3000")]));
    cluster.ask("ann@a", submit("too_late"));

    let mut expected: Vec<_> = (1..3000).map(|index| format!("1[{index}] Pend")).collect();
    expected.push("1[3000] Exit TERM_OWNER".into());
    assert_eq!(cluster.drain(listing), expected);
}

#[test]
fn a_listing_goes_on_past_a_job_that_is_cleaned_away_under_it() {
    let mut cluster = Cluster::new();
    cluster.ask("ann@a", submit("x[1-3000]"));
    cluster.ask("ann@a", kill(&[]));
    cluster.ask("ann@a", submit("y"));
    let listing = cluster.begin("ann@a", every_job());
    cluster.pass(4000);
    let lines = cluster.drain(listing);
    assert!((2..3000).contains(&lines.len()), "{}", lines.len());
    assert_eq!(lines.last().unwrap(), "2 Pend");
}

#[test]
fn a_kill_reports_on_each_reference_and_catches_what_starts_before_it_commits() {
    let (mut cluster, stream) = Cluster::running(2);
    cluster.report(stream, exited(2, 0));
    cluster.hear(stream);
    cluster.begin("ann@b", submit("y"));
    cluster.commit();
    let call = cluster.begin("ann@b", kill(&[(2, ""), (1, "2"), (1, "3"), (9, "")]));
    cluster.confirm();
    assert_eq!(cluster.read(call), NOTHING);
    let verdicts = ["2 Accepted", "1[2] AlreadyFinished", "1[3] NoSuchJob", "9 NoSuchJob"];
    assert_eq!(cluster.drain(call), verdicts);
    assert_eq!(cluster.hear(stream), ["start 3", "kill 3"]);
}

#[test]
fn a_bulk_kill_that_is_retried_under_a_new_leader_reports_what_it_did_and_does_the_rest() {
    let mut cluster = Cluster::new();
    cluster.ask("ann@a", submit("x[1-2500]"));
    let first = cluster.send("ann@a", 7, kill(&[(1, "1-2500")]));
    assert_eq!(cluster.hear(first)[999..], ["1[1000] Accepted", "more"]);
    cluster.step(Event::Resume(first));
    cluster.fail_over();

    let retry = cluster.send("ann@a", 7, kill(&[(1, "1-2500")]));
    let expected: Vec<_> = (1..=2500).map(|index| format!("1[{index}] Accepted")).collect();
    assert_eq!(cluster.drain(retry), expected);
    assert!(cluster.jobs().iter().all(|line| line.ends_with("TERM_OWNER")));
}

#[test]
fn a_signal_is_sent_once_however_its_retries_overlap() {
    let (mut cluster, stream) = Cluster::running(1);
    let action = Some(Action::Signal("USR1".into()));
    let signal = Body::Control(ControlRequest { action, ..killing(&[(1, "")]) });
    let [first, early] = [(); 2].map(|()| cluster.send("ann@b", 7, signal.clone()));
    cluster.settle();
    let late = cluster.send("ann@b", 7, signal);
    let answers = [first, early, late].map(|call| cluster.drain(call));
    assert_eq!(answers, [["1 Accepted"], ["retry"], ["1 Accepted"]]);
    assert_eq!(cluster.hear(stream), ["1 signals for 1"]);
}

#[test]
fn a_retried_kill_of_the_newest_job_takes_no_second_one() {
    let mut cluster = Cluster::new();
    for caller in ["ann@a", "ann@a", "bob@a"] {
        cluster.ask(caller, submit("x"));
    }
    for _ in 0..2 {
        let call = cluster.send("ann@a", 7, kill(&[]));
        assert_eq!(cluster.drain(call), ["2 Accepted"]);
    }
    assert_eq!(cluster.jobs(), ["1 Pend", "2 Exit TERM_OWNER", "3 Pend"]);
}

#[test]
fn a_wait_ends_as_soon_as_its_condition_holds_or_never_can() {
    let (mut cluster, stream) = Cluster::running(2);
    let follow = Body::Follow(FollowRequest { job: 1, ..Default::default() });
    let calls = [wait("done(x)"), wait("ended(1)"), follow].map(|it| cluster.begin("ann@b", it));
    assert!(calls.iter().all(|call| cluster.drain(*call).is_empty()));

    cluster.report(stream, exited(2, 3));
    assert_eq!(calls.map(|call| cluster.hear(call).concat()), ["satisfied: false", "", ""]);
    cluster.report(stream, exited(1, 0));
    let answers = ["", "satisfied: true", "failed: Some((2, 3))"];
    assert_eq!(calls.map(|call| cluster.hear(call).concat()), answers);
    assert_eq!(cluster.ask("ann@b", wait("exit(1[2], 3)")), ["satisfied: true"]);
    assert_eq!(cluster.ask("bob@b", wait("done(x)")), ["x: No matching job found"]);
}
