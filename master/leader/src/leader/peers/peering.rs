//! `muster peer`: invites a cluster, joins one, and parts from one.

use std::time::Duration;

use muster_messages::peering_request::{Body, Part};
use muster_messages::{Done, Invitation, Parted, PeeringRequest, Reply, parted, reply};
use muster_model::{ClusterName, Holding, KeyFingerprint, LinkId};
use muster_multicluster::Loan;
use muster_state::{Command, Contact, Peer, Peering, RequestKey};
use sha2::{Digest, Sha256};

use crate::leader::proposals::Purpose;
use crate::leader::requests::UNKNOWN_REQUEST;
use crate::leader::{Call, Leading};
use crate::rights::Caller;
use crate::{Action, CallId, Closing, DialId};

const INVITATION_LIFETIME: Duration = Duration::from_hours(24);
const MOST_INVITATIONS: usize = 1000;
const SECRET_BYTES: usize = 32;

/// A cluster has at most five masters, and a name at most 253 letters.
const MOST_ADDRESSES: usize = 16;
const ADDRESS_BYTES: usize = 300;

/// The most elements that a warning names.
const NAMED_ELEMENTS: usize = 1000;

/// A `muster peer join` that waits for the other cluster, which logs the link first.
pub(super) struct Joining {
    call: CallId,
    request: RequestKey,
    name: ClusterName,
    contact: Contact,
}

pub(super) fn check_addresses(addresses: &[String]) -> Result<(), String> {
    let fits = (1..=MOST_ADDRESSES).contains(&addresses.len())
        && addresses.iter().all(|it| it.len() <= ADDRESS_BYTES);
    fits.then_some(()).ok_or(format!(
        "A cluster has 1 to {MOST_ADDRESSES} addresses, of at most {ADDRESS_BYTES} bytes"
    ))
}

impl Leading<'_> {
    pub(in crate::leader) fn change_peers(
        &mut self,
        call: CallId,
        caller: &Caller,
        request: RequestKey,
        asked: PeeringRequest,
    ) -> Result<(), String> {
        self.check_administrator(caller)?;
        match asked.body.ok_or(UNKNOWN_REQUEST)? {
            Body::Invite(secret) => self.invite(call, request, secret),
            Body::Join(invitation) => self.join_peer(call, request, invitation),
            Body::Part(part) => self.part(call, request, &part),
        }
    }

    fn invite(&mut self, call: CallId, request: RequestKey, secret: Vec<u8>) -> Result<(), String> {
        if self.state.peers().invitations(self.now.elapsed).count() >= MOST_INVITATIONS {
            return Err(format!("{MOST_INVITATIONS} invitations are open already"));
        }
        let peering = Peering::Invite {
            link: link_of(&secret)?,
            until: self.now.elapsed + INVITATION_LIFETIME,
        };
        let invitation = Invitation {
            cluster: self.config().name.to_string(),
            addresses: self.leader.name.addresses.clone(),
            authority: self.leader.name.authority.0.into(),
            secret,
        };
        self.commit_peering(call, request, peering, reply::Body::Invitation(invitation));
        Ok(())
    }

    fn join_peer(
        &mut self,
        call: CallId,
        request: RequestKey,
        invitation: Invitation,
    ) -> Result<(), String> {
        let name: ClusterName = invitation.cluster.parse().or(Err("The token names no cluster"))?;
        let authority = KeyFingerprint::from_bytes(&invitation.authority)
            .ok_or("The token names no authority")?;
        check_addresses(&invitation.addresses)?;
        let contact = Contact {
            link: link_of(&invitation.secret)?,
            authority,
            addresses: invitation.addresses,
        };
        match self.state.peers().get(&name) {
            _ if name == self.config().name => {
                return Err(format!(
                    "The token is for a cluster named {name}, as this one is; peers need different names"
                ));
            }
            Some(peer) if peer.contact.link == contact.link => {
                self.answer(call, reply::Body::Done(Done {}))
            }
            Some(_) => return Err(format!("{name}: A cluster of this name is a peer already")),
            None => {
                let dial = self.dial(&contact, invitation.secret);
                self.leader.peers.joinings.insert(dial, Joining { call, request, name, contact });
                self.keep(call, Call::Asking);
            }
        }
        Ok(())
    }

    pub(super) fn on_welcomed(&mut self, dial: DialId) {
        if let Some(Joining { call, request, name, contact }) =
            self.leader.peers.joinings.remove(&dial)
        {
            self.actions.push(Action::HangUp(dial));
            let peering = Peering::Join { name, contact, is_invited: false };
            self.commit_peering(call, request, peering, reply::Body::Done(Done {}));
        }
    }

    pub(super) fn on_turned_away(&mut self, dial: DialId, cut: &Closing) {
        if let Some(Joining { call, name, .. }) = self.leader.peers.joinings.remove(&dial) {
            let refusal = match cut {
                Closing::Retry(why) => format!("{name}: Cluster cannot be reached: {why}"),
                refusal => refusal.reason().into(),
            };
            self.reply(call, Reply::refusal(refusal));
        }
    }

    fn part(
        &mut self,
        call: CallId,
        request: RequestKey,
        Part { cluster, gives_up }: &Part,
    ) -> Result<(), String> {
        if self.state.answers().get(&request).is_some() {
            self.answer(call, reply::Body::Parted(Parted { is_done: true, ..Parted::default() }));
            return Ok(());
        }
        let found = self.state.peers().iter().find(|(name, _)| name.as_str() == cluster);
        let (name, peer) =
            found.ok_or_else(|| format!("{cluster}: No cluster of this name is a peer"))?;
        let parted = Parted { is_done: *gives_up || peer.is_idle(), ..self.stakes(peer) };
        match parted.is_done {
            true => {
                let peering = Peering::Part { name: name.clone(), gives_up: *gives_up };
                self.commit_peering(call, request, peering, reply::Body::Parted(parted));
            }
            false => self.answer(call, reply::Body::Parted(parted)),
        }
        Ok(())
    }

    /// What giving `peer` up would come to.
    fn stakes(&self, peer: &Peer) -> Parted {
        let (mut repeated, mut lost) = (parted::Elements::default(), parted::Elements::default());
        for element in peer.outgoing.open.values() {
            let jobs = self.state.jobs();
            let (job, handoff) =
                jobs.get(element.job).zip(jobs.handoff(*element)).expect("it is open");
            let is_lost = handoff.ending().is_some()
                || (handoff.attempt.is_some() && !job.spec.is_rerunnable);
            let list = if is_lost { &mut lost } else { &mut repeated };
            list.count += 1;
            list.names.extend((list.names.len() < NAMED_ELEMENTS).then(|| element.to_string()));
        }
        let sum = |loans: &std::collections::BTreeMap<Holding, Loan>| {
            loans.values().map(|it| u64::from(it.bound)).sum()
        };
        Parted {
            is_done: false,
            repeated_jobs: Some(repeated),
            lost_jobs: Some(lost),
            guests: peer.incoming.guests.len() as u64,
            lent_tokens: sum(&peer.loans.lent),
            borrowed_tokens: sum(&peer.loans.borrowed),
        }
    }

    fn commit_peering(
        &mut self,
        call: CallId,
        request: RequestKey,
        peering: Peering,
        answer: reply::Body,
    ) {
        self.keep(call, Call::Committing);
        self.propose(
            Command::Peer { request: Some(request), peering },
            Purpose::Act(call, answer.into()),
        );
    }
}

fn link_of(secret: &[u8]) -> Result<LinkId, &'static str> {
    (secret.len() == SECRET_BYTES)
        .then(|| LinkId(Sha256::digest(secret).into()))
        .ok_or("The token has no valid secret")
}
