//! Three masters, a slave and some clients on one thread, with a disk and a network in memory.
//!
//! The masters' and the slave's decisions are made by the daemons' own code. A seed decides all the
//! rest, so a failure can be replayed.

mod client;
mod master;
mod network;
mod promises;
mod slave;
mod world;

use world::{MASTERS, World};

const SEEDS: std::ops::Range<u64> = 0..12;

/// The leader loses power amid the submissions, and returns when the log has left it behind.
fn leader_crash(seed: u64) -> World {
    let mut world = World::new(seed);
    world.run_until_acknowledged(10);
    let leader = world.await_leader();
    world.crash(leader);
    world.run_until_acknowledged(50);
    world.restart(leader);
    world.drain();
    world
}

#[test]
fn the_promises_hold_through_a_leader_crash() {
    for seed in SEEDS {
        let world = leader_crash(seed);
        promises::check(&world);
        assert!(world.elections() >= 2, "seed {seed}");
        assert!(world.snapshots_installed() >= 1, "seed {seed}");
    }
}

#[test]
fn the_promises_hold_when_every_master_loses_power_again_and_again() {
    for seed in SEEDS {
        let mut world = World::new(seed);
        for acknowledged in [5, 20, 40] {
            world.run_until_acknowledged(acknowledged);
            (0..MASTERS).for_each(|master| world.crash(master));
            (0..MASTERS).for_each(|master| world.restart(master));
        }
        world.drain();
        promises::check(&world);
    }
}

#[test]
fn the_same_seed_gives_the_same_trace() {
    let [first, again, other] = [1, 1, 2].map(|seed| leader_crash(seed).network.trace);
    assert_eq!(first.iter().zip(&again).find(|(first, again)| first != again), None);
    assert_eq!(first.len(), again.len());
    assert!(first != other, "the trace does not depend on the seed");
}
