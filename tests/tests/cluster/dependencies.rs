//! `bsub -w` and `bwait`.

use std::time::{Instant, SystemTime};

use muster_tests::{Cluster, Ran, Setup};

const MET: &str = "DONE -";
const UNMET: &str = "PEND Job dependency condition not satisfied;";
const IMPOSSIBLE: &str = "PEND Dependency condition invalid or never satisfied;";

#[test]
fn a_job_waits_for_its_condition() {
    let cluster = Cluster::start();
    let (good, bad) = (cluster.submit("-H -J good true"), cluster.submit("-H -J bad exit 3"));
    let submit = |condition: &str| cluster.submit(format!("-w '{condition}' true"));
    let possible =
        ["good", "done(go*) && ended(bad)", &format!("exit({bad}, >= 3)"), "done(bad) || good"]
            .map(submit);
    let impossible = ["done(bad)", &format!("exit({good})"), "exit(bad, 4)"].map(submit);
    for job in possible.iter().chain(&impossible) {
        cluster.await_fields(job, "stat pend_reason", UNMET);
    }
    cluster.ok(format!("bresume {good} {bad}"));
    for job in possible {
        assert_eq!(cluster.ending(job), "DONE - -");
    }
    for job in impossible {
        cluster.await_fields(job, "stat pend_reason", IMPOSSIBLE);
    }
    assert_eq!(cluster.fields(impossible[1], "dependency"), format!("exit({good})"));
}

#[test]
fn a_condition_names_one_element_or_needs_them_all() {
    let cluster = Cluster::start();
    let array = cluster.submit("-H -J 'first[1-3]' true");
    let after_one = cluster.submit(format!("-w 'done({array}[2])' true"));
    let after_all = cluster.submit(format!("-w 'done({array})' true"));
    cluster.ok(format!("bresume '{array}[2]'"));
    assert_eq!(cluster.ending(after_one), "DONE - -");
    assert_eq!(cluster.fields(after_all, "stat pend_reason"), UNMET);
    cluster.ok(format!("bresume '{array}[1,3]'"));
    assert_eq!(cluster.ending(after_all), "DONE - -");
}

#[test]
fn bwait_returns_when_the_condition_holds_or_never_can() {
    let cluster = Cluster::start();
    let job = cluster.submit("-H exit 3");
    let [mut ended, done] =
        ["ended", "done"].map(|state| cluster.spawn(format!("bwait -w '{state}({job})'")));
    let timed_out = Ran::refusal(format!("started({job}): Wait condition timed out"));
    assert_eq!(cluster.run(format!("bwait -t 0.02 -w 'started({job})'")), timed_out);
    assert!(ended.is_running());

    cluster.ok(format!("bresume {job}"));
    assert_eq!(ended.finish(), Ran::new(0, "", ""));
    let never = Ran::new(2, "", format!("done({job}): Wait condition is never satisfied\n"));
    assert_eq!(done.finish(), never);
    assert_eq!(cluster.run(format!("bwait -w 'done({job})'")), never);
    assert_eq!(cluster.run("bwait -w 'done(99)'"), Ran::refusal("99: No matching job found"));
}

/// Waits until each condition has come to what is expected: a state, or a reason to pend.
#[track_caller]
fn check(cluster: &Cluster, cases: &[(&str, &str)]) {
    for (condition, expected) in cases {
        let job = cluster.submit(format!("-w '{condition}' true"));
        let line = format!("bjobs -noheader -o 'dependency stat pend_reason' {job}");
        cluster.await_output(&line, &format!("{condition} {expected}\n"));
    }
}

#[test]
fn conditions_count_the_elements_of_an_array() {
    let cluster = Cluster::start();
    let command = "'case $LSB_JOBINDEX in 1|2) ;; 3) exit 1;; *) sleep 600; esac'";
    let array = cluster.submit(format!("-H -J 'a[1-6]%1' {command}"));
    cluster.ok("bresume '1[1-5]'");
    cluster.await_fields(array, "stat", "DONE\nDONE\nEXIT\nRUN\nPEND\nPSUSP");
    let cases = [
        ("numdone(1, == 2) && numexit(1, > 0) && numended(1, >= 3)", MET),
        ("numrun(1, == 1) && numhold(1, != 0) && numpend(1, > 0) && numstart(1, < 6)", MET),
        ("started(1[4]) && !started(1[5])", MET),
        ("numended(1, *)", UNMET),
        ("numdone(1, > 2)", UNMET),
        ("started(1)", UNMET),
        ("numdone(1, *)", IMPOSSIBLE),
    ];
    check(&cluster, &cases);
}

#[test]
fn conditions_look_at_post_execution() {
    let cluster = Cluster::start();
    cluster.submit("-J good -Ep true true");
    cluster.submit("-J bad -Ep false true");
    let cases = [
        ("post_done(good) && post_err(bad) && done(bad)", MET),
        ("post_done(bad)", IMPOSSIBLE),
        ("post_err(good)", IMPOSSIBLE),
    ];
    check(&cluster, &cases);
}

#[test]
fn elements_wait_for_their_counterparts() {
    let cluster = Cluster::start();
    cluster.submit("-H -J 'first[1-3]' 'exit $((LSB_JOBINDEX / 3))'");
    let second = cluster.submit("-J 'second[11-13]' -w 'done(first[*])' true");
    cluster.ok("bresume '1[2-3]'");
    cluster.await_fields(second, "stat pend_reason", &[UNMET, MET, IMPOSSIBLE].join("\n"));
    cluster.ok("bresume 1");
    cluster.await_fields(second, "stat", "DONE\nDONE\nPEND");
    let refusal = Ran::refusal("Dependent arrays do not have the same size. Job not submitted.");
    assert_eq!(cluster.run("bsub -J 'b[1-2]' -w 'done(first[*])' true"), refusal);
}

#[test]
fn orphans_end_at_once_with_ti_and_otherwise_after_the_grace_period() {
    let grace = "Begin Parameters\nORPHAN_JOB_TERM_GRACE_PERIOD = 2\nEnd Parameters";
    let graceful = Setup::default().file("lsb.params", grace).start();
    for (cluster, option) in [(Cluster::start(), "-ti"), (graceful, "")] {
        let parent = cluster.submit("-H false");
        let child = cluster.submit(format!("{option} -w {parent} true"));
        let grandchild = cluster.submit(format!("{option} -w {child} true"));
        let began = Instant::now();
        cluster.ok(format!("bresume {parent}"));
        for job in [child, grandchild] {
            let ending = cluster.ending(job);
            assert!(ending.starts_with("EXIT - TERM_ORPHAN_SYSTEM: "), "{ending}");
        }
        assert!(option == "-ti" || began.elapsed().as_secs() >= 2);
    }
}

#[test]
fn a_job_waits_for_its_begin_time_and_ends_at_its_deadline() {
    let cluster = Cluster::start();
    let refusal = Ran::refusal("Start time is later than termination time. Job not submitted.");
    assert_eq!(cluster.run("bsub -b 2099:1:2:0:0 -t 2099:1:1:0:0 true"), refusal);
    // The options name whole minutes. In this zone, one begins in a few seconds.
    let soon = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() + 8;
    let shell = cluster.with("TZ", format!("AAA0:00:{:02}", soon % 60));
    let time = shell.ok(format!("date -d @{soon} +%Y:%m:%d:%H:%M"));
    let late = shell.submit(format!("-b {} date +%s", time.trim()));
    let doomed = shell.submit(format!("-t {} sleep 600", time.trim()));
    cluster.await_fields(late, "pend_reason", "The job has a specified start time;");
    assert!(cluster.output(late).trim().parse::<u64>().unwrap() >= soon);
    let reason = "TERM_DEADLINE: job killed after deadline expires";
    assert_eq!(cluster.ending(doomed), format!("EXIT 140 {reason}"));
}
