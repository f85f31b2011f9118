//! `bkill`, `bstop` and `bresume`.

use muster_tests::{Cluster, Ran, Setup, gate, has_ended, wait_until};

const BY_OWNER: &str = "TERM_OWNER: job killed by owner";

#[test]
fn bkill_tries_every_job_and_says_what_became_of_each() {
    let cluster = Cluster::start();
    cluster.output_of("true");
    let (running, held) = (cluster.start_job("sleep 600"), cluster.submit("-H touch ran"));
    let expected = Ran::new(
        255,
        "Job <2> is being terminated\nJob <3> is being terminated\n",
        "Job <1>: Job has already finished\nJob <66>: No matching job found\n",
    );
    assert_eq!(cluster.run("bkill 1 2 66 3"), expected);
    assert_eq!(cluster.ending(running), format!("EXIT 130 {BY_OWNER}"));
    assert_eq!(cluster.ending(held), format!("EXIT - {BY_OWNER}"));
    assert!(!cluster.exists("ran"));
    assert_eq!(cluster.run("bkill abc"), Ran::refusal("abc: Illegal job ID."));
}

#[test]
fn a_filter_takes_the_newest_job_and_zero_takes_all() {
    let cluster = Cluster::start();
    for options in ["-J twin", "-J twin", "-q idle", "-q idle", "-q idle", ""] {
        cluster.submit(format!("-H {options} true"));
    }
    assert_eq!(cluster.ok("bkill -q idle"), "Job <5> is being terminated\n");
    cluster.ok("bkill -J twin");
    assert_eq!(cluster.listed(""), [6, 3, 4]);
    cluster.ok("bkill -q idle 0");
    assert_eq!(cluster.listed(""), [6]);
    cluster.ok("bkill 0");
    assert_eq!(cluster.run("bkill 0"), Ran::refusal("No matching job found"));
}

#[test]
fn a_stubborn_job_gets_int_term_and_kill_in_every_process() {
    let parameters =
        "Begin Parameters\nJOB_ACCEPT_INTERVAL = 0\nJOB_TERMINATE_INTERVAL = 1\nEnd Parameters";
    let cluster = Setup::default().file("lsb.params", parameters).start();
    let script = "setsid sh -c 'trap \"\" INT TERM; echo $$ >stray; exec sleep 600' &\n\
                  trap 'echo INT >>caught' INT; trap 'echo TERM >>caught' TERM; echo $$ >pid\n\
                  while :; do wait; done\n";
    cluster.write("job.sh", script);
    let job = cluster.submit("<job.sh");
    let processes = ["pid", "stray"].map(|file| cluster.await_pid(file));
    cluster.ok(format!("bkill {job}"));
    assert_eq!(cluster.ending(job), format!("EXIT 137 {BY_OWNER}"));
    assert_eq!(cluster.read("caught"), "INT\nTERM\n");
    assert_eq!(processes.map(has_ended), [true; 2]);
}

#[test]
fn a_signal_reaches_a_running_job_once() {
    let cluster = Cluster::start();
    let job =
        cluster.submit(format!("'trap \"echo got >>caught\" USR1; echo $$ >pid; {}'", gate("go")));
    cluster.await_pid("pid");
    let signaled = format!("Job <{job}> is being signaled\n");
    assert_eq!(cluster.ok(format!("bkill -s SIGUSR1 {job}")), signaled);
    cluster.await_text("caught");

    // The new slave and the new leader both know of the signal, and must not repeat it.
    cluster.daemons().iter().for_each(|daemon| drop(daemon.kill()));
    cluster.up();
    assert_eq!(cluster.ok(format!("bkill -s 15 {job}")), signaled);
    assert!(cluster.ending(job).starts_with("EXIT 143 "));
    assert_eq!(cluster.read("caught"), "got\n");
    assert_eq!(cluster.run("bkill -s FOO 1"), Ran::refusal("FOO: Illegal signal value"));
}

#[test]
fn a_held_job_runs_only_after_bresume() {
    let cluster = Cluster::start();
    let job = cluster.submit(format!("-H '{}'", gate("go")));
    cluster.output_of("echo a later job has been and gone");
    let held = "PSUSP The job was suspended by the user while pending;";
    assert_eq!(cluster.fields(job, "stat pend_reason"), held);
    assert_eq!(cluster.ok(format!("bresume {job}")), format!("Job <{job}> is being resumed\n"));
    cluster.await_fields(job, "stat", "RUN");
    let resume = || cluster.run(format!("bresume {job}"));
    assert_eq!(resume(), Ran::refusal(format!("Job <{job}>: Job is not suspended")));
    cluster.write("go", "");
    assert_eq!(cluster.ending(job), "DONE - -");
    assert_eq!(resume(), Ran::refusal(format!("Job <{job}>: Job has already finished")));
}

#[test]
fn bstop_holds_a_pending_job_and_freezes_a_running_one() {
    let cluster = Setup::default().slots(1).start();
    let running = cluster.submit(format!("'echo $$ >pid; {}'", gate("go")));
    let is_frozen = format!("grep -c '^State:.T' /proc/{}/status || :", cluster.await_pid("pid"));
    let pending = cluster.submit("true");
    let said = "Job <1> is being stopped\nJob <2> is being stopped\n";
    assert_eq!(cluster.ok("bstop -C 'disk full' 0"), said);
    cluster.await_fields(running, "stat suspend_reason", "USUSP disk full");
    assert_eq!(cluster.fields(pending, "stat"), "PSUSP");
    cluster.await_output(&is_frozen, "1\n");
    assert_eq!(cluster.ok("bkill -s CONT 1"), "Job <1> is being resumed\n");
    cluster.await_fields(running, "stat", "RUN");
    cluster.await_output(&is_frozen, "0\n");
    assert_eq!(cluster.ok("bkill -s STOP 1"), "Job <1> is being stopped\n");
    cluster.await_output(&is_frozen, "1\n");
    assert_eq!(cluster.ok("bkill -stat susp"), "Job <1> is being terminated\n");
    assert_eq!(cluster.ending(running), format!("EXIT 130 {BY_OWNER}"));
    cluster.ok("bresume 2");
    assert_eq!(cluster.ending(pending), "DONE - -");
}

#[test]
fn bkill_can_force_a_job_out_or_call_it_done() {
    let cluster = Setup::default().slots(1).start();
    let stubborn = cluster.submit("'trap \"\" INT TERM; echo $$ >pid; sleep 600'");
    let process = cluster.await_pid("pid");
    assert_eq!(cluster.ok("bkill -r -C 'it hangs' 1"), "Job <1> is being terminated\n");
    let forced = "EXIT TERM_FORCE_OWNER: job killed by owner without time for cleanup it hangs";
    assert_eq!(cluster.fields(stubborn, "stat exit_reason kill_reason"), forced);
    wait_until("its process to end", || has_ended(process));

    let (running, held) = (cluster.start_job("sleep 600"), cluster.submit("-H true"));
    let next = cluster.submit(format!("-w 'done({running})' true"));
    let said = "Job <2> is being terminated\nJob <3> is being terminated\n";
    assert_eq!(cluster.ok("bkill -d 2 3"), said);
    assert_eq!(cluster.ending(next), "DONE - -");
    assert_eq!([running, held].map(|job| cluster.fields(job, "stat")), ["DONE", "EXIT"]);
}
