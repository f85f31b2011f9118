//! A forwarded job, as its owner and the administrators see it.

use muster_tests::{Cluster, Ran, gate, wait_until};

use super::{pair, setup};

#[test]
fn a_job_runs_abroad_under_its_home_id_and_is_followed_from_home() {
    let [east, west] = pair("");
    west.output_of("true");
    west.output_of("true");
    let host = format!("{}@west", west.own_host());
    let script =
        format!("echo $LSB_JOBID $LSB_EXEC_CLUSTER $LSB_SUB_CLUSTER; {}; exit 3", gate("go"));
    let job = east.start_job(format!("-q away '{script}'"));
    assert_eq!(east.fields(job, "exec_host forward_cluster dstjobid"), format!("{host} west 3"));
    assert_eq!(west.fields(3, "source_cluster srcjobid"), "east 1");
    assert!(east.ok("bjobs -fwd").contains(&host));
    wait_until("its output", || east.ok("bpeek 1").contains("1 west east"));
    wait_until("its usage", || east.fields(job, "pids") != "-");

    east.ok("bstop 1");
    west.await_fields(3, "stat", "USUSP");
    east.ok("bresume 1");
    west.await_fields(3, "stat", "RUN");
    assert_eq!(
        east.run("bmod -J x 1").stderr,
        "Job has been forwarded to cluster <west>. Job not modified.\n"
    );
    let next = east.submit("-w 'exit(1, 3)' 'echo next'");
    east.write("go", "");
    assert_eq!(east.ending(job), "EXIT 3 -");
    assert_eq!(
        (east.printed("out.1"), east.output(next)),
        ("1 west east\n".into(), "next\n".into())
    );

    let history = east.ok("bhist -UF 1");
    assert!(
        history.contains("forwarded to cluster <west>") && history.contains(&host),
        "{history}"
    );
    assert!(east.ok("bacct -UF 1").contains(&host));
    assert!(!east.ok("bacct -UF").contains(&host), "west bills it");
    assert_eq!(east.run("bsub -K -q away -o /dev/null 'exit 7'").code, 7);

    let again = east.start_job("-q away sleep 1000");
    east.ok(format!("brequeue -H {again}"));
    east.await_fields(again, "stat", "PSUSP");
    assert!(east.ok(format!("bhist -UF {again}")).contains("remote cluster has requeued"));
}

#[test]
fn a_job_that_waits_abroad_says_why_and_can_be_killed() {
    let [east, west] = pair("");
    west.start_job("-n 4 -clusters west sleep 1000");
    let job = east.submit("-q away true");
    east.await_fields(job, "stat dstjobid", "PEND 2");
    wait_until("west's reason", || {
        east.fields(job, "pend_reason").contains("Job slot limit reached")
    });
    let why = east.ok("muster why 1");
    assert!(why.contains("of cluster west") && why.contains("Job slot limit reached"), "{why}");
    east.ok("bkill 1");
    assert!(east.ending(job).contains("TERM_OWNER"));

    let wide = east.submit("-q away -n 5 true");
    wait_until("west's refusal", || {
        east.ok(format!("bjobs -p {wide}")).contains("<normal@west> rejects the job: No host")
    });
    let refusal = "north: The queue's SNDJOBS_TO does not name this cluster. Job not submitted.";
    assert_eq!(east.run("bsub -clusters north true"), Ran::refusal(refusal));
}

#[test]
fn a_peer_is_listed_until_it_is_removed() {
    let [east, west] = pair("");
    let expected = "[Job Forwarding Information ]
LOCAL_QUEUE     JOB_FLOW   REMOTE     CLUSTER    STATUS
normal          send       normal     west       ok
normal          recv       -          west       ok
away            send       normal     west       ok
";
    assert_eq!(east.ok("bclusters"), expected);
    let job = east.start_job("-q away -n 3 sleep 1000");
    assert_eq!(east.ok("bhosts -noheader -o run west"), "3\n");
    assert_eq!(east.ok("bqueues -noheader -o 'queue_name run' -m west normal"), "normal 3\n");

    west.daemons().iter().filter(|it| it.is_master).for_each(|it| drop(it.kill()));
    wait_until("the link to drop", || east.ok("bclusters").contains("disc"));
    assert!(east.run("bhosts west").stderr.contains("cannot be reached"));
    let warning = east.run("muster peer remove west");
    assert!(
        warning.code == 1 && warning.stderr.contains("1 job(s) will end as EXIT"),
        "{warning:?}"
    );
    east.ok("muster peer remove west --give-up");
    assert!(east.ending(job).contains("TERM_ZOMBIE"));
    west.up();
    wait_until("west to be turned away", || west.ok("bclusters").contains("reject"));
}

#[test]
fn a_token_is_good_for_one_cluster_and_a_damaged_one_for_none() {
    let [east, west, north] = ["east", "west", "north"].map(|name| setup(name, "").start());
    let token = east.ok("muster peer invite");
    let join = |cluster: &Cluster, token: &str| {
        cluster.with("T", token).run(r#"muster peer join "$T""#).stderr
    };
    assert!(join(&west, &token[..token.len() - 9]).contains("damaged"));
    assert!(join(&east, &token).contains("different names"));
    assert_eq!(join(&west, &token), "");
    assert!(join(&north, &token).contains("has been used"));
}

#[test]
fn bmig_and_a_queues_mig_move_a_rerunnable_job() {
    let [east, west] = pair("MIG = 0");
    let job = east.start_job("-r 'echo $LSB_EXEC_CLUSTER >>starts; sleep 1000'");
    east.await_text("starts");
    assert_eq!(east.ok("bmig -m west 1"), "Job <1> is being migrated\n");
    east.await_output("cat starts", "east\nwest\n");
    east.ok("bmig -m 'east west' 1");
    east.await_output("cat starts", "east\nwest\neast\n");

    // It is suspended for the reservation, and its queue's MIG then sends it where there is room.
    east.ok(format!("brsvadd -n 4 -m {} -u $(id -un) -N mine -t 0-24", east.own_host()));
    east.submit("-U mine -n 4 sleep 1000");
    east.await_output("cat starts", "east\nwest\neast\nwest\n");
    east.await_fields(job, "exec_host", &format!("{}@west", west.own_host()));

    east.ok("bkill 1");
    east.ending(job);
    let billed = |cluster: &Cluster| cluster.ok("bacct -UF").matches("Job <").count();
    assert_eq!([&east, &west].map(billed), [1, 2], "each bills the attempts that it ran");
    assert!(!east.ok("bacct -UF").contains("TERM_OWNER"));
}
