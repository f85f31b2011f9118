//! The forms and filters of `bjobs`.

use muster_tests::{Cluster, Ran, Setup};
use serde_json::{Value, json};

const HEADER: &str =
    "JOBID   USER    STAT  QUEUE      FROM_HOST   EXEC_HOST   JOB_NAME   SUBMIT_TIME\n";

/// Job 1 is DONE, 2 is EXIT, 3 is held, and 4 runs on two slots of host2. All came from host2.
fn with_a_job_in_each_state() -> Cluster {
    let cluster = Setup::default().hosts(2).start();
    let shell = cluster.shell_on("host2");
    shell.output_of("-J good -R hname==host2 true");
    shell.ending(shell.submit("-J bad -P mine -R hname==host2 exit 3"));
    shell.submit("-J a_very_long_name -H -q idle true");
    shell.start_job("-J wide -n 2 -R hname==host2 sleep 600");
    cluster
}

#[test]
fn the_tables_have_lsfs_columns() {
    let cluster = with_a_job_in_each_state();
    let user = &cluster.user().name;
    let [held, running] = [3, 4].map(|job| cluster.fields(job, "submit_time"));
    assert_eq!(held.len(), "Feb  2 07:39".len());
    let rows = format!(
        "4       {user:7.7} RUN   normal     host2       host2       wide       {running}\n\
         {:45}host2\n\
         3       {user:7.7} PSUSP idle       host2                   *long_name {held}\n",
        ""
    );
    assert_eq!(cluster.ok("bjobs"), format!("{HEADER}{rows}"));
    assert_eq!(cluster.ok("bjobs -noheader"), rows);
    let wide = format!(
        "{HEADER}\
         4       {user:7} RUN   normal     host2       host2:host2 wide       {running}\n\
         3       {user:7} PSUSP idle       host2       -           a_very_long_name {held}\n"
    );
    assert_eq!(cluster.ok("bjobs -w"), wide);
    let reason = " The job was suspended by the user while pending;\n";
    assert!(cluster.ok("bjobs -p").ends_with(&format!("{held}\n{reason}")));
}

#[test]
fn options_pick_the_jobs() {
    let cluster = with_a_job_in_each_state();
    for (options, jobs) in [
        ("", &[4, 3][..]),
        ("-a", &[4, 3, 1, 2]),
        ("-r", &[4]),
        ("-p", &[3]),
        ("-d", &[1, 2]),
        ("-u all", &[4, 3]),
        (&format!("-u{}", cluster.user().name), &[4, 3]),
        ("-u somebody", &[]),
        ("-q idle", &[3]),
        ("-a -P mine", &[2]),
        ("-aJ '*d'", &[1, 2]),
        ("-m HOST2.example.com", &[4]),
        ("2 4 1", &[2, 4, 1]),
    ] {
        assert_eq!(cluster.listed(options), jobs, "bjobs {options}");
    }
}

#[test]
fn columns_come_as_text_or_json() {
    let cluster = with_a_job_in_each_state();
    let text = cluster.ok("bjobs -o \"id stat:5 exit_code exec_host delimiter='^'\" 1 2 3");
    let expected =
        "JOBID^STAT ^EXIT_CODE^EXEC_HOST\n1^DONE ^-^host2\n2^EXIT ^3^host2\n3^PSUSP^-^-\n";
    assert_eq!(text, expected);
    let document: Value =
        cluster.ok("bjobs -json -o 'jobid stat exit_code' 1 2 99").parse().unwrap();
    let records = json!([
        {"JOBID": "1", "STAT": "DONE", "EXIT_CODE": ""},
        {"JOBID": "2", "STAT": "EXIT", "EXIT_CODE": "3"},
        {"JOBID": "99", "ERROR": "Job <99> is not found"},
    ]);
    assert_eq!(document, json!({"COMMAND": "bjobs", "JOBS": 3, "RECORDS": records}));
    for field in ["start_time", "finish_time", "cpu_used", "max_mem", "run_time"] {
        assert_ne!(cluster.fields(1, field), "-", "{field}");
    }
}

#[test]
fn missing_jobs_give_lsfs_notices_and_exit_codes() {
    let cluster = Cluster::start();
    for (options, notice) in [
        ("", "No unfinished job found\n"),
        ("-a", "No job found\n"),
        ("-p", "No pending job found\n"),
        ("123", "Job <123> is not found\n"),
    ] {
        assert_eq!(cluster.run(format!("bjobs {options}")), Ran::new(0, "", notice));
        let strict = cluster.with("LSB_BJOBS_CONSISTENT_EXIT_CODE", "Y");
        assert_eq!(strict.run(format!("bjobs {options}")), Ran::new(255, "", notice));
    }
    let job = cluster.submit("-H true");
    let partly = Ran::new(255, "STAT\nPSUSP\n", "Job <123> is not found\n");
    assert_eq!(cluster.run(format!("bjobs -o stat {job} 123")), partly);
}

#[test]
fn a_finished_job_is_forgotten_after_the_clean_period_but_not_by_the_journal() {
    let parameters = "Begin Parameters\nJOB_ACCEPT_INTERVAL = 0\nCLEAN_PERIOD = 1\nEnd Parameters";
    let cluster = Setup::default().file("lsb.params", parameters).start();
    let job = cluster.submit("true");
    cluster.await_output(&format!("bjobs {job} 2>&1"), &format!("Job <{job}> is not found\n"));
    let master = cluster.leader();
    cluster.down();
    let last = cluster.journal(&master).pop().unwrap();
    assert_eq!(last["event"]["Ended"]["outcome"]["ending"], json!({"Exited": 0}), "{last}");
}
