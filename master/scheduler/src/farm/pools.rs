//! The pools of licence tokens, as the ledger had them when the pass began.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::time::Duration;

use muster_ledger::{AccountId, Accounts, Division, Evidence, Ledger, Quota, Supply};
use muster_model::{
    Amount, Elapsed, ElementId, Licences, Number, Resource, ResourceName, TokenPool, Tokens, Value,
};

use super::{Farm, Tenant};
use crate::books::Books;
use crate::timeline::{Row, Stock, Tally, Window};

/// What the accounts hold goes into their history this often.
const HISTORY_STEP: Duration = Duration::from_secs(1);

/// An earmark may come to nothing, so it is not counted as held.
const HELD: Window = Window { earmarks: 0, ..Window::PRESENT };

/// A pool's position in the configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PoolId(pub(crate) usize);

#[derive(Debug)]
pub(crate) struct Pool {
    pub(crate) supply: Supply,
    pub(crate) accounts: Accounts,
    /// Set if it is shared with other clusters.
    pub(crate) quota: Option<Quota>,
    /// What each account and group holds in those.
    elsewhere: BTreeMap<AccountId, u64>,
    /// The attempts that have a stake in it.
    pub(crate) tenants: BTreeSet<ElementId>,
    /// Those of them whose tokens are recalled.
    pub(crate) recalled: BTreeSet<ElementId>,
    pub(crate) has_owners: bool,
    pub(super) has_non_shared: bool,
    pub(super) is_booked: bool,
}

/// What the polls show of one attempt in one pool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Seen {
    pub(crate) tokens: Tokens,
    /// When the latest of them was first seen, as far as that is known.
    pub(crate) since: Elapsed,
    /// Whether some of them may be another attempt's.
    pub(crate) is_guess: bool,
}

#[derive(Debug)]
pub(crate) struct Pools {
    all: Vec<Pool>,
    features: BTreeMap<ResourceName, Feature>,
    seen: BTreeMap<(ElementId, PoolId), Seen>,
    /// The accounts that had jobs ready or suspended when the pass began.
    pub(crate) waiting: BTreeSet<(PoolId, AccountId)>,
    /// The attempts whose recalled tokens have yet to come back.
    pub(crate) giving_back: BTreeSet<ElementId>,
    /// See [`Books::opened`].
    pub(super) opened: Elapsed,
    /// Those whose servers have been polled since they were last read.
    pub(crate) polled: BTreeSet<PoolId>,
    /// The attempts that have ended since then with something checked out.
    departed: Vec<(ElementId, PoolId)>,
    remembered: Elapsed,
}

#[derive(Debug)]
struct Feature {
    pools: Vec<PoolId>,
    /// Their supplies together, for `select`.
    value: Value,
}

impl Pools {
    pub(super) fn new(licences: &Licences, books: &Books, now: Elapsed) -> Self {
        let mut features = BTreeMap::new();
        for (position, pool) in licences.pools.iter().enumerate() {
            let empty = || Feature { pools: Vec::new(), value: Value::Number(Number(0.0)) };
            features.entry(pool.feature.clone()).or_insert_with(empty).pools.push(PoolId(position));
        }
        Self {
            all: licences.pools.iter().map(Pool::new).collect(),
            features,
            seen: BTreeMap::new(),
            waiting: BTreeSet::new(),
            giving_back: BTreeSet::new(),
            opened: books.opened,
            polled: (0..licences.pools.len()).map(PoolId).collect(),
            departed: Vec::new(),
            remembered: now,
        }
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = PoolId> + use<> {
        (0..self.all.len()).map(PoolId)
    }

    pub(crate) fn get(&self, id: PoolId) -> &Pool {
        &self.all[id.0]
    }

    pub(crate) fn get_mut(&mut self, id: PoolId) -> &mut Pool {
        &mut self.all[id.0]
    }

    /// None if `name` is no feature.
    pub(crate) fn named(&self, name: &ResourceName) -> &[PoolId] {
        self.features.get(name).map_or(&[], |feature| &feature.pools)
    }

    /// None if `resource` is no feature.
    pub(crate) fn of(&self, resource: &Resource) -> &[PoolId] {
        if let Resource::Site(name) = resource { self.named(name) } else { &[] }
    }

    pub(super) fn value(&self, name: &ResourceName) -> Option<&Value> {
        Some(&self.features.get(name)?.value)
    }

    pub(super) fn seen(&self, element: ElementId, pool: PoolId) -> Seen {
        self.seen.get(&(element, pool)).copied().unwrap_or_default()
    }

    /// Those from which `element` has anything checked out.
    pub(super) fn drawn_on_by(&self, element: ElementId) -> impl Iterator<Item = PoolId> {
        let all = (element, PoolId(0))..=(element, PoolId(usize::MAX));
        self.seen.range(all).map(|((_, pool), _)| *pool)
    }

    pub(crate) fn note_departure(&mut self, element: ElementId, feature: &ResourceName) {
        let pools = self.features.get(feature).into_iter().flat_map(|feature| &feature.pools);
        self.departed.extend(pools.map(|pool| (element, *pool)));
    }

    pub(super) fn enter(&mut self, element: ElementId, tenant: &Tenant) {
        for stake in &tenant.stakes {
            let pool = &mut self.all[stake.grant.pool.0];
            pool.tenants.insert(element);
            pool.recalled.extend(tenant.attempt.recall.map(|_| element));
        }
        self.giving_back.extend(tenant.is_giving_back().then_some(element));
    }

    pub(super) fn leave(&mut self, element: ElementId, tenant: &Tenant) {
        for stake in &tenant.stakes {
            let pool = &mut self.all[stake.grant.pool.0];
            pool.tenants.remove(&element);
            pool.recalled.remove(&element);
        }
        self.giving_back.remove(&element);
    }

    fn resupply(&mut self, id: PoolId, terms: &TokenPool, ledger: &Ledger) {
        self.all[id.0].supply = ledger.supply(terms);
        self.all[id.0].set_quota(ledger.quota(terms));
        let feature = self.features.get_mut(&terms.feature).expect("each pool has its feature");
        let sum: Tokens = feature.pools.iter().map(|it| self.all[it.0].supply.tokens).sum();
        feature.value = Value::Number(Number(sum.0.into()));
    }
}

impl Pool {
    fn new(terms: &TokenPool) -> Self {
        Self {
            supply: Supply::default(),
            accounts: Accounts::new(terms),
            quota: None,
            elsewhere: BTreeMap::new(),
            tenants: BTreeSet::new(),
            recalled: BTreeSet::new(),
            has_owners: terms.accounts.iter().any(|account| account.owned > 0),
            has_non_shared: terms.accounts.iter().any(|it| it.non_shared > Tokens::ZERO),
            is_booked: false,
        }
    }

    pub(super) fn held_elsewhere(&self, account: AccountId) -> u64 {
        self.elsewhere.get(&account).copied().unwrap_or(0)
    }

    fn set_quota(&mut self, quota: Option<&Quota>) {
        self.quota = quota.cloned();
        self.elsewhere.clear();
        for (name, tokens) in quota.iter().flat_map(|quota| &quota.elsewhere) {
            let account = self.accounts.open_named(name);
            for account in account.into_iter().flat_map(|it| self.accounts.lineage(it)) {
                *self.elsewhere.entry(account).or_default() += u64::from(*tokens);
            }
        }
    }
}

impl Stock {
    pub(crate) fn tokens(pool: PoolId, tally: Tally) -> Self {
        Self::whole(Row::Tokens(pool, tally))
    }
}

impl Farm {
    pub(crate) fn terms(&self, pool: PoolId) -> &TokenPool {
        &self.config().licences.pools[pool.0]
    }

    /// How `pool` is divided now. What a preemptor waits for counts as its own.
    pub(crate) fn division(&self, id: PoolId) -> Division<'_> {
        let pool = self.pools.get(id);
        self.add_work(pool.accounts.ids().count() as u64 / 4);
        Division::new(
            &pool.accounts,
            self.terms(id).ownership,
            pool.quota.as_ref().map_or(pool.supply.tokens, |quota| quota.whole).into(),
            |account| {
                self.taken(&Stock::tokens(id, Tally::Account(account)), &HELD)
                    + pool.held_elsewhere(account)
            },
            |account| self.pools.waiting.contains(&(id, account)),
        )
    }

    /// What attempts hold of a resource's stock. That of a feature stands for all of its pools.
    pub(crate) fn allotted(&self, stock: &Stock) -> Amount {
        match &stock.row {
            Row::Resource(feature) if let pools @ [_, ..] = self.pools.of(feature) => {
                let held = |pool: &PoolId| self.timeline.held(&Stock::tokens(*pool, Tally::All));
                feature.amount(pools.iter().map(held).sum::<u64>() as f64)
            }
            _ => Amount(self.timeline.held(stock)),
        }
    }

    /// Takes in the polls and departures, and returns the attempts that have to be read again.
    pub(super) fn read_pools(&mut self, ledger: &Ledger) -> Vec<ElementId> {
        self.remember_use();
        let terms = &self.configuration.cluster.licences.pools;
        for (element, pool) in mem::take(&mut self.pools.departed) {
            self.pools.seen.remove(&(element, pool));
            self.pools.resupply(pool, &terms[pool.0], ledger);
        }
        let polled = mem::take(&mut self.pools.polled);
        polled.into_iter().flat_map(|pool| self.read_poll(pool, ledger)).collect()
    }

    fn read_poll(&mut self, pool: PoolId, ledger: &Ledger) -> Vec<ElementId> {
        let terms = &self.configuration.cluster.licences.pools[pool.0];
        self.pools.resupply(pool, terms, ledger);
        let tenants = self.pools.get(pool).tenants.iter();
        let mut fresh: BTreeMap<_, _> = tenants.map(|it| (*it, Seen::default())).collect();
        for (element, _, sighting) in ledger.tied(terms) {
            let seen = fresh.entry(element).or_default();
            seen.tokens += sighting.checkout.tokens;
            seen.is_guess |= sighting.holder.is_some_and(|(_, it)| it == Evidence::Guess);
            seen.since =
                seen.since.max(if sighting.is_dated { sighting.since } else { Elapsed(0) });
        }
        fresh.retain(|element, seen| {
            let before = match seen.tokens {
                Tokens::ZERO => self.pools.seen.remove(&(*element, pool)),
                _ => self.pools.seen.insert((*element, pool), *seen),
            };
            before.unwrap_or_default() != *seen
                || self.tenants.all.get(element).is_some_and(Tenant::waits_for_polls)
        });
        fresh.into_keys().collect()
    }

    fn remember_use(&mut self) {
        let span = self.now.elapsed.since(self.pools.remembered);
        if span < HISTORY_STEP {
            return;
        }
        self.pools.remembered = self.now.elapsed;
        let used = self.pools.all.iter_mut().enumerate().filter(|(_, it)| !it.tenants.is_empty());
        for (position, pool) in used {
            let stock = |account| Stock::tokens(PoolId(position), Tally::Account(account));
            pool.accounts.remember(span, |account| self.timeline.held(&stock(account)));
        }
    }
}
