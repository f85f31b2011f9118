//! `lsf.conf`, the one file that every command reads.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use bstr::{BStr, BString, ByteSlice};
use muster_model::SizeUnit;

use crate::syntax::{lines, values};

/// The settings of one `lsf.conf`.
#[derive(Clone, Debug)]
pub struct LsfConf {
    envdir: PathBuf,
    values: BTreeMap<BString, BString>,
}

/// `lsf.conf` is missing or cannot be read. The text is LSF's.
#[derive(Debug, thiserror::Error)]
#[error("Cannot open lsf.conf file")]
pub struct LsfConfError {
    /// Where it should be.
    pub path: PathBuf,
    /// Why it cannot be read.
    pub source: io::Error,
}

impl LsfConf {
    /// Reads the file in `$LSF_ENVDIR`, or else in `/etc`.
    pub fn locate() -> Result<Self, LsfConfError> {
        let envdir = env::var_os("LSF_ENVDIR").filter(|envdir| !envdir.is_empty());
        Self::read(envdir.as_ref().map_or(Path::new("/etc"), Path::new))
    }

    /// Reads the file in `envdir`.
    pub fn read(envdir: &Path) -> Result<Self, LsfConfError> {
        let path = envdir.join("lsf.conf");
        let text = fs::read(&path).map_err(|source| LsfConfError { path, source })?;
        let lines = lines::split(&text);
        let values = lines.iter().filter_map(|(_, line)| line.split_once_str("="));
        let values = values.map(|(key, value)| {
            (key.trim_ascii().into(), value.trim_ascii().trim_with(|mark| mark == '"').into())
        });
        Ok(Self { envdir: envdir.to_owned(), values: values.collect() })
    }

    /// The directory that holds the file.
    pub fn envdir(&self) -> &Path {
        &self.envdir
    }

    /// The last value given to `key`, without its quotes.
    pub fn get(&self, key: &str) -> Option<&BStr> {
        self.values.get(key.as_bytes()).map(|value| value.as_bstr())
    }

    /// Whether `key` is set to yes.
    pub fn flag(&self, key: &str) -> bool {
        self.get(key).and_then(|value| values::boolean(value)).unwrap_or(false)
    }

    /// `MUSTER_SOCKET`: where this host's slave listens for commands.
    pub fn socket(&self) -> PathBuf {
        let path = self.get("MUSTER_SOCKET").map(|path| path.to_path_lossy().into_owned());
        path.unwrap_or_else(|| "/run/muster/slave.sock".into())
    }

    /// `LSF_UNIT_FOR_LIMITS`: the unit of a bare amount of memory.
    pub fn size_unit(&self) -> Option<SizeUnit> {
        SizeUnit::parse(self.get("LSF_UNIT_FOR_LIMITS")?.to_str().ok()?)
    }

    /// `LSF_ROOT_USER`: whether root may run jobs.
    pub fn allow_root(&self) -> bool {
        self.flag("LSF_ROOT_USER")
    }

    /// `MUSTER_MIN_JOB_UID`: accounts below it belong to the system and run no jobs.
    pub fn min_job_uid(&self) -> u32 {
        let uid = self.get("MUSTER_MIN_JOB_UID").and_then(|uid| uid.to_str().ok()?.parse().ok());
        uid.unwrap_or(1000)
    }
}
