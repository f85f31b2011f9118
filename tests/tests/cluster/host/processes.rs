//! A job is all of its processes: for signals, and for what it has used.

use std::thread;

use muster_tests::{Cluster, JobId, gate, has_ended};

use super::{BY_OWNER, run_by_an_ordinary_user, site, write_program};

#[test]
fn jobs_are_whole_on_a_cluster_of_whoever_runs_the_tests() {
    check_all(&site("").start());
}

#[test]
fn jobs_are_whole_on_a_cluster_of_an_ordinary_user() {
    run_by_an_ordinary_user(site("")).iter().for_each(check_all);
}

fn check_all(cluster: &Cluster) {
    let checks = [a_daemon, a_leftover, a_handler, short_jobs, page_cache];
    thread::scope(|scope| checks.map(|check| drop(scope.spawn(move || check(cluster)))));
}

/// Leaves an orphan with a session of its own and no environment, whose pid is in `file`.
fn stray(file: &str) -> String {
    format!("(setsid env -i sh -c \"echo \\$\\$ >{file}; exec sleep 600\" &)")
}

/// The number in a row of the job's report.
#[track_caller]
fn reported(cluster: &Cluster, job: JobId, label: &str) -> f64 {
    cluster.output(job);
    let report = cluster.read(format!("out.{job}"));
    let row = report.lines().find_map(|line| line.strip_prefix(&format!("    {label} :")));
    row.and_then(|row| row.split_whitespace().next()?.parse().ok()).expect(&report)
}

fn a_daemon(cluster: &Cluster) {
    let job = cluster.submit(format!("'{}; sleep 600'", stray("daemon")));
    let process = cluster.await_pid("daemon");
    let state = format!("cut -d' ' -f3 /proc/{process}/stat");
    for (command, expected) in [("bstop", "T\n"), ("bresume", "S\n"), ("bstop", "T\n")] {
        cluster.ok(format!("{command} {job}"));
        cluster.await_output(&state, expected);
    }
    cluster.ok(format!("bkill {job}"));
    assert_eq!(cluster.ending(job), format!("EXIT 130 {BY_OWNER}"));
    assert!(has_ended(process));
}

fn a_leftover(cluster: &Cluster) {
    let job = cluster.submit(format!("'{}; {}; exit 3'", stray("leftover"), gate("left")));
    let process = cluster.await_pid("leftover");
    cluster.write("left", "");
    assert_eq!(cluster.ending(job), "EXIT 3 -");
    assert!(has_ended(process));
}

fn a_handler(cluster: &Cluster) {
    let text = "#!/bin/sh\ntrap 'exit 5' USR1\necho >handling\nsleep 600 & wait";
    write_program(cluster, "handler", text);
    let handling = cluster.submit("./handler");
    let plain = cluster.submit("'echo >plain; sleep 600; touch went-on'");
    for (job, file) in [(handling, "handling"), (plain, "plain")] {
        cluster.await_text(file);
        cluster.ok(format!("bkill -s USR1 {job}"));
    }
    assert_eq!([handling, plain].map(|job| cluster.ending(job)), ["EXIT 5 -", "EXIT 138 -"]);
    assert!(!cluster.exists("went-on"));
}

fn short_jobs(cluster: &Cluster) {
    let burn = "perl -e \"1 until (times)[0] + (times)[1] >= 0.2\"";
    let busy = cluster.submit(format!("'{burn}; ({burn} | cat) & wait'"));
    let large = cluster.submit("dd if=/dev/zero of=/dev/null bs=64M count=1");
    let small = cluster.submit("true");
    let seconds = reported(cluster, busy, "CPU time");
    assert!((0.4..0.7).contains(&seconds), "{seconds}");
    let megabytes = [large, small].map(|job| reported(cluster, job, "Max Memory"));
    assert!((62.0..72.0).contains(&megabytes[0]) && megabytes[1] < 16.0, "{megabytes:?}");
}

fn page_cache(cluster: &Cluster) {
    let write = "-M 20 'dd if=/dev/zero of=large bs=1M count=100; cat large >/dev/null; sleep 0.3'";
    let map = "perl -e 'open F, q(<:mmap), q(large); read F, $b, 1e5 for 1..1e3; sleep 1'";
    for job in [write, &format!("-M 20 {map}"), map] {
        let megabytes = reported(cluster, cluster.submit(job), "Max Memory");
        assert!(megabytes < 16.0, "{megabytes} MB for {job}");
    }
}
