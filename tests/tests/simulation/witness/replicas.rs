//! Every master of a cluster has the same log and the same journal, and a term has one leader.

use std::collections::BTreeMap;

use muster_model::{ElementId, JobId};
use muster_replication::{Committed, LogIndex, Membership};
use muster_state::store::{self, Write, keys};
use muster_state::{Command, Entry};

use super::attempts::AttemptKey;
use super::{Promise, Witness};
use crate::packet::Node;
use crate::site::{Cluster, Edition};
use crate::users::Tag;

/// One cluster's history, each part as the first master to reach it had it.
#[derive(Default)]
pub(super) struct Chronicle {
    log: BTreeMap<u64, Committed>,
    /// The records as they are stored.
    pub(super) journal: Vec<Vec<u8>>,
    /// By the version that each follows.
    pub(super) proposed_editions: BTreeMap<u64, Edition>,
    pub(super) edition: Option<Edition>,
    /// With its index at home, if it is a guest.
    pub(super) jobs: BTreeMap<JobId, (Tag, Option<u32>)>,
    /// The attempts on this cluster's hosts that have not been accounted.
    pub(super) open: BTreeMap<ElementId, AttemptKey>,
    leaders: BTreeMap<u64, Node>,
    memberships: BTreeMap<LogIndex, Membership>,
}

impl Witness {
    pub fn elected(&mut self, master: Node, term: u64) {
        let cluster = master.cluster().expect("a master has a cluster");
        let leaders = &mut self.chronicles[cluster as usize].leaders;
        self.tally.note_if(!leaders.is_empty(), "failover");
        if let Some(other) = leaders.insert(term, master) {
            self.breach(Promise::ReplicasAgree, format!("{other:?} and {master:?} led in {term}"));
        }
    }

    pub fn adopted(&mut self, cluster: Cluster, membership: &Membership) {
        let grows = self.membership(cluster).is_some_and(|latest| {
            latest.index < membership.index && latest.voters.len() < membership.voters.len()
        });
        self.tally.note_if(grows, "master promoted");
        let memberships = &mut self.chronicles[cluster as usize].memberships;
        let is_same =
            memberships.entry(membership.index).or_insert(membership.clone()) == membership;
        self.require(is_same, Promise::ReplicasAgree, || {
            format!("{cluster:?} has two memberships as entry {}", membership.index.0)
        });
    }

    /// The latest that any master has adopted, if the founders have changed.
    pub fn membership(&self, cluster: Cluster) -> Option<&Membership> {
        self.chronicles[cluster as usize].memberships.values().next_back()
    }

    pub fn committed(&mut self, cluster: Cluster, entries: &[Committed]) {
        for entry in entries {
            let (chronicle, index) = (&mut self.chronicles[cluster as usize], entry.index.0);
            match chronicle.log.get(&index).map(|known| known == entry) {
                Some(is_same) => self.require(is_same, Promise::ReplicasAgree, || {
                    format!("{cluster:?} has committed two entries as number {index}")
                }),
                None => chronicle.learn(cluster, entry),
            }
        }
    }

    pub fn saved(&mut self, cluster: Cluster, writes: &[Write]) {
        for write in writes {
            let Write::Put(key, value) = write else { continue };
            if !keys::JOURNAL.contains(&&key[..]) {
                continue;
            }
            let number = u64::from_be_bytes(*key.last_chunk().expect("it ends with the number"));
            let journal = &mut self.chronicles[cluster as usize].journal;
            match journal.get(number as usize - 1).map(|known| known == value) {
                Some(is_same) => self.require(is_same, Promise::ReplicasAgree, || {
                    format!("the journal of {cluster:?} has two records with the number {number}")
                }),
                None => {
                    journal.push(value.clone());
                    self.journalled(cluster, store::decode(value).unwrap());
                }
            }
        }
    }
}

impl Chronicle {
    fn learn(&mut self, cluster: Cluster, committed: &Committed) {
        self.log.insert(committed.index.0, committed.clone());
        // A change of the membership has no data.
        if let Ok(Entry { command: Command::Configure { replaces, configuration, .. }, .. }) =
            store::decode(&committed.data)
        {
            let edition = cluster.edition(&configuration).expect("it was read from the files");
            self.proposed_editions.entry(replaces.0).or_insert(edition);
        }
    }
}
