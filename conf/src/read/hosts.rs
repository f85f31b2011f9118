//! Lists of hosts, and the host groups of `lsb.hosts`.

use std::collections::{BTreeMap, BTreeSet};

use muster_model::{HostName, Members};

use crate::problem::{Report, excerpt};
use crate::support::{CLUSTER_HOSTS, HOST_GROUPS};
use crate::syntax::list::{Budget, Selection, without_preference};
use crate::syntax::pattern;
use crate::syntax::record::{Record, Setting};
use crate::syntax::sections::Sections;
use crate::syntax::values;

/// The longest label in the DNS.
const HOST_NAME_BYTES: usize = 63;

/// Spells out lists of hosts.
#[derive(Default)]
pub struct Hosts {
    names: Names,
    budget: Budget,
}

/// What the words in a list can mean.
#[derive(Default)]
struct Names {
    /// The hosts of `lsf.cluster`. Others may join, but a wildcard cannot find them.
    listed: BTreeSet<HostName>,
    /// By lower-case name. A group is `None` until its row has been read.
    groups: BTreeMap<String, Option<Selection<HostName>>>,
}

impl Hosts {
    pub fn new(lsf_cluster: &Sections, lsb_hosts: &Sections, report: &mut Report) -> Self {
        let mut hosts = Self::default();
        for row in lsf_cluster.rows(&CLUSTER_HOSTS, "HOSTNAME", report) {
            if let Some(Members::Only(names)) = hosts.list(&row, "HOSTNAME", report) {
                hosts.names.listed.extend(names);
            }
        }
        let rows = lsb_hosts.rows(&HOST_GROUPS, "GROUP_NAME", report);
        let declare =
            |row| Some((Record::read(row, "GROUP_NAME", report, |name| hosts.declare(name))?, row));
        for (name, row) in rows.iter().filter_map(declare).collect::<Vec<_>>() {
            let members = row.get("GROUP_MEMBER").and_then(|cell| hosts.select(cell, report));
            hosts.names.groups.insert(name, Some(members.unwrap_or_else(Selection::nobody)));
        }
        hosts
    }

    /// The hosts that `keyword` lists.
    pub fn list(
        &mut self,
        record: &Record,
        keyword: &str,
        report: &mut Report,
    ) -> Option<Members<HostName>> {
        Some(self.select(record.get(keyword)?, report)?.certain)
    }

    /// Whether `word` is a group, a range or a wildcard, rather than one host.
    pub fn is_collective(&self, word: &str) -> bool {
        word.contains(['[', '*']) || self.names.groups.contains_key(&word.to_ascii_lowercase())
    }

    fn declare(&mut self, name: &str) -> Result<String, String> {
        let name = name.to_ascii_lowercase();
        let reserved = ["all", "none", "others", "default"].contains(&name.as_str());
        if reserved || self.names.listed.contains(&values::name(&name)?) {
            return Err("a group needs a name that means nothing else".into());
        }
        match self.names.groups.insert(name.clone(), None) {
            None => Ok(name),
            Some(_) => Err("the group is defined twice".into()),
        }
    }

    fn select(&mut self, setting: &Setting, report: &mut Report) -> Option<Selection<HostName>> {
        setting.read(report, |text, warn| {
            if text.contains('+') {
                warn("host preferences (+N) are not supported; all hosts rank alike".into());
            }
            Selection::parse(text, &mut self.budget, |word, excluded| {
                self.names.resolve(without_preference(word), excluded, warn)
            })
        })
    }
}

impl Names {
    fn resolve(
        &self,
        word: &str,
        excluded: bool,
        warn: &mut dyn FnMut(String),
    ) -> Result<Selection<HostName>, String> {
        let (shown, word) = (excerpt(word), word.to_ascii_lowercase());
        if let Some(group) = self.groups.get(&word) {
            return group.clone().ok_or_else(|| format!("the group {shown} must be defined first"));
        }
        if word == "!" {
            warn("egroup is not supported, so the group adds no host, and ~ removes all".into());
            return Ok(Selection::unknown());
        }
        if word == "allremote" || word.contains('@') {
            warn(format!("{shown} is in another cluster, which is not supported; ignored"));
            return Ok(Selection::nobody());
        }
        if word.contains('*') {
            warn(format!("{shown} finds only the hosts that lsf.cluster lists"));
            return self.wildcard(&word);
        }
        let names = pattern::expand_ranges(&word)?;
        let names: BTreeSet<_> = names.iter().map(|name| host(name)).collect::<Result<_, _>>()?;
        if excluded && !self.listed.is_empty() && names.is_disjoint(&self.listed) {
            warn(format!("{shown} is neither a host group nor a host that lsf.cluster lists"));
        }
        Ok(Selection::exactly(Members::Only(names)))
    }

    fn wildcard(&self, word: &str) -> Result<Selection<HostName>, String> {
        if word.contains(['.', '[']) || host(&word.replace('*', "x")).is_err() {
            return Err(format!("{} must be a short host name with * in it", excerpt(word)));
        }
        let fits = |host: &HostName| pattern::matches(word, host.as_str());
        let (inside, outside) = self.listed.iter().cloned().partition(fits);
        Ok(Selection { certain: Members::Only(inside), possible: Members::AllExcept(outside) })
    }
}

fn host(text: &str) -> Result<HostName, String> {
    let name = text.parse().ok().filter(|name: &HostName| name.as_str().len() <= HOST_NAME_BYTES);
    name.ok_or_else(|| format!("{} is not a valid host name", excerpt(text)))
}
