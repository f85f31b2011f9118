//! The site's program is told what is wanted and what is idle, and departed hosts expire.

use std::fs;

use muster_tests::{Cluster, checkout, gate, has_ended, wait_for, wait_until};
use serde_json::{Value, json};

use super::{await_status, site};

/// Has the leader run `script` every second, in the cluster's shell's directory.
fn provision(cluster: &Cluster, script: &str, timeout_seconds: u32) {
    cluster.write("elastic", format!("cd \"${{0%/*}}\"\n{script}\n"));
    let lines = format!(
        "MUSTER_ELASTIC_COMMAND=\"sh {}/elastic\"\nMUSTER_ELASTIC_INTERVAL=1\n\
         MUSTER_ELASTIC_TIMEOUT={timeout_seconds}",
        cluster.directory().display()
    );
    cluster.with("LINES", lines).ok("echo \"$LINES\" >>\"$LSF_ENVDIR\"/lsf.conf");
    cluster.up();
}

fn await_outlook(cluster: &Cluster, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
    wait_for(what, || {
        let text = fs::read_to_string(cluster.directory().join("told")).ok()?;
        Some(text.parse().unwrap()).filter(&holds)
    })
}

#[test]
fn the_program_hears_of_unmet_demand_and_then_of_idle_hosts() {
    let limit = "Begin Limit\nNAME = none\nPROJECTS = capped\nSLOTS = 1\nEnd Limit";
    let cluster = site("").hosts(2).slots(2).file("lsb.resources", limit).start();
    provision(&cluster, "cat >telling; mv telling told", 60);
    let wait = gate("go");
    cluster.start_job(format!("-P capped '{wait}'"));
    cluster.submit("-P capped true");
    cluster.submit("-H true");
    let array = cluster.submit(format!("-J 'a[1-5]' -n 2 -R 'span[hosts=1]' '{wait}'"));
    let outlook = await_outlook(&cluster, "demand", |it| it["demand"][0]["jobs"] == 4);
    let [want] = &outlook["demand"].as_array().unwrap()[..] else { panic!("{outlook}") };
    assert_eq!([&want["queue"], &want["slots_each"]], [&json!("normal"), &json!(2)]);
    assert!(want["requirement"].as_str().unwrap().contains("span[hosts=1]"), "{want}");
    assert_eq!(
        [&outlook["idle_hosts"], &outlook["dynamic_hosts"]],
        [&json!([]), &json!(["host2"])]
    );

    cluster.ok("touch go");
    cluster.output(array);
    assert_eq!(cluster.run("badmin hclose host2").code, 0);
    let is_spare = |host: &Value| {
        let has_rested = host["idle_seconds"].as_u64() > Some(1);
        host["name"] == "host2" && host["closed"] == true && host["dynamic"] == true && has_rested
    };
    let idle = await_outlook(&cluster, "an idle host", |outlook| {
        outlook["idle_hosts"].as_array().unwrap().iter().any(is_spare)
    });
    assert_eq!(idle["demand"], json!([]));

    let page = fs::read_to_string(checkout().join("docs/elastic-hosts.md")).unwrap();
    for object in [&outlook, want, &idle["idle_hosts"][0]] {
        for field in object.as_object().unwrap().keys() {
            assert!(page.contains(&format!("\"{field}\":")), "the page lacks {field}");
        }
    }
}

#[test]
fn a_program_that_hangs_is_killed_before_the_next_begins_and_dies_with_its_master() {
    let cluster = site("").start();
    let script = "exec 9>lock; flock -w 1 9 || echo >overlap; sleep 1000 & echo $! >>runs; wait";
    provision(&cluster, script, 3);
    let first = cluster.await_pid("runs");
    assert_eq!(cluster.output_of("echo served"), "served\n");
    wait_until("a second run", || cluster.read("runs").lines().count() > 1);
    assert!(has_ended(first) && !cluster.exists("overlap"));
    let master = cluster.leader();
    assert!(master.log().contains("MUSTER_ELASTIC_COMMAND failed: it was killed after 3 s"));
    master.kill();
    cluster.ok("flock lock true");
}

#[test]
fn a_departed_host_expires_with_its_jobs_accounted_and_can_join_again() {
    let cluster = site("LSF_DYNAMIC_HOST_TIMEOUT=20s").hosts(2).start();
    let own = cluster.own_host();
    assert_eq!(cluster.run(format!("badmin hclose {own}")).code, 0);
    let once = cluster.start_job("'echo $$ >once; sleep 1000'");
    let again =
        cluster.start_job("-r 'echo >again; [ $LSB_RESTART ] || sleep 1000; echo $LSB_HOSTS'");
    let waiting = cluster.submit("-n 4 -m host2 echo back");
    let (stray, _) = (cluster.await_pid("once"), cluster.await_text("again"));
    cluster.slaves()[1].kill();
    assert_eq!(cluster.run(format!("badmin hopen {own}")).code, 0);

    cluster.await_output("bhosts -noheader -o hname", &format!("{own}\n"));
    assert!(cluster.ending(once).starts_with("EXIT - TERM_ZOMBIE"));
    assert_eq!(cluster.output(again), format!("{own}\n"));
    assert_eq!(cluster.fields(waiting, "stat"), "PEND");

    cluster.up();
    assert_eq!(cluster.output(waiting), "back\n");
    await_status(&cluster, "host2", "ok -");
    wait_until("the old attempt to be killed", || has_ended(stray));
    let master = cluster.leader();
    cluster.down();
    let journal = cluster.journal(&master);
    let count = |kind: &str| journal.iter().filter(|it| it["event"].get(kind).is_some()).count();
    assert_eq!(["Started", "Ended", "Dismissed"].map(count), [4, 4, 1]);
}
