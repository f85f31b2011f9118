//! Who goes first when jobs contend for licence tokens.
//!
//! A job that is about to take a free token first lends its turn to whoever has a better claim to
//! it: owners, then jobs that were suspended for tokens, then accounts that are behind in their
//! share. It gets the turn back once they have had theirs or cannot run. So no token lies idle for
//! the sake of a share, and jobs that want none keep their place in the order.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use muster_ledger::{AccountId, Division};
use muster_model::{ElementId, QueueConfig};

use super::{Buckets, Order};
use crate::farm::{Farm, Grant, PoolId, Want};

/// Those who may yet be lent a turn in this pass.
#[derive(Debug, Default)]
pub(crate) struct Contest {
    /// The pending jobs of each account, in their own order.
    pub(crate) lines: BTreeMap<(PoolId, AccountId), Order>,
    /// Highest queue and oldest first.
    recalled: BTreeMap<PoolId, Vec<ElementId>>,
    /// The pools that a job which is gathering tokens is short of.
    pub(crate) awaited: BTreeSet<PoolId>,
}

/// A job that is about to take tokens.
#[derive(Clone, Copy)]
pub(crate) struct Claimant<'a> {
    pub(crate) grants: &'a [Grant],
    /// `None` if it is suspended, and so preempts nobody.
    pub(crate) queue: Option<&'a QueueConfig>,
    pub(crate) yields_only_to_owners: bool,
    /// The pools in which it had its turn in an earlier pass, and has been gathering since.
    pub(crate) gathering: Option<&'a BTreeSet<PoolId>>,
}

/// Who has a better claim.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Rival {
    Line(PoolId, AccountId),
    Suspended(ElementId),
}

impl Contest {
    /// It also tells the farm which accounts wait.
    pub(crate) fn new(farm: &mut Farm, buckets: &Buckets) -> Self {
        let mut heads = BTreeMap::<_, Vec<_>>::new();
        for head @ (shape, _) in buckets.heads() {
            let features = farm.features(&shape.demand).into_keys();
            let pools: Vec<_> = features.flat_map(|it| farm.pools.of(it)).copied().collect();
            for pool in pools {
                let accounts = &mut farm.pools.get_mut(pool).accounts;
                if let Some(account) = accounts.open(shape.licence_project.as_ref(), &shape.user) {
                    heads.entry((pool, account)).or_default().push(head);
                }
            }
        }
        let mut waiting: BTreeSet<_> = heads.keys().copied().collect();
        let mut recalled = BTreeMap::<_, Vec<_>>::new();
        for element in victims(farm) {
            for Grant { pool, account, .. } in &farm.tenants.all[&element].asker.grants {
                recalled.entry(*pool).or_default().push(element);
                waiting.extend(account.map(|account| (*pool, account)));
            }
        }
        farm.pools.waiting = waiting;
        let lines = heads.into_iter().map(|(key, heads)| (key, Order::of(farm, heads.into_iter())));
        Self { lines: lines.collect(), recalled, awaited: BTreeSet::new() }
    }

    /// The next who is to be served before `claimant` has what it `wants`.
    pub(crate) fn rival(
        &mut self,
        farm: &Farm,
        claimant: Claimant,
        wants: &[Want],
    ) -> Option<Rival> {
        wants.iter().filter(|want| want.free > 0).find_map(|want| {
            let grant = claimant.grants.iter().find(|grant| grant.pool == want.pool)?;
            grant.booking.is_none().then(|| self.rival_in(farm, claimant, grant.account, want))?
        })
    }

    fn rival_in(
        &mut self,
        farm: &Farm,
        claimant: Claimant,
        own: Option<AccountId>,
        &Want { pool, tokens, free }: &Want,
    ) -> Option<Rival> {
        let lines = self.lines.range((pool, AccountId(0))..=(pool, AccountId(usize::MAX)));
        let mut others: Vec<_> =
            lines.map(|((_, it), _)| *it).filter(|it| Some(*it) != own).collect();
        if others.is_empty() && self.recalled.get(&pool).is_none_or(Vec::is_empty) {
            return None;
        }
        let division = farm.division(pool);
        if division.is_ample(own, tokens, free) {
            others.clear();
        }
        // A job that would take more than its account owns is a borrower like any other.
        let is_owed = own.is_some_and(|own| division.entitles(own, tokens));
        let owed = others.iter().copied().filter(|other| !is_owed && division.is_owed(*other));
        if let Some(owner) = division.first(owed) {
            return Some(Rival::Line(pool, owner));
        }
        let queue = claimant.queue.filter(|_| !claimant.yields_only_to_owners)?;
        if let Some(victim) = self.victim(farm, (pool, own), &division, queue, is_owed) {
            return Some(Rival::Suspended(victim));
        }
        let own = own.filter(|_| claimant.gathering.is_none_or(|pools| !pools.contains(&pool)))?;
        let first = division.first(others).filter(|first| division.precedes(*first, own))?;
        Some(Rival::Line(pool, first))
    }

    /// Not one that the claimant would only preempt again.
    fn victim(
        &mut self,
        farm: &Farm,
        (pool, own): (PoolId, Option<AccountId>),
        division: &Division,
        queue: &QueueConfig,
        is_owed: bool,
    ) -> Option<ElementId> {
        let recalled = self.recalled.get_mut(&pool)?;
        let position = recalled.iter().position(|element| {
            let tenant = &farm.tenants.all[element];
            let account = tenant.stake(pool).and_then(|stake| stake.grant.account);
            let is_prey =
                farm.queue(&tenant.spec.queue).and_then(|it| queue.preempts(it)).is_some();
            match account {
                _ if account == own => !is_prey,
                Some(account) if division.is_owed(account) => true,
                _ => !(is_owed || is_prey),
            }
        })?;
        Some(recalled.remove(position))
    }
}

/// The attempts that are suspended without their tokens.
fn victims(farm: &Farm) -> Vec<ElementId> {
    let mut victims: Vec<_> = farm.tenants.suspended.iter().copied().collect();
    victims.retain(|element| farm.tenants.all[element].attempt.recall.is_some());
    victims.sort_by_cached_key(|element| {
        let tenant = &farm.tenants.all[element];
        let priority = farm.queue(&tenant.spec.queue).map(|queue| queue.priority);
        (Reverse(priority), tenant.attempt.started.elapsed)
    });
    victims
}
