//! The leader's side of adding and removing replicas, and of handing over.

use std::collections::BTreeMap;

use raft::eraftpb::Entry;
use raft::{INVALID_ID, StateRole};

use super::{Driver, Output};
use crate::membership::Step;
use crate::{Change, Error, Membership, Refusal, ReplicaId};

impl Driver {
    /// The replicas, as far as this one has applied the log.
    pub fn membership(&self) -> Membership {
        let mut membership = self.node.store().membership.clone();
        let given = self.given_addresses.iter().filter(|(replica, _)| membership.has(**replica));
        let given: Vec<_> = given.map(|(replica, address)| (*replica, address.clone())).collect();
        membership.addresses.extend(given);
        membership
    }

    /// Has these addresses count in place of the logged ones. The next change logs them.
    pub fn give_addresses(&mut self, addresses: BTreeMap<ReplicaId, String>) {
        self.given_addresses = addresses;
    }

    /// Begins `change`, and returns the membership that it leads to. It is in force only after an
    /// [`Output::Membership`] that says so, and a hand-over only after [`Output::Deposed`].
    pub fn change(&mut self, change: Change) -> Result<Membership, Refusal> {
        self.check_idle()?;
        let membership = self.membership();
        let step = match change {
            Change::Add(address) if self.awaits_learner_at(&address) => return Ok(membership),
            Change::Add(address) => membership.add(address)?,
            Change::Remove(replica) if replica == self.replica() => {
                return Err(Refusal::Leads(replica));
            }
            Change::Remove(replica) => membership.remove(replica, |it| self.answers(it))?,
            Change::HandOver(successor) => {
                return self.hand_over_to(successor).map(|()| membership);
            }
        };
        self.take(&step);
        Ok(step.after)
    }

    /// A learner that has all that was committed a tick ago keeps up well enough to vote.
    pub(super) fn promote_learners(&mut self) {
        let committed = self.node.raft.raft_log.committed;
        let needed = std::mem::replace(&mut self.committed_at_tick, committed);
        let membership = &self.node.store().membership;
        let needed = needed.max(membership.index.0);
        let is_ready = |learner: &_| self.answers(*learner) && self.matched(*learner) >= needed;
        if let Some(learner) = membership.learners.iter().copied().find(is_ready)
            && self.check_idle().is_ok()
        {
            self.take(&self.membership().promote(learner));
        }
    }

    /// The stored membership is ahead of the records after a restart, and on a new replica.
    pub(super) fn apply_change(
        &mut self,
        entry: &Entry,
        emit: &mut impl FnMut(Output),
    ) -> Result<(), Error> {
        let (change, after) = Membership::in_entry(entry)?;
        if after.index > self.node.store().membership.index {
            self.node.apply_conf_change(&change)?;
            tracing::info!(voters = ?after.voters, learners = ?after.learners, "the masters changed");
            self.node.mut_store().adopt(after)?;
            emit(Output::Membership(self.membership()));
        }
        Ok(())
    }

    /// It was elected with its own removal in its log, and raft-rs would let it lead on. It must go
    /// on answering, since a replica that has not heard of the removal may need its vote.
    pub(super) fn step_down_if_removed(&mut self) {
        let raft = &mut self.node.raft;
        if raft.state == StateRole::Leader && !raft.store().membership.has(ReplicaId(raft.id)) {
            raft.become_follower(raft.term, INVALID_ID);
        }
    }

    /// raft-rs would drop a second change without a word.
    fn check_idle(&self) -> Result<(), Refusal> {
        if !self.leads_in(self.node.raft.term) {
            return Err(Refusal::NotLeader);
        }
        let is_busy = self.node.raft.has_pending_conf() || self.node.raft.lead_transferee.is_some();
        if is_busy { Err(Refusal::Busy) } else { Ok(()) }
    }

    fn take(&mut self, step: &Step) {
        let proposed = self.node.propose_conf_change(Vec::new(), step.conf_change());
        proposed.expect("an idle leader takes any change");
    }

    fn hand_over_to(&mut self, successor: Option<ReplicaId>) -> Result<(), Refusal> {
        let Membership { voters, learners, .. } = &self.node.store().membership;
        let mut fit = voters.iter().copied().filter(|voter| self.answers(*voter));
        let successor = match successor {
            Some(named) if fit.any(|voter| voter == named) => named,
            Some(named) if voters.contains(&named) || learners.contains(&named) => {
                return Err(Refusal::Unfit(named));
            }
            Some(named) => return Err(Refusal::Unknown(named)),
            None => {
                let others = fit.filter(|voter| *voter != self.replica());
                others.max_by_key(|voter| self.matched(*voter)).ok_or(Refusal::Alone)?
            }
        };
        self.node.transfer_leader(successor.0);
        Ok(())
    }

    /// Whether an addition was made before, and its replica has stored nothing yet.
    fn awaits_learner_at(&self, address: &str) -> bool {
        let membership = self.membership();
        let found = membership.at(address);
        found.is_some_and(|it| membership.learners.contains(&it) && self.matched(it) == 0)
    }

    fn answers(&self, replica: ReplicaId) -> bool {
        let is_recent = |heard: &usize| self.ticks - heard < self.settings.election_ticks.start;
        replica == self.replica() || self.heard.get(&replica).is_some_and(is_recent)
    }

    fn matched(&self, replica: ReplicaId) -> u64 {
        self.node.raft.prs().get(replica.0).map_or(0, |progress| progress.matched)
    }
}
