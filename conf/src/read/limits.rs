//! The `Limit` sections of `lsb.resources`.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use muster_model::{
    Amount, ApplicationName, Bound, ClusterConfig, Consumers, Counted, Limit, List, Origin,
    Resource, UserName,
};

use super::{Draft, lists, resources};
use crate::problem::{Report, excerpt};
use crate::support::LIMIT;
use crate::syntax::brackets;
use crate::syntax::record::{Notes, Record};
use crate::syntax::sections::Sections;
use crate::syntax::values::{self, or_unlimited};

type Cap = (Counted, Bound);

const COUNTS: [(&str, Counted); 3] =
    [("SLOTS", Counted::Slots), ("JOBS", Counted::Jobs), ("MUSTER_MAX_HOSTS", Counted::Hosts)];

const SIZES: [(&str, Resource); 3] =
    [("MEM", Resource::FreeMemory), ("SWP", Resource::FreeSwap), ("TMP", Resource::FreeTmp)];

pub fn read(lsb_resources: &Sections, draft: &mut Draft, report: &mut Report) {
    let applications = draft.cluster.applications.keys().cloned().collect();
    let mut unnamed = (0..).map(|number| format!("NONAME{number:03}"));
    let records = lsb_resources.records(&LIMIT, report);
    let mut limits = Vec::new();
    for record in &records {
        let name = record.read("NAME", report, values::name).or_else(|| unnamed.next());
        let mut limit = Limit::new(name.unwrap_or_default(), Origin::Section);
        read_consumers(&mut limit, record, &applications, draft, report);
        limit.caps = caps(record, &draft.cluster, report);
        if ["LIC_PROJECTS", "PER_LIC_PROJECT"].iter().any(|keyword| record.get(keyword).is_some()) {
            let message = "the limit has a consumer that is not supported, so all of it is ignored";
            report.warn(&record.place, message);
        } else if limit.caps.is_empty() {
            report.warn(&record.place, "the limit caps nothing; ignored");
        } else {
            limits.push((limit, record));
        }
    }
    draft.cluster.limits = without_replaced(&limits, report);
}

fn read_consumers(
    limit: &mut Limit,
    record: &Record,
    applications: &BTreeSet<ApplicationName>,
    draft: &mut Draft,
    report: &mut Report,
) {
    let Draft { users, hosts, queue_names, .. } = draft;
    let read = consumers(record, ["USERS", "PER_USER"], report, |it, notes| users.list(it, notes));
    limit.users = each_if_marked(read, record, report);
    limit.hosts =
        consumers(record, ["HOSTS", "PER_HOST"], report, |it, notes| hosts.list(it, notes));
    limit.projects = consumers(record, ["PROJECTS", "PER_PROJECT"], report, lists::of_any);
    limit.queues = consumers(record, ["QUEUES", "PER_QUEUE"], report, |text, notes| {
        lists::of_known(text, "queue", queue_names, notes)
    });
    limit.applications = consumers(record, ["APPS", "PER_APP"], report, |text, notes| {
        lists::of_known(text, "application", applications, notes)
    });
}

fn consumers<Name: Ord>(
    record: &Record,
    [together, each]: [&str; 2],
    report: &mut Report,
    mut parse: impl FnMut(&str, &mut Notes) -> Result<List<Name>, String>,
) -> Consumers<Name> {
    if let Some(setting) = record.get(together).and(record.get(each)) {
        setting.reject(format!("a limit cannot have {together} too; keep one"), report);
    }
    let together = record.read_noting(together, report, &mut parse).map(Consumers::Together);
    let each = record.read_noting(each, report, parse).map(Consumers::Each);
    each.or(together).unwrap_or(Consumers::Any)
}

/// `USERS = group@` means `PER_USER = group`.
fn each_if_marked(
    users: Consumers<UserName>,
    record: &Record,
    report: &mut Report,
) -> Consumers<UserName> {
    let (Consumers::Together(list), Some(setting)) = (&users, record.get("USERS")) else {
        return users;
    };
    let words = setting.value.fields_with(|it| it.is_whitespace() || "()\"".contains(it));
    let added = words.filter(|word| !word.starts_with(b"~"));
    let marks: BTreeSet<_> = added.map(|word| word.ends_with(b"@")).collect();
    if marks.len() > 1 {
        setting.reject("group@ cannot share a counter with others; write two limits", report);
    }
    if marks.contains(&true) { Consumers::Each(list.clone()) } else { users }
}

fn caps(record: &Record, cluster: &ClusterConfig, report: &mut Report) -> Vec<Cap> {
    let on_each_host = |bound: Bound| match record.get("PER_HOST") {
        Some(_) => Ok(bound),
        None => Err("this needs PER_HOST".to_owned()),
    };
    let mut caps = Vec::new();
    let mut add = |keyword, counted, parse: &dyn Fn(&str) -> Result<Bound, String>| {
        let bound = record.read(keyword, report, or_unlimited(parse)).flatten();
        caps.extend(bound.map(|bound| (counted, bound)));
    };
    for (keyword, counted) in COUNTS {
        add(keyword, counted, &|text| Ok(Bound::Fixed(Amount(values::count(text)?.into()))));
    }
    add("SLOTS_PER_PROCESSOR", Counted::Slots, &|text| {
        on_each_host(Bound::PerProcessor(values::decimal(text)?))
    });
    for (keyword, resource) in SIZES {
        add(keyword, Counted::Resource(resource.clone()), &|text| match values::percent(text) {
            Some(percent) => on_each_host(Bound::Percent(percent?)),
            None => resources::amount(&resource, text, cluster).map(Bound::Fixed),
        });
    }
    let read = |text: &str, notes: &mut Notes| resource_caps(text, cluster, notes);
    caps.extend(record.read_noting("RESOURCE", report, read).unwrap_or_default());
    caps
}

fn resource_caps(
    text: &str,
    cluster: &ClusterConfig,
    notes: &mut Notes,
) -> Result<Vec<Cap>, String> {
    let mut caps = Vec::new();
    for (name, amount) in brackets::pairs(text, "[resource, amount]")? {
        match resources::numeric(name, cluster, notes) {
            Ok(resource) => {
                let bound = Bound::Fixed(resources::amount(&resource, amount, cluster)?);
                caps.push((Counted::Resource(resource), bound));
            }
            // No job can ask for it, so nothing is let through.
            Err(cause) => notes.skip(cause),
        }
    }
    Ok(caps)
}

/// The limits without the caps that a later one sets for the same consumers.
fn without_replaced(limits: &[(Limit, &Record)], report: &mut Report) -> Vec<Limit> {
    fn key<Name: Ord>(consumers: &Consumers<Name>) -> (bool, Option<&List<Name>>) {
        (consumers.is_each(), consumers.list())
    }
    let kind = |(counted, bound): &Cap| (counted.clone(), matches!(bound, Bound::PerProcessor(_)));
    let mut later: BTreeMap<_, BTreeMap<_, &Record>> = BTreeMap::new();
    let mut kept = Vec::new();
    for (limit, record) in limits.iter().rev() {
        let Limit { users, queues, hosts, projects, applications, .. } = limit;
        let consumers = (key(users), key(queues), key(hosts), key(projects), key(applications));
        let (setters, mut rest) = (later.entry(consumers).or_default(), limit.clone());
        rest.caps.retain(|cap| {
            let Some(successor) = setters.get(&kind(cap)) else { return true };
            let message = format!(
                "the limit has the same consumers and resource as the earlier {}, and replaces it",
                excerpt(&limit.name)
            );
            report.warn(&successor.place, message);
            false
        });
        setters.extend(rest.caps.iter().map(|cap| (kind(cap), *record)));
        kept.extend((!rest.caps.is_empty()).then_some(rest));
    }
    kept.reverse();
    kept
}
