//! This cluster's part of a pool that it shares with others.

use std::collections::BTreeMap;

use muster_model::{ProjectName, Tokens};

/// It takes the place of the fixed part that the files would give.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quota {
    /// The most that its jobs may hold.
    pub tokens: Tokens,
    /// What all the clusters have between them.
    pub whole: Tokens,
    /// What each account holds in the others.
    pub elsewhere: BTreeMap<ProjectName, Tokens>,
    /// Set if owners elsewhere wait: borrowers are preempted until no more than this is held.
    pub ceiling: Option<Tokens>,
    /// Whether it keeps the pool, and so sets the non-shared tokens aside.
    pub is_keeper: bool,
}
