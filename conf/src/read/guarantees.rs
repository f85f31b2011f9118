//! `lsb.serviceclasses`, and the `GuaranteedResourcePool` sections of `lsb.resources`.

use std::collections::BTreeSet;

use muster_model::requirement::Subject;
use muster_model::{
    Amount, ApplicationName, ClusterConfig, Counted, Guarantee, List, Loans, Portion, QueueName,
    ServiceClass, ServiceClassName, parse_minutes,
};

use super::{Draft, Files, lists, resources};
use crate::problem::{Report, excerpt};
use crate::support::{GUARANTEE, SERVICE_CLASS};
use crate::syntax::brackets::{self, Clause, clauses};
use crate::syntax::record::{Notes, Record};
use crate::syntax::values;

pub fn read(files: &Files, draft: &mut Draft, report: &mut Report) {
    let applications = draft.cluster.applications.keys().cloned().collect();
    let mut classes = BTreeSet::new();
    for record in files.lsb_serviceclasses.records(&SERVICE_CLASS, report) {
        match class(&record, &applications, draft, report) {
            Some(class) if classes.insert(class.name.clone()) => {
                draft.cluster.service_classes.push(class)
            }
            Some(_) => {
                record.warn_of("NAME", "an earlier class has it; this one is ignored", report)
            }
            None => {}
        }
    }
    let mut pools = BTreeSet::new();
    for record in files.lsb_resources.records(&GUARANTEE, report) {
        match pool(&record, &classes, draft, report) {
            Some(pool) if pools.insert(pool.name.clone()) => draft.cluster.guarantees.push(pool),
            Some(_) => report.error(&record.place, "an earlier pool has this NAME"),
            None => {}
        }
    }
}

fn class(
    record: &Record,
    applications: &BTreeSet<ApplicationName>,
    draft: &mut Draft,
    report: &mut Report,
) -> Option<ServiceClass> {
    record.require(&["NAME", "GOALS"], report);
    let is_guarantee = record.read_noting("GOALS", report, |text, notes| {
        let goals = brackets::items(text, "[GUARANTEE]")?;
        let is_guarantee = matches!(goals[..], [goal] if goal.eq_ignore_ascii_case("GUARANTEE"));
        if !is_guarantee {
            notes.unsupported("any goal but [GUARANTEE]", "the service class is ignored");
        }
        Ok(is_guarantee)
    });
    let mut class = ServiceClass::new(record.read("NAME", report, values::name)?);
    class.description = record.description();
    record.update(&mut class.attaches, "AUTO_ATTACH", report, values::boolean);
    record.read_noting("ACCESS_CONTROL", report, |text, notes| {
        read_access(text, &mut class, applications, draft, notes)
    });
    is_guarantee?.then_some(class)
}

fn read_access(
    text: &str,
    class: &mut ServiceClass,
    applications: &BTreeSet<ApplicationName>,
    draft: &mut Draft,
    notes: &mut Notes,
) -> Result<(), String> {
    let mut is_shut = false;
    for Clause { word, inside } in clauses(text)? {
        match (word.to_ascii_uppercase().as_str(), inside) {
            ("USERS", Some(list)) => class.users = draft.users.list(list, notes)?,
            ("PROJECTS", Some(list)) => class.projects = lists::of_any(list, notes)?,
            ("QUEUES", Some(list)) => {
                class.queues = lists::of_known(list, "queue", &draft.queue_names, notes)?;
            }
            ("APPS", Some(list)) => {
                class.applications =
                    Some(lists::of_known(list, "application", applications, notes)?);
            }
            ("LIC_PROJECTS" | "FAIRSHARE_GROUPS", Some(_)) => {
                notes.unsupported(word, "the class admits no job");
                is_shut = true;
            }
            _ => {
                let word = excerpt(word);
                return Err(format!("expected USERS[], QUEUES[], PROJECTS[] or APPS[] at {word}"));
            }
        }
    }
    if is_shut {
        class.users = List::none();
    }
    Ok(())
}

fn pool(
    record: &Record,
    classes: &BTreeSet<ServiceClassName>,
    draft: &mut Draft,
    report: &mut Report,
) -> Option<Guarantee> {
    let Draft { cluster, hosts, formulas, queue_names, .. } = draft;
    record.require(&["NAME", "DISTRIBUTION"], report);
    let name = record.read("NAME", report, values::name);
    let hosts = record.read_noting("HOSTS", report, |text, notes| hosts.list(text, notes));
    let select = formulas.expression(record, ("RES_SELECT", Subject::Host), cluster, report);
    let loans =
        record.read_noting("LOAN_POLICIES", report, |it, notes| loans(it, queue_names, notes));
    let counted = match record.get("TYPE") {
        Some(setting) => setting.read(report, |text, notes| counted(text, cluster, notes))??,
        None => Counted::Hosts,
    };
    let owners = record.read_noting("DISTRIBUTION", report, |text, notes| {
        let pairs = brackets::pairs(text, "[service class, amount or percentage]")?;
        owners(pairs, &counted, classes, cluster, notes)
    })?;
    let (hosts, select) = (hosts.unwrap_or_else(List::all), select.map(|it| it.meaning));
    Some(Guarantee { name: name?, counted, hosts, select, owners, loans })
}

/// Reads `TYPE`. `None` if it is not supported.
fn counted(
    text: &str,
    cluster: &ClusterConfig,
    notes: &mut Notes,
) -> Result<Option<Counted>, String> {
    let malformed = || "expected slots, hosts or resource[name]".to_owned();
    let [Clause { word, inside }] = clauses(text)?[..] else { return Err(malformed()) };
    Ok(match (word.to_ascii_lowercase().as_str(), inside) {
        ("slots", None) => Some(Counted::Slots),
        ("hosts", None) => Some(Counted::Hosts),
        ("resource", Some(name)) => {
            Some(Counted::Resource(resources::numeric(name, cluster, notes)?))
        }
        ("package", _) => {
            notes.unsupported("a pool of packages", "it is ignored");
            None
        }
        _ => return Err(malformed()),
    })
}

fn owners(
    pairs: Vec<(&str, &str)>,
    counted: &Counted,
    classes: &BTreeSet<ServiceClassName>,
    cluster: &ClusterConfig,
    notes: &mut Notes,
) -> Result<Vec<(ServiceClassName, Portion)>, String> {
    let (mut owners, mut seen, mut total) = (Vec::new(), BTreeSet::new(), 0.0);
    for (name, text) in pairs {
        let class =
            classes.get(name).ok_or_else(|| notes.no_such("service class", name, classes))?;
        if !seen.insert(class) {
            return Err(format!("{class} is named twice"));
        }
        let portion = match (values::percent(text).transpose()?, counted) {
            (Some(percent), _) => {
                total += percent.0;
                Portion::Percent(percent)
            }
            (None, Counted::Resource(it)) => Portion::Fixed(resources::amount(it, text, cluster)?),
            (None, _) => Portion::Fixed(Amount(values::count(text)?.into())),
        };
        owners.push((class.clone(), portion));
    }
    if total.round() > 100.0 {
        notes.warn("the percentages add up to more than the whole pool");
    }
    Ok(owners)
}

fn loans(text: &str, queues: &BTreeSet<QueueName>, notes: &mut Notes) -> Result<Loans, String> {
    let mut loans = Loans { queues: List::all(), longest: None, closes_on_demand: false };
    for Clause { word, inside } in clauses(text)? {
        match (word.to_ascii_uppercase().as_str(), inside) {
            ("QUEUES", Some(list)) => loans.queues = lists::of_known(list, "queue", queues, notes)?,
            ("DURATION", Some(minutes)) => {
                loans.longest = Some(parse_minutes(minutes).ok_or("expected DURATION[minutes]")?);
            }
            ("CLOSE_ON_DEMAND", None) => loans.closes_on_demand = true,
            ("RETAIN" | "IDLE_BUFFER", _) => {
                notes.unsupported(word, "all that is idle may be lent")
            }
            _ => {
                let word = excerpt(word);
                return Err(format!("expected QUEUES[], DURATION[] or CLOSE_ON_DEMAND at {word}"));
            }
        }
    }
    Ok(loans)
}
