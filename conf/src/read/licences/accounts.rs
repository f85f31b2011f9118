//! The accounts of a pool: those of a `DISTRIBUTION`, and the rules that hold for any.

use std::collections::BTreeMap;

use muster_model::{
    DomainName, LicenceProject, Ownership, ProjectName, TokenAccount, TokenPool, Tokens,
};

use crate::problem::excerpt;
use crate::read::budget::Budget;
use crate::syntax::parentheses::{distinct, named_lists, pairs};
use crate::syntax::record::Notes;
use crate::syntax::values::{self, count};

/// The most accounts in one pool.
const MOST_ACCOUNTS: usize = 10_000;

/// What an account takes in a log entry, besides its name.
const ACCOUNT_BYTES: usize = 64;

/// For all pools together, with their accounts.
pub fn budget() -> Budget {
    Budget::mebibytes(16, "the pools and projects of all features")
}

/// The priority of each project that `Projects` lists.
pub struct Projects(BTreeMap<ProjectName, u32>);

impl Projects {
    pub fn new(listed: &[LicenceProject]) -> Self {
        Self(listed.iter().map(|project| (project.name.clone(), project.priority)).collect())
    }

    pub fn priority(&self, name: &ProjectName) -> u32 {
        self.0.get(name).copied().unwrap_or_default()
    }

    /// Warns of an account that `Projects` lacks, unless there is no such section.
    pub fn check(&self, accounts: &[TokenAccount], notes: &mut Notes) {
        let names = accounts.iter().map(|account| account.name.as_str());
        let is_listed = |name: &str| self.0.is_empty() || self.0.contains_key(name);
        for name in names.filter(|name| *name != "default" && !is_listed(name)) {
            let hint = notes.suggest(name, self.0.keys());
            notes.warn(format!(
                "Projects lacks {}, which has its shares anyway{hint}",
                excerpt(name)
            ));
        }
    }
}

/// Adds `account`, if the limits allow it, and gives its position.
pub fn add(
    accounts: &mut Vec<TokenAccount>,
    account: TokenAccount,
    budget: &mut Budget,
) -> Result<usize, String> {
    if accounts.len() == MOST_ACCOUNTS {
        return Err(format!("the projects and groups pass the limit of {MOST_ACCOUNTS}"));
    }
    budget.spend(account.name.as_str().len() + ACCOUNT_BYTES)?;
    accounts.push(account);
    Ok(accounts.len() - 1)
}

/// Reads `DISTRIBUTION`.
pub fn distribution(
    text: &str,
    budget: &mut Budget,
) -> Result<Vec<(DomainName, Vec<TokenAccount>)>, String> {
    const SHAPE: &str = "domain(project shares[/owned] ...)";
    let pool = |(domain, inside): (&str, &str)| {
        let mut accounts = Vec::new();
        for (name, numbers) in pairs(inside, SHAPE)? {
            let (shares, owned) = match numbers.iter().map(|it| count(it)).collect::<Vec<_>>()[..] {
                [Ok(shares)] => (shares, 0),
                [Ok(shares), Ok(owned)] => (shares, owned),
                _ => return Err(format!("expected shares[/owned] after {}", excerpt(name))),
            };
            let account = TokenAccount { owned, ..TokenAccount::new(values::name(name)?, shares) };
            add(&mut accounts, account, budget)?;
        }
        Ok((values::name(domain)?, accounts))
    };
    named_lists(text, SHAPE)?.into_iter().map(pool).collect()
}

/// Reads `NON_SHARED_DISTRIBUTION`.
pub fn read_non_shared(
    text: &str,
    pools: &mut [TokenPool],
    notes: &mut Notes,
) -> Result<(), String> {
    const SHAPE: &str = "domain(project tokens ...)";
    for (domain, inside) in named_lists(text, SHAPE)? {
        let pool = pools.iter_mut().filter(|pool| pool.domains[0].as_str() == domain);
        let accounts = pool.flat_map(|pool| &mut pool.accounts);
        let mut accounts: BTreeMap<_, _> = accounts.map(|it| (it.name.clone(), it)).collect();
        for (name, numbers) in pairs(inside, SHAPE)? {
            let [number] = numbers[..] else { return Err(format!("expected {SHAPE}")) };
            let tokens = Tokens(count(number)?);
            match accounts.get_mut(name) {
                Some(account) => account.non_shared = tokens,
                None => notes.skip(format!(
                    "DISTRIBUTION has no {} in {}",
                    excerpt(name),
                    excerpt(domain)
                )),
            }
        }
    }
    Ok(())
}

/// Reads `GROUP`, and puts the members that each pool has under accounts of their groups.
pub fn read_groups(
    text: &str,
    pools: &mut [TokenPool],
    budget: &mut Budget,
    notes: &mut Notes,
) -> Result<(), String> {
    let lists = named_lists(text, "group(project ...)")?;
    let members = || {
        let lists = lists.iter();
        lists.flat_map(|(group, inside)| inside.split_whitespace().map(move |it| (it, *group)))
    };
    distinct(members().map(|(member, _)| member))?;
    let groups: BTreeMap<_, _> = members().collect();
    let mut unseen = groups.clone();
    for pool in pools {
        pool.accounts.iter().for_each(|account| _ = unseen.remove(account.name.as_str()));
        pool.accounts = grouped(&pool.accounts, &groups, budget)?;
    }
    for name in unseen.keys() {
        notes.skip(format!("DISTRIBUTION has no {}", excerpt(name)));
    }
    Ok(())
}

/// `flat`, with each group just before its first member. `groups` has the group of each member.
fn grouped(
    flat: &[TokenAccount],
    groups: &BTreeMap<&str, &str>,
    budget: &mut Budget,
) -> Result<Vec<TokenAccount>, String> {
    let (mut accounts, mut positions) = (Vec::new(), BTreeMap::new());
    for member in flat {
        let group = groups.get(member.name.as_str());
        if let Some(group) = group.filter(|group| !positions.contains_key(*group)) {
            let account = TokenAccount::new(values::name(group)?, 0);
            positions.insert(*group, add(&mut accounts, account, budget)?);
        }
        let parent = group.map(|group| positions[group]);
        if let Some(group) = parent.map(|position| &mut accounts[position]) {
            group.shares = group.shares.saturating_add(member.shares);
            group.priority = group.priority.max(member.priority);
        }
        add(&mut accounts, TokenAccount { parent, ..member.clone() }, budget)?;
    }
    distinct(accounts.iter().map(|account| account.name.as_str()))?;
    Ok(accounts)
}

/// Gives each group what its members own, and holds `NON_SHARED <= OWNERSHIP <= LIMITS`.
pub fn settle(pool: &mut TokenPool, notes: &mut Notes) -> Result<(), String> {
    let mut below = vec![(0_u32, 0_u32); pool.accounts.len()];
    for (position, account) in pool.accounts.iter_mut().enumerate().rev() {
        let name = excerpt(account.name.as_str());
        if pool.ownership != Ownership::Tokens && account.owned > 100 {
            return Err(format!("{name} owns more than 100%"));
        }
        account.owned = account.owned.max(below[position].0);
        account.non_shared = account.non_shared.max(Tokens(below[position].1));
        let mut kept = account.non_shared;
        if pool.ownership == Ownership::Tokens {
            if account.owned < kept.0 {
                notes.warn(format!("{name} does not share {kept} tokens, so it owns that many"));
                account.owned = kept.0;
            }
            kept = Tokens(account.owned);
        }
        if let Some(limit) = account.limit.filter(|limit| kept > *limit) {
            return Err(format!("{name} owns {kept} tokens, which passes its LIMITS of {limit}"));
        }
        if let Some((owned, non_shared)) = account.parent.map(|parent| &mut below[parent]) {
            *owned = owned.saturating_add(account.owned);
            *non_shared = non_shared.saturating_add(account.non_shared.0);
        }
    }
    Ok(())
}
