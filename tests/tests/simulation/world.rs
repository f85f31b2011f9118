//! All the nodes, and the loop that hands each its packets.

use std::collections::BTreeMap;

use muster_replication::{MemoryDisk, ReplicaId, initialise};

use crate::host::Host;
use crate::licence_server::LicenceServer;
use crate::master::MasterMachine;
use crate::network::{Moment, Network};
use crate::packet::{Delivery, HostId, Node, Packet, Word};
use crate::sabotage::{Sabotage, Saboteur};
use crate::site::{ADMINISTRATOR, Cluster, EDITIONS, USERS};
use crate::surroundings::Surroundings;
use crate::trace::Trace;
use crate::users::{Client, Errand};
use crate::witness::Witness;

/// How many masters each cluster may begin with.
const SIZES: [&[u64]; 2] = [&[3, 3, 3, 3, 3, 5], &[1, 1, 3]];

pub struct World {
    pub around: Surroundings,
    pub masters: BTreeMap<Node, MasterMachine>,
    pub hosts: BTreeMap<HostId, Host>,
    pub clients: BTreeMap<Node, Client>,
    pub trace: Trace,
}

impl World {
    pub fn new(seed: u64, sabotage: Option<Sabotage>, trace: Trace) -> Self {
        let mut network = Network::new(seed);
        let mut witness = Witness::default();
        witness.is_verbose = trace.is_printed();
        let around = Surroundings {
            licences: LicenceServer::new(network.random.bool()),
            editions: Cluster::BOTH.map(|_| network.random.usize(..EDITIONS.len())),
            saboteur: Saboteur::new(sabotage),
            witness,
            network,
        };
        let (masters, hosts, clients) = Default::default();
        let mut world = Self { around, masters, hosts, clients, trace };
        world.around.network.nodes.insert(Node::LicenceServer);
        Cluster::BOTH.into_iter().for_each(|cluster| world.found(cluster));
        world.wake_all();
        world
    }

    pub fn now(&self) -> Moment {
        self.around.network.now
    }

    pub fn add_master(&mut self, cluster: Cluster, replica: ReplicaId, disk: MemoryDisk) {
        let machine = MasterMachine::new(cluster, replica, disk, &mut self.around);
        self.around.network.nodes.insert(machine.node());
        self.around.network.set_alarm(machine.node(), 0);
        self.masters.insert(machine.node(), machine);
    }

    pub fn masters_of(&self, cluster: Cluster) -> impl Iterator<Item = &MasterMachine> {
        self.masters.values().filter(move |it| it.node().cluster() == Some(cluster))
    }

    pub fn administrator(&mut self, cluster: Cluster) -> &mut Client {
        self.clients.get_mut(&Node::Client(cluster, USERS.len())).expect("each cluster has one")
    }

    pub fn administer(&mut self, cluster: Cluster, errand: Errand) {
        self.administrator(cluster).agenda.push_back(errand);
        self.wake_all();
    }

    /// For when something has been done to nodes from outside.
    pub fn wake_all(&mut self) {
        let network = &mut self.around.network;
        network.nodes.clone().into_iter().for_each(|node| network.set_alarm(node, 0));
    }

    pub fn run_until(&mut self, limit: Moment) {
        while let Some(delivery) = self.around.network.advance(limit) {
            self.around.witness.now = self.now();
            self.trace.note(self.now(), &delivery);
            let to = delivery.to;
            let due = self.deliver(delivery);
            if due < Moment::MAX {
                self.around.network.set_alarm(to, due);
            }
        }
    }

    fn found(&mut self, cluster: Cluster) {
        let size = self.around.network.random.choice(SIZES[cluster as usize]).unwrap();
        let voters: Vec<_> = (1..=*size).map(ReplicaId).collect();
        for &replica in &voters {
            let disk = MemoryDisk::default();
            initialise(&disk, replica, &voters).unwrap();
            self.add_master(cluster, replica, disk);
        }
        self.hosts.extend(cluster.hosts().map(|id| (id, Host::new(id))));
        let nodes = &mut self.around.network.nodes;
        nodes.extend(cluster.hosts().map(Node::Host));
        for (position, user) in USERS.into_iter().chain([ADMINISTRATOR]).enumerate() {
            nodes.insert(Node::Client(cluster, position));
            self.clients
                .insert(Node::Client(cluster, position), Client::new(cluster, position, user));
        }
    }

    /// Returns when the receiver next has something to do.
    fn deliver(&mut self, delivery: Delivery) -> Moment {
        let (around, to) = (&mut self.around, delivery.to);
        if let Some(machine) = self.masters.get_mut(&to) {
            machine.receive(delivery, &mut around.network);
            return machine.work(around);
        }
        match (to, &delivery.packet) {
            (Node::Host(id), _) => {
                let host = self.hosts.get_mut(&id).expect("hosts stay");
                host.receive(delivery, around);
                return host.work(around);
            }
            (Node::Client(..), _) => {
                let client = self.clients.get_mut(&to).expect("clients stay");
                client.receive(delivery, around);
                return client.work(around);
            }
            (Node::LicenceServer, &Packet::Call(call, Word::Poll)) => {
                around.network.finish(call, to, Word::Status(around.licences.status()));
            }
            _ => around.network.bounce(delivery),
        }
        Moment::MAX
    }
}
