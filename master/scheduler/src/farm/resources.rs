//! How much each host has of each resource, before anything is allotted.

use std::collections::BTreeMap;

use muster_model::{
    Amount, ClusterConfig, HostName, Pool, Resource, ResourceConfig, ResourceName, Value,
};

use super::{Farm, Host, Loads};
use crate::timeline::{Column, Outlook, Row, Stock};

/// The host that runs the ELIMs of the whole cluster: the first master host that is up, or else
/// any host.
pub fn master_host<'a>(config: &'a ClusterConfig, loads: &'a Loads) -> Option<&'a HostName> {
    let mut masters = config.parameters.master_hosts.iter().chain(loads.keys());
    masters.find(|host| loads.contains_key(*host))
}

/// The host whose ELIMs give the value of a shared pool.
pub fn reporter<'a>(
    config: &'a ClusterConfig,
    pool: &'a Pool,
    loads: &'a Loads,
) -> Option<&'a HostName> {
    if pool.reporters.is_empty() {
        return master_host(config, loads);
    }
    pool.reporters.iter().find(|host| loads.contains_key(*host))
}

/// The value of each pool of each resource that hosts share.
#[derive(Debug, Default)]
pub(super) struct SharedValues(BTreeMap<ResourceName, Vec<Option<Value>>>);

/// Where a host gets a site's resource from.
pub(super) struct Source<'a> {
    pub(super) column: Column,
    pub(super) value: Option<&'a Value>,
    /// Whether an ELIM gives the value.
    pub(super) is_measured: bool,
}

impl SharedValues {
    pub(super) fn new(config: &ClusterConfig, loads: &Loads) -> Self {
        let values = |(name, resource): (&ResourceName, &ResourceConfig)| {
            let value = |pool: &Pool| match resource.interval {
                Some(_) => loads[reporter(config, pool, loads)?].site.get(name).cloned(),
                None => pool.value.clone(),
            };
            (name.clone(), resource.pools.iter().map(value).collect())
        };
        Self(config.resources.iter().filter(|(_, it)| it.is_shared()).map(values).collect())
    }
}

impl Farm {
    pub(crate) fn pool_value(&self, name: &ResourceName, pool: usize) -> Option<&Value> {
        self.pools.value(name).or_else(|| self.shared.0.get(name)?[pool].as_ref())
    }

    /// Given no host, `None` unless every host that has the resource draws on the same pool.
    pub(super) fn source<'a>(
        &'a self,
        name: &ResourceName,
        host: Option<&'a Host>,
    ) -> Option<Source<'a>> {
        if let Some(value) = self.pools.value(name) {
            return Some(Source { column: Column::Pool(0), value: Some(value), is_measured: true });
        }
        let resource = self.config().resources.get(name);
        let pools = resource.map_or(&[][..], |resource| &resource.pools);
        let position = match host {
            Some(host) => host.profile.pools.get(name).copied(),
            None => (pools.len() == 1).then_some(0),
        };
        let is_measured = position.is_some() && resource.is_some_and(|it| it.interval.is_some());
        if let Some(position) = position.filter(|position| pools[*position].is_shared) {
            let value = self.pool_value(name, position);
            return Some(Source { column: Column::Pool(position), value, is_measured });
        }
        let host = host?;
        let measured = host.load.as_ref().filter(|_| is_measured).and_then(|it| it.site.get(name));
        let value = measured.or(host.profile.resources.get(name));
        let value = value.or_else(|| pools[position?].value.as_ref());
        Some(Source { column: Column::Host(host.id), value, is_measured })
    }

    /// The stock from which `resource` is allotted on `host`, and its size.
    pub(crate) fn supply(
        &self,
        resource: &Resource,
        host: Option<&Host>,
        outlook: Outlook,
    ) -> Option<(Stock, u64)> {
        let (column, value, is_measured) = match resource {
            Resource::Site(name) => {
                let source = self.source(name, host)?;
                (source.column, source.value.and_then(Value::number), source.is_measured)
            }
            _ => (Column::Host(host?.id), allottable(resource, host?), true),
        };
        let stock = Stock { row: Row::Resource(resource.clone()), column };
        let present = resource.amount(value.unwrap_or(0.0));
        let ceiling = || resource.amount(host.map_or(f64::INFINITY, |it| ceiling(resource, it)));
        let size = match outlook {
            // An allotment of load only makes the host look busier.
            _ if self.config().is_increasing(resource) => Amount(u64::MAX),
            Outlook::Ever if is_measured => ceiling(),
            Outlook::Drained if resource.is_size() && host.is_some_and(Host::has_tenants) => {
                ceiling()
            }
            Outlook::Drained if is_measured => present + Amount(self.timeline.held(&stock)),
            _ => present,
        };
        Some((stock, size.0))
    }
}

impl Host {
    pub(crate) fn has_tenants(&self) -> bool {
        !self.tenants.is_empty()
    }
}

/// The memory that attempts use within their allotments is not free, but must not count twice.
fn allottable(resource: &Resource, host: &Host) -> Option<f64> {
    let load = host.load.as_ref()?;
    match resource {
        Resource::FreeMemory => {
            Some((load.free_memory + load.reserved_memory_in_use).min(host.facts.memory).0 as f64)
        }
        _ => load.index(resource),
    }
}

/// What a built-in index can never pass.
pub(super) fn ceiling(resource: &Resource, host: &Host) -> f64 {
    match resource {
        Resource::FreeMemory => host.facts.memory.0 as f64,
        Resource::FreeSwap => host.facts.swap.0 as f64,
        Resource::FreeTmp => host.facts.tmp.0 as f64,
        Resource::FreeSlots => host.profile.slots.0.into(),
        _ => f64::INFINITY,
    }
}
