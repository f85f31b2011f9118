//! Reads what a slave says.

use std::time::Duration;

use muster_messages::attempt_result::Ending as ReportedEnding;
use muster_messages::{AttemptResult, Cause, Hello, SiteValue};
use muster_model::{
    Attempt, ClusterConfig, Ending, HostFacts, Incarnation, Load, Outcome, Size, StartNumber,
    Termination, Usage, bounds,
};
use muster_state::{Holding, Life};

use crate::Closing;

/// The longest incarnation, host type or architecture.
const LABEL_BYTES: usize = 256;

/// The most of a site's resources that one host reports, and their longest names and values.
const MOST_RESOURCES: usize = 1024;
const NAME_BYTES: usize = 128;
const VALUE_BYTES: usize = 4096;

/// No host makes this many starts, so one that says so has a damaged spool.
const MOST_STARTS: u64 = u64::MAX / 2;

pub(crate) fn life(hello: &Hello) -> Result<Life, Closing> {
    let fits = |label: &str| (1..=LABEL_BYTES).contains(&label.len());
    let facts = hello.facts.as_ref().filter(|it| fits(&it.host_type) && fits(&hello.incarnation));
    let facts = facts.ok_or_else(|| {
        Closing::Invalid(format!(
            "a hello needs a type and an incarnation of 1 to {LABEL_BYTES} bytes"
        ))
    })?;
    if facts.architecture.len() > LABEL_BYTES
        || bounded(&facts.resources).count() < facts.resources.len()
    {
        return Err(Closing::Invalid(format!(
            "a host may have an architecture of {LABEL_BYTES} bytes, and {MOST_RESOURCES} local \
             resources with names of {NAME_BYTES} bytes and values of {VALUE_BYTES}"
        )));
    }
    // No file could define a resource whose name is not valid.
    let resources =
        facts.resources.iter().filter_map(|it| Some((it.name.parse().ok()?, it.value.clone())));
    Ok(Life {
        incarnation: Incarnation(hello.incarnation.clone()),
        facts: HostFacts {
            host_type: facts.host_type.clone(),
            architecture: facts.architecture.clone(),
            cpus: facts.cpus,
            disks: facts.disks,
            memory: Size(facts.memory_bytes),
            swap: Size(facts.swap_bytes),
            tmp: Size(facts.tmp_bytes),
            resources: resources.collect(),
        },
    })
}

/// A host's numbers never go back, so once they ran out all its attempts would share the last.
pub(crate) fn highest_start(hello: &Hello) -> Result<StartNumber, Closing> {
    let highest = (hello.highest_start <= MOST_STARTS).then_some(StartNumber(hello.highest_start));
    highest.ok_or_else(|| Closing::Invalid("the spool's highest start number is damaged".into()))
}

/// What does not fit the configuration or the state is dropped, and so is unknown.
pub(crate) fn load(load: muster_messages::Load, config: &ClusterConfig, held: &Holding) -> Load {
    let site = bounded(&load.site).filter_map(|SiteValue { name, value }| {
        let (name, resource) = config.site_resource(name)?;
        Some((name.clone(), resource.parse_value(value)?))
    });
    let usages = load.usages.iter();
    let cpu_times =
        usages.map(|it| (StartNumber(it.start), Duration::from_millis(it.cpu_milliseconds)));
    Load {
        run_queue_15s: load.run_queue_15s,
        run_queue_1m: load.run_queue_1m,
        run_queue_15m: load.run_queue_15m,
        utilisation: load.utilisation,
        paging: load.paging,
        disk_io: load.disk_io,
        logins: load.logins,
        idle_minutes: load.idle_minutes,
        free_memory: Size(load.free_memory_bytes),
        free_swap: Size(load.free_swap_bytes),
        free_tmp: Size(load.free_tmp_bytes),
        reserved_memory_in_use: Size(load.reserved_memory_in_use_bytes),
        site: site.collect(),
        cpu_times: cpu_times.filter(|(start, _)| held.attempts.contains_key(start)).collect(),
    }
}

fn bounded(values: &[SiteValue]) -> impl Iterator<Item = &SiteValue> {
    let fits = |it: &&SiteValue| it.name.len() <= NAME_BYTES && it.value.len() <= VALUE_BYTES;
    values.iter().take(MOST_RESOURCES).filter(fits)
}

pub(crate) fn outcome(result: AttemptResult, attempt: &Attempt) -> Outcome {
    let termination = match result.cause() {
        Cause::Unspecified => None,
        Cause::Killed => Some(attempt.kill.map_or(Termination::Administrator, |it| it.termination)),
        Cause::RunLimit => Some(Termination::RunLimit),
        Cause::MemoryLimit => Some(Termination::MemoryLimit),
        _ => Some(Termination::Administrator),
    };
    let used = result.usage.unwrap_or_default();
    let usage = Usage {
        run_time: Duration::from_millis(used.run_milliseconds),
        cpu_time: Duration::from_millis(used.cpu_milliseconds),
        peak_memory: Size(used.peak_memory_bytes),
    };
    let ending = match result.ending {
        Some(ReportedEnding::ExitCode(code)) => Ending::Exited(code),
        Some(ReportedEnding::LaunchFailure(mut reason)) => {
            reason.truncate(reason.floor_char_boundary(bounds::TEXT_BYTES));
            Ending::LaunchFailed(reason)
        }
        _ => {
            let lost = Outcome::lost();
            return Outcome { termination: termination.or(lost.termination), usage, ..lost };
        }
    };
    Outcome { ending, termination, usage }
}
