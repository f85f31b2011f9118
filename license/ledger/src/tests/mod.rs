//! Stories of counting and dividing, and a world at random in which no token may go astray.

mod counting;
mod dividing;
mod random;

use muster_model::testing::named;
use muster_model::{
    ArrayIndex, Collector, Elapsed, ElementId, JobId, Licences, ServiceDomain, TokenPool,
    TokenSource, Tokens,
};
use std::time::Duration;

use crate::{Checkout, Handle, Licence, Server, Status, Suspect};

/// The feature `sim`, which the servers `one` and `two` call `SIM`.
fn licences() -> Licences {
    let domain = ServiceDomain {
        name: named("lan"),
        collector: Collector::FlexNet(None),
        servers: vec!["one".into(), "two".into()],
        interval: Duration::from_secs(1),
        timeout: Duration::from_secs(1),
    };
    let pool = TokenPool::new(named("sim"), named("lan"), TokenSource::Served(vec!["SIM".into()]));
    Licences { domains: vec![domain], pools: vec![pool], ..Licences::default() }
}

fn server(address: &str) -> Server {
    Server { domain: named("lan"), address: address.into() }
}

fn element(job: u64) -> ElementId {
    ElementId { job: JobId(job), index: ArrayIndex::NONE }
}

/// One token, for `user@host`.
fn checkout(place: &str, handle: u64, pid: Option<u32>) -> Checkout {
    let (user, host) = place.split_once('@').unwrap();
    let handle = Handle { id: handle.to_string(), ..Handle::default() };
    Checkout {
        user: user.into(),
        host: host.into(),
        pid,
        tokens: Tokens(1),
        handle,
        ..Checkout::default()
    }
}

fn status(issued: u32, checkouts: &[Checkout]) -> Status {
    let in_use = checkouts.iter().map(|checkout| checkout.tokens).sum();
    let licence = Licence {
        issued: Tokens(issued),
        in_use,
        checkouts: checkouts.into(),
        ..Licence::default()
    };
    Status { licences: [("SIM".into(), licence)].into(), ..Status::default() }
}

/// It has run from the start, and its processes have not been listed.
fn suspect(job: u64, place: &str, declared: u32) -> Suspect {
    let (user, host) = place.split_once('@').unwrap();
    Suspect {
        element: element(job),
        user: named(user),
        hosts: vec![named(host)],
        started: Elapsed(0),
        pids: Vec::new(),
        sampled: None,
        declared: [(named("sim"), Tokens(declared))].into(),
        is_paused: false,
        recall: None,
        has_ended: false,
    }
}
