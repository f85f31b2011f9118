//! A tree of shares, which serves the account with the highest priority at each level.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use muster_model::{Account, Consumption, Factors, Number};

use super::Turn;

/// One account. With no accounts below it, it is first come, first served.
#[derive(Debug, Default)]
pub(crate) struct Branch {
    pub(crate) shares: u32,
    pub(crate) used: Consumption,
    pub(crate) below: BTreeMap<Account, Branch>,
    /// These go before those of any account below.
    turns: BinaryHeap<Turn>,
    contenders: BinaryHeap<Contender>,
}

/// An account that has turns. The greatest goes first, and of equals that with the earlier job.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Contender {
    priority: Number,
    first: Turn,
    account: Reverse<Account>,
}

impl Branch {
    /// Adds `used` to each account on `path`, and returns the last.
    pub(crate) fn charge(&mut self, path: &[(Account, u32)], used: &Consumption) -> &mut Self {
        self.used.add(used);
        let Some(((account, shares), rest)) = path.split_first() else { return self };
        let below = self.below.entry(account.clone()).or_default();
        below.shares = *shares;
        below.charge(rest, used)
    }

    pub(super) fn add(&mut self, path: &[(Account, u32)], turn: Turn) {
        self.charge(path, &Consumption::default()).turns.push(turn);
    }

    /// To be called once all turns and charges are in.
    pub(super) fn rank(&mut self, factors: &Factors) {
        for (account, below) in &mut self.below {
            below.rank(factors);
            self.contenders.extend(below.contender(account, factors));
        }
    }

    /// Takes out the first turn, and notes the accounts that led to it. [`settle`](Self::settle)
    /// must follow.
    pub(super) fn pop(&mut self, path: &mut Vec<Account>) -> Option<Turn> {
        self.turns.pop().or_else(|| {
            let Reverse(account) = self.contenders.pop()?.account;
            let below = self.below.get_mut(&account)?;
            path.push(account);
            below.pop(path)
        })
    }

    /// Charges what the turn took, so that accounts interleave within one pass.
    pub(super) fn settle(
        &mut self,
        path: &[Account],
        next: Option<Turn>,
        used: &Consumption,
        factors: &Factors,
    ) {
        self.used.add(used);
        let Some((account, rest)) = path.split_first() else { return self.turns.extend(next) };
        let below = self.below.get_mut(account).expect("the path was popped from here");
        below.settle(rest, next, used, factors);
        self.contenders.extend(below.contender(account, factors));
    }

    fn contender(&self, account: &Account, factors: &Factors) -> Option<Contender> {
        let first = self.turns.peek().or_else(|| Some(&self.contenders.peek()?.first))?.clone();
        let priority = Number(factors.priority(self.shares, &self.used));
        Some(Contender { priority, first, account: Reverse(account.clone()) })
    }
}
