//! Backups, and the ways back from the loss of a cluster or of its majority.

use std::fs;

use muster_tests::{Cluster, Setup, gate, wait_for, wait_until};

use nix::sys::signal::Signal;

use super::{check_refused, said, states};

#[test]
fn a_restored_cluster_has_its_jobs_history_and_files_and_repeats_no_id_and_no_job() {
    let queues = "Begin Queue\nQUEUE_NAME=special\nEnd Queue";
    let old = Setup::default().masters(3).hosts(2).file("lsb.queues", queues).start();
    let queued = |arguments: &str| old.submit(format!("-q special {arguments}"));
    let done = queued("true");
    old.ending(done);
    let [running, rerunnable] = ["", "-r"].map(|it| queued(&format!("{it} '{}'", gate("never"))));
    [running, rerunnable].iter().for_each(|job| old.await_fields(job, "stat", "RUN"));
    old.ok("badmin qinact special");
    let pending = old.with("WORD", "kept").submit("-q special 'echo $WORD'");
    assert!(old.ok("muster backup saved").contains(": 4 job(s), "));
    assert_eq!(old.ok("stat -c %a saved"), "600\n");
    let later = queued("true");
    old.down();

    let new = Setup::default().prepare();
    let losses =
        said(&new.with("OLD", old.directory()), r#"muster restore "$OLD/saved" --dir "$CLUSTER""#);
    assert!(
        losses.contains("may be lost") && losses.contains("1 pending job(s) are held"),
        "{losses}"
    );
    new.up();
    new.ok("badmin qact special");
    let next = new.submit("-q special -m host2 true");
    assert!(next > later + 1_000_000 && new.ending(next) == "DONE - -");
    let now = [done, running, rerunnable, pending].map(|job| new.fields(job, "stat"));
    assert_eq!(now, ["DONE", "EXIT", "PSUSP", "PSUSP"]);
    assert!(new.ok(format!("bhist -l {done}")).contains("Done successfully"));
    new.ok(format!("bresume {pending} && bwait -w 'done({pending})'"));
    assert_eq!(old.printed(format!("out.{pending}")), "kept\n");
    assert!(!new.read(new.home().join("lsf/conf/lsf.conf")).contains(old.home().to_str().unwrap()));
}

#[test]
fn a_backup_that_is_not_whole_is_refused_and_leaves_nothing() {
    let cluster = Cluster::start();
    cluster.ok("muster backup saved && muster backup --verify saved");
    let whole = cluster.read_bytes("saved");
    let flipped = |at: usize| [&whole[..at], &[!whole[at]], &whole[at + 1..]].concat();
    let cut = |length: usize| whole[..length].to_vec();
    for spoilt in [cut(whole.len() - 1), cut(whole.len() / 2), flipped(whole.len() - 6), cut(0)] {
        cluster.write("spoilt", spoilt);
        check_refused(&cluster, "muster backup --verify spoilt", "spoilt is ");
        check_refused(&cluster, "muster restore spoilt --dir new", "spoilt is ");
    }
    check_refused(&cluster, "muster restore saved", "restore into a new --dir");
    check_refused(&cluster, "muster backup missing/saved", "cannot write");
    assert!(
        said(&cluster, "muster restore saved --dir new --next-job-id 500").contains("job is 500,")
    );
}

#[test]
fn the_leader_backs_up_on_a_schedule_and_keeps_the_newest() {
    let cluster = Setup::default().name("farm").start();
    cluster.ok("mkdir kept && cd kept && touch farm-20010101T000000Z.backup farm-20020101T000000Z.backup notes");
    cluster.ok(r#"printf 'MUSTER_BACKUP_DIR=%s/kept\nMUSTER_BACKUP_KEEP=2\n' "$PWD" >>"$LSF_ENVDIR/lsf.conf""#);
    wait_until("the oldest to go", || !cluster.exists("kept/farm-20010101T000000Z.backup"));
    let names = cluster.ok("ls -A kept");
    let ["farm-20020101T000000Z.backup", newest, "notes"] = names.lines().collect::<Vec<_>>()[..]
    else {
        panic!("{names}");
    };
    assert!(cluster.ok(format!("muster backup --verify kept/{newest}")).contains("backup of farm"));
}

#[test]
fn a_master_that_was_behind_goes_on_alone_and_kills_and_reruns_nothing() {
    let cluster = Setup::default().masters(3).start();
    cluster.ok("muster master lead 3");
    let [known, ended] = [("", "go"), ("-r", "early")].map(|(option, file)| {
        cluster.start_job(format!("{option} '{}; echo $LSB_JOBID >>ran'", gate(file)))
    });
    let pending = cluster.submit(format!("-w 'done({ended})' 'echo $LSB_JOBID >>ran'"));
    // A hand-over shows that the successor has every entry.
    cluster.ok("muster master lead 1");
    cluster.masters()[0].kill();

    cluster.write("early", "");
    cluster.ok(format!("bstop {known}"));
    cluster.ending(pending);
    let forgotten =
        cluster.submit(format!("'echo $$ >pid; {}; echo $LSB_JOBID >>ran'", gate("go")));
    cluster.await_pid("pid");
    for master in &cluster.masters()[1..] {
        master.kill();
        fs::remove_dir_all(&master.directory).unwrap();
    }

    let losses = said(&cluster, "muster recover");
    assert!(losses.starts_with("master4 goes on alone, from the store of master1.\n"), "{losses}");
    cluster.up();
    assert_eq!(states(&cluster), ["master4 leader"]);
    cluster.await_fields(ended, "stat", "PSUSP");
    assert_eq!([known, pending].map(|job| cluster.fields(job, "stat")), ["RUN", "PSUSP"]);
    let next = cluster.submit("true");
    assert!(next > forgotten && cluster.ending(next) == "DONE - -");

    cluster.write("go", "");
    assert_eq!(cluster.ending(known), "DONE - -");
    let ran = wait_for("the forgotten job", || {
        Some(cluster.ok("sort -n ran")).filter(|it| it.lines().count() >= 4)
    });
    assert_eq!(ran, format!("{known}\n{ended}\n{pending}\n{forgotten}\n"));
    cluster.ok("muster master add && muster master lead 5");
    assert_eq!(cluster.fields(next, "stat"), "DONE");
}

#[test]
fn a_start_that_never_reached_its_host_is_not_sent_after_a_recovery() {
    let cluster = Setup::default().masters(3).hosts(2).start();
    let slave = cluster.slaves().remove(1);
    cluster.ok("muster master lead 3 && badmin qinact normal");
    let job = cluster.submit("-m host2 'echo >>ran'");
    // Nothing is started on a host that has not yet found the new leader.
    cluster.await_output("bhosts host2 | awk 'NR == 2 { print $2 }'", "ok\n");
    slave.signal(Signal::SIGSTOP);
    cluster.ok("badmin qact normal");
    cluster.await_fields(job, "stat", "RUN");
    slave.kill();
    cluster.ok("muster master lead 1");
    for master in &cluster.masters()[1..] {
        master.kill();
        fs::remove_dir_all(&master.directory).unwrap();
    }
    said(&cluster, "muster recover && muster up");
    assert!(cluster.ending(job).starts_with("EXIT") && !cluster.exists("ran"));
}

#[test]
fn the_only_store_is_recovered_as_far_as_it_is_undamaged() {
    let cluster = Cluster::start();
    let jobs: Vec<_> = (0..20).map(|_| cluster.submit("-H true")).collect();
    check_refused(&cluster, "muster recover", "nothing is lost");
    super::masters::damage(&cluster.leader());
    check_refused(&cluster, "muster up", "muster recover");
    said(&cluster, "muster recover && muster up");
    let kept = cluster.listed("");
    assert!(jobs.starts_with(&kept) && kept.len() < jobs.len(), "{kept:?}");
    assert!(cluster.submit("true") > jobs[19]);
}
