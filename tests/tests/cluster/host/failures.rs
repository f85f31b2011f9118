//! A broken host, or a path that hangs, harms as few jobs as it can.

use muster_tests::{Setup, gate, ordinary_users};

use super::{BY_OWNER, site, take_kept_output, with_queue};

#[test]
fn a_host_that_cannot_launch_closes_itself_and_the_jobs_wait() {
    let cluster = Setup::default().hosts(2).start();
    let (host, spool) = ("host2", "\"$CLUSTER\"/hosts/host2/spool");
    cluster.ok(format!("rmdir {spool}/jobs; touch {spool}/jobs"));
    let bound = cluster.submit(format!("-J 'a[1-20]' -m {host} true"));
    cluster.await_output(
        &format!("bhosts -w {host} | awk 'NR > 1 {{print $2, $5}}'"),
        "closed_Adm 0\n",
    );
    let listing = cluster.ok(format!("bhosts -l {host}"));
    assert!(listing.contains("jobs in a row could not be launched: cannot make "), "{listing}");
    assert_eq!(cluster.fields(bound, "stat"), ["PEND"; 20].join("\n"));
    cluster.output_of("true");

    cluster.ok(format!("rm {spool}/jobs; mkdir -m 711 {spool}/jobs"));
    assert_eq!(cluster.run(format!("badmin hopen {host}")).code, 0);
    cluster.output(bound);

    // What is a job's own fault closes nothing.
    let starved = cluster.submit(format!("-J 'b[1-6]' -m {host} -i missing true"));
    assert!(cluster.ending(starved).lines().all(|line| line.starts_with("EXIT - ")));
    cluster.output_of(format!("-m {host} true"));
}

#[test]
fn a_job_that_spoils_its_own_files_closes_no_host() {
    let cluster = with_queue(site(""), "normal", &["JOB_STARTER = env"]).start();
    let spoiled = cluster.submit("-J 'a[1-4]' -E 'rm -r \"${LSB_JOBFILENAME%/*}\"' true");
    let endings = cluster.ending(spoiled);
    assert!(endings.lines().all(|line| line.contains("script for a job starter")), "{endings}");
    assert_eq!(cluster.output_of("echo open"), "open\n");
}

/// Opening a FIFO that has no other end hangs, as a dead mount does.
#[test]
fn a_path_that_hangs_stalls_its_own_job_until_that_is_killed() {
    let cluster = site("LSB_STDOUT_DIRECT=N").start();
    cluster.ok("mkfifo output error input limited");
    let early =
        ["-o output", "-e error", "-i input"].map(|it| cluster.start_job(format!("{it} true")));
    let limited = cluster.submit("-W 0.02 -o limited true");
    let late = cluster.submit("-o late 'echo precious; mkfifo late'");
    let after = cluster.submit(format!("-Ep 'echo >after; {}' true", gate("never")));
    cluster.await_text("after");
    cluster.await_output("find . -name late", "./late\n");

    assert_eq!(cluster.output_of("echo unharmed"), "unharmed\n");
    assert!(cluster.ending(limited).starts_with("EXIT 140 TERM_RUNLIMIT: "));
    assert_eq!(cluster.listed("-r").len(), 5);
    cluster.ok("bkill 0");
    assert_eq!(
        early.map(|job| cluster.ending(job)),
        [(); 3].map(|()| format!("EXIT 130 {BY_OWNER}"))
    );
    assert_eq!([late, after].map(|job| cluster.ending(job)), ["DONE - -"; 2]);
    assert_eq!(take_kept_output(&cluster, late).unwrap(), "precious\n");
}

/// Without these capabilities root is kept out of a user's directory, as by a file server.
#[test]
fn a_job_runs_in_a_directory_that_root_cannot_enter() {
    let Some([ann, _]) = ordinary_users() else { return };
    let cluster = Setup::default().public().prepare();
    cluster.ok("mkdir site; echo MUSTER_MIN_JOB_UID=1 >site/lsf.conf");
    let squashed = "setpriv --bounding-set -dac_override,-dac_read_search";
    cluster.ok(format!("{squashed} muster up --dir \"$CLUSTER\" --conf site"));
    let shell = cluster.shell_of(&ann);
    shell.ok("chmod 700 .; echo input >in");
    assert_ne!(cluster.with("DIR", shell.directory()).run(format!("{squashed} ls $DIR")).code, 0);
    let output = shell.output_of("-i in -Ep 'echo post' 'cat; pwd'");
    assert_eq!(output, format!("input\n{}\npost\n", shell.directory().display()));
}
