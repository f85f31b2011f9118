//! A host closes itself for a failed mount or a full spool, and opens when that has passed.

use muster_tests::{MountPoint, gate, wait_until};

use super::{await_status, site, with_small_spool};

const FULL: &str = "closed_Fault the disk of its spool is full";

#[test]
fn a_host_takes_jobs_only_while_its_required_mount_is_there_and_answers() {
    let Some(point) = MountPoint::new() else { return };
    let path = point.path().display();
    let conf = format!("MUSTER_REQUIRED_MOUNTS=\"/proc {path}\"\nMUSTER_MOUNT_SECONDS=2");
    let cluster = site(&conf).start();
    let host = cluster.own_host();
    let closed = |how: &str| format!("closed_Fault required mount {path} {how}");

    await_status(&cluster, &host, &closed("is not mounted"));
    let why = format!("required mount {path} is not mounted");
    assert!(cluster.ok("bhosts -l").contains(&format!("\n CLOSED ITSELF: {why}\n")));
    let early = cluster.submit("echo early");
    cluster.await_fields(early, "pend_reason", &format!("Host has closed itself ({why}): 1 host;"));
    point.mount(1);
    assert_eq!(cluster.output(early), "early\n");

    let running = cluster.start_job(format!("'{}'", gate("go")));
    let Some(server) = point.mount_hung() else { return };
    await_status(&cluster, &host, &closed("does not answer within 2 s"));
    let late = cluster.submit("echo late");
    cluster.ok("touch go");
    cluster.output(running);
    drop(server);
    wait_until("the mount to fail", || cluster.ok("bhosts -l").contains(" fails: "));
    assert_eq!(cluster.fields(late, "stat"), "PEND");
    point.unmount();
    assert_eq!(cluster.output(late), "late\n");
}

#[test]
fn a_full_spool_keeps_results_through_a_restart_and_jobs_wait_for_room() {
    let Some(point) = MountPoint::new() else { return };
    let cluster = with_small_spool(site(""), &point);
    let running = cluster.start_job(format!("-m host2 'echo >begun; {}; exit 7'", gate("go")));
    cluster.await_text("begun");
    point.fill();
    let racing = cluster.submit("-m host2 -J 'a[1-20]' 'echo $LSB_JOBINDEX >>ran'");
    await_status(&cluster, "host2", FULL);

    let slave = cluster.slaves().remove(1).kill();
    await_status(&cluster, "host2", "unavail -");
    cluster.ok("touch go");
    slave.restart(&cluster);
    assert_eq!(cluster.ending(running), "EXIT 7 -");
    await_status(&cluster, "host2", FULL);
    cluster.await_fields(racing, "stat", &["PEND"; 20].join("\n"));

    point.make_room();
    cluster.output(racing);
    assert_eq!(cluster.ok("sort -n ran"), cluster.ok("seq 20"));
    await_status(&cluster, "host2", "ok -");
}

/// With no margin the host never closes, so each start meets the full disk itself.
#[test]
fn a_job_that_meets_a_full_disk_is_tried_until_there_is_room() {
    let Some(point) = MountPoint::new() else { return };
    let cluster = with_small_spool(site("MUSTER_MIN_SPOOL_MB=0"), &point);
    point.fill();
    let job = cluster.submit("-m host2 echo ran");
    let tries = || cluster.ok(format!("bhist -UF {job}")).matches("No space left").count();
    wait_until("more tries than any other failure gets", || tries() > 6);
    await_status(&cluster, "host2", "ok -");
    point.make_room();
    assert_eq!(cluster.output(job), "ran\n");
}
