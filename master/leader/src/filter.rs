//! Which jobs a command means when it names none by ID.

use bstr::{BString, ByteSlice};
use muster_messages::JobFilter;
use muster_model::{
    ArrayIndex, ClusterConfig, HostName, IndexSet, Job, ProjectName, QueueName, UserName, bounds,
};
use muster_state::Hosts;

use crate::admission::find_queue;

/// Every part that is set must match.
#[derive(Debug)]
pub(crate) struct Filter {
    user: Option<UserName>,
    queue: Option<QueueName>,
    project: Option<ProjectName>,
    host: Option<HostName>,
    name: Option<BString>,
    pub(crate) indices: Option<IndexSet>,
}

impl Filter {
    pub(crate) fn new(
        asked: JobFilter,
        caller: &UserName,
        config: &ClusterConfig,
        hosts: &Hosts,
    ) -> Result<Self, String> {
        let user = match asked.user.as_deref() {
            None => Some(caller.clone()),
            Some("all") => None,
            Some(name) => Some(name.parse().map_err(|_| format!("{name}: Unknown user"))?),
        };
        let queue = asked.queue.map(|name| find_queue(config, &name)).transpose()?;
        let project = asked.project.map(|name| name.parse().or(Err("Bad project name")));
        let host = asked.host.map(|name| find_host(&name, config, hosts)).transpose()?;
        if asked.name.as_ref().is_some_and(|name| name.len() > bounds::TEXT_BYTES) {
            return Err(format!("Job name is longer than {} characters", bounds::TEXT_BYTES));
        }
        let (name, indices) = asked.name.as_deref().map(split_indices).unzip();
        let (queue, indices) = (queue.map(|queue| queue.name.clone()), indices.flatten());
        Ok(Self { user, queue, project: project.transpose()?, host, name, indices })
    }

    /// Whether it may take some of a job's elements and leave others.
    pub(crate) fn picks_elements(&self) -> bool {
        self.indices.is_some() || self.host.is_some()
    }

    pub(crate) fn takes_job(&self, job: &Job) -> bool {
        let spec = &job.spec;
        self.user.as_ref().is_none_or(|user| *user == spec.user)
            && self.queue.as_ref().is_none_or(|queue| *queue == spec.queue)
            && self.project.as_ref().is_none_or(|project| *project == spec.project)
            && self.name.as_ref().is_none_or(|pattern| matches(pattern, spec.shown_name()))
    }

    /// For an element of a job that it takes.
    pub(crate) fn takes_element(&self, job: &Job, index: ArrayIndex) -> bool {
        let is_on = |host: &HostName| {
            let attempt = job.element(index).and_then(|element| element.attempt());
            attempt.is_some_and(|attempt| attempt.shares.iter().any(|share| share.host == *host))
        };
        self.indices.as_ref().is_none_or(|indices| indices.contains(index))
            && self.host.as_ref().is_none_or(is_on)
    }
}

fn find_host(name: &str, config: &ClusterConfig, hosts: &Hosts) -> Result<HostName, String> {
    let is_known =
        |host: &HostName| hosts.get(host).is_some() || config.slots.named.contains_key(host);
    let host = name.parse().ok().filter(is_known);
    host.ok_or_else(|| format!("{name}: Bad host name, host group name or cluster name"))
}

/// A bracket that holds no index list belongs to the name, which may be a command line.
fn split_indices(text: &[u8]) -> (BString, Option<IndexSet>) {
    let split = || {
        let (name, list) = text.strip_suffix(b"]")?.rsplit_once_str("[")?;
        Some((name.into(), Some(list.to_str().ok()?.parse().ok()?)))
    };
    split().unwrap_or_else(|| (text.into(), None))
}

/// `*` stands for any text.
fn matches(pattern: &[u8], text: &[u8]) -> bool {
    let Some((first, later)) = pattern.split_once_str("*") else { return pattern == text };
    let (middle, last) = later.rsplit_once_str("*").unwrap_or((b"", later));
    let between = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    between.is_some_and(|between| {
        let mut parts = middle.split_str("*");
        parts.try_fold(between, |rest, part| Some(&rest[rest.find(part)? + part.len()..])).is_some()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text() {
        let holds = |pattern: &str| matches(pattern.as_bytes(), b"sim_a_run");
        for pattern in ["sim_a_run", "*", "sim*", "*run", "s*_*_*n", "sim_a_run*", "**a**"] {
            assert!(holds(pattern), "{pattern}");
        }
        for pattern in ["", "sim", "*sim", "sim_a*a_run", "*_*_*_*", "*run*sim*"] {
            assert!(!holds(pattern), "{pattern}");
        }
    }
}
