//! Slaves coming, going, falling silent and being shut out.

use muster_messages::{Load, report};
use muster_model::KeyFingerprint;

use super::messages::{every_job, exited, hello, kill, revoke, submit};
use super::{Cluster, NOTHING, proof};
use crate::{Event, HostProof};

#[test]
fn starts_and_kills_that_never_arrived_are_sent_again_once() {
    let (mut cluster, broken) = Cluster::running(3);
    cluster.ask("ann@b", kill(&[(1, "1")]));
    let (stream, orders) = cluster.attend("a", hello("first", 1, &[1], &[]));
    assert_eq!(orders, ["start 2", "start 3", "kill 1"]);
    assert_eq!(cluster.read(broken), ["kill 1", "retry"]);

    cluster.step(Event::Gone(broken));
    cluster.ask("ann@b", submit("y"));
    assert_eq!(cluster.hear(stream), ["start 4"]);
}

#[test]
fn a_hello_loses_what_the_slave_lacks_and_kills_what_the_state_lacks() {
    let (mut cluster, _) = Cluster::running(3);
    cluster.fail_over();
    let (stream, orders) = cluster.attend("a", hello("first", 9, &[1, 9], &[2]));
    assert_eq!(orders, ["kill 9", "kill 3", "forget 2", "forget 3"]);
    assert_eq!(cluster.jobs(), ["1[1] Run", "1[2] Done", "1[3] Exit TERM_ZOMBIE"]);
    cluster.ask("ann@b", submit("y"));
    assert_eq!(cluster.hear(stream), ["start 10"]);
}

#[test]
fn a_hello_that_leaves_no_numbers_for_further_starts_is_refused() {
    let mut cluster = Cluster::new();
    cluster.ask("ann@b", submit("x[1-2]"));
    assert_eq!(cluster.attend("a", hello("first", u64::MAX, &[], &[])).1, ["invalid"]);
    assert_eq!(cluster.attend("a", hello("second", 0, &[], &[])).1, ["start 1", "start 2"]);
}

#[test]
fn a_result_is_forgotten_only_once_it_is_committed_however_often_it_comes() {
    let (mut cluster, stream) = Cluster::running(1);
    cluster.report(stream, exited(1, 0));
    let again = hello("first", 1, &[], &[1]).into();
    let stream = cluster.open(|call| Event::Hello(call, proof("a"), again));
    cluster.confirm();
    assert_eq!(cluster.read(stream), NOTHING);
    assert_eq!(cluster.hear(stream), ["forget 1"]);
    assert_eq!(cluster.attend("a", hello("first", 1, &[], &[1])).1, ["forget 1"]);
    assert_eq!(cluster.jobs(), ["1[1] Done"]);
}

#[test]
fn a_host_cannot_report_on_the_jobs_of_another() {
    let (mut cluster, _) = Cluster::running(1);
    let (stream, _) = cluster.attend("b", hello("first", 1, &[], &[1]));
    cluster.report(stream, exited(1, 0));
    assert_eq!(cluster.jobs(), ["1[1] Run"]);
}

#[test]
fn a_second_claimant_is_refused_while_the_first_is_there_or_may_be_dialling() {
    let (mut cluster, first) = Cluster::running(1);
    let claim = |cluster: &mut Cluster| cluster.attend("a", hello("second", 0, &[], &[])).1;
    cluster.pass(15);
    assert_eq!(claim(&mut cluster), ["retry"]);

    cluster.report(first, report::Body::Load(Load::default()));
    cluster.step(Event::Gone(first));
    assert_eq!(claim(&mut cluster), ["retry"]);

    cluster.fail_over();
    cluster.pass(9);
    assert_eq!(claim(&mut cluster), ["retry"]);
    assert_eq!(cluster.jobs(), ["1[1] Run"]);
}

#[test]
fn a_new_incarnation_loses_the_attempts_of_the_old_and_is_never_sent_them() {
    let (mut cluster, first) = Cluster::running(1);
    cluster.step(Event::Gone(first));
    cluster.ask("ann@b", submit("y"));
    cluster.pass(11);
    assert_eq!(cluster.attend("a", hello("second", 0, &[], &[])).1, ["start 2"]);
    assert_eq!(cluster.jobs(), ["1[1] Exit TERM_ZOMBIE", "2 Run"]);
}

#[test]
fn a_silent_host_keeps_its_jobs_as_unknown_and_gets_no_more() {
    let (mut cluster, stream) = Cluster::running(1);
    cluster.pass(15);
    cluster.report(stream, report::Body::Load(Load::default()));
    cluster.pass(20);
    assert_eq!(cluster.jobs(), ["1[1] Run"]);
    cluster.pass(5);
    cluster.ask("ann@b", submit("y"));
    assert_eq!(cluster.read(stream), ["retry"]);
    assert_eq!(cluster.jobs(), ["1[1] Unkwn", "2 Pend"]);

    assert_eq!(cluster.returned_hosts(), 0);
    cluster.attend("a", hello("first", 1, &[1], &[]));
    assert_eq!(cluster.jobs(), ["1[1] Run", "2 Run"]);
    assert_eq!(cluster.returned_hosts(), 1);
}

#[test]
fn a_new_leader_waits_on_for_a_host_while_others_are_still_arriving() {
    for (arrival, state) in [(15, "1[1] Run"), (21, "1[1] Unkwn")] {
        let (mut cluster, _) = Cluster::running(1);
        cluster.fail_over();
        cluster.pass(arrival);
        cluster.attend("b", hello("first", 0, &[], &[]));
        cluster.pass(15);
        assert_eq!(cluster.jobs(), [state]);
        cluster.pass(6);
        assert_eq!(cluster.jobs(), ["1[1] Unkwn"]);
    }
}

#[test]
fn a_new_leader_gives_every_slave_time_to_find_it() {
    let (mut cluster, _) = Cluster::running(1);
    cluster.pass(100);
    cluster.ask("ann@b", submit("y"));
    cluster.fail_over();
    cluster.pass(20);
    assert_eq!(cluster.jobs(), ["1[1] Run", "2 Pend"]);
    cluster.pass(1);
    assert_eq!(cluster.jobs(), ["1[1] Unkwn", "2 Pend"]);
}

#[test]
fn a_revoked_host_loses_its_jobs_and_its_voice_even_when_its_name_is_used_again() {
    let (mut cluster, stream) = Cluster::running(1);
    let successor = HostProof { key: KeyFingerprint([9; 32]), ..proof("a") };
    assert_eq!(cluster.call(|call| Event::Join(call, successor.clone())), ["denied"]);
    assert_eq!(cluster.ask("boss@head", revoke("A.example.com")), ["revoked"]);
    assert_eq!(cluster.read(stream), ["denied"]);
    assert_eq!(cluster.call(|call| Event::Join(call, successor)), ["certified"]);

    assert_eq!(cluster.ask("ann@a", submit("y")), ["denied"]);
    assert_eq!(cluster.attend("a", hello("first", 1, &[1], &[])).1, ["denied"]);
    assert_eq!(cluster.call(|call| Event::Renew(call, proof("a"))), ["denied"]);
    assert_eq!(cluster.jobs(), ["1[1] Exit TERM_ZOMBIE"]);
}

#[test]
fn a_revoked_host_cannot_go_on_with_what_it_began() {
    let mut cluster = Cluster::new();
    cluster.ask("ann@b", submit("x[1-3000]"));
    let calls = [every_job(), kill(&[(1, "")])].map(|body| cluster.begin("ann@a", body));
    cluster.ask("boss@head", revoke("a"));
    for call in calls {
        assert_eq!(cluster.drain(call).last().unwrap(), "denied");
    }
    assert_eq!(cluster.jobs().last().unwrap(), "1[3000] Pend");
}

#[test]
fn of_two_hosts_that_join_at_once_only_one_gets_the_name() {
    let mut cluster = Cluster::new();
    let rival = HostProof { key: KeyFingerprint([9; 32]), ..proof("c") };
    let calls = [proof("c"), rival].map(|host| cluster.open(|call| Event::Join(call, host)));
    assert_eq!(calls.map(|call| cluster.hear(call)), [["certified"], ["denied"]]);
}
