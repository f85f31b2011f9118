//! What `bparams` and `badmin showconf` show.

use std::collections::BTreeMap;
use std::time::Duration;

use bstr::BString;
use muster_messages::ParameterList;
use muster_messages::parameter_list::Parameter;
use muster_model::{ClusterConfig, Parameters};

use super::parts::texts;

pub(super) fn list(config: &ClusterConfig) -> ParameterList {
    let parameters = &config.parameters;
    let mut all = parameters.lsb_params.clone();
    all.extend(in_force(parameters).map(|(keyword, value)| (keyword.into(), value.into())));
    ParameterList {
        default_queues: texts(&parameters.default_queues),
        time_unit_seconds: parameters.time_unit.as_secs(),
        load_interval_seconds: parameters.load_interval.as_secs(),
        accept_interval_seconds: parameters.accept_interval.as_secs(),
        parameters: listed(all),
        lsf_conf: listed(parameters.lsf_conf.clone()),
    }
}

/// Clients split each line at ` = `, and fail on an empty value.
fn listed(settings: BTreeMap<String, BString>) -> Vec<Parameter> {
    let set = settings.into_iter().filter(|(_, value)| !value.is_empty());
    set.map(|(keyword, value)| Parameter { keyword, value: value.into() }).collect()
}

/// The keywords that have a value even if the file gives none, or may have another than it gives.
fn in_force(parameters: &Parameters) -> impl Iterator<Item = (&'static str, String)> {
    let seconds = |length: Duration| length.as_secs().to_string();
    let flag = |is_set| String::from(if is_set { "Y" } else { "N" });
    let in_units = |length: Duration, unit| length.div_duration_f64(unit).to_string();
    let factors = parameters.factors;
    [
        ("ABS_RUNLIMIT", flag(true)),
        ("CLEAN_PERIOD", seconds(parameters.clean_period)),
        ("COMMITTED_RUN_TIME_FACTOR", factors.committed_time.0.to_string()),
        ("CPU_TIME_FACTOR", factors.cpu_time.0.to_string()),
        ("DEFAULT_PROJECT", parameters.default_project.to_string()),
        ("DEFAULT_QUEUE", texts(&parameters.default_queues).join(" ")),
        ("DETECT_IDLE_JOB_AFTER", in_units(parameters.idle_detection, Duration::from_mins(1))),
        ("ENABLE_HIST_RUN_TIME", flag(factors.counts_history)),
        ("ENABLE_USER_RESUME", flag(parameters.owners_resume)),
        ("HIST_HOURS", factors.history_hours.0.to_string()),
        ("JOB_ACCEPT_INTERVAL", in_units(parameters.accept_interval, parameters.time_unit)),
        ("JOB_DEP_LAST_SUB", u8::from(parameters.depend_on_newest).to_string()),
        ("JOB_INCLUDE_POSTPROC", flag(true)),
        ("JOB_TERMINATE_INTERVAL", seconds(parameters.terminate_interval)),
        ("MAX_JOB_ARRAY_SIZE", parameters.max_array_index.to_string()),
        ("MAX_SBD_FAIL", parameters.silent_units.to_string()),
        ("MBD_SLEEP_TIME", seconds(parameters.time_unit)),
        ("MUSTER_JOURNAL_DAYS", in_units(parameters.journal_retention, Duration::from_hours(24))),
        ("PARALLEL_SCHED_BY_SLOT", flag(true)),
        ("RESOURCE_RESERVE_PER_SLOT", flag(parameters.reserve_per_task)),
        ("RESOURCE_RESERVE_PER_TASK", flag(parameters.reserve_per_task)),
        ("RUN_JOB_FACTOR", factors.slots.0.to_string()),
        ("RUN_TIME_FACTOR", factors.run_time.0.to_string()),
        ("SBD_SLEEP_TIME", seconds(parameters.load_interval)),
        ("SUB_TRY_INTERVAL", seconds(parameters.submit_retry_interval)),
    ]
    .into_iter()
}
