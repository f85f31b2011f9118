//! The pools of tokens, and who has them.

use std::time::Duration;

use muster_ledger::{Checkout, Licence, Poll, Server, Status, Suspect};
use muster_messages::view_request::Body as Query;
use muster_messages::{CheckoutView, LicenceQuery, TokenJobView, TokenPoolView};
use muster_model::requirement::Requirement;
use muster_model::testing::{named, spec};
use muster_model::{
    Collector, Demand, Extras, JobId, JobSpec, List, Pool, ResourceConfig, ResourceKind,
    ServiceDomain, Slots, TokenAccount, TokenPool, TokenSource, Tokens,
};
use muster_state::testing::element;

use super::{Body, Farm, words};

/// `vcs` is a count of 12 for a group and `default`. `spice` has a server, and is not divided.
fn farm() -> Farm {
    Farm::new(&["a", "b"], |config| {
        let account = |name, shares, parent| TokenAccount {
            parent,
            ..TokenAccount::new(named(name), shares)
        };
        let accounts = vec![
            account("chips", 3, None),
            account("default", 1, None),
            account("cpu", 2, Some(0)),
            account("gpu", 1, Some(0)),
        ];
        let pool = |feature, source| TokenPool::new(named(feature), named("Lan"), source);
        let counted = TokenPool { accounts, ..pool("vcs", TokenSource::Counted(Tokens(12))) };
        config.licences.pools = vec![counted, pool("spice", TokenSource::Served(words("spice")))];
        config.licences.feature_groups.insert("analog".into(), vec![named("spice")]);
        config.licences.domains = vec![ServiceDomain {
            name: named("Lan"),
            collector: Collector::FlexNet(None),
            servers: words("1700@lic"),
            interval: Duration::from_mins(1),
            timeout: Duration::from_mins(3),
        }];
        for feature in ["vcs", "spice"] {
            let pool =
                Pool { hosts: List::all(), is_shared: true, value: None, reporters: Vec::new() };
            let numeric = ResourceConfig::new(ResourceKind::Numeric);
            config
                .resources
                .insert(named(feature), ResourceConfig { pools: vec![pool], ..numeric });
        }
    })
}

impl Farm {
    fn take(&mut self, user: &str, project: &str, usage: &str) -> JobId {
        let config = self.test.state.config().unwrap();
        let requirement = Requirement::parse(&[format!("rusage[{usage}]")], config).unwrap();
        let extras = Extras { licence_project: Some(named(project)), ..Extras::NONE };
        let demand = Demand { requirement, ..Demand::slots(Slots(1)) }.into();
        let extras = Some(extras.into());
        let job = self.test.submit(JobSpec { user: named(user), demand, extras, ..spec("job") });
        self.settle();
        job
    }

    /// The server has ten of `spice`. Each checkout is a user, a host and a count.
    fn poll(&mut self, checkouts: &[(&str, &str, u32)], suspects: &[Suspect]) {
        self.test.wait(Duration::from_secs(1));
        let checkout = |&(user, host, tokens): &(&str, &str, u32)| Checkout {
            user: user.into(),
            host: host.into(),
            tokens: Tokens(tokens),
            ..Checkout::default()
        };
        let checkouts: Vec<_> = checkouts.iter().map(checkout).collect();
        let in_use = checkouts.iter().map(|it| it.tokens).sum();
        let licence = Licence { issued: Tokens(10), in_use, checkouts, ..Licence::default() };
        let status = Status { licences: [("spice".into(), licence)].into(), ..Status::default() };
        let now = self.test.now.elapsed;
        let poll = Poll { server: &server(), began: now, ended: now, status: &status, suspects };
        self.scheduler.observe_poll(&self.test.state.config().unwrap().licences, &poll);
    }

    fn licence_rows(&mut self, query: Query) -> Vec<String> {
        self.answer(query).unwrap().into_iter().flat_map(rows).collect()
    }
}

fn server() -> Server {
    Server { domain: named("Lan"), address: "1700@lic".into() }
}

fn rows(body: Body) -> Vec<String> {
    let checkout = |CheckoutView { feature, user, host, tokens, jobs, outside, .. }| {
        format!("{feature} {user}@{host} {tokens} in {jobs} job(s), {outside} outside")
    };
    let job = |TokenJobView { job, holdings, .. }| {
        let held = holdings.iter().map(|it| {
            format!(" {} {}/{} {}", it.feature, it.checked_out, it.declared, it.account())
        });
        format!("{job}{}", held.collect::<String>().trim_end())
    };
    match body {
        Body::Unknown(unknown) => unknown.complaints,
        Body::TokenPools(list) => list.pools.iter().flat_map(pool_rows).collect(),
        Body::Checkouts(list) => list.checkouts.into_iter().map(checkout).collect(),
        Body::TokenJobs(list) => list.jobs.into_iter().map(job).collect(),
        other => panic!("{other:?}"),
    }
}

/// The figures are `INUSE/RESERVE/OVER/FREE/DEMAND`.
fn pool_rows(pool: &TokenPoolView) -> Vec<String> {
    let accounts = pool.accounts.iter().map(|it| {
        (format!("{}/{} {}", it.groups.join("/"), it.name, it.pool_share), it.total.unwrap())
    });
    let servers = pool.servers.iter().map(|it| format!(" {:?} {:?}", it.age_seconds, it.trouble));
    let own =
        format!("{} {}-{}{}", pool.feature, pool.issued, pool.outside, servers.collect::<String>());
    let lines = [(own, pool.total.unwrap())].into_iter().chain(accounts).map(|(name, it)| {
        let (held, free) = (format!("{}/{}", it.checked_out, it.promised), it.free);
        format!("{name}: {held}/{}/{free}/{}", it.undeclared, it.wanted)
    });
    lines.collect()
}

fn features(names: &str) -> LicenceQuery {
    LicenceQuery { features: words(names), ..LicenceQuery::default() }
}

#[test]
fn what_is_free_is_split_by_each_gap_to_a_share() {
    let mut farm = farm();
    farm.take("ann", "cpu", "vcs=7");
    farm.take("bob", "nonesuch", "vcs=1");
    farm.take("bob", "gpu", "vcs=5");
    let expected = [
        "vcs 12-0: 8/0/0/4/5",
        "/chips 0.75: 7/0/0/2/5",
        "/default 0.25: 1/0/0/2/0",
        "chips/cpu 0.5: 7/0/0/0/0",
        "chips/gpu 0.25: 0/0/0/2/5",
    ];
    assert_eq!(farm.licence_rows(Query::TokenPools(features("vcs"))), expected);
    let projects = |names| LicenceQuery { projects: words(names), ..features("") };
    assert_eq!(farm.licence_rows(Query::TokenPools(projects("gpu"))), [expected[0], expected[4]]);
    assert_eq!(farm.licence_rows(Query::TokenJobs(projects("default"))), ["2 vcs 1/1 default"]);
    let by_ann = LicenceQuery { users: words("ann"), ..features("") };
    assert_eq!(farm.licence_rows(Query::Checkouts(by_ann)), ["vcs ann@a 7 in 1 job(s), 0 outside"]);
}

#[test]
fn checkouts_are_shown_with_their_jobs_and_outlast_a_failed_poll() {
    let mut farm = farm();
    let pool = |farm: &mut Farm| farm.licence_rows(Query::TokenPools(features("spice"))).concat();
    assert_eq!(pool(&mut farm), "spice 0-0 None None: 0/0/0/0/0");
    farm.poll(&[], &[]);
    let suspect = Suspect {
        element: element(farm.take("ann", "cpu", "spice=2"), 0),
        user: named("ann"),
        hosts: vec![named("a")],
        started: farm.test.now.elapsed,
        pids: Vec::new(),
        sampled: None,
        declared: [(named("spice"), Tokens(2))].into(),
        is_paused: false,
        recall: None,
        has_ended: false,
    };
    assert_eq!(pool(&mut farm), "spice 10-0 Some(0) None: 0/2/0/8/0");

    farm.poll(&[("ann", "a", 3), ("eve", "DESK.lab", 1), ("eve", "DESK.lab", 3)], &[suspect]);
    farm.test.wait(Duration::from_secs(90));
    let licences = &farm.test.state.config().unwrap().licences;
    farm.scheduler.observe_failed_poll(licences, &server(), "down".into());
    assert_eq!(pool(&mut farm), "spice 10-4 Some(90) Some(\"down\"): 3/0/1/3/0");
    let expected =
        ["spice ann@a 3 in 1 job(s), 0 outside", "spice eve@DESK.lab 4 in 0 job(s), 4 outside"];
    assert_eq!(farm.licence_rows(Query::Checkouts(features(""))), expected);
    let at_desk = LicenceQuery { hosts: words("desk"), ..features("") };
    assert_eq!(farm.licence_rows(Query::Checkouts(at_desk)), expected[1..]);
    assert_eq!(farm.licence_rows(Query::TokenJobs(features(""))), ["1 spice 3/2"]);
}

#[test]
fn an_unknown_name_is_complained_of_and_picks_nothing() {
    let rows = |query| farm().licence_rows(Query::TokenPools(query));
    let grouped = |names| LicenceQuery { feature_groups: words(names), ..features("") };
    assert_eq!(rows(grouped("analog")), rows(features("spice")));
    assert_eq!(rows(grouped("x")), ["x: No such feature group"]);
    assert_eq!(rows(features("x")), ["x: No such licence feature"]);
    assert_eq!(
        rows(LicenceQuery { domains: words("x"), ..features("") }),
        ["x: No such service domain"]
    );
    assert_eq!(
        rows(LicenceQuery { projects: words("x"), ..features("") }),
        ["x: No such licence project"]
    );
}
