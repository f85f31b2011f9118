//! Jobs outlive their slave.

use muster_tests::{Cluster, JobId, Setup, gate, has_ended, wait_until};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

struct GatedJob {
    id: JobId,
    process: Pid,
    supervisor: Pid,
}

/// Starts a job that goes on to `last_words` once the file `go` exists.
fn start(cluster: &Cluster, last_words: &str) -> GatedJob {
    let introduce = "echo $$ >process.$LSB_JOBID; echo $PPID >supervisor.$LSB_JOBID";
    let id = cluster.submit(format!("'echo began; {introduce}; {}; {last_words}'", gate("go")));
    let [process, supervisor] =
        ["process", "supervisor"].map(|name| cluster.await_pid(&format!("{name}.{id}")));
    GatedJob { id, process, supervisor }
}

/// Starts jobs that end in every way, and returns each with how it must be shown.
fn start_every_kind(cluster: &Cluster) -> [(GatedJob, &'static str); 3] {
    let killed = "EXIT 137 TERM_EXTERNAL_SIGNAL: job killed by a signal external to LSF";
    [("exit 0", "DONE - -"), ("exit 7", "EXIT 7 -"), ("kill -9 $$", killed)]
        .map(|(last_words, ending)| (start(cluster, last_words), ending))
}

fn check_endings(cluster: &Cluster, jobs: &[(GatedJob, &str)]) {
    for (job, ending) in jobs {
        assert_eq!(cluster.ending(job.id), *ending);
        assert_eq!(cluster.printed(format!("out.{}", job.id)), "began\n");
    }
}

#[test]
fn a_job_runs_on_through_the_death_of_its_slave() {
    let cluster = Cluster::start();
    let jobs = start_every_kind(&cluster);
    for _ in 0..2 {
        cluster.slaves()[0].kill();
        cluster.up();
    }
    for (job, _) in &jobs {
        assert_eq!(cluster.fields(job.id, "stat"), "RUN");
        assert!(!has_ended(job.process));
    }
    cluster.write("go", "");
    check_endings(&cluster, &jobs);
}

#[test]
fn a_job_that_ends_while_its_slave_is_dead_keeps_its_exit_code() {
    let cluster = Cluster::start();
    let jobs = start_every_kind(&cluster);
    cluster.slaves()[0].kill();
    cluster.write("go", "");
    wait_until("the jobs to end", || jobs.iter().all(|(job, _)| has_ended(job.supervisor)));
    cluster.up();
    check_endings(&cluster, &jobs);
}

#[test]
fn a_job_that_ends_while_every_daemon_is_dead_keeps_its_exit_code() {
    let cluster = Cluster::start();
    let jobs = start_every_kind(&cluster);
    cluster.daemons().iter().for_each(|daemon| drop(daemon.kill()));
    cluster.write("go", "");
    wait_until("the jobs to end", || jobs.iter().all(|(job, _)| has_ended(job.supervisor)));
    cluster.up();
    check_endings(&cluster, &jobs);
}

#[test]
fn a_kill_reaches_a_job_whose_slave_was_dead_at_the_time() {
    let cluster = Setup::default().hosts(2).start();
    let job = cluster.submit("-R 'hname==host2' 'echo $$ >process; exec sleep 600'");
    let process = cluster.await_pid("process");
    cluster.slaves()[1].kill();
    assert_eq!(cluster.ok(format!("bkill {job}")), format!("Job <{job}> is being terminated\n"));
    assert!(!has_ended(process));
    cluster.up();
    assert_eq!(cluster.ending(job), "EXIT 130 TERM_OWNER: job killed by owner");
    assert!(has_ended(process));
}

#[test]
fn a_job_whose_supervisor_is_killed_is_ended_and_frees_its_slot() {
    let cluster = Setup::default().slots(1).start();
    let job = start(&cluster, "true");
    kill(job.supervisor, Signal::SIGKILL).unwrap();
    assert_eq!(cluster.ending(job.id), "EXIT - TERM_ZOMBIE: job exited while LSF is not available");
    assert!(has_ended(job.process));
    assert_eq!(cluster.output_of("echo next"), "next\n");
}
