//! Keeps a stream open to the leader of each peer.

use std::time::Duration;

use muster_messages::{Greeting, PeerReply};
use muster_model::{ClusterName, LinkId};
use muster_state::{Command, Contact, Peering};

use crate::leader::Leading;
use crate::leader::proposals::Purpose;
use crate::links::{Link, Stream};
use crate::{Action, Closing, Dial, DialId, tidings};

const REDIAL_PAUSE: Duration = Duration::from_millis(250);

/// After a refusal, which only an administrator can mend.
const REJECTED_PAUSE: Duration = Duration::from_secs(5);

/// A peer sends its summary four times in this. After it the peer's jobs are UNKWN.
pub(super) const SILENCE: Duration = Duration::from_secs(20);

impl Leading<'_> {
    pub(super) fn dial_if_due(&mut self) {
        let now = self.now.elapsed;
        for (cluster, peer) in self.state.peers().iter() {
            let new = || Link { heard: now, ..Link::default() };
            let link = self.leader.peers.links.0.entry(cluster.clone()).or_insert_with(new);
            match &link.stream {
                None if link.next_dial <= now => {
                    let dial = self.dial(&peer.contact, Vec::new());
                    let stream = Stream::new(dial, peer.outgoing.open.keys().copied());
                    self.link(cluster).stream = Some(stream);
                }
                // A leader that hangs still has a connection, since its other threads answer for it.
                Some(stream) if now.since(link.heard.max(link.next_dial)) > SILENCE => {
                    let dial = stream.dial;
                    self.actions.push(Action::HangUp(dial));
                    self.on_cut(dial, Closing::retry("it has gone silent"));
                }
                _ => {}
            }
        }
    }

    pub(super) fn dial(&mut self, contact: &Contact, secret: Vec<u8>) -> DialId {
        self.leader.peers.last_dial += 1;
        let id = DialId(self.leader.term, self.leader.peers.last_dial);
        let Contact { link: LinkId(link), authority, addresses } = contact.clone();
        let greeting = Greeting {
            cluster: self.config().name.to_string(),
            addresses: self.leader.name.addresses.clone(),
            link: link.into(),
            secret,
        };
        self.actions.push(Action::Dial(id, Dial { addresses, authority, greeting }.into()));
        id
    }

    pub(in crate::leader) fn on_heard(&mut self, dial: DialId, reply: PeerReply) {
        let Some(cluster) = &self.dialled(dial) else { return self.on_welcomed(dial) };
        let now = self.now.elapsed;
        let link = self.link(cluster);
        (link.heard, link.cut) = (now, None);
        link.summary = reply.summary.or(link.summary.take());
        link.stream.as_mut().expect("it was dialled").is_answered = true;
        let loans = self.note_loans(cluster, reply.loans);
        self.on_tidings(cluster, reply.tidings, loans);
        self.on_glimpses(cluster, reply.glimpses);
        self.on_quotes(cluster, reply.quotes);
        reply.answers.into_iter().for_each(|answer| self.on_answer(cluster, answer));
        if reply.farewell {
            let peering = Peering::Part { name: cluster.clone(), gives_up: false };
            self.propose(Command::Peer { request: None, peering }, Purpose::Upkeep);
        }
    }

    pub(in crate::leader) fn on_cut(&mut self, dial: DialId, cut: Closing) {
        let Some(cluster) = &self.dialled(dial) else { return self.on_turned_away(dial, &cut) };
        let (pause, cut) = match cut {
            Closing::Retry(why) => (REDIAL_PAUSE, Closing::Retry(tidings::bounded(why))),
            Closing::Denied(why) | Closing::Invalid(why) => {
                (REJECTED_PAUSE, Closing::Denied(tidings::bounded(why)))
            }
        };
        // The inviter may dial before the other has logged the link, which its visit then shows.
        let pause =
            if self.leader.peers.visits.contains_key(cluster) { REDIAL_PAUSE } else { pause };
        let next_dial = self.now.elapsed + pause;
        let link = self.link(cluster);
        (link.next_dial, link.cut) = (next_dial, Some(cut));
        let stream = link.stream.take().expect("it was dialled");
        self.give_up_questions(cluster, stream);
        self.leader.peers.outdate_quotas();
    }

    /// For when `cluster` has shown that it is there.
    pub(super) fn hasten_dial(&mut self, cluster: &ClusterName) {
        if let Some(link) = self.leader.peers.links.0.get_mut(cluster) {
            link.next_dial = link.next_dial.min(self.now.elapsed);
        }
    }

    pub(super) fn drop_link_if_parted(&mut self, cluster: &ClusterName) {
        if self.state.peers().get(cluster).is_none()
            && let Some(stream) = self.leader.peers.links.0.remove(cluster).and_then(|it| it.stream)
        {
            self.actions.push(Action::HangUp(stream.dial));
            self.give_up_questions(cluster, stream);
        }
    }

    pub(in crate::leader) fn is_peer_silent(&self, cluster: &ClusterName) -> bool {
        let link = self.leader.peers.links.0.get(cluster);
        link.is_some_and(|link| self.now.elapsed.since(link.heard) > SILENCE)
    }

    pub(super) fn link(&mut self, cluster: &ClusterName) -> &mut Link {
        self.leader.peers.links.0.get_mut(cluster).expect("it has been dialled")
    }

    fn dialled(&self, dial: DialId) -> Option<ClusterName> {
        let mut links = self.leader.peers.links.0.iter();
        let found = links.find(|(_, link)| link.stream.as_ref().is_some_and(|it| it.dial == dial));
        found.map(|(cluster, _)| cluster.clone())
    }
}
