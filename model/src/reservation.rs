//! Advance reservations: slots and tokens that are set aside for some users at some times.

use std::collections::BTreeMap;
use std::iter;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{
    HostName, List, ReservationName, ResourceName, Slots, Timestamp, Tokens, UserName, Windows,
    Zone,
};

/// What `brsvadd` makes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reservation {
    /// Such as `ann#0`.
    pub name: ReservationName,
    /// `-d`.
    pub description: String,
    /// Who made it.
    pub creator: UserName,
    /// Who may use it. `None` for a system reservation, which keeps all jobs off its hosts.
    pub users: Option<List<UserName>>,
    /// Its slots on each host. With none, its jobs take slots as any others do.
    pub hosts: BTreeMap<HostName, Slots>,
    /// Its tokens, from the first pool of each feature.
    pub tokens: BTreeMap<ResourceName, Tokens>,
    /// When it is active.
    pub schedule: Schedule,
    /// `-o`: its jobs carry on as ordinary ones when it ends, rather than being killed.
    pub is_open: bool,
    /// Whether other jobs are suspended to make room. Not with `-nosusp`.
    pub suspends: bool,
}

/// When a [`Reservation`] is active.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Schedule {
    /// `-b` and `-e`.
    Once(Range<Timestamp>),
    /// `-t`.
    Recurring(Windows),
}

impl Schedule {
    /// Its times that have not ended by `now`, in order. One that is under way begins at `now`.
    pub fn times(&self, now: Timestamp, zone: Zone) -> impl Iterator<Item = Range<Timestamp>> {
        let next = move |from: Timestamp| match self {
            Self::Once(time) => (from < time.end).then(|| time.start.max(from)..time.end),
            Self::Recurring(windows) => windows.next_open(from, zone),
        };
        iter::successors(next(now), move |last| next(last.end))
    }

    /// When its present time ends, if it is active at `now`.
    pub fn active_until(&self, now: Timestamp, zone: Zone) -> Option<Timestamp> {
        self.times(now, zone).next().filter(|time| time.start == now).map(|time| time.end)
    }
}
