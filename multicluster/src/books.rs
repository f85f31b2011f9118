//! What each end of a link has logged of the hand-offs over it.

use std::collections::BTreeMap;

use muster_model::{ElementId, HandoffNumber, JobId};
use serde::{Deserialize, Serialize};

/// The origin's book.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outgoing {
    /// The latest that it has made.
    pub last: HandoffNumber,
    /// Those that have neither ended nor come back.
    pub open: BTreeMap<HandoffNumber, ElementId>,
}

/// The receiver's book.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Incoming {
    /// The highest that it has heard of.
    pub last: HandoffNumber,
    /// Those that it has taken, until the origin has logged their end.
    pub guests: BTreeMap<HandoffNumber, Guest>,
}

/// A hand-off that was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Guest {
    /// The job that it has become.
    pub job: JobId,
    /// The latest order that has been obeyed.
    pub obeyed: u32,
    /// Whether it goes home as soon as it does not run.
    pub is_recalled: bool,
}

/// What a receiver can say of a hand-off. It only ever moves down this list, so even a leader that
/// has been deposed says nothing that will turn out false.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It may yet be taken.
    Unheard,
    /// It is here.
    Taken(Guest),
    /// It will never start, or else the origin has logged its end and no longer asks.
    Refused,
}

impl Outgoing {
    /// Hands `element` over.
    pub fn begin(&mut self, element: ElementId) -> HandoffNumber {
        self.last = self.last.next();
        self.open.insert(self.last, element);
        self.last
    }

    /// Whether the receiver may forget it. One that is unknown may only be newer than this book.
    pub fn is_settled(&self, number: HandoffNumber) -> bool {
        number <= self.last && !self.open.contains_key(&number)
    }
}

impl Incoming {
    /// Takes in any word of a hand-off. It may be taken only now, and only if this returns true.
    pub fn hear_of(&mut self, number: HandoffNumber) -> bool {
        let is_new = number > self.last;
        self.last = self.last.max(number);
        is_new
    }

    /// What has become of a hand-off.
    pub fn standing(&self, number: HandoffNumber) -> Standing {
        match self.guests.get(&number) {
            Some(guest) => Standing::Taken(*guest),
            None if number > self.last => Standing::Unheard,
            None => Standing::Refused,
        }
    }
}
