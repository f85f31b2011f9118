//! Files that travel with a job. The clusters share this machine's files, so each test gives its job
//! a directory of its own.

use muster_tests::{Cluster, gate};

use super::{link, pair};

#[test]
fn files_are_copied_in_and_out_on_any_host() {
    let [east, west] = pair("");
    let large: Vec<_> = (0..3_000_000_u32).map(|it| (it % 251) as u8).collect();
    east.write("input", &large);
    east.write("log", "old\n");
    let files = "-f 'input > in' -f 'result.%J < made' -f 'log << news'";
    for queue in ["away", "normal"] {
        let scratch = west.directory().join("scratch.%J");
        let job = east.submit_by(format!(
            "bsub -q {queue} -cwd {} -o $PWD/out.%J {files} 'cp in made; echo new >news'",
            scratch.display()
        ));
        east.output(job);
        assert!(east.read_bytes(format!("result.{job}")) == large);
    }
    assert_eq!(east.read("log"), "old\nnew\nnew\n");
}

#[test]
fn a_file_that_both_hosts_share_is_left_alone_and_a_missing_one_is_named() {
    let cluster = Cluster::start();
    cluster.write("data", "one\n");
    cluster.output_of("-f 'data >' -f 'data <<' 'echo two >>data'");
    assert_eq!(cluster.read("data"), "one\ntwo\n");
    let job = cluster.submit("-f 'absent > here' true");
    assert!(cluster.ending(job).contains("absent: No such file"));
    assert!(cluster.output_of("-f 'never <' true").contains("cannot copy"));
}

#[test]
fn the_output_is_written_by_the_host_of_the_submission() {
    let [east, _west] = pair("");
    let go = east.directory().join("go");
    let script = format!("echo out; echo err >&2; {}", gate(&go.to_string_lossy()));
    let job = east.start_job(format!("-q away -e err.%J '{script}'"));
    east.await_output("bpeek 1 | grep -cx 'out\\|err' || true", "2\n");
    assert!(!east.exists("out.1"), "the job itself writes nothing there");
    east.write("go", "");
    assert_eq!((east.output(job), east.read("err.1")), ("out\n".into(), "err\n".into()));
}

#[test]
fn a_guest_whose_link_has_ended_keeps_its_output_and_reaches_no_later_job() {
    let [east, west] = pair("");
    let until = |name| gate(&east.directory().join(name).to_string_lossy());
    east.start_job(format!("-q away 'echo old; {}'", until("one")));
    east.ok("muster peer remove west --give-up");
    west.ok("muster peer remove east --give-up");
    link(&east, &west);
    let new = east.start_job(format!("-q away 'echo new; {}'", until("two")));
    east.write("one", "");
    west.ending(1);
    east.write("two", "");
    assert_eq!(east.output(new), "new\n");
    assert!(west.ok("bjobs -UF 1").contains("IS KEPT IN"));
    assert_eq!(east.printed("out.1"), "old\n");
}

#[test]
fn jobs_whose_directory_is_missing_keep_their_files_apart_and_their_output_comes_home() {
    let [east, _west] = pair("");
    let go = gate(&east.directory().join("go").to_string_lossy());
    let jobs = ["a", "b"].map(|name| {
        east.write(name, format!("#!/bin/sh\necho {name}; pwd; {go}; cp tool made"));
        east.ok(format!("chmod +x {name}"));
        east.start_job(format!(
            "-q away -cwd /absent -f '{name} > tool' -f '{name}.back < made' ./tool"
        ))
    });
    east.write("go", "");
    for (job, name) in jobs.into_iter().zip(["a", "b"]) {
        let output = east.output(job);
        let (said, directory) = output.trim_end().split_once('\n').unwrap();
        assert_eq!((said, east.exists(directory)), (name, false));
        east.ok(format!("cmp {name} {name}.back && test -x {name}.back"));
    }
    east.write("deck", "cards\n");
    assert_eq!(east.output_of("-q away -cwd /absent -i deck cat"), "cards\n");
}
