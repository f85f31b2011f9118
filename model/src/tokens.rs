//! Licence tokens, as attempts hold them and as the journal records their use.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::{Amount, Attempt, DomainName, Elapsed, ProjectName, Resource, ResourceName, Tokens};

/// The pool from which an attempt has a feature. Its allotments say how many tokens.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Holding {
    /// The feature.
    pub feature: ResourceName,
    /// The pool's first domain.
    pub domain: DomainName,
}

/// That a suspended attempt is to give its tokens back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recall {
    /// Since when.
    pub since: Elapsed,
    /// Set once a poll has begun after it stopped. From then on it holds only what polls show.
    pub is_released: bool,
}

/// How one pool was used at one moment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PoolUse {
    /// Which.
    pub pool: Holding,
    /// What its servers have.
    pub issued: Tokens,
    /// What is checked out by no job.
    pub outside: Tokens,
    /// By all jobs.
    pub total: TokenUse,
    /// By each project or user that has or wants any.
    pub accounts: Vec<(ProjectName, TokenUse)>,
}

/// The tokens of some jobs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TokenUse {
    /// `INUSE`.
    pub checked_out: Tokens,
    /// `RESERVE`: promised, and not checked out.
    pub promised: Tokens,
    /// `OVER`: the part of what is checked out that no `rusage` asked for.
    pub undeclared: Tokens,
    /// `DEMAND`: what jobs that are ready or suspended wait for.
    pub wanted: Tokens,
}

impl Tokens {
    /// What `amount` of `feature` in a `rusage` comes to. A part of a token takes all of it.
    pub fn of(feature: &Resource, amount: Amount) -> Self {
        Self(feature.value(amount).ceil() as u32)
    }
}

impl Attempt {
    /// The most tokens of `feature` that its `rusage` asks for.
    pub fn declared(&self, feature: &ResourceName) -> Tokens {
        let feature = Resource::Site(feature.clone());
        self.shares.iter().map(|share| Tokens::of(&feature, share.allotted(&feature))).sum()
    }
}

impl AddAssign for TokenUse {
    fn add_assign(&mut self, other: Self) {
        self.checked_out += other.checked_out;
        self.promised += other.promised;
        self.undeclared += other.undeclared;
        self.wanted += other.wanted;
    }
}

impl fmt::Display for Tokens {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl From<Tokens> for u64 {
    fn from(tokens: Tokens) -> Self {
        tokens.0.into()
    }
}
