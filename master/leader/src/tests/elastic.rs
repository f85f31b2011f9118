//! Hosts that come and go: what the site's program is told, and when a host expires.

use std::time::Duration;

use muster_messages::request::Body;
use muster_messages::{Load, Operation, Submission, report};
use muster_model::testing::named;
use muster_model::{KeyFingerprint, Provisioner};

use super::messages::{exited, hello, submission, submit, switch};
use super::{Cluster, proof};
use crate::{CallId, Event, HostProof};

fn expiring() -> Cluster {
    Cluster::with(|config| config.parameters.dynamic_host_timeout = Some(Duration::from_mins(1)))
}

fn provisioned() -> Cluster {
    let (interval, timeout) = (Duration::from_secs(10), Duration::MAX);
    let provisioner = Provisioner { command: "true".into(), interval, timeout };
    Cluster::with(|config| config.parameters.provisioner = Some(provisioner))
}

impl Cluster {
    fn members(&self) -> Vec<&str> {
        self.master.state().hosts().iter().map(|(name, _)| name.as_str()).collect()
    }

    /// Lets time pass, in which `streams` keep up their heartbeats.
    fn beat(&mut self, seconds: u64, streams: &[CallId]) {
        for _ in 0..seconds / 5 {
            streams.iter().for_each(|it| self.report(*it, report::Body::Load(Load::default())));
            self.pass(5);
        }
    }

    /// The jobs of each kind that are wanted, and how long each idle host has been so.
    fn told(&mut self) -> (Vec<u64>, Vec<u64>) {
        let outlook = self.outlook.take().expect("the program has been told");
        let idle = outlook.idle_hosts.iter().map(|host| host.idle_seconds).collect();
        (outlook.demand.iter().map(|want| want.jobs).collect(), idle)
    }
}

#[test]
fn a_departed_host_expires_with_its_lock_and_each_of_its_jobs_is_settled() {
    let mut cluster = expiring();
    let (gone, _) = cluster.attend("a", hello("first", 0, &[], &[]));
    cluster.ask("ann@head", submit("once"));
    let again = Submission { rerunnable: Some(true), ..submission("again") };
    cluster.ask("ann@head", Body::Submit(again));
    cluster.ask("boss@head", switch(Operation::CloseHost, "a"));
    let (staying, _) = cluster.attend("b", hello("first", 0, &[], &[]));
    cluster.step(Event::Gone(gone));
    cluster.beat(55, &[staying]);
    assert_eq!(cluster.members(), ["a", "b", "head"]);
    cluster.beat(15, &[staying]);
    assert_eq!(cluster.members(), ["b", "head"]);
    assert_eq!(cluster.jobs(), ["1 Exit TERM_ZOMBIE", "2 Run"]);
    assert_eq!(cluster.master.census(cluster.now).unwrap().flow.lost, 2);
    assert_eq!(cluster.master.state().administration().locks(&named("a")), None);

    let successor = HostProof { key: KeyFingerprint([9; 32]), ..proof("a") };
    assert_eq!(cluster.call(|call| Event::Join(call, successor)), ["certified"]);
    cluster.beat(55, &[staying]);
    assert_eq!(cluster.members(), ["a", "b", "head"], "it has its time to say hello");
}

#[test]
fn a_new_leader_counts_an_absence_afresh_and_with_no_timeout_none_expires() {
    let mut cluster = expiring();
    cluster.beat(50, &[]);
    cluster.fail_over();
    cluster.beat(50, &[]);
    assert_eq!(cluster.members(), ["a", "b", "head"]);
    cluster.beat(20, &[]);
    assert_eq!(cluster.members(), ["head"]);

    let mut cluster = Cluster::new();
    cluster.beat(1000, &[]);
    assert_eq!(cluster.members(), ["a", "b", "head"]);
}

#[test]
fn the_program_is_told_of_what_lacks_only_hosts_and_of_how_long_hosts_are_idle() {
    let mut cluster = provisioned();
    let (stream, _) = cluster.attend("a", hello("first", 0, &[], &[]));
    cluster.beat(15, &[stream]);
    assert!(cluster.outlook.is_none(), "the other hosts may still be looking for the leader");
    cluster.beat(25, &[stream]);
    assert_eq!(cluster.told(), (vec![], vec![20]));

    cluster.ask("ann@b", submit("brief"));
    cluster.report(stream, exited(1, 0));
    cluster.beat(10, &[stream]);
    assert_eq!(cluster.told(), (vec![], vec![0]));

    cluster.ask("ann@b", submit("many[1-10]"));
    cluster.ask("ann@b", submit("throttled[1-10]%3"));
    cluster.ask("ann@b", Body::Submit(Submission { hold: true, ..submission("held") }));
    cluster.beat(10, &[stream]);
    assert_eq!(cluster.told(), (vec![6 + 3], vec![]));

    cluster.ask("boss@head", switch(Operation::InactivateQueue, "normal"));
    cluster.beat(10, &[stream]);
    assert_eq!(cluster.told(), (vec![], vec![]));
}
