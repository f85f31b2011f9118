//! `bhist` and `bacct`.

use muster_tests::{Cluster, JobId, Ran, Setup, gate, wait_until};

use crate::bjobs_forms::check_order;

/// The job of each row of `bhist` with these options.
#[track_caller]
fn listed(cluster: &Cluster, options: &str) -> Vec<JobId> {
    let rows = cluster.run(format!("bhist {options}")).stdout;
    rows.lines().skip(2).map(|row| row.split(' ').next().unwrap().parse().unwrap()).collect()
}

#[test]
fn bhist_tells_all_that_was_done_to_a_job() {
    let cluster = Cluster::start();
    let by = format!("by user or administrator <{}>", cluster.user().name);
    let job = cluster.submit(format!(
        "-H -Q 17 'test -e again || {{ touch again; exit 17; }}; echo >began; {}'",
        gate("never")
    ));
    cluster.ok(format!("bmod -J renamed {job} && bswitch priority {job} && bresume {job}"));
    cluster.await_text("began");
    cluster.ok(format!("bstop {job}"));
    cluster.await_fields(job, "stat", "USUSP");
    cluster.ok(format!("bresume {job}"));
    cluster.await_fields(job, "stat", "RUN");
    cluster.ok(format!("bpost -d enough {job} && bkill {job}"));
    cluster.ending(job);
    check_order(
        &cluster.ok(format!("bhist -UF {job}")),
        &[
            "Job Name <renamed>",
            ", to Queue <normal>, CWD <",
            &format!(": Parameters of Job are changed {by};\n"),
            &format!(": Switched to Queue <priority> {by};\n"),
            ": Dispatched 1 Task(s) on Host(s) <",
            ": Starting (Pid ",
            ": Pending: Requeued job is waiting for rescheduling;(exit code 17)\n",
            ": Dispatched 1 Task(s) on Host(s) <",
            ": Running with execution home <",
            &format!(": Signal <STOP> requested {by};\n"),
            ": Suspended: ",
            &format!(": Signal <CONT> requested {by};\n"),
            ": Running;\n",
            ": External Message \"enough\"",
            &format!(": Signal <KILL> requested {by};\n"),
            ": Exited with exit code 130. ",
            ": Completed <exit>; TERM_OWNER: job killed by owner;\n",
            "\nSummary of time in seconds spent in various states by  ",
        ],
    );
}

#[test]
fn bhist_tells_the_process_and_the_memory_of_a_job_that_still_runs() {
    let cluster = Cluster::start();
    let job = cluster.start_job("sleep 600");
    wait_until("a sample", || cluster.fields(job, "pids") != "-");
    let parts = [": Starting (Pid ", ": Running with execution home <", "\nMAX MEM: "];
    check_order(&cluster.ok("bhist -UF"), &parts);
    assert!(cluster.ok(format!("bhist -t {job}")).contains("> Starting (Pid "));
}

#[test]
fn options_pick_the_jobs() {
    let cluster = Cluster::start();
    assert_eq!(cluster.run("bhist"), Ran::refusal("No matching job found"));
    cluster.output_of("-J good true");
    cluster.ending(cluster.submit("-P mine exit 3"));
    cluster.submit("-H -q idle -J 'held[1-2]' true");
    cluster.start_job("sleep 600");
    for (options, jobs) in [
        ("", &[3, 3, 4][..]),
        ("-a", &[1, 2, 3, 3, 4]),
        ("-d", &[1, 2]),
        ("-e", &[2]),
        ("-r", &[4]),
        ("-p", &[3, 3]),
        ("-q idle", &[3, 3]),
        ("-a -P mine", &[2]),
        ("-a -n 0 -J 'g*'", &[1]),
        ("-a -u somebody", &[]),
        ("-C .-1,", &[1, 2]),
        ("-D .-1,", &[1, 2, 4]),
        ("-S ,.-1", &[]),
        ("4 '3[2]' 99 1 4", &[4, 3, 1]),
    ] {
        assert_eq!(listed(&cluster, options), jobs, "bhist {options}");
    }
    for (options, done, exited) in [("", 1, 1), ("-d", 1, 0), ("-P mine", 0, 1), ("1 4 1", 1, 0)] {
        let counts = format!("done jobs:{done:8}      Total number of exited jobs:{exited:6}\n");
        assert!(cluster.ok(format!("bacct {options}")).contains(&counts), "bacct {options}");
    }
}

#[test]
fn both_outlive_the_clean_period_and_the_leader() {
    let parameters = "Begin Parameters\nJOB_ACCEPT_INTERVAL = 0\nCLEAN_PERIOD = 1\nEnd Parameters";
    let cluster = Setup::default().masters(3).file("lsb.params", parameters).start();
    let jobs = ["-J good true", "-J 'bad[1-2]' exit 3"].map(|line| cluster.submit(line));
    cluster.await_output("bjobs -a 2>&1", "No job found\n");
    let told = || ["bhist -a", "bhist -a -UF", "bacct -UF"].map(|line| cluster.ok(line));
    let before = told();
    assert_eq!(listed(&cluster, "-a"), [jobs[0], jobs[1], jobs[1]]);
    check_order(
        &before[1],
        &[
            "Job Name <good>",
            ": Done successfully. ",
            ": Post job process done successfully;\n",
            "Job Name <bad[2]>",
            ": Exited with exit code 3. ",
        ],
    );
    assert_eq!(before[2].matches(": Completed <exit>.\n").count(), 2, "{}", before[2]);

    cluster.leader().kill();
    assert_eq!(told(), before);
}
