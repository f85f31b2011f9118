//! From which pool, and on whose account, a job has the tokens of each feature.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use muster_ledger::AccountId;
use muster_model::requirement::Allotment;
use muster_model::{Attempt, Demand, JobSpec, Reservation, Resource, Tokens};

use super::{Asking, Draft, Farm, Need, PoolId, Rule, Tenure};
use crate::timeline::{Outlook, Row, Stock, Tally, Window};

/// The terms on which one job has, or would have, the tokens of one pool.
#[derive(Clone, Debug)]
pub(crate) struct Grant {
    pub(crate) pool: PoolId,
    /// `None` if the pool is not divided, or has no account for the job.
    pub(crate) account: Option<AccountId>,
    /// The job's reservation, if that has booked some. No account then stands in its way.
    pub(crate) booking: Option<Arc<Reservation>>,
    /// How long the attempt had run when the latest poll began. A `duration` goes by this, or a
    /// checkout at its very end would for a while be neither promised nor seen.
    run: Duration,
}

/// What a job is about to take of one pool.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Want {
    pub(crate) pool: PoolId,
    pub(crate) tokens: u64,
    /// How many it could have now.
    pub(crate) free: u64,
}

impl Want {
    pub(crate) fn is_short(&self) -> bool {
        self.free < self.tokens
    }
}

impl Farm {
    /// The features that any alternative names, with about as many tokens as it could ask for.
    pub(crate) fn features<'a>(&self, demand: &'a Demand) -> BTreeMap<&'a Resource, u64> {
        let allotments = demand.requirement.parts().flat_map(|part| &part.allotments);
        let mut features = BTreeMap::new();
        for it in allotments.filter(|it| !self.pools.of(&it.resource).is_empty()) {
            let tokens = Tokens::of(&it.resource, it.per.multiply(it.peak(), demand.min_slots));
            let most = features.entry(&it.resource).or_default();
            *most = u64::from(tokens).max(*most);
        }
        features
    }

    /// Those that a pending job would have.
    pub(super) fn offer_grants(&mut self, job: &JobSpec) -> Vec<Grant> {
        let features = self.features(&job.demand).into_iter();
        features.filter_map(|(feature, tokens)| self.offer_grant(job, feature, tokens)).collect()
    }

    /// Those that an attempt has.
    pub(super) fn grants(&mut self, job: &JobSpec, attempt: &Attempt) -> Vec<Grant> {
        let allotments = attempt.shares.iter().flat_map(|share| &share.allotments);
        let held = |allotment: &Allotment| {
            let pools = self.pools.of(&allotment.resource);
            let feature = &self.terms(*pools.first()?).feature;
            self.config().licences.pool_held(feature, &attempt.holdings).map(PoolId)
        };
        let pools: BTreeSet<_> = allotments.filter_map(held).collect();
        let is_within = matches!(self.calendar.tenure(job), Tenure::Within);
        let grant = |pool| {
            let as_of = self.pools.get(pool).supply.as_of;
            let run = match self.terms(pool).is_served() {
                true => as_of.map_or(Duration::ZERO, |as_of| {
                    attempt.run_time(as_of).saturating_sub(attempt.run_before_recall)
                }),
                false => attempt.run_time(self.now.elapsed),
            };
            let grant = self.grant(job, pool);
            Grant { run, booking: grant.booking.filter(|_| is_within), ..grant }
        };
        pools.into_iter().map(grant).collect()
    }

    pub(super) fn grant(&mut self, job: &JobSpec, pool: PoolId) -> Grant {
        let feature = &self.terms(pool).feature;
        let has_booked = |it: &&Arc<Reservation>| {
            it.tokens.contains_key(feature) && self.pools.named(feature)[0] == pool
        };
        let booking = self.calendar.reservation(job).filter(has_booked).cloned();
        let project = job.extras().licence_project.as_ref();
        let account = self.pools.get_mut(pool).accounts.open(project, &job.user);
        Grant { pool, account, booking, run: Duration::ZERO }
    }

    /// The first pool that has the tokens free, else the first in which the job owns them.
    fn offer_grant(&mut self, job: &JobSpec, feature: &Resource, tokens: u64) -> Option<Grant> {
        let pools = self.pools.of(feature).to_vec();
        let mut grants: Vec<_> = pools.into_iter().map(|pool| self.grant(job, pool)).collect();
        if grants.len() == 1 || grants[0].booking.is_some() {
            return Some(grants.swap_remove(0));
        }
        grants.into_iter().min_by_key(|grant| {
            let rows: Vec<_> = self.token_stocks(grant, Outlook::Now).collect();
            let is_taken =
                |(stock, size): &(Stock, u64)| self.taken(stock, &Window::PRESENT) + tokens > *size;
            let owns =
                grant.account.is_some_and(|it| self.division(grant.pool).entitles(it, tokens));
            let is_short = rows.iter().any(is_taken);
            (rows.iter().any(|(_, size)| *size < tokens), is_short, is_short && !owns)
        })
    }

    /// What `allotment` needs, if it is of a feature.
    pub(super) fn token_needs<'a>(
        &'a self,
        asking: Asking<'a>,
        allotment: &'a Allotment,
    ) -> impl Iterator<Item = Need> + 'a {
        let is_for_it = |it: &&Grant| self.pools.of(&allotment.resource).contains(&it.pool);
        asking.asker.grants.iter().find(is_for_it).into_iter().flat_map(move |grant| {
            let amount = Tokens::of(&allotment.resource, allotment.after(grant.run).0).into();
            let rule = Rule::For(allotment.per);
            let stocks = self.token_stocks(grant, asking.outlook);
            stocks.map(move |(stock, capacity)| Need { stock, capacity, amount, rule })
        })
    }

    /// The stocks in which each token of `grant` counts, with their sizes.
    pub(super) fn token_stocks<'a>(
        &'a self,
        grant: &'a Grant,
        outlook: Outlook,
    ) -> impl Iterator<Item = (Stock, u64)> + 'a {
        let (pool, size) = (self.pools.get(grant.pool), self.pool_size(grant.pool, outlook));
        let is_barred = grant.account.is_none() && !pool.accounts.is_empty();
        let side = match &grant.booking {
            Some(booking) => {
                let booked = booking.tokens[&self.terms(grant.pool).feature];
                Some((Tally::Booked(booking.name.clone()), booked.into()))
            }
            None if is_barred => Some((Tally::Barred, 0)),
            None => pool.is_booked.then_some((Tally::Unbooked, size)),
        };
        let accounts = grant.account.into_iter().flat_map(|it| pool.accounts.lineage(it));
        let accounts = accounts.map(move |account| {
            let elsewhere = if outlook == Outlook::Ever { 0 } else { pool.held_elsewhere(account) };
            let limit = pool.accounts[account].limit.filter(|_| grant.booking.is_none());
            (
                Tally::Account(account),
                limit.map_or(u64::MAX, |it| u64::from(it).saturating_sub(elsewhere)),
            )
        });
        let all = (Tally::All, size.saturating_sub(self.kept_from(grant, outlook)));
        let tallies = side.into_iter().chain(accounts).chain([all]);
        tallies.map(|(tally, size)| (Stock::tokens(grant.pool, tally), size))
    }

    /// What `draft` takes of each pool.
    pub(crate) fn wants(&self, draft: &Draft, window: &Window) -> Vec<Want> {
        let mut wants = BTreeMap::new();
        for (stock, drawn) in &draft.drawn {
            let Row::Tokens(pool, _) = stock.row else { continue };
            let free = drawn.capacity.saturating_sub(self.taken(stock, window));
            let want = wants.entry(pool).or_insert(Want { pool, tokens: drawn.amount, free });
            want.free = want.free.min(free);
        }
        wants.into_values().collect()
    }

    fn pool_size(&self, id: PoolId, outlook: Outlook) -> u64 {
        let (terms, supply) = (self.terms(id), self.pools.get(id).supply);
        match outlook {
            Outlook::Ever if terms.is_served() && supply.as_of.is_none() => u64::MAX,
            Outlook::Ever if self.pools.get(id).quota.is_some() => supply.issued.into(),
            Outlook::Ever => terms.portion.of(supply.issued).into(),
            _ => supply.tokens.into(),
        }
    }

    /// The non-shared tokens of others that are not in use.
    fn kept_from(&self, grant: &Grant, outlook: Outlook) -> u64 {
        let pool = self.pools.get(grant.pool);
        let is_lent = pool.quota.as_ref().is_some_and(|quota| !quota.is_keeper);
        if !pool.has_non_shared || grant.booking.is_some() || is_lent {
            return 0;
        }
        pool.accounts.kept_from(grant.account, |account| match outlook {
            Outlook::Now | Outlook::Resuming => {
                self.timeline.held(&Stock::tokens(grant.pool, Tally::Account(account)))
                    + pool.held_elsewhere(account)
            }
            Outlook::At(_) | Outlook::Drained | Outlook::Ever => 0,
        })
    }
}
