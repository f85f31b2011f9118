//! A directory of configuration files.

use std::collections::BTreeSet;
use std::fmt::{Debug, Display};
use std::fs;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use muster_conf::{Checked, Loaded, Problems, check, load_with};
use muster_model::testing::named;
use muster_model::{ClusterConfig, QueueConfig, Timestamp};
use tempfile::TempDir;

use crate::accounts::Directory;

pub struct Site(TempDir);

impl Site {
    pub fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// The cluster `farm`, with no more than it needs.
    pub fn new() -> Self {
        Self::empty().with("lsf.conf", "").with("lsf.cluster.farm", "")
    }

    /// The same, with the resources `big`, `rack`, `lic` and `heat`.
    pub fn with_resources() -> Self {
        let rows = "RESOURCENAME TYPE INTERVAL INCREASING\nbig Boolean\nrack String\n\
            lic Numeric\nheat Numeric 30 Y";
        Self::new().with("lsf.shared", section("Resource", rows))
    }

    /// The site that uses every honoured keyword outside `lsf.conf`.
    pub fn farm() -> Self {
        farm_files().into_iter().fold(Self::empty(), |site, (name, text)| site.with(name, text))
    }

    pub fn with(self, name: impl AsRef<Path>, text: impl AsRef<[u8]>) -> Self {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    /// Makes `q` the only queue and the default one. `body` begins on line 3.
    pub fn with_queue(self, body: &str) -> Self {
        self.with("lsb.params", "Begin Parameters\nDEFAULT_QUEUE = q\nEnd Parameters")
            .with("lsb.queues", format!("Begin Queue\nQUEUE_NAME = q\n{body}\nEnd Queue"))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn load(&self) -> Result<Loaded, Problems> {
        load_with(self.path(), Timestamp(0), &Directory::default())
    }

    pub fn check(&self) -> Checked {
        check(self.path(), Timestamp(0))
    }

    /// The first queue, after checking the warnings.
    #[track_caller]
    pub fn queue(&self, warnings: &[&str]) -> QueueConfig {
        self.warns(warnings).queues.remove(0)
    }

    /// The cluster, after checking that there is one warning that begins like each of `expected`.
    #[track_caller]
    pub fn warns(&self, expected: &[&str]) -> ClusterConfig {
        let loaded = self.load().unwrap_or_else(|problems| panic!("{problems}"));
        self.compare(&loaded.warnings, expected);
        loaded.configuration.cluster
    }

    /// Checks that there is one error that begins like each of `expected`.
    #[track_caller]
    pub fn refuses(&self, expected: &[&str]) {
        let errors = self.load().expect_err("a refusal").errors;
        self.compare(&errors, expected);
    }

    #[track_caller]
    pub fn refuses_for(&self, cause: &str) {
        let problems = self.load().expect_err("a refusal");
        let is_named = problems.errors.iter().any(|error| error.message().contains(cause));
        assert!(is_named, "{cause} is not in {:.2000}", problems.to_string());
    }

    #[track_caller]
    pub fn compare(&self, problems: &[impl Display], expected: &[&str]) {
        let problems: Vec<_> = problems.iter().map(ToString::to_string).collect();
        let begins = |(problem, start): (&String, &&str)| {
            problem.starts_with(&format!("{}/{start}", self.path().display()))
        };
        let alike = problems.len() == expected.len() && problems.iter().zip(expected).all(begins);
        assert!(alike, "{problems:#?} should be {expected:#?}");
    }
}

/// The name and the text of each file of [`Site::farm`].
pub fn farm_files() -> Vec<(String, String)> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/farm");
    let paths: BTreeSet<_> = directory.read_dir().unwrap().map(|it| it.unwrap().path()).collect();
    let name = |path: &Path| path.file_name().unwrap().to_str().unwrap().to_owned();
    let file = |path: PathBuf| (name(&path), fs::read_to_string(path).unwrap());
    paths.into_iter().map(file).collect()
}

/// A section whose `body` begins on its second line.
pub fn section(name: &str, body: &str) -> String {
    format!("Begin {name}\n{body}\nEnd {name}\n")
}

pub fn names<Name: FromStr<Err: Debug> + Ord>(text: &str) -> BTreeSet<Name> {
    text.split_whitespace().map(named).collect()
}
