//! Finds the queues, hosts and groups that a command names.

use std::collections::BTreeSet;

use muster_model::{ClusterConfig, HostName, List, Pattern, QueueConfig};
use muster_state::Hosts;

const BAD_HOST: &str = "Bad host name, host group name or cluster name";

/// All that gives names a meaning.
#[derive(Clone, Copy)]
pub(crate) struct Names<'a> {
    pub(crate) config: &'a ClusterConfig,
    pub(crate) hosts: &'a Hosts,
}

impl<'a> Names<'a> {
    pub(crate) fn queue(self, name: &str) -> Result<&'a QueueConfig, String> {
        let queue = name.parse().ok().and_then(|name| self.config.queue(&name));
        queue.ok_or_else(|| format!("{name}: No such queue"))
    }

    /// The hosts that have joined, and those that the files still wait for.
    pub(crate) fn all_hosts(self) -> BTreeSet<&'a HostName> {
        self.host_names().collect()
    }

    /// One host, or a group of them.
    pub(crate) fn host_list(self, word: &str) -> Result<List<HostName>, String> {
        self.host_pattern(word).map(List::of)
    }

    /// Some come twice.
    fn host_names(self) -> impl Iterator<Item = &'a HostName> {
        let joined = self.hosts.iter().map(|(name, _)| name);
        joined.chain(self.config.hosts.listed.keys()).chain(self.config.hosts.named.keys())
    }

    fn host_pattern(self, word: &str) -> Result<Pattern<HostName>, String> {
        let files = &self.config.hosts;
        if let Some((group, _)) = files.groups.get_key_value(word) {
            return Ok(Pattern::Group(group.clone()));
        }
        let is_known = |host: &HostName| {
            self.hosts.get(host).is_some()
                || files.listed.contains_key(host)
                || files.named.contains_key(host)
        };
        let host = word.parse().ok().filter(is_known);
        host.map(|host| Pattern::Names([host].into())).ok_or_else(|| format!("{word}: {BAD_HOST}"))
    }
}
