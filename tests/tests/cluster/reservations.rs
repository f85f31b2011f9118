//! `brsvadd`, `brsvs`, `brsvmod` and `brsvdel`.

use muster_tests::{Ran, Setup};

/// From this minute, for two hours.
const FROM_NOW: &str = "-b $(date +%Y:%m:%d:%H:%M) -e $(date -d '2 hours' +%Y:%m:%d:%H:%M)";

#[test]
fn a_reservation_is_made_used_changed_and_deleted() {
    let cluster = Setup::default().hosts(3).slots(2).start();
    let (user, table) = (&cluster.user().name, "brsvs | tail -n +2 | grep -o 'host[^ ]*'");
    let name = format!("{user}#0");
    let made = cluster.ok(format!("brsvadd -n 3 -m 'host2 host3' -u {user} -d tapeout {FROM_NOW}"));
    assert_eq!(made, format!("Reservation \"{name}\" is created\n"));
    let job = cluster.start_job(format!("-U '{name}' -m host3 sleep 600"));
    assert_eq!(
        (cluster.fields(job, "rsvid"), cluster.ok(table)),
        (name.clone(), "host2:0/2\nhost3:1/1\n".into())
    );
    let refusal =
        "Only 1 slot(s) can be reserved on those hosts at those times. Reservation not created.";
    assert_eq!(
        cluster.run(format!("brsvadd -n 2 -R hname==host3 -u {user} -t 0-24")),
        Ran::refusal(refusal)
    );

    assert_eq!(
        cluster.ok(format!("brsvmod rmhost -m host2 '{name}'")),
        format!("Reservation \"{name}\" is modified\n")
    );
    cluster.ok(format!("brsvmod addhost -n 1 -m host3 '{name}'"));
    cluster.leader().kill();
    cluster.up();
    assert_eq!(cluster.ok(table), "host3:1/2\n");
    assert!(cluster.ok("brsvs -l").contains("Reservation Status: Active\nDescription: tapeout\n"));

    assert_eq!(
        cluster.ok(format!("brsvdel '{name}'")),
        format!("Reservation {name} is being deleted\n")
    );
    assert!(cluster.ending(job).starts_with("EXIT "));
    assert_eq!(cluster.run("brsvs"), Ran::new(0, "", "No reservation found\n"));
    assert_eq!(
        cluster.run(format!("brsvdel '{name}'")),
        Ran::refusal(format!("{name}: No such reservation"))
    );
}

#[test]
fn times_are_shown_as_they_were_given_and_can_be_shifted() {
    let groups = "Begin UserGroup\nGROUP_NAME GROUP_MEMBER\neng (all)\nEnd UserGroup";
    let cluster = Setup::default().hosts(2).file("lsb.users", groups).start();
    cluster
        .ok("brsvadd -N lab -g eng -unit host -n 1 -m host2 -b 2099:11:12:6:0 -e 2099:11:12:8:0");
    cluster.ok("brsvadd -s -m host2 -t 5:18:0-5:20:0 && brsvmod -b -30 -e +60 lab");
    let expected = "\
RSVID       TYPE    USER   NCPUS      RSV_HOSTS           TIME_WINDOW
lab        group      eng   0/4       host2:0/4      11/12/5/30-11/12/9/0
system#1     sys   system   4         host2:0/4          5:18:0-5:20:0 *
";
    assert_eq!(cluster.ok("brsvs"), expected);
    for (line, reason) in [
        ("brsvadd -n 1 -m host2 -g eng", "brsvadd: either -b and -e, or -t, is needed\nUsage: "),
        ("brsvadd -n 1 -m host2 -g eng -b 25:0 -e 26:0", "25:0: Bad time specification. "),
        ("brsvadd -N lab -n 1 -m host2 -g eng -t 1-2", "lab: A reservation of this name exists. "),
        ("brsvmod -e +10080 lab", "host2: Other reservations hold too much"),
        ("brsvmod disable lab", "disable: Subcommand is not supported by Muster. "),
        ("bsub -U 'system#1' true", "system#1: User cannot use the reservation. "),
    ] {
        let ran = cluster.run(line);
        assert!(ran.code == 255 && ran.stderr.starts_with(reason), "{line}: {ran:?}");
    }
    assert_eq!(cluster.ok("brsvs"), expected);
}

#[test]
fn a_name_that_means_nobody_and_a_host_that_shrinks_are_warned_of() {
    let groups = "Begin UserGroup\nGROUP_NAME GROUP_MEMBER\nengineers (all)\nEnd UserGroup";
    let cluster = Setup::default().hosts(2).file("lsb.users", groups).start();
    let warning = "Warning: <nosuchuser> is no user on this host, and no group of the cluster\n";
    assert_eq!(
        cluster.run("brsvadd -N lab -n 3 -m host2 -u 'root nosuchuser engineers' -t 1-2"),
        Ran::new(0, "Reservation \"lab\" is created\n", warning)
    );
    assert_eq!(cluster.run("brsvmod -u 'all ~nosuchuser' lab").stderr, warning);

    let short = "advance reservations book 3 slot(s) on host2, which has 2";
    assert_eq!(cluster.run("muster up --slots 2").stderr, format!("muster: warning: {short}\n"));
    assert_eq!(cluster.run("badmin reconfig").stderr, format!("{short} (warning)\n"));
}
