//! All the nodes, and what can befall them.

use muster_replication::{MemoryDisk, Record, initialise};

use crate::client::{JOBS_EACH, SimulatedClient};
use crate::master::{SimulatedMaster, replica};
use crate::network::{Delivery, Network, Node, Packet};
use crate::slave::SimulatedSlave;

pub const MASTERS: usize = 3;
const CLIENTS: usize = 4;

const STEP_MILLISECONDS: u64 = 5;
const PATIENCE_MILLISECONDS: u64 = 120_000;

pub struct World {
    pub seed: u64,
    pub network: Network,
    pub slave: SimulatedSlave,
    pub clients: Vec<SimulatedClient>,
    disks: [MemoryDisk; MASTERS],
    /// `None` while it is down.
    masters: [Option<SimulatedMaster>; MASTERS],
    past_elections: usize,
}

impl World {
    pub fn new(seed: u64) -> Self {
        let mut world = Self {
            seed,
            network: Network::new(seed),
            slave: SimulatedSlave::new(),
            clients: (0..CLIENTS).map(SimulatedClient::new).collect(),
            disks: Default::default(),
            masters: Default::default(),
            past_elections: 0,
        };
        let voters: Vec<_> = (0..MASTERS).map(replica).collect();
        for master in 0..MASTERS {
            initialise(&world.disks[master], replica(master), &voters).unwrap();
            world.restart(master);
        }
        world
    }

    /// The master loses its memory, its unsynced writes and the packets that it has in flight.
    pub fn crash(&mut self, master: usize) {
        let mut crashed = self.masters[master].take().expect("a master that is up");
        self.past_elections += crashed.elections;
        self.network.cut_off(Node::Master(master));
        crashed.close_all(&mut self.network);
        self.disks[master].lose_power();
    }

    pub fn restart(&mut self, master: usize) {
        let started = SimulatedMaster::start(master, &self.disks[master], self.network.now);
        self.masters[master] = Some(started);
    }

    /// Goes on for a random while after that, so that faults find requests at every stage.
    pub fn run_until_acknowledged(&mut self, jobs: usize) {
        self.run_until("acknowledgements", |world| world.acknowledged() >= jobs);
        (0..self.network.random.u32(..20)).for_each(|_| self.step());
    }

    pub fn await_leader(&mut self) -> usize {
        self.run_until("a leader", |world| world.leader().is_some());
        self.leader().unwrap()
    }

    /// Runs until every job has ended, and every master knows.
    pub fn drain(&mut self) {
        self.run_until("the last job", |world| world.slave.forgotten >= CLIENTS * JOBS_EACH);
        self.run_until("the last answer", |world| world.acknowledged() == CLIENTS * JOBS_EACH);
        self.run_until("the masters to agree", |world| {
            let records: Vec<_> = world.masters().map(all_records).collect();
            records.iter().all(|each| *each == records[0])
        });
    }

    pub fn masters(&self) -> impl Iterator<Item = &SimulatedMaster> {
        self.masters.iter().flatten()
    }

    pub fn elections(&self) -> usize {
        self.past_elections + self.masters().map(|master| master.elections).sum::<usize>()
    }

    pub fn snapshots_installed(&self) -> usize {
        self.masters().map(|master| master.snapshots_installed).sum()
    }

    fn leader(&self) -> Option<usize> {
        self.masters.iter().position(|it| it.as_ref().is_some_and(|it| it.master.leads()))
    }

    fn acknowledged(&self) -> usize {
        self.clients.iter().map(|client| client.acknowledged.len()).sum()
    }

    fn run_until(&mut self, what: &str, is_reached: impl Fn(&Self) -> bool) {
        let deadline = self.network.now.0 + PATIENCE_MILLISECONDS;
        while !is_reached(self) {
            assert!(self.network.now.0 < deadline, "seed {}: waited in vain for {what}", self.seed);
            self.step();
        }
    }

    fn step(&mut self) {
        self.network.now.0 += STEP_MILLISECONDS;
        while let Some(delivery) = self.network.next_due() {
            self.deliver(delivery);
        }
        self.masters.iter_mut().flatten().for_each(|master| master.work(&mut self.network));
        self.slave.work(&mut self.network);
        if self.slave.has_joined {
            self.clients.iter_mut().for_each(|client| client.work(&mut self.network));
        }
    }

    fn deliver(&mut self, Delivery { from, to, packet }: Delivery) {
        let network = &mut self.network;
        match to {
            Node::Slave => self.slave.receive(packet, network),
            Node::Client(client) => self.clients[client].receive(packet),
            Node::Master(master) => match (&mut self.masters[master], packet) {
                (Some(master), packet) => master.receive(from, packet, network),
                (None, Packet::Open(call, _)) => network.send(to, from, Packet::Closed(call)),
                (None, Packet::Snapshot(_)) => {
                    network.send(to, from, Packet::SnapshotSent { arrived: false });
                }
                (None, _) => {}
            },
        }
    }
}

fn all_records(master: &SimulatedMaster) -> Vec<Record> {
    master.driver.records().unwrap().from(&[]).map(Result::unwrap).collect()
}
