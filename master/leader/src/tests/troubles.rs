//! Hosts that close themselves for a while, and what the leader notices of their health.

use muster_messages::attempt_result::Ending;
use muster_messages::{Fault, Load, report};

use super::messages::{exited, failed, hello, submit};
use super::{Cluster, NOTHING};
use crate::{Flow, HostCounts};

fn load(troubles: &[&str]) -> report::Body {
    let troubles = troubles.iter().map(|it| (*it).into()).collect();
    report::Body::Load(Load { troubles, ..Load::default() })
}

#[test]
fn a_host_gets_no_job_while_it_reports_a_trouble() {
    let (mut cluster, stream) = Cluster::running(1);
    cluster.report(stream, load(&["the disk is full"]));
    cluster.ask("ann@b", submit("y"));
    assert_eq!(cluster.hear(stream), NOTHING);
    let hosts = cluster.master.census(cluster.now).unwrap().hosts;
    assert_eq!(hosts, HostCounts { faulty: 1, unavailable: 2, ..HostCounts::default() });

    cluster.report(stream, exited(1, 0));
    assert_eq!(cluster.hear(stream), ["forget 1"]);
    cluster.report(stream, load(&[]));
    assert_eq!(cluster.hear(stream), ["start 2"]);
}

#[test]
fn a_trouble_that_passes_neither_ends_a_job_nor_locks_its_host() {
    let mut cluster = Cluster::new();
    let (stream, _) = cluster.attend("a", hello("first", 0, &[], &[]));
    cluster.ask("ann@b", submit("x"));
    for start in 1..=20 {
        cluster.report(stream, failed(start, Ending::LaunchFailure("full".into()), Fault::Passing));
        cluster.report(stream, load(&[]));
        cluster.settle();
        cluster.pass(11);
    }
    cluster.report(stream, exited(21, 0));
    cluster.settle();
    assert_eq!(cluster.jobs(), ["1 Done"]);
    let flow = cluster.master.census(cluster.now).unwrap().flow;
    assert_eq!(
        flow,
        Flow { submitted: 1, started: 21, unlaunched: 20, done: 1, ..Flow::default() }
    );
}
