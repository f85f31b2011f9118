//! Finds the hosts that have shrunk under what is booked on them.

use std::collections::BTreeMap;

use muster_model::{ClusterConfig, HostName, Schedule, Slots, Timestamp};
use muster_state::State;

use super::overlap::Rivals;
use super::terms::LATEST;
use super::{current, slots_of};

/// The most hosts that are named.
const MOST_HOSTS: usize = 100;

/// A warning for each host that has fewer slots than reservations hold on it at some moment.
pub(crate) fn warnings(state: &State, config: &ClusterConfig, now: Timestamp) -> Vec<String> {
    // A system reservation has all of a host, however little that is.
    let counted = || current(state, now).filter(|reservation| reservation.users.is_some());
    let mut totals: BTreeMap<&HostName, Slots> = BTreeMap::new();
    for (host, slots) in counted().flat_map(|reservation| &reservation.hosts) {
        *totals.entry(host).or_default() += *slots;
    }
    let always = Schedule::Once(now..LATEST);
    let mut all = Rivals::during(&always, counted(), now, config.zone);
    let mut short = totals.into_iter().filter_map(|(host, total)| {
        let slots = slots_of(state, config, host);
        let booked = (total > slots).then(|| all.peak(host)).filter(|booked| *booked > slots)?;
        Some(format!("advance reservations book {booked} slot(s) on {host}, which has {slots}"))
    });
    let mut warnings: Vec<_> = short.by_ref().take(MOST_HOSTS).collect();
    warnings.extend(short.next().map(|_| "further hosts have fewer slots than are booked".into()));
    warnings
}
