//! Which slots a reservation has.

use std::collections::BTreeSet;

use muster_messages::Extent;
use muster_model::requirement::Expression;
use muster_model::{HostName, Reservation, Slots};

use super::overlap::Rivals;
use super::tokens::Wish;
use super::{Booking, current, slots_of};
use crate::names::{bounded, distinct};
use crate::rights::PERMISSION_DENIED;

impl Booking<'_> {
    /// Adds the tokens and the slots that `extent` names.
    pub(super) fn extend(&self, old: Reservation, extent: &Extent) -> Result<Reservation, String> {
        let wish = self.wish(extent)?;
        let booked = self.book_tokens(old, &wish)?;
        if wish.is_for_slots { self.add_slots(booked, extent, &wish) } else { Ok(booked) }
    }

    /// Gives up the tokens and the slots that `extent` names.
    pub(super) fn shrink(&self, old: Reservation, extent: &Extent) -> Result<Reservation, String> {
        let wish = self.wish(extent)?;
        if wish.select.is_some() {
            return Err("Only a rusage section counts here".into());
        }
        let mut left = wish.taken_from(old)?;
        if wish.is_for_slots {
            left = self.drop_slots(left, extent)?;
        }
        if left.hosts.is_empty() && left.tokens.is_empty() {
            let kind = if wish.is_for_slots { "slots" } else { "tokens" };
            return Err(format!("The reservation would have no {kind} left; brsvdel removes it"));
        }
        Ok(left)
    }

    /// Takes the hosts in order, and all that is free on each.
    fn add_slots(
        &self,
        old: Reservation,
        extent: &Extent,
        wish: &Wish,
    ) -> Result<Reservation, String> {
        let (may_hold, is_system) = (self.rights(&old)?, old.users.is_none());
        let wanted = match extent.count {
            None if is_system => None,
            None | Some(0) => return Err("Bad argument for option -n".into()),
            Some(count) => Some(u64::from(count)),
        };
        let mut candidates = self.candidates(extent, wish.select.as_ref())?;
        let count = candidates.len();
        candidates.retain(may_hold);
        if count > 0 && candidates.is_empty() {
            return Err(PERMISSION_DENIED.into());
        }
        let (mut rivals, mut hosts, mut found) = (self.rivals(&old), old.hosts.clone(), 0);
        for host in candidates {
            let missing = wanted.unwrap_or(u64::MAX).saturating_sub(found);
            if missing == 0 {
                break;
            }
            let (all, own) = (self.slots(&host), hosts.get(&host).copied().unwrap_or_default());
            let taken = match all - rivals.peak(&host) {
                free if free < all && wanted.is_none() => return Err(conflict(&host)),
                free if free < all && (is_system || extent.counts_hosts) => Slots::ZERO,
                free if is_system || extent.counts_hosts => free - own,
                free => (free - own).min(Slots(missing as u32)),
            };
            if taken > Slots::ZERO {
                found += if extent.counts_hosts { 1 } else { u64::from(taken.0) };
                hosts.insert(host, own + taken);
            }
        }
        if found < wanted.unwrap_or(1) {
            let unit = if extent.counts_hosts { "host(s)" } else { "slot(s)" };
            return Err(format!(
                "Only {found} {unit} can be reserved on those hosts at those times"
            ));
        }
        Ok(Reservation { hosts, ..old })
    }

    /// With no count, it gives up all that it has on the hosts.
    fn drop_slots(
        &self,
        mut reservation: Reservation,
        extent: &Extent,
    ) -> Result<Reservation, String> {
        let is_by_host = extent.counts_hosts || reservation.users.is_none();
        let mut hosts = match (&extent.hosts, extent.count) {
            (None, None | Some(0)) => return Err("Hosts or a count must be given".into()),
            (None, Some(_)) => reservation.hosts.keys().rev().cloned().collect(),
            (Some(_), _) => self.candidates(extent, None)?,
        };
        hosts.retain(|host| reservation.hosts.contains_key(host));
        let mut left = extent.count.map(Slots);
        let is_foreign = hosts.is_empty();
        for host in hosts {
            let own = reservation.hosts[&host];
            let given = match left {
                Some(Slots::ZERO) => break,
                Some(left) if !is_by_host => own.min(left),
                _ => own,
            };
            left = left.map(|left| left - if extent.counts_hosts { Slots(1) } else { given });
            match own - given {
                Slots::ZERO => reservation.hosts.remove(&host),
                kept => reservation.hosts.insert(host, kept),
            };
        }
        if is_foreign || left > Some(Slots::ZERO) {
            Err("The reservation does not have that much on those hosts".into())
        } else {
            Ok(reservation)
        }
    }

    /// Whether the caller may hold it, and there is room for its slots and tokens.
    pub(super) fn check(&self, reservation: Reservation) -> Result<Reservation, String> {
        if !reservation.hosts.keys().all(self.rights(&reservation)?) {
            return Err(PERMISSION_DENIED.into());
        }
        let mut rivals = self.rivals(&reservation);
        for (host, slots) in &reservation.hosts {
            // A host that has shrunk under it alone is no reason to refuse a change.
            let others = rivals.peak(host);
            let is_short = reservation.users.is_none() || *slots > self.slots(host) - others;
            if others > Slots::ZERO && is_short {
                return Err(conflict(host));
            }
        }
        self.check_tokens(&reservation)?;
        Ok(reservation)
    }

    pub(super) fn rivals<'r>(&'r self, reservation: &'r Reservation) -> Rivals<'r> {
        Rivals::new(reservation, current(self.state, self.now), self.now, self.config.zone)
    }

    /// The hosts that `-m` names and `-R` selects, each once.
    fn candidates(
        &self,
        extent: &Extent,
        select: Option<&Expression>,
    ) -> Result<Vec<HostName>, String> {
        let words = match (&extent.hosts, &extent.requirement) {
            (None, None) => return Err("Hosts or a resource requirement must be given".into()),
            (hosts, _) => bounded(hosts.as_deref().unwrap_or("all"))?,
        };
        let is_selected = |host: &HostName| {
            select.is_none_or(|select| {
                self.survey.host(host).is_some_and(|host| host.could_satisfy(select))
            })
        };
        let (mut seen, mut hosts) = (BTreeSet::new(), Vec::new());
        for word in distinct(words.split_whitespace()) {
            let named = self.names().hosts_of(word)?.into_iter();
            hosts.extend(named.filter(|host| seen.insert(host.clone())).filter(is_selected));
        }
        Ok(hosts)
    }

    fn slots(&self, host: &HostName) -> Slots {
        slots_of(self.state, self.config, host)
    }
}

fn conflict(host: &HostName) -> String {
    format!("{host}: Other reservations hold too much of the host at those times")
}
