//! Time, chance, and the packets that are on their way.

use std::collections::BTreeMap;

use muster_leader::{CallId, Event};
use muster_messages::{Orders, Reply};
use muster_model::Elapsed;

const DELAY_MILLISECONDS: std::ops::Range<u64> = 1..15;

/// One in this many of Raft's messages is lost.
const LOSS: u32 = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Node {
    Master(usize),
    Slave,
    Client(usize),
}

#[derive(Debug)]
pub enum Packet {
    Raft(Vec<u8>),
    Snapshot(Vec<Vec<u8>>),
    SnapshotSent {
        arrived: bool,
    },
    Open(CallId, Event),
    /// More on a call that is open.
    Say(CallId, Event),
    Reply(CallId, Box<Reply>),
    Orders(CallId, Orders),
    Certified(CallId),
    Closed(CallId),
}

pub struct Delivery {
    pub from: Node,
    pub to: Node,
    pub packet: Packet,
}

pub struct Network {
    pub now: Elapsed,
    pub random: fastrand::Rng,
    /// Every delivery so far, whole.
    pub trace: Vec<String>,
    /// By when they are due, and then in the order sent.
    travelling: BTreeMap<(Elapsed, u64), Delivery>,
    /// As on TCP, no packet overtakes another between the same two nodes.
    last_due: BTreeMap<(Node, Node), Elapsed>,
    sent: u64,
}

impl Network {
    pub fn new(seed: u64) -> Self {
        Self {
            now: Elapsed::default(),
            random: fastrand::Rng::with_seed(seed),
            trace: Vec::new(),
            travelling: BTreeMap::new(),
            last_due: BTreeMap::new(),
            sent: 0,
        }
    }

    pub fn send(&mut self, from: Node, to: Node, packet: Packet) {
        if matches!(packet, Packet::Raft(_)) && self.random.u32(..LOSS) == 0 {
            return;
        }
        let due = self.last_due.entry((from, to)).or_default();
        *due = Elapsed(due.0.max(self.now.0 + self.random.u64(DELAY_MILLISECONDS)));
        self.sent += 1;
        self.travelling.insert((*due, self.sent), Delivery { from, to, packet });
    }

    pub fn open(
        &mut self,
        from: Node,
        master: usize,
        event: impl FnOnce(CallId) -> Event,
    ) -> CallId {
        let call = CallId(self.sent);
        self.send(from, Node::Master(master), Packet::Open(call, event(call)));
        call
    }

    /// Loses all that `node` has sent and that has not arrived. Its calls break in its place.
    pub fn cut_off(&mut self, node: Node) {
        self.travelling.retain(|_, delivery| {
            if delivery.from != node {
                return true;
            }
            delivery.packet = match delivery.packet {
                Packet::Raft(_) | Packet::Snapshot(_) => return false,
                Packet::SnapshotSent { .. } => Packet::SnapshotSent { arrived: false },
                Packet::Open(call, _)
                | Packet::Say(call, _)
                | Packet::Reply(call, _)
                | Packet::Orders(call, _)
                | Packet::Certified(call)
                | Packet::Closed(call) => Packet::Closed(call),
            };
            true
        });
    }

    pub fn next_due(&mut self) -> Option<Delivery> {
        let delivery = self.travelling.first_entry().filter(|it| it.key().0 <= self.now)?.remove();
        let Delivery { from, to, packet } = &delivery;
        self.trace.push(format!("{} {from:?} {to:?} {packet:?}", self.now.0));
        Some(delivery)
    }
}
