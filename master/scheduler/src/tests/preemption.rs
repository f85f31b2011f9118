//! Who takes whose place.

use muster_model::testing::{list, named};
use muster_model::{Eviction, Fairshare, JobId, Load, Resource, Slots, Stretch};
use muster_state::testing::element;
use muster_state::{Command, Control};

use super::cluster::{AMPLE, Cluster, NOTHING, idle, licence, minutes};

fn preemptive(hosts: &[(&str, u32)]) -> Cluster {
    let mut cluster = Cluster::with_hosts(hosts);
    cluster.queue("urgent", |queue| queue.preemption.victims = list("all"));
    cluster
}

#[track_caller]
fn check(hosts: &[(&str, u32)], running: &[&str], preemptor: &str, expected: &[&str]) {
    let mut cluster = preemptive(hosts);
    cluster.configure(|config| {
        _ = config.parameters.preemption.resources.insert(Resource::FreeMemory)
    });
    cluster.run(running);
    cluster.submit(format!("-q urgent {preemptor}").trim());
    assert_eq!(cluster.schedule(), expected);
}

#[test]
fn a_victim_is_suspended_and_resumes_before_its_queues_pending_jobs() {
    let mut cluster = preemptive(&[("a", 1)]);
    cluster.run(&[""]);
    cluster.submit_all(&["-sp 9", "-q urgent", "-q urgent"]);
    assert_eq!(cluster.schedule(), ["suspend 1", "3 a:1"]);
    cluster.finish(3);
    assert_eq!(cluster.schedule(), ["4 a:1"]);
    cluster.finish(4);
    assert_eq!(cluster.schedule(), ["resume 1"]);
}

#[test]
fn a_preempted_jobs_slots_are_open_only_to_queues_that_may_preempt_it() {
    let mut cluster = preemptive(&[("a", 4)]);
    cluster.queue("high", |queue| queue.priority = 40);
    cluster.run(&["-n 4"]);
    cluster.submit_all(&["-q urgent", "-q high", "-q urgent -n 3"]);
    assert_eq!(cluster.schedule(), ["suspend 1", "2 a:1", "4 a:3"]);
    cluster.finish(4);
    assert_eq!(cluster.schedule(), NOTHING);
}

#[test]
fn either_sides_word_is_enough_and_only_against_a_lower_priority() {
    let mut cluster = Cluster::with_hosts(&[("a", 1)]);
    cluster.queue("peer", |queue| queue.preemption.victims = list("all"));
    cluster.run(&[""]);
    cluster.submit_all(&["-q peer", "-q urgent"]);
    assert_eq!(cluster.schedule(), NOTHING);
    cluster.queue("normal", |queue| queue.preemption.preemptors = list("all"));
    assert_eq!(cluster.schedule(), ["suspend 1", "3 a:1"]);
}

#[test]
fn the_fewest_victims_go_and_of_those_the_smallest() {
    let hosts = &[("a", 4), ("b", 4)];
    let mixed = &["-m a", "-m a", "-m a", "-m a", "-m b -n 3", "-m b"];
    check(hosts, mixed, "", &["suspend 4", "7 a:1"]);
    check(hosts, mixed, "-n 3", &["suspend 5", "7 b:3"]);
    check(hosts, mixed, "-n 4 -R span[hosts=1]", &["suspend 5", "suspend 6", "7 b:4"]);
    check(hosts, &["-m a -n 2", "-m a", "-m b -n 2", "-m b"], "-n 4", &["suspend 1", "5 a:3 b:1"]);
    check(hosts, &["-n 6"], "-n 2,8", &["2 b:2"]);
    check(hosts, &["-n 7"], "-n 9", &NOTHING);
    check(
        &[("a", 4)],
        &["-R rusage[mem=700]", "-R rusage[mem=100]", "-R rusage[mem=100]"],
        "-R rusage[mem=500]",
        &["suspend 1", "4 a:1"],
    );
}

#[test]
fn the_fewest_victims_are_found_among_many_hosts() {
    let names: Vec<_> = (10..40).map(|number| format!("h{number}")).collect();
    let mut cluster = preemptive(&names.iter().map(|name| (name.as_str(), 2)).collect::<Vec<_>>());
    cluster.submit_all(&["-n 2 -m h39", "-J x[1-58]"]);
    cluster.schedule();
    cluster.submit("-q urgent -n 2");
    assert_eq!(cluster.schedule(), ["suspend 1", "3 h39:2"]);
}

#[test]
fn the_preferred_queue_goes_first_and_then_the_lowest() {
    let mut cluster = preemptive(&[("a", 3)]);
    cluster.queue("middle", |queue| queue.priority = 20);
    cluster.queue("marked", |queue| queue.priority = 30);
    cluster.queue("urgent", |queue| queue.preemption.victims = list("normal middle marked+1"));
    cluster.run(&["-q middle", "", "-q marked"]);
    cluster.submit("-q urgent -J x[1-3]");
    assert_eq!(
        cluster.schedule(),
        ["suspend 3", "4[1] a:1", "suspend 2", "4[2] a:1", "suspend 1", "4[3] a:1"]
    );
    cluster.test.exit(element(JobId(4), 1), 0);
    assert_eq!(cluster.schedule(), ["resume 3"]);
}

#[test]
fn a_preemptor_waits_for_a_killed_victim_and_no_second_is_killed() {
    let mut cluster = preemptive(&[("a", 2), ("b", 2)]);
    cluster.queue("normal", |queue| queue.evictions.preemption = Eviction::Kill);
    cluster.run(&["-m a", "-m b -n 2"]);
    cluster.submit_all(&["-q urgent -n 2 -R span[hosts=1]", ""]);
    assert_eq!(cluster.schedule(), ["kill 1"]);
    assert_eq!(cluster.reasons(3), ["Waiting for preempted jobs to end"]);
    cluster.set_load("a", Some(idle()));
    assert_eq!(cluster.schedule(), NOTHING);
    cluster.finish(1);
    assert_eq!(cluster.schedule(), ["3 a:2"]);
}

#[test]
fn a_requeued_victim_goes_to_the_head_of_its_queue_and_is_at_last_immune() {
    let mut cluster = preemptive(&[("a", 1)]);
    cluster.queue("normal", |queue| {
        queue.evictions.preemption = Eviction::Requeue;
        queue.immunity.after_preemptions = Some(1);
    });
    cluster.submit_all(&["-R select[r1m>1]", ""]);
    assert_eq!(cluster.started(), [2]);
    cluster.set_load("a", Some(Load { run_queue_1m: 2.0, ..idle() }));
    cluster.submit("-q urgent");
    assert_eq!(cluster.schedule(), ["requeue 2"]);
    cluster.finish(2);
    assert_eq!(cluster.started(), [3]);
    cluster.finish(3);
    assert_eq!(cluster.started(), [2]);
    cluster.submit("-q urgent");
    assert_eq!(cluster.schedule(), NOTHING);
}

#[test]
fn some_jobs_are_spared() {
    check(&[("a", 1)], &["-x"], "", &NOTHING);
    check(&[("a", 1)], &["-sla gold"], "", &NOTHING);
    let mut cluster = preemptive(&[("a", 2)]);
    cluster.queue("normal", |queue| queue.immunity.before_end = Some(Stretch::Percent(10)));
    cluster.run(&["-W 200", "-W 100"]);
    cluster.wait(90);
    cluster.submit_all(&["-q urgent"; 2]);
    assert_eq!(cluster.schedule(), ["suspend 1", "3 a:1"]);
}

#[test]
fn a_preemptor_sits_out_its_delay() {
    let mut cluster = preemptive(&[("a", 1)]);
    cluster.queue("urgent", |queue| queue.preemption.delay = minutes(1));
    cluster.run(&[""]);
    cluster.submit("-q urgent");
    assert_eq!(cluster.schedule(), NOTHING);
    cluster.wait(1);
    assert_eq!(cluster.schedule(), ["suspend 1", "2 a:1"]);
}

#[test]
fn a_resource_is_preempted_only_if_it_is_listed_and_must_be_back_before_the_victim_resumes() {
    let mut cluster = preemptive(&[("a", 2), ("b", 2)]);
    cluster.configure(|config| _ = config.resources.insert(named("sim"), licence(1.0)));
    cluster.run(&["-m a -R rusage[sim=1]", "-m a"]);
    cluster.submit("-q urgent -m b -R rusage[sim=1]");
    assert_eq!(cluster.schedule(), NOTHING);
    cluster.configure(|config| {
        _ = config.parameters.preemption.resources.insert(Resource::Site(named("sim")))
    });
    assert_eq!(cluster.schedule(), ["suspend 1", "3 b:1"]);
    cluster.finish(3);
    assert_eq!(cluster.schedule(), ["resume 1"]);
}

#[test]
fn a_job_that_is_suspended_for_another_cause_still_counts_against_its_users_limit() {
    let mut cluster = preemptive(&[("a", 1)]);
    cluster.configure(|config| config.users.default.slots = Some(Slots(1)));
    cluster.run(&[""]);
    cluster.queue("normal", |queue| queue.run_windows = named("8-9"));
    cluster.submit_all(&["-q urgent", "-q urgent -u bob"]);
    assert_eq!(cluster.schedule(), ["suspend 1", "3 a:1"]);
}

#[test]
fn a_suspended_job_keeps_its_memory() {
    let mut cluster = preemptive(&[("a", 1)]);
    cluster.run(&["-R rusage[mem=700]"]);
    cluster.submit_all(&["-q urgent -R rusage[mem=500]", "-q urgent -R rusage[mem=300]"]);
    assert_eq!(cluster.schedule(), ["suspend 1", "3 a:1"]);
}

#[test]
fn a_preempted_job_leaves_its_users_limit_but_not_its_queues() {
    let mut cluster = preemptive(&[("a", 4)]);
    cluster.configure(|config| config.users.default.slots = Some(Slots(1)));
    cluster.queue("normal", |queue| queue.slot_limits.total = Some(Slots(1)));
    cluster.run(&[""]);
    cluster.submit_all(&["-q urgent", "-u bob"]);
    assert_eq!(cluster.schedule(), ["suspend 1", "2 a:1"]);
    assert_eq!(cluster.reasons(3), ["The queue has reached its job slot limit"]);
}

#[test]
fn what_a_victim_gave_back_is_gathered_for_it_once_it_has_its_slots_again() {
    let mut cluster = preemptive(&[("a", 1), ("b", 4)]);
    cluster.configure(|config| _ = config.resources.insert(named("sim"), licence(2.0)));
    cluster.run(&["-R rusage[sim=2]"]);
    cluster.submit_all(&["-q urgent -m a", "-J x[1-9] -R rusage[sim=1]"]);
    assert_eq!(cluster.schedule(), ["suspend 1", "2 a:1", "3[1] b:1", "3[2] b:1"]);
    cluster.finish(2);
    cluster.test.exit(element(JobId(3), 1), 0);
    assert_eq!(cluster.schedule(), NOTHING);
    let lacks = cluster.survey().lacks(element(JobId(1), 0));
    assert_eq!((&*lacks[0].title, lacks[0].holders[0].0), ("resource <sim>", element(JobId(3), 2)));
    cluster.test.exit(element(JobId(3), 2), 0);
    assert_eq!(cluster.schedule(), ["resume 1"]);
}

#[test]
fn a_victim_resumes_though_its_hosts_and_its_users_limit_have_shrunk_or_gone() {
    let mut cluster = preemptive(&[("a", 4), ("b", 1)]);
    cluster.run(&["-n 5"]);
    cluster.submit("-q urgent -m a -u bob");
    cluster.schedule();
    cluster.test.register("a", "first", 2);
    let request = cluster.test.request("root");
    cluster.test.apply(Command::Revoke { request, host: named("b") });
    cluster.set_load("b", None);
    cluster.configure(|config| config.users.default.slots = Some(Slots(1)));
    assert_eq!(cluster.schedule(), NOTHING);
    cluster.finish(2);
    assert_eq!(cluster.schedule(), ["resume 1"]);
}

#[test]
fn fairshare_across_queues_does_not_give_a_victims_place_back_to_its_owner() {
    let mut cluster = preemptive(&[("a", 1)]);
    let shares = super::order::fairshare("ann:10 bob:1")
        .map(|it| Fairshare { queues: vec![named("normal")], ..it });
    cluster.queue("urgent", |queue| queue.fairshare = shares);
    cluster.queue("normal", |queue| queue.evictions.preemption = Eviction::Kill);
    cluster.run(&[""]);
    cluster.submit_all(&["", "-q urgent -u bob"]);
    assert_eq!(cluster.schedule(), ["kill 1"]);
    cluster.finish(1);
    assert_eq!(cluster.schedule(), ["3 a:1"]);
}

#[test]
fn nothing_is_killed_while_enough_victims_are_ending_on_any_number_of_hosts() {
    let names: Vec<_> = (10..30).map(|number| format!("h{number}")).collect();
    let mut cluster = preemptive(&names.iter().map(|name| (name.as_str(), 2)).collect::<Vec<_>>());
    cluster.queue("normal", |queue| queue.evictions.preemption = Eviction::Kill);
    cluster.submit("-J x[1-40]");
    cluster.schedule();
    (1..=20).for_each(|index| cluster.test.control("ann", Control::Kill, element(JobId(1), index)));
    cluster.submit("-q urgent -J x[1-20]");
    assert_eq!(cluster.schedule(), NOTHING);
}

#[test]
fn a_token_is_not_taken_from_a_job_that_cannot_be_reached_or_is_killed_before_the_plan_applies() {
    let mut cluster = preemptive(&[("a", 1), ("b", 1)]);
    cluster.configure(|config| {
        config.resources.insert(named("sim"), licence(1.0));
        config.parameters.preemption.resources.insert(Resource::Site(named("sim")));
    });
    cluster.run(&["-R rusage[sim=1]"]);
    cluster.set_load("a", None);
    cluster.submit("-q urgent -m b -R rusage[sim=1]");
    assert_eq!(cluster.schedule(), NOTHING);

    cluster.set_load("a", Some(idle()));
    let plan = cluster.plan(AMPLE);
    assert_eq!(plan.len(), 2);
    cluster.test.control("ann", Control::Kill, element(JobId(1), 0));
    cluster.test.follow(plan);
    assert_eq!(cluster.schedule(), NOTHING);
    cluster.finish(1);
    assert_eq!(cluster.schedule(), ["2 b:1"]);
}

#[test]
fn a_job_past_its_estimate_is_not_near_its_end() {
    let mut cluster = preemptive(&[("a", 1)]);
    cluster.queue("normal", |queue| queue.immunity.before_end = Some(Stretch::Fixed(minutes(5))));
    cluster.run(&["-We 1"]);
    cluster.wait(2);
    cluster.submit("-q urgent");
    assert_eq!(cluster.schedule(), ["suspend 1", "2 a:1"]);
}
