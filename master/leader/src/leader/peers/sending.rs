//! The origin's side of a hand-off: what the peer is told, and what is made of its replies.

use std::mem;

use muster_messages::{ElementView, JobState, PeerCall, PendingReason, Tiding};
use muster_model::{ClusterName, Handoff, HandoffNumber, Holding};
use muster_multicluster::Loan;
use muster_state::{Command, Peer};

use crate::leader::Leading;
use crate::leader::proposals::Purpose;
use crate::links::Stream;
use crate::{Action, Blobs, Letter, offers, tidings};

/// The most hand-offs in one letter, and in one entry.
pub(super) const BATCH: usize = 1000;

impl Leading<'_> {
    pub(super) fn owe_handoff(&mut self, cluster: &ClusterName, number: HandoffNumber) {
        let Some(link) = self.leader.peers.links.0.get_mut(cluster) else { return };
        link.stream.iter_mut().for_each(|stream| _ = stream.due.insert(number));
        if self.state.peers().get(cluster).is_none_or(|peer| peer.outgoing.is_settled(number)) {
            link.glimpses.remove(&number);
        }
    }

    pub(super) fn send_letters(&mut self) {
        for (cluster, peer) in self.state.peers().iter() {
            let Some(mut stream) = self.link(cluster).stream.take_if(|it| it.is_answered) else {
                continue;
            };
            while !stream.due.is_empty() || stream.outbox != PeerCall::default() {
                let letter = self.letter(peer, &mut stream);
                self.actions.push(Action::Tell(stream.dial, letter.into()));
            }
            self.link(cluster).stream = Some(stream);
        }
    }

    fn letter(&self, peer: &Peer, stream: &mut Stream) -> Letter {
        let (mut call, mut blobs) = (mem::take(&mut stream.outbox), Vec::new());
        let mut last_offer = None;
        for number in std::iter::from_fn(|| stream.due.pop_first()).take(BATCH) {
            let is_news = stream.told < number;
            stream.told = stream.told.max(number);
            let Some(element) = peer.outgoing.open.get(&number) else {
                call.settled.push(number.0);
                continue;
            };
            let job = self.state.jobs().get(element.job).expect("an open hand-off has its job");
            let handoff = self.state.jobs().handoff(*element).expect("it is open");
            call.orders.extend(offers::orders(handoff));
            if is_news && handoff.guest.is_none() && !handoff.is_withdrawn() {
                if last_offer.replace((job.id, &handoff.destination)) != last_offer {
                    call.offers.push(offers::offer(job, &handoff.destination, self.config()));
                    blobs.push(Blobs::of(&job.spec.program));
                }
                let offer = call.offers.last_mut().expect("it has been added");
                offer.elements.push(offers::element(&job.spec, element.index, number));
            }
        }
        Letter { call, blobs }
    }

    pub(super) fn on_tidings(
        &mut self,
        cluster: &ClusterName,
        heard: Vec<Tiding>,
        mut loans: Vec<(Holding, Loan)>,
    ) {
        let Some(peer) = self.state.peers().get(cluster) else { return };
        let mut news = Vec::new();
        for tiding in heard {
            let number = HandoffNumber(tiding.number);
            match peer.outgoing.open.get(&number).and_then(|it| self.state.jobs().handoff(*it)) {
                Some(handoff) => news.push(tidings::read(tiding, handoff, self.now)),
                // Only one that it has taken is remembered there.
                None if tiding.job > 0 && peer.outgoing.is_settled(number) => {
                    self.owe_handoff(cluster, number)
                }
                None => {}
            }
        }
        if !news.is_empty() {
            self.outdate_quotes(cluster);
        }
        while !(news.is_empty() && loans.is_empty()) {
            let tidings = news.drain(..news.len().min(BATCH)).collect();
            let (cluster, link, loans) =
                (cluster.clone(), peer.contact.link, mem::take(&mut loans));
            self.propose(Command::Hear { cluster, link, tidings, loans }, Purpose::Upkeep);
        }
    }

    pub(super) fn on_glimpses(&mut self, cluster: &ClusterName, glimpses: Vec<Tiding>) {
        let Some(peer) = self.state.peers().get(cluster) else { return };
        let views =
            glimpses.into_iter().filter_map(|it| Some((HandoffNumber(it.number), it.element?)));
        self.link(cluster)
            .glimpses
            .extend(views.filter(|(it, _)| peer.outgoing.open.contains_key(it)));
    }

    /// Adds what the peer last said of an element that it has.
    pub(in crate::leader) fn add_glimpse(&self, view: &mut ElementView, handoff: &Handoff) {
        let (links, cluster) = (&self.leader.peers.links, &handoff.destination.cluster);
        let glimpse = links
            .glimpse(handoff)
            .filter(|it| it.start_time.is_some() == view.start_time.is_some());
        if view.state() == JobState::Pend {
            let reason = |text| vec![PendingReason { text, ..PendingReason::default() }];
            let theirs = glimpse.map(|it| it.pending_reasons.clone()).filter(|it| !it.is_empty());
            view.is_eligible = true;
            view.pending_reasons = match links.trouble(cluster) {
                Some(why) => reason(format!(
                    "The job is at remote cluster <{cluster}>, which is unreachable: {why}"
                )),
                None => theirs.unwrap_or_else(|| {
                    reason(format!("Waiting for scheduling at remote cluster <{cluster}>"))
                }),
            };
        } else if let Some((own, theirs)) = view.usage.zip(glimpse) {
            let usage = muster_messages::Usage {
                run_milliseconds: own.run_milliseconds,
                ..theirs.usage.unwrap_or_default()
            };
            (view.usage, view.sample, view.launch) =
                (Some(usage), theirs.sample.clone(), theirs.launch.clone());
        }
    }
}
