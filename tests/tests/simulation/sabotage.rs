//! Takes a safeguard away, from outside the daemons' code, to show that the witness would notice.

use muster_model::Term;
use muster_state::{Command, Decision, Entry, store};

use crate::site::Cluster;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sabotage {
    /// A disk says that it has synced, and writes in its own time.
    Fsync,
    /// The starts in a deposed leader's last plan turn up under its successors' terms.
    TermCheck,
    /// A command picks a new id for each retry.
    RequestIds,
}

pub struct Saboteur {
    sabotage: Option<Sabotage>,
    /// Of each cluster: the latest plan of the latest term, and those of the terms before.
    latest: [(Term, Vec<Decision>); 2],
    deposed: [Vec<Decision>; 2],
}

impl Sabotage {
    pub fn named(name: &str) -> Self {
        match name {
            "fsync" => Self::Fsync,
            "term-check" => Self::TermCheck,
            "request-ids" => Self::RequestIds,
            _ => panic!("WITHOUT is fsync, term-check or request-ids, not {name}"),
        }
    }
}

impl Saboteur {
    pub fn new(sabotage: Option<Sabotage>) -> Self {
        Self { sabotage, latest: Default::default(), deposed: Default::default() }
    }

    pub fn removes(&self, safeguard: Sabotage) -> bool {
        self.sabotage == Some(safeguard)
    }

    /// What reaches Raft of an entry that a leader proposes. A leader expects to apply only entries
    /// of its own, so the stale plan rides in a fresh one.
    pub fn tamper(&mut self, cluster: Cluster, data: Vec<u8>) -> Vec<u8> {
        if !self.removes(Sabotage::TermCheck) {
            return data;
        }
        let mut entry: Entry = store::decode(&data).unwrap();
        let Command::Plan(plan) = &mut entry.command else { return data };
        let (latest, deposed) =
            (&mut self.latest[cluster as usize], &mut self.deposed[cluster as usize]);
        let (term, decisions) = std::mem::replace(latest, (plan.term, plan.decisions.clone()));
        if term != plan.term {
            // A suspension that came with every plan would undo each resumption, without end.
            deposed.extend(decisions.into_iter().filter(|it| matches!(it, Decision::Start(_))));
        }
        plan.decisions.extend(deposed.iter().cloned());
        store::encode(&entry)
    }
}
