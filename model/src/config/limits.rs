//! Limits on what running jobs may hold together.

use serde::{Deserialize, Serialize};

use crate::{
    Amount, ApplicationName, ClusterConfig, HostName, Item, List, Number, Pattern, ProjectName,
    QueueConfig, QueueName, Resource, Slots, UserLimits, UserName,
};

/// One `Limit`. It counts the jobs that match all of its consumers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limit {
    /// `NAME`, or the keyword and its owner, such as `QJOB_LIMIT of normal`.
    pub name: String,
    /// Where it is set.
    pub origin: Origin,
    /// `USERS` or `PER_USER`.
    pub users: Consumers<UserName>,
    /// `QUEUES` or `PER_QUEUE`.
    pub queues: Consumers<QueueName>,
    /// `HOSTS` or `PER_HOST`.
    pub hosts: Consumers<HostName>,
    /// `PROJECTS` or `PER_PROJECT`.
    pub projects: Consumers<ProjectName>,
    /// `APPS` or `PER_APP`.
    pub applications: Consumers<ApplicationName>,
    /// What they may hold.
    pub caps: Vec<(Counted, Bound)>,
}

/// Where a [`Limit`] is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Origin {
    /// In `lsb.resources`.
    Section,
    /// In a queue.
    Queue,
    /// In `lsb.users`, for one user.
    User,
    /// In `lsb.users`, for a group.
    Group,
    /// In `lsb.hosts`.
    Host,
}

/// Whose jobs a [`Limit`] counts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Consumers<Name: Ord> {
    /// Anyone's, with one counter.
    Any,
    /// Those of this list, with one counter.
    Together(List<Name>),
    /// Those of this list, with a counter for each.
    Each(List<Name>),
}

/// What a [`Limit`] counts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Counted {
    /// `SLOTS` and `SLOTS_PER_PROCESSOR`.
    Slots,
    /// `JOBS`.
    Jobs,
    /// `MUSTER_MAX_HOSTS`: the hosts on which they have any slot.
    Hosts,
    /// `MEM`, `SWP`, `TMP` and `RESOURCE`: what `rusage` asks for, also past its `duration`.
    Resource(Resource),
}

/// How much a [`Limit`] allows. All but `Fixed` need a counter for each host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Bound {
    /// This many slots, jobs or hosts, or this [`Resource::amount`].
    Fixed(Amount),
    /// This much for each CPU, rounded up.
    PerProcessor(Number),
    /// This much of all that the host has.
    Percent(Number),
    /// The host's `JL/U`.
    UserSlots,
}

impl Limit {
    /// A limit that counts every job, and caps nothing yet.
    pub fn new(name: String, origin: Origin) -> Self {
        use Consumers::Any;
        let caps = Vec::new();
        Self {
            name,
            origin,
            users: Any,
            queues: Any,
            hosts: Any,
            projects: Any,
            applications: Any,
            caps,
        }
    }

    fn named(&self, keyword: &str, counted: Counted, bound: Bound) -> Self {
        let name = format!("{keyword} of {}", self.name);
        Self { name, caps: vec![(counted, bound)], ..self.clone() }
    }

    fn on_each_host(self) -> Self {
        Self { hosts: Consumers::Each(List::all()), ..self }
    }

    fn for_each_user(self) -> Self {
        Self { users: Consumers::Each(List::all()), ..self }
    }
}

impl<Name: Ord> Consumers<Name> {
    /// The list, unless it is for anyone.
    pub fn list(&self) -> Option<&List<Name>> {
        match self {
            Self::Any => None,
            Self::Together(list) | Self::Each(list) => Some(list),
        }
    }

    /// Whether each has a counter.
    pub fn is_each(&self) -> bool {
        matches!(self, Self::Each(_))
    }
}

impl From<Slots> for Bound {
    fn from(slots: Slots) -> Self {
        Self::Fixed(Amount(slots.0.into()))
    }
}

impl ClusterConfig {
    /// The limits of all files, in one form.
    pub fn all_limits(&self) -> Vec<Limit> {
        let of_queues = self.queues.iter().flat_map(queue_limits);
        let owned = self.limits.iter().cloned().chain(of_queues);
        owned.chain(self.user_limits()).chain(self.host_limit()).collect()
    }

    fn user_limits(&self) -> impl Iterator<Item = Limit> {
        let named = self.users.of_users.iter().map(|(user, limits)| {
            let users = Consumers::Each(List::only([user.clone()]));
            (Limit { users, ..Limit::new(user.to_string(), Origin::User) }, limits)
        });
        let groups = self.users.of_groups.iter().map(|(group, limits)| {
            let users = Consumers::Together(List::of(Pattern::Group(group.clone())));
            (Limit { users, ..Limit::new(group.to_string(), Origin::Group) }, limits)
        });
        let mut unnamed = List::all();
        let pattern = Pattern::Names(self.users.of_users.keys().cloned().collect());
        unnamed.push(Item { pattern, is_excluded: true, preference: 0 });
        let default =
            Limit { users: Consumers::Each(unnamed), ..Limit::new("default".into(), Origin::User) };
        let rows = named.chain(groups).chain([(default, &self.users.default)]);
        rows.flat_map(|(base, limits)| row_limits(&base, limits))
    }

    fn host_limit(&self) -> Option<Limit> {
        let base = Limit::new("lsb.hosts".into(), Origin::Host).for_each_user().on_each_host();
        let is_set = self.hosts.policies().any(|policy| policy.user_slots.is_some());
        is_set.then(|| base.named("JL/U", Counted::Slots, Bound::UserSlots))
    }
}

fn queue_limits(queue: &QueueConfig) -> impl Iterator<Item = Limit> {
    let queues = Consumers::Together(List::only([queue.name.clone()]));
    let base = Limit { queues, ..Limit::new(queue.name.to_string(), Origin::Queue) };
    let (limits, slots) =
        (queue.slot_limits, |keyword, bound| base.named(keyword, Counted::Slots, bound));
    [
        limits.total.map(|most| slots("QJOB_LIMIT", most.into())),
        limits.per_user.map(|most| slots("UJOB_LIMIT", most.into()).for_each_user()),
        limits.per_host.map(|most| slots("HJOB_LIMIT", most.into()).on_each_host()),
        limits
            .per_processor
            .map(|most| slots("PJOB_LIMIT", Bound::PerProcessor(most)).on_each_host()),
    ]
    .into_iter()
    .flatten()
}

fn row_limits(base: &Limit, limits: &UserLimits) -> impl Iterator<Item = Limit> + use<> {
    let per_processor = |most| base.named("JL/P", Counted::Slots, Bound::PerProcessor(most));
    let hosts = |most| base.named("MUSTER_MAX_HOSTS", Counted::Hosts, Slots(most).into());
    [
        limits.slots.map(|most| base.named("MAX_JOBS", Counted::Slots, most.into())),
        limits.per_processor.map(|most| per_processor(most).on_each_host()),
        limits.hosts.map(hosts),
    ]
    .into_iter()
    .flatten()
}
