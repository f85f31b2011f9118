//! Job arrays.

use muster_tests::{Cluster, Ran, Setup, gate};

#[test]
fn an_array_of_ten_thousand_runs_every_index_once() {
    let cluster = Setup::default().masters(3).hosts(2).slots(16).start();
    let job = cluster.submit("-J 'big[1-10000]' -o /dev/null 'echo $LSB_JOBINDEX >>ran'");
    cluster.ok(format!("bwait -w 'done({job})'"));
    let every_index: String = (1..=10_000).map(|index| format!("{index}\n")).collect();
    assert!(
        cluster.ok("sort -n ran") == every_index,
        "{}",
        cluster.ok("sort ran | uniq -cd; wc ran")
    );
    assert!(cluster.ok(format!("bjobs -d -noheader -o jobindex {job}")) == every_index);
}

#[test]
fn elements_have_their_own_index_name_file_and_ending() {
    let cluster = Cluster::start();
    let variables = "$LSB_JOBNAME $LSB_BATCH_JID $LSB_JOBINDEX_END $LSB_JOBINDEX_STEP";
    let job = cluster
        .submit(format!("-J 'a[1,4-8:2]' -o %J.%I 'echo {variables}; exit $((LSB_JOBINDEX / 6))'"));
    assert_eq!(cluster.ending(job), "DONE - -\nDONE - -\nEXIT 1 -\nEXIT 1 -");
    assert_eq!(cluster.fields(job, "jobindex job_name"), "1 a[1]\n4 a[4]\n6 a[6]\n8 a[8]");
    assert_eq!(cluster.printed(format!("{job}.6")), format!("a[6] {job}[6] 8 2\n"));
    assert_eq!(cluster.fields(format!("{job}[4-6]"), "jobindex"), "4\n6");
    assert_eq!(cluster.ok("bjobs -a -noheader -o jobindex -J 'a[8]'"), "8\n");
}

#[test]
fn a_limit_caps_the_running_elements_and_each_can_be_killed() {
    let cluster = Cluster::start();
    let job = cluster.submit(format!("-J 'a[1-5]%2' '{}'", gate("go")));
    cluster.await_fields(job, "stat", "RUN\nRUN\nPEND\nPEND\nPEND");
    let reason = "The job array has reached its running element limit;";
    cluster.await_fields(format!("{job}[3]"), "pend_reason", reason);
    cluster.ok(format!("bkill '{job}[3]' '{job}[1]'"));
    cluster.await_fields(job, "stat", "EXIT\nRUN\nEXIT\nRUN\nPEND");
    cluster.write("go", "");
    cluster.await_fields(job, "stat", "EXIT\nDONE\nEXIT\nDONE\nDONE");
}

#[test]
fn the_largest_array_is_submitted_counted_and_killed() {
    let cluster = Cluster::start();
    let refusal = Ran::refusal("Job array index too large. Job not submitted.");
    assert_eq!(cluster.run("bsub -J 'a[1-1000001]' true"), refusal);
    let job = cluster.submit("-H -J 'a[1-1000000]' true");
    let pending = "bqueues -noheader normal | awk '{ print $9 }'";
    assert_eq!(cluster.ok(pending), "1000000\n");
    cluster.ok(format!("bresume '{job}[1000000]'"));
    assert_eq!(cluster.ending(format!("{job}[1000000]")), "DONE - -");
    assert_eq!(cluster.ok(format!("bkill {job}")), format!("Job <{job}> is being terminated\n"));
    cluster.await_output(pending, "0\n");
}
