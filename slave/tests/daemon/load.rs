//! What a host reports of itself and of its jobs.

use std::fs;

use muster_tests::wait_for;

use crate::host::Host;

crate::tests![
    a_host_is_measured_and_its_environment_outranks_lsf_conf,
    a_running_job_reports_the_cpu_time_of_live_and_reaped_processes,
];

fn a_host_is_measured_and_its_environment_outranks_lsf_conf() {
    let mut host = Host::start("LSF_LOCAL_RESOURCES=\"[resourcemap 5*scratch] [resourcemap x]\"");
    let facts = wait_for("the facts", || host.facts());
    assert!(!facts.architecture.is_empty() && facts.tmp_bytes > 0, "{facts:?}");
    let resources: Vec<_> = facts.resources.iter().map(|it| (&*it.name, &*it.value)).collect();
    assert_eq!(resources, [("scratch", "5")]);
    host.await_log(&["LSF_LOCAL_RESOURCES", "[resourcemap x]", "value*name"]);

    host.kill_slave();
    host.start_slave(&[("LSF_LOCAL_RESOURCES", "[type Own] [model Big]")]);
    let facts = wait_for("new facts", || host.facts().filter(|it| it.host_type == "Own"));
    assert_eq!((facts.architecture.as_str(), facts.resources), ("Big", vec![]));
}

fn a_running_job_reports_the_cpu_time_of_live_and_reaped_processes() {
    let host = Host::start("");
    // Each burns 300 ms: one is reaped by the job, one by its supervisor, and one lives on.
    let burn = "until read -a stat </proc/self/stat; ((stat[13] + stat[14] >= 30)); do :; done";
    // Waiting on a pipe uses no time, which could hide a process that is not counted.
    let script = format!("#!/bin/bash\nmkfifo go\n({burn})\n( ({burn}) & )\n{burn}\nread <go");
    host.launch(host.job(1, &script));
    let load = host.await_load("the CPU time", |load| {
        load.usages.first().is_some_and(|usage| usage.start == 1 && usage.cpu_milliseconds >= 900)
    });
    fs::write(host.path("go"), "").unwrap();
    let total = host.await_result(1).usage.unwrap().cpu_milliseconds;
    assert!(load.usages[0].cpu_milliseconds <= total, "{load:?} {total}");
    assert!(load.free_tmp_bytes > 0 && (load.logins > 0 || load.idle_minutes > 0.0), "{load:?}");
}
