//! Lets go of the dynamic hosts that have been away for `LSF_DYNAMIC_HOST_TIMEOUT`.

use std::collections::BTreeMap;
use std::mem;

use muster_model::{ClusterConfig, Elapsed, HostName};
use muster_state::Command;

use super::Leading;
use super::proposals::Purpose;
use super::sessions::SILENCE;

/// The most entries that one roll call proposes.
const MOST_DISMISSALS: usize = 1000;

/// Since when each dynamic host has had no stream. One that has only just joined has none either.
pub(super) type Absences = BTreeMap<HostName, Elapsed>;

/// No file counts on it by name.
pub(super) fn is_dynamic(config: &ClusterConfig, host: &HostName) -> bool {
    !config.hosts.listed.contains_key(host) && !config.admin_hosts.contains(host)
}

impl Leading<'_> {
    pub(super) fn dismiss_departed_hosts(&mut self) {
        let (state, now) = (self.state, self.now.elapsed);
        let earlier = mem::take(&mut self.leader.absences);
        let Some(config) = state.config() else { return };
        let Some(timeout) = config.parameters.dynamic_host_timeout else { return };
        let mut dismissals = Vec::new();
        for (name, host) in state.hosts().iter() {
            let sessions = &self.leader.sessions;
            if sessions.get(name).is_some() || !is_dynamic(config, name) {
                continue;
            }
            let since = earlier.get(name).copied().unwrap_or(now);
            // It may have come and gone between two roll calls.
            let absence = now.since(since).min(sessions.silence(name, now));
            if absence >= timeout.max(SILENCE) && dismissals.len() < MOST_DISMISSALS {
                dismissals.push(Command::Dismiss { host: name.clone(), key: host.key });
            } else {
                self.leader.absences.insert(name.clone(), since);
            }
        }
        dismissals.into_iter().for_each(|command| self.propose(command, Purpose::Upkeep));
    }
}
