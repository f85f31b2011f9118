//! The long, counting and usage forms of `bjobs`, and its exceptions.

use muster_tests::{Cluster, Ran, Setup, gate, wait_until};

/// Expects `parts` in `text`, in that order.
#[track_caller]
pub fn check_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| match rest.split_once(part) {
        Some((_, rest)) => rest,
        None => panic!("{part:?} is missing, or out of order, in:\n{text}"),
    });
}

#[test]
fn the_long_form_follows_a_job_through_its_life() {
    let cluster = Setup::default().hosts(2).start();
    let (home, user) = (cluster.directory().display(), &cluster.user().name);
    let job = cluster.shell_on("host2").submit(format!(
        "-H -J demo -Jd nightly -g /chip -n 2 -W 8:00 -m host2 -R 'rusage[mem=12]' \
         'echo $$ >pid; {}; exit 42'",
        gate("go")
    ));
    let long = || cluster.ok(format!("bjobs -UF {job}"));
    check_order(
        &long(),
        &[
            &format!("\nJob <{job}>, Job Name <demo>, User <{user}>, Project <default>, "),
            "Job Group </chip>, Status <PSUSP>, Queue <normal>, ",
            "Job Description <nightly>\n",
            ": Submitted from host <host2>, CWD <",
            "Output File <out.%J>, 2 Task(s), Requested Resources <rusage[mem=12]>, ",
            "Specified Hosts <host2>;\n PENDING REASONS:\n The job was suspended by the user",
            "\n RUNLIMIT\n 480.0 min of host2\n",
            " Combined: select[",
            "rusage[mem=12.00]\n Effective: -\n",
        ],
    );
    for filter in ["-g /chip", "-Jd 'night*'", "-s"] {
        assert_eq!(cluster.listed(filter), [job], "{filter}");
    }
    for filter in ["-g /ch", "-Jd day", "-Lp any", "-x"] {
        assert_eq!(cluster.listed(filter), [0; 0], "{filter}");
    }

    cluster.ok(format!("bresume {job} && bpost -d halfway {job}"));
    let pid = cluster.await_pid("pid").to_string();
    wait_until("a sample", || cluster.fields(job, "pids").split(',').any(|it| it == pid));
    check_order(
        &long(),
        &[
            ": Started 2 Task(s) on Host(s) <2*host2>, Allocated 2 Slot(s) on Host(s) <2*host2>, ",
            &format!("Execution CWD <{home}>;\n"),
            ": Resource usage collected. The CPU time used is ",
            &pid,
            "\n MAX MEM: ",
            "\n EXTERNAL MESSAGES:\n",
            " halfway ",
            " Effective: select[",
        ],
    );
    assert!(cluster.ok("bjobs -W").contains(&pid));

    cluster.ok(format!("bstop -C 'disk full' {job}"));
    cluster.await_fields(job, "stat suspend_reason", "USUSP disk full");
    assert!(long().contains(";\n SUSPENDING REASONS:\n The job was suspended by "));
    cluster.ok(format!("bresume {job}"));
    cluster.write("go", "");
    cluster.ending(job);
    check_order(&long(), &[": Exited with exit code 42. The CPU time", ": Completed <exit>.\n"]);
    let unwrapped = cluster.ok(format!("bjobs -l {job}")).replace(&format!("\n{:21}", ""), "");
    assert_eq!(unwrapped, long());
}

#[test]
fn the_long_form_says_where_undelivered_output_is() {
    let cluster = Cluster::start();
    let job = cluster.submit_by("bsub -o /no/such/directory/out echo precious");
    cluster.ending(job);
    let long = cluster.ok(format!("bjobs -l {job}"));
    let place = long.split_once(" IS KEPT IN:\n ").expect(&long).1.lines().next().unwrap();
    let path = place.strip_prefix(&format!("{}:", cluster.own_host())).unwrap();
    assert!(cluster.read(path).lines().any(|line| line == "precious"));
}

#[test]
fn arrays_and_slots_are_counted_and_reasons_are_sorted() {
    let cluster = Setup::default().hosts(2).slots(2).start();
    let job = cluster.submit("-J 'sim[1-5]' -n 2 -m host2 'test $LSB_JOBINDEX = 1 || sleep 600'");
    cluster.await_fields(format!("{job}[2]"), "stat", "RUN");
    cluster.ok(format!("bkill '{job}[5]' && bstop '{job}[4]'"));
    let user = &cluster.user().name;
    let counts =
        format!("{job:<7}  sim[1-5] {user:>8.8}       5    1    1    1    1     0     0     1\n");
    assert_eq!(cluster.ok("bjobs -A -noheader"), counts);
    let slots = "2          0           0          0          2          0         2\n";
    assert_eq!(cluster.ok("bjobs -sum -noheader"), slots);
    check_order(
        &cluster.ok(format!("bjobs -p3 '{job}[3]'")),
        &[
            "\n Candidate host pending reasons (1 of 2 hosts):\n   Job slot limit reached: 1 host;",
            "\n Non-candidate host pending reasons (1 of 2 hosts):\n   Not specified in job submission",
        ],
    );
}

#[test]
fn idle_jobs_are_exceptions_and_busy_ones_are_not() {
    let parameters = "Begin Parameters\nJOB_ACCEPT_INTERVAL = 0\nDEFAULT_QUEUE = watched\n\
                      DETECT_IDLE_JOB_AFTER = 0.05\nEnd Parameters";
    let queues = "Begin Queue\nQUEUE_NAME = watched\nJOB_IDLE = 0.02\nEnd Queue\n\
                  Begin Queue\nQUEUE_NAME = plain\nEnd Queue";
    let cluster =
        Setup::default().file("lsb.params", parameters).file("lsb.queues", queues).start();
    assert_eq!(cluster.run("bjobs -x"), Ran::new(0, "", "No unfinished job found\n"));
    cluster.start_job("'while :; do :; done'");
    cluster.start_job("-q plain sleep 600");
    let idle = cluster.start_job("sleep 600");
    cluster.await_fields(idle, "exception_status", "idle");
    assert_eq!(cluster.listed("-x"), [idle]);
    assert!(cluster.ok("bjobs -x -l").contains("\n EXCEPTION STATUS:  idle\n"));
}
