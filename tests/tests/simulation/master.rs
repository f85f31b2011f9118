//! A running master: what the daemon's two threads do, on one.

use std::collections::{BTreeMap, VecDeque};

use muster_leader::{Action, CallId, Closing, Event, Master, MasterName};
use muster_model::testing::named;
use muster_model::{Configuration, Elapsed, Stamp, Timestamp};
use muster_replication::{Driver, Input, MemoryDisk, Output, ReplicaId, Settings};
use muster_server::bridge::{self, FilledOrders};

use crate::network::{Network, Node, Packet};

const TICK_MILLISECONDS: u64 = 100;

/// Short, so that a master that was down needs a snapshot.
const KEPT_ENTRIES: usize = 10;

pub struct SimulatedMaster {
    node: Node,
    began: Elapsed,
    pub driver: Driver,
    pub master: Master,
    callers: BTreeMap<CallId, Node>,
    /// What waits for the core thread.
    events: VecDeque<Event>,
    pub elections: usize,
    pub snapshots_installed: usize,
}

pub fn replica(position: usize) -> ReplicaId {
    ReplicaId(position as u64 + 1)
}

fn node(replica: ReplicaId) -> Node {
    Node::Master(replica.0 as usize - 1)
}

impl SimulatedMaster {
    pub fn start(position: usize, disk: &MemoryDisk, now: Elapsed) -> Self {
        let patience = 8 + 3 * position;
        let election_ticks = patience..patience + 1;
        let settings = Settings { election_ticks, kept_entries: KEPT_ENTRIES, kept_bytes: 1 << 20 };
        let driver = Driver::open(Box::new(disk.clone()), settings).unwrap();
        let name = MasterName {
            master: format!("master{position}"),
            host: named("head"),
            authority: muster_state::testing::KEY,
            addresses: Vec::new(),
        };
        Self {
            node: Node::Master(position),
            began: now,
            master: Master::new(name, bridge::load_state(&driver.records().unwrap()).unwrap()),
            driver,
            callers: BTreeMap::new(),
            events: VecDeque::new(),
            elections: 0,
            snapshots_installed: 0,
        }
    }

    pub fn receive(&mut self, from: Node, packet: Packet, network: &mut Network) {
        match (packet, from) {
            (Packet::Raft(message), _) => self.replicate(Input::Message(message)),
            (Packet::Snapshot(chunks), _) => {
                let mut outputs = Vec::new();
                let emit = &mut |output| outputs.push(output);
                let arrived = chunks.iter().all(|it| self.driver.receive_chunk(it, emit).unwrap());
                self.route(outputs, network);
                network.send(self.node, from, Packet::SnapshotSent { arrived });
            }
            (Packet::SnapshotSent { arrived }, Node::Master(to)) => {
                self.replicate(Input::SnapshotSent { to: replica(to), arrived });
            }
            (Packet::Open(call, event), _) => {
                self.callers.insert(call, from);
                self.events.push_back(event);
            }
            (Packet::Say(call, event), _) if self.callers.contains_key(&call) => {
                self.events.push_back(event);
            }
            _ => {}
        }
    }

    /// One batch of each thread. The core may lag behind the replica, as it does under load.
    pub fn work(&mut self, network: &mut Network) {
        let own = Elapsed(network.now.0 - self.began.0);
        if own.0.is_multiple_of(TICK_MILLISECONDS) {
            self.replicate(Input::Tick);
        }
        let mut outputs = Vec::new();
        self.driver.flush(&mut |output| outputs.push(output)).unwrap();
        self.route(outputs, network);

        if network.random.bool() {
            let now = Stamp { wall: Timestamp(network.now.0 as i64), elapsed: own };
            for event in std::mem::take(&mut self.events).into_iter().chain([Event::Tick]) {
                self.master.step(now, event).into_iter().for_each(|it| self.act(it, network));
            }
        }
    }

    pub fn close_all(&mut self, network: &mut Network) {
        for (call, caller) in std::mem::take(&mut self.callers) {
            network.send(self.node, caller, Packet::Closed(call));
        }
    }

    fn replicate(&mut self, input: Input) {
        self.driver.step(input).unwrap();
    }

    fn route(&mut self, outputs: Vec<Output>, network: &mut Network) {
        for output in outputs {
            self.elections += usize::from(matches!(output, Output::Elected(_)));
            self.snapshots_installed += usize::from(matches!(output, Output::Restore(_)));
            match output {
                Output::Send(to, bytes) => network.send(self.node, node(to), Packet::Raft(bytes)),
                Output::SendSnapshot(to, chunks) => {
                    let chunks = chunks.map(Result::unwrap).collect();
                    network.send(self.node, node(to), Packet::Snapshot(chunks));
                }
                other => self.events.extend(bridge::event(other).unwrap()),
            }
        }
    }

    fn act(&mut self, action: Action, network: &mut Network) {
        match action {
            Action::Save { index, writes } => self.replicate(bridge::save(index, writes)),
            Action::Propose(term, data) => self.replicate(Input::Propose { term: term.0, data }),
            Action::Confirm(number) => self.replicate(Input::Confirm(number)),
            Action::Reply(call, reply) => self.finish(call, Packet::Reply(call, reply), network),
            Action::Certify(call) => self.finish(call, Packet::Certified(call), network),
            Action::Close(call, Closing::Retry(_)) => {
                self.finish(call, Packet::Closed(call), network)
            }
            Action::Close(_, refusal) => panic!("a caller was refused for good: {refusal:?}"),
            Action::Inquire(..) => panic!("no simulated client reads the journal"),
            Action::Poll(..) | Action::Remove(_) => panic!("no licence server is configured"),
            Action::Inform(..) | Action::Dial(..) | Action::Tell(..) | Action::HangUp(_) => {
                panic!("there is no peer")
            }
            Action::CloseAll => self.close_all(network),
            Action::Dispatch(call, dispatch) => {
                for orders in FilledOrders::new(dispatch, self.driver.records().unwrap()) {
                    network.send(self.node, Node::Slave, Packet::Orders(call, orders.unwrap()));
                }
            }
            Action::Load(term, _) => {
                let cluster = muster_state::testing::config();
                let loaded = Configuration { cluster, sources: Vec::new(), valid_until: None };
                self.events.push_back(Event::Loaded(term, loaded.into()));
            }
        }
    }

    fn finish(&mut self, call: CallId, packet: Packet, network: &mut Network) {
        if let Some(caller) = self.callers.remove(&call) {
            network.send(self.node, caller, packet);
        }
    }
}
