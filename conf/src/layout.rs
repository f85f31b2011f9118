//! Where a cluster's files are, and what the cluster is called.

use std::collections::BTreeSet;
use std::path::{self, Component, Path, PathBuf};

use bstr::ByteSlice;
use muster_model::{ClusterName, Timestamp};

use crate::LsfConf;
use crate::problem::Report;
use crate::sources::{Sources, list_directory};
use crate::support::CLUSTERS;
use crate::syntax::directives::Expander;
use crate::syntax::sections::Sections;
use crate::syntax::values;

/// The directories that `lsf.conf` names.
pub struct Layout {
    pub envdir: PathBuf,
    /// `LSF_CONFDIR`.
    pub confdir: PathBuf,
    /// `LSB_CONFDIR`.
    pub batch_root: PathBuf,
    /// `LSF_LIVE_CONFDIR`, whose files are read in place of the others.
    pub live: Option<PathBuf>,
    /// Whether the files are a copy, so that absolute paths in `lsf.conf` mean nothing here.
    pub is_copy: bool,
}

impl Layout {
    pub fn new(conf: &LsfConf) -> Self {
        let live = conf.directory("LSF_LIVE_CONFDIR");
        Self { live, ..Self::with(conf, |key| conf.directory(key)) }
    }

    /// For files that may come from another machine. It leads nowhere outside their directory.
    pub fn of_copy(conf: &LsfConf) -> Self {
        let named = |key: &str| inside(conf.envdir(), &conf.get(key)?.to_path_lossy());
        Self { live: live_inside(conf), is_copy: true, ..Self::with(conf, named) }
    }

    fn with(conf: &LsfConf, named: impl Fn(&str) -> Option<PathBuf>) -> Self {
        let envdir = conf.envdir().to_owned();
        let confdir = named("LSF_CONFDIR").unwrap_or_else(|| envdir.clone());
        let batch_root = named("LSB_CONFDIR").unwrap_or_else(|| confdir.join("lsbatch"));
        Self { envdir, confdir, batch_root, live: None, is_copy: false }
    }

    /// Where `lsf.cluster.<name>` is looked for.
    pub fn cluster_files(&self, cluster: &ClusterName) -> impl Iterator<Item = PathBuf> {
        self.cluster_directories().map(move |directory| cluster_file(directory, cluster))
    }

    pub fn clusters_with_files(&self, sources: &Sources) -> BTreeSet<ClusterName> {
        self.cluster_directories().flat_map(|it| clusters_with_files(sources, it)).collect()
    }

    /// Where an `lsb.*` file is looked for: in LSF's tree, and then where a flat layout has it.
    pub fn batch_directories(&self, cluster: &ClusterName) -> Vec<PathBuf> {
        let live =
            self.live.iter().flat_map(|it| [configdir(&it.join("lsbatch"), cluster), it.clone()]);
        let usual =
            [configdir(&self.batch_root, cluster), self.batch_root.clone(), self.confdir.clone()];
        live.chain(usual).collect()
    }

    fn cluster_directories(&self) -> impl Iterator<Item = &PathBuf> {
        self.live.iter().chain([&self.confdir])
    }
}

/// `LSF_LIVE_CONFDIR`, if it lies in the directory of `conf`, or did on its own machine.
pub fn live_inside(conf: &LsfConf) -> Option<PathBuf> {
    let named = |key| Some(conf.get(key)?.to_path_lossy().into_owned());
    let live = named("LSF_LIVE_CONFDIR")?;
    let homes = [path::absolute(conf.envdir()).ok(), named("LSF_ENVDIR"), named("LSF_CONFDIR")];
    let mut homes = homes.into_iter().flatten().filter(|home| home.is_absolute());
    inside(conf.envdir(), homes.find_map(|home| live.strip_prefix(home).ok()).unwrap_or(&live))
}

/// Where `path` leads from `directory`, if it only leads down.
fn inside(directory: &Path, path: &Path) -> Option<PathBuf> {
    let leads_down = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    path.components().all(leads_down).then(|| directory.join(path))
}

pub fn cluster_file(directory: &Path, cluster: &ClusterName) -> PathBuf {
    directory.join(format!("lsf.cluster.{cluster}"))
}

/// The directory of a cluster's `lsb.*` files in LSF's tree.
pub fn configdir(batch_root: &Path, cluster: &ClusterName) -> PathBuf {
    batch_root.join(cluster.as_str()).join("configdir")
}

/// The clusters that have a `configdir` under `batch_root`.
pub fn clusters_in_tree(batch_root: &Path) -> BTreeSet<ClusterName> {
    let names = list_directory(batch_root).into_iter().filter_map(|name| name.parse().ok());
    names.filter(|name| configdir(batch_root, name).is_dir()).collect()
}

/// The clusters that have an `lsf.cluster.<name>` in `directory`.
pub fn clusters_with_files(sources: &Sources, directory: &Path) -> BTreeSet<ClusterName> {
    let files = sources.list(directory);
    files.iter().filter_map(|file| file.strip_prefix("lsf.cluster.")?.parse().ok()).collect()
}

/// The clusters that `lsf.shared` declares.
pub fn declared_clusters(lsf_shared: &Sections, report: &mut Report) -> BTreeSet<ClusterName> {
    let rows = lsf_shared.records(&CLUSTERS, report);
    rows.iter().filter_map(|row| row.read("CLUSTERNAME", report, values::name)).collect()
}

/// The one cluster that has a file, or else that has a file and is declared, or else is declared.
pub fn choose_cluster(
    with_files: &BTreeSet<ClusterName>,
    declared: &BTreeSet<ClusterName>,
) -> Option<ClusterName> {
    match with_files.len() {
        0 => sole(declared),
        1 => sole(with_files),
        _ => sole(&(with_files & declared)),
    }
}

/// The name that the files in `directory` give their cluster.
///
/// It follows no path in `lsf.conf`, since the directory may be a copy from another machine.
pub fn cluster_name(directory: &Path) -> Option<ClusterName> {
    let conf = LsfConf::read(directory).ok();
    if let Some(name) = conf.as_ref().and_then(|conf| conf.text("MUSTER_CLUSTER")) {
        return name.parse().ok();
    }
    let unheard = &mut Report::default();
    let mut expander = Expander::new(Sources::on_disk(), Some(Timestamp::default()));
    let lines = expander.expand(&directory.join(CLUSTERS.file), unheard);
    let declared = declared_clusters(&Sections::parse(CLUSTERS.file, lines, unheard), unheard);
    choose_cluster(&clusters_with_files(&expander.sources, directory), &declared)
        .or_else(|| sole(&clusters_in_tree(&directory.join("lsbatch"))))
}

fn sole(names: &BTreeSet<ClusterName>) -> Option<ClusterName> {
    names.first().filter(|_| names.len() == 1).cloned()
}
