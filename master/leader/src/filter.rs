//! Which jobs a command means when it names none by ID.

use std::sync::Arc;

use bstr::{BString, ByteSlice};
use muster_messages::{JobFilter, JobState};
use muster_model::{
    ArrayIndex, ClusterConfig, Configuration, HostName, IndexSet, Item, Job, List, Pattern,
    ProjectName, QueueName, UserName, bounds, fits_wildcard,
};
use muster_state::{State, Whose};

use crate::job_groups;
use crate::names::Names;

/// Every part that is set must match.
#[derive(Debug)]
pub(crate) struct Filter {
    /// A walk goes on with the groups that it began with.
    configuration: Arc<Configuration>,
    users: List<UserName>,
    queue: Option<QueueName>,
    project: Option<ProjectName>,
    hosts: Option<List<HostName>>,
    group: Option<String>,
    application: Option<String>,
    service_class: Option<String>,
    /// See [`job_groups::path`].
    job_group: Option<String>,
    description: Option<BString>,
    licence_project: Option<String>,
    name: Option<BString>,
    pub(crate) indices: Option<IndexSet>,
}

impl Filter {
    pub(crate) fn new(asked: JobFilter, caller: &UserName, state: &State) -> Result<Self, String> {
        let configuration = state.configuration().ok_or("The cluster has no configuration")?;
        let names = Names { config: &configuration.cluster, hosts: state.hosts() };
        for (what, pattern) in [("name", &asked.name), ("description", &asked.description)] {
            if pattern.as_ref().is_some_and(|pattern| pattern.len() > bounds::TEXT_BYTES) {
                return Err(format!("Job {what} is longer than {} characters", bounds::TEXT_BYTES));
            }
        }
        let (name, indices) = asked.name.as_deref().map(split_indices).unzip();
        Ok(Self {
            configuration: configuration.clone(),
            users: match &asked.user {
                Some(word) => users(word, names.config)?,
                None => List::only([caller.clone()]),
            },
            queue: asked.queue.map(|name| queue(&name, names, state)).transpose()?,
            project: asked.project.map(|it| it.parse().or(Err("Bad project name"))).transpose()?,
            hosts: asked.host.map(|word| names.host_list(&word)).transpose()?,
            group: asked.group,
            application: asked.application,
            service_class: asked.service_class,
            job_group: asked.job_group.as_deref().map(job_groups::path).transpose()?,
            description: asked.description.map(BString::from),
            licence_project: asked.licence_project,
            name,
            indices: indices.flatten(),
        })
    }

    /// Whether it may take some of a job's elements and leave others.
    pub(crate) fn picks_elements(&self) -> bool {
        self.indices.is_some() || self.hosts.is_some()
    }

    pub(crate) fn takes_job(&self, job: &Job) -> bool {
        let (spec, extras) = (&job.spec, job.spec.extras());
        let (group, description) = (extras.job_group.as_ref(), extras.description.as_ref());
        self.configuration.cluster.lists_user(&self.users, &spec.user)
            && self.queue.as_ref().is_none_or(|queue| *queue == spec.queue)
            && self.project.as_ref().is_none_or(|project| *project == spec.project)
            && is_named(&self.group, &spec.group)
            && is_named(&self.application, &spec.application)
            && is_named(&self.service_class, &spec.service_class)
            && is_named(&self.licence_project, &extras.licence_project)
            && self.job_group.as_ref().is_none_or(|path| group.is_some_and(|it| it.is_within(path)))
            && self
                .description
                .as_ref()
                .is_none_or(|pattern| description.is_some_and(|it| fits_wildcard(pattern, it)))
            && self.name.as_ref().is_none_or(|pattern| fits_wildcard(pattern, spec.shown_name()))
    }

    /// For an element of a job that it takes.
    pub(crate) fn takes_element(&self, job: &Job, index: ArrayIndex) -> bool {
        let is_on = |hosts: &List<HostName>| {
            let attempt = job.element(index).and_then(|element| element.attempt());
            let mut shares = attempt.into_iter().flat_map(|attempt| &attempt.shares);
            shares.any(|share| self.configuration.cluster.lists_host(hosts, &share.host))
        };
        self.indices.as_ref().is_none_or(|indices| indices.contains(index))
            && self.hosts.as_ref().is_none_or(is_on)
    }
}

/// Whether a command's `states` name DONE or EXIT.
pub(crate) fn means_finished(states: &[JobState]) -> bool {
    states.iter().any(|state| matches!(state, JobState::Done | JobState::Exit))
}

/// A job keeps such a name after the files have lost it, so it is not looked up there.
fn is_named(wanted: &Option<String>, own: &Option<impl AsRef<str>>) -> bool {
    wanted.is_none() || wanted.as_deref() == own.as_ref().map(AsRef::as_ref)
}

/// The leader knows no accounts, so a word means both the user and the group of that name.
fn users(word: &str, config: &ClusterConfig) -> Result<List<UserName>, String> {
    if word == "all" {
        return Ok(List::all());
    }
    let mut users = List::only([word.parse().map_err(|_| format!("{word}: Unknown user"))?]);
    if let Some((group, _)) = config.users.groups.get_key_value(word) {
        let pattern = Pattern::Group(group.clone());
        users.push(Item { pattern, is_excluded: false, preference: 0 });
    }
    Ok(users)
}

/// A queue that has been removed keeps its name for as long as it has work.
fn queue(name: &str, names: Names, state: &State) -> Result<QueueName, String> {
    let totals = state.jobs().all_totals();
    match name.parse::<QueueName>() {
        Ok(queue) if totals.contains_key(&Whose::Queue(queue.clone())) => Ok(queue),
        _ => Ok(names.queue(name)?.name.clone()),
    }
}

/// A bracket that holds no index list belongs to the name, which may be a command line.
fn split_indices(text: &[u8]) -> (BString, Option<IndexSet>) {
    let split = || {
        let (name, list) = text.strip_suffix(b"]")?.rsplit_once_str("[")?;
        Some((name.into(), Some(list.to_str().ok()?.parse().ok()?)))
    };
    split().unwrap_or_else(|| (text.into(), None))
}
