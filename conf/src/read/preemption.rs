//! Who may take whose place, and what becomes of a job that must stop.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_model::{
    ClusterConfig, Eviction, Evictions, Immunity, List, Pattern, Preemption, PreemptionScope,
    QueueConfig, QueueName, Stretch, parse_minutes,
};

use super::{lists, resources};
use crate::problem::{Report, excerpt};
use crate::syntax::brackets::{Clause, clauses};
use crate::syntax::record::{Notes, Record};
use crate::syntax::values::{self, choice, number, or_unlimited};

/// Reads what `lsb.params` says.
pub fn scope(record: &Record, cluster: &ClusterConfig, report: &mut Report) -> PreemptionScope {
    let resources = record.read_noting("PREEMPTABLE_RESOURCES", report, |text, notes| {
        let read =
            |name| resources::numeric(name, cluster, notes).map_err(|it| notes.skip(it)).ok();
        Ok(text.split_whitespace().filter_map(read).collect())
    });
    let [takes_exclusive, takes_backfilled] =
        flags(record, "PREEMPT_JOBTYPE", ["EXCLUSIVE", "BACKFILL"], report);
    let (resources, immunity) = (resources.unwrap_or_default(), immunity(record, report));
    PreemptionScope { resources, takes_exclusive, takes_backfilled, immunity }
}

pub fn immunity(record: &Record, report: &mut Report) -> Immunity {
    Immunity {
        after_preemptions: record
            .read("MAX_JOB_PREEMPT", report, or_unlimited(values::count))
            .flatten(),
        after_running: record.read("NO_PREEMPT_RUN_TIME", report, stretch),
        before_end: record.read("NO_PREEMPT_FINISH_TIME", report, stretch),
    }
}

pub fn delay(record: &Record, report: &mut Report) -> Option<Duration> {
    record.read("PREEMPT_DELAY", report, values::seconds)
}

/// Reads a queue's `PREEMPTION`.
pub fn of_queue(
    text: &str,
    queues: &BTreeSet<QueueName>,
    notes: &mut Notes,
) -> Result<Preemption, String> {
    let mut preemption = Preemption::default();
    for Clause { word, inside } in clauses(text)? {
        let inside = inside.filter(|list| !list.is_empty()).unwrap_or("all");
        match choice(word, &[("PREEMPTIVE", true), ("PREEMPTABLE", false)])? {
            true => preemption.victims = lists::ranked(inside, "queue", queues, notes)?,
            false => preemption.preemptors = lists::of_known(inside, "queue", queues, notes)?,
        }
    }
    Ok(preemption)
}

/// Warns of each queue that `PREEMPTION` names in vain.
pub fn check_priorities(
    queue: &QueueConfig,
    record: &Record,
    priorities: &BTreeMap<QueueName, u32>,
    report: &mut Report,
) {
    let mut check = |list: &List<QueueName>, wanted, relation| {
        let named = list.items.iter().filter(|item| !item.is_excluded).filter_map(|item| {
            if let Pattern::Names(names) = &item.pattern { Some(names) } else { None }
        });
        for name in named.flatten() {
            if priorities.get(name).is_some_and(|other| other.cmp(&queue.priority) != wanted) {
                let message =
                    format!("naming {name} has no effect unless its PRIORITY is {relation}");
                record.warn_of("PREEMPTION", message, report);
            }
        }
    };
    check(&queue.preemption.victims, std::cmp::Ordering::Less, "lower");
    check(&queue.preemption.preemptors, std::cmp::Ordering::Greater, "higher");
}

/// Reads `TERMINATE_WHEN`. For any other cause, the `usual` is done.
pub fn evictions(record: &Record, usual: Eviction, report: &mut Report) -> Evictions {
    let kills = flags(record, "TERMINATE_WHEN", ["PREEMPT", "WINDOW", "LOAD"], report);
    let [preemption, window, load] = kills.map(|kills| if kills { Eviction::Kill } else { usual });
    Evictions { preemption, window, load }
}

/// Which of `words` stand in the value of `keyword`.
fn flags<const COUNT: usize>(
    record: &Record,
    keyword: &str,
    words: [&str; COUNT],
    report: &mut Report,
) -> [bool; COUNT] {
    let (choices, mut flags): (Vec<_>, _) = (words.into_iter().zip(0..).collect(), [false; COUNT]);
    record.read_noting(keyword, report, |text, notes| {
        for word in text.split_whitespace() {
            match choice::<usize>(word, &choices) {
                Ok(position) => flags[position] = true,
                Err(cause) => notes.skip(format!("at {}, {cause}", excerpt(word))),
            }
        }
        Ok(())
    });
    flags
}

fn stretch(text: &str) -> Result<Stretch, String> {
    let stretch = match text.strip_suffix('%') {
        Some(percent) => number(0..=100)(percent.trim()).ok().map(Stretch::Percent),
        None => parse_minutes(text).map(Stretch::Fixed),
    };
    stretch.ok_or_else(|| "expected minutes, or a whole percentage such as 10%".into())
}
