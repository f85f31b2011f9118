//! Where a cluster's files are, and what the cluster is called.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use muster_model::{ClusterName, Timestamp};

use crate::LsfConf;
use crate::homes::Homes;
use crate::problem::Report;
use crate::sources::{Sources, list_directory};
use crate::support::{CLUSTERS, FEATURE};
use crate::syntax::directives::Expander;
use crate::syntax::sections::Sections;
use crate::syntax::values;

/// The directories that `lsf.conf` names.
pub struct Layout {
    pub envdir: PathBuf,
    /// `LSF_CONFDIR`. A copy also has where its files may lie instead.
    pub confdirs: Vec<PathBuf>,
    /// `LSB_CONFDIR`, likewise.
    pub batch_roots: Vec<PathBuf>,
    /// `LSF_LIVE_CONFDIR`, whose files are read in place of the others.
    pub live: Option<PathBuf>,
    /// Whether the files are a copy. The paths in it are another machine's, and the files of its
    /// only cluster serve a cluster of any name.
    pub is_copy: bool,
    pub homes: Homes,
}

impl Layout {
    pub fn new(conf: &LsfConf) -> Self {
        let envdir = conf.envdir().to_owned();
        let confdir = conf.directory("LSF_CONFDIR").unwrap_or_else(|| envdir.clone());
        let batch_root = conf.directory("LSB_CONFDIR").unwrap_or_else(|| confdir.join("lsbatch"));
        let (confdirs, batch_roots) = (vec![confdir], vec![batch_root]);
        let live = conf.directory("LSF_LIVE_CONFDIR");
        Self { envdir, confdirs, batch_roots, live, is_copy: false, homes: Homes::default() }
    }

    /// For files that may come from another machine. It leads nowhere outside their directory.
    pub fn of_copy(conf: &LsfConf) -> Self {
        let (envdir, homes) = (conf.envdir().to_owned(), Homes::of_copy(conf));
        let named = |key| homes.directory(&conf.get(key)?.to_path_lossy());
        let confdirs: Vec<_> = named("LSF_CONFDIR").into_iter().chain([envdir.clone()]).collect();
        let usual = confdirs.iter().map(|confdir| confdir.join("lsbatch"));
        let batch_roots = named("LSB_CONFDIR").into_iter().chain(usual).collect();
        let live = named("LSF_LIVE_CONFDIR");
        Self { envdir, confdirs, batch_roots, live, is_copy: true, homes }
    }

    /// Where `lsf.shared` is looked for.
    pub fn shared_files(&self) -> impl Iterator<Item = PathBuf> {
        self.confdirs.iter().map(|confdir| confdir.join(CLUSTERS.file))
    }

    /// Where `lsf.licensescheduler` is looked for.
    pub fn licence_files(&self) -> impl Iterator<Item = PathBuf> {
        self.confdirs.iter().chain([&self.envdir]).map(|directory| directory.join(FEATURE.file))
    }

    /// Where `lsf.cluster.<name>` is looked for.
    pub fn cluster_files(&self, cluster: &ClusterName) -> impl Iterator<Item = PathBuf> {
        self.cluster_directories().map(move |directory| {
            let names = || clusters_with_files(&Sources::on_disk(), directory);
            cluster_file(directory, &self.serving(cluster, names))
        })
    }

    pub fn clusters_with_files(&self, sources: &Sources) -> BTreeSet<ClusterName> {
        self.cluster_directories().flat_map(|it| clusters_with_files(sources, it)).collect()
    }

    /// Where an `lsb.*` file is looked for: in LSF's tree, and then where a flat layout has it.
    pub fn batch_directories(&self, cluster: &ClusterName) -> Vec<PathBuf> {
        let tree = |root: &Path| configdir(root, &self.serving(cluster, || clusters_in_tree(root)));
        let live = self.live.iter().flat_map(|live| [tree(&live.join("lsbatch")), live.clone()]);
        let usual = self.batch_roots.iter().flat_map(|root| [tree(root), root.clone()]);
        live.chain(usual).chain(self.confdirs.iter().cloned()).collect()
    }

    /// The other clusters' files and trees, of each directory that has none for `cluster`.
    pub fn strangers(&self, cluster: &ClusterName) -> Vec<BTreeSet<PathBuf>> {
        let paths = |names: BTreeSet<ClusterName>, path: &dyn Fn(&ClusterName) -> PathBuf| {
            names.iter().filter(|_| !names.contains(cluster)).map(path).collect()
        };
        let files = self.confdirs.iter().map(|confdir| {
            paths(clusters_with_files(&Sources::on_disk(), confdir), &|it| {
                cluster_file(confdir, it)
            })
        });
        let trees = self.batch_roots.iter();
        let trees = trees.map(|root| paths(clusters_in_tree(root), &|it| configdir(root, it)));
        files.chain(trees).collect()
    }

    fn cluster_directories(&self) -> impl Iterator<Item = &PathBuf> {
        self.live.iter().chain(&self.confdirs)
    }

    /// Whose files serve `cluster`, in a directory that has those of `names`.
    fn serving(
        &self,
        cluster: &ClusterName,
        names: impl FnOnce() -> BTreeSet<ClusterName>,
    ) -> ClusterName {
        self.is_copy.then(names).as_ref().and_then(sole).unwrap_or_else(|| cluster.clone())
    }
}

pub fn cluster_file(directory: &Path, cluster: &ClusterName) -> PathBuf {
    directory.join(format!("lsf.cluster.{cluster}"))
}

/// The directory of a cluster's `lsb.*` files in LSF's tree.
pub fn configdir(batch_root: &Path, cluster: &ClusterName) -> PathBuf {
    batch_root.join(cluster.as_str()).join("configdir")
}

/// The clusters that have a `configdir` under `batch_root`.
fn clusters_in_tree(batch_root: &Path) -> BTreeSet<ClusterName> {
    let names = list_directory(batch_root).into_iter().filter_map(|name| name.parse().ok());
    names.filter(|name| configdir(batch_root, name).is_dir()).collect()
}

/// The clusters that have an `lsf.cluster.<name>` in `directory`.
fn clusters_with_files(sources: &Sources, directory: &Path) -> BTreeSet<ClusterName> {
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
/// It follows no path in `lsf.conf` out of the directory, which may be a copy from another machine.
pub fn cluster_name(directory: &Path) -> Option<ClusterName> {
    let conf = LsfConf::of_copy(directory);
    if let Some(name) = conf.text("MUSTER_CLUSTER") {
        return name.parse().ok();
    }
    let (layout, unheard) = (Layout::of_copy(&conf), &mut Report::default());
    let mut expander = Expander::new(Sources::on_disk(), &layout.homes, Some(Timestamp::default()));
    let lsf_shared = layout.shared_files().find(|path| expander.sources.has(path));
    let lines = lsf_shared.map(|path| expander.expand(&path, unheard)).unwrap_or_default();
    let declared = declared_clusters(&Sections::parse(CLUSTERS.file, lines, unheard), unheard);
    choose_cluster(&layout.clusters_with_files(&expander.sources), &declared)
        .or_else(|| layout.batch_roots.iter().find_map(|root| sole(&clusters_in_tree(root))))
}

fn sole(names: &BTreeSet<ClusterName>) -> Option<ClusterName> {
    names.first().filter(|_| names.len() == 1).cloned()
}
