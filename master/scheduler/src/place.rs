//! The third stage: where?

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use muster_model::requirement::{Per, Span};
use muster_model::{Demand, QueueConfig, Share, Size, Slots};

use crate::farm::{Capacity, Farm};
use crate::{Obstacle, Reason};

/// Finds hosts for the elements of one bucket.
pub(crate) struct Search<'a> {
    queue: &'a QueueConfig,
    demand: &'a Demand,
    candidates: Arc<FixedBitSet>,
    hosts_tried: Cell<u64>,
}

/// The shares that one element has found so far.
#[derive(Default)]
struct Found {
    shares: Vec<Share>,
    slots: Slots,
}

impl<'a> Search<'a> {
    pub(crate) fn new(farm: &mut Farm, queue: &'a QueueConfig, demand: &'a Demand) -> Self {
        let candidates = farm.candidates(queue, demand.select.as_ref());
        Self { queue, demand, candidates, hosts_tried: Cell::new(0) }
    }

    /// As many slots as the demand can use, or `None` if that is fewer than it needs.
    pub(crate) fn place(&self, farm: &Farm) -> Option<Vec<Share>> {
        let open = farm.open().inspect(|_| self.hosts_tried.update(|tried| tried + 1));
        let hosts = open.filter(|(position, _)| self.candidates[*position]).map(|(_, host)| host);
        let found = match self.demand.span {
            Span::Any => self.anywhere(hosts),
            Span::OneHost => self.on_one_host(hosts),
            Span::Tile(tile) => self.in_tiles(hosts, tile),
        };
        (found.slots >= self.demand.min_slots).then_some(found.shares)
    }

    /// How many hosts were tried since the last call.
    pub(crate) fn take_hosts_tried(&self) -> u64 {
        self.hosts_tried.take()
    }

    /// Why [`place`](Self::place) finds nothing. Each host is counted once.
    pub(crate) fn explain(&self, farm: &Farm) -> Vec<Reason> {
        if self.place(farm).is_some() {
            return vec![Obstacle::Unscheduled.into()];
        }
        if farm.hosts().is_empty() {
            return vec![Obstacle::TooFewSlots.into()];
        }
        let mut counts = BTreeMap::new();
        for (position, host) in farm.hosts().iter().enumerate() {
            *counts.entry(self.obstacle(position, host)).or_default() += 1;
        }
        counts.into_iter().map(|(obstacle, hosts)| Reason { obstacle, hosts }).collect()
    }

    fn anywhere<'h>(&self, mut hosts: impl Iterator<Item = &'h Capacity>) -> Found {
        let mut found = Found::default();
        while found.slots < self.demand.max_slots
            && let Some(host) = hosts.next()
        {
            if let Ok(room) = self.room(host, found.shares.is_empty()) {
                self.add(&mut found, host, room);
            }
        }
        found
    }

    fn on_one_host<'h>(&self, mut hosts: impl Iterator<Item = &'h Capacity>) -> Found {
        let mut best = Found::default();
        while best.slots < self.demand.max_slots
            && let Some(host) = hosts.next()
        {
            if let Some(room) = self.room(host, true).ok().filter(|room| *room > best.slots) {
                best = Found::default();
                self.add(&mut best, host, room);
            }
        }
        best
    }

    /// Whole tiles first, and then one host for what is left.
    fn in_tiles<'h>(&self, hosts: impl Iterator<Item = &'h Capacity>, tile: Slots) -> Found {
        let mut found = Found::default();
        let mut passed_over = Vec::new();
        let mut unseen = hosts;
        while found.slots + tile <= self.demand.max_slots
            && let Some(host) = unseen.next()
        {
            match self.room(host, found.shares.is_empty()) {
                Ok(room) if room >= tile => self.add(&mut found, host, tile),
                _ => passed_over.push(host),
            }
        }
        if found.slots < self.demand.max_slots {
            let needed = self.demand.min_slots - found.slots;
            let with_room = |host| Some((host, self.room(host, found.shares.is_empty()).ok()?));
            let mut rest = passed_over.into_iter().chain(unseen).filter_map(with_room);
            if let Some((host, room)) = rest.find(|(_, room)| *room >= needed) {
                self.add(&mut found, host, room.min(tile));
            }
        }
        found
    }

    fn add(&self, found: &mut Found, host: &Capacity, room: Slots) {
        let slots = room.min(self.demand.max_slots - found.slots);
        let memory = self.demand.memory.map(|it| it.on_host(slots, found.shares.is_empty()));
        let memory = memory.unwrap_or(Size::ZERO);
        found.shares.push(Share { host: host.name.clone(), slots, memory });
        found.slots += slots;
    }

    /// The most slots that a candidate could give. Never 0.
    fn room(&self, host: &Capacity, is_first_host: bool) -> Result<Slots, Obstacle> {
        let load = host.load.as_ref().ok_or(Obstacle::LoadUnknown)?;
        let slots = host.free_slots();
        if slots == Slots::ZERO {
            return Err(Obstacle::SlotsFull);
        }
        if self.demand.select.as_ref().is_some_and(|select| !host.satisfies(select, load)) {
            return Err(Obstacle::NotSelected);
        }
        let Some(memory) = self.demand.memory else { return Ok(slots) };
        let free = host.free_memory(load);
        if memory.on_host(Slots(1), is_first_host) > free {
            return Err(Obstacle::MemoryShort);
        }
        let tasks = free.0.checked_div(memory.size.0).filter(|_| memory.per == Per::Task);
        Ok(tasks.and_then(|tasks| tasks.try_into().ok()).map_or(slots, |it| slots.min(Slots(it))))
    }

    fn obstacle(&self, position: usize, host: &Capacity) -> Obstacle {
        if !self.queue.hosts.contains(&host.name) {
            return Obstacle::NotInQueue;
        }
        if !self.candidates[position] {
            return Obstacle::NotSelected;
        }
        match (self.room(host, true), self.demand.span) {
            (Err(obstacle), _) => obstacle,
            (Ok(room), _) if room < host.free_slots() => Obstacle::MemoryShort,
            (_, Span::Any) => Obstacle::TooFewSlots,
            (_, Span::OneHost) => Obstacle::TooFewSlotsOnOneHost,
            (_, Span::Tile(_)) => Obstacle::TooFewHosts,
        }
    }
}
