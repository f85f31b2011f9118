//! Where a cluster's files are, and what the cluster is called.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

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
}

impl Layout {
    pub fn new(conf: &LsfConf) -> Self {
        let envdir = conf.envdir().to_owned();
        let named = |key| conf.get(key).map(|path| envdir.join(path.to_path_lossy()));
        let confdir = named("LSF_CONFDIR").unwrap_or_else(|| envdir.clone());
        let batch_root = named("LSB_CONFDIR").unwrap_or_else(|| confdir.join("lsbatch"));
        Self { envdir, confdir, batch_root }
    }

    pub fn cluster_file(&self, cluster: &ClusterName) -> PathBuf {
        self.confdir.join(format!("lsf.cluster.{cluster}"))
    }

    /// Where an `lsb.*` file is looked for: in LSF's tree, and then where a flat layout has it.
    pub fn batch_directories(&self, cluster: &ClusterName) -> [PathBuf; 3] {
        [configdir(&self.batch_root, cluster), self.batch_root.clone(), self.confdir.clone()]
    }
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
    let rows = lsf_shared.rows(&CLUSTERS, "CLUSTERNAME", report);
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
    let mut expander = Expander::new(Sources::on_disk(), Timestamp::default());
    let lines = expander.expand(&directory.join(CLUSTERS.file), unheard);
    let declared = declared_clusters(&Sections::parse(CLUSTERS.file, lines, unheard), unheard);
    choose_cluster(&clusters_with_files(&expander.sources, directory), &declared)
        .or_else(|| sole(&clusters_in_tree(&directory.join("lsbatch"))))
}

fn sole(names: &BTreeSet<ClusterName>) -> Option<ClusterName> {
    names.first().filter(|_| names.len() == 1).cloned()
}
