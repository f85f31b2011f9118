//! An administrator who adds and removes masters, and sets up and takes away their machines.

use muster_replication::{Change, MemoryDisk, initialise_learner};

use crate::network::Moment;
use crate::packet::Node;
use crate::site::Cluster;
use crate::world::World;

/// More would only make a seed slower.
const MOST_MASTERS: usize = 6;

pub fn add_master(world: &mut World, cluster: Cluster, _: Moment) {
    if world.masters_of(cluster).count() < MOST_MASTERS {
        ask(world, cluster, Change::Add(format!("machine{}", world.now())));
    }
}

/// Never one of the last two voters: the other needs its vote until it knows of the removal.
pub fn remove_master(world: &mut World, cluster: Cluster, _: Moment) {
    let latest = world.around.witness.membership(cluster);
    let last_two = latest.map(|it| &it.voters).filter(|voters| voters.len() == 2);
    let network = &mut world.around.network;
    let masters = network.masters(cluster);
    if let Some(Node::Master(_, replica)) = network.random.choice(masters)
        && last_two.is_none_or(|voters| !voters.contains(&replica))
    {
        ask(world, cluster, Change::Remove(replica));
    }
}

pub fn hand_over(world: &mut World, cluster: Cluster, _: Moment) {
    ask(world, cluster, Change::HandOver(None));
}

/// Gives each new learner a machine, and takes away that of each master that has been removed.
/// Until then such a master may not know, and goes on calling the others.
pub fn follow(world: &mut World) {
    for cluster in Cluster::BOTH {
        let Some(membership) = world.around.witness.membership(cluster).cloned() else { continue };
        for &learner in &membership.learners {
            if !world.masters.contains_key(&Node::Master(cluster, learner)) {
                let disk = MemoryDisk::default();
                initialise_learner(&disk, learner, &membership).unwrap();
                world.add_master(cluster, learner, disk);
            }
        }
        let network = &mut world.around.network;
        for node in network.masters(cluster) {
            if matches!(node, Node::Master(_, replica) if !membership.has(replica)) {
                world.masters.remove(&node);
                network.nodes.remove(&node);
                network.drop_lines(node, 10);
                network.tally.note("master removed");
            }
        }
    }
}

/// Every learner has become a voter, and every master knows it.
pub fn is_settled(world: &World, cluster: Cluster) -> bool {
    world.around.witness.membership(cluster).is_none_or(|latest| {
        let mut known = world.masters_of(cluster).map(|machine| machine.membership());
        latest.learners.is_empty() && known.all(|it| it.as_ref() == Some(latest))
    })
}

/// Each master is asked, so also one that only believes that it leads. Often the change then meets
/// with a loss of power.
fn ask(world: &mut World, cluster: Cluster, change: Change) {
    let network = &mut world.around.network;
    for node in network.masters(cluster) {
        let machine = world.masters.get_mut(&node).unwrap();
        if machine.change(change.clone(), network) {
            network.tally.note_if(matches!(change, Change::HandOver(_)), "hand-over begun");
            if network.chance(30) {
                machine.lose_power_at_sync(network.random.u32(..3));
            }
        }
    }
}
