//! Run limits and memory limits.

use muster_tests::{Cluster, Ran, Setup};

const RUN_LIMIT: &str = "EXIT 140 TERM_RUNLIMIT: job killed after reaching LSF run time limit";

/// It holds 100 MB until it is killed.
const HOG: &str = "'dd if=/dev/zero bs=100M count=1 | sleep 600'";

#[test]
fn a_job_is_ended_at_its_run_limit() {
    let cluster = Cluster::start();
    let (late, punctual) = (cluster.submit("-W 0.02 sleep 600"), cluster.submit("-W 1:30 true"));
    assert_eq!(cluster.ending(late), RUN_LIMIT);
    assert_eq!(cluster.ending(punctual), "DONE - -");
    assert_eq!(cluster.fields(punctual, "runtimelimit"), format!("90.0/{}", cluster.own_host()));
}

#[test]
fn a_job_is_killed_past_its_memory_limit() {
    let cluster = Cluster::start();
    let greedy = cluster.submit(format!("-M 50 {HOG}"));
    let reason = "TERM_MEMLIMIT: job killed after reaching LSF memory usage limit";
    assert_eq!(cluster.ending(greedy), format!("EXIT 130 {reason}"));
    assert_eq!(cluster.fields(greedy, "memlimit"), "50 M");

    let modest = cluster.submit(format!("-M 1GB -W 0.04 {HOG}"));
    assert_eq!(cluster.ending(modest), RUN_LIMIT);
}

#[test]
fn a_queue_gives_default_limits_and_refuses_higher_ones() {
    let queue =
        "Begin Queue\nQUEUE_NAME = normal\nRUNLIMIT = 10 1:00\nMEMLIMIT = 100 200\nEnd Queue";
    let cluster = Setup::default().file("lsb.queues", queue).start();
    for (option, limit) in [("-W 61", "RUNLIMIT"), ("-M 201", "MEMLIMIT")] {
        let refusal = format!("{limit}: Cannot exceed queue's hard limit(s). Job not submitted.");
        assert_eq!(cluster.run(format!("bsub {option} true")), Ran::refusal(refusal));
    }
    let limits = |options| cluster.fields(cluster.submit(options), "runtimelimit memlimit");
    assert_eq!(limits("-H true"), format!("10.0/{} 100 M", cluster.own_host()));
    assert_eq!(limits("-H -W 60 -M 200 true"), format!("60.0/{} 200 M", cluster.own_host()));
}
