//! What `bhosts` shows.

use muster_messages::{HostList, HostStatus, HostView};
use muster_model::{ClusterConfig, HostName, SlotLimit};
use muster_scheduler::Loads;
use muster_state::Hosts;

use crate::names::Names;

pub(crate) fn list(config: &ClusterConfig, hosts: &Hosts, loads: &Loads) -> HostList {
    let view = |name: &HostName| {
        let facts = hosts.life(name).map(|life| life.facts.clone()).unwrap_or_default();
        let limit = config.hosts.policy(name, &facts).map(|policy| policy.slots);
        let (slots, held) = (config.hosts.slots(name, &facts), hosts.holding(name).running_slots);
        let status = match loads.contains_key(name) {
            false => HostStatus::Unavail,
            true if held >= slots => HostStatus::ClosedFull,
            true => HostStatus::Ok,
        };
        HostView {
            name: name.to_string(),
            status: status.into(),
            max_slots: (limit != Some(SlotLimit::Unlimited)).then_some(slots.0),
            running_slots: held.0,
            takes_jobs: limit.is_some(),
        }
    };
    HostList { hosts: Names { config, hosts }.all_hosts().into_iter().map(view).collect() }
}
