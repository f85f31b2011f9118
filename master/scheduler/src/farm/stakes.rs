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

    /// Whether a victim may only seem to have kept its licences. With no process ids a new leader can
    /// take its preemptor's checkout for its own, and the pool then looks overdrawn by a promise.
    pub(crate) fn doubts_tokens_of(&self, tenant: &Tenant) -> bool {
        let is_in_doubt = |id: PoolId| {
            let pool = self.pools.get(id);
            let mut stakes = pool.tenants.iter().filter_map(|it| self.tenants.all[it].stake(id));
            self.timeline.held(&Stock::tokens(id, Tally::All)) > u64::from(pool.supply.tokens)
                && stakes.any(|stake| stake.tokens > u64::from(stake.seen.tokens))
        };
        tenant.attempt.recall.is_some_and(|recall| recall.is_released)
            && (tenant.stakes.iter())
                .any(|stake| is_in_doubt(stake.grant.pool) || self.awaits_twin(tenant, stake))
    }

    /// Whether the checkouts of `stake` may be those of a victim that ran beside it, and seems to
    /// have none. Once that has resumed with tokens of its own, both are counted. It is not awaited
    /// if only the tokens that victims have kept could let it.
    fn awaits_twin(&self, tenant: &Tenant, stake: &Stake) -> bool {
        let (id, pool) = (stake.grant.pool, self.pools.get(stake.grant.pool));
        let victims = || {
            let all = pool.recalled.iter().map(|it| &self.tenants.all[it]);
            all.filter_map(|it| Some((it, it.stake(id)?)))
        };
        let is_twin = |(other, theirs): (&Tenant, &Stake)| {
            let whole = pool.quota.as_ref().map_or(pool.supply.tokens, |quota| quota.whole);
            other.spec.user == tenant.spec.user
                && other.hosts.iter().any(|host| tenant.hosts.contains(host))
                && other.attempt.recall.is_some_and(|it| it.since > tenant.attempt.started.elapsed)
                && theirs.tokens == 0
                && victims().map(|(_, it)| it.tokens).sum::<u64>() + theirs.asked <= whole.into()
        };
        stake.seen.is_guess && victims().any(is_twin)
    }

    /// Why the tokens of `stake` cannot be recalled now, if they cannot.
    pub(crate) fn exemption(&self, tenant: &Tenant, stake: &Stake) -> Option<&'static str> {
        let (attempt, terms) = (&tenant.attempt, self.terms(stake.grant.pool));
        let any = |holds: &dyn Fn(&Stake) -> bool| tenant.stakes.iter().any(holds);
        // It would resume with what it declared, and then check out more than is free.
        let is_overdrawn = !self.config().licences.eviction.requeues
            && any(&|it| it.seen.tokens > attempt.declared(&self.terms(it.grant.pool).feature));
        let is_only_promised = terms.is_served() && u64::from(stake.seen.tokens) == 0;
        let exemptions = [
            (attempt.withholds_tokens, "it did not give its licences back when it was asked"),
            (attempt.recall.is_some(), "they have been recalled already"),
            (attempt.never_suspends, "it was started with brun -f"),
            (attempt.declared(&terms.feature).0 == 0, "it did not declare them"),
            (is_overdrawn, "it has checked out more than it declared"),
            (is_only_promised && !terms.recall.takes_promised, "it has not checked out yet"),
            (self.grace_end(attempt, stake).is_some(), "LM_REMOVE_INTERVAL has not passed"),
            (any(&|it| it.grant.booking.is_some()), "it runs in an advance reservation"),
            (any(&|it| self.pools.get(it.grant.pool).supply.is_blind), "no licence server answers"),
        ];
        exemptions.into_iter().find_map(|(applies, why)| applies.then_some(why))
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
