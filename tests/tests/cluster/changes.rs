//! `bmod`, `bswitch` and `brun`.

use muster_tests::{Cluster, Ran, Setup, gate};

fn refusal(reason: &str) -> Ran {
    Ran::refusal(format!("{reason}. Job not modified."))
}

#[test]
fn bmod_changes_and_undoes_anything_of_a_pending_job() {
    let cluster = Cluster::start();
    let blocker = cluster.submit("-H true");
    let job = cluster.submit(format!("-w {blocker} -J old -P p -n 2 -g /a -e errors echo old"));
    let said = cluster.ok(format!("bmod -J new -q idle -Pn -nn -g /b -en -Z 'echo new >&2' {job}"));
    assert_eq!(said, format!("Parameters of job <{job}> are being changed\n"));
    let names = "job_name queue project nreq_slot job_group error_file dependency";
    let changed = format!("new idle default 1 /b - {blocker}");
    assert_eq!(cluster.fields(job, names), changed);

    assert_eq!(cluster.run(format!("bmod -J x -q nope {job}")), refusal("nope: No such queue"));
    assert_eq!(cluster.run("bmod -J x abc"), refusal("abc: Illegal job ID"));
    assert_eq!(cluster.run("bmod -J x 99"), refusal("99: No matching job found"));
    assert_eq!(cluster.fields(job, names), changed);
    cluster.ok(format!("bmod -wn {job}"));
    assert_eq!(cluster.output(job), "new\n");
    assert_eq!(cluster.run(format!("bmod -J x {job}")), refusal("Job has already finished"));
}

#[test]
fn bmod_sends_both_streams_to_one_file() {
    let cluster = Cluster::start();
    let job = cluster.submit("-H -e errors 'echo one; echo two >&2'");
    cluster.ok(format!("bmod -o both -e both {job} && bresume {job}"));
    assert_eq!(cluster.ending(job), "DONE - -");
    assert_eq!(cluster.printed("both"), "one\ntwo\n");
    assert!(!cluster.exists("errors"));
}

#[test]
fn every_reset_is_known_to_the_cluster() {
    let cluster = Cluster::start();
    let job = cluster.submit("-H true");
    let resets = cluster.ok("bmod -h 2>&1 | awk '$2 == \"Undo\" { printf \"%s \", $1 }'");
    assert!(resets.split(' ').count() > 50, "{resets}");
    cluster.ok(format!("bmod {resets} {job}"));
}

#[test]
fn bmod_shortens_the_run_limit_of_a_started_job_but_keeps_its_slots() {
    let cluster = Cluster::start();
    let job = cluster.start_job("-W 10 sleep 600");
    let refused = cluster.run(format!("bmod -n 2 {job}"));
    assert!(
        refused.code == 255 && refused.stderr.ends_with(". Job not modified.\n"),
        "{refused:?}"
    );
    cluster.ok(format!("bmod -W 0.02 {job}"));
    let reason = "TERM_RUNLIMIT: job killed after reaching LSF run time limit";
    assert_eq!(cluster.ending(job), format!("EXIT 140 {reason}"));
}

#[test]
fn bmod_changes_how_many_elements_run() {
    let cluster = Cluster::start();
    let job = cluster.submit(format!("-J 'a[1-4]%1' '{}'", gate("go")));
    cluster.await_fields(job, "stat", "RUN\nPEND\nPEND\nPEND");
    cluster.ok(format!("bmod -J %3 {job}"));
    cluster.await_fields(job, "stat job_name", "RUN a[1]\nRUN a[2]\nRUN a[3]\nPEND a[4]");
    let element = refusal("1[4]: Muster changes only whole arrays");
    assert_eq!(cluster.run("bmod -P p '1[4]'"), element);
    let single = refusal("Only a job array has a limit on running elements");
    assert_eq!(cluster.run(format!("bmod -J %3 {}", cluster.submit("-H true"))), single);
}

#[test]
fn bswitch_moves_pending_and_running_jobs() {
    let cluster = Cluster::start();
    let running = cluster.start_job("sleep 600");
    let held = [(); 3].map(|()| cluster.submit("-H -q priority true"));
    let switched = |job| format!("Job <{job}> is switched to queue <idle>\n");
    assert_eq!(cluster.ok("bswitch -q priority idle"), switched(held[2]));
    assert_eq!(cluster.ok("bswitch -q priority idle 0"), switched(held[0]) + &switched(held[1]));
    let partly = Ran::new(255, switched(running), "Job <99>: No matching job found\n");
    assert_eq!(cluster.run(format!("bswitch idle 99 {running}")), partly);
    assert_eq!(cluster.fields(running, "stat queue"), "RUN idle");
    assert_eq!(cluster.listed("-q idle").len(), 4);
    assert_eq!(cluster.run("bswitch nope 2"), Ran::refusal("Job <2>: nope: No such queue"));
    assert_eq!(cluster.run("bswitch -q priority idle 0"), Ran::refusal("No matching job found"));
}

#[test]
fn brun_starts_a_job_on_a_full_host_and_before_its_time() {
    let cluster = Setup::default().hosts(2).slots(1).start();
    cluster.start_job("-m host2 sleep 600");
    let job = cluster.submit("-m host2 -b 2099:1:1:0:0 printenv LSB_HOSTS");
    assert_eq!(cluster.run(format!("brun -m host2 {job}")).code, 255);
    let forced = format!("Job <{job}> is being forced to run.\n");
    assert_eq!(cluster.ok(format!("brun -b -m host2 {job}")), forced);
    assert_eq!(cluster.output(job), "host2\n");
    assert_eq!(cluster.run("brun -m host2 99"), Ran::refusal("Job <99>: No matching job found"));
}
