//! How one pool is divided at one moment, and whose turn it is.
//!
//! Nothing is set aside for a share. An account that is ahead only lets those that are behind go
//! first, so a token never lies idle for want of a taker.

use std::collections::BTreeMap;

use muster_model::{Number, Ownership};

use crate::{AccountId, Accounts};

/// What each account of a pool has, and is due.
#[derive(Clone, Debug)]
pub struct Division<'a> {
    pub(crate) accounts: &'a Accounts,
    supply: u64,
    /// By the position of the account.
    pub(crate) standings: Vec<Standing>,
}

/// Where one account stands. A group's figures include its members'.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Standing {
    /// What its jobs hold.
    pub held: u64,
    /// Whether any of its jobs waits for tokens.
    pub waits: bool,
    /// What it may take back from borrowers.
    pub owned: u64,
    /// Its share of the supply, among the accounts that hold or want any.
    pub due: f64,
}

/// The lowest is served first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    need: Need,
    /// What it holds for each share.
    fill: Number,
    /// What it has had lately for each share.
    past: Number,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Owed,
    /// A whole token short of its due.
    Short,
    /// Less than that. Such accounts take turns at the tokens that are left over.
    Near,
    Over,
    Shareless,
}

impl<'a> Division<'a> {
    /// `held` and `waits` are asked of each account. `waits` need only be true of the lowest.
    pub fn new(
        accounts: &'a Accounts,
        ownership: Ownership,
        supply: u64,
        held: impl Fn(AccountId) -> u64,
        waits: impl Fn(AccountId) -> bool,
    ) -> Self {
        let standing = |id| Standing { held: held(id), waits: waits(id), ..Standing::default() };
        let mut division =
            Self { accounts, supply, standings: accounts.ids().map(standing).collect() };
        for id in accounts.ids().rev() {
            if let Some(parent) = accounts.parent(id) {
                division.standings[parent.0].waits |= division.standings[id.0].waits;
            }
        }
        division.settle_ownership(ownership);
        division.settle_dues();
        division
    }

    /// Where an account stands.
    pub fn standing(&self, id: AccountId) -> Standing {
        self.standings[id.0]
    }

    /// Whether an account, or a group above it, holds less than it owns.
    pub fn is_owed(&self, id: AccountId) -> bool {
        self.accounts.lineage(id).any(|id| self.rank(id).need == Need::Owed)
    }

    /// Whether all other accounts that wait could have their due even if `taker` took `tokens` of
    /// those that are `free`. Then nobody need let anybody go first.
    pub fn is_ample(&self, taker: Option<AccountId>, tokens: u64, free: u64) -> bool {
        let own: Vec<_> = taker.into_iter().flat_map(|id| self.accounts.lineage(id)).collect();
        let lack = |id: AccountId| {
            let Standing { held, waits, owned, due } = self.standing(id);
            owned.max(due.ceil() as u64).saturating_sub(held) * u64::from(waits)
        };
        tokens.saturating_add(self.accounts.sum_of_others(&own, lack)) <= free
    }

    /// Whether `one` is to be served before `other`.
    pub fn precedes(&self, one: AccountId, other: AccountId) -> bool {
        let [first, second] = self.accounts.fork(one, other);
        // An owner goes first though its group is ahead, or it would only preempt.
        let key = |leaf, line: Vec<AccountId>| {
            (self.rank(leaf).need != Need::Owed, line.first().map(|top| self.rank(*top)))
        };
        key(one, first) < key(other, second)
    }

    /// Of `candidates`, one that no other precedes.
    pub fn first(&self, candidates: impl IntoIterator<Item = AccountId>) -> Option<AccountId> {
        candidates.into_iter().reduce(|best, id| if self.precedes(id, best) { id } else { best })
    }

    fn rank(&self, id: AccountId) -> Rank {
        let Standing { held, owned, due, .. } = self.standing(id);
        let (shares, has) = (f64::from(self.accounts[id].shares), held as f64);
        let (need, fill) = match () {
            () if held < owned => (Need::Owed, has / owned as f64),
            () if shares == 0.0 => (Need::Shareless, has),
            // A due such as 3 times a third of 9 may come out a hair below the whole number.
            () if has + 1.0 <= due + 1e-9 => (Need::Short, has / shares),
            () if has < due - 1e-9 => (Need::Near, 0.0),
            () => (Need::Over, (has + 0.5) / shares),
        };
        Rank { need, fill: Number(fill), past: Number(self.accounts.history(id) / shares.max(1.0)) }
    }

    fn is_active(&self, id: AccountId) -> bool {
        self.standings[id.0].waits || self.standings[id.0].held > 0
    }

    fn settle_ownership(&mut self, ownership: Ownership) {
        let counts = |id: &AccountId| ownership != Ownership::ActivePercent || self.is_active(*id);
        let mut owned = vec![0_u64; self.standings.len()];
        let mut total = 0;
        for id in self.accounts.ids().rev().filter(counts) {
            owned[id.0] = owned[id.0].max(self.accounts[id].owned.into());
            let own = owned[id.0];
            *self.accounts.parent(id).map_or(&mut total, |parent| &mut owned[parent.0]) += own;
        }
        for (standing, owned) in self.standings.iter_mut().zip(owned) {
            standing.owned = match ownership {
                Ownership::Tokens => owned,
                _ => self.supply.saturating_mul(owned) / total.max(100),
            };
        }
    }

    fn settle_dues(&mut self) {
        let active: Vec<_> = self.accounts.ids().filter(|id| self.is_active(*id)).collect();
        let mut sums = BTreeMap::<_, f64>::new();
        for id in &active {
            *sums.entry(self.accounts.parent(*id)).or_default() +=
                f64::from(self.accounts[*id].shares);
        }
        for id in active {
            let parent = self.accounts.parent(id);
            let whole = parent.map_or(self.supply as f64, |parent| self.standing(parent).due);
            self.standings[id.0].due =
                whole * f64::from(self.accounts[id].shares) / sums[&parent].max(1.0);
        }
    }
}

impl Accounts {
    /// The non-shared tokens that accounts other than `taker` do not hold, and it cannot have.
    pub fn kept_from(&self, taker: Option<AccountId>, held: impl Fn(AccountId) -> u64) -> u64 {
        let own: Vec<_> = taker.into_iter().flat_map(|id| self.lineage(id)).collect();
        self.sum_of_others(&own, |id| match self[id].non_shared.into() {
            0 => 0,
            non_shared => u64::saturating_sub(non_shared, held(id)),
        })
    }

    /// Adds up what all accounts but `own` lack. A group lacks at least what its members do.
    fn sum_of_others(&self, own: &[AccountId], lack: impl Fn(AccountId) -> u64) -> u64 {
        let (mut below, mut total) = (vec![0_u64; self.ids().count()], 0);
        for id in self.ids().rev() {
            let sum = below[id.0].max(if own.contains(&id) { 0 } else { lack(id) });
            *self.parent(id).map_or(&mut total, |parent| &mut below[parent.0]) += sum;
        }
        total
    }
}
