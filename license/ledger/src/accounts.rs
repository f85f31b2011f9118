//! The accounts of one pool, and which of them a job is charged to.

use std::collections::BTreeMap;
use std::iter;
use std::ops::Index;
use std::time::Duration;

use muster_model::{ProjectName, TokenAccount, TokenPool, UserName};

/// Past this many accounts, other clusters open no more.
const MOST_NAMED: usize = 100_000;

/// Past use counts half after this long.
const HALF_LIFE: Duration = Duration::from_hours(1);

const DEFAULT: &str = "default";

/// The position of an account in its pool. A group's is below its members'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AccountId(pub usize);

/// Those of the files, and one for each user for whom `default` has stood.
#[derive(Clone, Debug, PartialEq)]
pub struct Accounts {
    all: Vec<TokenAccount>,
    /// Those with none below them.
    leaves: BTreeMap<ProjectName, AccountId>,
    is_by_user: bool,
    /// The tokens that each has had lately, averaged over time.
    history: Vec<f64>,
}

impl Accounts {
    /// Those of `pool`.
    pub fn new(pool: &TokenPool) -> Self {
        Self { is_by_user: pool.is_by_user, ..Self::of(pool.accounts.clone()) }
    }

    pub(crate) fn of(all: Vec<TokenAccount>) -> Self {
        let mut leaves: BTreeMap<_, _> = all.iter().map(|it| &it.name).enumerate().collect();
        all.iter().filter_map(|it| it.parent).for_each(|parent| _ = leaves.remove(&parent));
        let leaves = leaves.into_iter().map(|(id, name)| (name.clone(), AccountId(id))).collect();
        Self { history: vec![0.0; all.len()], all, leaves, is_by_user: false }
    }

    /// Whether the pool is not divided at all, so that a job needs no account.
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Each group comes before its members.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = AccountId> + use<> {
        (0..self.all.len()).map(AccountId)
    }

    /// The account of a job with this `-Lp`. `None` if the pool has none for it.
    pub fn open(&mut self, project: Option<&ProjectName>, user: &UserName) -> Option<AccountId> {
        if self.is_by_user {
            return self.leaves.get(user.as_str()).copied().or_else(|| self.open_default(user));
        }
        let name = project.map_or(DEFAULT, ProjectName::as_str);
        let others = name.rmatch_indices('/').map(|(end, _)| format!("{}/others", &name[..end]));
        let mut names = [name.into()].into_iter().chain(others).chain([DEFAULT.into()]);
        names.find_map(|name| self.leaves.get(name.as_str()).copied())
    }

    /// The account that has this name in another cluster, which reads the same file.
    pub fn open_named(&mut self, name: &ProjectName) -> Option<AccountId> {
        match self.all.len() < MOST_NAMED {
            true => self.open(Some(name), &name.as_str().parse().ok()?),
            false => self.leaves.get(name.as_str()).copied(),
        }
    }

    /// The group of an account.
    pub fn parent(&self, id: AccountId) -> Option<AccountId> {
        self[id].parent.map(AccountId)
    }

    /// An account, and then each group above it.
    pub fn lineage(&self, id: AccountId) -> impl Iterator<Item = AccountId> {
        iter::successors(Some(id), |id| self.parent(*id))
    }

    /// Takes in that for `span` each account has had what `held` says.
    pub fn remember(&mut self, span: Duration, held: impl Fn(AccountId) -> u64) {
        let kept = libm::exp2(-span.div_duration_f64(HALF_LIFE));
        for (id, past) in self.history.iter_mut().enumerate() {
            *past = *past * kept + held(AccountId(id)) as f64 * (1.0 - kept);
        }
    }

    pub(crate) fn history(&self, id: AccountId) -> f64 {
        self.history[id.0]
    }

    /// The lines of two accounts from the top, less the groups that they have in common.
    pub(crate) fn fork(&self, one: AccountId, other: AccountId) -> [Vec<AccountId>; 2] {
        let mut lines = [one, other].map(|id| self.lineage(id).collect::<Vec<_>>());
        while lines[0].last().is_some() && lines[0].last() == lines[1].last() {
            lines.iter_mut().for_each(|line| _ = line.pop());
        }
        lines.iter_mut().for_each(|line| line.reverse());
        lines
    }

    fn open_default(&mut self, user: &UserName) -> Option<AccountId> {
        let (terms, id) = (&self[*self.leaves.get(DEFAULT)?], AccountId(self.all.len()));
        let name: ProjectName = user.as_str().parse().ok()?;
        self.all.push(TokenAccount { name: name.clone(), ..terms.clone() });
        self.leaves.insert(name, id);
        self.history.push(0.0);
        Some(id)
    }
}

impl Index<AccountId> for Accounts {
    type Output = TokenAccount;

    fn index(&self, id: AccountId) -> &TokenAccount {
        &self.all[id.0]
    }
}
