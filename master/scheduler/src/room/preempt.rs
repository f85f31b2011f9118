//! Chooses the fewest victims whose going lets a job start.
//!
//! It lifts their claims off the timeline, and asks the ordinary search whether the job then fits.
//! So every requirement and limit holds for a preemptor as for any other job.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use muster_model::{ElementId, Eviction, Number, Slots, SuspensionCause};

use super::victims::{Class, Field, Prey, Victim};
use crate::farm::{Draft, Farm, HostId};
use crate::place::{Reach, Search, Wish};
use crate::timeline::Outlook;

/// How many hosts the tries look at. One follows another only if it could do better.
const WIDTHS: [usize; 3] = [8, 256, usize::MAX];

/// A way to make room.
pub(crate) struct Preemption {
    pub(crate) draft: Draft,
    pub(crate) victims: Vec<(ElementId, SuspensionCause, Eviction)>,
    /// Whether the job must wait for attempts to end, or to give their tokens back.
    pub(crate) waits: bool,
    /// The class of the dearest victim, their number, and their slots.
    cost: (Class, usize, Slots),
}

/// The farm with some victims' claims lifted. It puts them back when it is dropped.
struct Trial<'a> {
    farm: &'a mut Farm,
    wish: &'a Wish,
    victims: &'a [Victim],
    is_lifted: Vec<bool>,
    /// Where the job may go.
    hosts: Vec<HostId>,
}

pub(crate) fn preempt(farm: &mut Farm, wish: &Wish, prey: &Prey) -> Option<Preemption> {
    let mut best: Option<Preemption> = None;
    for width in WIDTHS {
        let field = prey.field(farm, wish, width);
        let found =
            Trial::new(farm, wish, &field, width).and_then(|mut trial| trial.choose(&field.hosts));
        best = best.into_iter().chain(found).min_by_key(|it| it.cost);
        let is_good_enough = best.as_ref().is_some_and(|best| {
            let (class, count, _) = best.cost;
            let is_cheap = class <= prey.cheapest() && (count <= 1 || width > WIDTHS[0]);
            count == 0 || (is_cheap && !field.leaves_slack)
        });
        // A wider try is dear, and every pass would make it again for a job that can never fit.
        let is_hopeless = || {
            let drained = Search::new(farm, wish, Outlook::Drained);
            best.is_none() && drained.place_on(Reach::Least, |_| farm.hosts.ranked()).is_none()
        };
        if is_good_enough || field.is_whole || is_hopeless() {
            break;
        }
    }
    best
}

impl<'a> Trial<'a> {
    /// `None` if the job does not fit even with every victim gone.
    fn new(farm: &'a mut Farm, wish: &'a Wish, field: &'a Field, width: usize) -> Option<Self> {
        let victims = Some(&field.victims).filter(|victims| !victims.is_empty())?;
        let mut trial =
            Self { farm, wish, victims, is_lifted: vec![false; victims.len()], hosts: Vec::new() };
        (0..victims.len()).for_each(|victim| trial.set(victim, true));
        let width = if field.is_whole { usize::MAX } else { width };
        let spare =
            trial.farm.hosts.spare().map(|host| host.id).filter(|it| trial.room(*it) > Slots::ZERO);
        let spare: Vec<_> =
            spare.take(width.saturating_add(wish.spec.demand.min_slots.0 as usize)).collect();
        let of_openers =
            victims.iter().filter(|victim| victim.opens_gate).flat_map(|victim| &victim.hosts);
        let mut seen = BTreeSet::new();
        trial.hosts = spare
            .iter()
            .chain(&field.hosts)
            .chain(of_openers)
            .copied()
            .filter(|it| seen.insert(*it))
            .collect();
        trial.place().map(|_| trial)
    }

    /// Takes victims of a dearer class only if those of all cheaper ones are not enough.
    fn choose(&mut self, hosts: &[HostId]) -> Option<Preemption> {
        let classes: BTreeSet<_> = self.victims.iter().map(|victim| victim.class).collect();
        classes.into_iter().find_map(|dearest| {
            let is_open =
                |victim: &usize| (Class::Ending..=dearest).contains(&self.victims[*victim].class);
            let open: Vec<_> = (0..self.victims.len()).filter(is_open).collect();
            self.lift_only(&open);
            self.place()?;
            let openers = self.openers(&open);
            let by_host = self.by_host(&openers, &open, hosts);
            let found = [by_host, open.clone()]
                .map(|order| self.cover(&[&openers[..], &order, &open].concat()));
            found.into_iter().flatten().min_by_key(|it| it.cost)
        })
    }

    /// The first of `open` that between them free what the job lacks on every host.
    fn openers(&mut self, open: &[usize]) -> Vec<usize> {
        self.lift_only(&[]);
        let victims = self.victims;
        let mut candidates = open.iter().copied().filter(|victim| victims[*victim].opens_gate);
        let mut openers = Vec::new();
        while !self.is_gate_open()
            && let Some(victim) = candidates.next()
        {
            self.set(victim, true);
            openers.push(victim);
        }
        openers
    }

    /// Host after host, first those that give the most slots for each victim.
    fn by_host(&mut self, openers: &[usize], open: &[usize], hosts: &[HostId]) -> Vec<usize> {
        self.lift_only(openers);
        let mut on_host = BTreeMap::<_, Vec<_>>::new();
        for victim in open.iter().filter(|victim| !self.is_lifted[**victim]) {
            let hosts: BTreeSet<_> = self.victims[*victim].hosts.iter().collect();
            hosts.into_iter().for_each(|host| on_host.entry(*host).or_default().push(*victim));
        }
        let mut bids: Vec<_> =
            hosts.iter().filter_map(|host| self.bid(*host, on_host.get(host)?)).collect();
        bids.sort_by_key(|(price, _)| *price);
        bids.into_iter().flat_map(|(_, victims)| victims).collect()
    }

    /// The first of `victims` that get the most out of `host`, and how many that is for each slot.
    fn bid(&mut self, host: HostId, victims: &[usize]) -> Option<(Number, Vec<usize>)> {
        let (mut room, mut needed, mut lifted) = (Slots::ZERO, 0, 0);
        while lifted < victims.len() && room < self.wish.spec.demand.min_slots {
            self.set(victims[lifted], true);
            lifted += 1;
            let wider = self.room(host);
            if wider > room {
                (room, needed) = (wider, lifted);
            }
        }
        victims[..lifted].iter().for_each(|victim| self.set(*victim, false));
        let running =
            victims[..needed].iter().filter(|it| self.victims[**it].class > Class::Ending).count();
        (needed > 0)
            .then(|| (Number(running as f64 / f64::from(room.0)), victims[..needed].to_vec()))
    }

    /// The shortest start of `order` that is enough, less each victim that it can do without.
    fn cover(&mut self, order: &[usize]) -> Option<Preemption> {
        let lengths: Vec<_> = (0..order.len()).collect();
        let length = lengths.partition_point(|length| {
            self.lift_only(&order[..*length]);
            self.place().is_none()
        });
        self.lift_only(&order[..length]);
        let mut draft = self.place()?;
        let victims = self.victims;
        let mut lifted: Vec<_> = order[..length].iter().rev().copied().collect();
        lifted.sort_by_key(|victim| Reverse(victims[*victim].class));
        let (useful, useless): (Vec<_>, Vec<_>) = lifted.into_iter().partition(|it| {
            victims[*it].claims.iter().any(|it| draft.drawn.contains_key(&it.stock))
        });
        for spared in [useless].into_iter().chain(useful.into_iter().map(|victim| vec![victim])) {
            let spared: Vec<_> =
                spared.into_iter().filter(|victim| self.is_lifted[*victim]).collect();
            spared.iter().for_each(|victim| self.set(*victim, false));
            match self.place() {
                Some(without) => draft = without,
                None => spared.iter().for_each(|victim| self.set(*victim, true)),
            }
        }
        self.is_sparing(&draft).then(|| self.outcome(draft))
    }

    /// An owner is owed its tokens and not slots, so it stops no more borrowers than it needs tokens.
    fn is_sparing(&self, draft: &Draft) -> bool {
        let lifted = self.victims.iter().zip(&self.is_lifted).filter(|(_, is)| **is);
        let borrowers = lifted.filter(|(victim, _)| victim.class == Class::Borrowing).count();
        borrowers as u64 <= self.search().wants(draft).iter().map(|want| want.tokens).sum()
    }

    fn outcome(&self, draft: Draft) -> Preemption {
        let lifted =
            self.victims.iter().zip(&self.is_lifted).filter(|(_, is)| **is).map(|(it, _)| it);
        let running = lifted.clone().filter(|victim| victim.class > Class::Ending);
        let slots =
            running.clone().map(|it| self.farm.tenants.all[&it.element].attempt.slots()).sum();
        let dearest = lifted.clone().map(|victim| victim.class).max().unwrap_or(Class::Suspended);
        let victims: Vec<_> = running.map(|it| (it.element, it.cause, it.eviction)).collect();
        let waits = lifted.clone().any(|victim| match victim.cause {
            SuspensionCause::Licence => victim.class > Class::Suspended,
            _ => victim.eviction != Eviction::Suspend,
        });
        Preemption { draft, waits, cost: (dearest, victims.len(), slots), victims }
    }

    fn search(&self) -> Search<'_> {
        Search::new(self.farm, self.wish, Outlook::Now)
    }

    fn place(&self) -> Option<Draft> {
        self.search()
            .place_on(Reach::Least, |_| self.hosts.iter().map(|host| &self.farm.hosts[*host]))
    }

    fn is_gate_open(&self) -> bool {
        let search = self.search();
        self.wish.choices().any(|choice| search.is_gate_open(choice))
    }

    /// The most slots that the job could use on `host`.
    fn room(&self, host: HostId) -> Slots {
        let (search, host) = (self.search(), &self.farm.hosts[host]);
        let pieces = self.wish.choices().flat_map(|choice| choice.pieces());
        let room = pieces.filter_map(|piece| search.room(host, piece, &Draft::default())).max();
        room.unwrap_or_default().min(self.wish.spec.demand.min_slots)
    }

    /// What suspended attempts have lent stays lifted throughout.
    fn lift_only(&mut self, chosen: &[usize]) {
        let mut wanted: Vec<_> =
            self.victims.iter().map(|victim| victim.class == Class::Suspended).collect();
        chosen.iter().for_each(|victim| wanted[*victim] = true);
        wanted.into_iter().enumerate().for_each(|(victim, is_lifted)| self.set(victim, is_lifted));
    }

    fn set(&mut self, victim: usize, is_lifted: bool) {
        let Victim { claims, until, .. } = &self.victims[victim];
        match (mem::replace(&mut self.is_lifted[victim], is_lifted), is_lifted) {
            (false, true) => self.farm.timeline.release(claims, *until),
            (true, false) => self.farm.timeline.hold(claims, *until),
            _ => {}
        }
    }
}

impl Drop for Trial<'_> {
    fn drop(&mut self) {
        (0..self.victims.len()).for_each(|victim| self.set(victim, false));
    }
}
