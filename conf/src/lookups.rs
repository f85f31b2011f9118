//! Asks about each name once in a load, however many passes that makes over the files.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use muster_model::{ClusterConfig, GroupName};

use crate::accounts::{Accounts, UnixGroup};

/// How long all the runs of `egroup` in one load may take together.
const EGROUP_PATIENCE: Duration = Duration::from_secs(60);

/// The most names that one load asks NSS about.
const MOST_NAMES: usize = 100_000;

type Answers<Answer> = RefCell<BTreeMap<String, Result<Answer, String>>>;

/// Where `egroup` is.
pub enum Egroup {
    At(PathBuf),
    /// `LSF_SERVERDIR` is not set.
    Nowhere,
    /// The files are only being checked.
    Forbidden,
}

pub struct Lookups<'a> {
    /// The configuration in force, which stands in for a source that fails.
    pub previous: Option<&'a ClusterConfig>,
    accounts: &'a dyn Accounts,
    egroup: Egroup,
    patience: Cell<Duration>,
    users: Answers<Option<u32>>,
    groups: Answers<Option<Rc<UnixGroup>>>,
    outputs: Answers<Rc<str>>,
}

impl<'a> Lookups<'a> {
    pub fn new(
        accounts: &'a dyn Accounts,
        egroup: Egroup,
        previous: Option<&'a ClusterConfig>,
    ) -> Self {
        let (users, groups, outputs) = Default::default();
        let patience = Cell::new(EGROUP_PATIENCE);
        Self { previous, accounts, egroup, patience, users, groups, outputs }
    }

    pub fn primary_group(&self, user: &str) -> Result<Option<u32>, String> {
        remembered(&self.users, user, || self.accounts.primary_group(user).map_err(nss_failure))
    }

    pub fn group(&self, name: &str) -> Result<Option<Rc<UnixGroup>>, String> {
        let ask = || Ok(self.accounts.group(name).map_err(nss_failure)?.map(Rc::new));
        remembered(&self.groups, name, ask)
    }

    /// What `egroup option group` prints, unless it may not be run.
    pub fn egroup(&self, option: &str, group: &GroupName) -> Result<Option<Rc<str>>, String> {
        let program = match &self.egroup {
            Egroup::At(program) => program,
            Egroup::Nowhere => return Err("set LSF_SERVERDIR to the directory of egroup".into()),
            Egroup::Forbidden => return Ok(None),
        };
        let run = || {
            let (start, patience) = (Instant::now(), self.patience.get());
            let output = match patience {
                Duration::ZERO => Err(io::ErrorKind::TimedOut.into()),
                _ => self.accounts.egroup(program, [option, group.as_str()], patience),
            };
            self.patience.set(patience.saturating_sub(start.elapsed()));
            output.map(Rc::from).map_err(|error| match error.kind() {
                io::ErrorKind::TimedOut => {
                    let limit = EGROUP_PATIENCE.as_secs();
                    format!("the runs of egroup together pass the limit of {limit} seconds")
                }
                _ => format!("{} failed: {error}", program.display()),
            })
        };
        remembered(&self.outputs, &format!("{option} {group}"), run).map(Some)
    }
}

fn remembered<Answer: Clone>(
    answers: &Answers<Answer>,
    name: &str,
    ask: impl FnOnce() -> Result<Answer, String>,
) -> Result<Answer, String> {
    let mut answers = answers.borrow_mut();
    if answers.len() >= MOST_NAMES && !answers.contains_key(name) {
        return Err(format!("the files pass the limit of {MOST_NAMES} users and groups"));
    }
    answers.entry(name.into()).or_insert_with(ask).clone()
}

fn nss_failure(error: io::Error) -> String {
    format!("the lookup of users and groups failed: {error}")
}
