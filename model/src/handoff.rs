//! An element that runs in another cluster, as each of the two clusters keeps it.

use serde::{Deserialize, Serialize};

use crate::{
    ArrayIndex, Attempt, AttemptNumber, ClusterName, Control, Elapsed, ElementId, HandoffNumber,
    JobId, Outcome, Past, QueueName, Slots, Stamp, Stop, Termination, Timestamp, UserName,
};

/// How many orders a hand-off keeps for a peer that is out of reach.
const KEPT_ORDERS: usize = 16;

/// At home: an element that a peer may start, and that nobody else may until the peer returns it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Handoff {
    /// Where it went.
    pub destination: Destination,
    /// Its number among those to that peer.
    pub number: HandoffNumber,
    /// When.
    pub since: Stamp,
    /// The fewest slots that it asks for.
    pub slots: Slots,
    /// What it had been through, with the attempts that the peer is known to have made.
    pub past: Past,
    /// Its last attempt before it went. The peer counts its own from 1.
    pub earlier_attempts: AttemptNumber,
    /// Its ID at the peer, once the peer has taken it.
    pub guest: Option<JobId>,
    /// Set while it runs there. Its hosts are named `host@cluster`.
    pub attempt: Option<Attempt>,
    /// Set while it is held or stopped.
    pub stop: Option<Stop>,
    /// Set once it is to end, so that it does even if the peer returns it.
    pub kill: Option<Termination>,
    /// Whether the peer is to return it, as soon as it does not run.
    pub is_recalled: bool,
    /// Those that the peer has yet to confirm, oldest first.
    pub orders: Vec<Order>,
    /// The number of the latest.
    pub last_order: u32,
}

/// A queue of a peer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Destination {
    pub cluster: ClusterName,
    pub queue: QueueName,
}

/// What a user at home has done to an element that is away.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Order {
    /// From 1. It lets the peer obey once, however often it is told.
    pub number: u32,
    /// What.
    pub control: Control,
    /// If not, an administrator did.
    pub is_by_owner: bool,
}

/// What a peer has logged of one hand-off.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tiding {
    /// Which.
    pub number: HandoffNumber,
    /// `None` if the peer never took it.
    pub guest: Option<JobId>,
    /// The latest order that it has obeyed.
    pub obeyed: u32,
    /// How far it has come.
    pub progress: Progress,
}

/// How far an element has come at a peer. The last two are final.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(missing_docs, reason = "the fields are those of an element")]
pub enum Progress {
    /// It is pending or held.
    Waiting { is_held: bool },
    /// It has started.
    Running(Attempt),
    /// It has finished.
    Ended { attempt: Option<Attempt>, outcome: Outcome },
    /// The peer will never start it, or never again.
    Returned { reason: String },
}

/// At the peer: where a job came from. There it is a guest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Home {
    /// The cluster.
    pub cluster: ClusterName,
    /// The number of its hand-off.
    pub number: HandoffNumber,
    /// What it is called there, and by its own processes.
    pub element: ElementId,
    /// The last index and the step of the range that its index is in.
    pub range: Option<(ArrayIndex, u32)>,
    /// Who submitted it.
    pub user: UserName,
    /// When it came.
    pub arrived: Timestamp,
    /// Whether its output is sent to the host that it was submitted on.
    pub sends_output: bool,
}

impl Handoff {
    /// One of which nothing has been heard or asked.
    pub fn new(
        destination: Destination,
        number: HandoffNumber,
        since: Stamp,
        slots: Slots,
        past: Past,
    ) -> Self {
        Self {
            destination,
            number,
            since,
            slots,
            past,
            earlier_attempts: past.attempt,
            guest: None,
            attempt: None,
            stop: None,
            kill: None,
            is_recalled: false,
            orders: Vec::new(),
            last_order: 0,
        }
    }

    /// Keeps `control` for the peer. A stop shows at once, so that a `bresume` can follow it.
    pub fn order(&mut self, control: &Control, is_by_owner: bool, now: Elapsed) {
        match control {
            Control::Stop => self.set_stop(self.stop.or(Some(Stop { is_by_owner, since: now }))),
            Control::Resume => self.set_stop(None),
            Control::Kill | Control::KillAsDone | Control::Remove => {
                self.kill.get_or_insert(control.termination(is_by_owner));
            }
            _ => {}
        }
        if self.orders.len() == KEPT_ORDERS {
            let is_signal = |it: &Order| matches!(it.control, Control::Signal { .. });
            let is_spare = |it: &Order| !it.control.ends_waiting();
            let orders = || self.orders.iter();
            let spare = orders().position(is_signal).or_else(|| orders().position(is_spare));
            self.orders.remove(spare.unwrap_or(KEPT_ORDERS - 1));
        }
        self.last_order = self.last_order.saturating_add(1);
        self.orders.push(Order { number: self.last_order, control: control.clone(), is_by_owner });
    }

    /// Takes in that it waits or runs at the peer, which has `obeyed` the orders up to that one.
    pub fn learn(&mut self, obeyed: u32, attempt: Option<Attempt>, stop: Option<Stop>) {
        self.orders.retain(|order| order.number > obeyed);
        self.past.attempt = attempt.iter().fold(self.past.attempt, |last, it| last.max(it.number));
        self.attempt = attempt;
        self.set_stop(if self.orders.is_empty() { stop } else { self.stop });
    }

    /// Whether the peer had better not take it, if it has not yet.
    pub fn is_withdrawn(&self) -> bool {
        self.is_recalled || self.ending().is_some()
    }

    /// Why it ends if it turns out not to run. A signal counts only until it has been delivered,
    /// since the job may outlive it.
    pub fn ending(&self) -> Option<Termination> {
        let signal = self.orders.iter().find(|order| order.control.ends_waiting());
        self.kill.or(signal.map(|order| order.control.termination(order.is_by_owner)))
    }

    fn set_stop(&mut self, stop: Option<Stop>) {
        self.stop = stop;
        self.attempt.iter_mut().for_each(|attempt| attempt.stop = stop);
    }
}

impl Progress {
    /// Whether nothing can follow it.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Ended { .. } | Self::Returned { .. })
    }
}
