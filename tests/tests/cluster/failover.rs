//! Masters die while clients are at work.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::thread;

use muster_tests::{Cluster, JobId, Ran, Setup, gate, wait_until};
use nix::sys::signal::Signal;

const CLIENTS: usize = 4;
const ROUNDS: usize = 3;
const JOBS_BETWEEN_FAULTS: usize = 20;

/// Clients that submit without a pause.
struct Traffic<'a> {
    cluster: &'a Cluster,
    /// Each job's ID, and the name that tells its submission from every other.
    acknowledged: Mutex<Vec<(JobId, String)>>,
}

impl Traffic<'_> {
    fn submit(&self, name: String) {
        let command = format!("'echo $LSB_JOBID {name} >>ran'");
        let job = self.cluster.submit(format!("-o /dev/null -J {name} {command}"));
        assert_eq!(self.cluster.fields(job, "job_name"), name);
        self.acknowledged.lock().unwrap().push((job, name));
    }

    fn await_progress(&self) {
        let count = || self.acknowledged.lock().unwrap().len();
        let goal = count() + JOBS_BETWEEN_FAULTS;
        wait_until("more jobs to be acknowledged", || count() >= goal);
    }
}

/// Repeats `fault` under traffic. No client may see an error, and each job must run exactly once.
fn check(masters: usize, fault: impl Fn(&Cluster, &Traffic) + Sync) {
    let cluster = Setup::default().masters(masters).hosts(2).start();
    let traffic = Traffic { cluster: &cluster, acknowledged: Mutex::default() };
    thread::scope(|outer| {
        let faults = outer.spawn(|| {
            for _ in 0..ROUNDS {
                traffic.await_progress();
                fault(&cluster, &traffic);
            }
            traffic.await_progress();
        });
        let client = |client| {
            let names = (0..).map(|number| format!("c{client}-{number}"));
            names.take_while(|_| !faults.is_finished()).for_each(|name| traffic.submit(name));
        };
        thread::scope(|inner| {
            (0..CLIENTS).for_each(|number| drop(inner.spawn(move || client(number))));
        });
    });
    check_each_ran_once(&cluster, &traffic.acknowledged.into_inner().unwrap());
}

fn check_each_ran_once(cluster: &Cluster, acknowledged: &[(JobId, String)]) {
    let ids: BTreeSet<_> = acknowledged.iter().map(|(job, _)| job).collect();
    assert_eq!(ids.len(), acknowledged.len(), "an ID was issued twice");
    cluster.ok("bwait -w 'done(c*)'");

    let expected: String =
        acknowledged.iter().map(|(job, name)| format!("{job} {name}\n")).collect();
    let listed = cluster.ok("bjobs -a -noheader -o 'jobid job_name'");
    assert_eq!(sorted(&listed), sorted(&expected), "the jobs that the cluster knows");
    assert_eq!(sorted(&cluster.read("ran")), sorted(&expected), "the jobs that ran");

    let leader = cluster.leader();
    cluster.down();
    let journal = cluster.journal(&leader);
    let count = |kind| journal.iter().filter(|record| record["event"].get(kind).is_some()).count();
    assert_eq!([count("Submitted"), count("Ended")], [ids.len(); 2], "the jobs in the journal");
}

fn sorted(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines
}

fn kill_the_leader(cluster: &Cluster, traffic: &Traffic) {
    cluster.leader().kill();
    traffic.await_progress();
    cluster.up();
}

fn kill_every_master(cluster: &Cluster, _: &Traffic) {
    cluster.masters().iter().for_each(|master| master.signal(Signal::SIGKILL));
    cluster.up();
}

#[test]
fn killing_the_leader_loses_and_doubles_nothing() {
    check(3, kill_the_leader);
}

#[test]
fn killing_all_three_masters_loses_and_doubles_nothing() {
    check(3, kill_every_master);
}

#[test]
fn killing_the_only_master_loses_and_doubles_nothing() {
    check(1, kill_every_master);
}

#[test]
fn killing_the_slaves_loses_and_doubles_nothing() {
    check(1, |cluster, _| {
        cluster.slaves().iter().for_each(|slave| slave.signal(Signal::SIGKILL));
        cluster.up();
    });
}

/// It wakes up believing that it leads, with requests in hand that its successor has answered.
#[test]
fn a_leader_that_hangs_and_wakes_loses_and_doubles_nothing() {
    check(3, |cluster, traffic| {
        let leader = cluster.leader();
        leader.signal(Signal::SIGSTOP);
        traffic.await_progress();
        leader.signal(Signal::SIGCONT);
    });
}

#[test]
fn jobs_and_waiting_commands_outlive_two_of_five_masters() {
    let cluster = Setup::default().masters(5).start();
    let follower =
        cluster.spawn(format!("bsub -K -J slow -o out 'echo began; {}; exit 5'", gate("go")));
    cluster.await_text("out");
    let mut waiter = cluster.spawn("bwait -w 'exit(slow, 5)'");
    for _ in 0..2 {
        cluster.leader().kill();
        assert_eq!(cluster.ok("bjobs -noheader -o stat"), "RUN\n");
    }
    assert!(waiter.is_running());
    cluster.write("go", "");
    assert_eq!(waiter.finish(), Ran::new(0, "", ""));
    assert_eq!(follower.finish().code, 5);
    assert_eq!(cluster.printed("out"), "began\n");
}

#[test]
fn a_minority_acknowledges_nothing_and_shows_nothing() {
    let cluster = Setup::default().masters(3).start();
    let job = cluster.submit("-H true");
    let leader = cluster.leader();
    for follower in cluster.masters().iter().filter(|master| master.name != leader.name) {
        follower.kill();
    }
    let hasty = cluster.with("MUSTER_RETRY_SECONDS", "1");
    let [listing, submission] = ["bjobs", "bsub -H true"].map(|line| hasty.spawn(line));
    let (listing, submission) = (listing.finish(), submission.finish());
    assert_eq!((listing.code, listing.stdout.as_str()), (255, ""));
    assert_eq!((submission.code, submission.stdout.as_str()), (255, ""));
    assert!(submission.stderr.starts_with("The outcome is unknown"), "{submission:?}");
    cluster.up();
    assert_eq!(cluster.fields(job, "stat"), "PSUSP");
}
