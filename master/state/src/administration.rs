//! What administrators have set by command. It outlasts restarts and reconfigurations.

use std::collections::BTreeMap;
use std::sync::Arc;

use muster_model::{HostName, QueueName, Reservation, ReservationName, Timestamp, UserName};
use serde::{Deserialize, Serialize};

/// Who did something, when, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Note {
    /// `None` if the leader did it by itself.
    pub by: Option<UserName>,
    /// When.
    pub at: Timestamp,
    /// The text of `-C`.
    pub comment: String,
}

/// One thing that an administrator can do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(missing_docs, reason = "the fields are the command's arguments")]
pub enum Act {
    /// `badmin qopen`, `qclose`, `qact` or `qinact`.
    Switch { queues: Vec<QueueName>, switch: Switch },
    /// `badmin hclose`, with the lock id of `-i`, or an empty one.
    Close { hosts: Vec<HostName>, lock: String },
    /// `badmin hopen`: takes off one lock, or all.
    Open { hosts: Vec<HostName>, lock: Option<String> },
    /// `brsvadd`.
    Reserve(Arc<Reservation>),
    /// `brsvmod`: replaces the reservation of this name.
    Amend(Arc<Reservation>),
    /// `brsvdel`.
    Cancel(ReservationName),
    /// `badmin reconfig` or `mbdrestart`, when the files in force were already those on disk.
    Recheck,
}

/// One of a queue's two flags, and a way to turn it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names are LSF's")]
pub enum Switch {
    Open,
    Close,
    Activate,
    Inactivate,
}

/// What has been turned off in one queue.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Switches {
    /// It takes no submissions.
    pub closed: Option<Note>,
    /// It starts no jobs.
    pub inactive: Option<Note>,
}

/// Why a host is closed, by lock id.
pub type Locks = BTreeMap<String, Note>;

/// Queues and hosts that are shut, and the advance reservations.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Administration {
    pub(crate) queues: BTreeMap<QueueName, Switches>,
    pub(crate) hosts: BTreeMap<HostName, Locks>,
    pub(crate) reservations: BTreeMap<ReservationName, Arc<Reservation>>,
}

static ALL_ON: Switches = Switches { closed: None, inactive: None };

impl Administration {
    /// The flags of a queue.
    pub fn switches(&self, queue: &QueueName) -> &Switches {
        self.queues.get(queue).unwrap_or(&ALL_ON)
    }

    /// The locks on a host, if it is closed.
    pub fn locks(&self, host: &HostName) -> Option<&Locks> {
        self.hosts.get(host)
    }

    /// The advance reservations. One that has ended stays for a short while.
    pub fn reservations(&self) -> &BTreeMap<ReservationName, Arc<Reservation>> {
        &self.reservations
    }

    pub(crate) fn turn(&mut self, queue: &QueueName, switch: Switch, note: &Note) {
        let switches = self.queues.entry(queue.clone()).or_default();
        match switch {
            Switch::Open => switches.closed = None,
            Switch::Close => switches.closed = Some(note.clone()),
            Switch::Activate => switches.inactive = None,
            Switch::Inactivate => switches.inactive = Some(note.clone()),
        }
        if *switches == ALL_ON {
            self.queues.remove(queue);
        }
    }

    pub(crate) fn unlock(&mut self, host: &HostName, lock: Option<&String>) {
        let Some(locks) = self.hosts.get_mut(host) else { return };
        locks.retain(|id, _| lock.is_some_and(|lock| lock != id));
        if locks.is_empty() {
            self.hosts.remove(host);
        }
    }
}
