//! Looks on the disk for configuration that a load did not read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use muster_model::ClusterName;

use crate::layout::{Layout, cluster_file, clusters_in_tree, configdir};
use crate::problem::{Place, Report};
use crate::sources::{Sources, list_directory};
use crate::support::{NEEDLESS_FILES, SCOPES};
use crate::syntax::record::Record;

/// Refuses a directory that `lsf.conf` names in vain, whose files would all seem to be absent.
pub fn check_directories(lsf_conf: &Record, layout: &Layout, report: &mut Report) {
    let named = [
        ("LSF_CONFDIR", Some(&layout.confdir).filter(|_| !layout.is_copy)),
        ("LSB_CONFDIR", Some(&layout.batch_root).filter(|_| !layout.is_copy)),
        ("LSF_LIVE_CONFDIR", layout.live.as_ref()),
    ];
    for (keyword, path) in named {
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

/// Other clusters' files are normal beside this one's. In their place, they point to a wrong name.
fn check_other_clusters(layout: &Layout, cluster: &ClusterName, report: &mut Report) {
    let mut check = |names: BTreeSet<ClusterName>, path: &dyn Fn(&ClusterName) -> PathBuf| {
        for name in names.iter().filter(|_| !names.contains(cluster)) {
            let path = path(name);
            report.warn(&Place::file(&path), format!("the cluster is named {cluster}; ignored"));
        }
    };
    check(layout.clusters_with_files(&Sources::on_disk()), &|name| {
        cluster_file(&layout.confdir, name)
    });
    check(clusters_in_tree(&layout.batch_root), &|name| configdir(&layout.batch_root, name));
}
