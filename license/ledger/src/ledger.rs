//! What the licence servers have said, and what of it is left for jobs.
//!
//! All of it is soft state. A new leader has an empty ledger, and so no served token to give.

use std::collections::{BTreeMap, BTreeSet};

use muster_model::{
    Elapsed, ElementId, Holding, Licences, ResourceName, TokenPool, TokenSource, Tokens,
};

use crate::count::{Absence, Count};
use crate::{Checkout, Quota, Server, Sighting, Status, Suspect};

/// An answer that is cut off between two licences looks whole. So one that is no longer listed is
/// taken to be gone only when this many answers in a row have left it out.
const ABSENCES: u32 = 3;

/// The last good figures of each server.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ledger {
    counts: BTreeMap<ResourceName, BTreeMap<Server, Count>>,
    /// Why the latest poll of a server failed.
    failures: BTreeMap<Server, String>,
    /// The features that each attempt has had checked out, so that its end concerns no others.
    features: BTreeMap<ElementId, BTreeSet<ResourceName>>,
    quotas: BTreeMap<Holding, Quota>,
}

/// One good poll.
#[derive(Clone, Copy, Debug)]
pub struct Poll<'a> {
    /// Of which server.
    pub server: &'a Server,
    /// When it was asked.
    pub began: Elapsed,
    /// When it had answered.
    pub ended: Elapsed,
    /// What it said.
    pub status: &'a Status,
    /// The attempts that had tokens meanwhile, or run where something is checked out.
    pub suspects: &'a [Suspect],
}

/// What one pool has for jobs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Supply {
    /// What its servers have.
    pub issued: Tokens,
    /// What is checked out by no job.
    pub outside: Tokens,
    /// What jobs may hold between them.
    pub tokens: Tokens,
    /// What other clusters have been lent, or keep.
    pub elsewhere: Tokens,
    /// All that was checked out before this time is known. `None` before the first good poll.
    pub as_of: Option<Elapsed>,
    /// Whether no server of the pool answers now.
    pub is_blind: bool,
}

/// One server of one pool, for those who ask.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Health<'a> {
    /// Which.
    pub server: Server,
    /// When its last good poll began.
    pub as_of: Option<Elapsed>,
    /// What it has.
    pub issued: Tokens,
    /// By jobs and others.
    pub in_use: Tokens,
    /// Why the figures are not those of the latest poll.
    pub trouble: Option<&'a str>,
    /// What is checked out from it.
    pub sightings: &'a [Sighting],
}

impl Ledger {
    /// Takes in a good poll.
    pub fn record(&mut self, licences: &Licences, poll: &Poll) {
        self.failures.remove(poll.server);
        let pools = licences.pools.iter().filter(|it| it.domains.contains(&poll.server.domain));
        pools.for_each(|pool| self.recount(pool, poll));
    }

    /// Takes in a poll that failed. No figure changes.
    pub fn fail(&mut self, server: &Server, why: String) {
        self.failures.insert(server.clone(), why);
    }

    /// Takes in that an attempt has ended. Unless its processes are known to be gone, what it had
    /// checked out is outside until a poll shows otherwise. Returns the features concerned.
    pub fn depart(
        &mut self,
        licences: &Licences,
        element: ElementId,
        is_gone: bool,
    ) -> BTreeSet<ResourceName> {
        let features = self.features.remove(&element).unwrap_or_default();
        for feature in &features {
            let is_freed = is_gone && licences.pools_of(feature).all(|(_, it)| it.reuses_at_once);
            let counts = self.counts.get_mut(feature).into_iter().flat_map(BTreeMap::values_mut);
            counts.for_each(|count| count.depart(element, is_freed));
        }
        features
    }

    /// Forgets the servers and features that `licences` no longer has.
    pub fn keep_to(&mut self, licences: &Licences) {
        for (feature, counts) in &mut self.counts {
            let pools = licences.pools_of(feature);
            let known: Vec<_> = pools.flat_map(|(_, pool)| servers(licences, pool)).collect();
            counts.retain(|server, _| known.contains(server));
        }
        self.counts.retain(|_, counts| !counts.is_empty());
        self.failures.retain(|server, _| {
            licences.domain(&server.domain).is_some_and(|it| it.servers.contains(&server.address))
        });
    }

    /// Gives a pool its quota, or none, and says whether that is a change.
    pub fn set_quota(&mut self, pool: &TokenPool, quota: Option<Quota>) -> bool {
        let before = self.quotas.remove(&pool.holding());
        let has_changed = before != quota;
        self.quotas.extend(quota.map(|quota| (pool.holding(), quota)));
        has_changed
    }

    /// Set if `pool` is shared with other clusters.
    pub fn quota(&self, pool: &TokenPool) -> Option<&Quota> {
        self.quotas.get(&pool.holding())
    }

    /// What is checked out from `pool` by no job of this cluster.
    pub fn untied<'a>(&'a self, pool: &'a TokenPool) -> impl Iterator<Item = &'a Checkout> {
        let sightings = self.counts(pool).flat_map(|(_, count)| &count.sightings);
        sightings.filter(|it| it.holder.is_none()).map(|it| &it.checkout)
    }

    /// What `pool` has for jobs.
    pub fn supply(&self, pool: &TokenPool) -> Supply {
        let alone = self.supply_alone(pool);
        let tokens = self.quota(pool).map_or(alone.tokens, |it| it.tokens.min(alone.issued));
        let elsewhere = self.quota(pool).map_or(Tokens::ZERO, |it| it.whole - it.tokens);
        Supply { tokens, elsewhere, ..alone }
    }

    fn supply_alone(&self, pool: &TokenPool) -> Supply {
        if let TokenSource::Counted(issued) = pool.source {
            return Supply { issued, tokens: pool.portion.of(issued), ..Supply::default() };
        }
        let counts = || self.counts(pool).map(|(_, count)| count);
        let issued = counts().map(|count| count.issued).sum();
        let left: Tokens = counts().map(|count| count.issued - count.outside).sum();
        // A server that stays down must not keep the others' polls from counting.
        let fresh = self.counts(pool).filter(|(server, count)| self.is_fresh(server, count));
        let fresh = fresh.map(|(_, count)| count.as_of).min();
        Supply {
            elsewhere: Tokens::ZERO,
            issued,
            outside: counts().map(|count| count.outside).sum(),
            tokens: left.min(pool.portion.of(issued)),
            as_of: fresh.or_else(|| counts().map(|count| count.as_of).min()),
            is_blind: fresh.is_none(),
        }
    }

    /// What `element` has checked out from `pool`.
    pub fn checked_out(&self, pool: &TokenPool, element: ElementId) -> Tokens {
        self.counts(pool).filter_map(|(_, count)| count.checked_out.get(&element)).copied().sum()
    }

    /// The checkouts from `pool` of the attempts that have not ended.
    pub fn tied<'a>(
        &'a self,
        pool: &'a TokenPool,
    ) -> impl Iterator<Item = (ElementId, &'a Server, &'a Sighting)> {
        self.counts(pool).flat_map(|(server, count)| {
            let held = count.sightings.iter().filter_map(|it| Some((it.holder?.0, it)));
            let live = held.filter(|(element, _)| count.checked_out.contains_key(element));
            live.map(move |(element, sighting)| (element, server, sighting))
        })
    }

    /// Each server of `pool`, in file order.
    pub fn health(&self, licences: &Licences, pool: &TokenPool) -> Vec<Health<'_>> {
        let health = |server: Server| {
            let count = self.counts.get(&pool.feature).and_then(|counts| counts.get(&server));
            let absence = count.and_then(|count| count.absence.as_ref()).map(|it| &it.why);
            Health {
                as_of: count.map(|count| count.as_of),
                issued: count.map(|count| count.issued).unwrap_or_default(),
                in_use: count.map(Count::in_use).unwrap_or_default(),
                trouble: self.failures.get(&server).or(absence).map(String::as_str),
                sightings: count.map_or(&[], |count| &count.sightings),
                server,
            }
        };
        servers(licences, pool).map(health).collect()
    }

    fn recount(&mut self, pool: &TokenPool, poll: &Poll) {
        let TokenSource::Served(names) = &pool.source else { return };
        let listed: Vec<_> =
            names.iter().filter_map(|name| poll.status.licences.get_key_value(name)).collect();
        let counts = self.counts.entry(pool.feature.clone()).or_default();
        let earlier = counts.get_mut(poll.server);
        let absence = listed.is_empty().then(|| Absence::after(earlier.as_deref(), poll.status));
        match (earlier.filter(|earlier| earlier.issued > Tokens::ZERO), absence) {
            (Some(earlier), Some(absence)) if absence.answers < ABSENCES => {
                earlier.absence = Some(absence)
            }
            (earlier, absence) => {
                let mut count = Count::new(pool, &listed, poll, earlier.as_deref());
                count.absence = absence;
                for element in count.checked_out.keys() {
                    self.features.entry(*element).or_default().insert(pool.feature.clone());
                }
                counts.insert(poll.server.clone(), count);
            }
        }
    }

    fn is_fresh(&self, server: &Server, count: &Count) -> bool {
        count.absence.is_none() && !self.failures.contains_key(server)
    }

    fn counts<'a>(&'a self, pool: &'a TokenPool) -> impl Iterator<Item = (&'a Server, &'a Count)> {
        let counts = self.counts.get(&pool.feature).into_iter().flatten();
        counts.filter(|(server, _)| pool.is_served() && pool.domains.contains(&server.domain))
    }
}

fn servers<'a>(licences: &'a Licences, pool: &'a TokenPool) -> impl Iterator<Item = Server> {
    licences.servers(pool).map(|(domain, address)| Server::new(domain, address))
}
