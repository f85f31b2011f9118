//! The `ProjectGroup` sections, from which `GROUP_DISTRIBUTION` takes a pool's accounts.

use std::collections::BTreeMap;

use muster_model::bounds::NESTING;
use muster_model::{ProjectName, TokenAccount, Tokens};

use super::accounts::{self, Projects};
use crate::problem::{Report, excerpt};
use crate::read::budget::Budget;
use crate::support::PROJECT_GROUP;
use crate::syntax::parentheses::{distinct, named_lists};
use crate::syntax::record::{Notes, Record};
use crate::syntax::sections::Sections;
use crate::syntax::values::{self, boolean, count};

/// With paths, the project of each group that takes the names which the group does not list.
const OTHERS: &str = "others";

pub struct Trees {
    /// The members of each row.
    rows: Vec<Vec<Member>>,
    /// The rows of each group.
    groups: BTreeMap<ProjectName, Vec<usize>>,
    /// `PROJECT_GROUP_PATH`.
    has_paths: bool,
}

struct Member {
    account: TokenAccount,
    priority: Option<u32>,
}

/// One tree, as it is spelled out.
struct Walk<'a> {
    trees: &'a Trees,
    projects: &'a Projects,
    budget: &'a mut Budget,
    accounts: Vec<TokenAccount>,
    /// The rows that lead to where it is.
    above: Vec<usize>,
}

impl Trees {
    pub fn read(file: &Sections, parameters: &Record, report: &mut Report) -> Self {
        let has_paths = parameters.read("PROJECT_GROUP_PATH", report, boolean) == Some(true);
        let mut trees = Self { rows: Vec::new(), groups: BTreeMap::new(), has_paths };
        for row in file.records(&PROJECT_GROUP, report) {
            let Some((group, names)) = row.read("GROUP", report, |text| head(text, has_paths))
            else {
                continue;
            };
            let rows = trees.groups.entry(group).or_default();
            if !rows.is_empty() && !has_paths {
                let message = "an earlier row has this name; a member means the next row that has";
                row.warn_of("GROUP", message, report);
            }
            rows.push(trees.rows.len());
            trees.rows.push(members(names, &row, report));
        }
        trees
    }

    /// All that is below `root`.
    pub fn accounts(
        &self,
        root: &str,
        projects: &Projects,
        budget: &mut Budget,
        notes: &mut Notes,
    ) -> Result<Vec<TokenAccount>, String> {
        let rows = self.groups.get(root);
        let rows = rows.ok_or_else(|| notes.no_such("project group", root, self.groups.keys()))?;
        let (accounts, above) = Default::default();
        let mut walk = Walk { trees: self, projects, budget, accounts, above };
        walk.descend(rows[0], None, "")?;
        let names = walk.accounts.iter().map(|account| account.name.as_str());
        distinct(names)
            .map_err(|cause| format!("{cause} in the tree; set PROJECT_GROUP_PATH=Y"))?;
        Ok(walk.accounts)
    }

    /// The row of a member of `row`, if it is a group. Each tree may have its own of that name.
    fn row_of(&self, member: &ProjectName, row: usize) -> Option<usize> {
        let rows = self.groups.get(member)?;
        rows.get(rows.partition_point(|it| *it <= row)).or(rows.last()).copied()
    }
}

impl Walk<'_> {
    fn descend(&mut self, row: usize, parent: Option<usize>, path: &str) -> Result<(), String> {
        if self.above.len() == NESTING {
            return Err(format!("the groups nest deeper than the limit of {NESTING}"));
        }
        self.above.push(row);
        let trees = self.trees;
        for Member { account, priority } in &trees.rows[row] {
            let (own, below) = (&account.name, trees.row_of(&account.name, row));
            if below.is_some_and(|below| self.above.contains(&below)) {
                return Err(format!("the group {} is a member of itself", excerpt(own.as_str())));
            }
            let path = format!("{path}/{own}");
            let name = if trees.has_paths { values::name(&path)? } else { own.clone() };
            let listed = || self.projects.priority(&name).max(self.projects.priority(own));
            let priority = priority.unwrap_or_else(listed);
            let position = self.add(TokenAccount { name, parent, priority, ..account.clone() })?;
            below.map_or(Ok(()), |below| self.descend(below, Some(position), &path))?;
        }
        if trees.has_paths && !trees.rows[row].iter().any(|it| it.account.name.as_str() == OTHERS) {
            let others = TokenAccount::new(values::name(&format!("{path}/{OTHERS}"))?, 0);
            self.add(TokenAccount { parent, ..others })?;
        }
        self.above.pop();
        Ok(())
    }

    fn add(&mut self, account: TokenAccount) -> Result<usize, String> {
        accounts::add(&mut self.accounts, account, self.budget)
    }
}

/// Reads `group (member ...)`.
fn head(text: &str, has_paths: bool) -> Result<(ProjectName, Vec<ProjectName>), String> {
    const SHAPE: &str = "(group (member ...))";
    let [(group, members)] = named_lists(text, SHAPE)?[..] else {
        return Err(format!("expected {SHAPE}"));
    };
    distinct(members.split_whitespace())?;
    if has_paths && members.contains('/') {
        return Err("with PROJECT_GROUP_PATH, a name cannot have a /".into());
    }
    Ok((values::name(group)?, values::names(members)?))
}

fn members(names: Vec<ProjectName>, row: &Record, report: &mut Report) -> Vec<Member> {
    let [shares, owned, limits, non_shared, priorities] =
        ["SHARES", "OWNERSHIP", "LIMITS", "NON_SHARED", "PRIORITY"].map(|column| {
            let numbers = row.read(column, report, |text| numbers(text, names.len()));
            numbers.unwrap_or_default()
        });
    let member = |(position, name)| {
        let cell = |numbers: &[Option<u32>]| numbers.get(position).copied().flatten();
        let shares = if shares.is_empty() { 1 } else { cell(&shares).unwrap_or_default() };
        let account = TokenAccount {
            owned: cell(&owned).unwrap_or_default(),
            non_shared: Tokens(cell(&non_shared).unwrap_or_default()),
            limit: cell(&limits).map(Tokens),
            ..TokenAccount::new(name, shares)
        };
        Member { account, priority: cell(&priorities) }
    };
    names.into_iter().enumerate().map(member).collect()
}

/// Reads a number or a `-` for each of so many `members`.
fn numbers(text: &str, members: usize) -> Result<Vec<Option<u32>>, String> {
    let numbers = text.split_whitespace().map(|word| (word != "-").then(|| count(word)));
    let numbers: Vec<_> = numbers.map(Option::transpose).collect::<Result<_, _>>()?;
    if numbers.len() != members {
        return Err(format!("expected a number or - for each of the {members} members"));
    }
    Ok(numbers)
}
