//! The resource language, `-m` and `-x`.

use std::time::Duration;

use muster_model::requirement::{Expression, Subject};
use muster_model::testing::{list, named};
use muster_model::{Load, Number, Pool, ResourceConfig, ResourceKind, Value};

use super::cluster::{Cluster, NOTHING, idle, licence, megabytes, written};

/// `a` and `b` stand in one rack, and `c` and `d` in another. `b` and `d` are `big`.
fn racks() -> Cluster {
    let mut cluster = Cluster::with_hosts(&[("a", 1), ("b", 3), ("c", 4), ("d", 4)]);
    cluster.resource(
        "rack",
        ResourceKind::String,
        &[("a", "x"), ("b", "x"), ("c", "y"), ("d", "y")],
    );
    cluster.resource("big", ResourceKind::Boolean, &[("b", "1"), ("d", "1")]);
    for (host, free) in [("a", 400), ("b", 300), ("c", 900), ("d", 200)] {
        cluster.set_load(host, Some(Load { free_memory: megabytes(free), ..idle() }));
    }
    cluster
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (options, expected) in cases {
        let mut cluster = racks();
        cluster.submit(options);
        assert_eq!(cluster.schedule().concat().trim_start_matches("1 "), *expected, "{options}");
    }
}

#[test]
fn spans_and_ranges_shape_the_shares() {
    check(&[
        ("-n 2,100", "a:1 b:3 c:4 d:4"),
        ("-n 2 -R span[hosts=1]", "b:2"),
        ("-n 2,9 -R span[hosts=1]", "c:4"),
        ("-n 7 -R span[ptile=2]", "b:2 c:2 d:2 a:1"),
        ("-n 8 -R span[ptile=2]", ""),
        ("-n 2 -R span[ptile=8]", "b:2"),
        ("-n 6 -R span[ptile='!']", "a:1 b:3 c:2"),
        ("-n 8 -R span[block=2]", "b:2 c:4 d:2"),
        ("-n 8 -R span[stripe]", "a:1 b:3 c:2 d:2"),
        ("-n 8 -R span[stripe=2]", ""),
    ]);
}

#[test]
fn a_tile_may_go_by_the_hosts_type() {
    for (tiles, expected) in [("wide:2", "1 a:1 b:1 c:2 d:1"), ("'!',wide:1", "1 a:1 b:3 c:1")] {
        let mut cluster = racks();
        cluster.configure(|config| {
            config.hosts.listed.get_mut("c").unwrap().host_type = Some("WIDE".into())
        });
        cluster.submit(&format!("-n 5 -R span[ptile={tiles}]"));
        assert_eq!(cluster.schedule(), [expected]);
    }
}

#[test]
fn stripes_cost_by_hosts_and_not_by_slots() {
    let mut cluster = Cluster::with_hosts(&[("a", 9_000_000), ("b", 9_000_000), ("c", 1)]);
    cluster.submit_all(&["-n 10000000 -R span[stripe]", ""]);
    assert_eq!(cluster.slice(crate::Budget(500)).len(), 2);
}

#[test]
fn select_order_and_preferences_choose_the_host() {
    check(&[
        ("-R select[big]", "b:1"),
        ("-R select[status==ok && big]", "b:1"),
        ("-R select[status!=ok]", ""),
        ("-R select[rack==y && !big]", "c:1"),
        ("-R select[mem>350 && ncpus>1]", "c:1"),
        ("-R order[mem]", "c:1"),
        ("-R order[-mem]", "d:1"),
        ("-R order[ncpus:-mem]", "d:1"),
        ("-m b c", "b:1"),
        ("-n 5 -m b d+1", "d:4 b:1"),
        ("-n 6 -m a+2 others+1 c -R order[-mem]", "a:1 d:4 b:1"),
    ]);
}

#[test]
fn same_alternatives_and_compounds_are_placed_whole_or_not_at_all() {
    check(&[
        ("-n 4 -R same[rack]", "a:1 b:3"),
        ("-n 5 -R same[rack]", "c:4 d:1"),
        ("-n 9 -R same[rack]", ""),
        ("-R {select[mem>950]} || {select[big]}", "b:1"),
        ("-R rusage[mem=950 || mem=800]", "c:1"),
        ("-n 5 -R 1*{select[mem>800]} + 4*{select[big]}", "c:1 b:3 d:1"),
        ("-n 4 -R 2*{select[big]} + 2*{select[big]}", "b:2 b:1 d:1"),
        ("-n 3 -R {1*{select[big]} + 2*{select[!big]}} same[rack]", "d:1 c:2"),
        ("-n 8 -R 1*{select[ncpus>1]} + 7*{select[big]}", "c:1 b:3 d:4"),
        ("-R {select[mem>950]} || {1*{select[big]} + {select[mem>950]}}", ""),
        ("-n 9 -R 1*{select[!big]} + 8*{select[big]}", ""),
    ]);
}

#[test]
fn an_alternative_with_a_delay_is_tried_once_the_job_has_waited() {
    let mut cluster = racks();
    cluster.submit("-R {select[mem>950]} || {select[big]}@10");
    cluster.wait(9);
    assert_eq!(cluster.schedule(), NOTHING);
    cluster.wait(1);
    assert_eq!(cluster.schedule(), ["1 b:1"]);
}

#[test]
fn a_queue_ranks_hosts_by_its_own_formula_where_the_job_leaves_a_tie() {
    let mut cluster = racks();
    let formula = Expression::parse("1000 * big + mem", Subject::Host, cluster.config()).unwrap();
    cluster.queue("normal", |queue| queue.host_rank = written(formula));
    cluster.submit_all(&["", "-R order[ncpus]"]);
    assert_eq!(cluster.schedule(), ["1 b:1", "2 d:1"]);
}

#[test]
fn serial_jobs_spread_over_the_hosts() {
    let mut cluster = Cluster::with_hosts(&[("a", 2), ("b", 2)]);
    cluster.set_load("a", Some(Load { run_queue_15s: 3.0, ..idle() }));
    cluster.submit("-J x[1-3]");
    assert_eq!(cluster.schedule(), ["1[1] b:1", "1[2] a:1", "1[3] b:1"]);
}

#[test]
fn allotted_memory_is_counted_once_whether_or_not_it_is_in_use() {
    let mut cluster = Cluster::with_hosts(&[("a", 8)]);
    let load = |free, in_use| Load {
        free_memory: megabytes(free),
        reserved_memory_in_use: megabytes(in_use),
        ..idle()
    };
    cluster.set_load("a", Some(load(700, 0)));
    cluster.submit_all(&["-R rusage[mem=384]"; 3]);
    assert_eq!(cluster.schedule(), ["1 a:1"]);
    assert_eq!(
        cluster.reasons(2),
        ["Job requirements for reserving resource (mem) not satisfied: 1"]
    );
    cluster.set_load("a", Some(load(500, 384)));
    assert_eq!(cluster.schedule(), ["2 a:1"]);
}

#[test]
fn memory_for_each_task_limits_the_slots_on_a_host() {
    let mut cluster = Cluster::with_hosts(&[("a", 8), ("b", 8)]);
    cluster.submit("-n 3 -R rusage[mem=384/task]");
    assert_eq!(cluster.schedule(), ["1 a:2 b:1"]);
}

#[test]
fn an_allotment_ends_with_its_duration_or_decays_towards_it() {
    for (decay, wait) in [("", 10), (":decay=1", 5)] {
        let mut cluster = Cluster::with_hosts(&[("a", 8)]);
        cluster
            .submit_all(&[&format!("-R rusage[mem=800:duration=10{decay}]"), "-R rusage[mem=600]"]);
        assert_eq!(cluster.started(), [1]);
        cluster.wait(wait - 1);
        assert_eq!(cluster.schedule(), NOTHING);
        cluster.wait(1);
        assert_eq!(cluster.started(), [2]);
    }
}

#[test]
fn a_shared_resource_is_one_pool_and_counts_once_for_a_job() {
    let mut cluster = Cluster::with_hosts(&[("a", 2), ("b", 2), ("c", 2)]);
    cluster.configure(|config| _ = config.resources.insert(named("sim"), licence(2.0)));
    cluster.submit_all(&["-n 3 -R rusage[sim=1]", "-R rusage[sim=1]", "-R rusage[sim=0.5]"]);
    assert_eq!(cluster.started(), [1, 2]);
    assert_eq!(cluster.reasons(3), ["Job requirements for reserving resource (sim) not satisfied"]);
    let survey = cluster.survey();
    let pools = survey.pools_of(&named("sim"));
    assert_eq!((pools[0].allotted, pools[0].hosts.len()), (2.0, 3));
    cluster.finish(1);
    assert_eq!(cluster.started(), [3]);
}

#[test]
fn a_measured_pool_goes_by_its_first_reporter_that_is_up_and_is_not_free_while_unknown() {
    let mut cluster = Cluster::with_hosts(&[("a", 4), ("b", 4)]);
    let pool = Pool {
        hosts: list("all"),
        is_shared: true,
        value: None,
        reporters: vec![named("a"), named("b")],
    };
    let resource = ResourceConfig {
        interval: Some(Duration::from_secs(30)),
        pools: vec![pool],
        ..licence(0.0)
    };
    cluster.configure(|config| _ = config.resources.insert(named("sim"), resource));
    let reports = |count| {
        Some(Load { site: [(named("sim"), Value::Number(Number(count)))].into(), ..idle() })
    };
    cluster.submit("-J x[1-9] -R rusage[sim=1]");
    cluster.set_load("b", reports(3.0));
    assert_eq!(cluster.schedule(), NOTHING);
    cluster.set_load("a", reports(1.0));
    assert_eq!(cluster.started(), [1]);
    cluster.set_load("a", None);
    assert_eq!(cluster.started(), [1, 1]);
}

#[test]
fn an_exclusive_job_needs_an_empty_host_and_keeps_others_off_it() {
    let mut cluster = Cluster::with_hosts(&[("a", 4), ("b", 4)]);
    cluster.submit_all(&["", "-x", "-x", "-n 4"]);
    assert_eq!(cluster.schedule(), ["1 a:1", "2 b:1"]);
    assert_eq!(cluster.reasons(3), ["Job's requirement for exclusive execution not satisfied: 2"]);
    assert_eq!(cluster.reasons(4), ["Running an exclusive job: 1", "Not enough job slot(s): 1"]);
    assert_eq!(
        cluster.survey().host(&named("b")).unwrap().closure(),
        Some(crate::Closure::Exclusive)
    );
    cluster.finish(2);
    assert_eq!(cluster.schedule(), ["3 b:1"]);
}
