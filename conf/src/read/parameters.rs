//! Cluster-wide settings, from `lsf.conf` and `lsb.params`.

use std::collections::BTreeSet;
use std::time::Duration;

use muster_model::bounds::LONGEST_RETRY;
use muster_model::{
    ClusterConfig, MemoryEnforcement, Parameters, QueueConfig, QueueName, SizeUnit,
};

use crate::problem::Report;
use crate::syntax::record::Record;
use crate::syntax::values::{self, boolean, number};

/// The highest array index that LSF allows.
const HIGHEST_INDEX: u32 = 2_147_483_646;

/// Takes what the masters need from `lsf.conf`, and checks what commands and slaves read there.
pub fn read_lsf_conf(record: &Record, cluster: &mut ClusterConfig, report: &mut Report) {
    for keyword in ["LSF_MASTER_LIST", "MUSTER_ADMIN_HOSTS"] {
        cluster.admin_hosts.extend(record.read(keyword, report, values::names).unwrap_or_default());
    }
    let parameters = &mut cluster.parameters;
    parameters.size_unit = record.read("LSF_UNIT_FOR_LIMITS", report, |text| {
        SizeUnit::parse(text).ok_or_else(|| "expected a unit such as KB, MB or GB".into())
    });
    for keyword in ["LSB_JOB_MEMLIMIT", "LSB_MEMLIMIT_ENFORCE"] {
        if record.read(keyword, report, boolean) == Some(true) {
            parameters.memory_enforcement = MemoryEnforcement::Job;
        }
    }
    record.update(&mut parameters.allow_root, "LSF_ROOT_USER", report, boolean);

    record.read("MUSTER_MIN_JOB_UID", report, number(0..=u32::MAX));
    record.read("MUSTER_LOG_ENTRIES", report, number(1..=u64::MAX));
    record.read("MUSTER_RETRY_SECONDS", report, number(0..=LONGEST_RETRY.as_secs()));
    record.read("LSB_JOBID_DISP_LENGTH", report, number(7..=20));
    for keyword in ["LSB_BSUB_PARSE_SCRIPT", "LSB_SHORT_HOSTLIST", "LSB_BJOBS_CONSISTENT_EXIT_CODE"]
    {
        record.read(keyword, report, boolean);
    }
}

/// Takes the `Parameters` sections of `lsb.params`, once the queues are known.
pub fn read_lsb_params(records: &[Record], cluster: &mut ClusterConfig, report: &mut Report) {
    let queues = cluster.queues.iter().map(|queue| queue.name.clone()).collect();
    for record in records {
        read_section(record, &mut cluster.parameters, report);
        if let Some(defaults) = default_queues(record, &queues, report) {
            cluster.parameters.default_queues = defaults;
        }
    }
    // As in LSF, a job that names no queue always has one to go to.
    if cluster.parameters.default_queues.is_empty() {
        let name: QueueName = "default".parse().expect("a valid name");
        if !queues.contains(&name) {
            let description = "For jobs that name no queue.".into();
            cluster.queues.push(QueueConfig { description, ..QueueConfig::new(name.clone()) });
        }
        cluster.parameters.default_queues.push(name);
    }
}

fn read_section(record: &Record, into: &mut Parameters, report: &mut Report) {
    let seconds = |text: &str| Ok(Duration::from_secs(number(0..=u32::MAX)(text)?.into()));
    let days = |text: &str| Ok(Duration::from_hours(24 * number(1..=36_500)(text)?));
    record.update(&mut into.default_project, "DEFAULT_PROJECT", report, values::name);
    record.update(&mut into.clean_period, "CLEAN_PERIOD", report, seconds);
    record.update(&mut into.journal_retention, "MUSTER_JOURNAL_DAYS", report, days);
    record.update(
        &mut into.max_array_index,
        "MAX_JOB_ARRAY_SIZE",
        report,
        number(1..=HIGHEST_INDEX),
    );
    record.update(&mut into.terminate_interval, "JOB_TERMINATE_INTERVAL", report, seconds);
    record.update(&mut into.reserve_per_task, "RESOURCE_RESERVE_PER_SLOT", report, boolean);
    record.update(&mut into.reserve_per_task, "RESOURCE_RESERVE_PER_TASK", report, boolean);
    record.update(&mut into.depend_on_newest, "JOB_DEP_LAST_SUB", report, boolean);
}

fn default_queues(
    record: &Record,
    queues: &BTreeSet<QueueName>,
    report: &mut Report,
) -> Option<Vec<QueueName>> {
    record.get("DEFAULT_QUEUE")?.read(report, |text, warn| {
        let names = values::names(text)?.into_iter();
        let (known, unknown): (Vec<_>, _) = names.partition(|name| queues.contains(name));
        let effect = if known.is_empty() { "jobs go to the queue default" } else { "ignored" };
        for name in unknown {
            warn(format!("there is no queue {name}; {effect}"));
        }
        Ok(known)
    })
}
