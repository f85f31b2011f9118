//! Collects a site's files from one directory, and gives each its place in LSF's tree.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use bstr::ByteSlice;
use muster_model::ClusterName;

use crate::LsfConf;
use crate::homes::leading_down;
use crate::layout::{Layout, cluster_file, cluster_name, configdir};
use crate::sources::{Sources, list_directory};
use crate::support::{LSF_CONF, MODULES};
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

/// LSF's files in `directory`, flat or in LSF's tree, and those in it that they include. Each is
/// under the path that it would have from the `lsf.conf` of `cluster`.
///
/// The directory may be a copy from another machine. So it follows no path in `lsf.conf` out of it,
/// and makes relative each absolute `#INCLUDE` of a file that it collects.
pub fn gather(
    directory: &Path,
    cluster: &ClusterName,
) -> Result<BTreeMap<PathBuf, Gathered>, GatherError> {
    fs::read_dir(directory).map_err(|cause| GatherError::Unreadable(directory.into(), cause))?;
    let (layout, mut sources) = (Layout::of_copy(&LsfConf::of_copy(directory)), Sources::on_disk());
    let places = places(&layout, cluster)?;
    let mut waiting: Vec<_> = places.clone().into_iter().collect();
    let mut files = BTreeMap::new();
    while let Some((place, origin)) = waiting.pop() {
        if files.contains_key(&place) {
            continue;
        }
        let text = sources.fetch(&origin);
        let text = text.map_err(|cause| GatherError::Unreadable(origin.clone(), cause))?;
        for name in includes(&origin, &text).filter(|name| name.is_relative()) {
            let outside = || GatherError::Outside(origin.clone(), name.clone());
            let included =
                leading_down(&place.with_file_name("").join(&name)).ok_or_else(outside)?;
            let path = origin.with_file_name("").join(&name);
            // One that is missing is for the load to report, with its line.
            waiting.extend(sources.has(&path).then_some((included, path)));
        }
        let text = redirect(&origin, &text, |name| {
            let (path, own_place) = layout.homes.file(name)?;
            let placed = places.iter().find(|(_, origin)| **origin == path);
            let included = placed.map_or(own_place, |(place, _)| place.clone());
            waiting.push((included.clone(), path));
            Some(way(&place, &included))
        });
        files.insert(place, Gathered { origin, text });
    }
    Ok(files)
}

/// Where each file belongs, and where it is: in the first directory in which a check looks for it.
fn places(
    layout: &Layout,
    cluster: &ClusterName,
) -> Result<BTreeMap<PathBuf, PathBuf>, GatherError> {
    let is_clear = |name: &ClusterName| layout.strangers(name).iter().all(|paths| paths.len() <= 1);
    let names = [Some(cluster.clone()), cluster_name(&layout.envdir)];
    let ambiguous = || GatherError::Ambiguous(layout.envdir.clone(), cluster.clone());
    let source = names.into_iter().flatten().find(is_clear).ok_or_else(ambiguous)?;

    let mut found = vec![(PathBuf::from(LSF_CONF.file), layout.envdir.join(LSF_CONF.file))];
    let own_file = cluster_file(Path::new(""), cluster);
    found.extend(layout.cluster_files(&source).map(|path| (own_file.clone(), path)));
    for directory in &layout.confdirs {
        let names = lsf_files(directory).filter(|name| !name.starts_with("lsb."));
        found.extend(names.map(|name| (PathBuf::from(&name), directory.join(name))));
    }
    let batch = configdir(Path::new("lsbatch"), cluster);
    for directory in &layout.batch_directories(&source) {
        // A misplaced file comes along, so that the load warns of it.
        let is_confdir = layout.confdirs.contains(directory);
        let names = lsf_files(directory).filter(|name| name.starts_with("lsb.") || !is_confdir);
        found.extend(names.map(|name| (batch.join(&name), directory.join(name))));
    }
    Ok(found.into_iter().rev().filter(|(_, path)| Sources::on_disk().has(path)).collect())
}

fn lsf_files(directory: &Path) -> impl Iterator<Item = String> {
    list_directory(directory).into_iter().filter(|name| is_lsf_file(name) || name == MODULES.file)
}

fn includes(path: &Path, text: &[u8]) -> impl Iterator<Item = PathBuf> + use<> {
    let lines = lines::split(path, text).into_iter();
    lines
        .filter(|line| line.directive == Some(Directive::Include) && !is_prose(line, false))
        .map(|line| unquoted(&line.text).to_path_lossy().into_owned())
        .filter(|name| name.file_name().is_some())
}

/// `text`, with the name that `other` gives in each `#INCLUDE` for which it has one.
fn redirect(path: &Path, text: &[u8], mut other: impl FnMut(&Path) -> Option<PathBuf>) -> Vec<u8> {
    let bytes = |path: PathBuf| path.into_os_string().into_encoded_bytes();
    let line = |line: &[u8]| match includes(path, line).next().map(|name| (other(&name), name)) {
        Some((Some(other), name)) => line.replacen(bytes(name), bytes(other), 1),
        _ => line.to_vec(),
    };
    bstr::concat(text.split_inclusive(|byte| b"\r\n".contains(byte)).map(line))
}

/// What the file at `place` calls the one at `target`.
fn way(place: &Path, target: &Path) -> PathBuf {
    let mut climbs = place.ancestors().skip(1).enumerate();
    let shared = climbs.find_map(|(count, top)| Some((count, target.strip_prefix(top).ok()?)));
    let (count, rest) = shared.unwrap_or((0, target));
    Path::new(&"../".repeat(count)).join(rest)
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
