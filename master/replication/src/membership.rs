//! Who the replicas are, and the rules by which that changes.

use std::collections::{BTreeMap, BTreeSet};

use protobuf::Message as _;
use raft::eraftpb::{ConfChange, ConfChangeType, ConfState, Entry};
use serde::{Deserialize, Serialize};

use crate::{Error, LogIndex, ReplicaId};

/// Five, and room to add before removing.
const MOST_REPLICAS: usize = 7;

/// The replicas of a cluster. It changes by one replica at a time, so any majority before a change
/// overlaps any majority after it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Membership {
    /// The entry that made it: 0 for the founders.
    pub index: LogIndex,
    /// Those that count towards a majority.
    pub voters: BTreeSet<ReplicaId>,
    /// Those that are still catching up. The leader makes each a voter when it has.
    pub learners: BTreeSet<ReplicaId>,
    /// Where each listens. The founders' are unknown until the first change.
    pub addresses: BTreeMap<ReplicaId, String>,
    /// The highest id that there has been, so that none is given twice.
    pub highest: ReplicaId,
}

/// What an administrator can ask of the leader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Adds a learner at this address, under a new id.
    Add(String),
    /// Removes a replica for good.
    Remove(ReplicaId),
    /// Has this voter lead, or whichever is furthest.
    HandOver(Option<ReplicaId>),
}

/// Why a [`Change`] was not begun.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Refusal {
    #[error("this master does not lead")]
    NotLeader,
    #[error("another change of the masters is under way")]
    Busy,
    #[error("the cluster has no master {}", .0.0)]
    Unknown(ReplicaId),
    #[error("master {} has that address; remove it first", .0.0)]
    AddressTaken(ReplicaId),
    #[error("a cluster has at most {MOST_REPLICAS} masters")]
    TooMany,
    #[error("master {} leads; another must lead before it can be removed", .0.0)]
    Leads(ReplicaId),
    #[error("too few of the other masters answer to make a majority without master {}", .0.0)]
    Needed(ReplicaId),
    #[error("master {} does not answer, or is still catching up", .0.0)]
    Unfit(ReplicaId),
    #[error("no other master answers")]
    Alone,
}

/// One change as Raft takes it, with the membership that it leads to.
pub(crate) struct Step {
    kind: ConfChangeType,
    replica: ReplicaId,
    pub(crate) after: Membership,
}

impl Membership {
    pub(crate) fn of_founders(voters: impl IntoIterator<Item = ReplicaId>) -> Self {
        let voters = BTreeSet::from_iter(voters);
        Self { highest: voters.last().copied().unwrap_or_default(), voters, ..Self::default() }
    }

    /// Voters and learners alike.
    pub fn replicas(&self) -> impl Iterator<Item = ReplicaId> {
        self.voters.union(&self.learners).copied()
    }

    /// Whether `replica` is a voter or a learner.
    pub fn has(&self, replica: ReplicaId) -> bool {
        self.voters.contains(&replica) || self.learners.contains(&replica)
    }

    pub(crate) fn at(&self, address: &str) -> Option<ReplicaId> {
        self.addresses.iter().find(|(_, known)| *known == address).map(|(replica, _)| *replica)
    }

    pub(crate) fn add(&self, address: String) -> Result<Step, Refusal> {
        if let Some(replica) = self.at(&address) {
            return Err(Refusal::AddressTaken(replica));
        }
        if self.replicas().count() >= MOST_REPLICAS {
            return Err(Refusal::TooMany);
        }
        let (replica, mut after) = (ReplicaId(self.highest.0 + 1), self.clone());
        after.highest = replica;
        after.learners.insert(replica);
        after.addresses.insert(replica, address);
        Ok(Step { kind: ConfChangeType::AddLearnerNode, replica, after })
    }

    pub(crate) fn promote(&self, replica: ReplicaId) -> Step {
        let mut after = self.clone();
        after.learners.remove(&replica);
        after.voters.insert(replica);
        Step { kind: ConfChangeType::AddNode, replica, after }
    }

    pub(crate) fn remove(
        &self,
        replica: ReplicaId,
        answers: impl Fn(ReplicaId) -> bool,
    ) -> Result<Step, Refusal> {
        if !self.has(replica) {
            return Err(Refusal::Unknown(replica));
        }
        let mut after = self.clone();
        after.voters.remove(&replica);
        after.learners.remove(&replica);
        after.addresses.remove(&replica);
        if 2 * after.voters.iter().filter(|voter| answers(**voter)).count() <= after.voters.len() {
            return Err(Refusal::Needed(replica));
        }
        Ok(Step { kind: ConfChangeType::RemoveNode, replica, after })
    }

    pub(crate) fn conf_state(&self) -> ConfState {
        ConfState::from((self.voters.iter().map(|it| it.0), self.learners.iter().map(|it| it.0)))
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        rmp_serde::to_vec_named(self).expect("plain data can be encoded")
    }

    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, Error> {
        rmp_serde::from_slice(bytes).map_err(Error::damaged)
    }

    /// The change in `entry`, and what it leads to.
    pub(crate) fn in_entry(entry: &Entry) -> Result<(ConfChange, Self), Error> {
        let change = ConfChange::parse_from_bytes(&entry.data).map_err(Error::damaged)?;
        let after = Self { index: LogIndex(entry.index), ..Self::decode(&change.context)? };
        Ok((change, after))
    }
}

impl Step {
    pub(crate) fn conf_change(&self) -> ConfChange {
        let (change_type, node_id) = (self.kind, self.replica.0);
        ConfChange {
            change_type,
            node_id,
            context: self.after.encode().into(),
            ..Default::default()
        }
    }
}
