//! Limits, and guaranteed pools.

use muster_model::testing::{list, named};
use muster_model::{
    Amount, Bound, Consumers, Counted, Guarantee, Limit, Loans, Number, Origin, Portion,
    Reservation, Resource, SlotLimits, Slots, UserLimits,
};
use muster_state::Act;

use super::cluster::{Cluster, NOTHING, licence, minutes};

fn farm() -> Cluster {
    Cluster::with_hosts(&[("a", 4), ("b", 4), ("c", 4)])
}

pub(super) fn section(counted: Counted, most: u64) -> Limit {
    let caps = vec![(counted, Bound::Fixed(Amount(most)))];
    Limit { caps, ..Limit::new("cap".into(), Origin::Section) }
}

fn with_limit(limit: Limit) -> Cluster {
    let mut cluster = farm();
    cluster.configure(|config| config.limits.push(limit));
    cluster
}

pub(super) fn guarantee(counted: Counted, portion: Portion, loans: Option<Loans>) -> Guarantee {
    let owners = vec![(named("gold"), portion)];
    Guarantee { name: "pool".into(), counted, hosts: list("all"), select: None, owners, loans }
}

#[test]
fn each_of_a_queues_limits_holds_and_has_lsfs_words() {
    let none = SlotLimits::default();
    for (limits, starts, reason) in [
        (
            SlotLimits { total: Some(Slots(5)), ..none },
            5,
            "The queue has reached its job slot limit",
        ),
        (
            SlotLimits { per_user: Some(Slots(2)), ..none },
            4,
            "User has reached the per-user job slot limit of the queue",
        ),
        (
            SlotLimits { per_host: Some(Slots(1)), ..none },
            3,
            "Queue's per-host job slot limit reached: 3",
        ),
        (
            SlotLimits { per_processor: Some(Number(0.3)), ..none },
            6,
            "Queue's per-CPU job slot limit reached: 3",
        ),
    ] {
        let mut cluster = farm();
        cluster.queue("normal", |queue| queue.slot_limits = limits);
        cluster.submit_all(&["-J x[1-20]", "-u bob -J x[1-20]"]);
        assert_eq!(cluster.started().len(), starts);
        assert_eq!(cluster.reasons(2), [reason]);
        cluster.run(&["-q urgent"]);
    }
}

#[test]
fn the_limits_of_users_groups_and_hosts_hold_together() {
    let mut cluster = farm();
    let slots = |most| UserLimits { slots: Some(Slots(most)), ..UserLimits::default() };
    cluster.configure(|config| {
        config.users.groups.insert(named("eng"), list("ann bob"));
        config.users.of_groups.insert(named("eng"), slots(3));
        config.users.of_users.insert(named("cid"), slots(9));
        config.users.default = slots(2);
        config.hosts.default.as_mut().unwrap().user_slots = Some(Slots(1));
    });
    cluster.submit_all(&["-J x[1-9]", "-u bob -J x[1-9]", "-u cid -J x[1-9]"]);
    assert_eq!(cluster.started(), [1, 1, 2, 3, 3, 3]);
    assert_eq!(cluster.reasons(1)[1], "The user has reached his/her job slot limit");
    assert_eq!(cluster.reasons(2), ["One of the user's groups has reached its job slot limit"]);
    assert_eq!(cluster.reasons(3), ["Host's per-user job slot limit reached: 3"]);
}

#[test]
fn a_section_counts_only_the_jobs_that_match_all_its_consumers() {
    let mut cluster = with_limit(Limit {
        users: Consumers::Each(list("all ~lead")),
        projects: Consumers::Together(list("chip")),
        ..section(Counted::Slots, 2)
    });
    cluster.submit_all(&[
        "-P chip -n 1,9",
        "-P chip",
        "-P chip -u bob -n 2",
        "-P chip -u lead -n 3",
        "-n 3",
    ]);
    assert_eq!(cluster.schedule(), ["1 a:2", "3 b:2", "4 c:3", "5 a:2 b:1"]);
    assert_eq!(
        cluster.reasons(2),
        ["Resource (slots) limit has been reached (Limit Name: cap, Limit Value: 2)"]
    );
    let survey = cluster.survey();
    let lines: Vec<_> = survey
        .counters()
        .iter()
        .map(|it| (it.user.unwrap().to_string(), it.used.0, it.most.0))
        .collect();
    assert_eq!(lines, [("ann".into(), 2, 2), ("bob".into(), 2, 2)]);
}

#[test]
fn a_limit_on_some_hosts_sends_the_rest_of_a_job_to_others() {
    let mut cluster =
        with_limit(Limit { hosts: Consumers::Together(list("a b")), ..section(Counted::Slots, 5) });
    cluster.submit("-n 8");
    assert_eq!(cluster.schedule(), ["1 a:4 b:1 c:3"]);
}

#[test]
fn a_limit_of_jobs_counts_a_wide_job_once() {
    let mut cluster = with_limit(section(Counted::Jobs, 2));
    cluster.submit_all(&["-n 9", "", ""]);
    assert_eq!(cluster.started(), [1, 2]);
}

#[test]
fn a_limit_of_memory_counts_what_was_asked_for_also_past_its_duration() {
    let caps = vec![(Counted::Resource(Resource::FreeMemory), Bound::Percent(Number(50.0)))];
    let mut cluster = with_limit(Limit {
        hosts: Consumers::Each(list("all")),
        caps,
        ..section(Counted::Slots, 0)
    });
    cluster.submit("-J x[1-9] -R rusage[mem=300:duration=1]");
    assert_eq!(cluster.started().len(), 3);
    cluster.wait(2);
    assert_eq!(cluster.schedule(), NOTHING);
}

#[test]
fn a_user_holds_no_more_hosts_than_their_cap() {
    let mut cluster = farm();
    cluster.configure(|config| config.users.default.hosts = Some(2));
    cluster.submit_all(&["-n 9", "-J x[1-12]"]);
    assert_eq!(cluster.started(), [2; 8]);
    assert_eq!(
        cluster.reasons(2),
        ["Job slot limit reached: 2", "The user has reached his/her limit of hosts: 1"]
    );
    cluster.run(&["-u bob"]);
}

#[test]
fn under_a_cap_on_hosts_a_wide_job_passes_over_hosts_that_are_too_small() {
    let mut cluster = Cluster::with_hosts(&[("a", 1), ("b", 2), ("c", 4)]);
    cluster.configure(|config| config.users.default.hosts = Some(2));
    cluster.submit("-n 6");
    assert_eq!(cluster.schedule(), ["1 c:4 b:2"]);
}

#[test]
fn a_lowered_limit_stops_no_job_but_starts_none() {
    let mut cluster = farm();
    cluster.run(&["", "", ""]);
    cluster.configure(|config| config.limits.push(section(Counted::Slots, 2)));
    cluster.submit("");
    cluster.finish(1);
    assert_eq!(cluster.schedule(), NOTHING);
    cluster.finish(2);
    assert_eq!(cluster.started(), [4]);
}

#[test]
fn a_guarantee_is_kept_free_for_its_owner_and_goes_by_the_hosts_that_are_up() {
    let mut cluster = farm();
    cluster.configure(|config| {
        config.guarantees.push(guarantee(Counted::Slots, Portion::Fixed(Amount(3)), None))
    });
    cluster.set_load("c", None);
    cluster.submit("-J x[1-20]");
    assert_eq!(cluster.started().len(), 5);
    assert_eq!(
        cluster.reasons(1)[1],
        "Resources are kept for the owners of guaranteed pool <pool>: 2"
    );
    cluster.run(&["-sla gold -n 3"]);
}

#[test]
fn an_idle_guarantee_is_lent_only_as_the_loan_policy_says() {
    let mut cluster = farm();
    let loans =
        Loans { queues: list("urgent"), longest: Some(minutes(10)), closes_on_demand: true };
    let pool = guarantee(Counted::Slots, Portion::Percent(Number(100.0)), Some(loans));
    cluster.configure(|config| config.guarantees.push(pool));
    cluster.submit_all(&["-W 5", "-q urgent", "-q urgent -W 11", "-q urgent -W 10"]);
    assert_eq!(cluster.started(), [4]);
    cluster.submit_all(&["-sla gold -n 12", "-q urgent -W 10"]);
    assert_eq!(cluster.schedule(), NOTHING);
    cluster.finish(4);
    assert_eq!(cluster.started(), [5]);
}

#[test]
fn the_jobs_of_an_open_reservation_that_is_over_keep_to_guarantees() {
    let mut cluster = farm();
    cluster.configure(|config| {
        config.guarantees.push(guarantee(Counted::Slots, Portion::Fixed(Amount(10)), None))
    });
    let open = Reservation { is_open: true, ..super::reservations::reservation(1, 10, 20) };
    cluster.test.administer(Act::Reserve(open.into()));
    cluster.submit("-U r -J x[1-9]");
    cluster.wait(20);
    assert_eq!(cluster.started().len(), 2);
}

#[test]
fn whole_hosts_and_resources_can_be_guaranteed_too() {
    let mut cluster = farm();
    cluster.configure(|config| {
        config.guarantees.push(guarantee(Counted::Hosts, Portion::Fixed(Amount(1)), None))
    });
    cluster.submit_all(&["-sla gold", "-J x[1-20]"]);
    assert_eq!(cluster.started().len(), 9);
    cluster.run(&["-sla gold -n 3"]);

    let mut cluster = farm();
    let sim = Counted::Resource(Resource::Site(named("sim")));
    cluster.configure(|config| {
        config.resources.insert(named("sim"), licence(4.0));
        config.guarantees.push(guarantee(sim, Portion::Percent(Number(50.0)), None));
    });
    cluster.submit_all(&["-J x[1-9] -R rusage[sim=1]", "-sla gold -J x[1-9] -R rusage[sim=1]", ""]);
    assert_eq!(cluster.started(), [1, 1, 2, 2, 3]);
}
