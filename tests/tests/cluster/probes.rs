//! What clients ask of the cluster before they submit, and what monitors ask all day.

use std::collections::BTreeMap;

use muster_tests::{Cluster, Ran, Setup};
use serde_json::{Value, json};

/// Reads `NAME = value` lines as strictly as any client does.
fn settings(text: &str, heading_lines: usize) -> BTreeMap<String, String> {
    let pair = |line: &str| {
        let (name, value) = line.trim().split_once(" = ").unwrap_or_else(|| panic!("{line:?}"));
        (name.to_owned(), value.to_owned())
    };
    text.lines().skip(heading_lines).map(pair).collect()
}

#[test]
fn the_probes_lead_a_client_to_the_files_and_the_units() {
    let cluster = Setup::default().hosts(2).start();
    let shown = cluster.ok("badmin showconf mbd");
    assert!(shown.starts_with("MBD configuration at "), "{shown}");
    let conf = settings(&shown, 1);
    assert_eq!(conf["LSF_UNIT_FOR_LIMITS"], "MB");
    assert_eq!(settings(&cluster.ok("badmin showconf mbd all"), 1), conf);
    assert_eq!(settings(&cluster.ok("lsadmin showconf lim"), 1), conf);
    for key in ["LSB_SHAREDIR", "LSF_SERVERDIR", "LSF_LIBDIR"] {
        assert!(cluster.exists(&conf[key]), "{key}");
    }
    assert!(cluster.exists(format!("{}/bsub", conf["LSF_BINDIR"])));

    let clusters = cluster.ok("lsclusters");
    let row: Vec<_> = clusters.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(row, ["muster", "ok", &cluster.own_host(), &cluster.user().name, "2", "2"]);
    let lsb_params = format!("{}/lsbatch/{}/configdir/lsb.params", conf["LSF_CONFDIR"], row[0]);
    assert!(cluster.read(lsb_params).contains("\nDEFAULT_QUEUE "));
    assert_eq!(cluster.run("lsclusters nope"), Ran::refusal("nope: No such cluster"));

    let lsf_conf = cluster.read(format!("{}/lsf.conf", conf["LSF_ENVDIR"]));
    for line in ["LSF_UNIT_FOR_LIMITS=MB", "LSB_JOB_MEMLIMIT=Y"] {
        assert!(lsf_conf.lines().any(|it| it == line), "{line}");
    }

    // The leader's settings change with a reconfiguration, and this host's with the file.
    cluster.ok("echo LSB_REQUEUE_TO_BOTTOM=Y >>\"$LSF_ENVDIR/lsf.conf\"");
    let has_it = |line| settings(&cluster.ok(line), 1).contains_key("LSB_REQUEUE_TO_BOTTOM");
    assert_eq!([has_it("badmin showconf mbd"), has_it("badmin showconf sbd")], [false, true]);
    cluster.ok("badmin reconfig");
    assert!(has_it("badmin showconf mbd"));
    let refusal = Ran::refusal("host2: Muster shows only this host's own settings");
    assert_eq!(cluster.run("lsadmin showconf lim host2"), refusal);
}

#[test]
fn bparams_answers_for_keywords_that_are_unset() {
    let lsb_params = "Begin Parameters\nDEFAULT_QUEUE = normal idle\nEnd Parameters";
    let cluster = Setup::default().file("lsb.params", lsb_params).start();
    assert!(cluster.ok("bparams").starts_with("Default Queues:  normal idle\n"));
    let all = settings(&cluster.ok("bparams -a"), 0);
    assert_eq!([&all["RESOURCE_RESERVE_PER_TASK"], &all["MAX_JOB_ARRAY_SIZE"]], ["N", "1000"]);
}

#[test]
fn monitors_choose_their_columns() {
    let cluster = Cluster::start();
    let host = cluster.own_host();
    cluster.start_job("-n 3 sleep 600");
    let json = |line: &str| cluster.ok(line).parse::<Value>().unwrap();
    let records = json!([{"QUEUE_NAME": "normal", "RUN": "3", "HOSTS": "all"}]);
    let expected = json!({"COMMAND": "bqueues", "QUEUES": 1, "RECORDS": records});
    assert_eq!(json("bqueues -json -o 'queue_name run hosts' normal"), expected);
    assert_eq!(cluster.ok("bhosts -noheader -o 'host_name max run'"), format!("{host} 4 3\n"));
    for command in ["bqueues", "bhosts", "lshosts", "lsload", "busers"] {
        assert_eq!(json(&format!("{command} -o all -json"))["COMMAND"], command);
    }
    assert_eq!(json("lsload -o status -json")["RECORDS"], json!([{"status": "ok"}]));
    assert_eq!(cluster.ok("lshosts -o 'hname server'"), format!("HOST_NAME server\n{host} Yes\n"));
}

#[test]
fn the_long_forms_show_what_the_files_say_of_running_jobs() {
    let body = "CPULIMIT = 10\nSTACKLIMIT = 8\nPRE_EXEC = true\nJOB_PREPROC_TIMEOUT = 0.5\n\
        RERUNNABLE = Y\nREQUEUE_EXIT_VALUES = 99 EXCLUDE(9)";
    let queue = format!(
        "Begin Queue\nQUEUE_NAME = normal\n{body}\nJOB_CONTROLS = SUSPEND[TSTP]\nJOB_IDLE = 0.1\nEnd Queue"
    );
    let profile = format!("Begin Application\nNAME = sim\n{body}\nEnd Application");
    let cluster =
        Setup::default().file("lsb.queues", &queue).file("lsb.applications", &profile).start();
    let host = cluster.own_host();
    let limits =
        format!("MAXIMUM LIMITS:\n CPULIMIT\n 10.0 min of {host}\n\n STACKLIMIT\n      8 M\n");
    let handling = "PRE_EXEC:  true\nJOB_PREPROC_TIMEOUT:  0.5 min\nRERUNNABLE:  yes\n\
        REQUEUE_EXIT_VALUES:  99 EXCLUDE(9)\n";
    let shown = cluster.ok("bqueues -l");
    let end = format!("JOB_CONTROLS:  SUSPEND[SIGTSTP]\n{handling}JOB_IDLE:  0.1\n");
    assert!(shown.contains(&limits) && shown.ends_with(&end), "{shown}");
    let shown = cluster.ok("bapp -l");
    assert!(shown.ends_with(&format!("{handling}\n{limits}")), "{shown}");
}
