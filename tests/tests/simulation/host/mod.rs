//! A host: the slave's real bookkeeping, over a spool in memory.

mod process;

use std::collections::BTreeMap;
use std::mem;

use muster_leader::{CallId, Closing};
use muster_messages::{HostFacts, Load, Report, report};
use muster_model::{Elapsed, Incarnation, StartNumber};
use muster_slave::bookkeeping::{Action, Bookkeeping, Event, Recovered};

use self::process::Process;
use crate::network::{KEEPALIVE, Moment, Network};
use crate::packet::{Delivery, HostId, Node, Packet, Word};
use crate::site::MEMORY_MEGABYTES;
use crate::surroundings::Surroundings;

const MEMORY_BYTES: u64 = (MEMORY_MEGABYTES as u64) << 20;

pub struct Host {
    id: HostId,
    pub has_joined: bool,
    boots: u32,
    highest_start: u64,
    /// By start. They run on while the slave is down.
    spool: BTreeMap<u64, Process>,
    /// `None` while the slave is down.
    bookkeeping: Option<Bookkeeping>,
    /// When the slave next starts, or dials.
    idle_until: Moment,
    master: Option<Node>,
    call: Option<CallId>,
}

impl Host {
    pub fn new(id: HostId) -> Self {
        Self {
            id,
            has_joined: false,
            boots: 0,
            highest_start: 0,
            spool: BTreeMap::new(),
            bookkeeping: None,
            idle_until: 0,
            master: None,
            call: None,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.spool.is_empty()
    }

    pub fn receive(&mut self, delivery: Delivery, around: &mut Surroundings) {
        let Packet::Call(call, word) = delivery.packet else { return };
        match word {
            _ if self.call != Some(call) => {}
            Word::Certified => (self.has_joined, self.call) = (true, None),
            Word::Orders(orders) => {
                around.witness.ordered(self.id);
                self.step(Event::Orders(*orders), around);
            }
            Word::Closed(Closing::Retry(_)) => {
                self.leave(&mut around.network);
                self.step(Event::Disconnected, around);
            }
            other => panic!("{} has been told {other:?}", self.id.name()),
        }
    }

    /// Does what is due, and says when more will be.
    pub fn work(&mut self, around: &mut Surroundings) -> Moment {
        let ended = self.spool.values_mut().filter_map(|process| process.run(around)).collect();
        self.step(Event::Ended(ended), around);
        if self.call.is_none() && self.idle_until <= around.network.now {
            self.dial(&mut around.network);
        }
        let heartbeat = self.bookkeeping.as_ref().and_then(Bookkeeping::wake_at).map(|it| it.0);
        let dial = self.call.is_none().then_some(self.idle_until);
        let processes = self.spool.values().map(Process::due);
        processes.chain(heartbeat).chain(dial).min().unwrap_or(Moment::MAX)
    }

    pub fn kill_slave(&mut self, until: Moment, network: &mut Network) {
        self.stop(until);
        network.drop_lines(self.node(), 10);
    }

    pub fn reboot(&mut self, until: Moment, around: &mut Surroundings) {
        self.stop(until);
        around.network.drop_lines(self.node(), KEEPALIVE);
        mem::take(&mut self.spool).into_values().for_each(|process| process.vanish(around));
        (self.boots, self.highest_start) = (self.boots + 1, 0);
        around.witness.rebooted(self.id);
    }

    fn node(&self) -> Node {
        Node::Host(self.id)
    }

    fn stop(&mut self, until: Moment) {
        (self.bookkeeping, self.call, self.idle_until) = (None, None, until);
    }

    fn recover(&self) -> Bookkeeping {
        let running = self.spool.iter().filter(|(_, process)| process.result.is_none());
        Bookkeeping::new(Recovered {
            incarnation: Incarnation(format!("boot {}", self.boots)),
            highest_start: StartNumber(self.highest_start),
            running: running.map(|(start, _)| StartNumber(*start)).collect(),
            results: self.spool.values().filter_map(|process| process.result.clone()).collect(),
        })
    }

    fn dial(&mut self, network: &mut Network) {
        let mut bookkeeping = self.bookkeeping.take().unwrap_or_else(|| self.recover());
        let first = match self.has_joined {
            true => Word::Hello(self.id.proof(), bookkeeping.hello(facts(), self.load()).into()),
            false => Word::Join(self.id.proof()),
        };
        let master = *self.master.get_or_insert_with(|| network.next_master(self.id.0, None));
        self.bookkeeping = Some(bookkeeping);
        self.call = Some(network.open(self.node(), master, first));
    }

    fn leave(&mut self, network: &mut Network) {
        self.master = Some(network.next_master(self.id.0, self.master));
        (self.call, self.idle_until) = (None, network.after(10..400));
    }

    fn load(&self) -> Load {
        let running = self.spool.values().filter(|process| process.result.is_none());
        let usages = running.map(Process::usage).collect();
        Load { free_memory_bytes: MEMORY_BYTES, usages, ..Load::default() }
    }

    fn step(&mut self, event: Event, around: &mut Surroundings) {
        let Some(bookkeeping) = &mut self.bookkeeping else { return };
        let mut has_stopped = false;
        for action in bookkeeping.step(Elapsed(around.network.now), event) {
            match action {
                Action::Launch(start) => {
                    self.highest_start = start.number;
                    self.spool.insert(start.number, Process::launch(self.id, &start, around));
                }
                Action::Control(control) => {
                    let process = self.spool.get_mut(&control.start).expect("it is running");
                    has_stopped |= process.obey(&control, around);
                }
                Action::Forget(start) => {
                    self.spool.remove(&start.0);
                    around.witness.forgotten(self.id, start.0);
                }
                other => self.speak(other, &mut around.network),
            }
        }
        if has_stopped {
            self.step(Event::Stopped, around);
        }
    }

    fn speak(&mut self, action: Action, network: &mut Network) {
        let call = self.call.expect("the bookkeeping speaks only on an open stream");
        let report = match action {
            Action::Send(report) => report,
            Action::SendLoad => Report { body: Some(report::Body::Load(self.load())) }.into(),
            Action::HangUp => {
                network.hang_up(call, self.node());
                return self.leave(network);
            }
            _ => return,
        };
        network.say(call, self.node(), Word::Report(report));
    }
}

fn facts() -> HostFacts {
    HostFacts {
        host_type: "X86_64".into(),
        cpus: 4,
        memory_bytes: MEMORY_BYTES,
        ..HostFacts::default()
    }
}
