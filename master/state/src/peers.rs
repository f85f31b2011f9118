//! The clusters that this one is linked with.

use std::collections::BTreeMap;

use muster_model::{
    ClusterName, Destination, Elapsed, ElementId, HandoffNumber, Holding, Job, KeyFingerprint,
    LinkId, Order, Place, Timestamp,
};
use muster_multicluster::{Guest, Incoming, Loan, Outgoing};
use serde::{Deserialize, Serialize};

use crate::Submit;

/// The peers, and the invitations that are open.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Peers {
    pub(crate) all: BTreeMap<ClusterName, Peer>,
    /// Each with when it expires.
    pub(crate) invitations: BTreeMap<LinkId, Elapsed>,
}

/// One peer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Peer {
    /// Who it is, and where.
    pub contact: Contact,
    /// The elements that it has been handed.
    pub outgoing: Outgoing,
    /// Those that it has handed over.
    pub incoming: Incoming,
    /// The tokens that it has been lent, and has lent.
    pub loans: Loans,
}

/// How a peer is reached and known.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contact {
    /// Hand-offs are numbered within this, so a later link to the same cluster begins afresh.
    pub link: LinkId,
    /// The key of its certificate authority.
    pub authority: KeyFingerprint,
    /// Those of its masters.
    pub addresses: Vec<String>,
}

/// The loans between this cluster and one peer, by pool.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Loans {
    /// To the peer.
    pub lent: BTreeMap<Holding, Loan>,
    /// From it.
    pub borrowed: BTreeMap<Holding, Loan>,
}

/// A change to who the peers are.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(missing_docs, reason = "the fields are those of a peer")]
pub enum Peering {
    /// Lets whoever has the secret of this link join, once.
    Invite { link: LinkId, until: Elapsed },
    /// Adds a peer, or gives it other addresses. If it `is_invited`, that uses the invitation up.
    Join { name: ClusterName, contact: Contact, is_invited: bool },
    /// Ends a link. Unless it `gives_up`, nothing may be open on it.
    Part { name: ClusterName, gives_up: bool },
}

/// One thing that a peer has asked of this cluster.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(missing_docs, reason = "the fields are those of a job and of a hand-off")]
pub enum Arrival {
    /// To run this job.
    Admitted { submit: Submit, submitted: Timestamp, place: Place },
    /// To run one that is not admitted.
    Refused,
    /// To do this to it.
    Orders { orders: Vec<Order>, recalls: bool },
    /// To forget it, since the peer has logged its end.
    Settled,
}

/// What the broker has decided. It takes the place of a plan, since it counts on what is free.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Brokerage {
    /// The pending elements that go, in order.
    pub forwards: Vec<(ElementId, Destination)>,
    /// Those that are to come back.
    pub recalls: Vec<(ClusterName, HandoffNumber)>,
    /// The loans that change.
    pub loans: Vec<(ClusterName, Holding, Loan)>,
}

impl Peers {
    /// The peer of that name.
    pub fn get(&self, name: &ClusterName) -> Option<&Peer> {
        self.all.get(name)
    }

    /// By name.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&ClusterName, &Peer)> {
        self.all.iter()
    }

    /// The invitations that have not expired by `now`.
    pub fn invitations(&self, now: Elapsed) -> impl Iterator<Item = LinkId> {
        self.invitations.iter().filter(move |(_, until)| now < **until).map(|(link, _)| *link)
    }

    /// Set while the origin of `job` has yet to log its end.
    pub fn guest(&self, job: &Job) -> Option<&Guest> {
        let home = job.spec.extras().home.as_ref()?;
        self.get(&home.cluster)?.incoming.guests.get(&home.number).filter(|it| it.job == job.id)
    }
}

impl Peer {
    /// Whether the link can end with no job lost or doubled, and no token promised twice.
    pub fn is_idle(&self) -> bool {
        let mut loans = self.loans.lent.values().chain(self.loans.borrowed.values());
        self.outgoing.open.is_empty()
            && self.incoming.guests.is_empty()
            && loans.all(|loan| loan.bound.0 == 0)
    }
}

impl Brokerage {
    /// Whether it would change nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
