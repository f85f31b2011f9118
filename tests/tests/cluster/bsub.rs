//! The forms and options of `bsub`.

use muster_tests::{Cluster, Ran};
use nix::sys::signal::{Signal, kill};

const WAITING: &str = "<<Waiting for dispatch ...>>\n";

#[test]
fn bsub_says_where_the_job_went() {
    let cluster = Cluster::start();
    assert_eq!(cluster.ok("bsub -H true"), "Job <1> is submitted to default queue <normal>.\n");
    assert_eq!(cluster.ok("bsub -H -q idle true"), "Job <2> is submitted to queue <idle>.\n");
    let array = cluster.ok("muster bsub -H -qpriority -J 'a[1-3]' true");
    assert_eq!(array, "Job <3> is submitted to queue <priority>.\n");
    assert_eq!(cluster.fields(1, "job_name project nreq_slot"), "true default 1");
}

#[test]
fn words_become_a_shell_command() {
    let cluster = Cluster::start();
    assert_eq!(cluster.output_of("'echo a; echo b'"), "a\nb\n");
    assert_eq!(cluster.output_of("sh -c 'echo $0; echo b' a"), "a\nb\n");
    assert_eq!(cluster.output_of("echo a '|' tr a b"), "b\n");
    assert_eq!(cluster.ending(cluster.submit("no-such-command")), "EXIT 127 -");
}

#[test]
fn a_script_is_copied_and_its_directives_yield_to_the_command_line() {
    let cluster = Cluster::start();
    let script = "#!/bin/bash\n#BSUB -J 'my job' -q idle  # a remark\n#BSUB -P mine -H\n\
                  echo ${BASH_VERSION:+bash}\n#BSUB-n 2\n##BSUB -n 3\n";
    cluster.write("job.sh", script);
    let jobs = [cluster.submit("-q priority <job.sh"), cluster.submit("-q priority job.sh")];
    cluster.ok("rm job.sh; bresume 0");
    for job in jobs {
        assert_eq!(cluster.output(job), "bash\n");
        assert_eq!(cluster.fields(job, "job_name queue project slots"), "my job priority mine 2");
    }
    let unnamed = cluster.submit_by(r"printf '#!/bin/sh\n#BSUB -H\nsleep 30\n' | bsub");
    assert_eq!(cluster.fields(unnamed, "job_name"), "#!/bin/sh;#BSUB -H;sleep 30");
}

#[test]
fn output_is_appended_or_overwritten() {
    let cluster = Cluster::start();
    let run = |options| cluster.output_of(format!("{options} 'echo out; echo err >&2'"));
    assert_eq!(run(""), "out\nerr\n");
    for (options, output, errors) in [
        ("-o o -e e", "old\nout\n", "old\nerr\n"),
        ("-oo o -e e", "out\n", "old\nerr\n"),
        ("-o o -eo e", "old\nout\n", "err\n"),
        ("-oo o -eo o", "out\nerr\n", "old\n"),
    ] {
        cluster.ok("echo old | tee o >e");
        run(options);
        assert_eq!([cluster.printed("o"), cluster.read("e")], [output, errors], "{options}");
    }
    let job = cluster.submit("-o logs/ -e e.%J.%I 'echo out; echo err >&2'");
    cluster.output(job);
    assert_eq!(cluster.printed(format!("logs/{job}.out")), "out\n");
    assert_eq!(cluster.read(format!("e.{job}.0")), "err\n");
}

#[test]
fn cwd_sets_the_directory_of_the_job_and_of_its_output() {
    let cluster = Cluster::start();
    cluster.ok("mkdir there");
    let home = cluster.directory().display();
    cluster.output_of("-cwd there -o printed pwd");
    assert_eq!(cluster.printed("there/printed"), format!("{home}/there\n"));
    let job = cluster.submit("-cwd 'runs/%J' -o printed pwd");
    cluster.output(job);
    assert_eq!(cluster.printed(format!("runs/{job}/printed")), format!("{home}/runs/{job}\n"));
    assert_eq!(cluster.output_of("-cwd missing -o \"$PWD/out.%J\" pwd"), "/tmp\n");
}

#[test]
fn env_picks_the_variables_that_travel() {
    let cluster = Cluster::start();
    let shell = cluster.with("A", "a").with("B", "b");
    for (list, expected) in [
        ("all", "a|b|\n"),
        ("none", "||\n"),
        ("B", "|b|\n"),
        ("all, ~A, C=1", "|b|1\n"),
        ("A, C='x, y'", "a||x, y\n"),
    ] {
        assert_eq!(shell.output_of(format!("-env \"{list}\" 'echo \"$A|$B|$C\"'")), expected);
    }
}

#[test]
fn bsub_k_ends_as_its_job_does() {
    let cluster = Cluster::start();
    let submitted = |job| format!("Job <{job}> is submitted to default queue <normal>.\n");
    let finished = format!("{WAITING}<<Job is finished>>\n");
    assert_eq!(cluster.run("bsub -K -o out echo hello"), Ran::new(0, submitted(1), &finished));
    assert_eq!(cluster.printed("out"), "hello\n");
    assert_eq!(cluster.run("bsub -K -o out exit 42"), Ran::new(42, submitted(2), &finished));
    let array = cluster.run("bsub -K -o out -J 'a[1-3]' 'exit $((LSB_JOBINDEX - 1))'");
    assert_eq!(array, Ran::new(1, submitted(3), &finished));

    let held = cluster.spawn("bsub -K -H true >said");
    cluster.await_text("said");
    cluster.ok("bkill 4");
    assert_eq!(
        held.finish(),
        Ran::new(126, "", format!("{WAITING}<<Terminated while pending>>\n"))
    );
}

#[test]
fn terminating_bsub_k_kills_its_job() {
    let cluster = Cluster::start();
    let bsub = cluster.spawn("exec bsub -K -o out 'echo began; sleep 600' >said");
    cluster.await_text("said");
    cluster.await_text("out");
    kill(bsub.pid(), Signal::SIGTERM).unwrap();
    assert_eq!(bsub.finish().code, 143);
    assert_eq!(cluster.ending(1), "EXIT 130 TERM_OWNER: job killed by owner");
}

#[test]
fn a_job_can_submit_and_wait_for_another() {
    let cluster = Cluster::start();
    let output = cluster
        .output_of("'BSUB_QUIET=1 bsub -J inner -o inner printenv LSB_JOBID; bwait -w inner'");
    assert_eq!([output, cluster.printed("inner")], ["", "2\n"]);
}
