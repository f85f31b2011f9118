//! Fairshare in queues and in host partitions, and the rules between them.

use std::collections::{BTreeMap, BTreeSet};

use muster_model::{
    Factors, Fairshare, GroupName, HostName, List, Partition, QueueConfig, QueueName,
};

use super::budget::Budget;
use super::hosts::Hosts;
use super::{Draft, lists, shares};
use crate::problem::Report;
use crate::support::HOST_PARTITION;
use crate::syntax::brackets;
use crate::syntax::record::Record;
use crate::syntax::sections::Sections;
use crate::syntax::values::{self, boolean, choice, decimal};

/// The most work in looking for a host that two lists share. It serves only a warning.
const OVERLAP_STEPS: usize = 2_000_000;

/// The keywords of a queue that do nothing without `FAIRSHARE`.
const DEPENDENT: [&str; 8] = [
    "FAIRSHARE_QUEUES",
    "DISPATCH_ORDER",
    "CPU_TIME_FACTOR",
    "RUN_TIME_FACTOR",
    "RUN_JOB_FACTOR",
    "COMMITTED_RUN_TIME_FACTOR",
    "HIST_HOURS",
    "ENABLE_HIST_RUN_TIME",
];

/// `factors`, with those that `record` sets replaced.
pub fn factors(record: &Record, mut factors: Factors, report: &mut Report) -> Factors {
    record.update(&mut factors.cpu_time, "CPU_TIME_FACTOR", report, decimal);
    record.update(&mut factors.run_time, "RUN_TIME_FACTOR", report, decimal);
    record.update(&mut factors.slots, "RUN_JOB_FACTOR", report, decimal);
    record.update(&mut factors.committed_time, "COMMITTED_RUN_TIME_FACTOR", report, decimal);
    record.update(&mut factors.history_hours, "HIST_HOURS", report, decimal);
    record.update(&mut factors.counts_history, "ENABLE_HIST_RUN_TIME", report, boolean);
    factors
}

pub fn of_queue(record: &Record, draft: &mut Draft, report: &mut Report) -> Option<Fairshare> {
    if record.get("FAIRSHARE").is_none() {
        for keyword in DEPENDENT {
            record.warn_of(keyword, "it has no effect in a queue without FAIRSHARE", report);
        }
        return None;
    }
    let shares = record.read_noting("FAIRSHARE", report, |text, notes| {
        shares::read(brackets::argument(text, "USER_SHARES")?, &mut draft.users, notes)
    });
    let queues = record.read_noting("FAIRSHARE_QUEUES", report, |text, notes| {
        let mut queues = values::names::<QueueName>(text)?;
        for name in queues.extract_if(.., |name| !draft.queue_names.contains(name)) {
            let cause = notes.no_such("queue", name.as_str(), &draft.queue_names);
            notes.skip(cause);
        }
        Ok(queues)
    });
    let is_by_queue =
        record.read("DISPATCH_ORDER", report, |text| choice(text, &[("QUEUE", true)]));
    let factors = factors(record, draft.cluster.parameters.factors, report);
    let (queues, is_by_queue) = (queues.unwrap_or_default(), is_by_queue.unwrap_or(false));
    Some(Fairshare { shares: shares?, factors, queues, is_by_queue })
}

/// Applies the rules of `FAIRSHARE_QUEUES`: a queue is under one fairshare at most, and no other
/// queue's priority lies among those of a set that is ordered by its users.
pub fn check_sets(queues: &mut [(QueueConfig, &Record)], report: &mut Report) {
    let all = || queues.iter().map(|(queue, _)| queue);
    let priorities: BTreeMap<_, _> = all().map(|it| (it.name.clone(), it.priority)).collect();
    let by_priority: BTreeSet<_> = all().map(|it| (it.priority, it.name.clone())).collect();
    let parents = all().filter(|queue| queue.fairshare.is_some()).map(|queue| &queue.name);
    let mut parent_of: BTreeMap<_, _> = parents.map(|it| (it.clone(), it.clone())).collect();
    for (queue, record) in queues {
        let Some(fairshare) = &mut queue.fairshare else { continue };
        let mut warn = |message: String| record.warn_of("FAIRSHARE_QUEUES", message, report);
        fairshare.queues.retain(|child| match parent_of.get(child) {
            None => parent_of.insert(child.clone(), queue.name.clone()).is_none(),
            Some(parent) if *parent == queue.name => false,
            Some(parent) => {
                warn(format!("{child} is left out, since it is under the FAIRSHARE of {parent}"));
                false
            }
        });
        let own = fairshare.queues.iter().filter_map(|child| priorities.get(child).copied());
        let (lowest, highest) = own
            .fold((queue.priority, queue.priority), |(low, high), it| (low.min(it), high.max(it)));
        let mut among =
            by_priority.iter().skip_while(|it| it.0 < lowest).take_while(|it| it.0 <= highest);
        if !fairshare.queues.is_empty()
            && !fairshare.is_by_queue
            && let Some((_, other)) =
                among.find(|(_, name)| parent_of.get(name) != Some(&queue.name))
        {
            warn(format!(
                "the PRIORITY of {other} lies among those of this set, {lowest} to {highest}; \
                 change it, or set DISPATCH_ORDER = QUEUE"
            ));
        }
    }
}

pub fn read_partitions(lsb_hosts: &Sections, draft: &mut Draft, report: &mut Report) {
    let mut names = BTreeSet::new();
    for record in lsb_hosts.records(&HOST_PARTITION, report) {
        record.require(&["HPART_NAME", "HOSTS", "USER_SHARES"], report);
        let name = record.read("HPART_NAME", report, |text| {
            let name = Some(values::name::<GroupName>(text)?).filter(|it| names.insert(it.clone()));
            name.ok_or_else(|| "an earlier partition has this name".into())
        });
        let hosts =
            record.read_noting("HOSTS", report, |text, notes| draft.hosts.list(text, notes));
        let shares = record.read_noting("USER_SHARES", report, |text, notes| {
            shares::read(text, &mut draft.users, notes)
        });
        if let (Some(name), Some(hosts), Some(shares)) = (name, hosts, shares) {
            draft.cluster.hosts.partitions.push(Partition { name, hosts, shares });
        }
    }
    draft.cluster.hosts.partitions.sort_by_key(|partition| lists::has_others(&partition.hosts));
}

/// Warns of each fairshare queue that uses a host of a partition.
pub fn check_overlaps(queues: &[(QueueConfig, &Record)], draft: &Draft, report: &mut Report) {
    let sets = queues.iter().filter_map(|(queue, _)| Some((queue, queue.fairshare.as_ref()?)));
    let shared: BTreeSet<_> =
        sets.flat_map(|(queue, it)| it.queues.iter().chain([&queue.name])).collect();
    let mut budget = Budget::new(OVERLAP_STEPS, String::new());
    for (queue, record) in queues.iter().filter(|(queue, _)| shared.contains(&queue.name)) {
        let overlaps =
            |it: &&Partition| overlap([&queue.hosts, &it.hosts], &draft.hosts, &mut budget);
        if let Some(Partition { name, .. }) = draft.cluster.hosts.partitions.iter().find(overlaps) {
            let message = format!(
                "the queue is under fairshare and uses hosts of the partition {name}; \
                 for its jobs the queue's shares count"
            );
            report.warn(&record.place, message);
        }
    }
}

fn overlap(lists: [&List<HostName>; 2], hosts: &Hosts, budget: &mut Budget) -> bool {
    if budget.is_spent() {
        return false;
    }
    let cost: usize = lists.iter().flat_map(|it| hosts.groups.measure(it)).map(|it| it.items).sum();
    let stranger = "_".parse().expect("a valid name that no host has");
    let probes = [&stranger].into_iter().chain(&hosts.known);
    probes
        .take_while(|_| budget.spend(cost + 1).is_ok())
        .any(|host| lists.iter().all(|list| list.contains(host, &hosts.groups.lists)))
}
