//! Jobs that run again: by `brequeue`, by their exit code, and after their host has failed.

use muster_tests::{Cluster, Ran, Setup, gate, has_ended, wait_until};
use nix::sys::signal::Signal;

#[test]
fn brequeue_takes_running_jobs_and_on_request_finished_ones() {
    let cluster = Cluster::start();
    let job = cluster.submit(format!("'echo ran >>runs; {}'", gate("go")));
    cluster.await_text("runs");
    assert_eq!(cluster.ok("brequeue 1"), "Job <1> is being requeued\n");
    cluster.await_output("cat runs", "ran\nran\n");
    cluster.ok("brequeue -H 1");
    cluster.await_fields(job, "stat", "PSUSP");
    cluster.ok("touch go; bresume 1");
    assert_eq!(cluster.ending(job), "DONE - -");
    assert_eq!(cluster.run("brequeue 1"), Ran::refusal("Job <1>: Job has already finished"));
    cluster.ok("brequeue -d 1");
    cluster.await_output("wc -l <runs", "4\n");

    let array = cluster
        .submit("-J 'a[1-3]' 'echo $LSB_JOBINDEX >>seen; [ -e fixed -o $LSB_JOBINDEX != 2 ]'");
    assert_eq!(cluster.ending(array), "DONE - -\nEXIT 1 -\nDONE - -");
    cluster.ok(format!("touch fixed; brequeue -e {array}"));
    cluster.ok(format!("bwait -w 'done({array})'"));
    assert_eq!(cluster.ok("sort seen"), "1\n2\n2\n3\n");
}

#[test]
fn an_exit_code_requeues_a_job_and_may_keep_it_off_the_host() {
    let cluster = Setup::default().hosts(2).start();
    let counting = cluster.submit("-Q 'all ~0 ~3' 'echo >>tries; exit $(wc -l <tries)'");
    assert_eq!(cluster.ending(counting), "EXIT 3 -");
    let picky = "'echo $LSB_HOSTS >>hosts; [ $LSB_HOSTS != host2 ] || exit 7'";
    let job = cluster.submit(format!("-Q 'EXCLUDE(7)' -m 'host2+1 others' {picky}"));
    assert_eq!(cluster.ending(job), "DONE - -");
    assert_eq!(cluster.read("hosts"), format!("host2\n{}\n", cluster.own_host()));
    let waited = cluster.run("bsub -K -o out -Q 9 '[ -e once ] && exit 4; touch once; exit 9'");
    assert_eq!(waited.code, 4);
}

#[test]
fn the_jobs_of_a_silent_host_are_unknown_until_it_is_back_or_they_are_rerun() {
    let parameters = "Begin Parameters\nJOB_ACCEPT_INTERVAL = 0\nMBD_SLEEP_TIME = 1\n\
                      MAX_SBD_FAIL = 1\nEnd Parameters";
    let cluster = Setup::default().hosts(2).file("lsb.params", parameters).start();
    let start = |name: &str, options: &str| {
        let command = format!("echo $$ >>{name}; [ -n \"$LSB_RESTART\" ] || {}", gate("go"));
        let job = cluster.submit(format!("-m 'host2+1 others' {options} '{command}'"));
        (job, cluster.await_pid(name))
    };
    let [patient, rerun, killed, forced] =
        [("patient", "-rn"), ("rerun", "-r"), ("killed", ""), ("forced", "")]
            .map(|(name, options)| start(name, options));
    let slave = cluster.slaves().remove(1);
    slave.signal(Signal::SIGSTOP);
    cluster.await_fields(patient.0, "stat exec_host", "UNKWN host2");
    cluster.await_fields(rerun.0, "stat exec_host", &format!("DONE {}", cluster.own_host()));
    cluster.ok(format!("bkill {}; bkill -r {}", killed.0, forced.0));
    cluster.await_fields(killed.0, "stat", "ZOMBI");
    cluster.await_fields(forced.0, "stat", "EXIT");

    slave.signal(Signal::SIGCONT);
    cluster.await_fields(patient.0, "stat", "RUN");
    cluster.await_fields(killed.0, "stat", "EXIT");
    wait_until("the old attempts to end", || {
        [rerun, killed, forced].iter().all(|it| has_ended(it.1))
    });
    cluster.write("go", "");
    assert_eq!(cluster.ending(patient.0), "DONE - -");
    assert_eq!(cluster.ok("cat patient rerun | wc -l"), "3\n");
}
