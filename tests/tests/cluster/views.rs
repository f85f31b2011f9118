//! The commands that show queues, hosts and policies.

use muster_tests::{Cluster, Ran, Setup, wait_until};
use nix::unistd::{User, geteuid};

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

const QUEUES: &str = "\
Begin Queue
QUEUE_NAME   = urgent
PRIORITY     = 60
HOSTS        = rack
PREEMPTION   = PREEMPTIVE[normal+2]
End Queue
Begin Queue
QUEUE_NAME   = normal
PRIORITY     = 30
HOSTS        = rack
UJOB_LIMIT   = 20
SLOT_RESERVE = MAX_RESERVE_TIME[600]
FAIRSHARE    = USER_SHARES[[design, 10] [default, 1]]
End Queue
Begin Queue
QUEUE_NAME   = desk
HOSTS        = spare
USERS        = design ~daemon
End Queue";

const HOSTS: &str = "\
Begin Host
HOST_NAME  MXJ  mem
host3      2    1/
default    2    ()
End Host
Begin HostGroup
GROUP_NAME  CONDENSE  GROUP_MEMBER
rack        Y         (host[2-3])
spare       N         (all ~rack)
End HostGroup
Begin HostPartition
HPART_NAME  = desks
HOSTS       = spare
USER_SHARES = [design, 3] [others, 1]
End HostPartition";

const LIMITS: &str = "\
Begin Limit
NAME   = team
USERS  = design
QUEUES = desk
SLOTS  = 1
End Limit";

const RESOURCES: &str = "\
Begin Resource
RESOURCENAME  TYPE     INCREASING  DESCRIPTION
bigmem        Boolean  ()          (Much memory)
sim           Numeric  N           (Simulator seats)
End Resource";

const CLUSTER: &str = "\
Begin Host
HOSTNAME  model  type  server  RESOURCES
host2     !      !     1       (bigmem)
End Host
Begin ResourceMap
RESOURCENAME  LOCATION
sim           (3@[host2 host3])
End ResourceMap";

const APPLICATIONS: &str = "\
Begin Application
NAME    = spice
RUNTIME = 45
End Application";

/// This machine's host is the group `spare`, and two others are `rack`. Each has two slots.
fn site() -> Cluster {
    let me = User::from_uid(geteuid()).unwrap().unwrap().name;
    let users = format!(
        "Begin UserGroup\nGROUP_NAME GROUP_MEMBER USER_SHARES\ncpu (daemon) ()\n\
         design ({me} cpu) ([{me}, 2] [cpu, 1])\nEnd UserGroup\n\
         Begin User\nUSER_NAME MAX_JOBS\ndesign 30\ndefault 10\nEnd User"
    );
    let parameters =
        "Begin Parameters\nDEFAULT_QUEUE = normal\nJOB_ACCEPT_INTERVAL = 0\nEnd Parameters";
    let cluster = Setup::default()
        .file("lsb.queues", QUEUES)
        .file("lsb.hosts", HOSTS)
        .file("lsb.users", &users)
        .file("lsb.params", parameters)
        .file("lsb.resources", LIMITS)
        .file("lsb.applications", APPLICATIONS)
        .file("lsf.shared", &format!("Begin Cluster\nClusterName\nfarm\nEnd Cluster\n{RESOURCES}"))
        .file(
            "lsf.cluster.farm",
            &format!("Begin ClusterAdmins\nAdministrators = {me}\nEnd ClusterAdmins"),
        )
        .file("lsf.cluster.farm", CLUSTER);
    cluster.hosts(3).slots(2).start()
}

/// Each of `wanted` must begin a line of what `command` prints, in this order. Runs of blanks count
/// as one, and `$USER` stands for the user.
#[track_caller]
fn check(cluster: &Cluster, command: &str, wanted: &[&str]) {
    let printed = cluster.ok(command);
    let mut lines = printed.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
    for start in wanted.iter().map(|start| start.replace("$USER", &cluster.user().name)) {
        assert!(
            lines.any(|line| line.starts_with(&start)),
            "{command} lacks `{start}`:\n{printed}"
        );
    }
}

#[test]
fn each_view_shows_the_sites_files() {
    let cluster = site();
    let first_words = |command| cluster.ok(format!("{command} -noheader | cut -d ' ' -f 1"));
    assert_eq!(first_words("bqueues -m host2"), "urgent\nnormal\n");
    assert_eq!(first_words("bqueues -u daemon"), "urgent\nnormal\n");
    assert_eq!(first_words("bqueues -m spare -u design"), "desk\n");
    check(&cluster, "bqueues -l urgent", &["HOSTS: rack/", "PREEMPTION: PREEMPTIVE[normal+2]"]);
    assert_eq!(first_words("bhosts rack"), "rack\n");
    assert_eq!(first_words("bhosts -X rack"), "host2\nhost3\n");
    assert_eq!(first_words("bhosts -X -R 'select[bigmem]'"), "host2\n");
    check(&cluster, "bhosts -l host3", &["HOST host3", "loadSched - - - - - - - - - - 1M"]);
    check(&cluster, "bmgroup", &["rack host2 host3", "spare all ~rack/"]);
    check(&cluster, "bmgroup -r spare", &[&format!("spare {}", cluster.own_host())]);
    check(&cluster, "bugroup -l design", &["USERS: $USER cpu/", "SHARES: [$USER, 2] [cpu, 1]"]);
    check(&cluster, "bparams", &["Default Queues: normal", "Job Accepting Interval: 0 seconds"]);
    check(&cluster, "bparams -a", &["MAX_JOB_ARRAY_SIZE = 1000", "RESOURCE_RESERVE_PER_TASK = N"]);
    check(&cluster, "bapp -l", &["APPLICATION NAME: spice", "RUNTIME: 45.0 min"]);
    check(&cluster, "lsinfo", &["mem Numeric Dec", "bigmem Boolean N/A Much memory", "TYPE_NAME"]);
    assert!(cluster.ok("lshosts host2").ends_with(" Yes (bigmem)\n"));
    assert_eq!(first_words("lshosts -R '!bigmem' rack"), "host3\n");
    check(&cluster, "lshosts -s", &["sim 3.0 host2 host3"]);
    cluster.slaves()[1].kill();
    cluster.await_output(
        "lsload -noheader rack | awk '{ print $1, $2, NF }'",
        "host3 ok 12\nhost2 unavail 2\n",
    );
}

#[test]
fn each_view_counts_what_jobs_hold() {
    let cluster = site();
    cluster.start_job("-R 'rusage[sim=2]' -R hname==host2 sleep 600");
    cluster.start_job("-q desk sleep 600");
    cluster.submit("-n 4 true");
    cluster.await_output("bqueues -w -noheader normal | awk '{ print $8, $10, $12 }'", "5 1 3\n");
    check(&cluster, "bhosts", &["rack closed - 4 4 1 0 0 3"]);
    check(&cluster, "bhosts -s", &["sim 1.0 2.0 host2 host3"]);
    check(&cluster, "busers", &["$USER - 10 6 4 2 0 0 3"]);
    check(&cluster, "busers cpu design", &["cpu - 10 0 0 0", "design - 30 6 4 2 0 0 3"]);
    check(
        &cluster,
        "blimits",
        &["team design/ desk - - - 1/1", "UJOB_LIMIT $USER normal - - - 5/20"],
    );
    assert_eq!(
        cluster.run("blimits -n team -q normal"),
        Ran::new(0, "", "No resource usage found.\n")
    );
    let accounts = |command| {
        cluster.ok(format!("{command} | awk '/^(design|cpu) / {{ print $1, $2, $4, $5 }}'"))
    };
    assert_eq!(accounts("bqueues -l normal"), "design 10 1 3\n");
    assert_eq!(accounts("bqueues -r normal"), "design 10 1 3\ncpu 1 0 0\n");
    assert_eq!(accounts("bhpart -r desks"), "design 3 1 0\ncpu 1 0 0\n");
}

#[test]
fn a_view_names_what_it_does_not_know_and_shows_the_rest() {
    let cluster = Cluster::start();
    let refusals = [
        ("bapp x", "x: No such application profile"),
        ("bhosts x", "x: Bad host name, host group name or cluster name"),
        ("bhosts -s x", "x: No such shared resource"),
        ("bhpart x", "x: No such host partition"),
        ("blimits -q x", "x: No such queue"),
        ("bmgroup x", "x: No such host group"),
        ("bugroup x", "x: No such user group"),
        ("busers no-such-user", "no-such-user: Unknown user or user group"),
        ("lsinfo x", "x: No such resource"),
        ("lsload -R x", "Error in select section: Unknown resource <x>"),
        ("lshosts -gpu", "-gpu: Option is not supported by Muster"),
    ];
    for (command, refusal) in refusals {
        assert_eq!(cluster.run(command), Ran::refusal(refusal), "{command}");
    }
    let ran = cluster.run("bqueues x idle");
    assert_eq!(
        (ran.code, ran.stdout.lines().count(), &*ran.stderr),
        (255, 2, "x: No such queue\n")
    );
    assert_eq!(cluster.run("bhpart"), Ran::new(0, "", "No host partition is defined\n"));
}

#[test]
fn muster_why_tells_what_each_job_is_doing() {
    let cluster = site();
    let why = |job, wanted: &[&str]| check(&cluster, &format!("muster why {job}"), wanted);
    let holder = cluster.start_job("-q desk -W 120 sleep 600");
    let limited = cluster.submit("-q desk true");
    let holds = format!("job {holder} of $USER has 1 slot");
    wait_until("a pass", || cluster.ok(format!("muster why {limited}")).contains("<team>"));
    why(
        limited,
        &["Limit <team>: 1 slot in use, out of 1 slot", &holds, "2 of 3: Not usable to the queue"],
    );
    let told = cluster.ok(format!("muster why {limited}"));
    assert!(
        told.contains("Probably in 2 hours") || told.contains("Probably in 1 hour 5"),
        "{told}"
    );

    let victim = cluster.start_job("-n 4 sleep 600");
    let urgent = cluster.start_job("-q urgent sleep 600");
    why(victim, &["Job 3 of $USER, in queue normal, is suspended", "Job was preempted by"]);
    why(urgent, &["Job 4 of $USER, in queue urgent, is running."]);
    check(&cluster, "bqueues normal", &["normal 30 Open:Active - 20 - - 4 0 0 4"]);
    why(cluster.submit("-H true"), &["It will not start until it is released: bresume 5"]);

    let doomed = cluster.submit(format!("-w 'done({holder})' true"));
    cluster.ok(format!("bkill {holder}"));
    cluster.ending(limited);
    why(doomed, &["It can never run", "The condition is: done(1)"]);
    why(holder, &["Job 1 of $USER, in queue desk, has failed", "Reason: TERM_OWNER"]);
    why(limited, &["Job 2 of $USER, in queue desk, has finished (DONE)."]);
    assert_eq!(cluster.run("muster why 99"), Ran::new(1, "", "muster: Job <99> is not found\n"));
}
