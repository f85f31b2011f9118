//! Reads all of a cluster's files, in the order in which they depend on each other.

use std::collections::BTreeSet;
use std::iter;
use std::path::{self, Path};

use bstr::ByteSlice;
use muster_model::{ClusterConfig, ClusterName, Configuration, SourceFile, Timestamp};

use crate::layout::{Layout, choose_cluster, clusters_with_files, declared_clusters};
use crate::problem::{Place, Problem, Problems, Report};
use crate::read::hosts::Hosts;
use crate::read::users::Users;
use crate::read::{parameters, queues, slots};
use crate::sources::Sources;
use crate::support::{self, CLUSTER_ADMINS, CLUSTERS, LSF_CONF, PARAMETERS};
use crate::syntax::condition::{Condition, next_turn};
use crate::syntax::directives::Expander;
use crate::syntax::list::spelled_out;
use crate::syntax::record::Record;
use crate::syntax::sections::Sections;
use crate::syntax::values;
use crate::{LsfConf, survey};

const WEEK_MILLISECONDS: i64 = 7 * 24 * 60 * 60 * 1000;

/// The most other combinations of `#if` branches that a load checks.
const REHEARSALS: usize = 32;

/// The most bytes of names, once lists are spelled out. They share a log entry with the files.
const NAME_BYTES: usize = 8 << 20;

/// A configuration that can be put in force.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loaded {
    /// What the files say.
    pub configuration: Configuration,
    /// What was skipped, or is not supported.
    pub warnings: Vec<Problem>,
}

/// Reads the cluster whose `lsf.conf` is in `envdir`, as it stands at `now`.
///
/// It also checks the `#if` branches that come into force during the next week.
pub fn load(envdir: &Path, now: Timestamp) -> Result<Loaded, Problems> {
    let envdir = path::absolute(envdir).unwrap_or_else(|_| envdir.to_owned());
    let mut report = Report::default();
    let configuration = read_disk(&envdir, now, &mut report);
    finish(configuration, report)
}

/// Reads the files of an earlier load again, as they stand at `now`. It opens none of them.
pub fn reload(sources: &[SourceFile], now: Timestamp) -> Result<Loaded, Problems> {
    let mut report = Report::default();
    let configuration = read_logged(sources, now, &mut report);
    finish(configuration, report)
}

fn finish(configuration: Option<Configuration>, report: Report) -> Result<Loaded, Problems> {
    let (configuration, warnings) = report.finish(configuration)?;
    Ok(Loaded { configuration, warnings })
}

fn read_disk(envdir: &Path, now: Timestamp, report: &mut Report) -> Option<Configuration> {
    let mut reading = Reading::begin(Sources::on_disk(), envdir, now, report)?;
    survey::check_directories(&reading.lsf_conf, &reading.layout, report);
    let cluster = reading.cluster(report)?;
    survey::check_files(&reading.layout, &cluster.name, &reading.expander.sources, report);
    let moments = other_moments(&reading.expander.conditions, now);
    let configuration = reading.finish(cluster, now);
    // A file that could not be fetched would only be reported again, as missing.
    if !report.has_errors() {
        for moment in moments {
            read_logged(&configuration.sources, moment, report);
        }
    }
    Some(configuration)
}

fn read_logged(files: &[SourceFile], now: Timestamp, report: &mut Report) -> Option<Configuration> {
    let first = files.first().map(|file| file.path.to_path_lossy()).unwrap_or_default();
    let envdir = first.parent().unwrap_or(&first);
    let mut reading = Reading::begin(Sources::logged(files), envdir, now, report)?;
    let cluster = reading.cluster(report)?;
    Some(reading.finish(cluster, now))
}

/// A moment for each other combination of `conditions` that the week after `now` brings.
fn other_moments(conditions: &[Condition], now: Timestamp) -> Vec<Timestamp> {
    let outcomes = |moment| conditions.iter().map(|it| it.holds(moment)).collect::<Vec<_>>();
    let mut seen = BTreeSet::from([outcomes(now)]);
    iter::successors(next_turn(conditions, now), |moment| next_turn(conditions, *moment))
        .take_while(|moment| moment.0 < now.0.saturating_add(WEEK_MILLISECONDS))
        .filter(|moment| seen.insert(outcomes(*moment)))
        .take(REHEARSALS)
        .collect()
}

/// One pass over the files.
struct Reading {
    expander: Expander,
    layout: Layout,
    lsf_conf: Record,
}

impl Reading {
    fn begin(
        mut sources: Sources,
        envdir: &Path,
        now: Timestamp,
        report: &mut Report,
    ) -> Option<Self> {
        let path = envdir.join(LSF_CONF.file);
        let refuse = |error| {
            report.error(&Place::file(&path), format_args!("Cannot open lsf.conf file: {error}"));
        };
        let text = sources.fetch(&path).map_err(refuse).ok()?;
        let conf = LsfConf::parse(envdir, &text, report);
        let (layout, lsf_conf) = (Layout::new(&conf), conf.record(report));
        Some(Self { expander: Expander::new(sources, now), layout, lsf_conf })
    }

    fn cluster(&mut self, report: &mut Report) -> Option<ClusterConfig> {
        let lsf_shared = self.file(CLUSTERS.file, &self.layout.confdir.join(CLUSTERS.file), report);
        let name = self.cluster_name(&lsf_shared, report)?;
        let lsf_cluster = self.file(CLUSTER_ADMINS.file, &self.layout.cluster_file(&name), report);
        let lsb_params = self.batch_file(PARAMETERS.file, &name, report);
        let lsb_hosts = self.batch_file(support::HOST_SLOTS.file, &name, report);
        let lsb_queues = self.batch_file(support::QUEUE.file, &name, report);
        let lsb_users = self.batch_file(support::USER_GROUPS.file, &name, report);

        let mut cluster = ClusterConfig::new(name);
        let mut users = Users::new(&lsb_users);
        let mut hosts = Hosts::new(&lsf_cluster, &lsb_hosts, report);
        parameters::read_lsf_conf(&self.lsf_conf, &mut cluster, report);
        for record in lsf_cluster.records(&CLUSTER_ADMINS, report) {
            cluster.administrators.extend(users.administrators(&record, report));
        }
        if let Some(slots) = slots::read(&lsb_hosts, &lsf_shared, &mut hosts, report) {
            cluster.slots = slots;
        }
        let unit = cluster.parameters.limit_unit();
        cluster.queues = queues::read(&lsb_queues, unit, &mut users, &mut hosts, report);
        parameters::read_lsb_params(&lsb_params.records(&PARAMETERS, report), &mut cluster, report);
        if host_name_bytes(&cluster) > NAME_BYTES {
            let limit = NAME_BYTES >> 20;
            let message = format!("the host lists, spelled out, pass the limit of {limit} MiB");
            report.error(&Place::file(&self.layout.confdir), message);
        }
        Some(cluster)
    }

    fn cluster_name(&self, lsf_shared: &Sections, report: &mut Report) -> Option<ClusterName> {
        let declared = declared_clusters(lsf_shared, report);
        if self.lsf_conf.get("MUSTER_CLUSTER").is_some() {
            return self.lsf_conf.read("MUSTER_CLUSTER", report, values::name);
        }
        let with_files = clusters_with_files(&self.expander.sources, &self.layout.confdir);
        choose_cluster(&with_files, &declared).or_else(|| {
            let message = "no single lsf.cluster.<name> names the cluster; set MUSTER_CLUSTER";
            report.error(&self.lsf_conf.place, message);
            None
        })
    }

    fn batch_file(&mut self, kind: &str, cluster: &ClusterName, report: &mut Report) -> Sections {
        let paths = self.layout.batch_directories(cluster).map(|directory| directory.join(kind));
        let found = paths.into_iter().find(|path| self.expander.sources.has(path));
        found.map(|path| self.file(kind, &path, report)).unwrap_or_default()
    }

    /// The sections of an optional file.
    fn file(&mut self, kind: &str, path: &Path, report: &mut Report) -> Sections {
        if !self.expander.sources.has(path) {
            return Sections::default();
        }
        Sections::parse(kind, self.expander.expand(path, report), report)
    }

    fn finish(self, cluster: ClusterConfig, now: Timestamp) -> Configuration {
        let valid_until = next_turn(&self.expander.conditions, now);
        Configuration { cluster, sources: self.expander.sources.into_files(), valid_until }
    }
}

fn host_name_bytes(cluster: &ClusterConfig) -> usize {
    let in_queues = cluster.queues.iter().flat_map(|queue| spelled_out(&queue.hosts));
    in_queues.chain(cluster.slots.named.keys()).map(|host| host.as_str().len() + 1).sum()
}
