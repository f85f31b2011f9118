//! Job groups, and the messages on a job.

use muster_tests::{Cluster, Ran, gate};

const HEADER: &str =
    "GROUP_NAME         NJOBS   PEND    RUN  SSUSP  USUSP FINISH  SLA  JLIMIT  OWNER\n";

#[test]
fn a_group_limits_the_jobs_in_it_and_below_it() {
    let cluster = Cluster::start();
    assert_eq!(cluster.run("bjgroup"), Ran::new(0, "", "No job group found\n"));
    assert_eq!(cluster.ok("bgadd -L 1 /chip"), "Job group </chip> was added.\n");
    let first = cluster.start_job(format!("-g /chip/sim '{}'", gate("go")));
    let array = cluster.submit(format!("-g /chip -J 'a[1-2]' '{}'", gate("go")));
    cluster.output_of("echo a later job has been and gone");
    let owner = &cluster.user().name;
    let rows = format!(
        "/chip                  3      2      1      0      0      0  ()      1/1  {owner}\n\
         /chip/sim              1      0      1      0      0      0  ()      1/-  {owner}\n"
    );
    assert_eq!(cluster.ok("bjgroup"), format!("{HEADER}{rows}"));

    assert_eq!(cluster.ok("bgmod -L 2 /chip"), "Job group </chip> is modified.\n");
    cluster.await_fields(array, "stat", "RUN\nPEND");
    cluster.ok("bgmod -Ln /chip");
    cluster.await_fields(array, "stat", "RUN\nRUN");
    assert_eq!(cluster.run("bgdel /chip/sim").code, 255);
    assert_eq!(cluster.ok("bkill -g /chip/sim 0"), format!("Job <{first}> is being terminated\n"));
    cluster.write("go", "");
    cluster.ok(format!("bwait -w 'ended({first}) && done({array})'"));
    let deleted = "Job group /chip/sim is deleted.\nJob group /chip is deleted.\n";
    assert_eq!(cluster.ok("bgdel -c /chip"), deleted);
    assert_eq!(cluster.run("bjgroup /chip").code, 255);
    for line in ["bgadd chip", "bgadd /a//b", "bgmod -L 1 /none", "bgdel /none", "bsub -g a true"] {
        assert_eq!(cluster.run(line).code, 255, "{line}");
    }
}

#[test]
fn a_group_that_was_made_for_its_child_is_deleted_with_it() {
    let cluster = Cluster::start();
    let deleted = Ran::new(0, "Job group /a/b is deleted.\nJob group /a is deleted.\n", "");
    for operands in ["-c /a", "0", "/a/b /a"] {
        cluster.ok("bgadd /a/b");
        assert_eq!(cluster.run(format!("bgdel {operands}")), deleted);
    }
    cluster.ok("bgadd /a/b && bgadd /a/c");
    assert_eq!(cluster.run("bgdel /a/b /a").stderr, "/a: Job group has groups below it\n");
}

#[test]
fn a_message_is_read_back_and_releases_the_job_that_waits_for_it() {
    let cluster = Cluster::start();
    let job = cluster.submit("-H -J first true");
    let next = cluster.submit(format!("-w 'external({job}, \"ready\")' true"));
    assert_eq!(cluster.run("bstatus 1"), Ran::refusal("Job <1>: No such message"));
    assert_eq!(cluster.ok("bpost -i 2 -d 'ready, but in another slot' -J first"), "");
    cluster.output_of("echo a later job has been and gone");
    assert_eq!(cluster.fields(next, "stat"), "PEND");
    cluster.ok("bstatus -d 'ready to go' 1");
    assert_eq!(cluster.ending(next), "DONE - -");

    let timeless =
        |line| cluster.ok(format!("{line} | sed -E 's/[A-Z][a-z]{{2}} .. ..:../Mmm dd hh:mm/'"));
    let user = &cluster.user().name;
    let read = format!(
        "JOBID      MSG_ID FROM       POST_TIME      DESCRIPTION\n\
         1          2      {user:10} Mmm dd hh:mm   ready, but in another slot\n"
    );
    assert_eq!(timeless("bread -i 2 1"), read);
    let status = format!(
        "JOBID      FROM       UPDATE_TIME   STATUS\n1          {user:10} Mmm dd hh:mm  ready to go\n"
    );
    assert_eq!(timeless("bstatus -J first"), status);
    assert_eq!(cluster.run("bread 99"), Ran::refusal("Job <99>: No matching job found"));
    let attachment = Ran::refusal("-a: Option is not supported by Muster");
    assert_eq!(cluster.run("bpost -a data 1"), attachment);
}
