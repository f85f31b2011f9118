//! The whole story of why one job waits.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use muster_ledger::Supply;
use muster_model::{Counted, ElementId, HostName, Job, UserName};

use super::explain::{count_hosts, words};
use super::{Prediction, Survey};
use crate::farm::Farm;
use crate::place::{Choice, Hindrance, Search};
use crate::timeline::{Column, Row, Stock, Tally};
use crate::{Reason, police};

/// The most attempts that are named as holding one thing.
const NAMED_HOLDERS: usize = 20;

/// Why a job waits, in full.
#[derive(Clone, Debug, PartialEq)]
pub struct Why {
    /// What `bjobs -p` says.
    pub reasons: Vec<Reason>,
    /// Why no host could ever run it, if none could.
    pub impossibility: Option<String>,
    /// How many hosts take jobs.
    pub hosts: u32,
    /// How many of them fail each condition. One that the job may use counts for each that it fails.
    pub conditions: Vec<(String, u32)>,
    /// The limits and pools that it waits for.
    pub shortages: Vec<Shortage>,
    /// When it is likely to start.
    pub prediction: Prediction,
}

/// A limit or a pool that has too little left. Amounts are in words, such as `4 slots`.
#[derive(Clone, Debug, PartialEq)]
pub struct Shortage {
    /// Such as `limit <sim_cap>`.
    pub title: String,
    /// The first host on which it is short, if it is counted on each.
    pub host: Option<HostName>,
    /// What attempts hold, and have not lent.
    pub used: String,
    /// What there is, or what it allows.
    pub most: String,
    /// The attempts that hold the most.
    pub holders: Vec<(ElementId, UserName, String)>,
    /// How many further attempts hold some.
    pub other_holders: u64,
}

impl Survey<'_> {
    /// Why the pending elements of `job` wait. It looks at every host and attempt.
    pub fn why(&mut self, job: &Job) -> Why {
        let mut why = Why {
            reasons: self.explain(job),
            impossibility: self.impossibility(&job.spec),
            hosts: self.farm.hosts.all().iter().filter(|host| host.takes_jobs()).count() as u32,
            conditions: Vec::new(),
            shortages: Vec::new(),
            prediction: Prediction::Unknown,
        };
        if why.impossibility.is_none() {
            why.prediction = self.predict(job);
        }
        if let Ok(shape) = self.shape_of(job) {
            let wish = self.wish(job, &shape);
            let search = self.search(job, &wish);
            if let Some(choice) = wish.choices().next() {
                why.conditions = conditions(&search, choice);
                why.shortages = shortages(&search, choice);
            }
        }
        why
    }

    /// What a suspended attempt needs in order to resume, and others hold.
    pub fn lacks(&self, element: ElementId) -> Vec<Shortage> {
        let tenant =
            self.farm.tenants.all.get(&element).filter(|it| it.attempt.suspension.is_some());
        let arrears = tenant.map(|tenant| police::arrears(self.farm, tenant)).unwrap_or_default();
        let lacks = police::lacks(self.farm, &arrears);
        // Not what is merely promised, which may be to this very attempt.
        let in_use = |stock| self.farm.timeline.held(stock) - self.farm.timeline.lent(stock);
        let mut lacks: Vec<_> = lacks
            .iter()
            .filter(|(stock, it)| {
                stock.row != Row::Unreserved
                    && it.claimed() > it.capacity.saturating_sub(in_use(stock))
            })
            .collect();
        lacks.dedup_by_key(|(stock, _)| &stock.row);
        lacks.into_iter().map(|(stock, drawn)| shortage(self.farm, stock, drawn.capacity)).collect()
    }
}

fn conditions(search: &Search, choice: Choice) -> Vec<(String, u32)> {
    let counts = count_hosts(search, |host| {
        let hindrances =
            choice.alternative.parts.iter().flat_map(|part| search.hindrances(host, part));
        let mut hindrances = hindrances.peekable();
        // A host that the job may not use at all has nothing more to tell.
        let is_barred = matches!(hindrances.peek(), Some(Hindrance::Plain(it)) if it.is_bar());
        let told = hindrances.take(if is_barred { 1 } else { usize::MAX });
        told.map(|hindrance| words(search, hindrance)).collect::<BTreeSet<_>>()
    });
    let mut conditions: Vec<_> = counts.into_iter().collect();
    conditions.sort_by_key(|(_, hosts)| Reverse(*hosts));
    conditions
}

fn shortages(search: &Search, choice: Choice) -> Vec<Shortage> {
    let gate = search.gate(choice);
    let everywhere = search.shortfalls(&gate).map(|(stock, drawn)| (stock.clone(), drawn.capacity));
    let hosts =
        search.farm.hosts.all().iter().filter(|it| it.is_open() && search.wish.is_candidate(it));
    let parts = &choice.alternative.parts;
    let on_hosts = hosts.flat_map(|host| {
        parts
            .iter()
            .flat_map(move |it| search.hindrances(host, it).chain(search.tightest(host, it)))
    });
    let on_hosts = on_hosts.filter_map(|it| {
        if let Hindrance::Short(stock, size) = it { Some((stock, size)) } else { None }
    });
    let mut by_row = BTreeMap::new();
    for (stock, capacity) in everywhere.chain(on_hosts) {
        let is_shared = matches!(stock.column, Column::Pool(_))
            || stock.row.pool().is_some_and(|it| stock != Stock::tokens(it, Tally::Barred));
        if is_shared || matches!(stock.row, Row::Counter(_) | Row::Guaranteed(_) | Row::Reserved(_))
        {
            by_row.entry(stock.row.clone()).or_insert((stock, capacity));
        }
    }
    by_row.into_values().map(|(stock, capacity)| shortage(search.farm, &stock, capacity)).collect()
}

fn shortage(farm: &Farm, stock: &Stock, capacity: u64) -> Shortage {
    let row = &stock.row;
    let counts_hosts = farm.counted(row) == Counted::Hosts;
    let is_part = |other: &Stock| other == stock || (counts_hosts && other.row == *row);
    let mut holders = Vec::new();
    for (element, tenant) in &farm.tenants.all {
        let amount: u64 = tenant
            .claims
            .iter()
            .filter(|it| is_part(&it.stock) && !it.is_lent)
            .map(|it| it.amount)
            .sum();
        holders.extend((amount > 0).then_some((Reverse(amount), *element, &tenant.spec.user)));
    }
    holders.sort();
    let held = farm
        .timeline
        .stocks(row)
        .filter(|it| is_part(it))
        .map(|it| farm.timeline.held(&it) - farm.timeline.lent(&it));
    let named = holders.iter().take(NAMED_HOLDERS);
    Shortage {
        title: farm.title(row) + &deductions(farm, row, capacity),
        host: farm.host_of(stock).filter(|_| !counts_hosts).map(|host| host.name.clone()),
        used: farm.show(row, held.map(|held| if counts_hosts { held.min(1) } else { held }).sum()),
        most: farm.show(row, capacity),
        holders: named
            .map(|(amount, element, user)| {
                (
                    *element,
                    (*user).clone(),
                    farm.show(row, amount.0) + &exemption(farm, row, *element),
                )
            })
            .collect(),
        other_holders: holders.len().saturating_sub(NAMED_HOLDERS) as u64,
    }
}

/// Why not even their owner can take an attempt's tokens.
fn exemption(farm: &Farm, row: &Row, element: ElementId) -> String {
    let (tenant, pool) = (&farm.tenants.all[&element], row.pool());
    let stake = pool.filter(|it| farm.pools.get(*it).has_owners).and_then(|it| tenant.stake(it));
    let why = stake.and_then(|stake| farm.exemption(tenant, stake));
    why.map(|why| format!(" (not preemptable: {why})")).unwrap_or_default()
}

/// Why a stock has less for a job than one would think.
fn deductions(farm: &Farm, row: &Row, capacity: u64) -> String {
    match row {
        Row::Guaranteed(_) => ", less what is kept for its owners".into(),
        Row::Tokens(pool, Tally::All) => {
            let Supply { outside, tokens, .. } = farm.pools.get(*pool).supply;
            let kept = u64::from(tokens).saturating_sub(capacity);
            let parts = [(outside.into(), "in use outside the cluster"), (kept, "not shared")];
            let parts = parts.into_iter().filter(|(tokens, _)| *tokens > 0);
            parts.map(|(tokens, what)| format!(", less {tokens} {what}")).collect()
        }
        _ => String::new(),
    }
}
