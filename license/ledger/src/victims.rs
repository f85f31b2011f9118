//! Whom an owner takes its tokens back from.
//!
//! An owner takes only up to what it owns, and only from an account that holds more than it owns.
//! So no victim can ever preempt its preemptor in turn.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use muster_model::{ElementId, Number, RecallTerms};

use crate::{AccountId, Division};

/// An attempt that could be made to give tokens back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Borrower {
    /// Which.
    pub element: ElementId,
    /// Whose.
    pub account: AccountId,
    /// What it holds.
    pub tokens: u64,
    /// How much work would be held up.
    pub run_time: Duration,
}

impl Division<'_> {
    /// Whether `taker`, or a group above it, would hold no more than it owns with `tokens` more.
    pub fn entitles(&self, taker: AccountId, tokens: u64) -> bool {
        self.accounts.lineage(taker).any(|id| self.has_room(id, tokens))
    }

    /// Whether an account and each group above it, up to those of `taker`, hold more than they own.
    pub fn borrows(&self, account: AccountId, taker: Option<AccountId>) -> bool {
        let line = match taker {
            Some(taker) => self.accounts.fork(account, taker)[0].clone(),
            None => self.accounts.lineage(account).collect(),
        };
        line.into_iter().map(|id| self.standing(id)).all(|it| it.held > it.owned)
    }

    /// Takes `tokens` off what an account holds.
    pub fn deduct(&mut self, account: AccountId, tokens: u64) {
        for id in self.accounts.lineage(account) {
            self.standings[id.0].held = self.standings[id.0].held.saturating_sub(tokens);
        }
    }

    /// Those of `borrowers` that `taker` may stop for the sake of `tokens`, in the order in which
    /// it should. Any choice among them leaves each account what it owns, but for one job's excess.
    pub fn victims(
        mut self,
        taker: AccountId,
        tokens: u64,
        borrowers: Vec<Borrower>,
        terms: RecallTerms,
    ) -> impl Iterator<Item = ElementId> {
        let mut by_account = BTreeMap::<_, Vec<_>>::new();
        borrowers.into_iter().for_each(|it| by_account.entry(it.account).or_default().push(it));
        by_account.retain(|account, _| {
            let [own, _] = self.accounts.fork(taker, *account);
            own.first().is_some_and(|top| self.has_room(*top, tokens))
        });
        let size = |it: &Borrower| if terms.takes_largest_first { it.tokens } else { 0 };
        for jobs in by_account.values_mut() {
            jobs.sort_by_key(|it| (size(it), Reverse(it.run_time), it.element));
        }
        std::iter::from_fn(move || {
            by_account.retain(|id, jobs| !jobs.is_empty() && self.borrows(*id, Some(taker)));
            let account = *by_account.keys().min_by_key(|id| self.order(taker, **id, terms))?;
            let victim = by_account.get_mut(&account)?.pop()?;
            self.deduct(account, victim.tokens);
            Some(victim.element)
        })
    }

    fn has_room(&self, id: AccountId, tokens: u64) -> bool {
        self.standing(id).held.saturating_add(tokens) <= self.standing(id).owned
    }

    /// The lowest loses first.
    fn order(&self, taker: AccountId, account: AccountId, terms: RecallTerms) -> impl Ord + use<> {
        let [own, line] = self.accounts.fork(taker, account);
        let distance = own.len() as i64 * if terms.takes_peers_first { 1 } else { -1 };
        let at_level = |id: AccountId| {
            let standing = self.standing(id);
            let owned = if terms.takes_small_owners_first { standing.owned } else { 0 };
            let excess = standing.held as f64 - standing.due.max(standing.owned as f64);
            (owned, self.accounts[id].priority, Reverse(Number(excess)), Reverse(id))
        };
        (distance, line.into_iter().map(at_level).collect::<Vec<_>>())
    }
}
