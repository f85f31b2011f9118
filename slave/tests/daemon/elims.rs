//! The site's load programs.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::Instant;

use muster_messages::{Load, Orders, Sampling};
use muster_tests::{has_ended, wait_until};
use nix::sys::signal::{Signal, kill};

use crate::host::Host;

crate::tests![
    wanted_values_and_built_in_indices_reach_the_leader,
    a_new_sampling_restarts_them_after_a_fresh_look,
    failures_are_logged_and_restarted_up_to_the_cap,
    the_abort_value_drops_its_values_and_is_not_restarted,
    nothing_of_an_elim_outlives_a_killed_slave,
    an_elim_whose_keeper_is_killed_is_replaced,
    a_flood_is_read_slowly_and_reported_once_a_second,
];

/// Installs a script that runs in the host's directory.
fn install(host: &Host, name: &str, script: &str) {
    fs::write(host.path("source"), format!("#!/bin/sh\ncd \"$LSF_SERVERDIR\"\n{script}\n"))
        .unwrap();
    // Another test's child would inherit a descriptor of ours, and make the program busy.
    let status = Command::new("install").arg(host.path("source")).arg(host.path(name)).status();
    assert!(status.unwrap().success());
}

fn ask(host: &Host, names: &str, is_master: bool) {
    let resources = names.split_whitespace().map(String::from).collect();
    let sampling = Some(Sampling { resources, is_master });
    host.leader.order(Orders { sampling, ..Orders::default() });
}

fn site(load: &Load) -> String {
    load.site.iter().map(|it| format!("{}={};", it.name, it.value)).collect()
}

fn await_site(host: &Host, values: &str) -> Load {
    host.await_load(values, |load| site(load) == values)
}

fn wanted_values_and_built_in_indices_reach_the_leader() {
    let host = Host::start("LSF_ELIM_BLOCKTIME=600");
    let script = "mkfifo more; printf '3 unwanted 1 tmp 2 a x 1 b 4'\n\
                  read line <more; echo 2; exec sleep 600";
    install(&host, "elim", script);
    install(&host, "elim.open", "touch opened");
    fs::set_permissions(host.path("elim.open"), Permissions::from_mode(0o777)).unwrap();
    ask(&host, "a b", false);
    assert_eq!(await_site(&host, "a=x;").free_tmp_bytes, 2 << 20);
    fs::write(host.path("more"), "\n").unwrap();
    await_site(&host, "a=x;b=42;");
    host.await_log(&["elim.open", "anyone can write"]);
    assert!(!host.path("opened").exists());
}

fn a_new_sampling_restarts_them_after_a_fresh_look() {
    let host = Host::start("");
    let script = "echo \"$LSF_RESOURCES,$LSF_MASTER,$ELIM_ABORT_VALUE,$LSF_ENVDIR/\" >>runs\n\
                  trap 'echo ended >>runs; exit' TERM; sleep 600 & echo 2 a 1 ls 77; wait";
    install(&host, "elim", script);
    ask(&host, "", false);
    assert_eq!(host.await_load("ls", |load| load.logins == 77).site, []);

    install(&host, "elim.new", "echo 1 b 2; exec sleep 600");
    ask(&host, "", false);
    ask(&host, "a b", true);
    await_site(&host, "a=1;b=2;");
    let envdir = host.path("").display().to_string();
    assert_eq!(host.read("runs"), format!(",,97,{envdir}\nended\na b,Y,97,{envdir}\n"));
}

fn failures_are_logged_and_restarted_up_to_the_cap() {
    let host = Host::start("LSF_ELIM_RESTARTS=2\nLSF_ELIM_BLOCKTIME=1");
    let failures = [
        (
            "elim.exits",
            "echo no licence server >&2; exit 3",
            "3, and last said \"no licence server",
        ),
        ("elim.garbage", "echo oops; sleep 600", "garbage: \"oops\" is not a count"),
        ("elim.stalls", "echo 2 a 1; while echo; do sleep 0.2; done", "half a record for 1 s"),
    ];
    for (name, script, _) in failures {
        install(&host, name, &format!("echo run >>runs.{name}; echo 1 a 1; {script}"));
    }
    ask(&host, "a", false);
    for (name, _, problem) in failures {
        for outcome in ["restarts in 1s", "restarts in 2s", "past LSF_ELIM_RESTARTS"] {
            host.await_log(&[name, problem, outcome]);
        }
        assert_eq!(host.read(&format!("runs.{name}")), "run\n".repeat(3));
    }
    assert!(host.loads().iter().any(|load| site(load) == "a=1;"));
    await_site(&host, "");
}

fn the_abort_value_drops_its_values_and_is_not_restarted() {
    let host = Host::start("");
    let script = "echo run >>runs; mkfifo go; echo 1 a 1; read line <go; exit $ELIM_ABORT_VALUE";
    install(&host, "elim", script);
    ask(&host, "a", false);
    await_site(&host, "a=1;");
    fs::write(host.path("go"), "\n").unwrap();
    await_site(&host, "");
    let reports = host.loads().len();
    wait_until("a heartbeat", || host.loads().len() > reports);
    assert_eq!(host.read("runs"), "run\n");
}

fn nothing_of_an_elim_outlives_a_killed_slave() {
    let mut host = Host::start("");
    let script = "trap '' TERM; (setsid sh -c 'echo $$ >stray; exec sleep 600' &)\n\
                  echo $PPID >keeper; echo $$ >pid; exec sleep 600";
    install(&host, "elim", script);
    ask(&host, "", false);
    let processes = ["keeper", "pid", "stray"].map(|file| host.await_pid(file));
    host.kill_slave();
    wait_until("their end", || processes.into_iter().all(has_ended));
}

fn an_elim_whose_keeper_is_killed_is_replaced() {
    let host = Host::start("");
    let script = "[ -e pid ] && echo 1 a again && exec sleep 600\n\
                  sleep 600 & echo $! >child; echo $PPID >keeper; echo $$ >pid; wait";
    install(&host, "elim", script);
    ask(&host, "a", false);
    let processes = ["keeper", "pid", "child"].map(|file| host.await_pid(file));
    kill(processes[0], Signal::SIGKILL).unwrap();
    await_site(&host, "a=again;");
    wait_until("their end", || processes.into_iter().all(has_ended));
}

fn a_flood_is_read_slowly_and_reported_once_a_second() {
    let host = Host::start("");
    install(&host, "elim", "yes noise >&2 & seq -f '1 a %09.0f' 999999999");
    let began = Instant::now();
    ask(&host, "a", false);
    wait_until("three reports", || {
        host.loads().iter().filter(|it| !it.site.is_empty()).count() > 2
    });
    let (loads, seconds) = (host.loads(), began.elapsed().as_secs() as usize + 1);
    let records: usize = loads.last().unwrap().site[0].value.parse().unwrap();
    assert!(loads.len() <= seconds + 1 && records * 14 <= seconds * (80 << 10), "{loads:?}");
}
