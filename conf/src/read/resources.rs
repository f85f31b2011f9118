//! A site's own resources: what they are, where they are, and how they are counted.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_model::requirement::Per;
use muster_model::{
    Amount, ClusterConfig, HostName, List, Number, Pattern, Pool, Resource, ResourceConfig,
    ResourceKind, ResourceName, Value,
};

use super::hosts::Hosts;
use super::{Draft, lists};
use crate::problem::{Report, excerpt};
use crate::support::{RESERVATION_USAGE, RESOURCE_MAP, RESOURCES};
use crate::syntax::brackets::{self, Clause};
use crate::syntax::record::{Notes, Record};
use crate::syntax::sections::Sections;
use crate::syntax::values::{boolean, choice, number};

/// The most resources that a site may define.
const MOST_RESOURCES: usize = 10_000;

/// What a formula would never take for a site's resource, besides the built-in numbers.
const RESERVED: [&str; 6] = ["hname", "type", "model", "server", "status", "defined"];

const KINDS: [(&str, ResourceKind); 3] = [
    ("Boolean", ResourceKind::Boolean),
    ("Numeric", ResourceKind::Numeric),
    ("String", ResourceKind::String),
];

const METHODS: [(&str, Per); 4] = [
    ("PER_JOB", Per::Job),
    ("PER_HOST", Per::Host),
    ("PER_TASK", Per::Task),
    ("PER_SLOT", Per::Task),
];

/// Reads the `Resource` section.
pub fn read_definitions(lsf_shared: &Sections, cluster: &mut ClusterConfig, report: &mut Report) {
    for row in lsf_shared.records(&RESOURCES, report) {
        if cluster.resources.len() == MOST_RESOURCES {
            return report
                .error(&row.place, format!("the resources pass the limit of {MOST_RESOURCES}"));
        }
        let name = row.read("RESOURCENAME", report, |name| new_name(name, cluster));
        cluster.resources.extend(name.zip(definition(&row, report)));
    }
}

/// `name`, if `lsf.shared` could add it.
pub fn new_name(name: &str, cluster: &ClusterConfig) -> Result<ResourceName, String> {
    if cluster.resources.contains_key(name) {
        return Err("an earlier row defines it".into());
    }
    site_name(name)
}

/// `name`, if a site's resource may have it.
pub fn site_name(name: &str) -> Result<ResourceName, String> {
    if RESERVED.contains(&name) || Resource::built_in(name).is_some() {
        Err("this name is built in".into())
    } else {
        name.parse().map_err(|_| "expected letters, digits and _, and no digit first".into())
    }
}

fn definition(row: &Record, report: &mut Report) -> Option<ResourceConfig> {
    let kind = match row.get("TYPE") {
        Some(_) => row.read("TYPE", report, |text| choice(text, &KINDS))?,
        None => ResourceKind::Boolean,
    };
    let mut resource = ResourceConfig::new(kind);
    let interval = row.read("INTERVAL", report, number(1..=u32::MAX));
    resource.interval = interval.map(|seconds| Duration::from_secs(seconds.into()));
    resource.description = row.description();
    row.update(&mut resource.is_increasing, "INCREASING", report, boolean);
    row.update(&mut resource.is_consumable, "CONSUMABLE", report, boolean);
    row.update(&mut resource.is_released, "RELEASE", report, boolean);
    if resource.is_consumable && kind != ResourceKind::Numeric {
        row.warn_of("CONSUMABLE", "only a numeric resource can be; ignored", report);
        resource.is_consumable = false;
    }
    Some(resource)
}

/// The `RESOURCES` of a row of `lsf.cluster`.
pub fn of_host(
    row: &Record,
    cluster: &ClusterConfig,
    report: &mut Report,
) -> BTreeMap<ResourceName, Value> {
    let read = |text: &str, notes: &mut Notes| {
        let read = |word| own_value(word, cluster, notes).map_err(|cause| notes.skip(cause)).ok();
        Ok(text.split_whitespace().filter_map(read).collect())
    };
    row.read_noting("RESOURCES", report, read).unwrap_or_default()
}

fn own_value(
    word: &str,
    cluster: &ClusterConfig,
    notes: &mut Notes,
) -> Result<(ResourceName, Value), String> {
    if word.starts_with('!') {
        notes.unsupported(format!("the exclusive {}", excerpt(word)), "any job may use the host");
    }
    let (name, text) = word.split_once('=').map_or((word, None), |(name, it)| (name, Some(it)));
    let (name, resource) = site(name.trim_start_matches('!'), cluster, notes)?;
    let value = value(resource, text)?;
    Ok((name.clone(), value.ok_or_else(|| format!("{name} needs a value, as in {name}=1"))?))
}

/// What `text` says. A Boolean needs none.
fn value(resource: &ResourceConfig, text: Option<&str>) -> Result<Option<Value>, String> {
    let Some(text) = text else {
        return Ok((resource.kind == ResourceKind::Boolean).then_some(Value::Number(Number(1.0))));
    };
    resource.parse_value(text).map(Some).ok_or_else(|| format!("{} is not a number", excerpt(text)))
}

/// Reads the `ResourceMap` section.
pub fn read_map(lsf_cluster: &Sections, draft: &mut Draft, report: &mut Report) {
    let Draft { cluster, hosts, .. } = draft;
    for row in lsf_cluster.records(&RESOURCE_MAP, report) {
        let found = row.read_noting("RESOURCENAME", report, |name, notes| {
            match site(name, cluster, notes)? {
                (_, resource) if !resource.pools.is_empty() => Err("an earlier row maps it".into()),
                (name, _) => Ok(name.clone()),
            }
        });
        let Some(resource) = found.and_then(|name| cluster.resources.get_mut(&name)) else {
            continue;
        };
        row.require(&["LOCATION"], report);
        let read = |text: &str, notes: &mut Notes| pools(text, resource, hosts, notes);
        resource.pools = row.read_noting("LOCATION", report, read).unwrap_or_default();
    }
}

fn pools(
    text: &str,
    resource: &ResourceConfig,
    hosts: &mut Hosts,
    notes: &mut Notes,
) -> Result<Vec<Pool>, String> {
    let clauses = brackets::clauses(text)?;
    let pools = clauses.into_iter().map(|clause| pool(&clause, resource, hosts, notes));
    let mut pools: Vec<_> = pools.collect::<Result<_, _>>()?;
    pools.sort_by_key(|pool| (!pool.is_shared, lists::has_others(&pool.hosts)));
    if resource.interval.is_none() && pools.iter().any(|it| it.is_shared && it.value.is_none()) {
        notes.warn("a static resource has no value unless one is given, as in 10@[all]");
    }
    Ok(pools)
}

fn pool(
    clause: &Clause,
    resource: &ResourceConfig,
    hosts: &mut Hosts,
    notes: &mut Notes,
) -> Result<Pool, String> {
    let text = clause.word.strip_suffix('@');
    let inside =
        clause.inside.filter(|it| !it.is_empty() && (text.is_some() || clause.word.is_empty()));
    let inside =
        inside.ok_or("expected the likes of [default], 10@[all] or 2@[h1 h2] 4@[others]")?;
    let is_default = |word: &str| word.eq_ignore_ascii_case("default");
    let words = || inside.split_whitespace();
    let plain: Vec<_> = words().map(|word| if is_default(word) { "all" } else { word }).collect();
    let list = hosts.list(&plain.join(" "), notes)?;
    let is_shared = !words().any(is_default);
    let reporters = reporters(words(), &list, hosts)?;
    let value = match text {
        None if resource.interval.is_some() => None,
        text => value(resource, text)?,
    };
    Ok(Pool { hosts: list, is_shared, value, reporters })
}

/// The hosts that `words` name, in order, unless `list` is open to any host.
fn reporters<'a>(
    words: impl Iterator<Item = &'a str>,
    list: &List<HostName>,
    hosts: &mut Hosts,
) -> Result<Vec<HostName>, String> {
    if list.items.iter().any(|item| matches!(item.pattern, Pattern::All | Pattern::Others)) {
        return Ok(Vec::new());
    }
    let mut names = Vec::new();
    for word in words.filter(|word| !word.contains(['~', '*', '@', '+', '(', ')'])) {
        if hosts.groups.find(word)?.is_none() {
            names.extend(hosts.spell_out(word)?);
        }
    }
    let mut seen = BTreeSet::new();
    names.retain(|name| list.contains(name, &hosts.groups.lists) && seen.insert(name.clone()));
    Ok(names)
}

/// Reads the `ReservationUsage` section.
pub fn read_methods(lsb_resources: &Sections, cluster: &mut ClusterConfig, report: &mut Report) {
    for row in lsb_resources.records(&RESERVATION_USAGE, report) {
        let resource =
            row.read_noting("RESOURCE", report, |name, notes| numeric(name, cluster, notes));
        let method = row.read("METHOD", report, |text| choice(text, &METHODS));
        cluster.parameters.methods.extend(resource.zip(method));
    }
}

/// The numeric resource of this name, whether built in or the site's.
pub fn numeric(name: &str, cluster: &ClusterConfig, notes: &mut Notes) -> Result<Resource, String> {
    cluster.numeric_resource(name).ok_or_else(|| match cluster.site_resource(name) {
        Some(_) => format!("the resource {name} is not numeric"),
        None => notes.no_such("resource", name, names(cluster)),
    })
}

/// Reads an amount of `resource`, in the unit that `rusage` has.
pub fn amount(resource: &Resource, text: &str, cluster: &ClusterConfig) -> Result<Amount, String> {
    let value = resource.parse_value(text, cluster.parameters.requirement_unit());
    let malformed = || format!("{} is not an amount of {resource}", excerpt(text));
    value.map(|value| resource.amount(value)).ok_or_else(malformed)
}

/// The names of all resources.
pub fn names(cluster: &ClusterConfig) -> impl Iterator<Item = &str> {
    let built_in = Resource::BUILT_IN.into_iter().map(|(_, name, _)| name);
    cluster.resources.keys().map(ResourceName::as_str).chain(built_in)
}

fn site<'a>(
    name: &str,
    cluster: &'a ClusterConfig,
    notes: &mut Notes,
) -> Result<(&'a ResourceName, &'a ResourceConfig), String> {
    cluster.site_resource(name).ok_or_else(|| {
        let hint = notes.suggest(name, cluster.resources.keys());
        format!("lsf.shared defines no resource {}{hint}", excerpt(name))
    })
}
