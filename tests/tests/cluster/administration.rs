//! `badmin`'s holds on queues and hosts, and their history.

use muster_tests::{Cluster, Ran, Setup, ordinary_users};

/// Without the times.
fn history(cluster: &Cluster, subcommand: &str) -> String {
    let lines = cluster.ok(format!("badmin {subcommand} | cut -c 22-"));
    lines.replace(&format!("user or administrator <{}>", cluster.user().name), "me")
}

#[test]
fn a_closed_queue_refuses_jobs_and_an_inactive_one_holds_them() {
    let cluster = Cluster::start();
    assert_eq!(
        cluster.ok("badmin qinact -C 'new kernel' normal"),
        "Queue <normal> is inactivated\n"
    );
    let job = cluster.submit("true");
    cluster.await_fields(job, "pend_reason", "The queue is inactivated by the administrator;");
    let partly = Ran::new(255, "Queue <normal> is closed\n", "nope: No such queue\n");
    assert_eq!(cluster.run("badmin qclose normal nope"), partly);
    assert_eq!(cluster.run("bsub true"), Ran::refusal("Queue has been closed. Job not submitted."));
    cluster.ok("badmin qact normal");
    cluster.output(job);
    assert_eq!(cluster.ok("badmin qopen all").lines().count(), 3);
    cluster.output_of("true");

    let expected = "\
Queue <normal> inactivated by me \"new kernel\".
Queue <normal> closed by me.
Queue <normal> activated by me.
Queue <normal> opened by me.
";
    assert_eq!(history(&cluster, "qhist normal"), expected);
    assert_eq!(cluster.run("badmin hhist"), Ran::new(0, "", "No matching event found\n"));
}

#[test]
fn a_closed_host_drains_and_opens_with_its_last_lock() {
    let groups = "Begin HostGroup\nGROUP_NAME GROUP_MEMBER\nrack (host2 host3)\nEnd HostGroup";
    let cluster = Setup::default().hosts(3).file("lsb.hosts", groups).start();
    let running = cluster.start_job("-m host2 sleep 600");
    let closed = "Close <host2> ...... done\nClose <host3> ...... done\n";
    assert_eq!(cluster.ok("badmin hclose -i power rack"), closed);
    cluster.ok("badmin hclose -i disk -C 'it clicks' HOST2");
    let waiting = cluster.submit("-m host2 true");
    let still = "Host <host2> stays closed, since it has other locks\n";
    assert_eq!(cluster.run("badmin hopen -i power rack").stderr, still);
    assert_eq!(cluster.output_of("-m rack 'echo $LSB_HOSTS'"), "host3\n");
    assert!(
        cluster.ok(format!("bjobs -p {waiting}")).contains(" Closed by LSF administrator: 1 host;")
    );
    assert_eq!(cluster.fields(waiting, "pend_reason"), "Closed by LSF administrator: 1 host;");
    assert_eq!(cluster.run("badmin hopen -i zz host2"), Ran::refusal("host2: No such lock <zz>"));
    assert_eq!(cluster.listed("-m rack"), [running]);

    assert_eq!(cluster.ok("badmin hopen host2"), "Open <host2> ...... done\n");
    cluster.output(waiting);
    let second = history(&cluster, "hhist host2").lines().nth(1).map(str::to_owned);
    assert_eq!(second.unwrap(), "Host <host2> closed by me with lock <disk> \"it clicks\".");
}

#[test]
fn holds_outlast_a_failover_a_reconfiguration_and_a_restart() {
    let cluster = Setup::default().masters(3).hosts(2).start();
    cluster.ok("badmin hclose host2 && badmin qclose idle && badmin qinact priority");
    let held = ["-m host2 true", "-q priority true"].map(|job| cluster.submit(job));
    let check = || {
        assert_eq!(cluster.run("bsub -q idle true").code, 255);
        cluster.output_of("true");
        assert_eq!(held.map(|job| cluster.fields(job, "stat")), ["PEND"; 2]);
    };
    cluster.leader().kill();
    check();
    cluster.ok("echo '# changed' >>\"$LSF_ENVDIR/lsf.shared\" && badmin mbdrestart");
    check();
    cluster.down();
    cluster.up();
    check();
    assert!(history(&cluster, "hist").contains("Host <host2> closed by me.\n"));
    cluster.ok("badmin hopen all && badmin qact all");
    held.into_iter().for_each(|job| drop(cluster.output(job)));
}

#[test]
fn the_prompt_runs_each_line_until_quit() {
    let cluster = Cluster::start();
    cluster.write(
        "lines",
        "qclose -C 'two words' idle\r\n\nhrestart\nqopen idle\nquit\nqclose idle\n",
    );
    let expected = Ran::new(
        255,
        "Queue <idle> is closed\nQueue <idle> is opened\n",
        "hrestart: Subcommand is not supported by Muster\n",
    );
    assert_eq!(cluster.run("badmin <lines"), expected);
    assert!(history(&cluster, "qhist").starts_with("Queue <idle> closed by me \"two words\".\n"));
    assert!(cluster.ok("badmin help").contains("\nhclose "));
    assert!(cluster.run("badmin help hclose").stderr.contains("  -i lock "));
    assert_eq!(
        cluster.run("lsadmin qopen"),
        Ran::refusal("Invalid command <qopen>. Try \"lsadmin help\"")
    );
}

#[test]
fn an_ordinary_user_may_read_the_history_but_change_nothing() {
    let Some([user, _]) = ordinary_users() else { return };
    let cluster = Setup::default().shared().start();
    let shell = cluster.shell_of(&user);
    for line in [
        "badmin qclose all",
        "badmin hclose",
        "badmin reconfig",
        "muster config rollback 1",
        "muster config diff 1",
        "brsvadd -s -m all -t 1-2",
    ] {
        let ran = shell.run(line);
        assert!(ran.code != 0 && ran.stderr.contains("User permission denied"), "{line}: {ran:?}");
    }
    assert!(shell.ok("badmin mbdhist").contains(": Configuration version <1> put in force.\n"));
    shell.output_of("true");
}
