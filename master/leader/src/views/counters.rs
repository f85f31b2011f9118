//! What `blimits` shows.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::ptr;

use muster_messages::counter_view::{Cap, Kind};
use muster_messages::view_reply::Body;
use muster_messages::{CounterList, CounterQuery, CounterView};
use muster_model::{
    Amount, ApplicationName, Bound, ClusterConfig, Consumers, Counted, Groups, HostName, Limit,
    Origin, ProjectName, QueueName, UserName,
};
use muster_scheduler::CounterLine;

use super::members::{Asked, any_asked, asked};
use super::{Answer, Viewer, split};

/// The keywords that set a limit outside `lsb.resources`.
const KEYWORDS: [&str; 8] = [
    "QJOB_LIMIT",
    "UJOB_LIMIT",
    "HJOB_LIMIT",
    "PJOB_LIMIT",
    "MAX_JOBS",
    "JL/P",
    "JL/U",
    "MUSTER_MAX_HOSTS",
];

/// Whose counters a query asks for.
struct Filter {
    limits: Asked<String>,
    users: Asked<UserName>,
    queues: Asked<QueueName>,
    hosts: Asked<HostName>,
    projects: Asked<ProjectName>,
    applications: Asked<ApplicationName>,
}

impl Viewer<'_> {
    pub(super) fn counters(&self, query: &CounterQuery) -> Answer {
        let (filter, lines) = (self.filter(query)?, self.survey.counters());
        let of_limits = lines.chunk_by(|one, other| ptr::eq(one.limit, other.limit));
        let rows = of_limits
            .filter(|lines| filter.takes_limit(lines[0].limit, self.config))
            .flat_map(|lines| rows(lines.iter().filter(|line| filter.takes_line(line))));
        Ok(split(rows).map(|counters| Body::Counters(CounterList { counters })).collect())
    }

    fn filter(&self, query: &CounterQuery) -> Result<Filter, String> {
        let limit = |word: &str| {
            let is_known =
                KEYWORDS.contains(&word) || self.config.limits.iter().any(|it| it.name == word);
            is_known.then(|| vec![word.into()]).ok_or_else(|| format!("{word}: No such limit"))
        };
        let project = |word: &str| word.parse().map_err(|_| format!("{word}: Bad project name"));
        let application = |word: &str| {
            let known = self.config.applications.get_key_value(word).map(|it| vec![it.0.clone()]);
            known.ok_or_else(|| format!("{word}: No such application profile"))
        };
        Ok(Filter {
            limits: asked(&query.limits, limit)?,
            users: self.asked_users(&query.users)?,
            queues: asked(&query.queues, |word| Ok(vec![self.names().queue(word)?.name.clone()]))?,
            hosts: self.asked_hosts(&query.hosts)?,
            projects: asked(&query.projects, |word| Ok(vec![project(word)?]))?,
            applications: asked(&query.applications, application)?,
        })
    }
}

impl Filter {
    fn takes_limit(&self, limit: &Limit, config: &ClusterConfig) -> bool {
        fn meets<Name: Ord + AsRef<str>>(
            asked: &Asked<Name>,
            consumers: &Consumers<Name>,
            groups: &Groups<Name>,
        ) -> bool {
            any_asked(asked, |name| consumers.list().is_none_or(|it| it.contains(name, groups)))
        }
        any_asked(&self.limits, |name| name == short_name(limit))
            && meets(&self.users, &limit.users, &config.users.groups)
            && meets(&self.queues, &limit.queues, &Groups::new())
            && meets(&self.hosts, &limit.hosts, &config.hosts.groups)
            && meets(&self.projects, &limit.projects, &Groups::new())
            && meets(&self.applications, &limit.applications, &Groups::new())
    }

    fn takes_line(&self, line: &CounterLine) -> bool {
        fn has<Name: Ord>(asked: &Option<BTreeSet<Name>>, own: Option<&Name>) -> bool {
            asked.as_ref().zip(own).is_none_or(|(names, own)| names.contains(own))
        }
        // A host with no JL/U has a counter too, if another has one.
        line.most != Amount(u64::MAX)
            && has(&self.users, line.user)
            && has(&self.queues, line.queue)
            && has(&self.hosts, line.host)
            && has(&self.projects, line.project)
            && has(&self.applications, line.application)
    }
}

/// A row for each set of consumers, from the lines of one limit.
fn rows<'a>(lines: impl Iterator<Item = &'a CounterLine<'a>>) -> Vec<CounterView> {
    let mut by_consumers = BTreeMap::<_, Vec<_>>::new();
    for line in lines {
        let consumers = (line.user, line.queue, line.host, line.project, line.application);
        by_consumers.entry(consumers).or_default().push(line);
    }
    by_consumers.values().map(|lines| row(lines)).collect()
}

fn row(lines: &[&CounterLine]) -> CounterView {
    let CounterLine { limit, user, queue, host, project, application, .. } = *lines[0];
    let counting = lines.iter().map(|line| cap(line.counted, line.used, line.most));
    let idle = limit.caps.iter().filter_map(|(counted, bound)| match bound {
        Bound::Fixed(most) if lines.iter().all(|line| line.counted != counted) => {
            Some(cap(counted, Amount::ZERO, *most))
        }
        _ => None,
    });
    CounterView {
        limit: short_name(limit).into(),
        users: consumers(user, &limit.users),
        queues: consumers(queue, &limit.queues),
        hosts: consumers(host, &limit.hosts),
        projects: consumers(project, &limit.projects),
        applications: consumers(application, &limit.applications),
        caps: counting.chain(idle).collect(),
    }
}

/// A keyword needs no owner in its name, since the consumers say whose it is.
fn short_name(limit: &Limit) -> &str {
    match limit.origin {
        Origin::Section => &limit.name,
        _ => limit.name.split(' ').next().unwrap_or_default(),
    }
}

fn consumers<Name: Ord + AsRef<str> + Display>(
    own: Option<&Name>,
    all: &Consumers<Name>,
) -> String {
    own.map(Name::to_string).or_else(|| Some(all.list()?.to_string())).unwrap_or_default()
}

fn cap(counted: &Counted, used: Amount, most: Amount) -> Cap {
    let (kind, resource) = match counted {
        Counted::Slots => (Kind::Slots, None),
        Counted::Jobs => (Kind::Jobs, None),
        Counted::Hosts => (Kind::Hosts, None),
        Counted::Resource(resource) => (Kind::Resource, Some(resource)),
    };
    let [used, most] = [used, most].map(|it| resource.map_or(it.0 as f64, |of| of.value(it)));
    let resource = resource.map(ToString::to_string).unwrap_or_default();
    Cap { kind: kind.into(), resource, used, most }
}
