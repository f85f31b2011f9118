//! What can befall the world.

use muster_state::Command;

use crate::master::{Ambush, MasterMachine};
use crate::membership;
use crate::network::{Moment, Network, Weather};
use crate::packet::{HostId, Node};
use crate::site::{Cluster, EDITIONS};
use crate::users::Errand;
use crate::world::World;

/// Its name, and how it strikes a cluster until some moment.
pub type Fault = (&'static str, fn(&mut World, Cluster, Moment));

pub const BLACKOUT: &str = "fault: all masters lose power";
pub const PLAN_STRANDED: &str = "fault: leader cut off with a plan";
pub const BAD_WEATHER: &str = "fault: delay, loss and repetition";

pub const FAULTS: &[Fault] = &[
    ("fault: master killed", kill_master),
    ("fault: master loses power", cut_power),
    (BLACKOUT, cut_all_power),
    ("fault: master's next sync fails", cut_power_in_sync),
    ("fault: master paused", pause_master),
    ("fault: core thread stalled", stall_master),
    ("fault: leader ambushed", ambush_leader),
    (PLAN_STRANDED, strand_plan),
    ("fault: master isolated", isolate_master),
    ("fault: one-way cut", cut_one_way),
    ("fault: random partition", split),
    ("fault: host isolated", isolate_host),
    ("fault: clusters parted", part_clusters),
    ("fault: licence server unreachable", isolate_licence_server),
    (BAD_WEATHER, spoil_weather),
    ("fault: clock jump", jump_clock),
    ("fault: slave killed", kill_slave),
    ("fault: host rebooted", reboot_host),
    ("fault: reconfiguration", reconfigure),
    ("fault: master to be added", membership::add_master),
    ("fault: master to be removed", membership::remove_master),
    ("fault: leader to hand over", membership::hand_over),
];

/// The leader, more often than not.
fn victim(world: &mut World, cluster: Cluster) -> (&mut MasterMachine, &mut Network) {
    let leader = world.masters_of(cluster).find(|it| it.leads()).map(MasterMachine::node);
    let network = &mut world.around.network;
    let masters = network.masters(cluster);
    let node = leader.filter(|_| network.chance(50)).or(network.random.choice(masters));
    (world.masters.get_mut(&node.unwrap()).unwrap(), network)
}

fn any_host(world: &mut World, cluster: Cluster) -> HostId {
    world.around.network.random.choice(cluster.hosts().collect::<Vec<_>>()).unwrap()
}

fn isolate(network: &mut Network, node: Node, until: Moment) {
    network.mute(node, until);
    network.deafen(node, until);
}

fn kill_master(world: &mut World, cluster: Cluster, until: Moment) {
    let (machine, network) = victim(world, cluster);
    machine.kill(until, network);
}

fn cut_power(world: &mut World, cluster: Cluster, until: Moment) {
    let (machine, network) = victim(world, cluster);
    machine.lose_power(until, network);
}

fn cut_all_power(world: &mut World, cluster: Cluster, _: Moment) {
    let network = &mut world.around.network;
    for node in network.masters(cluster) {
        world.masters.get_mut(&node).unwrap().lose_power(network.after(100..3000), network);
    }
}

fn cut_power_in_sync(world: &mut World, cluster: Cluster, _: Moment) {
    victim(world, cluster).0.lose_power_at_sync(0);
}

fn pause_master(world: &mut World, cluster: Cluster, until: Moment) {
    let (machine, network) = victim(world, cluster);
    machine.pause(until, network);
}

fn stall_master(world: &mut World, cluster: Cluster, until: Moment) {
    let (machine, network) = victim(world, cluster);
    machine.stall(until);
    if network.chance(50) {
        network.mute(machine.node(), until);
    }
}

fn ambush_leader(world: &mut World, cluster: Cluster, _: Moment) {
    let (machine, network) = victim(world, cluster);
    let kinds: [Ambush; 5] = [
        |command| matches!(command, Command::Submit(_) | Command::Control { .. }),
        |command| matches!(command, Command::End { .. }),
        |command| matches!(command, Command::Broker { .. }),
        |command| matches!(command, Command::Receive { .. }),
        |command| matches!(command, Command::Hear { .. }),
    ];
    machine.ambush(network.random.choice(kinds).unwrap());
}

fn strand_plan(world: &mut World, cluster: Cluster, _: Moment) {
    for node in world.around.network.masters(cluster) {
        let leader = world.masters.get_mut(&node).filter(|machine| machine.leads());
        leader.into_iter().for_each(|it| it.ambush(|command| matches!(command, Command::Plan(_))));
    }
}

fn isolate_master(world: &mut World, cluster: Cluster, until: Moment) {
    let (machine, network) = victim(world, cluster);
    isolate(network, machine.node(), until);
}

fn cut_one_way(world: &mut World, cluster: Cluster, until: Moment) {
    let nodes = [Node::Host(any_host(world, cluster)), victim(world, cluster).0.node()];
    let network = &mut world.around.network;
    let node = nodes[usize::from(network.chance(70))];
    if network.chance(50) { network.mute(node, until) } else { network.deafen(node, until) }
}

/// Some nodes still reach both sides.
fn split(world: &mut World, _: Cluster, until: Moment) {
    let network = &mut world.around.network;
    let nodes = network.nodes.clone();
    let sides: Vec<_> =
        nodes.into_iter().map(|node| (node, network.random.i8(-2..3).signum())).collect();
    for (from, side) in &sides {
        let across = sides.iter().filter(|(_, other)| side * other < 0);
        across.for_each(|(to, _)| network.cut(*from, *to, until));
    }
}

/// Half the time for long enough that its rerunnable jobs start elsewhere.
fn isolate_host(world: &mut World, cluster: Cluster, until: Moment) {
    let host = Node::Host(any_host(world, cluster));
    let network = &mut world.around.network;
    let until = if network.chance(50) { network.after(25_000..35_000) } else { until };
    isolate(network, host, until);
}

/// Sometimes only one way.
fn part_clusters(world: &mut World, cluster: Cluster, until: Moment) {
    let network = &mut world.around.network;
    let back_until = if network.chance(40) { 0 } else { until };
    for own in network.masters(cluster) {
        for other in network.masters(cluster.peer()) {
            network.cut(own, other, until);
            network.cut(other, own, back_until);
        }
    }
}

fn isolate_licence_server(world: &mut World, _: Cluster, until: Moment) {
    world.around.network.mute(Node::LicenceServer, until);
}

fn spoil_weather(world: &mut World, _: Cluster, until: Moment) {
    let network = &mut world.around.network;
    network.weather = Weather {
        until: until + 3000,
        most_delay: network.random.choice([0, 50, 200, 600]).unwrap(),
        lost_percent: network.random.u32(..30),
        repeated_percent: network.random.u32(..30),
    };
}

/// By up to some seconds, an hour or a year, either way.
fn jump_clock(world: &mut World, cluster: Cluster, _: Moment) {
    let (machine, network) = victim(world, cluster);
    let most = network.random.choice([5_000, 3_600_000, 365 * 24 * 3_600_000]).unwrap();
    machine.set_clock_error(network.random.i64(-most..most));
}

fn kill_slave(world: &mut World, cluster: Cluster, until: Moment) {
    let host = any_host(world, cluster);
    world.hosts.get_mut(&host).unwrap().kill_slave(until, &mut world.around.network);
}

fn reboot_host(world: &mut World, cluster: Cluster, until: Moment) {
    let host = any_host(world, cluster);
    world.hosts.get_mut(&host).unwrap().reboot(until, &mut world.around);
}

fn reconfigure(world: &mut World, cluster: Cluster, _: Moment) {
    world.around.editions[cluster as usize] = world.around.network.random.usize(..EDITIONS.len());
    world.administer(cluster, Errand::Reconfigure);
}
