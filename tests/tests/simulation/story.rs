//! One run: two clusters are linked, work amid faults, and are then left in peace to finish.

use std::ops::Range;

use muster_model::JobId;

use crate::faults::{FAULTS, Fault};
use crate::host::Host;
use crate::master::MasterMachine;
use crate::membership;
use crate::network::Moment;
use crate::packet::Node;
use crate::site::{Cluster, USERS};
use crate::users::{Client, Errand};
use crate::witness::Promise;
use crate::world::World;

/// For how long there are faults, and new work.
const STORM: Range<u64> = 15_000..35_000;

/// All the work of a run would fit in this, one job after another.
const PATIENCE: u64 = 600_000;

/// Stops at what it has waited for in vain, which is a breach.
pub fn play(world: &mut World, only_fault: Option<&str>) -> Option<()> {
    link(world)?;
    storm(world, only_fault);
    heal(world);
    await_that(world, "the end of all work", is_drained)?;
    await_that(world, "the replicas to be equal", are_replicas_equal)?;
    for machine in world.masters.values() {
        let (cluster, master) = (machine.node().cluster()?, machine.master()?);
        world.around.witness.examine(cluster, master.state(), &machine.records());
    }
    Some(())
}

fn link(world: &mut World) -> Option<()> {
    await_that(world, "the hosts to join", |it| it.hosts.values().all(|host| host.has_joined))?;
    world.administer(Cluster::East, Errand::Invite);
    await_that(world, "an invitation", are_clients_idle)?;
    let invitation = world.administrator(Cluster::East).invitation.take().expect("it has answered");
    world.administer(Cluster::West, Errand::Join(invitation));
    await_that(world, "the link", are_clients_idle)
}

/// Each seed has its own mix, since a fault that is always there can hide what the others do.
fn storm(world: &mut World, only_fault: Option<&str>) {
    let network = &mut world.around.network;
    let (end, share) = (network.after(STORM), network.random.u32(15..90));
    let longest_lull = network.random.u64(1500..6000);
    let is_mixed_in =
        |(name, _): &&Fault| only_fault.map_or(network.chance(share), |it| it == *name);
    let faults: Vec<_> = FAULTS.iter().filter(is_mixed_in).collect();
    for (node, client) in &mut world.clients {
        if matches!(node, Node::Client(_, position) if *position < USERS.len()) {
            client.busy_until = end;
        }
    }
    while world.now() < end {
        world.wake_all();
        let next = world.around.network.after(0..longest_lull);
        world.run_until(next);
        membership::follow(world);
        let network = &mut world.around.network;
        let Some(&&(name, strike)) = network.random.choice(&faults) else { continue };
        let cluster = if network.chance(60) { Cluster::East } else { Cluster::West };
        let length = if network.chance(12) { 8000..30_000 } else { 100..8000 };
        let until = network.after(length);
        network.tally.note(name);
        if world.trace.is_printed() {
            println!("{next:>7} {name} in {cluster:?}, until {until}");
        }
        strike(world, cluster, until);
    }
}

fn heal(world: &mut World) {
    world.masters.values_mut().for_each(MasterMachine::heal);
    world.wake_all();
}

fn await_that(world: &mut World, what: &str, holds: impl Fn(&World) -> bool) -> Option<()> {
    let deadline: Moment = world.now() + PATIENCE;
    while !holds(world) {
        if world.now() >= deadline {
            let what = format!("waited in vain for {what}; unfinished: {:?}", unfinished(world));
            world.around.witness.breach(Promise::AllWorkEnds, what);
            return None;
        }
        world.run_until(world.now() + 500);
        membership::follow(world);
    }
    Some(())
}

fn are_clients_idle(world: &World) -> bool {
    world.clients.values().all(Client::is_idle)
}

fn is_drained(world: &World) -> bool {
    let is_settled = |machine: &MasterMachine| {
        machine.master().map(|master| master.state()).is_some_and(|state| {
            let mut peers = state.peers().iter();
            state.jobs().from(JobId(0)).all(|job| job.is_finished())
                && peers.all(|(_, it)| it.outgoing.open.is_empty() && it.incoming.guests.is_empty())
        })
    };
    are_clients_idle(world)
        && world.hosts.values().all(Host::is_idle)
        && Cluster::BOTH.iter().all(|cluster| world.masters_of(*cluster).any(MasterMachine::leads))
        && world.masters.values().all(is_settled)
}

fn are_replicas_equal(world: &World) -> bool {
    is_drained(world)
        && Cluster::BOTH.into_iter().all(|cluster| {
            let all: Vec<_> = world.masters_of(cluster).map(MasterMachine::all_records).collect();
            membership::is_settled(world, cluster) && all.iter().all(|records| *records == all[0])
        })
}

fn unfinished(world: &World) -> Vec<(Node, Vec<u64>)> {
    let of = |machine: &MasterMachine| {
        let jobs = machine.master()?.state().jobs().from(JobId(0));
        let ids: Vec<_> = jobs.filter(|job| !job.is_finished()).map(|job| job.id.0).collect();
        (!ids.is_empty()).then(|| (machine.node(), ids))
    };
    world.masters.values().filter_map(of).collect()
}
