//! What slaves are told of suspensions and of ELIMs, and what they say of their resources.

use muster_messages::control_request::{Action, Resume};
use muster_messages::request::Body;
use muster_messages::{Cause, ControlRequest, Load, SiteValue, Submission, report};
use muster_model::testing::{list, named};
use muster_model::{ClusterConfig, Eviction, List, Pool, ResourceConfig, ResourceKind, bounds};

use super::Cluster;
use super::messages::{exited, hello, killing, submission};
use crate::{CallId, Event};

/// Job 1 fills `a`, and job 2, which is urgent, wants all of it.
fn preempting(eviction: Eviction) -> (Cluster, CallId) {
    let mut cluster = Cluster::with(|config| {
        config.queues[0].evictions.preemption = eviction;
        config.queues[1].preemption.victims = List::all();
    });
    let (stream, _) = cluster.attend("a", hello("first", 0, &[], &[]));
    for queue in ["normal", "urgent"] {
        let job = Submission { queues: vec![queue.into()], min_slots: Some(4), ..submission("x") };
        cluster.admit("ann@a", job).unwrap();
    }
    (cluster, stream)
}

#[test]
fn a_suspension_and_its_end_both_reach_a_slave_that_was_away() {
    let (mut cluster, stream) = preempting(Eviction::Suspend);
    assert_eq!(cluster.hear(stream), ["start 1", "start 2", "suspend 1"]);
    assert_eq!(cluster.jobs(), ["1 Ssusp", "2 Run"]);
    let resume = ControlRequest { action: Some(Action::Resume(Resume {})), ..killing(&[(1, "")]) };
    assert_eq!(cluster.ask("ann@a", Body::Control(resume)), ["1 SystemSuspended"]);

    cluster.fail_over();
    let (stream, orders) = cluster.attend("a", hello("first", 2, &[1, 2], &[]));
    assert_eq!(orders, ["suspend 1"]);
    cluster.pass(1);
    cluster.report(stream, exited(2, 0));
    assert_eq!(cluster.hear(stream), ["forget 2", "run 1"]);
    cluster.fail_over();
    assert_eq!(cluster.attend("a", hello("first", 2, &[1], &[])).1, ["run 1"]);
}

#[test]
fn a_job_that_is_killed_to_be_requeued_pends_again() {
    let (mut cluster, stream) = preempting(Eviction::Requeue);
    assert_eq!(cluster.hear(stream), ["start 1", "kill 1"]);
    let report::Body::Results(mut results) = exited(1, 130) else { unreachable!() };
    results.results[0].cause = Cause::Killed.into();
    cluster.report(stream, report::Body::Results(results));
    cluster.settle();
    assert_eq!(cluster.jobs(), ["1 Pend", "2 Run"]);
}

/// Each host has its own `scratch`, and all share `licences`, which `a` reports, or else `b`.
fn with_elims(config: &mut ClusterConfig) {
    let dynamic = |is_shared, reporters| ResourceConfig {
        interval: Some(bounds::HEARTBEAT),
        pools: vec![Pool { hosts: list("a b"), is_shared, value: None, reporters }],
        ..ResourceConfig::new(ResourceKind::Numeric)
    };
    config.resources.insert(named("scratch"), dynamic(false, Vec::new()));
    config.resources.insert(named("licences"), dynamic(true, vec![named("a"), named("b")]));
    config.parameters.master_hosts = vec![named("b")];
}

fn samplings(cluster: &mut Cluster) -> Vec<(CallId, String)> {
    cluster.settle();
    let role = |is_master| if is_master { " as master" } else { "" };
    cluster
        .samplings
        .drain(..)
        .map(|(call, it)| (call, it.resources.join(" ") + role(it.is_master)))
        .collect()
}

#[test]
fn a_shared_resource_is_asked_of_the_first_reporter_that_is_up() {
    let mut cluster = Cluster::with(with_elims);
    let (b, _) = cluster.attend("b", hello("first", 0, &[], &[]));
    assert_eq!(samplings(&mut cluster), [(b, "licences scratch as master".into())]);
    let (a, _) = cluster.attend("a", hello("first", 0, &[], &[]));
    assert_eq!(
        samplings(&mut cluster),
        [(a, "licences scratch".into()), (b, "scratch as master".into())]
    );
    cluster.step(Event::Gone(a));
    assert_eq!(samplings(&mut cluster), [(b, "licences scratch as master".into())]);

    cluster.reconfigure(|config| config.queues.truncate(1));
    assert_eq!(samplings(&mut cluster), []);
    cluster.reconfigure(|config| drop(config.resources.remove("scratch")));
    assert_eq!(samplings(&mut cluster), [(b, "licences as master".into())]);
}

#[test]
fn a_value_counts_only_if_it_is_of_its_resources_kind() {
    let mut cluster = Cluster::with(with_elims);
    let (stream, _) = cluster.attend("a", hello("first", 0, &[], &[]));
    let job = Submission { requirements: vec!["scratch>5".into()], ..submission("x") };
    cluster.admit("ann@a", job).unwrap();
    for (value, state) in [("lots", "1 Pend"), ("inf", "1 Pend"), ("5", "1 Pend"), ("5.5", "1 Run")]
    {
        let site = vec![SiteValue { name: "scratch".into(), value: value.into() }];
        cluster.report(stream, report::Body::Load(Load { site, ..Load::default() }));
        cluster.settle();
        assert_eq!(cluster.jobs(), [state], "{value}");
    }
}

#[test]
fn a_hosts_own_resources_are_logged_within_bounds() {
    let mut cluster = Cluster::new();
    let mut claim = |name_bytes, value_bytes, count| {
        let mut hello = hello("first", 0, &[], &[]);
        let resource = SiteValue { name: "n".repeat(name_bytes), value: "1".repeat(value_bytes) };
        hello.facts.as_mut().unwrap().resources = vec![resource; count];
        cluster.attend("a", hello).1.concat()
    };
    assert_eq!([claim(129, 1, 1), claim(1, 4097, 1), claim(1, 1, 1025)], ["invalid"; 3]);
    assert_eq!(claim(128, 4096, 1024), "");
    assert_eq!(cluster.master.state().hosts().life(&named("a")).unwrap().facts.resources.len(), 1);
}
