//! Slot and memory reservation, and backfill.

use std::time::Duration;

use muster_model::testing::list;
use muster_model::{Earmarking, Slots};

use super::cluster::{Cluster, NOTHING, idle, minutes};

pub(super) fn earmarking(covers_resources: bool) -> Option<Earmarking> {
    Some(Earmarking { longest: Duration::from_hours(10_000), covers_resources })
}

/// `urgent` has earmarks, `normal` backfills, and `plain` does neither.
fn farm(hosts: &[(&str, u32)]) -> Cluster {
    let mut cluster = Cluster::with_hosts(hosts);
    cluster.queue("urgent", |queue| queue.earmarking = earmarking(false));
    cluster.queue("normal", |queue| queue.backfills = true);
    cluster.queue("plain", |_| {});
    cluster
}

#[test]
fn a_wide_job_gathers_slots_as_they_come_free() {
    let mut cluster = farm(&[("a", 2), ("b", 2)]);
    cluster.run(&[""; 4]);
    cluster.submit_all(&["-q urgent -n 3", "-W 1"]);
    cluster.finish(2);
    assert_eq!(cluster.schedule(), NOTHING);
    assert_eq!(cluster.earmarks(), ["5 has b:1"]);
    assert_eq!(
        cluster.reasons(6),
        ["Job slot limit reached: 1", "Job slots are reserved for another pending job: 1"]
    );
    cluster.finish(1);
    assert_eq!(cluster.schedule(), NOTHING);
    assert_eq!(cluster.earmarks(), ["5 has a:1 b:1"]);
    cluster.finish(3);
    assert_eq!(cluster.schedule(), ["5 a:2 b:1"]);
    assert_eq!(cluster.earmarks(), NOTHING);
}

#[test]
fn only_a_job_that_must_end_in_time_backfills() {
    let mut cluster = farm(&[("a", 8)]);
    cluster.run(&["-n 6 -W 60"]);
    cluster.submit_all(&["-q urgent -n 8", "-W 61", "", "-We 5", "-q plain -W 5", "-W 60"]);
    assert_eq!(cluster.schedule(), ["7 a:1 backfilled"]);
    assert_eq!(cluster.earmarks(), ["2 has a:1 until 60"]);
    cluster.wait(60);
    cluster.submit("-W 1");
    assert_eq!(cluster.schedule(), NOTHING);
    [1, 7].into_iter().for_each(|job| cluster.finish(job));
    assert_eq!(cluster.schedule(), ["2 a:8"]);
}

#[test]
fn on_a_large_farm_a_plan_moves_only_when_its_hosts_cannot_hold_it() {
    let names: Vec<_> = (0..501).map(|number| format!("h{number:03}")).collect();
    let mut cluster = farm(&Vec::from_iter(names.iter().map(|name| (name.as_str(), 2))));
    cluster.run(&["-n 998", "-n 2 -W 60", "-n 2 -W 90"]);
    cluster.submit("-q urgent -n 2");
    let loads = [Some(idle()), None, Some(idle())];
    for (load, minute) in loads.into_iter().zip([60, 90, 90]) {
        cluster.set_load("h499", load);
        assert_eq!(cluster.schedule(), NOTHING);
        assert_eq!(cluster.earmarks(), [format!("4 has until {minute}")]);
    }
    cluster.finish(2);
    assert_eq!(cluster.schedule(), ["4 h499:2"]);
}

#[test]
fn a_search_that_finds_no_slot_does_not_speak_for_a_shorter_or_a_narrower_job() {
    let mut cluster = farm(&[("a", 8), ("b", 8)]);
    cluster.run(&["-n 6 -W 60", "-n 7 -W 60 -R span[hosts=1]"]);
    cluster.submit_all(&["-q urgent -n 16", "-W 61", "-n 3 -W 60 -R span[hosts=1]", "-n 3 -W 60"]);
    assert_eq!(cluster.started(), [6]);
}

#[test]
fn any_job_may_have_what_the_wide_one_will_not_need() {
    let mut cluster = farm(&[("a", 8)]);
    cluster.run(&["-n 3 -W 30", "-n 2 -W 90"]);
    cluster.submit_all(&["-q urgent -n 5", "-q plain", "-q plain"]);
    assert_eq!(cluster.schedule(), ["4 a:1"]);
    assert_eq!(cluster.earmarks(), ["3 has a:2 until 30"]);
}

#[test]
fn a_second_earmark_is_planned_behind_the_first_or_in_the_gap_before_it() {
    let mut cluster = farm(&[("a", 8)]);
    cluster.queue("urgent", |queue| queue.backfills = true);
    cluster.run(&["-n 4 -W 10", "-n 4 -W 60"]);
    cluster.submit_all(&["-q urgent -n 8 -W 30", "-q urgent -n 4 -W 51", "-q urgent -n 4 -W 50"]);
    assert_eq!(cluster.schedule(), NOTHING);
    assert_eq!(cluster.earmarks(), ["3 has until 60", "4 has until 90", "5 has until 10"]);
    cluster.configure(|config| config.parameters.earmark_depth = 1);
    cluster.schedule();
    assert_eq!(cluster.earmarks(), ["3 has until 60"]);
}

#[test]
fn an_estimate_that_has_been_passed_promises_nothing() {
    let mut cluster = farm(&[("a", 2)]);
    cluster.run(&["-We 10"]);
    cluster.submit("-q urgent -n 2");
    cluster.schedule();
    assert_eq!(cluster.earmarks(), ["2 has a:1 until 10"]);
    cluster.wait(10);
    cluster.schedule();
    assert_eq!(cluster.earmarks(), ["2 has a:1"]);
}

#[test]
fn an_earmark_that_expires_lets_others_in_and_begins_again() {
    let mut cluster = farm(&[("a", 3)]);
    cluster.queue("urgent", |queue| queue.earmarking.as_mut().unwrap().longest = minutes(20));
    cluster.run(&[""]);
    cluster.submit_all(&["-q urgent -n 3", "-q urgent -n 3", ""]);
    assert_eq!(cluster.schedule(), NOTHING);
    cluster.wait(20);
    assert_eq!(cluster.schedule(), ["4 a:1"]);
    assert_eq!(cluster.earmarks(), ["2 has a:1"]);
}

#[test]
fn only_resource_reserve_keeps_memory_and_serves_serial_jobs() {
    for (covers_resources, expected) in [(false, &["3 a:1", "4 a:1"][..]), (true, &["4 a:1"])] {
        let mut cluster = farm(&[("a", 8)]);
        cluster.queue("urgent", |queue| queue.earmarking = earmarking(covers_resources));
        cluster.run(&["-R rusage[mem=600]"]);
        cluster.submit_all(&["-q urgent -R rusage[mem=900]", "-R rusage[mem=200]", ""]);
        assert_eq!(cluster.schedule(), expected);
    }
}

#[test]
fn a_job_that_waits_for_a_limit_gathers_that_and_leaves_no_host_idle() {
    let mut cluster = farm(&[("a", 4)]);
    cluster.queue("urgent", |queue| queue.slot_limits.total = Some(Slots(3)));
    cluster.run(&["-q urgent"]);
    cluster.submit_all(&["-q urgent -n 3", "-q urgent", "-n 3"]);
    assert_eq!(cluster.schedule(), ["4 a:3"]);
}

#[test]
fn a_job_that_could_never_run_keeps_nothing() {
    let mut cluster = farm(&[("a", 4)]);
    cluster.submit_all(&["-q urgent -n 5", "-q plain -n 4"]);
    assert_eq!(cluster.schedule(), ["2 a:4"]);
    assert_eq!(cluster.earmarks(), NOTHING);
}

#[test]
fn an_exclusive_job_has_a_host_drained_for_it() {
    let mut cluster = farm(&[("a", 2), ("b", 2)]);
    cluster.run(&["", ""]);
    cluster.submit_all(&["-q urgent -x", "-J x[1-2]"]);
    assert_eq!(cluster.schedule(), ["4[1] b:1"]);
    cluster.finish(1);
    assert_eq!(cluster.schedule(), ["3 a:1"]);
}

#[test]
fn a_preemptor_does_not_suspend_a_job_whose_end_an_earmark_waits_for() {
    let mut cluster = farm(&[("a", 2)]);
    cluster.queue("high", |queue| (queue.priority, queue.preemption.victims) = (40, list("all")));
    cluster.run(&["-n 2 -W 60"]);
    cluster.submit_all(&["-q urgent -x", "-q high -W 5"]);
    cluster.queue("high", |queue| queue.backfills = true);
    assert_eq!(cluster.schedule(), NOTHING);
    assert_eq!(cluster.earmarks(), ["2 has until 60"]);
}

#[test]
fn fairshare_does_not_pass_a_job_that_has_begun_to_gather() {
    let mut cluster = farm(&[("a", 3)]);
    cluster.queue("urgent", |queue| queue.fairshare = super::order::fairshare("ann:1 bob:100"));
    cluster.run(&[""]);
    cluster.submit("-q urgent -n 3");
    cluster.schedule();
    cluster.submit("-q urgent -u bob");
    assert_eq!(cluster.schedule(), NOTHING);
}
