//! Links to other clusters, as they begin and end.

use muster_model::{ClusterName, ElementId, Outcome, UserName};

use super::Applying;
use crate::journal::Event;
use crate::{Change, Contact, Peer, Peering};

impl Applying<'_> {
    /// `None` if it has gone stale.
    pub(super) fn peer(&mut self, by: Option<UserName>, peering: Peering) -> Option<()> {
        match peering {
            Peering::Invite { link, until } => {
                let invitations = &mut self.state.peers.invitations;
                invitations.retain(|_, until| *until > self.at.elapsed);
                invitations.insert(link, until);
                self.changes.push(Change::Invitations);
                Some(())
            }
            Peering::Join { name, contact, is_invited } => self.link(by, name, contact, is_invited),
            Peering::Part { name, gives_up } => self.part(by, name, gives_up),
        }
    }

    fn link(
        &mut self,
        by: Option<UserName>,
        name: ClusterName,
        contact: Contact,
        is_invited: bool,
    ) -> Option<()> {
        let peers = &mut self.state.peers;
        if let Some(peer) = peers.all.get_mut(&name) {
            let known = &peer.contact;
            ((known.link, known.authority) == (contact.link, contact.authority)).then_some(())?;
            peer.contact = contact;
        } else {
            if is_invited {
                peers.invitations.remove(&contact.link)?;
                self.changes.push(Change::Invitations);
            }
            let (outgoing, incoming, loans) = Default::default();
            peers.all.insert(name.clone(), Peer { contact, outgoing, incoming, loans });
            self.journal(Event::Linked { cluster: name.clone(), by });
        }
        self.changes.push(Change::Linked(name));
        Some(())
    }

    /// Guests that run go on as this cluster's own. What was away runs again if it may.
    fn part(&mut self, by: Option<UserName>, name: ClusterName, gives_up: bool) -> Option<()> {
        let peer = self.state.peers.get(&name).filter(|peer| gives_up || peer.is_idle())?.clone();
        peer.outgoing.open.into_values().for_each(|element| self.abandon(element));
        for (number, guest) in peer.incoming.guests {
            self.send_home(guest.job);
            self.changes.push(Change::Guest(name.clone(), number));
        }
        self.state.peers.all.remove(&name);
        self.journal(Event::Parted { cluster: name.clone(), by });
        self.changes.push(Change::Linked(name));
        Some(())
    }

    fn abandon(&mut self, element: ElementId) {
        let job = self.state.jobs.get(element.job).expect("an open hand-off has its job");
        let has_started = job.element(element.index).is_some_and(|it| it.attempt().is_some());
        match has_started && !job.spec.is_rerunnable {
            true => self.end_abroad(element, Outcome::lost()),
            false => self.take_back(element, "an administrator gave that cluster up".into()),
        }
    }
}
