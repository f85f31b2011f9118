//! Time, chance, and the packets that are on their way.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use fastrand::Rng;
use muster_leader::CallId;

use crate::packet::{Delivery, Node, Packet, Word};
use crate::site::Cluster;
use crate::tally::Tally;

/// Milliseconds since the simulation began.
pub type Moment = u64;

/// A connection outlasts a cut that is shorter than this, and its ends notice any other within it.
pub const KEEPALIVE: u64 = 9000;

const DELAY: Range<u64> = 1..8;
const DELAY_BETWEEN_CLUSTERS: u64 = 20;

/// What befalls packets on links that are not cut.
#[derive(Clone, Copy, Default)]
pub struct Weather {
    pub until: Moment,
    pub most_delay: u64,
    /// Of Raft's messages. Connections break a quarter as often.
    pub lost_percent: u32,
    pub repeated_percent: u32,
}

/// A connection. Each array is by the position in `ends` of the sender.
struct Line {
    ends: [Node; 2],
    last_due: [Moment; 2],
    has_lost: [bool; 2],
}

pub struct Network {
    pub now: Moment,
    pub random: Rng,
    pub weather: Weather,
    pub nodes: BTreeSet<Node>,
    pub tally: Tally,
    /// By when they are due, and then in the order sent.
    travelling: BTreeMap<(Moment, u64), Box<Delivery>>,
    lines: BTreeMap<CallId, Line>,
    /// Until when nothing gets from the first node to the second.
    cuts: BTreeMap<(Node, Node), Moment>,
    alarms: BTreeMap<Node, Moment>,
    sent: u64,
}

impl Network {
    pub fn new(seed: u64) -> Self {
        Self {
            now: 0,
            random: Rng::with_seed(seed),
            weather: Weather::default(),
            nodes: BTreeSet::new(),
            tally: Tally::default(),
            travelling: BTreeMap::new(),
            lines: BTreeMap::new(),
            cuts: BTreeMap::new(),
            alarms: BTreeMap::new(),
            sent: 0,
        }
    }

    pub fn after(&mut self, milliseconds: Range<u64>) -> Moment {
        self.now + self.random.u64(milliseconds)
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    pub fn masters(&self, cluster: Cluster) -> Vec<Node> {
        let is_master = |node: &Node| matches!(node, Node::Master(own, _) if *own == cluster);
        self.nodes.iter().copied().filter(is_master).collect()
    }

    /// The master to try when `failed` has not answered, or at first.
    pub fn next_master(&self, cluster: Cluster, failed: Option<Node>) -> Node {
        let masters = self.masters(cluster);
        masters.iter().copied().find(|it| Some(*it) > failed).unwrap_or(masters[0])
    }

    pub fn cut(&mut self, from: Node, to: Node, until: Moment) {
        let end = self.cuts.entry((from, to)).or_default();
        *end = until.max(*end);
    }

    /// Nothing that `node` sends arrives.
    pub fn mute(&mut self, node: Node, until: Moment) {
        self.nodes.clone().into_iter().for_each(|other| self.cut(node, other, until));
    }

    /// Nothing arrives at `node`.
    pub fn deafen(&mut self, node: Node, until: Moment) {
        self.nodes.clone().into_iter().for_each(|other| self.cut(other, node, until));
    }

    pub fn send(&mut self, from: Node, to: Node, message: Vec<u8>) {
        if self.cut_until(from, to) > self.now {
            return;
        }
        if self.befalls(self.weather.lost_percent) {
            return self.tally.note("lost message");
        }
        if self.befalls(self.weather.repeated_percent) {
            self.tally.note("repeated Raft message");
            let due = self.after(1..3000);
            self.post(due, from, to, Packet::Raft(message.clone()));
        }
        let due = self.now + self.delay(from, to);
        self.post(due, from, to, Packet::Raft(message));
    }

    pub fn open(&mut self, from: Node, to: Node, first: Word) -> CallId {
        self.sent += 1;
        let call = CallId(self.sent);
        self.lines.insert(call, Line { ends: [from, to], last_due: [0; 2], has_lost: [false; 2] });
        self.say(call, from, first);
        call
    }

    pub fn say(&mut self, call: CallId, from: Node, word: Word) {
        if word.may_repeat() && self.befalls(self.weather.repeated_percent) {
            self.tally.note("repeated message on a stream");
            self.carry(call, from, word.clone());
        }
        self.carry(call, from, word);
    }

    /// Says the last word on `call`.
    pub fn finish(&mut self, call: CallId, from: Node, word: Word) {
        self.carry(call, from, word);
        self.lines.remove(&call);
    }

    pub fn hang_up(&mut self, call: CallId, from: Node) {
        self.finish(call, from, Word::broken());
    }

    /// Ends the connections of a process that has died. The others notice within `patience`.
    pub fn drop_lines(&mut self, node: Node, patience: u64) {
        let dropped: Vec<_> = self.lines.extract_if(.., |_, it| it.ends.contains(&node)).collect();
        for (call, line) in dropped {
            self.announce_break(call, line.ends, line.last_due, patience);
        }
    }

    /// Answers for a node that is down.
    pub fn bounce(&mut self, Delivery { from, to, packet }: Delivery) {
        match packet {
            Packet::Call(call, _) => self.hang_up(call, to),
            Packet::Raft(_) => self.post(self.now + DELAY.end, to, from, Packet::Unreachable),
            Packet::Unreachable | Packet::Alarm => {}
        }
    }

    pub fn set_alarm(&mut self, node: Node, due: Moment) {
        let due = due.max(self.now);
        if self.alarms.get(&node).is_none_or(|earliest| due < *earliest) {
            self.alarms.insert(node, due);
            self.post(due, node, node, Packet::Alarm);
        }
    }

    /// Moves the time on to the next delivery, or to `limit` if there is none by then.
    pub fn advance(&mut self, limit: Moment) -> Option<Delivery> {
        loop {
            let Some(next) = self.travelling.first_entry().filter(|it| it.key().0 <= limit) else {
                self.now = limit;
                return None;
            };
            self.now = next.key().0;
            let delivery = *next.remove();
            match delivery.packet {
                Packet::Alarm if self.alarms.get(&delivery.to) != Some(&self.now) => continue,
                Packet::Alarm => _ = self.alarms.remove(&delivery.to),
                Packet::Call(call, Word::Closed(_)) => _ = self.lines.remove(&call),
                _ => {}
            }
            return Some(delivery);
        }
    }

    fn carry(&mut self, call: CallId, from: Node, word: Word) {
        let Some(mut line) = self.lines.remove(&call) else { return };
        let side = usize::from(line.ends[1] == from);
        let to = line.ends[1 - side];
        let clear = self.cut_until(from, to).max(self.now);
        if !line.has_lost[side] {
            if clear > self.now + KEEPALIVE || self.befalls(self.weather.lost_percent / 4) {
                self.tally.note("broken connection");
                line.has_lost[side] = true;
                let patience = if clear > self.now { KEEPALIVE } else { DELAY.end };
                self.announce_break(call, line.ends, line.last_due, patience);
            } else {
                line.last_due[side] = line.last_due[side].max(clear + self.delay(from, to));
                self.post(line.last_due[side], from, to, Packet::Call(call, word));
            }
        }
        self.lines.insert(call, line);
    }

    /// Each end notices in its own time, after it has had what is already on its way.
    fn announce_break(&mut self, call: CallId, ends: [Node; 2], last: [Moment; 2], patience: u64) {
        for side in 0..2 {
            let due = self.after(0..patience).max(last[side]);
            self.post(due, ends[side], ends[1 - side], Packet::Call(call, Word::broken()));
        }
    }

    fn cut_until(&self, from: Node, to: Node) -> Moment {
        self.cuts.get(&(from, to)).copied().unwrap_or_default()
    }

    fn befalls(&mut self, percent: u32) -> bool {
        self.now < self.weather.until && self.chance(percent)
    }

    fn delay(&mut self, from: Node, to: Node) -> u64 {
        let distance = if from.cluster() == to.cluster() { 0 } else { DELAY_BETWEEN_CLUSTERS };
        let most_extra = if self.now < self.weather.until { self.weather.most_delay } else { 0 };
        distance + self.random.u64(DELAY) + self.random.u64(..=most_extra)
    }

    fn post(&mut self, due: Moment, from: Node, to: Node, packet: Packet) {
        self.sent += 1;
        self.travelling.insert((due, self.sent), Delivery { from, to, packet }.into());
    }
}
