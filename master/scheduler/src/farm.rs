//! The hosts that take jobs, and what is free on each.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use muster_model::requirement::{Expression, HostValues};
use muster_model::{HostFacts, HostName, Load, QueueConfig, QueueName, Share, Size, Slots};
use muster_state::{Host, State};

/// Past this many sets of candidates, all are dropped and made again as they are needed.
const CACHED_SETS: usize = 4096;

/// The load of each host that can be reached. Nothing starts on any other.
pub type Loads = BTreeMap<HostName, Load>;

/// A host, as placement sees it.
#[derive(Debug, PartialEq)]
pub(crate) struct Capacity {
    pub(crate) name: HostName,
    pub(crate) load: Option<Load>,
    facts: HostFacts,
    slots: Slots,
    held_slots: Slots,
    held_memory: Size,
}

/// The lowest is offered first: the smallest share of slots in use, then the shortest run queue.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    held_per_thousand: u64,
    run_queue_tenths: u32,
    position: usize,
}

/// During a pass, what is free here only shrinks. Otherwise a job late in the order could take what
/// was freed just after an earlier one had been refused.
#[derive(Debug, Default)]
pub(crate) struct Farm {
    /// By name. Bit sets go by position in this.
    hosts: Vec<Capacity>,
    /// Those that can be reached and have a free slot.
    open: BTreeSet<Rank>,
    stale: BTreeSet<usize>,
    candidates: BTreeMap<(QueueName, Option<Expression>), Arc<FixedBitSet>>,
}

impl Farm {
    pub(crate) fn new(state: &State, loads: &Loads) -> Self {
        let capacity = |(name, host): (&HostName, &Host)| {
            let facts = host.life.as_ref()?.facts.clone();
            let slots = state.config()?.slots.of(name, &facts);
            let (name, held_slots, held_memory) = (name.clone(), Slots::ZERO, Size::ZERO);
            let capacity = Capacity { name, load: None, facts, slots, held_slots, held_memory };
            (slots > Slots::ZERO).then_some(capacity)
        };
        let hosts: Vec<_> = state.hosts().iter().filter_map(capacity).collect();
        let mut farm = Self { stale: (0..hosts.len()).collect(), hosts, ..Self::default() };
        farm.refresh(state, loads);
        farm
    }

    /// Has the next [`refresh`](Self::refresh) look at `host`.
    pub(crate) fn mark_stale(&mut self, host: &HostName) {
        self.stale.extend(self.position(host));
    }

    pub(crate) fn refresh(&mut self, state: &State, loads: &Loads) {
        for position in mem::take(&mut self.stale) {
            self.update(position, |host| {
                let holding = state.hosts().holding(&host.name);
                (host.held_slots, host.held_memory) = (holding.slots, holding.memory);
                host.load = loads.get(&host.name).copied();
            });
        }
    }

    /// Counts a planned share as held, until the state says whether it is.
    pub(crate) fn take(&mut self, share: &Share) {
        let position = self.position(&share.host).expect("shares are on hosts of the farm");
        self.stale.insert(position);
        self.update(position, |host| {
            host.held_slots += share.slots;
            host.held_memory += share.memory;
        });
    }

    pub(crate) fn hosts(&self) -> &[Capacity] {
        &self.hosts
    }

    pub(crate) fn is_full(&self) -> bool {
        self.open.is_empty()
    }

    /// The hosts with a free slot, best first, each with its position.
    pub(crate) fn open(&self) -> impl Iterator<Item = (usize, &Capacity)> {
        self.open.iter().map(|rank| (rank.position, &self.hosts[rank.position]))
    }

    /// The hosts of `queue` that `select` does not rule out whatever their load.
    pub(crate) fn candidates(
        &mut self,
        queue: &QueueConfig,
        select: Option<&Expression>,
    ) -> Arc<FixedBitSet> {
        if self.candidates.len() > CACHED_SETS {
            self.candidates.clear();
        }
        let select = select.filter(|select| !select.depends_on_load());
        let gather = || {
            let mut set = FixedBitSet::with_capacity(self.hosts.len());
            for (position, host) in self.hosts.iter().enumerate() {
                let is_selected = select.is_none_or(|it| host.satisfies(it, &Load::default()));
                set.set(position, is_selected && queue.hosts.contains(&host.name));
            }
            Arc::new(set)
        };
        self.candidates.entry((queue.name.clone(), select.cloned())).or_insert_with(gather).clone()
    }

    fn position(&self, name: &HostName) -> Option<usize> {
        self.hosts.binary_search_by(|host| host.name.cmp(name)).ok()
    }

    fn update(&mut self, position: usize, change: impl FnOnce(&mut Capacity)) {
        let host = &mut self.hosts[position];
        if let Some(rank) = host.rank(position) {
            self.open.remove(&rank);
        }
        change(host);
        self.open.extend(host.rank(position));
    }
}

impl Capacity {
    pub(crate) fn free_slots(&self) -> Slots {
        self.slots - self.held_slots
    }

    /// What is neither in use nor promised to a job that has yet to use it.
    pub(crate) fn free_memory(&self, load: &Load) -> Size {
        let promised = self.held_memory - load.reserved_memory_in_use;
        (load.free_memory - promised).min(self.facts.memory - self.held_memory)
    }

    pub(crate) fn satisfies(&self, select: &Expression, load: &Load) -> bool {
        select.selects(&HostValues {
            name: &self.name,
            facts: &self.facts,
            load,
            free_memory: self.free_memory(load),
            free_slots: self.free_slots(),
        })
    }

    fn rank(&self, position: usize) -> Option<Rank> {
        let load = self.load.filter(|_| self.free_slots() > Slots::ZERO)?;
        Some(Rank {
            held_per_thousand: 1000 * u64::from(self.held_slots.0) / u64::from(self.slots.0),
            run_queue_tenths: (10.0 * load.run_queue_15s) as u32,
            position,
        })
    }
}
