//! Looks on the disk for configuration that a load did not read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use muster_model::ClusterName;

use crate::layout::{Layout, cluster_file, configdir};
use crate::problem::{Place, Report};
use crate::sources::list_directory;
use crate::support::{CLUSTER_HOSTS, CLUSTERS, FEATURE, LSF_CONF, NEEDLESS_FILES, SCOPES};
use crate::syntax::record::Record;

/// Refuses a directory that `lsf.conf` names in vain, whose files would all seem to be absent.
pub fn check_directories(lsf_conf: &Record, layout: &Layout, report: &mut Report) {
    let named = [
        ("LSF_CONFDIR", layout.confdirs.first()),
        ("LSB_CONFDIR", layout.batch_roots.first()),
        ("LSF_LIVE_CONFDIR", layout.live.as_ref()),
    ];
    for (keyword, path) in named.into_iter().filter(|_| !layout.is_copy) {
        if let Some((setting, path)) = lsf_conf.get(keyword).zip(path)
            && let Err(error) = path.read_dir()
        {
            setting.reject(error, report);
        }
    }
}

/// Warns of each of LSF's files that is there, and is not among those that were `opened`.
pub fn check_files(
    layout: &Layout,
    cluster: &ClusterName,
    opened: &[PathBuf],
    report: &mut Report,
) {
    let mut directories = BTreeSet::from_iter(layout.batch_directories(cluster));
    directories.insert(layout.envdir.clone());
    let own = cluster_file(Path::new(""), cluster);
    let is_wanted = |name: &&String| is_lsf_file(name) || own == Path::new(name);
    for directory in &directories {
        for name in list_directory(directory).iter().filter(is_wanted) {
            let path = directory.join(name);
            // Two of the directories may be one, through a link.
            let is_same =
                |it: &PathBuf| *it == path || it.canonicalize().ok() == path.canonicalize().ok();
            let namesakes: Vec<_> = opened.iter().filter(|it| it.ends_with(name)).collect();
            let message = match namesakes.first() {
                _ if namesakes.iter().copied().any(is_same) => continue,
                Some(other) => format!("{} is read instead of this file", other.display()),
                None if let Some(home) = home_of(name, layout, cluster) => {
                    format!("this file is ignored here; it belongs at {}", home.display())
                }
                None => {
                    let others = SCOPES.iter().map(|scope| scope.file).filter(|file| file != name);
                    let hint = report.speller.nearest(name, others, 1);
                    let hint =
                        hint.map(|file| format!("; did you mean {file}?")).unwrap_or_default();
                    format!("this file is not supported here, and is ignored{hint}")
                }
            };
            report.warn(&Place::file(&path), message);
        }
    }
    check_other_clusters(layout, cluster, report);
}

/// Whether `name` is like `lsb.users`, and not like a backup such as `lsb.users.old`.
pub fn is_lsf_file(name: &str) -> bool {
    let kind = name.strip_prefix("lsb.").or_else(|| name.strip_prefix("lsf."));
    kind.is_some_and(|kind| kind.bytes().all(|byte| byte.is_ascii_alphabetic()))
        && !NEEDLESS_FILES.contains(&name)
}

/// Where the file of this name is read, if Muster supports it.
fn home_of(name: &str, layout: &Layout, cluster: &ClusterName) -> Option<PathBuf> {
    let confdir = &layout.confdirs[0];
    if name.starts_with(CLUSTER_HOSTS.file) {
        Some(cluster_file(confdir, cluster))
    } else if name == CLUSTERS.file || name == FEATURE.file {
        Some(confdir.join(name))
    } else if name == LSF_CONF.file {
        Some(layout.envdir.join(name))
    } else {
        let is_supported = SCOPES.iter().any(|scope| scope.file == name);
        is_supported.then(|| configdir(&layout.batch_roots[0], cluster).join(name))
    }
}

/// Other clusters' files are normal beside this one's. In their place, they point to a wrong name.
fn check_other_clusters(layout: &Layout, cluster: &ClusterName, report: &mut Report) {
    for paths in layout.strangers(cluster) {
        for place in paths.iter().map(|path| Place::file(path)) {
            let named = format!("the cluster is named {cluster}");
            match (layout.is_copy, paths.len()) {
                (false, _) => report.warn(&place, format!("{named}; ignored")),
                (true, 1) => report.warn(&place, format!("{named}; muster up --conf renames this")),
                (true, _) => report.error(
                    &place,
                    "there are files for several clusters; set MUSTER_CLUSTER to one",
                ),
            }
        }
    }
}
