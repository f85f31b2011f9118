//! `lsb.queues`.

use std::collections::BTreeSet;
use std::time::Duration;

use muster_model::{Members, QueueConfig, QueueLimit, Size, SizeUnit, parse_minutes};

use super::hosts::Hosts;
use super::users::Users;
use crate::problem::Report;
use crate::support::QUEUE;
use crate::syntax::record::Record;
use crate::syntax::sections::Sections;
use crate::syntax::values;

/// The queues in file order. A bare amount of memory is in `unit`.
pub fn read(
    lsb_queues: &Sections,
    unit: SizeUnit,
    users: &mut Users,
    hosts: &mut Hosts,
    report: &mut Report,
) -> Vec<QueueConfig> {
    let mut queues = Vec::new();
    let mut names = BTreeSet::new();
    for record in lsb_queues.records(&QUEUE, report) {
        match queue(&record, unit, users, hosts, report) {
            Some(queue) if names.insert(queue.name.clone()) => queues.push(queue),
            Some(queue) => report.warn(
                &record.place,
                format_args!("an earlier queue is named {}; this one is ignored", queue.name),
            ),
            None => report.warn(&record.place, "the queue has no valid QUEUE_NAME; ignored"),
        }
    }
    // The invented queue is open to everyone, so it must not stand in for ones that were skipped.
    if let Some(start) = lsb_queues.start.as_ref().filter(|_| queues.is_empty()) {
        report.error(start, "the file has no usable Queue section");
    }
    queues
}

fn queue(
    record: &Record,
    unit: SizeUnit,
    users: &mut Users,
    hosts: &mut Hosts,
    report: &mut Report,
) -> Option<QueueConfig> {
    let mut queue = QueueConfig::new(record.read("QUEUE_NAME", report, values::name)?);
    queue.description = record.get("DESCRIPTION").map(|it| it.value.clone()).unwrap_or_default();
    record.update(&mut queue.priority, "PRIORITY", report, values::number(1..=u32::MAX));
    record.update(&mut queue.nice, "NICE", report, values::number(-40..=40));
    queue.users = users.list(record, "USERS", report).unwrap_or_else(Members::all);
    queue.hosts = hosts.list(record, "HOSTS", report).unwrap_or_else(Members::all);
    queue.administrators = users.administrators(record, report);
    queue.run_limit = record
        .get("RUNLIMIT")
        .and_then(|setting| setting.read(report, run_limit))
        .unwrap_or_default();
    record.update(&mut queue.memory_limit, "MEMLIMIT", report, |text| memory_limit(text, unit));
    Some(queue)
}

fn run_limit(text: &str, warn: &mut dyn FnMut(String)) -> Result<QueueLimit<Duration>, String> {
    if text.contains('/') {
        warn("the limit is in wall-clock time, so the host or model after / is ignored".into());
    }
    limit(text, "[hours:]minutes", |word| parse_minutes(word.split('/').next()?))
}

fn memory_limit(text: &str, unit: SizeUnit) -> Result<QueueLimit<Size>, String> {
    limit(text, "an amount such as 4096 or 4GB", |word| Size::parse_limit(word, unit))
}

/// Reads `[default] maximum`. `shape` describes what `parse` accepts.
fn limit<Amount: Ord + Default + Copy>(
    text: &str,
    shape: &str,
    parse: impl Fn(&str) -> Option<Amount>,
) -> Result<QueueLimit<Amount>, String> {
    let malformed = || format!("expected [default] maximum, each {shape} above zero");
    let amount = |word| match parse(word) {
        None if values::is_unlimited(word) => Ok(None),
        Some(amount) if amount > Amount::default() => Ok(Some(amount)),
        _ => Err(malformed()),
    };
    let limit = match text.split_whitespace().collect::<Vec<_>>()[..] {
        [maximum] => QueueLimit { default: None, maximum: amount(maximum)? },
        [default, maximum] => QueueLimit { default: amount(default)?, maximum: amount(maximum)? },
        _ => return Err(malformed()),
    };
    match limit.default.zip(limit.maximum) {
        Some((default, maximum)) if default > maximum => Err("the default passes the maximum")?,
        _ => Ok(limit),
    }
}
