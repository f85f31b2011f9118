//! Whose tokens a job may take: as their owner, for its booking, or by its queue's priority.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use muster_ledger::{Borrower, Division};
use muster_model::{ElementId, Eviction, SuspensionCause};
use muster_state::Decision;

use super::victims::{Class, Field, Prey, Victim, immunity, is_spared};
use crate::farm::{Farm, Grant, PoolId, Stake, Tenant};
use crate::place::Wish;
use crate::timeline::{Claim, Stock, Tally};

/// An attempt that holds tokens of the pool in question.
#[derive(Clone, Copy)]
struct Holder<'a> {
    element: ElementId,
    tenant: &'a Tenant,
    stake: &'a Stake,
}

/// The search for the tokens that one job lacks of one pool.
struct Hunt<'a> {
    farm: &'a Farm,
    prey: &'a Prey,
    grant: &'a Grant,
    tokens: u64,
    /// The most victims of each kind.
    most: usize,
}

impl Prey {
    /// The attempts that could give the tokens that are `lacking`, and then those that have lent
    /// their slots along with such tokens.
    pub(super) fn token_field(
        &self,
        farm: &Farm,
        wish: &Wish,
        lacking: &BTreeMap<&Stock, u64>,
        width: usize,
    ) -> Field {
        let (mut found, mut is_whole) = (Vec::new(), true);
        for grant in &wish.asker.grants {
            let lack = lacking.iter().find(|(stock, _)| stock.row.pool() == Some(grant.pool));
            let Some((_, &tokens)) = lack else { continue };
            let most = width.saturating_add(tokens as usize);
            let victims = Hunt { farm, prey: self, grant, tokens, most }.victims();
            is_whole &= victims.len() < most;
            found.extend(victims);
        }
        let pools = wish.asker.grants.iter().map(|grant| farm.pools.get(grant.pool));
        found.extend(pools.flat_map(|pool| &pool.recalled).map(|it| (*it, Class::Suspended)));
        let victims = found.into_iter().map(|(it, class)| self.token_victim(farm, it, class));
        let victims: Vec<_> = victims.filter(|victim| !victim.claims.is_empty()).collect();
        let hosts = victims.iter().flat_map(|victim| &victim.hosts).copied().collect();
        Field { victims, hosts, is_whole, leaves_slack: false }
    }

    fn token_victim(&self, farm: &Farm, element: ElementId, class: Class) -> Victim {
        farm.spend();
        let (tenant, terms) = (&farm.tenants.all[&element], farm.config().licences.eviction);
        let eviction = match class {
            _ if tenant.attempt.kill.is_some() && class == Class::Ending => Eviction::Kill,
            Class::Suspended | Class::Ending => Eviction::Suspend,
            _ if terms.requeues => Eviction::Requeue,
            Class::Borrowing => Eviction::Suspend,
            Class::Running(..) => self.queues[&tenant.spec.queue].1,
        };
        let lends = terms.lends_slots
            && !tenant.spec.demand.is_exclusive
            && tenant.asker.reservation.is_none();
        let is_taken = |claim: &&Claim| match (&claim.stock.row, eviction) {
            (row, _) if row.pool().is_some() => class > Class::Suspended,
            (row, Eviction::Suspend) => lends && self.takes(farm, row, eviction),
            (row, _) => self.takes(farm, row, eviction),
        };
        Victim {
            element,
            class,
            cause: SuspensionCause::Licence,
            eviction,
            claims: tenant.claims.iter().filter(is_taken).cloned().collect(),
            until: tenant.until,
            hosts: tenant.hosts.clone(),
            opens_gate: class > Class::Suspended,
        }
    }
}

impl Hunt<'_> {
    /// In the order in which they should be taken.
    fn victims(&self) -> Vec<(ElementId, Class)> {
        let mut division = self.farm.division(self.grant.pool);
        let is_booked = self.grant.booking.as_ref().is_some_and(|booking| booking.suspends);
        let is_owner = self.grant.account.is_some_and(|it| division.entitles(it, self.tokens));
        if !is_booked && !is_owner && self.prey.queues.is_empty() {
            return Vec::new();
        }
        let (mut ending, mut running): (Vec<_>, Vec<_>) =
            holders(self.farm, self.grant.pool).partition(Holder::is_ending);
        ending.iter().for_each(|holder| holder.deduct_from(&mut division));
        ending.retain(|holder| is_booked || is_owner || self.class_by_queue(holder).is_some());
        running.retain(|it| self.farm.exemption(it.tenant, it.stake).is_none());
        running.sort_by_key(|it| Reverse((it.tenant.attempt.started.elapsed, it.element)));
        let borrowers = match is_booked {
            true => self.for_booking(&running, &division),
            false => self.for_owner(&running, division.clone()),
        };
        for holder in running.extract_if(.., |holder| borrowers.contains(&holder.element)) {
            holder.deduct_from(&mut division);
        }
        let ending = ending.iter().map(|holder| (holder.element, Class::Ending));
        let borrowers = borrowers.into_iter().map(|element| (element, Class::Borrowing));
        ending.chain(borrowers).chain(self.by_queue(running, division)).collect()
    }

    /// What is owned goes last.
    fn for_booking(&self, holders: &[Holder], division: &Division) -> Vec<ElementId> {
        let mut holders = holders.to_vec();
        holders
            .sort_by_key(|it| it.stake.grant.account.is_some_and(|it| !division.borrows(it, None)));
        holders.into_iter().map(|holder| holder.element).take(self.most).collect()
    }

    fn for_owner(&self, holders: &[Holder], division: Division) -> Vec<ElementId> {
        let Some(owner) = self.grant.account else { return Vec::new() };
        let terms = self.farm.terms(self.grant.pool).recall;
        let borrower = |Holder { element, tenant, stake }: &Holder| {
            let limit = immunity(self.farm, &tenant.spec).after_preemptions;
            let is_spared = limit.is_some_and(|limit| tenant.attempt.preemptions >= limit);
            let account = stake.grant.account.filter(|_| !(terms.is_limited && is_spared))?;
            let run_time = tenant.attempt.run_time(self.farm.now.elapsed);
            Some(Borrower { element: *element, account, tokens: stake.tokens, run_time })
        };
        let borrowers = holders.iter().filter_map(borrower).collect();
        division.victims(owner, self.tokens, borrowers, terms).take(self.most).collect()
    }

    /// No priority takes what another account owns, or its owner would only take it back.
    fn by_queue(&self, holders: Vec<Holder>, mut division: Division) -> Vec<(ElementId, Class)> {
        let holders = holders.into_iter().filter(|holder| !is_spared(self.farm, holder.tenant));
        let mut prey: Vec<_> =
            holders.filter_map(|holder| Some((self.class_by_queue(&holder)?, holder))).collect();
        prey.sort_by_key(|(class, _)| *class);
        let victim = |(class, holder): (Class, Holder)| {
            let account = holder.stake.grant.account;
            account.is_none_or(|it| division.borrows(it, self.grant.account)).then(|| {
                holder.deduct_from(&mut division);
                (holder.element, class)
            })
        };
        prey.into_iter().filter_map(victim).take(self.most).collect()
    }

    fn class_by_queue(&self, Holder { tenant, .. }: &Holder) -> Option<Class> {
        let (class, _) = self.prey.queues.get(&tenant.spec.queue)?;
        let is_by_priority = self.prey.cause == SuspensionCause::Preemption;
        (is_by_priority && tenant.asker.reservation.is_none()).then_some(*class)
    }
}

/// Recalls borrowers' tokens where the keeper of a pool has said that owners elsewhere wait.
pub(crate) fn reclaim(farm: &mut Farm, decisions: &mut Vec<Decision>) {
    let requeues = farm.config().licences.eviction.requeues;
    let eviction = if requeues { Eviction::Requeue } else { Eviction::Suspend };
    for pool in farm.pools.ids() {
        for element in beyond_ceiling(farm, pool) {
            decisions.push(farm.evict(element, SuspensionCause::Licence, eviction));
        }
    }
}

/// The youngest go first.
fn beyond_ceiling(farm: &Farm, pool: PoolId) -> Vec<ElementId> {
    let Some(ceiling) = farm.pools.get(pool).quota.as_ref().and_then(|quota| quota.ceiling) else {
        return Vec::new();
    };
    let (mut division, mut held) =
        (farm.division(pool), farm.timeline.held(&Stock::tokens(pool, Tally::All)));
    let mut holders: Vec<_> = holders(farm, pool).collect();
    holders
        .sort_by_key(|it| Reverse((it.is_ending(), it.tenant.attempt.started.elapsed, it.element)));
    let mut victims = Vec::new();
    for holder in holders {
        let is_victim = !holder.is_ending()
            && held > ceiling.into()
            && holder.stake.grant.account.is_some_and(|account| division.borrows(account, None))
            && farm.exemption(holder.tenant, holder.stake).is_none();
        if is_victim || holder.is_ending() {
            holder.deduct_from(&mut division);
            held = held.saturating_sub(holder.stake.tokens);
        }
        victims.extend(is_victim.then_some(holder.element));
    }
    victims
}

/// Not those on a host that cannot be reached, which would run on unaware.
fn holders(farm: &Farm, pool: PoolId) -> impl Iterator<Item = Holder<'_>> {
    farm.pools.get(pool).tenants.iter().filter_map(move |&element| {
        farm.spend();
        let tenant = &farm.tenants.all[&element];
        let stake = tenant.stake(pool).filter(|stake| stake.tokens > 0)?;
        farm.hosts[tenant.hosts[0]].load.as_ref().map(|_| Holder { element, tenant, stake })
    })
}

impl Holder<'_> {
    fn is_ending(&self) -> bool {
        self.tenant.attempt.kill.is_some() || self.tenant.is_giving_back()
    }

    fn deduct_from(&self, division: &mut Division) {
        if let Some(account) = self.stake.grant.account {
            division.deduct(account, self.stake.tokens);
        }
    }
}
