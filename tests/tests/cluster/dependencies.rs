//! `bsub -w` and `bwait`.

use muster_tests::{Cluster, Ran};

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
