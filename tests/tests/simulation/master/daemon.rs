//! A running master, and what its replica thread does. Each thread takes its batch a little late.

use std::collections::BTreeMap;
use std::ops::Range;

use muster_leader::{CallId, Event, Master, MasterName};
use muster_replication::{Driver, Input, Output, ReplicaId, Settings};
use muster_server::bridge;

use super::Ambush;
use super::calls::Purpose;
use super::dials::Dials;
use super::disk::FrailDisk;
use crate::network::{Moment, Network};
use crate::packet::{Delivery, HostId, Node, Packet, Word};
use crate::site::Cluster;
use crate::surroundings::Surroundings;

/// Longer than the daemon's, since heartbeats are most of what a seed costs. It varies, since the
/// number of ticks before an election cannot.
const TICK: Range<u64> = 200..300;
const ELECTION_TICKS: Range<usize> = 4..8;

/// Few, so that a master that was away needs a snapshot.
const KEPT_ENTRIES: Range<usize> = 5..60;

pub struct Daemon {
    pub cluster: Cluster,
    pub node: Node,
    pub began: Moment,
    pub driver: Driver,
    pub master: Master,
    pub calls: BTreeMap<CallId, Purpose>,
    pub dials: Dials,
    /// What waits for the core thread.
    pub events: Vec<Event>,
    pub stalled_until: Moment,
    pub ambush: Option<Ambush>,
    pub is_removed: bool,
    disk: FrailDisk,
    tick_due: Moment,
    flush_due: Moment,
    core_due: Moment,
}

impl Daemon {
    pub fn start(
        cluster: Cluster,
        replica: ReplicaId,
        disk: &FrailDisk,
        network: &mut Network,
    ) -> Self {
        let patience = network.random.usize(ELECTION_TICKS);
        let settings = Settings {
            election_ticks: patience..patience + 1,
            kept_entries: network.random.usize(KEPT_ENTRIES),
            kept_bytes: 1 << 20,
        };
        let mut driver = Driver::open(Box::new(disk.clone()), settings).unwrap();
        // The log has the founders' addresses only from the first change on.
        let known = driver.membership();
        let unknown = known.replicas().filter(|it| !known.addresses.contains_key(it));
        driver.give_addresses(unknown.map(|it| (it, format!("founder{}", it.0))).collect());
        let name = MasterName {
            master: format!("master{}", replica.0),
            host: HostId(cluster, 0).proof().name,
            authority: cluster.authority(),
            addresses: vec![cluster.name().into()],
        };
        let node = Node::Master(cluster, replica);
        Self {
            cluster,
            node,
            began: network.now,
            master: Master::new(name, bridge::load_state(&driver.records().unwrap()).unwrap()),
            driver,
            calls: BTreeMap::new(),
            dials: Dials::new(node),
            events: Vec::new(),
            stalled_until: 0,
            ambush: None,
            is_removed: false,
            disk: disk.clone(),
            tick_due: network.now,
            flush_due: Moment::MAX,
            core_due: Moment::MAX,
        }
    }

    pub fn receive(&mut self, Delivery { from, packet, .. }: Delivery, around: &mut Surroundings) {
        let network = &mut around.network;
        match (packet, from) {
            (Packet::Raft(message), _) => self.replicate(Input::Message(message), network),
            (Packet::Unreachable, Node::Master(_, replica)) => {
                self.replicate(Input::Unreachable(replica), network);
            }
            (Packet::Call(call, Word::Snapshot(chunks)), _) => self.install(call, &chunks, around),
            (Packet::Call(call, word), _) => self.hear(call, from, word, network),
            (Packet::Alarm | Packet::Unreachable, _) => {}
        }
    }

    /// Does what is due, and says when more will be.
    pub fn work(&mut self, clock_error: i64, around: &mut Surroundings) -> Moment {
        let now = around.network.now;
        if self.tick_due <= now {
            self.tick_due = around.network.after(TICK);
            self.replicate(Input::Tick, &mut around.network);
            self.core_due = self.core_due.min(now);
        }
        if self.flush_due <= now {
            self.flush_due = Moment::MAX;
            self.drive(around, |driver, mut emit| driver.flush(&mut emit).unwrap());
        }
        if self.core_due.max(self.stalled_until) <= now && !self.disk.has_failed() {
            self.core_due = Moment::MAX;
            self.take_batch(clock_error, around);
        }
        if self.core_due == Moment::MAX && (!self.events.is_empty() || self.master.is_busy()) {
            self.core_due = around.network.after(1..8);
        }
        self.tick_due.min(self.flush_due).min(self.core_due.max(self.stalled_until))
    }

    pub fn replicate(&mut self, input: Input, network: &mut Network) {
        self.driver.step(input).unwrap();
        if self.flush_due == Moment::MAX {
            self.flush_due = network.now + network.random.u64(..12).saturating_sub(6);
        }
    }

    fn install(&mut self, call: CallId, chunks: &[Vec<u8>], around: &mut Surroundings) {
        let arrived = self.drive(around, |driver, mut emit| {
            chunks.iter().all(|chunk| driver.receive_chunk(chunk, &mut emit).unwrap())
        });
        if !self.disk.has_failed() {
            around.network.finish(call, self.node, Word::Installed(arrived));
        }
    }

    /// What the driver puts out before the power fails still takes effect.
    fn drive<Outcome>(
        &mut self,
        around: &mut Surroundings,
        act: impl FnOnce(&mut Driver, &mut dyn FnMut(Output)) -> Outcome,
    ) -> Outcome {
        let mut outputs = Vec::new();
        let outcome = act(&mut self.driver, &mut |output| {
            if !self.disk.has_failed() {
                outputs.push(output);
            }
        });
        outputs.into_iter().for_each(|output| self.route(output, around));
        outcome
    }

    fn route(&mut self, output: Output, Surroundings { network, witness, .. }: &mut Surroundings) {
        match &output {
            Output::Apply(entries) => witness.committed(self.cluster, entries),
            Output::Elected(term) => witness.elected(self.node, *term),
            Output::Membership(membership) => {
                self.is_removed |= !membership.has(self.driver.replica());
                witness.adopted(self.cluster, membership);
            }
            Output::Restore(_) => network.tally.note("snapshot installed"),
            _ => {}
        }
        match output {
            Output::Send(to, bytes) => {
                network.send(self.node, Node::Master(self.cluster, to), bytes)
            }
            Output::SendSnapshot(to, chunks) => {
                let snapshot = Word::Snapshot(chunks.map(Result::unwrap).collect());
                let call = network.open(self.node, Node::Master(self.cluster, to), snapshot);
                self.calls.insert(call, Purpose::Snapshot(to));
            }
            other => self.events.extend(bridge::event(other).unwrap()),
        }
    }
}
