//! Who goes first: priorities, places, formulas and fairshare.

use std::time::Duration;

use muster_model::requirement::{Expression, Subject};
use muster_model::testing::{list, named, outcome, shares};
use muster_model::{
    Ending, Factors, Fairshare, JobId, Load, Outcome, Partition, Place, QueueConfig, Standing,
    StartNumber, Usage,
};
use muster_state::Command;
use muster_state::testing::element;

use super::cluster::{Cluster, NOTHING, idle, minutes, written};
use crate::Sharing;

pub(super) fn fairshare(text: &str) -> Option<Fairshare> {
    Some(Fairshare {
        shares: shares(text),
        factors: Factors::default(),
        queues: Vec::new(),
        is_by_queue: false,
    })
}

fn shared(slots: u32, text: &str) -> Cluster {
    let mut cluster = Cluster::with_hosts(&[("a", slots)]);
    cluster.queue("normal", |queue| queue.fairshare = fairshare(text));
    cluster
}

fn put(cluster: &mut Cluster, job: u64, place: i64, is_lifted: bool) {
    let standings = vec![(JobId(job), Standing { place: Place(place), is_lifted })];
    let request = cluster.test.request("root");
    cluster.test.apply(Command::Move { request, standings, position: 1 });
}

/// As in `ann 0.333`.
fn priorities(cluster: &mut Cluster) -> Vec<String> {
    let lines = cluster.survey().accounts(&Sharing::Queue(named("normal")));
    lines.iter().map(|line| format!("{} {:.3}", line.path.last().unwrap(), line.priority)).collect()
}

fn counts(started: &[u64], jobs: u64) -> Vec<usize> {
    (1..=jobs).map(|job| started.iter().filter(|it| **it == job).count()).collect()
}

#[test]
fn queue_priority_comes_first_then_job_priority_and_then_age() {
    let mut cluster = Cluster::with_hosts(&[("a", 6)]);
    cluster.submit_all(&["", "-n 2", "-u bob", "", "-sp 9", "-q urgent"]);
    assert_eq!(cluster.started(), [6, 5, 1, 2, 3]);
    assert_eq!(cluster.reasons(4), ["Job slot limit reached: 1"]);
}

#[test]
fn a_job_that_does_not_fit_is_passed_over() {
    let mut cluster = Cluster::with_hosts(&[("a", 2), ("b", 2)]);
    cluster.submit_all(&["-n 5", "-n 3 -R span[hosts=1]", "-n 3"]);
    assert_eq!(cluster.schedule(), ["3 a:2 b:1"]);
    assert_eq!(cluster.reasons(1), ["Job slot limit reached: 1", "Not enough job slot(s): 1"]);
    assert_eq!(
        cluster.reasons(2)[1],
        "Not enough processors to meet the job's spanning requirement: 1"
    );
}

#[test]
fn a_job_that_is_moved_goes_by_its_new_place() {
    let mut cluster = Cluster::with_hosts(&[("a", 4)]);
    cluster.set_load("a", None);
    cluster.submit_all(&[""; 4]);
    cluster.schedule();
    put(&mut cluster, 3, 0, false);
    put(&mut cluster, 1, 9 * Place::GAP, false);
    cluster.set_load("a", Some(idle()));
    assert_eq!(cluster.started(), [3, 2, 4, 1]);
}

#[test]
fn priority_grows_with_waiting() {
    let mut cluster = Cluster::with_hosts(&[("a", 1)]);
    cluster.configure(|config| config.parameters.priority_over_time = Some((3, minutes(20))));
    cluster.run(&[""]);
    cluster.submit("-sp 10");
    cluster.schedule();
    cluster.wait(40);
    cluster.submit_all(&["-sp 17", "-sp 15"]);
    let mut next = |job| {
        cluster.finish(job);
        cluster.started()
    };
    assert_eq!([next(1), next(3), next(2)], [[3], [2], [4]]);
}

#[test]
fn a_formula_orders_a_queue_and_follows_the_wait() {
    let mut cluster = Cluster::with_hosts(&[("a", 9)]);
    let text = "wait + 10 * slots + mem / 10 + 100 * (project == tapeout)";
    let formula = Expression::parse(text, Subject::Job, cluster.config()).unwrap();
    cluster.queue("normal", |queue| queue.job_order = written(formula));
    cluster.set_load("a", None);
    cluster.submit("");
    cluster.schedule();
    cluster.wait(15);
    cluster.submit_all(&["-n 2", "-n 3", "-P tapeout", "-R rusage[mem=500]"]);
    cluster.set_load("a", Some(idle()));
    assert_eq!(cluster.started(), [4, 5, 3, 1, 2]);
}

#[test]
fn queues_of_one_priority_are_one_line_unless_they_have_fairshare() {
    let order = |share: Option<Fairshare>| {
        let mut cluster = Cluster::with_hosts(&[("a", 5)]);
        for name in ["A", "B", "C"] {
            cluster.queue(name, |queue| queue.fairshare = share.clone());
        }
        let queues = ["C", "B", "A", "B", "A"];
        queues.iter().for_each(|queue| _ = cluster.submit(&format!("-q {queue}")));
        cluster.started().iter().map(|job| queues[*job as usize - 1]).collect::<String>()
    };
    assert_eq!(order(None), "CBABA");
    assert_eq!(order(fairshare("default:1")), "AABBC");
}

#[test]
fn priorities_have_the_references_values() {
    let mut cluster = shared(4, "ann:10 bob:1");
    cluster.configure(|config| {
        config.queues[0].fairshare.as_mut().unwrap().factors.history_hours.0 = 0.0
    });
    cluster.run(&["-n 4"]);
    cluster.wait(120);
    cluster
        .set_load("a", Some(Load { cpu_times: [(StartNumber(1), minutes(90))].into(), ..idle() }));
    assert_eq!(priorities(&mut cluster), ["ann 0.573", "bob 0.333"]);
}

#[test]
fn cpu_time_outlasts_its_job_and_counts_a_tenth_after_hist_hours() {
    let mut cluster = shared(1, "default:1");
    cluster.run(&[""]);
    let usage = Usage { cpu_time: Duration::from_hours(10), ..Usage::default() };
    cluster.test.end(element(JobId(1), 0), Outcome { usage, ..outcome(Ending::Exited(0)) });
    assert_eq!(priorities(&mut cluster), ["ann 0.100"]);
    cluster.wait(300);
    assert_eq!(priorities(&mut cluster), ["ann 0.270"]);
    cluster.submit_all(&["", "-u bob"]);
    assert_eq!(cluster.started(), [3]);
}

#[test]
fn users_interleave_within_one_pass_by_their_shares() {
    let mut cluster = shared(10, "ann:3 bob:1");
    cluster.submit_all(&["-u bob -J x[1-20]", "-J x[1-20]"]);
    assert_eq!(cluster.started(), [2, 2, 1, 2, 2, 2, 1, 2, 2, 2]);
}

#[test]
fn a_group_is_one_account_among_its_siblings_and_divides_its_share_again() {
    let mut cluster = shared(24, "eng/:1 qa/:1");
    cluster.configure(|config| {
        config.users.groups =
            [(named("eng"), list("ann bob")), (named("qa"), list("bob cid dee"))].into();
        config.users.shares = [(named("eng"), shares("ann:3 bob:1"))].into();
    });
    cluster.submit_all(&[
        "-J x[1-30]",
        "-u bob -G eng -J x[1-30]",
        "-u cid -J x[1-30]",
        "-u dee -J x[1-30]",
    ]);
    assert_eq!(counts(&cluster.started(), 4), [9, 3, 12, 0]);
    assert_eq!(priorities(&mut cluster), ["eng 0.026", "ann 0.100", "bob 0.083", "qa 0.026"]);
}

#[test]
fn across_queues_the_users_priority_outranks_the_queues_unless_dispatch_order_says_otherwise() {
    for (is_by_queue, expected) in [(false, [3, 2]), (true, [2, 3])] {
        let mut cluster = shared(4, "default:1");
        cluster.queue("normal", |QueueConfig { fairshare, .. }| {
            *fairshare = fairshare.take().map(|it| Fairshare {
                queues: vec![named("urgent")],
                is_by_queue,
                ..it
            });
        });
        cluster.run(&["-n 2"]);
        cluster.submit_all(&["-q urgent", "-u bob"]);
        assert_eq!(cluster.started(), expected);
    }
}

#[test]
fn an_administrators_btop_lifts_a_job_out_of_fairshare_and_a_users_does_not() {
    for (is_lifted, expected) in [(false, 2), (true, 3)] {
        let mut cluster = shared(1, "ann:1 bob:9");
        cluster.submit_all(&["", "-u bob", ""]);
        put(&mut cluster, 3, 0, is_lifted);
        assert_eq!(cluster.started(), [expected]);
    }
}

#[test]
fn a_job_whose_owner_has_lost_their_share_waits_and_says_so() {
    let mut cluster = shared(1, "bob:1");
    cluster.submit("");
    assert_eq!(cluster.schedule(), NOTHING);
    assert_eq!(cluster.reasons(1), ["User has no share in the fairshare queue"]);
}

#[test]
fn a_partition_is_shared_and_the_hosts_outside_it_are_first_come_first_served() {
    let mut cluster = Cluster::with_hosts(&[("in", 8), ("out", 3)]);
    let partition =
        Partition { name: named("part"), hosts: list("in"), shares: shares("ann:1 bob:3") };
    cluster.configure(|config| config.hosts.partitions.push(partition));
    cluster.submit_all(&["-u cid -J x[1-20]", "-J x[1-20]", "-u bob -J x[1-20]"]);
    assert_eq!(counts(&cluster.started(), 3), [3, 2, 6]);
    assert_eq!(
        cluster.reasons(1),
        ["User has no share in the host partition: 1", "Job slot limit reached: 1"]
    );
    let lines = cluster.survey().accounts(&Sharing::Partition(named("part")));
    assert_eq!(lines.iter().map(|line| line.used.slots).collect::<Vec<_>>(), [6, 2]);
}
