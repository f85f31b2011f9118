//! Two linked clusters on one thread, with a clock, a network and disks that exist only in memory.
//!
//! The masters' and the slaves' decisions are made by the daemons' own code. A seed decides all the
//! rest, so a failure can be replayed. `docs/reliability.md` tells how.

mod faults;
mod host;
mod licence_server;
mod master;
mod membership;
mod network;
mod packet;
mod sabotage;
mod seeds;
mod site;
mod story;
mod surroundings;
mod tally;
mod trace;
mod users;
mod witness;
mod world;

use std::env;
use std::hash::DefaultHasher;

use faults::{BAD_WEATHER, BLACKOUT, FAULTS, PLAN_STRANDED};
use sabotage::Sabotage;
use seeds::{Run, Variation};
use tally::Tally;
use trace::Trace;
use witness::Promise;

const DEFAULT_SEEDS: u64 = 200;

/// What so many seeds must have brought about, besides each fault.
const OCCURRENCES: &[&str] = &[
    "attempt lost in a reboot",
    "attempt lost to silence",
    "attempt on several hosts",
    "broken connection",
    "checkout",
    "checkout removed",
    "failed poll",
    "failover",
    "hand-over begun",
    "job returned by the peer",
    "kill of another's job",
    "last GPU of a host taken",
    "last counted token taken",
    "last memory of a host taken",
    "last served token taken",
    "last slot of a host taken",
    "launch after a requeue",
    "launch at the peer",
    "launch of an array's element",
    "leader cut off with an entry in hand",
    "loss of power within a sync",
    "lost message",
    "master promoted",
    "master removed",
    "new configuration",
    "pending reason read",
    "preemption for slots",
    "preemption for tokens",
    "process killed",
    "repeated Raft message",
    "repeated message on a stream",
    "rerun",
    "resumption",
    "retry of a submission that had taken effect",
    "snapshot installed",
    "user's limit reached",
];

/// One of the variables of `make simulate`.
fn setting(name: &str) -> Option<String> {
    env::var(format!("MUSTER_SIMULATION_{name}")).ok().filter(|text| !text.is_empty())
}

fn number(name: &str) -> Option<u64> {
    setting(name).map(|it| it.parse().unwrap_or_else(|_| panic!("{name} is no number: {it}")))
}

#[test]
fn the_promises_hold_amid_faults() {
    let (first, count) = (number("FIRST").unwrap_or(0), number("SEEDS").unwrap_or(DEFAULT_SEEDS));
    let trace = || if number("TRACE") > Some(0) { Trace::Printed } else { Trace::Off };
    let sabotage = setting("WITHOUT").map(|name| Sabotage::named(&name));
    let runs =
        seeds::run_all(first..first + count, Variation { sabotage, only_fault: None }, trace);

    let mut tally = Tally::default();
    runs.iter().for_each(|run| tally.add(&run.tally));
    let hours = runs.iter().map(|run| run.milliseconds).sum::<u64>() as f64 / 3_600_000.0;
    let failed: Vec<_> =
        runs.iter().filter(|it| !it.breaches.is_empty()).map(|it| it.seed).collect();
    println!(
        "{tally}{count} seeds from {first}, {hours:.1} simulated hours, {} failed",
        failed.len()
    );
    assert!(failed.is_empty(), "these seeds have failed: {failed:?}");

    let expected = OCCURRENCES.iter().chain(FAULTS.iter().map(|(name, _)| name));
    let missing: Vec<_> = expected.filter(|what| tally.count(what) == 0).collect();
    assert!(count < DEFAULT_SEEDS || missing.is_empty(), "no seed has had these: {missing:?}");
}

#[test]
fn a_seed_replays_exactly() {
    let digest = |seed| {
        seeds::run(seed, Variation::default(), Trace::Digest(DefaultHasher::new())).digest.unwrap()
    };
    let [first, again] = [(); 2].map(|()| [1, 2].map(digest));
    assert_eq!(first, again);
    assert_ne!(first[0], first[1], "the trace does not depend on the seed");
}

/// Some seed breaks `promise` amid `fault`, and does not with the safeguard back in place.
#[track_caller]
fn assert_caught(sabotage: Sabotage, fault: &'static str, promise: Promise) {
    let run = |seed, sabotage| {
        seeds::run(seed, Variation { sabotage, only_fault: Some(fault) }, Trace::Off)
    };
    let mut runs = (0..DEFAULT_SEEDS).map(|seed| run(seed, Some(sabotage)));
    let caught = runs.find(|run| run.breaches.contains_key(&promise));
    let Run { seed, breaches, .. } = caught.expect("no seed has broken the promise");
    println!("without {sabotage:?}, seed {seed} breaks {promise:?} {}", breaches[&promise]);
    assert_eq!(run(seed, None).breaches, [].into());
}

#[test]
fn without_the_fsync_an_acknowledged_job_is_lost() {
    assert_caught(Sabotage::Fsync, BLACKOUT, Promise::NothingAcknowledgedIsLost);
}

#[test]
fn without_the_term_check_a_start_takes_more_than_is_free() {
    assert_caught(Sabotage::TermCheck, PLAN_STRANDED, Promise::NoStartTakesTooMuch);
}

#[test]
fn without_request_ids_a_job_starts_twice() {
    assert_caught(Sabotage::RequestIds, BAD_WEATHER, Promise::AnAttemptStartsOnce);
}
