//! Finds the queues, hosts and groups that a command names.

use std::collections::BTreeSet;

use muster_model::{ClusterConfig, HostName, List, Pattern, QueueConfig, UserName};
use muster_state::Hosts;

const BAD_HOST: &str = "Bad host name, host group name or cluster name";

/// The longest list of hosts or users. Groups serve for more.
const LIST_BYTES: usize = 64 << 10;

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

    /// What one word means: a host, the hosts of a group, or all.
    pub(crate) fn hosts_of(self, word: &str) -> Result<BTreeSet<HostName>, String> {
        Ok(match if word == "all" { Pattern::All } else { self.host_pattern(word)? } {
            Pattern::Names(hosts) => hosts,
            pattern => self.hosts_on(&List::of(pattern)).cloned().collect(),
        })
    }

    /// Hosts and groups, with `+N`, `~`, `all` and `others`.
    pub(crate) fn parse_hosts(self, text: &str) -> Result<List<HostName>, String> {
        let meaning = |word: &str| match word.ends_with('!') {
            true => Err(format!("{word}: A first execution host is not supported by Muster")),
            false => self.host_pattern(word),
        };
        let list = List::parse(bounded(text)?, meaning)?;
        if list.items.is_empty() { Err(BAD_HOST.into()) } else { Ok(list) }
    }

    /// Users and groups. A word that is no group is taken for a user.
    pub(crate) fn parse_users(self, text: &str) -> Result<List<UserName>, String> {
        let meaning = |word: &str| match self.config.users.groups.get_key_value(word) {
            Some((group, _)) => Ok(Pattern::Group(group.clone())),
            None => Ok(Pattern::Names([word.parse().or(Err("Bad user name"))?].into())),
        };
        let list = List::parse(bounded(text)?, meaning)?;
        if list.items.is_empty() { Err("Bad user name".into()) } else { Ok(list) }
    }

    /// Those of [`all_hosts`](Self::all_hosts) that are on `list`. Some come twice.
    pub(crate) fn hosts_on(self, list: &List<HostName>) -> impl Iterator<Item = &'a HostName> {
        self.host_names().filter(move |host| self.config.lists_host(list, host))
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

pub(crate) fn bounded(list: &str) -> Result<&str, String> {
    let too_long = || format!("A list of names is longer than {LIST_BYTES} characters");
    (list.len() <= LIST_BYTES).then_some(list).ok_or_else(too_long)
}

/// Each item where it first comes.
pub(crate) fn distinct<Item: Ord + Clone>(
    items: impl IntoIterator<Item = Item>,
) -> impl Iterator<Item = Item> {
    let mut seen = BTreeSet::new();
    items.into_iter().filter(move |item| seen.insert(item.clone()))
}
