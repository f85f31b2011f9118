//! Turns what a master hears on its connections into events.

use muster_leader::{CallId, Event, PollId};
use muster_replication::{Input, ReplicaId};

use super::daemon::Daemon;
use crate::network::Network;
use crate::packet::{Node, Word};

pub enum Purpose {
    /// This node has called.
    Serving(Node),
    Snapshot(ReplicaId),
    Poll(PollId),
}

impl Daemon {
    pub fn hear(&mut self, call: CallId, from: Node, word: Word, network: &mut Network) {
        let opening = match word {
            Word::Join(host) => Event::Join(call, host),
            Word::Hello(host, hello) => Event::Hello(call, host, hello),
            Word::Request(host, request) => Event::Request(call, host, request),
            Word::Visit(authority, greeting) => Event::Visit(call, authority, greeting),
            word => return self.hear_more(call, word, network),
        };
        self.calls.insert(call, Purpose::Serving(from));
        self.events.push(opening);
    }

    fn hear_more(&mut self, call: CallId, word: Word, network: &mut Network) {
        let Some(purpose) = self.calls.remove(&call) else {
            return self.events.extend(self.dials.hear(call, word, network));
        };
        let event = match (&purpose, word) {
            (&Purpose::Snapshot(to), word) => {
                let arrived = matches!(word, Word::Installed(true));
                return self.replicate(Input::SnapshotSent { to, arrived }, network);
            }
            (Purpose::Poll(poll), Word::Status(status)) => Event::Polled(poll.clone(), Ok(status)),
            (Purpose::Poll(poll), _) => {
                network.tally.note("failed poll");
                Event::Polled(poll.clone(), Err("no answer".into()))
            }
            (Purpose::Serving(_), Word::Report(report)) => Event::Report(call, *report),
            (Purpose::Serving(_), Word::Told(told)) => Event::Told(call, told),
            (Purpose::Serving(_), Word::Resume) => Event::Resume(call),
            (Purpose::Serving(_), _) => Event::Gone(call),
        };
        if !matches!(event, Event::Polled(..) | Event::Gone(_)) {
            self.calls.insert(call, purpose);
        }
        self.events.push(event);
    }
}
