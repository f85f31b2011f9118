//! A master that has missed more than the log still holds.

use muster_tests::{Cluster, Daemon, JobId, Setup, wait_until};

const LOG_ENTRIES: usize = 20;
const COMPACTED: &str = "compacted the log";
const INSTALLED: &str = "installed a snapshot";

/// Of two masters, only the one with the longer log can win an election. Returns the dead third.
fn force_to_lead(cluster: &Cluster, chosen: &Daemon) -> Daemon {
    let others = cluster.masters().into_iter().filter(|master| master.name != chosen.name);
    let mut others: Vec<_> = others.collect();
    others.sort_by_key(|master| master.leads);
    let behind = others[0].kill();
    cluster.output_of("true");
    others[1].kill();
    behind.restart(cluster);
    assert_eq!(cluster.leader().name, chosen.name);
    others.remove(1)
}

#[test]
fn a_master_that_was_down_during_compaction_catches_up() {
    let setting = format!("MUSTER_LOG_ENTRIES={LOG_ENTRIES}");
    let cluster = Setup::default().masters(3).file("lsf.conf", &setting).start();
    let killed_meanwhile = cluster.submit("-H true");
    let leader = cluster.leader();
    let absent = cluster.masters().into_iter().find(|it| it.name != leader.name).unwrap();
    absent.kill();

    let compactions = || leader.log().matches(COMPACTED).count();
    let compactions_before = compactions();
    cluster.ok(format!("bkill {killed_meanwhile}"));
    let held = cluster.with("WORD", "kept").submit("-H 'echo this script was $WORD'");
    let finished: Vec<JobId> =
        (0..5 * LOG_ENTRIES).map(|_| cluster.submit("-J filler exit 3")).collect();
    cluster.ok("bwait -w 'ended(filler)'");
    wait_until("a compaction", || compactions() > compactions_before);
    let listing = format!("bjobs -o all {killed_meanwhile} {}", finished[0]);
    let before = cluster.ok(&listing);

    assert!(!absent.log().contains(INSTALLED));
    cluster.up();
    wait_until("a snapshot", || absent.log().contains(INSTALLED));
    let witness = force_to_lead(&cluster, &absent);

    assert_eq!(cluster.ok(&listing), before);
    assert_eq!(
        cluster.ok("bjobs -a -J filler -noheader -o exit_code"),
        "3\n".repeat(finished.len())
    );
    cluster.ok(format!("bresume {held}"));
    assert_eq!(cluster.output(held), "this script was kept\n");
    assert!(cluster.submit("-H true") > *finished.last().unwrap());

    cluster.down();
    let (journal, complete) = (cluster.journal(&absent), cluster.journal(&witness));
    assert!(complete.len() > 2 * finished.len());
    assert_eq!(journal[..complete.len()], complete);
}

#[test]
fn a_lone_master_restarts_from_a_compacted_log() {
    let setting = format!("MUSTER_LOG_ENTRIES={LOG_ENTRIES}");
    let cluster = Setup::default().file("lsf.conf", &setting).start();
    let jobs: Vec<_> =
        (0..5 * LOG_ENTRIES).map(|n| cluster.submit(format!("-H echo {n}"))).collect();
    let master = cluster.leader();
    wait_until("a compaction", || master.log().contains(COMPACTED));
    master.kill();
    cluster.up();
    assert_eq!(cluster.listed(""), jobs);
    cluster.ok(format!("bresume {}", jobs[0]));
    assert_eq!(cluster.output(jobs[0]), "0\n");
}
