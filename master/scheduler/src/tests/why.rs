//! The reasons, the full story, and the predicted start.

use muster_model::testing::{list, named};
use muster_model::{Counted, JobId, Load, Timestamp};

use super::cluster::{Cluster, NOTHING, idle, licence, minutes};
use super::limits::section;
use crate::{Prediction, Why};

fn why(cluster: &mut Cluster, job: u64) -> Why {
    cluster.schedule();
    let job = cluster.test.state.jobs().get(JobId(job)).unwrap().clone();
    cluster.survey().why(&job)
}

fn at(count: u64) -> Timestamp {
    Timestamp(0) + minutes(count)
}

#[test]
fn each_host_gives_one_reason_and_counts_for_each_condition_that_it_fails() {
    let mut cluster = Cluster::with_hosts(&[("a", 1), ("b", 1), ("c", 4), ("d", 4)]);
    cluster.queue("normal", |queue| queue.hosts = list("all ~a"));
    cluster.set_load("c", None);
    for host in ["b", "d"] {
        cluster.set_load(host, Some(Load { run_queue_1m: 9.0, ..idle() }));
    }
    cluster.submit("-R select[ncpus>1 && r1m<2]");
    let conditions = why(&mut cluster, 1).conditions;
    let expected = [
        ("select[r1m < 2] does not hold", 2),
        ("Load information unavailable", 1),
        ("Not usable to the queue", 1),
        ("select[ncpus > 1] does not hold", 1),
    ];
    assert_eq!(conditions, expected.map(|(text, hosts)| (text.into(), hosts)));
    let expected = [
        "Not usable to the queue: 1",
        "Job's resource requirements not satisfied: 2",
        "Load information unavailable: 1",
    ];
    assert_eq!(cluster.reasons(1), expected);
    cluster.set_load("d", Some(idle()));
    assert_eq!(cluster.schedule(), ["1 d:1"]);
}

#[test]
fn a_limit_is_named_with_the_jobs_that_hold_it() {
    let mut cluster = Cluster::with_hosts(&[("a", 8)]);
    cluster.configure(|config| config.limits.push(section(Counted::Slots, 4)));
    cluster.submit_all(&["-W 30", "-u bob -n 3 -W 45", "-n 2"]);
    let Why { shortages, prediction, .. } = why(&mut cluster, 3);
    let [shortage] = &shortages[..] else { panic!("{shortages:?}") };
    assert_eq!(
        [&shortage.title, &shortage.used, &shortage.most],
        ["limit <cap>", "4 slots", "4 slots"]
    );
    let holders: Vec<_> =
        shortage.holders.iter().map(|(job, user, held)| format!("{job} {user} {held}")).collect();
    assert_eq!(holders, ["2 bob 3 slots", "1 ann 1 slot"]);
    assert_eq!(prediction, Prediction::At(at(45), 0));
}

#[test]
fn the_predicted_start_counts_the_jobs_ahead_and_changes_nothing() {
    let mut cluster = Cluster::with_hosts(&[("a", 2)]);
    cluster.run(&["-n 2 -W 10"]);
    cluster.submit_all(&["-J x[1-4] -We 20", "-W 5", "-n 2", ""]);
    assert_eq!(why(&mut cluster, 3).prediction, Prediction::At(at(50), 4));
    assert_eq!(why(&mut cluster, 5).prediction, Prediction::Unknown);
    cluster.finish(1);
    assert_eq!(cluster.started(), [2, 2]);
}

#[test]
fn an_earmark_of_a_lower_queue_is_not_in_the_way() {
    let mut cluster = Cluster::with_hosts(&[("a", 2)]);
    cluster.queue("normal", |queue| queue.earmarking = super::earmarks::earmarking(true));
    cluster.run(&["-n 2 -W 10"]);
    cluster.submit_all(&["-n 2", "-q urgent"]);
    assert_eq!(why(&mut cluster, 3).prediction, Prediction::At(at(10), 0));
}

#[test]
fn a_prediction_is_bounded_and_knows_of_windows() {
    let mut cluster = Cluster::with_hosts(&[("a", 1)]);
    cluster.queue("urgent", |queue| queue.run_windows = named("20-23"));
    cluster.submit_all(&["-J x[1-1000] -W 1", "", "-q urgent"]);
    assert!(
        matches!(why(&mut cluster, 2).prediction, Prediction::NotBefore(start) if start > at(100))
    );
    assert_eq!(why(&mut cluster, 3).prediction, Prediction::NotBefore(at(20 * 60)));
}

#[test]
fn a_job_that_no_host_could_ever_run_is_told_apart_from_one_that_must_only_wait() {
    let mut cluster = Cluster::with_hosts(&[("a", 2), ("b", 4)]);
    cluster.configure(|config| {
        config.resources.insert(named("sim"), licence(2.0));
        config.limits.push(section(Counted::Slots, 7));
    });
    cluster.run(&["-n 6 -R rusage[sim=2]"]);
    cluster.set_load("b", None);
    for (options, expected) in [
        ("-n 6 -R select[mem>999 && r1m>5] rusage[sim=2:mem=1000]", ""),
        ("-R {select[ncpus>8]} || {select[ncpus>2]}@10", ""),
        ("-n 8", "it needs 8 slots, and limit <cap> has 7 slots"),
        ("-n 7", "Not enough job slot(s) (2 hosts)"),
        ("-R rusage[sim=3]", "it needs 3 of sim, and resource <sim> has 2 of sim"),
        (
            "-R rusage[mem=1001]",
            "Job requirements for reserving resource (mem) not satisfied (2 hosts)",
        ),
        (
            "-m a -R select[mem>1000]",
            "Not specified in job submission (1 host); select[mem > 1000] does not hold (1 host)",
        ),
    ] {
        let spec = cluster.spec(options);
        assert_eq!(
            cluster.survey().impossibility(&spec).unwrap_or_default(),
            expected,
            "{options}"
        );
    }
    assert_eq!(cluster.schedule(), NOTHING);
}

#[test]
fn windows_that_are_too_short_caps_and_hosts_with_no_slots_are_named() {
    let mut cluster = Cluster::with_hosts(&[("a", 2), ("b", 2), ("c", 0)]);
    cluster.queue("urgent", |queue| queue.run_windows = named("23-1 5:8:00-5:12:00"));
    cluster.configure(|config| config.users.default.hosts = Some(1));
    for (options, expected) in [
        ("-q urgent -W 240", ""),
        ("-q urgent -W 241", "its run limit is longer than any run window of its queue"),
        (
            "-n 3",
            "Not enough job slot(s) (2 hosts); limit <MUSTER_MAX_HOSTS of default> allows 1 host",
        ),
        (
            "-m c",
            "Host has no job slots in lsb.hosts (1 host); Not specified in job submission (2 hosts)",
        ),
    ] {
        let spec = cluster.spec(options);
        assert_eq!(cluster.survey().impossibility(&spec).unwrap_or_default(), expected);
    }
}

#[test]
fn a_job_that_may_preempt_after_a_delay_is_not_said_to_wait_for_ever() {
    let mut cluster = Cluster::with_hosts(&[("a", 1)]);
    cluster.queue("urgent", |it| {
        (it.preemption.victims, it.preemption.delay) = (list("all"), minutes(3))
    });
    cluster.run(&[""]);
    cluster.submit("-q urgent");
    assert_eq!(why(&mut cluster, 2).prediction, Prediction::NotBefore(at(3)));
}
