//! A cluster with licences, and a server for them that the test drives by hand.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use muster_ledger::{Checkout, Licence, Poll, Server, Status, Suspect};
use muster_model::testing::named;
use muster_model::{
    Collector, ElementId, JobId, ServiceDomain, TokenAccount, TokenPool, TokenSource, Tokens,
};
use muster_state::testing::element;

use super::cluster::{Cluster, licence};

/// The holder of checkouts that are no job's.
pub(super) const OUTSIDER: u64 = 0;

/// The feature `sim` has a server.
pub(super) struct Served {
    cluster: Cluster,
    pub(super) issued: u32,
    /// The job of each token that is checked out.
    pub(super) checkouts: Vec<u64>,
    /// Whether the server shows each job's ID as a process id.
    pub(super) shows_pids: bool,
}

/// A name, shares and owned tokens.
pub(super) type Row<'a> = (&'a str, u32, u32);

impl Cluster {
    /// One host with `slots`, and a plain count of `sim`.
    pub(super) fn with_tokens(slots: u32, tokens: u32, accounts: &[Row]) -> Self {
        let mut cluster = Self::with_hosts(&[("a", slots)]);
        cluster.add_pool("sim", tokens, accounts);
        cluster
    }

    pub(super) fn add_pool(&mut self, feature: &str, tokens: u32, accounts: &[Row]) {
        let account = |&(name, shares, owned): &Row| TokenAccount {
            owned,
            ..TokenAccount::new(named(name), shares)
        };
        self.configure(|config| {
            let domain = named(&format!("lan{}", config.licences.pools.len()));
            let mut pool =
                TokenPool::new(named(feature), domain, TokenSource::Counted(Tokens(tokens)));
            (pool.accounts, pool.recall.grace) =
                (accounts.iter().map(account).collect(), Duration::ZERO);
            config.licences.pools.push(pool);
            config.resources.insert(named(feature), licence(0.0));
        });
    }

    /// Changes the first pool.
    pub(super) fn pool(&mut self, change: impl FnOnce(&mut TokenPool)) {
        self.configure(|config| change(&mut config.licences.pools[0]));
    }

    /// Its host reports that a victim has stopped.
    pub(super) fn stop(&mut self, job: u64) {
        self.observe();
        let element = element(JobId(job), 0);
        let recall = self.test.state.jobs().attempt(element).unwrap().preemptions;
        self.scheduler.observe_stop(element, recall, self.test.now.elapsed);
    }
}

impl Served {
    /// It has been polled once.
    pub(super) fn new(slots: u32, issued: u32, accounts: &[Row]) -> Self {
        let mut cluster = Cluster::with_tokens(slots, 0, accounts);
        cluster.configure(|config| {
            config.licences.pools[0].source = TokenSource::Served(vec!["SIM".into()]);
            config.licences.domains.push(ServiceDomain {
                name: server().domain,
                collector: Collector::FlexNet(None),
                servers: vec![server().address],
                interval: Duration::from_secs(1),
                timeout: Duration::from_secs(1),
            });
        });
        let mut served = Self { cluster, issued, checkouts: Vec::new(), shows_pids: true };
        served.poll();
        served
    }

    /// A second later.
    pub(super) fn poll(&mut self) {
        self.test.wait(Duration::from_secs(1));
        self.observe();
        let checkouts: Vec<_> = self.checkouts.iter().map(|job| self.checkout(*job)).collect();
        let (issued, in_use) = (Tokens(self.issued), Tokens(checkouts.len() as u32));
        let licence = Licence { issued, in_use, checkouts, ..Licence::default() };
        let status = &Status { licences: [("SIM".into(), licence)].into(), ..Status::default() };
        let suspects: Vec<_> = self.attempts().into_iter().map(|it| self.suspect(it)).collect();
        let (licences, now) = (self.config().licences.clone(), self.test.now.elapsed);
        let poll = Poll { server: &server(), began: now, ended: now, status, suspects: &suspects };
        self.scheduler.observe_poll(&licences, &poll);
    }

    pub(super) fn fail_poll(&mut self) {
        self.observe();
        let licences = self.config().licences.clone();
        self.scheduler.observe_failed_poll(&licences, &server(), "hung".into());
    }

    /// Starts jobs, which are seen to check out one token each.
    #[track_caller]
    pub(super) fn run_and_check_out(&mut self, jobs: &[&str]) {
        self.run(jobs);
        self.checkouts = self.attempts().iter().map(|element| element.job.0).collect();
        self.poll();
    }

    pub(super) fn check_in(&mut self, job: u64) {
        self.checkouts.retain(|holder| *holder != job);
    }

    fn checkout(&self, job: u64) -> Checkout {
        let spec = self.test.state.jobs().get(JobId(job)).map(|job| &job.spec);
        let user = spec.map_or("stranger".into(), |spec| spec.user.to_string());
        Checkout {
            user,
            host: "a".into(),
            pid: self.shows_pids.then_some(job as u32),
            tokens: Tokens(1),
            ..Checkout::default()
        }
    }

    fn suspect(&self, element: ElementId) -> Suspect {
        let jobs = self.test.state.jobs();
        let attempt = jobs.attempt(element).unwrap();
        Suspect {
            element,
            user: jobs.get(element.job).unwrap().spec.user.clone(),
            hosts: vec![named("a")],
            started: attempt.started.elapsed,
            pids: vec![element.job.0 as u32],
            sampled: Some(self.test.now.elapsed),
            declared: [(named("sim"), attempt.declared(&named("sim")))].into(),
            is_paused: attempt.paused_since().is_some(),
            recall: attempt.recall,
            has_ended: false,
        }
    }
}

fn server() -> Server {
    Server { domain: named("lan0"), address: "27000@server".into() }
}

impl Deref for Served {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

impl DerefMut for Served {
    fn deref_mut(&mut self) -> &mut Cluster {
        &mut self.cluster
    }
}
