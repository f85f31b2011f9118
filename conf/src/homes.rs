//! Finds, in a copy of a site's files, what a path meant on the site's own machine.

use std::path::{self, Component, Path, PathBuf};

use bstr::ByteSlice;

use crate::LsfConf;

/// The directories that a copy was made of. By default there are none, and it finds nothing.
#[derive(Clone, Default)]
pub struct Homes {
    copy: PathBuf,
    /// Each as `lsf.conf` writes it, with its path from `copy`.
    homes: Vec<(PathBuf, &'static str)>,
}

impl Homes {
    /// Paths are compared as text, so one that begins with `$LSF_TOP` or a placeholder serves too.
    pub fn of_copy(conf: &LsfConf) -> Self {
        let named = |key| Some(conf.get(key)?.to_path_lossy().into_owned());
        let homes = [
            (path::absolute(conf.envdir()).ok(), ""),
            (named("LSF_ENVDIR"), ""),
            (named("LSF_CONFDIR"), ""),
            (named("LSF_TOP").map(|top| top.join("conf")), ""),
            (named("LSB_CONFDIR"), "lsbatch"),
        ];
        let homes = homes.into_iter().filter_map(|(home, place)| Some((home?, place)));
        Self { copy: conf.envdir().to_owned(), homes: homes.collect() }
    }

    /// The directory in the copy that `lsf.conf` means by `path`.
    pub fn directory(&self, path: &Path) -> Option<PathBuf> {
        let places = leading_down(path).into_iter().chain(self.places(path));
        places.map(|place| self.copy.join(place)).find(|path| path.is_dir())
    }

    /// The file in the copy that `#INCLUDE` means by an absolute `name`, and its path from the top.
    pub fn file(&self, name: &Path) -> Option<(PathBuf, PathBuf)> {
        let places = self.places(name).filter(|_| name.is_absolute());
        places.map(|place| (self.copy.join(&place), place)).find(|(path, _)| path.is_file())
    }

    fn places(&self, path: &Path) -> impl Iterator<Item = PathBuf> {
        self.homes.iter().filter_map(move |(home, place)| {
            leading_down(&Path::new(place).join(path.strip_prefix(home).ok()?))
        })
    }
}

/// `path` without `.` and `..`, unless it is absolute or climbs above where it starts.
pub fn leading_down(path: &Path) -> Option<PathBuf> {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(part) => plain.push(part),
            Component::CurDir => {}
            Component::ParentDir if plain.pop() => {}
            _ => return None,
        }
    }
    Some(plain)
}
