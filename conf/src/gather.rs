//! Collects a site's files from one directory, and gives each its place in LSF's tree.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use bstr::ByteSlice;
use muster_model::ClusterName;

use crate::LsfConf;
use crate::layout::{
    cluster_file, cluster_name, clusters_in_tree, clusters_with_files, configdir, live_inside,
};
use crate::sources::{Sources, list_directory};
use crate::support::MODULES;
use crate::survey::is_lsf_file;
use crate::syntax::directives::is_prose;
use crate::syntax::lines::{self, Directive};
use crate::syntax::values::unquoted;

/// One of a site's files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gathered {
    /// Where it was found.
    pub origin: PathBuf,
    /// What it holds.
    pub text: Vec<u8>,
}

/// Why a site's files cannot be collected.
#[derive(Debug, thiserror::Error)]
pub enum GatherError {
    /// A file or the directory cannot be read.
    #[error("cannot read {0}: {1}")]
    Unreadable(PathBuf, io::Error),
    /// The directory has files for several clusters, and none has the name asked for.
    #[error("{0} has files for several clusters, and none is named {1}")]
    Ambiguous(PathBuf, ClusterName),
    /// A relative `#INCLUDE` would lead out of the tree.
    #[error("{0}: #INCLUDE leads out of the directory; write {1} as an absolute path")]
    Outside(PathBuf, PathBuf),
}

/// LSF's files in `directory`, flat or in LSF's tree, and those that they include by a relative
/// path. Each is under the path that it would have from the `lsf.conf` of `cluster`.
///
/// The directory may be a copy from another machine. So the only path in `lsf.conf` that it follows
/// is an `LSF_LIVE_CONFDIR` that lies inside.
pub fn gather(
    directory: &Path,
    cluster: &ClusterName,
) -> Result<BTreeMap<PathBuf, Gathered>, GatherError> {
    fs::read_dir(directory).map_err(|cause| GatherError::Unreadable(directory.into(), cause))?;
    let mut sources = Sources::on_disk();
    let mut waiting: Vec<_> = places(directory, cluster)?.into_iter().collect();
    let mut files = BTreeMap::new();
    while let Some((place, origin)) = waiting.pop() {
        let text = sources.fetch(&origin);
        let text = text.map_err(|cause| GatherError::Unreadable(origin.clone(), cause))?;
        for name in relative_includes(&origin, &text) {
            let outside = || GatherError::Outside(origin.clone(), name.clone());
            let included = beside(&place, &name).ok_or_else(outside)?;
            let path = origin.with_file_name("").join(&name);
            // One that is missing is for the load to report, with its line.
            if included != place && !files.contains_key(&included) && sources.has(&path) {
                waiting.push((included, path));
            }
        }
        files.insert(place, Gathered { origin, text });
    }
    Ok(files)
}

/// Where each file belongs, and where it is. As in a load, a live copy beats the file that it was
/// made from, and the tree beats a flat file.
fn places(
    directory: &Path,
    cluster: &ClusterName,
) -> Result<BTreeMap<PathBuf, PathBuf>, GatherError> {
    let live = LsfConf::read(directory).ok().and_then(|conf| live_inside(&conf));
    let mut places = places_under(directory, directory, cluster)?;
    if let Some(live) = live {
        let is_copied = |place: &PathBuf| {
            place.starts_with("lsbatch") || *place == cluster_file(Path::new(""), cluster)
        };
        let copies = places_under(&live, directory, cluster)?.into_iter();
        places.extend(copies.filter(|(place, _)| is_copied(place)));
    }
    Ok(places)
}

/// The same for the files under `root`, which is `directory` or lies in it.
fn places_under(
    root: &Path,
    directory: &Path,
    cluster: &ClusterName,
) -> Result<BTreeMap<PathBuf, PathBuf>, GatherError> {
    let batch_root = root.join("lsbatch");
    let batch = configdir(Path::new("lsbatch"), cluster);
    let in_tree = choose(clusters_in_tree(&batch_root), directory, cluster)?;
    let tree = in_tree.map(|name| configdir(&batch_root, &name));
    let mut places = BTreeMap::new();
    for from in [root, &batch_root].into_iter().chain(tree.as_deref()) {
        let is_wanted = |name: &String| is_lsf_file(name) || name == MODULES.file;
        for name in list_directory(from).into_iter().filter(is_wanted) {
            let is_batch = from != root || name.starts_with("lsb.");
            let place = if is_batch { batch.join(&name) } else { PathBuf::from(&name) };
            places.insert(place, from.join(name));
        }
    }
    let with_files = clusters_with_files(&Sources::on_disk(), root);
    if let Some(name) = choose(with_files, directory, cluster)? {
        places.insert(cluster_file(Path::new(""), cluster), cluster_file(root, &name));
    }
    Ok(places)
}

/// The one of `names` whose files serve `cluster`.
fn choose(
    names: BTreeSet<ClusterName>,
    directory: &Path,
    cluster: &ClusterName,
) -> Result<Option<ClusterName>, GatherError> {
    if names.len() <= 1 {
        return Ok(names.into_iter().next());
    }
    let wanted = [Some(cluster.clone()), cluster_name(directory)];
    let chosen = wanted.into_iter().flatten().find(|name| names.contains(name));
    chosen.map(Some).ok_or_else(|| GatherError::Ambiguous(directory.into(), cluster.clone()))
}

fn relative_includes(path: &Path, text: &[u8]) -> Vec<PathBuf> {
    let lines = lines::split(path, text).into_iter();
    lines
        .filter(|line| line.directive == Some(Directive::Include) && !is_prose(line, false))
        .map(|line| unquoted(&line.text).to_path_lossy().into_owned())
        .filter(|name| name.is_relative() && name.file_name().is_some())
        .collect()
}

/// The place that `name` means in the file at `place`, unless it is outside the tree.
fn beside(place: &Path, name: &Path) -> Option<PathBuf> {
    let mut path = place.parent()?.to_owned();
    for component in name.components() {
        match component {
            Component::Normal(part) => path.push(part),
            Component::ParentDir if !path.pop() => return None,
            _ => {}
        }
    }
    Some(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each gathered file as `place <- origin`.
    fn gathered(files: &[(&str, &str)]) -> Result<Vec<String>, GatherError> {
        let site = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = site.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let show = |(place, file): (PathBuf, Gathered)| {
            let origin = file.origin.strip_prefix(site.path()).unwrap();
            format!("{} <- {}", place.display(), origin.display())
        };
        Ok(gather(site.path(), &"new".parse().unwrap())?.into_iter().map(show).collect())
    }

    #[test]
    fn flat_files_and_a_tree_take_the_clusters_name() {
        let files = ["lsb.hosts", "lsb.queues", "lsbatch/old/configdir/lsb.queues"];
        let others = ["lsf.cluster.old", "lsf.conf", "lsf.conf.bak", "notes.txt"];
        let files: Vec<_> = files.into_iter().chain(others).map(|name| (name, "")).collect();
        let expected = [
            "lsbatch/new/configdir/lsb.hosts <- lsb.hosts",
            "lsbatch/new/configdir/lsb.queues <- lsbatch/old/configdir/lsb.queues",
            "lsf.cluster.new <- lsf.cluster.old",
            "lsf.conf <- lsf.conf",
        ];
        assert_eq!(gathered(&files).unwrap(), expected);
    }

    #[test]
    fn live_copies_inside_the_directory_take_the_place_of_their_originals() {
        let names =
            ["lsb.modules", "lsb.users", "lsb.queues", "live/lsbatch/old/configdir/lsb.users"];
        let users = |lsf_conf| {
            let files = [&names.map(|name| (name, ""))[..], &[("lsf.conf", lsf_conf)]].concat();
            let gathered = gathered(&files).unwrap();
            assert_eq!(gathered.len(), 4);
            gathered[2].strip_prefix("lsbatch/new/configdir/lsb.users <- ").unwrap().to_owned()
        };
        assert_eq!(users("LSF_LIVE_CONFDIR=live"), names[3]);
        assert_eq!(users("LSF_CONFDIR=/far/conf\nLSF_LIVE_CONFDIR=/far/conf/live"), names[3]);
        assert_eq!(users("LSF_CONFDIR=/far/conf\nLSF_LIVE_CONFDIR=/far/live"), names[1]);
    }

    #[test]
    fn included_files_come_along_even_in_a_circle() {
        let files =
            [("lsb.queues", "#INCLUDE \"more/a\""), ("more/a", "#INCLUDE \"../lsb.queues\"")];
        let expected = [
            "lsbatch/new/configdir/lsb.queues <- lsb.queues",
            "lsbatch/new/configdir/more/a <- more/a",
        ];
        assert_eq!(gathered(&files).unwrap(), expected);
    }

    #[test]
    fn what_cannot_be_placed_is_refused() {
        let outside = gathered(&[("lsf.shared", "#INCLUDE \"../x\"")]);
        assert!(matches!(outside, Err(GatherError::Outside(..))));
        let several = gathered(&[("lsf.cluster.a", ""), ("lsf.cluster.b", "")]);
        assert!(matches!(several, Err(GatherError::Ambiguous(..))));
    }
}
