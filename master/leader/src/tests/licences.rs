//! When licence servers are polled, and what is done with their answers.

use std::mem;
use std::time::Duration;

use muster_ledger::{Checkout, Licence, Status};
use muster_messages::request::Body;
use muster_messages::{AttemptUsage, Extras, Load, Submission, report};
use muster_model::testing::{list, named};
use muster_model::{
    ClusterConfig, Collector, Pool, ResourceConfig, ResourceKind, ServiceDomain, TokenAccount,
    TokenPool, TokenSource, Tokens,
};
use muster_state::Command;

use super::messages::{exited, hello, with_extras};
use super::{Cluster, NOTHING};
use crate::{CallId, Event};

/// The project `owner` owns one token of `sim`, whose server is polled each minute.
fn configure(config: &mut ClusterConfig) {
    config.licences.domains.push(ServiceDomain {
        name: named("lan"),
        collector: Collector::FlexNet(None),
        servers: vec!["27000@server".into()],
        interval: Duration::from_mins(1),
        timeout: Duration::from_mins(3),
    });
    let mut pool =
        TokenPool::new(named("sim"), named("lan"), TokenSource::Served(vec!["SIM".into()]));
    let owner = TokenAccount { owned: 1, ..TokenAccount::new(named("owner"), 1) };
    pool.accounts = vec![owner, TokenAccount::new(named("default"), 1)];
    (pool.recall.grace, pool.recall.removal) = (Duration::ZERO, Some(Duration::from_secs(30)));
    config.licences.pools.push(pool);
    let pools =
        vec![Pool { hosts: list("all"), is_shared: true, value: None, reporters: Vec::new() }];
    config.resources.insert(
        named("sim"),
        ResourceConfig { pools, ..ResourceConfig::new(ResourceKind::Numeric) },
    );
}

impl Cluster {
    /// Also returns the stream of `a`. The first poll is under way.
    fn licensed() -> (Self, CallId) {
        let mut cluster = Self::with(configure);
        let (stream, _) = cluster.attend("a", hello("first", 0, &[], &[]));
        cluster.report(stream, report::Body::Load(Load::default()));
        cluster.pass(1);
        (cluster, stream)
    }

    fn ask_for_token(&mut self, project: &str) {
        let extras = Extras { licence_project: Some(project.into()), ..Extras::default() };
        let requirements = vec!["rusage[sim=1]".into()];
        self.ask("ann@b", Body::Submit(Submission { requirements, ..with_extras("x", extras) }));
    }

    /// Ends the one poll that is under way. `ann` has `held` of the `issued`, on `a`.
    #[track_caller]
    fn answer_poll(&mut self, issued: u32, held: u32) {
        let checkout = Checkout {
            user: "ann".into(),
            host: "a".into(),
            tokens: Tokens(1),
            ..Checkout::default()
        };
        let checkouts = vec![checkout; held as usize];
        let licence = Licence {
            issued: Tokens(issued),
            in_use: Tokens(held),
            checkouts,
            ..Licence::default()
        };
        let status = Status { licences: [("SIM".into(), licence)].into(), ..Status::default() };
        let [poll] = mem::take(&mut self.polls).try_into().expect("one poll");
        self.step(Event::Polled(poll, Ok(status)));
        self.settle();
    }

    fn report_stop(&mut self, stream: CallId, start: u64) {
        let usages = vec![AttemptUsage { start, stopped_for_recall: 1, ..AttemptUsage::default() }];
        self.report(stream, report::Body::Load(Load { usages, ..Load::default() }));
    }
}

#[test]
fn a_server_is_polled_at_once_again_soon_and_then_by_its_interval_but_never_twice_at_a_time() {
    let (mut cluster, _) = Cluster::licensed();
    cluster.answer_poll(1, 0);
    cluster.pass(5);
    cluster.answer_poll(1, 0);
    cluster.pass(59);
    assert_eq!(cluster.polls, []);
    [1, 600].into_iter().for_each(|seconds| cluster.pass(seconds));
    assert_eq!(cluster.polls.len(), 1);
}

#[test]
fn an_answer_to_an_earlier_leader_counts_for_nothing() {
    let (mut cluster, _) = Cluster::licensed();
    cluster.ask_for_token("default");
    let earlier = mem::take(&mut cluster.polls);
    cluster.fail_over();
    let (stream, _) = cluster.attend("a", hello("first", 0, &[], &[]));
    let own = mem::replace(&mut cluster.polls, earlier);
    cluster.answer_poll(1, 0);
    assert_eq!(cluster.hear(stream), NOTHING);
    cluster.polls = own;
    cluster.answer_poll(1, 0);
    assert_eq!(cluster.hear(stream), ["start 1"]);
}

#[test]
fn the_checkout_of_a_job_that_ended_during_a_poll_is_not_taken_for_outside_use() {
    let (mut cluster, stream) = Cluster::licensed();
    cluster.answer_poll(1, 0);
    cluster.ask_for_token("default");
    cluster.pass(5);
    cluster.report(stream, exited(1, 0));
    cluster.hear(stream);
    cluster.answer_poll(1, 1);
    cluster.ask_for_token("default");
    assert_eq!(cluster.hear(stream), ["start 2"]);
}

#[test]
fn a_stopped_victims_checkout_is_removed_unless_it_could_be_a_neighbours() {
    for (borrowers, removals) in [(1, 1), (2, 0)] {
        let (mut cluster, stream) = Cluster::licensed();
        cluster.answer_poll(borrowers, 0);
        (0..borrowers).for_each(|_| cluster.ask_for_token("default"));
        cluster.pass(5);
        cluster.answer_poll(borrowers, borrowers);
        cluster.hear(stream);
        cluster.ask_for_token("owner");
        assert_eq!(cluster.hear(stream), [format!("suspend {borrowers}")]);
        cluster.report_stop(stream, borrowers.into());
        cluster.pass(1);
        cluster.answer_poll(borrowers, borrowers);
        assert_eq!(cluster.removals.len(), removals);
        cluster.pass(1);
        cluster.answer_poll(borrowers, borrowers - 1);
        assert!(cluster.hear(stream).contains(&format!("start {}", borrowers + 1)));
    }
}

#[test]
fn the_journal_gets_each_minute_the_pools_whose_use_has_changed() {
    let (mut cluster, _) = Cluster::licensed();
    cluster.answer_poll(5, 2);
    let minute = |cluster: &mut Cluster| {
        cluster.now.elapsed = cluster.now.elapsed + Duration::from_mins(1);
        cluster.step(Event::Tick);
        let pools = cluster.uncommitted.iter().filter_map(|(_, entry)| match &entry.command {
            Command::Tokens(pools) => Some(pools),
            _ => None,
        });
        let uses: Vec<_> = pools.flatten().map(|it| (it.issued.0, it.outside.0)).collect();
        cluster.settle();
        uses
    };
    assert_eq!(minute(&mut cluster), [(5, 2)]);
    assert_eq!(minute(&mut cluster), []);
    cluster.answer_poll(5, 3);
    assert_eq!(minute(&mut cluster), [(5, 3)]);
}
