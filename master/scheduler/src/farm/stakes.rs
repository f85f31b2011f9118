//! The tokens that an attempt holds: the greater of what it was promised and what it checked out.

use muster_model::{Attempt, Elapsed, ElementId, JobSpec};

use super::pools::Seen;
use super::{Asker, Draft, Farm, Grant, PoolId, Tenant};
use crate::timeline::{Claim, Outlook, Stock, Tally};

/// One attempt's part in one pool.
#[derive(Clone, Debug)]
pub(crate) struct Stake {
    pub(crate) grant: Grant,
    /// What its `rusage` still asks for.
    pub(crate) asked: u64,
    /// What it holds.
    pub(crate) tokens: u64,
    pub(crate) seen: Seen,
}

impl Tenant {
    pub(crate) fn stake(&self, pool: PoolId) -> Option<&Stake> {
        self.stakes.iter().find(|stake| stake.grant.pool == pool)
    }

    /// Whether its tokens are recalled, and are still expected to come back.
    pub(crate) fn is_giving_back(&self) -> bool {
        let holds = || self.stakes.iter().any(|stake| stake.tokens > 0);
        self.attempt.recall.is_some_and(|recall| !recall.is_released || holds())
            && !self.attempt.withholds_tokens
    }

    /// Whether a poll could change what it holds, even one that shows nothing new.
    pub(super) fn waits_for_polls(&self) -> bool {
        let mut allotments = self.attempt.shares.iter().flat_map(|share| &share.allotments);
        let is_timed = allotments.any(|it| it.phases[0].duration.is_some());
        self.is_giving_back() || (is_timed && self.stakes.iter().any(|stake| stake.asked > 0))
    }
}

impl Farm {
    /// `running` is what the attempt draws on while it runs.
    pub(super) fn stakes(
        &mut self,
        element: ElementId,
        (spec, attempt): (&JobSpec, &Attempt),
        asker: &Asker,
        running: &Draft,
    ) -> Vec<Stake> {
        let mut grants = asker.grants.clone();
        for pool in self.pools.drawn_on_by(element).collect::<Vec<_>>() {
            if grants.iter().all(|grant| grant.pool != pool) {
                grants.push(self.grant(spec, pool));
            }
        }
        let is_released = attempt.recall.is_some_and(|recall| recall.is_released);
        let stake = |grant: Grant| {
            let asked = running.amount(&Stock::tokens(grant.pool, Tally::All));
            let seen = self.pools.seen(element, grant.pool);
            let tokens = u64::from(seen.tokens).max(if is_released { 0 } else { asked });
            Stake { grant, asked, tokens, seen }
        };
        grants.into_iter().map(stake).collect()
    }

    pub(super) fn token_claims<'a>(&'a self, stakes: &'a [Stake]) -> impl Iterator<Item = Claim> {
        stakes.iter().filter(|stake| stake.tokens > 0).flat_map(|stake| {
            let stocks = self.token_stocks(&stake.grant, Outlook::Now);
            stocks.map(|(stock, _)| Claim { stock, amount: stake.tokens, is_lent: false })
        })
    }

    /// Until when a fresh checkout spares its attempt from a recall.
    pub(crate) fn grace_end(&self, attempt: &Attempt, stake: &Stake) -> Option<Elapsed> {
        let since = stake.seen.since.max(attempt.started.elapsed);
        let end = since + self.terms(stake.grant.pool).recall.grace;
        (u64::from(stake.seen.tokens) > 0 && end > self.now.elapsed).then_some(end)
    }

    /// When a recall is given up. A new leader has to find out how it stands, so it counts anew.
    pub(crate) fn recall_deadline(&self, attempt: &Attempt, stakes: &[Stake]) -> Option<Elapsed> {
        let terms = stakes.iter().map(|stake| self.terms(stake.grant.pool).recall);
        let patience = terms.map(|it| it.timeout.max(it.removal.unwrap_or_default())).max();
        Some(attempt.recall?.since.max(self.pools.opened) + patience.unwrap_or_default())
    }

    /// When time alone next changes whether its tokens can be taken.
    pub(super) fn token_review(&self, attempt: &Attempt, stakes: &[Stake]) -> Option<Elapsed> {
        let graces = stakes.iter().filter_map(|stake| self.grace_end(attempt, stake));
        let deadline = self.recall_deadline(attempt, stakes).filter(|it| *it > self.now.elapsed);
        graces.chain(deadline).min()
    }
}
