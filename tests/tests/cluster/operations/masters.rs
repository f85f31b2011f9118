//! Changing the masters while jobs run.

use std::{fs, thread};

use muster_tests::{Cluster, Daemon, Setup, gate};

use super::{check_refused, said, states};

/// Runs `work` while jobs are submitted, and sees that each of them is there once and ends well.
pub fn under_load(cluster: &Cluster, work: impl FnOnce() + Send) {
    let long = cluster.start_job(format!("'{}; exit 7'", gate("go")));
    let mut jobs = vec![long];
    thread::scope(|scope| {
        let working = scope.spawn(work);
        while !working.is_finished() {
            jobs.push(cluster.submit("-o /dev/null 'echo $LSB_JOBID >>ran'"));
        }
    });
    cluster.write("go", "");
    assert_eq!(cluster.ending(long), "EXIT 7 -");
    cluster.await_output("bjobs -noheader 2>/dev/null | wc -l", "0\n");
    let ran: Vec<u64> = cluster.ok("sort -n ran").lines().map(|id| id.parse().unwrap()).collect();
    assert!(jobs[1..] == ran, "{} were submitted, and {} ran", jobs.len() - 1, ran.len());
}

#[test]
fn every_master_is_exchanged_under_load_and_a_slave_that_knew_only_the_first_follows() {
    let cluster = Setup::default().file("lsf.conf", "MUSTER_LOG_ENTRIES=10").start();
    under_load(&cluster, || {
        assert!(cluster.ok("muster master add").ends_with("needs both. Add a third.\n"));
        assert!(cluster.ok("muster master add").ends_with("3 masters, and can do without 1.\n"));
        assert_eq!(cluster.ok("muster master lead master3"), "master3 leads.\n");
        assert_eq!(states(&cluster), ["master1 follower", "master2 follower", "master3 leader"]);
        for id in [3, 1, 2] {
            said(&cluster, &format!("muster master replace {id}"));
        }
    });
    let names: Vec<_> = cluster.masters().into_iter().map(|master| master.name).collect();
    assert_eq!(names, ["master4", "master5", "master6"]);

    // With its old command line, which names only a master that is gone.
    cluster.slaves()[0].kill().restart(&cluster);
    cluster.leader().kill();
    assert_eq!(cluster.output_of("echo after"), "after\n");
    cluster.down();
    cluster.up();
    assert_eq!(cluster.fields(1, "exit_code"), "7");
}

#[test]
fn a_master_that_was_down_while_its_leader_was_added_catches_up() {
    let cluster = Setup::default().masters(3).start();
    cluster.ok("muster master lead 1");
    let sleeper = cluster.masters()[2].kill();
    cluster.ok("muster master add && muster master lead 4");
    let job = cluster.submit("-H true");
    sleeper.restart(&cluster);
    cluster.masters()[0].kill();
    assert_eq!(cluster.fields(job, "stat"), "PSUSP");
}

#[test]
fn a_change_that_would_stop_the_cluster_is_refused() {
    let cluster = Cluster::start();
    check_refused(&cluster, "muster master remove 1", "master1 is the only master");
    check_refused(&cluster, "muster master lead", "no other master answers");
    check_refused(&cluster, "muster master replace 9", "the cluster has no master 9");

    cluster.ok("muster master add && muster master add");
    cluster.masters()[2].kill();
    // The leader counts a master as answering for the length of an election.
    muster_tests::wait_until("the leader to miss it", || {
        cluster.run("timeout 1 muster master lead 3").stderr.contains("does not answer")
    });
    check_refused(&cluster, "muster master remove 2", "too few of the other masters answer");
    check_refused(&cluster, "muster restart >/dev/null && muster recover", "nothing is lost");
}

/// Kills it, and spoils the middle of its write-ahead log.
pub fn damage(master: &Daemon) {
    master.kill();
    let files = fs::read_dir(master.directory.join("store")).unwrap().map(|it| it.unwrap().path());
    let log = files.filter(|path| path.extension().is_some_and(|it| it == "log")).max().unwrap();
    let mut bytes = fs::read(&log).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle..middle + 16].iter_mut().for_each(|byte| *byte ^= 0xff);
    fs::write(log, bytes).unwrap();
}

#[test]
fn a_master_with_damaged_data_stops_and_says_how_to_replace_it() {
    let cluster = Setup::default().masters(3).start();
    let jobs: Vec<_> = (0..20).map(|_| cluster.submit("-H true")).collect();
    damage(&cluster.masters()[1]);
    check_refused(&cluster, "muster up", "\"muster master replace ID\" puts a fresh one");
    said(&cluster, "muster master replace 2 && muster master lead 4");
    assert_eq!(cluster.listed(""), jobs);
}

#[test]
fn a_founder_that_was_down_while_another_was_replaced_starts_again() {
    let cluster = Setup::default().masters(3).start();
    cluster.masters()[2].kill();
    said(&cluster, "muster master replace 1 && muster up");
    muster_tests::wait_until("it to lead", || cluster.run("muster master lead 3").code == 0);
}
