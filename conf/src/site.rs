//! Passes over the files that one `lsf.conf` leads to.

use std::collections::BTreeSet;
use std::iter;
use std::path::PathBuf;
use std::time::Duration;

use bstr::ByteSlice;
use jiff::tz::TimeZone;
use muster_model::{ClusterName, Configuration, Timestamp};

use crate::layout::{Layout, choose_cluster, declared_clusters};
use crate::lookups::Lookups;
use crate::problem::Report;
use crate::read::{self, Files};
use crate::sources::Sources;
use crate::support::{self, Scope};
use crate::survey;
use crate::syntax::condition::{Condition, next_change, next_turn, offset};
use crate::syntax::directives::Expander;
use crate::syntax::record::Record;
use crate::syntax::sections::Sections;
use crate::syntax::values;

const WEEK: Duration = Duration::from_hours(7 * 24);

/// The most other combinations of `#if` branches that a load checks.
const REHEARSALS: usize = 32;

/// What is the same in every pass.
pub struct Site<'a> {
    pub lsf_conf: Record,
    pub layout: Layout,
    pub lookups: Lookups<'a>,
    /// The cluster's name, if the files give none and may do without.
    pub name: Option<ClusterName>,
}

/// The files as they stand at one moment.
pub struct Pass {
    pub configuration: Configuration,
    /// The files that hold sections, each with its kind.
    pub files: Vec<(&'static str, PathBuf)>,
    conditions: Vec<Condition>,
    /// Whether a file was lost or a total passed. Another pass would only say so again.
    is_cut_short: bool,
}

/// Opens the files of one pass.
struct Opener {
    expander: Expander,
    files: Vec<(&'static str, PathBuf)>,
}

impl Site<'_> {
    /// Reads the disk. It also looks for files without effect, and tries the branches to come.
    pub fn examine(&self, sources: Sources, now: Timestamp, report: &mut Report) -> Option<Pass> {
        survey::check_directories(&self.lsf_conf, &self.layout, report);
        let pass = self.read(sources, now, report)?;
        let Configuration { cluster, sources, .. } = &pass.configuration;
        let tried = pass.files.iter().map(|(_, path)| path.clone());
        let fetched = sources.iter().map(|file| file.path.to_path_lossy().into_owned());
        let opened: Vec<_> = tried.chain(fetched).collect();
        survey::check_files(&self.layout, &cluster.name, &opened, report);
        if !pass.is_cut_short {
            for moment in other_moments(&pass.conditions, now) {
                self.read(Sources::logged(sources), moment, report);
            }
        }
        Some(pass)
    }

    pub fn read(&self, sources: Sources, now: Timestamp, report: &mut Report) -> Option<Pass> {
        let expander = Expander::new(sources, &self.layout.homes, Some(now));
        let mut opener = Opener { expander, files: Vec::new() };
        let (name, files) = self.open(&mut opener, report)?;
        let mut meaning = read::cluster(name, &self.lsf_conf, files, &self.lookups, report);
        let Opener { expander: Expander { sources, conditions, .. }, files } = opener;
        let zone = TimeZone::system();
        meaning.cluster.zone = offset(&zone, now);
        let valid_until = valid_until(&conditions, &zone, meaning.refresh, now);
        let is_cut_short = sources.has_failed() || meaning.is_too_large;
        let configuration =
            Configuration { cluster: meaning.cluster, sources: sources.into_files(), valid_until };
        Some(Pass { configuration, files, conditions, is_cut_short })
    }

    fn open(&self, opener: &mut Opener, report: &mut Report) -> Option<(ClusterName, Files)> {
        let layout = &self.layout;
        let lsf_shared = opener.first(&support::CLUSTERS, layout.shared_files(), report);
        let name = self.cluster_name(&lsf_shared, &opener.expander.sources, report)?;
        let lsf_cluster =
            opener.first(&support::CLUSTER_HOSTS, layout.cluster_files(&name), report);
        let mut batch = |scope: &'static Scope| {
            let directories = layout.batch_directories(&name).into_iter();
            opener.first(scope, directories.map(|directory| directory.join(scope.file)), report)
        };
        let files = Files {
            lsf_shared,
            lsf_cluster,
            lsb_params: batch(&support::PARAMETERS),
            lsb_hosts: batch(&support::HOST_POLICIES),
            lsb_queues: batch(&support::QUEUE),
            lsb_users: batch(&support::USER_GROUPS),
            lsb_resources: batch(&support::LIMIT),
            lsb_applications: batch(&support::APPLICATION),
            lsb_serviceclasses: batch(&support::SERVICE_CLASS),
            lsf_licensescheduler: opener.first(&support::FEATURE, layout.licence_files(), report),
        };
        Some((name, files))
    }

    fn cluster_name(
        &self,
        lsf_shared: &Sections,
        sources: &Sources,
        report: &mut Report,
    ) -> Option<ClusterName> {
        let declared = declared_clusters(lsf_shared, report);
        if self.lsf_conf.get("MUSTER_CLUSTER").is_some() {
            let name = self.lsf_conf.read("MUSTER_CLUSTER", report, values::name);
            return name.or_else(|| self.name.clone());
        }
        let with_files = self.layout.clusters_with_files(sources);
        let chosen = choose_cluster(&with_files, &declared);
        if chosen.is_none() && self.name.is_none() {
            let message = "no single lsf.cluster.<name> names the cluster; set MUSTER_CLUSTER";
            report.error(&self.lsf_conf.place, message);
        }
        chosen.or_else(|| self.name.clone())
    }
}

impl Opener {
    /// The sections of the first of `paths` that is there, which is a file with that `scope`.
    fn first(
        &mut self,
        scope: &'static Scope,
        paths: impl IntoIterator<Item = PathBuf>,
        report: &mut Report,
    ) -> Sections {
        let Some(path) = paths.into_iter().find(|path| self.expander.sources.has(path)) else {
            return Sections::default();
        };
        let lines = self.expander.expand(&path, report);
        self.files.push((scope.file, path));
        Sections::parse(scope.file, lines, report)
    }
}

/// Groups are due at multiples of `refresh`, so that two loads in a row give equal results.
fn valid_until(
    conditions: &[Condition],
    zone: &TimeZone,
    refresh: Option<Duration>,
    now: Timestamp,
) -> Option<Timestamp> {
    let due = refresh.map(|refresh| {
        let period = refresh.as_millis() as i64;
        Timestamp(now.0.saturating_add(period - now.0.rem_euclid(period)))
    });
    [next_turn(conditions, now), next_change(zone, now), due].into_iter().flatten().min()
}

/// A moment for each other combination of `conditions` that the week after `now` brings.
fn other_moments(conditions: &[Condition], now: Timestamp) -> Vec<Timestamp> {
    let outcomes = |moment| conditions.iter().map(|it| it.holds(moment)).collect::<Vec<_>>();
    let mut seen = BTreeSet::from([outcomes(now)]);
    iter::successors(next_turn(conditions, now), |moment| next_turn(conditions, *moment))
        .take_while(|moment| *moment < now + WEEK)
        .filter(|moment| seen.insert(outcomes(*moment)))
        .take(REHEARSALS)
        .collect()
}

#[cfg(test)]
mod tests {
    use muster_model::Zone;

    use super::*;

    fn at(text: &str) -> Timestamp {
        Timestamp(text.parse::<jiff::Timestamp>().unwrap().as_millisecond())
    }

    #[test]
    fn a_configuration_lasts_until_the_clocks_change_or_groups_are_due() {
        let chicago = TimeZone::posix("CST6CDT,M3.2.0,M11.1.0").unwrap();
        let (evening, change) = (at("2026-03-07T20:10-06"), at("2026-03-08T03:00-05"));
        let until = |zone: &TimeZone, hours: Option<u64>| {
            valid_until(&[], zone, hours.map(Duration::from_hours), evening)
        };
        assert_eq!(until(&TimeZone::UTC, None), None);
        assert_eq!(until(&chicago, None), Some(change));
        assert_eq!(until(&chicago, Some(1)), Some(at("2026-03-07T21:00-06")));
        assert_eq!(until(&chicago, Some(24)), Some(change));
        let offsets = [evening, change].map(|moment| offset(&chicago, moment));
        assert_eq!(offsets, [Zone(-6 * 3600), Zone(-5 * 3600)]);
    }
}
