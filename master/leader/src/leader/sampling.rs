//! Decides what each host's ELIMs are to report.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use muster_messages::Sampling;
use muster_model::{ClusterConfig, HostName, ResourceConfig, ResourceName};
use muster_scheduler::{Loads, master_host, reporter};

use super::Leading;

/// The few hosts that report for others. They depend on who is up.
#[derive(Default, PartialEq)]
pub(super) struct Reporters {
    pub(super) is_stale: bool,
    master: Option<HostName>,
    of_pools: BTreeMap<HostName, BTreeSet<ResourceName>>,
}

impl Reporters {
    fn choose(config: &ClusterConfig, loads: &Loads) -> Self {
        let mut of_pools = BTreeMap::<_, BTreeSet<_>>::new();
        for (name, resource) in dynamic(config) {
            let shared = resource.pools.iter().filter(|pool| pool.is_shared);
            for host in shared.filter_map(|pool| reporter(config, pool, loads)) {
                of_pools.entry(host.clone()).or_default().insert(name.clone());
            }
        }
        Self { is_stale: false, master: master_host(config, loads).cloned(), of_pools }
    }

    pub(super) fn sampling(&self, host: &HostName, config: &ClusterConfig) -> Sampling {
        let wanted = dynamic(config).filter(|(name, resource)| {
            let pool = resource.pools.iter().find(|pool| config.lists_host(&pool.hosts, host));
            pool.is_some_and(|pool| !pool.is_shared)
                || self.of_pools.get(host).is_some_and(|shared| shared.contains(*name))
        });
        let resources = wanted.map(|(name, _)| name.to_string()).collect();
        Sampling { resources, is_master: self.master.as_ref() == Some(host) }
    }

    fn hosts(&self) -> impl Iterator<Item = &HostName> {
        self.master.iter().chain(self.of_pools.keys())
    }
}

impl Leading<'_> {
    pub(super) fn review_reporters(&mut self) {
        let leader = &mut *self.leader;
        let is_stale = mem::take(&mut leader.reporters.is_stale);
        let Some(config) = self.state.config().filter(|_| is_stale) else { return };
        let chosen = Reporters::choose(config, leader.sessions.loads());
        let before = mem::replace(&mut leader.reporters, chosen);
        if before != leader.reporters {
            let concerned = before.hosts().chain(leader.reporters.hosts());
            concerned.for_each(|host| leader.sessions.resample(host));
        }
    }
}

fn dynamic(config: &ClusterConfig) -> impl Iterator<Item = (&ResourceName, &ResourceConfig)> {
    config.resources.iter().filter(|(_, resource)| resource.interval.is_some())
}
