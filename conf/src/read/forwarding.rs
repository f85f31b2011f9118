//! What the files say of other clusters: a queue's keywords, `RemoteClusters` and `UserMap`.

use muster_model::{
    ClusterChoice, ClusterConfig, Forwarding, List, Target, UserMapping, split_preference,
};

use super::{Draft, Files, handling, parameters};
use crate::problem::{Report, excerpt};
use crate::support::{REMOTE_CLUSTERS, USER_MAP};
use crate::syntax::record::Record;
use crate::syntax::values::{self, choice, count, or_unlimited};

/// `MAX_RSCHED_TIME`, if it is unset.
const RECALL_UNITS: u32 = 20;

/// Reads the two sections.
pub fn read(files: &Files, cluster: &mut ClusterConfig, report: &mut Report) {
    let rows = files.lsf_cluster.records(&REMOTE_CLUSTERS, report);
    if !rows.is_empty() {
        let names = rows.iter().filter_map(|row| row.read("CLUSTERNAME", report, values::name));
        cluster.remote_clusters = ClusterChoice::only(names);
    }
    let rows = files.lsb_users.records(&USER_MAP, report);
    cluster.users.mappings = rows.iter().filter_map(|row| mapping(row, report)).collect();
}

pub fn of_queue(record: &Record, draft: &mut Draft, report: &mut Report) -> Forwarding {
    let Draft { cluster, users, .. } = draft;
    let mut forwarding = Forwarding {
        recall_after: Some(cluster.parameters.time_unit * RECALL_UNITS),
        forward_after: record.read("MUSTER_FORWARD_AFTER", report, handling::minutes_or_none),
        ..Forwarding::default()
    };
    record.update(&mut forwarding.targets, "SNDJOBS_TO", report, |text| {
        text.split_whitespace().map(target).collect()
    });
    let list = record.read_noting("FWD_USERS", report, |text, notes| users.list(text, notes));
    forwarding.users = list.unwrap_or_else(List::all);
    let units = or_unlimited(|text| parameters::time_units(text, &cluster.parameters));
    record.update(&mut forwarding.recall_after, "MAX_RSCHED_TIME", report, units);
    record.update(&mut forwarding.shares_files, "MUSTER_SHARED_FILES", report, values::boolean);
    record.update(&mut forwarding.senders, "RCVJOBS_FROM", report, values::name);
    record.update(&mut forwarding.backlog, "IMPT_JOBBKLG", report, or_unlimited(count));
    forwarding
}

fn target(word: &str) -> Result<Target, String> {
    let read = || {
        let (place, preference) = split_preference(word)?;
        let (queue, cluster) = place.split_once('@')?;
        let cluster = (cluster != "allclusters").then(|| cluster.parse()).transpose().ok()?;
        Some(Target { queue: queue.parse().ok()?, cluster, preference })
    };
    read().ok_or_else(|| format!("expected queue@cluster, not {}", excerpt(word)))
}

fn mapping(row: &Record, report: &mut Report) -> Option<UserMapping> {
    let remote_user = |word: &str| match word.rsplit_once('@') {
        Some((user, cluster)) => Ok((values::name(user)?, Some(values::name(cluster)?))),
        None => Ok((values::name(word)?, None)),
    };
    row.require(&["LOCAL", "REMOTE", "DIRECTION"], report);
    let local = row.read("LOCAL", report, |text| values::names(values::unenclosed(text)));
    let remote = row.read("REMOTE", report, |text| {
        values::unenclosed(text).split_whitespace().map(remote_user).collect()
    });
    let is_export =
        row.read("DIRECTION", report, |text| choice(text, &[("export", true), ("import", false)]));
    Some(UserMapping { local: local?, remote: remote?, is_export: is_export? })
}
