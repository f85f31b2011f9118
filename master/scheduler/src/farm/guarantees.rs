//! How much of each guaranteed pool a job may have, so that enough is left for its owners.

use std::collections::{BTreeMap, BTreeSet};

use muster_model::{Amount, Counted, Guarantee, JobSpec, ServiceClassName};

use super::{Farm, Host, HostValues, Tenure};
use crate::timeline::{Outlook, Row, Stock, Window};

#[derive(Debug, Default)]
pub(crate) struct Guarantees {
    /// The size of each pool. It counts only open hosts, or others could take all that is left.
    sizes: Vec<u64>,
    /// The classes that have jobs ready to run.
    pub(crate) demanding: BTreeSet<ServiceClassName>,
}

/// The position of `class` among the owners.
pub(super) fn owner(guarantee: &Guarantee, class: Option<&ServiceClassName>) -> Option<usize> {
    guarantee.owners.iter().position(|(owner, _)| Some(owner) == class)
}

impl Farm {
    pub(super) fn guarantees_of(&self, host: &Host) -> Vec<usize> {
        let values = HostValues::new(self, host, Outlook::Ever);
        let covers = |guarantee: &Guarantee| {
            self.config().lists_host(&guarantee.hosts, &host.name)
                && guarantee.select.as_ref().is_none_or(|select| select.may_hold(&values))
        };
        let guarantees = self.config().guarantees.iter().enumerate();
        guarantees
            .filter(|(_, guarantee)| covers(guarantee))
            .map(|(position, _)| position)
            .collect()
    }

    pub(super) fn size_guarantees(&mut self) {
        let size = |(position, guarantee): (usize, &Guarantee)| {
            let hosts = self.hosts.all().iter();
            let hosts = hosts.filter(|host| host.is_open() && host.guarantees.contains(&position));
            let parts = hosts.filter_map(|host| match &guarantee.counted {
                Counted::Resource(resource) => self.supply(resource, Some(host), Outlook::Now),
                Counted::Hosts => Some((Stock::on(Row::Slots, host.id), 1)),
                _ => Some((Stock::on(Row::Slots, host.id), host.profile.slots.0.into())),
            });
            parts.collect::<BTreeMap<_, _>>().into_values().fold(0, u64::saturating_add)
        };
        self.guarantees.sizes = self.config().guarantees.iter().enumerate().map(size).collect();
    }

    /// For each pool, the most that may be taken of it once `job` has started. `None` where it may
    /// have anything that is free.
    pub(crate) fn allowances(&self, job: &JobSpec, window: &Window) -> Vec<Option<u64>> {
        let is_exempt = || {
            let has_slots = self.calendar.slot_reservation(job).is_some();
            (has_slots && matches!(self.calendar.tenure(job), Tenure::Within))
                || window.outlook == Outlook::Ever
                || self.queue(&job.queue).is_some_and(|queue| queue.ignores_guarantees)
        };
        let allowance = |position| self.allowance(position, job, window).filter(|_| !is_exempt());
        (0..self.config().guarantees.len()).map(allowance).collect()
    }

    fn allowance(&self, position: usize, job: &JobSpec, window: &Window) -> Option<u64> {
        let guarantee = &self.config().guarantees[position];
        let size = self.guarantees.sizes.get(position).copied().unwrap_or(0);
        let taken = |row, window| match guarantee.counted {
            Counted::Hosts => self.hosts_taken(&Stock::whole(row), window),
            _ => self.taken(&Stock::whole(row), window),
        };
        // What is only earmarked for an owner may begin later than what this job would take.
        let unpromised = Window { earmarks: 0, ..*window };
        let unmet = |owner: usize| {
            let portion = guarantee.owners[owner].1.of(Amount(size)).0;
            portion.saturating_sub(taken(Row::Owned(position, Some(owner)), &unpromised))
        };
        let own = owner(guarantee, job.service_class.as_ref());
        let others = (0..guarantee.owners.len()).filter(|other| Some(*other) != own);
        let is_wanting = |other: usize| {
            unmet(other) > 0 && self.guarantees.demanding.contains(&guarantee.owners[other].0)
        };
        let may_borrow = guarantee.loans.as_ref().is_some_and(|loans| {
            let is_short = |longest| job.limits.length().is_some_and(|length| length <= longest);
            loans.queues.names(&job.queue)
                && loans.longest.is_none_or(is_short)
                && !(loans.closes_on_demand && others.clone().any(is_wanting))
        });
        let kept = others.map(unmet).fold(0, u64::saturating_add);
        // An owner has its own portion even when the pool has shrunk below the sum of all portions.
        let with_own = own
            .map_or(0, |own| taken(Row::Guaranteed(position), window).saturating_add(unmet(own)));
        (!may_borrow).then_some(size.saturating_sub(kept).max(with_own))
    }
}
