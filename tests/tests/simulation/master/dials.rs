//! The streams that a leader opens to its peer. It tries all the peer's masters at once.

use std::collections::BTreeMap;
use std::mem;

use muster_leader::{CallId, Closing, DialId, Event};
use muster_messages::{Greeting, PeerCall};

use crate::network::Network;
use crate::packet::{Node, Word};
use crate::site::Cluster;

pub struct Dials {
    own: Node,
    open: BTreeMap<DialId, Stream>,
}

struct Stream {
    /// Only one, once it has been answered.
    calls: Vec<CallId>,
    /// What waits for the answer. `None` after it.
    unsent: Option<Vec<PeerCall>>,
    refusal: Option<Closing>,
}

impl Dials {
    pub fn new(own: Node) -> Self {
        Self { own, open: BTreeMap::new() }
    }

    pub fn dial(&mut self, id: DialId, home: Cluster, greeting: Greeting, network: &mut Network) {
        let visit = Word::Visit(home.authority(), greeting.into());
        let masters = network.masters(home.peer()).into_iter();
        let calls = masters.map(|master| network.open(self.own, master, visit.clone())).collect();
        self.open.insert(id, Stream { calls, unsent: Some(Vec::new()), refusal: None });
    }

    pub fn tell(&mut self, id: DialId, told: PeerCall, network: &mut Network) {
        match self.open.get_mut(&id) {
            Some(Stream { unsent: Some(unsent), .. }) => unsent.push(told),
            Some(Stream { calls, .. }) => network.say(calls[0], self.own, Word::Told(told.into())),
            None => {}
        }
    }

    pub fn hang_up(&mut self, id: DialId, network: &mut Network) {
        let calls = self.open.remove(&id).into_iter().flat_map(|stream| stream.calls);
        calls.for_each(|call| network.hang_up(call, self.own));
    }

    pub fn hang_up_all(&mut self, network: &mut Network) {
        let calls = mem::take(&mut self.open).into_values().flat_map(|stream| stream.calls);
        calls.for_each(|call| network.hang_up(call, self.own));
    }

    pub fn hear(&mut self, call: CallId, word: Word, network: &mut Network) -> Option<Event> {
        let (&id, stream) = self.open.iter_mut().find(|(_, it)| it.calls.contains(&call))?;
        match word {
            Word::Information(reply) => {
                let others = stream.calls.extract_if(.., |other| *other != call);
                others.for_each(|other| network.hang_up(other, self.own));
                for told in stream.unsent.take().unwrap_or_default() {
                    network.say(call, self.own, Word::Told(told.into()));
                }
                Some(Event::Heard(id, reply))
            }
            Word::Closed(closing) => {
                stream.calls.retain(|other| *other != call);
                if !matches!(stream.refusal, Some(Closing::Denied(_))) {
                    stream.refusal = Some(closing);
                }
                stream.calls.is_empty().then_some(())?;
                Some(Event::Cut(id, self.open.remove(&id)?.refusal?))
            }
            other => panic!("a peer has said {other:?}"),
        }
    }
}
