//! Opening and closing, the record of it, and changing the configuration under jobs.

use muster_messages::Operation::{self, *};
use muster_messages::request::Body;
use muster_messages::{
    ControlRequest, HistoryQuery, JobFilter, JobQuery, ReconfigureRequest, SourceQuery,
    SwitchRequest,
};
use muster_model::testing::{list, named};

use super::messages::{hello, killing, reconfigure, submit, switch, switching};
use super::{Cluster, NOTHING};
use crate::{ConfigSource, Event};

fn history(operations: &[Operation], names: &[&str]) -> Body {
    Body::History(HistoryQuery {
        operations: operations.iter().map(|it| (*it).into()).collect(),
        names: names.iter().map(ToString::to_string).collect(),
    })
}

fn locking(operation: Operation, lock: &str) -> Body {
    Body::Switch(SwitchRequest { lock: Some(lock.into()), ..switching(operation, "a") })
}

#[test]
fn a_closed_queue_takes_no_jobs_and_an_inactive_one_starts_none() {
    let mut cluster = Cluster::new();
    let (stream, _) = cluster.attend("a", hello("first", 0, &[], &[]));
    assert_eq!(cluster.ask("boss@head", switch(InactivateQueue, "")), ["normal"]);
    assert_eq!(cluster.ask("ann@a", submit("x")), ["job 1"]);
    assert_eq!(cluster.ask("boss@head", switch(CloseQueue, "normal all")), ["normal", "urgent"]);
    assert_eq!(cluster.ask("ann@a", submit("y")), ["Queue has been closed"]);
    assert_eq!(cluster.hear(stream), NOTHING);
    cluster.ask("boss@head", switch(ActivateQueue, "normal"));
    assert_eq!(cluster.hear(stream), ["start 1"]);
}

#[test]
fn a_queues_administrator_switches_only_that_queue() {
    let mut cluster = Cluster::new();
    let answer = cluster.ask("quinn@head", switch(CloseQueue, "all gone"));
    assert_eq!(answer, ["normal", "gone: No such queue", "urgent: User permission denied"]);
    assert_eq!(
        cluster.ask("quinn@a", switch(OpenQueue, "normal")),
        ["normal: User permission denied"]
    );
    assert_eq!(cluster.ask("quinn@head", switch(CloseHost, "a")), ["User permission denied"]);
    assert_eq!(cluster.ask("ann@a", history(&[], &[])), ["Configure 1", "quinn CloseQueue normal"]);
}

#[test]
fn a_host_opens_when_its_last_lock_is_off() {
    let mut cluster = Cluster::new();
    for lock in ["disk", "fan"] {
        cluster.ask("boss@head", locking(CloseHost, lock));
    }
    cluster.fail_over();
    let (stream, _) = cluster.attend("a", hello("first", 0, &[], &[]));
    cluster.ask("ann@a", submit("x"));
    assert_eq!(cluster.ask("boss@head", locking(OpenHost, "disk")), ["a", "a stays closed"]);
    assert_eq!(cluster.hear(stream), NOTHING);
    assert_eq!(cluster.ask("boss@head", locking(OpenHost, "fan")), ["a"]);
    assert_eq!(cluster.hear(stream), ["start 1"]);
    for bad in ["", "all", "a b"] {
        assert!(cluster.ask("boss@head", locking(CloseHost, bad))[0].starts_with("A lock ID is"));
    }
}

#[test]
fn a_lock_comes_off_only_where_it_is_and_a_retry_hears_the_same() {
    let mut cluster = Cluster::new();
    cluster.ask("boss@head", locking(CloseHost, "disk"));
    assert_eq!(cluster.ask("boss@head", locking(OpenHost, "fan")), ["a: No such lock <fan>"]);
    for _ in 0..2 {
        let call = cluster.send("boss@head", 7, locking(OpenHost, "disk"));
        assert_eq!(cluster.hear(call), ["a"]);
    }
    cluster.ask("boss@head", locking(CloseHost, "disk"));
    let all = SwitchRequest { lock: Some("disk".into()), ..switching(OpenHost, "all") };
    assert_eq!(cluster.ask("boss@head", Body::Switch(all.clone())), ["a"]);
    assert_eq!(cluster.ask("boss@head", Body::Switch(all)), ["all: No such lock <disk>"]);
}

#[test]
fn hosts_are_named_singly_or_by_group_and_found_so_in_the_history() {
    let mut cluster =
        Cluster::with(|config| config.hosts.groups = [(named("rack"), list("a b c"))].into());
    let answer = cluster.ask("boss@head", switch(CloseHost, "B rack c"));
    assert_eq!(answer, ["b", "a", "c: Bad host name, host group name or cluster name"]);
    assert_eq!(cluster.ask("boss@head", switch(CloseHost, "")), ["head"]);
    assert_eq!(cluster.ask("boss@head", switch(OpenHost, "all")), ["a", "b", "head"]);
    let of_a = cluster.ask("ann@a", history(&[OpenHost, CloseHost], &["A.example.com"]));
    assert_eq!(of_a, ["boss CloseHost a", "boss OpenHost a"]);
}

#[test]
fn a_retried_act_is_done_once_even_after_it_has_been_undone() {
    let mut cluster = Cluster::new();
    cluster.send("boss@head", 7, switch(CloseQueue, "normal"));
    cluster.confirm();
    cluster.fail_over();
    cluster.ask("boss@head", switch(OpenQueue, "normal"));
    let retry = cluster.send("boss@head", 7, switch(CloseQueue, "normal"));
    assert_eq!(cluster.hear(retry), ["normal"]);
    assert_eq!(cluster.ask("ann@a", submit("x")), ["job 1"]);
}

#[test]
fn a_start_that_an_act_has_made_stale_is_planned_again() {
    let mut cluster = Cluster::new();
    let (stream, _) = cluster.attend("a", hello("first", 0, &[], &[]));
    cluster.begin("ann@a", submit("x"));
    cluster.begin("boss@head", switch(CloseHost, "b"));
    cluster.commit();
    cluster.step(Event::Confirmed(u64::MAX));
    assert_eq!(cluster.hear(stream), ["start 1"]);
}

#[test]
fn the_jobs_of_a_removed_queue_can_still_be_listed_and_killed_by_its_name() {
    let (mut cluster, stream) = Cluster::running(4);
    cluster.ask("ann@a", submit("y"));
    let answer = cluster.reconfigure(|config| drop(config.queues.remove(0)));
    assert!(answer[1].starts_with("the queue normal is gone, but has jobs"), "{answer:?}");

    let filter = Some(JobFilter { queue: Some("normal".into()), ..JobFilter::default() });
    let listed =
        cluster.ask("ann@a", Body::Jobs(JobQuery { filter: filter.clone(), ..<_>::default() }));
    assert_eq!(listed[3..], ["1[4] Run", "2 Pend"]);
    let all = ControlRequest { filter, every_match: true, ..killing(&[]) };
    assert_eq!(cluster.ask("ann@a", Body::Control(all)), ["1 Accepted", "2 Accepted"]);
    assert_eq!(cluster.hear(stream).len(), 4);
}

#[test]
fn filters_take_groups_of_users_and_of_hosts() {
    let mut cluster = Cluster::with(|config| {
        config.users.groups = [(named("eng"), list("ann bob"))].into();
        config.hosts.groups = [(named("rack"), list("a")), (named("front"), list("head"))].into();
    });
    cluster.attend("a", hello("first", 0, &[], &[]));
    for caller in ["ann@a", "cid@a", "bob@a"] {
        cluster.ask(caller, submit("x"));
    }
    let mut listed = |host: &str| {
        let filter =
            JobFilter { user: Some("eng".into()), host: Some(host.into()), ..<_>::default() };
        cluster.ask("cid@a", Body::Jobs(JobQuery { filter: Some(filter), ..<_>::default() }))
    };
    assert_eq!(listed("rack"), ["1 Run", "3 Run"]);
    assert_eq!(listed("front"), NOTHING);
}

#[test]
fn a_rollback_reads_the_kept_files_and_an_idle_reconfiguration_is_only_noted() {
    let mut cluster = Cluster::new();
    cluster.reconfigure(|_| {});
    let second = (**cluster.master.state().configuration().unwrap()).clone();
    cluster.reconfigure(|config| config.queues.truncate(1));
    let rollback = |version| {
        Body::Reconfigure(ReconfigureRequest { rollback_to: Some(version), ..<_>::default() })
    };
    let refusal = "9: No such version of the configuration is kept";
    assert_eq!(cluster.ask("boss@head", rollback(9)), [refusal]);

    let call = cluster.begin("boss@head", rollback(2));
    let source = cluster.load(Ok(second.clone()));
    assert!(matches!(source, ConfigSource::Logged(kept) if kept.sources == second.sources));
    assert_eq!(cluster.hear(call), ["version 4"]);

    let call = cluster.begin("boss@head", reconfigure());
    cluster.load(Ok(second));
    assert_eq!(cluster.hear(call), ["version 4"]);
    assert_eq!(cluster.ask("ann@a", history(&[], &[]))[3..], ["boss Configure 4", "boss Recheck"]);
    let sources = Body::Sources(SourceQuery::default());
    assert_eq!(cluster.ask("ann@head", sources), ["User permission denied"]);
}

#[test]
fn the_administrator_of_licences_may_have_the_files_read_but_not_roll_back() {
    let mut cluster = Cluster::new();
    cluster.reconfigure(|config| config.licences.administrators = list("ann"));
    let rollback = ReconfigureRequest { rollback_to: Some(1), ..<_>::default() };
    assert_eq!(cluster.ask("ann@head", Body::Reconfigure(rollback)), ["User permission denied"]);
    for stranger in ["ann@a", "bob@head"] {
        assert_eq!(cluster.ask(stranger, reconfigure()), ["User permission denied"]);
    }
    let call = cluster.begin("ann@head", reconfigure());
    cluster.load(Ok((**cluster.master.state().configuration().unwrap()).clone()));
    assert_eq!(cluster.hear(call), ["version 2"]);
}
