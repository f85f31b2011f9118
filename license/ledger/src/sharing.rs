//! How the keeper of a pool divides it among clusters.
//!
//! It deals the tokens out afresh, first among the accounts and then among the clusters in which
//! each wants them. That gives each cluster a target, and tokens move towards it as jobs end. Only
//! an owner does not wait for that.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_model::{Ownership, ProjectName, TokenAccount, TokenPool, Tokens};

use crate::{AccountId, Accounts, Division};

/// A large pool is dealt in about this many portions, rather than a token at a time.
const PORTIONS: u64 = 128;

/// What one cluster has of a pool. No name stands for the jobs that have no account.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Party {
    /// What each account holds there.
    pub held: BTreeMap<Option<ProjectName>, u64>,
    /// What each waits for there.
    pub wanted: BTreeMap<Option<ProjectName>, u64>,
    /// The most that it may be holding, by what it has been lent. For the keeper, what it holds.
    pub bound: u64,
    /// Whether it cannot be heard, so that its part must stay as it is.
    pub is_frozen: bool,
}

/// What is decided for one cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Portion {
    /// What it is due.
    pub target: u64,
    /// As much of that as it can have now.
    pub tokens: u64,
    /// Set if it must preempt borrowers until it holds no more than this.
    pub ceiling: Option<u64>,
}

/// What a keeper remembers of one pool: who has had how much lately.
#[derive(Debug)]
pub struct Sharing {
    accounts: Accounts,
    /// In the order of the pool's clusters.
    clusters: Accounts,
    ownership: Ownership,
}

/// Tokens by account, and then by the position of the cluster.
type Table = BTreeMap<Option<AccountId>, Vec<u64>>;

impl Party {
    /// What its jobs hold.
    pub fn holds(&self) -> u64 {
        self.held.values().sum()
    }
}

impl Sharing {
    /// That of `pool`, of which nobody has had any.
    pub fn new(pool: &TokenPool) -> Self {
        let clusters = pool.clusters.iter().map(|cluster| {
            let name = cluster.name.as_str().parse().expect("a word is a project's name too");
            let (owned, limit) = (cluster.least.0, cluster.most);
            TokenAccount { owned, limit, ..TokenAccount::new(name, cluster.shares) }
        });
        let (accounts, clusters) = (Accounts::new(pool), Accounts::of(clusters.collect()));
        Self { accounts, clusters, ownership: pool.ownership }
    }

    /// Takes in that for `span` the clusters have held what `parties` say.
    pub fn remember(&mut self, span: Duration, parties: &[Party]) {
        let held = self.table(parties, |party| &party.held);
        let totals = self.totals(&held);
        self.accounts.remember(span, |account| totals[account.0]);
        self.clusters.remember(span, |cluster| parties[cluster.0].holds());
    }

    /// Divides `whole` among `parties`, which are in the order of the pool's clusters. Together with
    /// their bounds, the portions' tokens never pass it.
    pub fn divide(&mut self, whole: u64, parties: &[Party]) -> Vec<Portion> {
        let (held, wanted) =
            (self.table(parties, |it| &it.held), self.table(parties, |it| &it.wanted));
        let targets = self.deal(whole, parties, &held, &wanted);
        let (lacks, borrowed) = self.claims(whole, parties, &held, &wanted);
        let mut free = whole.saturating_sub(parties.iter().map(|party| party.bound).sum());
        let mut portions = vec![Portion::default(); parties.len()];
        let mut order: Vec<_> = (0..parties.len()).collect();
        order.sort_by_key(|it| (lacks[*it] == 0, parties[*it].bound));
        let mut owed = 0;
        for it in order {
            let (target, bound) = (targets[it], parties[it].bound);
            let raise = target.saturating_sub(bound).min(free);
            free -= raise;
            let tokens = target.min(bound + raise);
            portions[it] = Portion { target, tokens, ceiling: None };
            // Its own scheduler preempts the borrowers that are there.
            let at_hand = borrowed[it] + tokens.saturating_sub(parties[it].holds());
            owed += lacks[it].saturating_sub(at_hand).min(target - tokens);
        }
        // What has been called in and is not in use is on its way.
        let unused = |(party, portion): (&Party, &Portion)| {
            party.bound.saturating_sub(portion.tokens.max(party.holds()))
        };
        owed = owed.saturating_sub(parties.iter().zip(&portions).map(unused).sum());
        for (it, party) in parties.iter().enumerate().filter(|(_, party)| !party.is_frozen) {
            let taken = party.holds().saturating_sub(targets[it]).min(borrowed[it]).min(owed);
            portions[it].ceiling = (taken > 0).then(|| party.holds() - taken);
            owed -= taken;
        }
        portions
    }

    /// The target of each cluster.
    fn deal(&self, whole: u64, parties: &[Party], held: &Table, wanted: &Table) -> Vec<u64> {
        let (mut demand, mut dealt) = (wanted.clone(), Table::new());
        for (account, row) in held {
            for (it, tokens) in row.iter().enumerate() {
                let table = if parties[it].is_frozen { &mut dealt } else { &mut demand };
                table.entry(*account).or_insert_with(|| vec![0; row.len()])[it] += tokens;
            }
        }
        let mut targets: Vec<_> =
            parties.iter().map(|it| it.bound * u64::from(it.is_frozen)).collect();
        let mut totals = self.totals(&dealt);
        let portion = whole.min(demand.values().flatten().sum()).div_ceil(PORTIONS);
        while let Some((account, cluster, room)) =
            self.next_taker(whole, &demand, &totals, &targets)
        {
            let left = &mut demand.get_mut(&account).expect("it wants some")[cluster];
            let tokens = portion.min(room).min(*left);
            (*left, targets[cluster]) = (*left - tokens, targets[cluster] + tokens);
            let lineage = account.into_iter().flat_map(|it| self.accounts.lineage(it));
            lineage.for_each(|account| totals[account.0] += tokens);
        }
        targets
    }

    /// Whose turn it is, in which cluster, and how many its limits let it take.
    fn next_taker(
        &self,
        whole: u64,
        demand: &Table,
        totals: &[u64],
        targets: &[u64],
    ) -> Option<(Option<AccountId>, usize, u64)> {
        let left = whole.saturating_sub(targets.iter().sum());
        let below =
            |limit: Option<Tokens>, has| limit.map_or(left, |it| u64::from(it).saturating_sub(has));
        let cluster_room = |it: AccountId| below(self.clusters[it].limit, targets[it.0]);
        let account_room = |account: Option<AccountId>| {
            let lineage = account.into_iter().flat_map(|it| self.accounts.lineage(it));
            let unshared = self.accounts.kept_from(account, |it| totals[it.0]);
            let limits = lineage.map(|it| below(self.accounts[it].limit, totals[it.0]));
            limits.fold(left.saturating_sub(unshared), u64::min)
        };
        let takes = |row: &[u64], it: AccountId| row[it.0] > 0 && cluster_room(it) > 0;
        let open = demand.iter().filter(|(account, row)| {
            self.clusters.ids().any(|it| takes(row, it)) && account_room(**account) > 0
        });
        let open: Vec<_> = open.map(|(account, _)| *account).collect();
        let waits = |it| open.contains(&Some(it));
        let accounts =
            Division::new(&self.accounts, self.ownership, whole, |it| totals[it.0], waits);
        let account =
            accounts.first(open.iter().flatten().copied()).map(Some).or(open.first().copied())?;
        let waits = |it| takes(&demand[&account], it);
        let clusters =
            Division::new(&self.clusters, Ownership::Tokens, whole, |it| targets[it.0], waits);
        let cluster = clusters.first(self.clusters.ids().filter(|it| waits(*it)))?;
        Some((account, cluster.0, account_room(account).min(cluster_room(cluster))))
    }

    /// For each cluster, what owners there are owed and wait for, and what its jobs have borrowed.
    fn claims(
        &self,
        whole: u64,
        parties: &[Party],
        held: &Table,
        wanted: &Table,
    ) -> (Vec<u64>, Vec<u64>) {
        let totals = self.totals(held);
        let waits = |it| wanted.get(&Some(it)).is_some_and(|row| row.iter().any(|it| *it > 0));
        let division =
            Division::new(&self.accounts, self.ownership, whole, |it| totals[it.0], waits);
        let standings = |account| self.accounts.lineage(account).map(|it| division.standing(it));
        let (mut lacks, mut borrowed) = (vec![0; parties.len()], vec![0; parties.len()]);
        for (account, row) in wanted.iter().filter_map(|(it, row)| Some(((*it)?, row))) {
            let mut owed =
                standings(account).map(|it| it.owned.saturating_sub(it.held)).fold(0, u64::max);
            for (lack, wanted) in lacks.iter_mut().zip(row) {
                (*lack, owed) = (*lack + owed.min(*wanted), owed.saturating_sub(*wanted));
            }
        }
        for (account, row) in held.iter().filter_map(|(it, row)| Some(((*it)?, row))) {
            let excess = standings(account)
                .map(|it| it.held.saturating_sub(it.owned))
                .fold(u64::MAX, u64::min);
            borrowed.iter_mut().zip(row).for_each(|(sum, held)| *sum += excess.min(*held));
        }
        (lacks, borrowed)
    }

    fn table(
        &mut self,
        parties: &[Party],
        figures: fn(&Party) -> &BTreeMap<Option<ProjectName>, u64>,
    ) -> Table {
        let mut table = Table::new();
        for (position, party) in parties.iter().enumerate() {
            for (name, tokens) in figures(party) {
                let account = name.as_ref().and_then(|name| self.accounts.open_named(name));
                table.entry(account).or_insert_with(|| vec![0; parties.len()])[position] += tokens;
            }
        }
        table
    }

    /// By the position of the account. A group's figure includes its members'.
    fn totals(&self, table: &Table) -> Vec<u64> {
        let mut totals = vec![0; self.accounts.ids().count()];
        for (account, row) in table {
            let lineage = account.iter().flat_map(|it| self.accounts.lineage(*it));
            lineage.for_each(|account| totals[account.0] += row.iter().sum::<u64>());
        }
        totals
    }
}
