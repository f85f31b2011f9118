//! A slave: the real bookkeeping, with jobs that only take time.

use std::collections::BTreeMap;

use muster_leader::{self as leader, CallId, HostProof};
use muster_messages::{AttemptResult, HostFacts, Load, Report, Start, attempt_result, report};
use muster_model::testing::named;
use muster_model::{Elapsed, Incarnation, StartNumber};
use muster_slave::bookkeeping::{Action, Bookkeeping, Event, Recovered};
use muster_state::testing::KEY;

use crate::network::{Network, Node, Packet};
use crate::world::MASTERS;

pub const SLOTS: u32 = 4;

const RUN_MILLISECONDS: std::ops::Range<u64> = 0..800;

pub struct SimulatedSlave {
    bookkeeping: Bookkeeping,
    pub has_joined: bool,
    master: usize,
    call: Option<CallId>,
    /// By when they end.
    running: BTreeMap<(Elapsed, u64), AttemptResult>,
    pub launched: Vec<Start>,
    pub forgotten: usize,
    pub most_running: usize,
}

pub fn proof() -> HostProof {
    HostProof { name: named("worker"), key: KEY }
}

/// A script is `exit N`.
pub fn exit_code(script: &[u8]) -> u32 {
    str::from_utf8(script).unwrap().strip_prefix("exit ").unwrap().parse().unwrap()
}

impl SimulatedSlave {
    pub fn new() -> Self {
        Self {
            bookkeeping: Bookkeeping::new(Recovered {
                incarnation: Incarnation("boot".into()),
                highest_start: StartNumber(0),
                running: [].into(),
                results: Vec::new(),
            }),
            has_joined: false,
            master: 0,
            call: None,
            running: BTreeMap::new(),
            launched: Vec::new(),
            forgotten: 0,
            most_running: 0,
        }
    }

    pub fn receive(&mut self, packet: Packet, network: &mut Network) {
        match packet {
            Packet::Certified(_) => (self.has_joined, self.call) = (true, None),
            Packet::Orders(call, orders) if self.call == Some(call) => {
                self.step(Event::Orders(orders), network);
            }
            Packet::Closed(call) if self.call == Some(call) => {
                self.leave();
                self.step(Event::Disconnected, network);
            }
            _ => {}
        }
    }

    pub fn work(&mut self, network: &mut Network) {
        if self.call.is_none() {
            self.call = Some(self.dial(network));
        }
        let later = self.running.split_off(&(network.now, u64::MAX));
        let ended = std::mem::replace(&mut self.running, later);
        self.step(Event::Ended(ended.into_values().collect()), network);
    }

    fn dial(&mut self, network: &mut Network) -> CallId {
        if !self.has_joined {
            return network.open(Node::Slave, self.master, |it| leader::Event::Join(it, proof()));
        }
        let facts = HostFacts {
            host_type: "X86_64".into(),
            cpus: SLOTS,
            memory_bytes: 1 << 30,
            ..HostFacts::default()
        };
        let hello = Box::new(self.bookkeeping.hello(facts, Load::default()));
        network.open(Node::Slave, self.master, |call| leader::Event::Hello(call, proof(), hello))
    }

    fn leave(&mut self) {
        (self.call, self.master) = (None, (self.master + 1) % MASTERS);
    }

    fn step(&mut self, event: Event, network: &mut Network) {
        for action in self.bookkeeping.step(network.now, event) {
            match action {
                Action::Launch(start) => self.launch(*start, network),
                Action::Control(control) => panic!("nobody asked for {control:?}"),
                Action::Sample(_) => {}
                Action::Forget(_) => self.forgotten += 1,
                Action::Send(report) => self.say(|it| leader::Event::Report(it, *report), network),
                Action::SendLoad => {
                    let report = Report { body: Some(report::Body::Load(Load::default())) };
                    self.say(|call| leader::Event::Report(call, report), network);
                }
                Action::HangUp => {
                    self.say(leader::Event::Gone, network);
                    self.leave();
                }
            }
        }
    }

    fn launch(&mut self, start: Start, network: &mut Network) {
        let ending = Some(attempt_result::Ending::ExitCode(exit_code(&start.script)));
        let result = AttemptResult { start: start.number, ending, ..AttemptResult::default() };
        let end = Elapsed(network.now.0 + network.random.u64(RUN_MILLISECONDS));
        self.running.insert((end, start.number), result);
        self.most_running = self.most_running.max(self.running.len());
        self.launched.push(start);
    }

    fn say(&self, event: impl FnOnce(CallId) -> leader::Event, network: &mut Network) {
        let call = self.call.expect("the bookkeeping sends only on an open stream");
        network.send(Node::Slave, Node::Master(self.master), Packet::Say(call, event(call)));
    }
}
