//! Which counters of which limits a job moves.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use muster_model::{
    ApplicationName, Bound, ClusterConfig, Consumers, Counted, HostName, JobSpec, Limit, List,
    Origin, ProjectName, QueueName, Resource, UserName,
};

use super::Host;

/// Past this many kinds of consumer the farm is made anew, which forgets those who have no jobs.
const MOST_CONSUMERS: usize = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CounterId(usize);

/// One cap of one limit, for those of its consumers that share a count.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Counter {
    limit: usize,
    cap: usize,
    pub(crate) user: Option<UserName>,
    pub(crate) queue: Option<QueueName>,
    pub(crate) project: Option<ProjectName>,
    pub(crate) application: Option<ApplicationName>,
}

type Consumer = (UserName, QueueName, ProjectName, Option<ApplicationName>);

#[derive(Debug)]
pub(crate) struct Meters {
    limits: Vec<Limit>,
    /// The positions of those that count only on some hosts.
    local: BTreeSet<usize>,
    counters: Vec<Counter>,
    ids: BTreeMap<Counter, CounterId>,
    by_consumer: BTreeMap<Consumer, Arc<[CounterId]>>,
}

/// A counter with its limit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Meter<'a> {
    pub(crate) counter: &'a Counter,
    pub(crate) limit: &'a Limit,
    pub(crate) counted: &'a Counted,
    bound: Bound,
    is_local: bool,
}

impl Meters {
    pub(super) fn new(config: &ClusterConfig) -> Self {
        let (limits, all) = (config.all_limits(), List::all());
        let is_local =
            |position: &usize| limits[*position].hosts.list().is_some_and(|it| *it != all);
        let local = (0..limits.len()).filter(is_local).collect();
        Self {
            limits,
            local,
            counters: Vec::new(),
            ids: BTreeMap::new(),
            by_consumer: BTreeMap::new(),
        }
    }

    pub(super) fn has_room(&self) -> bool {
        self.by_consumer.len() < MOST_CONSUMERS
    }

    /// The positions of the limits that name some hosts, and `host` among them.
    pub(super) fn naming(&self, host: &HostName, config: &ClusterConfig) -> BTreeSet<usize> {
        let names =
            |limit: &Limit| limit.hosts.list().is_some_and(|it| config.lists_host(it, host));
        self.local.iter().copied().filter(|position| names(&self.limits[*position])).collect()
    }

    pub(super) fn of(&mut self, job: &JobSpec, config: &ClusterConfig) -> Arc<[CounterId]> {
        let consumer =
            (job.user.clone(), job.queue.clone(), job.project.clone(), job.application.clone());
        if let Some(known) = self.by_consumer.get(&consumer) {
            return known.clone();
        }
        let limits = self.limits.iter().enumerate().filter(|(_, limit)| counts(limit, job, config));
        let counters: Vec<_> =
            limits.flat_map(|(position, limit)| counters(position, limit, job)).collect();
        let ids: Arc<[_]> = counters.into_iter().map(|counter| self.id(counter)).collect();
        self.by_consumer.insert(consumer, ids.clone());
        ids
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = CounterId> {
        self.ids.values().copied()
    }

    pub(crate) fn get(&self, id: CounterId) -> Meter<'_> {
        let counter = &self.counters[id.0];
        let limit = &self.limits[counter.limit];
        let (counted, bound) = &limit.caps[counter.cap];
        Meter {
            counter,
            limit,
            counted,
            bound: *bound,
            is_local: self.local.contains(&counter.limit),
        }
    }

    fn id(&mut self, counter: Counter) -> CounterId {
        *self.ids.entry(counter).or_insert_with_key(|counter| {
            self.counters.push(counter.clone());
            CounterId(self.counters.len() - 1)
        })
    }
}

impl Meter<'_> {
    /// Whether it counts on `host`, or, given none, in the same way on every host.
    pub(super) fn covers(&self, host: Option<&Host>) -> bool {
        match host {
            Some(host) => !self.is_local || host.limits.contains(&self.counter.limit),
            None => !self.is_local && !self.is_for_each_host(),
        }
    }

    pub(super) fn is_for_each_host(&self) -> bool {
        self.limit.hosts.is_each() || *self.counted == Counted::Hosts
    }

    /// As in LSF, a single user's slot limits do not count the jobs that are preempted.
    pub(super) fn forgives_preempted(&self) -> bool {
        *self.counted == Counted::Slots && matches!(self.limit.origin, Origin::User | Origin::Host)
    }

    pub(crate) fn capacity(&self, host: Option<&Host>) -> u64 {
        let on_host = |host: &Host| match self.bound {
            Bound::Fixed(_) => None,
            Bound::PerProcessor(each) => Some((each.0 * f64::from(host.facts.cpus)).ceil() as u64),
            Bound::Percent(percent) => Some((self.total(host)? as f64 * percent.0 / 100.0) as u64),
            Bound::UserSlots => Some(host.profile.policy.as_ref()?.user_slots?.0.into()),
        };
        match self.bound {
            Bound::Fixed(amount) => amount.0,
            _ => host.and_then(on_host).unwrap_or(u64::MAX),
        }
    }

    fn total(&self, host: &Host) -> Option<u64> {
        match self.counted {
            Counted::Slots => Some(host.profile.slots.0.into()),
            Counted::Resource(Resource::FreeMemory) => Some(host.facts.memory.0),
            Counted::Resource(Resource::FreeSwap) => Some(host.facts.swap.0),
            Counted::Resource(Resource::FreeTmp) => Some(host.facts.tmp.0),
            _ => None,
        }
    }
}

fn counts(limit: &Limit, job: &JobSpec, config: &ClusterConfig) -> bool {
    let application = job.application.as_ref();
    limit.users.list().is_none_or(|users| config.lists_user(users, &job.user))
        && limit.queues.list().is_none_or(|queues| queues.names(&job.queue))
        && limit.projects.list().is_none_or(|projects| projects.names(&job.project))
        && limit.applications.list().is_none_or(|list| application.is_some_and(|it| list.names(it)))
}

fn counters(position: usize, limit: &Limit, job: &JobSpec) -> impl Iterator<Item = Counter> {
    fn own<Name: Ord + Clone>(consumers: &Consumers<Name>, name: &Name) -> Option<Name> {
        consumers.is_each().then(|| name.clone())
    }
    (0..limit.caps.len()).map(move |cap| Counter {
        limit: position,
        cap,
        user: own(&limit.users, &job.user),
        queue: own(&limit.queues, &job.queue),
        project: own(&limit.projects, &job.project),
        application: job.application.as_ref().and_then(|it| own(&limit.applications, it)),
    })
}
