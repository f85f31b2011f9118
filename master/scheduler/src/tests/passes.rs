//! What a pass admits, what it costs, and how it is cut into slices.

use std::time::Duration;

use muster_model::testing::named;
use muster_model::{JobId, Slots};
use muster_state::testing::{KEY, element};
use muster_state::{Act, Command, Switch};

use super::cluster::{Cluster, NOTHING, idle};
use crate::Budget;

#[test]
fn dependencies_and_array_limits_hold_jobs_back() {
    let mut cluster = Cluster::with_hosts(&[("a", 8)]);
    cluster.submit_all(&["-J x[1-3]%2", "-w 1", "-w 2"]);
    assert_eq!(cluster.schedule(), ["1[1] a:1", "1[2] a:1"]);
    assert_eq!(cluster.reasons(1), ["The job array has reached its running element limit"]);
    assert_eq!(cluster.reasons(2), ["Job dependency condition not satisfied"]);
    (1..=2).for_each(|index| cluster.test.exit(element(JobId(1), index), 0));
    assert_eq!(cluster.schedule(), ["1[3] a:1"]);
    cluster.test.exit(element(JobId(1), 3), 0);
    assert_eq!(cluster.schedule(), ["2 a:1"]);
    cluster.test.exit(element(JobId(2), 0), 1);
    assert_eq!(cluster.schedule(), NOTHING);
    assert_eq!(cluster.reasons(3), ["Dependency condition invalid or never satisfied"]);
}

#[test]
fn a_removed_queue_keeps_its_running_jobs_and_its_pending_ones_wait_for_it() {
    let mut cluster = Cluster::with_hosts(&[("a", 1)]);
    cluster.run(&["-q urgent"]);
    cluster.submit_all(&["-q urgent", ""]);
    cluster.configure(|config| _ = config.queues.pop());
    assert_eq!(cluster.schedule(), NOTHING);
    assert_eq!(cluster.reasons(2), ["The job's queue is no longer in the configuration"]);
    cluster.queue("urgent", |queue| queue.priority = 50);
    cluster.finish(1);
    assert_eq!(cluster.schedule(), ["2 a:1"]);
}

#[test]
fn an_inactive_queue_and_a_closed_host_start_nothing_but_a_closed_queue_does() {
    let mut cluster = Cluster::with_hosts(&[("a", 1)]);
    let switch = |switch| Act::Switch { queues: vec![named("normal")], switch };
    cluster.submit("");
    cluster.test.administer(switch(Switch::Close));
    cluster.test.administer(switch(Switch::Inactivate));
    cluster.test.administer(Act::Close { hosts: vec![named("a")], lock: String::new() });
    assert_eq!(cluster.schedule(), NOTHING);
    assert_eq!(cluster.reasons(1), ["The queue is inactivated by the administrator"]);
    cluster.test.administer(switch(Switch::Activate));
    assert_eq!(cluster.schedule(), NOTHING);
    assert_eq!(cluster.reasons(1), ["Closed by LSF administrator: 1"]);
    cluster.test.administer(Act::Open { hosts: vec![named("a")], lock: None });
    assert_eq!(cluster.schedule(), ["1 a:1"]);
}

#[test]
fn a_host_that_is_closed_in_the_middle_of_a_pass_gets_no_more() {
    let mut cluster = Cluster::with_hosts(&[("a", 4)]);
    cluster.submit("-J x[1-4]");
    while cluster.slice(Budget(1)).is_empty() {}
    cluster.test.administer(Act::Close { hosts: vec![named("a")], lock: String::new() });
    assert_eq!(cluster.schedule(), NOTHING);
}

#[test]
fn hosts_join_grow_and_leave() {
    let mut cluster = Cluster::with_hosts(&[("b", 1)]);
    cluster.submit("-J x[1-9]");
    assert_eq!(cluster.schedule(), ["1[1] b:1"]);
    cluster.test.register("b", "first", 2);
    assert_eq!(cluster.schedule(), ["1[2] b:1"]);
    cluster.test.apply(Command::Join { host: named("a"), key: KEY });
    cluster.test.register("a", "first", 1);
    cluster.set_load("a", Some(idle()));
    assert_eq!(cluster.schedule(), ["1[3] a:1"]);
    let request = cluster.test.request("root");
    cluster.test.apply(Command::Revoke { request, host: named("b") });
    assert_eq!(cluster.schedule(), NOTHING);
    assert_eq!(cluster.test.state.hosts().holding(&named("a")).running_slots, Slots(1));
}

#[test]
fn a_host_pauses_between_two_starts() {
    let mut cluster = Cluster::with_hosts(&[("a", 4)]);
    cluster.configure(|config| config.parameters.accept_interval = Duration::from_mins(1));
    cluster.queue("urgent", |queue| queue.accept_interval = Some(Duration::ZERO));
    cluster.submit("-J x[1-2]");
    assert_eq!(cluster.schedule(), ["1[1] a:1"]);
    assert_eq!(cluster.reasons(1), ["Just started a job recently: 1"]);
    cluster.run(&["-q urgent"]);
    cluster.wait(1);
    assert_eq!(cluster.schedule(), ["1[2] a:1"]);
}

#[test]
fn a_pass_costs_by_buckets_and_not_by_jobs() {
    let mut cluster = Cluster::with_hosts(&[("a", 2)]);
    cluster.submit_all(&["-n 3"; 1000]);
    cluster.schedule();
    cluster.submit("");
    assert_eq!(cluster.slice(Budget(100)).len(), 1);
}

#[test]
fn what_is_freed_during_a_pass_goes_to_the_highest_priority() {
    let mut cluster = Cluster::with_hosts(&[("a", 5)]);
    cluster.run(&["-n 3"]);
    cluster.submit_all(&["-q urgent -n 3", "-J x[1-9]"]);
    while cluster.slice(Budget(1)).is_empty() {}
    cluster.finish(1);
    assert_eq!(cluster.schedule(), ["3[2] a:1", "2 a:3"]);
}
