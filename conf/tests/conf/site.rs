//! A directory of configuration files.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::fs;
use std::path::Path;
use std::str::FromStr;

use muster_conf::{Loaded, Problems, load};
use muster_model::testing::named;
use muster_model::{ClusterConfig, Timestamp};
use tempfile::TempDir;

pub struct Site(TempDir);

impl Site {
    pub fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// The cluster `farm`, with no more than it needs.
    pub fn new() -> Self {
        Self::empty().with("lsf.conf", "").with("lsf.cluster.farm", "")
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
        load(self.path(), Timestamp(0))
    }

    /// The cluster, after checking that there is one warning that begins like each of `expected`.
    #[track_caller]
    pub fn warns(&self, expected: &[&str]) -> ClusterConfig {
        let loaded = self.load().unwrap_or_else(|problems| panic!("{problems}"));
        self.check(loaded.warnings.iter().map(ToString::to_string).collect(), expected);
        loaded.configuration.cluster
    }

    /// Checks that there is one error that begins like each of `expected`.
    #[track_caller]
    pub fn refuses(&self, expected: &[&str]) {
        let errors = self.load().expect_err("a refusal").errors;
        self.check(errors.iter().map(ToString::to_string).collect(), expected);
    }

    #[track_caller]
    pub fn refuses_for(&self, cause: &str) {
        let problems = self.load().expect_err("a refusal").to_string();
        assert!(problems.contains(cause), "{problems}");
    }

    #[track_caller]
    fn check(&self, problems: Vec<String>, expected: &[&str]) {
        let begins = |(problem, start): (&String, &&str)| {
            problem.starts_with(&format!("{}/{start}", self.path().display()))
        };
        let alike = problems.len() == expected.len() && problems.iter().zip(expected).all(begins);
        assert!(alike, "{problems:#?} should be {expected:#?}");
    }
}

pub fn names<Name: FromStr<Err: Debug> + Ord>(text: &str) -> BTreeSet<Name> {
    text.split_whitespace().map(named).collect()
}
