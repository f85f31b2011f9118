//! The commands that show queues, hosts and policies.

use muster_tests::{Cluster, Ran, Setup};

#[test]
fn bqueues_counts_slots() {
    let cluster = Cluster::start();
    cluster.start_job("-n 3 sleep 600");
    cluster.submit("-n 2 -J 'a[1-5]' true");
    cluster.submit("-H -q idle true");
    let expected = "\
QUEUE_NAME      PRIO STATUS          MAX JL/U JL/P JL/H NJOBS  PEND   RUN  SUSP
priority         43  Open:Active       -    -    -    -     0     0     0     0
normal           30  Open:Active       -    -    -    -    13    10     3     0
idle             20  Open:Active       -    -    -    -     1     1     0     0
";
    assert_eq!(cluster.ok("bqueues"), expected);
    assert!(cluster.ok("bqueues -w normal").ends_with("13    10     3     0    0     5\n"));
    assert_eq!(cluster.run("bqueues nope"), Ran::refusal("nope: No such queue"));
}

#[test]
fn bhosts_counts_slots_and_shows_which_hosts_are_full_or_away() {
    let cluster = Setup::default().hosts(4).slots(2).start();
    cluster.start_job("-R hname==host2 sleep 600");
    cluster.start_job("-R hname==host3 -n 2 sleep 600");
    cluster.slaves()[3].kill();
    let expected = "\
HOST_NAME          STATUS       JL/U    MAX  NJOBS    RUN  SSUSP  USUSP    RSV
host2              ok              -      2      1      1      0      0      0
host3              closed          -      2      2      2      0      0      0
host4              unavail         -      2      0      0      0      0      0
";
    cluster.await_output("bhosts host2 HOST3 host4.example.com", expected);
    assert!(cluster.ok("bhosts -w host3").contains(" closed_Full "));
    assert_eq!(cluster.ok("bhosts -noheader").lines().count(), 4);
}
