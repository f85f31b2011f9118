//! The entries that are on their way through the log, and what each is for.

use std::collections::VecDeque;

use muster_messages::reply;
use muster_model::{ClusterName, HostName, StartNumber, UserName};
use muster_state::{Command, Entry, store};

use super::Leading;
use crate::{Action, CallId, Closing};

/// While this much is uncommitted, commands that would add to it are told to try again.
const MOST_BYTES_IN_FLIGHT: usize = 64 << 20;

/// The most answers that are remembered: 16,000 requests a second, kept up for as long as they last.
const MOST_ANSWERS: usize = 10_000_000;

pub(super) enum Purpose {
    Answer(CallId),
    /// With how many elements of whose it adds.
    Submit(CallId, UserName, u64),
    /// An act, whose caller gets this once it is done.
    Act(CallId, Box<reply::Body>),
    Move(CallId),
    Control(CallId),
    Join(CallId, HostName),
    Register(CallId),
    /// The stream of this peer may then begin.
    Welcome(CallId, ClusterName),
    /// The slave on this stream may then forget these results.
    End(CallId, Vec<StartNumber>),
    Plan,
    Configure,
    Tidy,
    /// Nobody waits for it, and it is harmless to repeat.
    Upkeep,
}

/// Oldest first. Within a term each is committed, in order, unless the leader is deposed.
#[derive(Default)]
pub(super) struct Proposals {
    in_flight: VecDeque<(Purpose, usize)>,
    bytes: usize,
}

impl Proposals {
    pub(super) fn settle_oldest(&mut self) -> Purpose {
        let (purpose, bytes) = self.in_flight.pop_front().expect("the entry was proposed here");
        self.bytes -= bytes;
        purpose
    }
}

impl Leading<'_> {
    pub(super) fn propose(&mut self, command: Command, purpose: Purpose) {
        let data = store::encode(&Entry { at: self.now, command });
        self.leader.proposals.bytes += data.len();
        self.leader.proposals.in_flight.push_back((purpose, data.len()));
        self.actions.push(Action::Propose(self.leader.term, data));
    }

    /// Fails while the log cannot take more from commands.
    pub(super) fn check_room(&self) -> Result<(), Closing> {
        let has_room = self.leader.proposals.bytes < MOST_BYTES_IN_FLIGHT
            && self.state.answers().count() < MOST_ANSWERS;
        has_room.then_some(()).ok_or_else(|| Closing::retry("the leader has too many requests"))
    }
}
