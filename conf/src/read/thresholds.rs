//! Load thresholds, in queues and in `lsb.hosts`.

use muster_model::{ClusterConfig, Number, Resource, Threshold};

use crate::problem::Report;
use crate::syntax::record::{Notes, Record, Setting};
use crate::syntax::values;

/// Those of `record`, in the order in which LSF shows the indices.
pub fn read(record: &Record, cluster: &ClusterConfig, report: &mut Report) -> Vec<Threshold> {
    let read = |setting: &Setting| {
        let resource = cluster.numeric_resource(&setting.term.name)?;
        setting.read(report, |text, notes| threshold(resource, text, cluster, notes))
    };
    let mut thresholds: Vec<_> = record.indices().filter_map(read).collect();
    thresholds.retain(|threshold| threshold.schedule.or(threshold.stop).is_some());
    thresholds.sort_by(|left, right| left.resource.cmp(&right.resource));
    thresholds
}

fn threshold(
    resource: Resource,
    text: &str,
    cluster: &ClusterConfig,
    notes: &mut Notes,
) -> Result<Threshold, String> {
    let level = |text: &str| match text.trim() {
        text if matches!(text, "" | "-") || values::is_unlimited(text) => Ok(None),
        text => match resource.parse_value(text, cluster.parameters.requirement_unit()) {
            Some(level) => Ok(Some(Number(level))),
            None => Err("expected loadSched/loadStop, such as 0.7/2.0, 15/ or /20"),
        },
    };
    let (schedule, stop) = text.split_once('/').unwrap_or((text, ""));
    let (schedule, stop) = (level(schedule)?, level(stop)?);
    if let Some((schedule, stop)) = schedule.zip(stop)
        && schedule != stop
        && (schedule < stop) != cluster.is_increasing(&resource)
    {
        notes.warn("jobs would start on a host so busy that it suspends them; swap the numbers");
    }
    if resource == Resource::Utilisation && schedule.max(stop) > Some(Number(1.0)) {
        notes.warn("it is a fraction from 0 to 1, so no host passes this; write 0.8 for 80%");
    }
    Ok(Threshold { resource, schedule, stop })
}
