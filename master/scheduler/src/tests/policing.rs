//! Windows and load thresholds.

use muster_model::requirement::{Expression, Subject};
use muster_model::testing::named;
use muster_model::{Eviction, Load, Number, Resource, SlotLimit, Slots, Threshold};

use super::cluster::{Cluster, NOTHING, idle, megabytes, written};
use crate::Closure;

/// One CPU with 4 slots, and `r1m = 0.7/2.0`.
fn with_threshold() -> Cluster {
    let mut cluster = Cluster::with_hosts(&[("a", 1)]);
    let threshold = Threshold {
        resource: Resource::RunQueue1m,
        schedule: Some(Number(0.7)),
        stop: Some(Number(2.0)),
    };
    cluster.configure(|config| {
        let policy = config.hosts.default.as_mut().unwrap();
        policy.slots = SlotLimit::Fixed(Slots(4));
        policy.thresholds.push(threshold);
    });
    cluster
}

/// What is decided when the host next reports, a minute later.
fn at_load(cluster: &mut Cluster, run_queue_1m: f64) -> Vec<String> {
    cluster.wait(1);
    cluster.set_load("a", Some(Load { run_queue_1m, ..idle() }));
    cluster.schedule()
}

#[test]
fn a_dispatch_window_stops_starts_and_leaves_running_jobs_alone() {
    let mut cluster = Cluster::with_hosts(&[("a", 4)]);
    cluster.queue("normal", |queue| queue.dispatch_windows = named("20:00-0:30"));
    cluster
        .configure(|config| config.hosts.default.as_mut().unwrap().windows = named("21:00-0:30"));
    cluster.run(&[""]);
    cluster.wait(30);
    cluster.submit("");
    assert_eq!(cluster.schedule(), NOTHING);
    assert_eq!(cluster.reasons(2), ["The queue is inactivated by its time windows"]);
    cluster.wait(19 * 60 + 30);
    assert_eq!(cluster.schedule(), NOTHING);
    assert_eq!(cluster.reasons(2), ["Dispatch windows closed: 1"]);
    cluster.wait(60);
    assert_eq!(cluster.started(), [2]);
}

#[test]
fn a_run_window_suspends_until_it_reopens_or_kills() {
    for (eviction, expected) in
        [(Eviction::Suspend, ["suspend 1", "resume 1"]), (Eviction::Kill, ["kill 1", ""])]
    {
        let mut cluster = Cluster::with_hosts(&[("a", 1)]);
        cluster.queue("normal", |queue| {
            (queue.run_windows, queue.evictions.window) = (named("20-8"), eviction)
        });
        cluster.run(&[""]);
        let decided = [8, 12].map(|hours| {
            cluster.wait(hours * 60);
            cluster.schedule().concat()
        });
        assert_eq!(decided, expected);
    }
}

#[test]
fn a_job_that_would_pass_the_run_window_waits_unless_the_deadline_is_ignored() {
    let mut cluster = Cluster::with_hosts(&[("a", 4)]);
    cluster.queue("normal", |queue| queue.run_windows = named("20-8"));
    cluster.submit_all(&["-W 481", "-W 480"]);
    assert_eq!(cluster.started(), [2]);
    assert_eq!(cluster.reasons(1), ["Job will not finish before queue's run window is closed"]);
    cluster.queue("normal", |queue| queue.ignores_deadline = true);
    assert_eq!(cluster.started(), [1]);
}

#[test]
fn load_holds_back_then_suspends_the_lowest_one_at_a_time_and_resumes_only_when_it_is_low() {
    let mut cluster = with_threshold();
    cluster.run(&["", "-q urgent", ""]);
    cluster.submit("");
    assert_eq!(at_load(&mut cluster, 0.8), NOTHING);
    assert_eq!(cluster.reasons(4), ["Load index (r1m) is beyond threshold: 1"]);
    assert_eq!(cluster.survey().host(&named("a")).unwrap().closure(), Some(Closure::Busy));
    assert_eq!(at_load(&mut cluster, 2.1), ["suspend 3"]);
    cluster.set_load("a", Some(Load { run_queue_1m: 2.1, ..idle() }));
    assert_eq!(cluster.schedule(), NOTHING);
    assert_eq!(at_load(&mut cluster, 2.1), ["suspend 1"]);
    assert_eq!(at_load(&mut cluster, 2.1), NOTHING);
    assert_eq!(at_load(&mut cluster, 1.0), NOTHING);
    assert_eq!(at_load(&mut cluster, 0.6), ["resume 1", "4 a:1"]);
    assert_eq!(at_load(&mut cluster, 0.6), ["resume 3"]);
}

#[test]
fn the_only_job_on_a_host_is_suspended_only_if_somebody_works_there() {
    let mut cluster = with_threshold();
    cluster.run(&[""]);
    assert_eq!(at_load(&mut cluster, 9.0), NOTHING);
    cluster.set_load("a", Some(Load { run_queue_1m: 9.0, logins: 1, ..idle() }));
    assert_eq!(cluster.schedule(), ["suspend 1"]);
}

#[test]
fn a_threshold_of_memory_works_the_other_way_and_a_run_queue_counts_for_each_cpu() {
    let mut cluster = Cluster::with_hosts(&[("a", 4)]);
    let threshold =
        |resource, value| Threshold { resource, schedule: Some(Number(value)), stop: None };
    let thresholds = vec![
        threshold(Resource::FreeMemory, megabytes(100).0 as f64),
        threshold(Resource::RunQueue1m, 0.7),
    ];
    cluster.queue("normal", |queue| queue.thresholds = thresholds);
    cluster.submit("");
    for (free, run_queue_1m, starts) in [(99, 0.0, 0), (100, 2.9, 0), (100, 2.7, 1)] {
        cluster.set_load("a", Some(Load { free_memory: megabytes(free), run_queue_1m, ..idle() }));
        assert_eq!(cluster.started().len(), starts);
    }
}

#[test]
fn a_queues_conditions_add_to_the_stop_test_and_replace_the_resume_test() {
    let mut cluster = with_threshold();
    let condition =
        |text| written(Expression::parse(text, Subject::Host, cluster.config()).unwrap());
    let conditions = (condition("r1m > 1.5"), condition("r1m < 1.2"));
    cluster.queue("normal", |queue| (queue.stop_condition, queue.resume_condition) = conditions);
    cluster.run(&["", "-q urgent"]);
    assert_eq!(at_load(&mut cluster, 1.6), ["suspend 1"]);
    assert_eq!(at_load(&mut cluster, 1.3), NOTHING);
    assert_eq!(at_load(&mut cluster, 1.1), ["resume 1"]);
}
