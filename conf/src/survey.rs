//! Looks on the disk for configuration that a load did not read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use muster_model::ClusterName;

use crate::layout::{Layout, clusters_in_tree, clusters_with_files, configdir};
use crate::problem::{Place, Report};
use crate::sources::{Sources, list_directory};
use crate::support::{NEEDLESS_FILES, USER_GROUPS};
use crate::syntax::record::Record;

/// Refuses a directory that `lsf.conf` names in vain, whose files would all seem to be absent.
pub fn check_directories(lsf_conf: &Record, layout: &Layout, report: &mut Report) {
    for (keyword, path) in [("LSF_CONFDIR", &layout.confdir), ("LSB_CONFDIR", &layout.batch_root)] {
        if let Some(setting) = lsf_conf.get(keyword)
            && let Err(error) = path.read_dir()
        {
            setting.reject(error, report);
        }
    }
}

/// Warns of each of LSF's files that is there and has no effect.
pub fn check_files(layout: &Layout, cluster: &ClusterName, sources: &Sources, report: &mut Report) {
    let mut directories = BTreeSet::from(layout.batch_directories(cluster));
    directories.insert(layout.envdir.clone());
    let fetched = |name: &str| directories.iter().any(|it| sources.was_fetched(&it.join(name)));
    for directory in &directories {
        for name in list_directory(directory).iter().filter(|name| is_lsf_file(name)) {
            let path = directory.join(name);
            let message = match (sources.was_fetched(&path), fetched(name)) {
                (_, true) if name == USER_GROUPS.file => "this file is not supported; ignored",
                (true, _) => continue,
                // Two of the directories may be one, through a link.
                (false, true) if is_alias(&path, name, &directories, sources) => continue,
                (false, true) => "a file of this name in another directory is read instead",
                (false, false) => "this file is not supported here; ignored",
            };
            report.warn(&Place::file(&path), message);
        }
    }
    check_other_clusters(layout, cluster, sources, report);
}

/// Whether `name` is like `lsb.users`, and not like a backup such as `lsb.users.old`.
pub fn is_lsf_file(name: &str) -> bool {
    let kind = name.strip_prefix("lsb.").or_else(|| name.strip_prefix("lsf."));
    kind.is_some_and(|kind| kind.bytes().all(|byte| byte.is_ascii_alphabetic()))
        && !NEEDLESS_FILES.contains(&name)
}

fn is_alias(path: &Path, name: &str, directories: &BTreeSet<PathBuf>, sources: &Sources) -> bool {
    let mut namesakes = directories.iter().map(|directory| directory.join(name));
    namesakes
        .any(|it| sources.was_fetched(&it) && it.canonicalize().ok() == path.canonicalize().ok())
}

/// Other clusters' files are normal beside this one's. In their place, they point to a wrong name.
fn check_other_clusters(
    layout: &Layout,
    cluster: &ClusterName,
    sources: &Sources,
    report: &mut Report,
) {
    let mut check = |names: BTreeSet<ClusterName>, path: &dyn Fn(&ClusterName) -> PathBuf| {
        for name in names.iter().filter(|_| !names.contains(cluster)) {
            let path = path(name);
            report.warn(&Place::file(&path), format!("the cluster is named {cluster}; ignored"));
        }
    };
    check(clusters_with_files(sources, &layout.confdir), &|name| layout.cluster_file(name));
    check(clusters_in_tree(&layout.batch_root), &|name| configdir(&layout.batch_root, name));
}
