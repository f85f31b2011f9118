//! Names, one by one, those whom a list or a command's words mean.

use std::collections::BTreeSet;

use muster_model::{Groups, HostName, List, Pattern, UserName};
use muster_state::Whose;

use super::{Viewer, distinct};

/// The names that some lists spell out, also in the groups within them.
pub(super) struct Mentions<'a, Name> {
    pub(super) names: BTreeSet<&'a Name>,
    /// Whether the lists may also hold others, as `all` and a wildcard do.
    pub(super) is_open: bool,
}

impl<'a, Name: Ord + AsRef<str>> Mentions<'a, Name> {
    pub(super) fn of(list: &'a List<Name>, groups: &'a Groups<Name>) -> Self {
        let mut mentions = Self { names: BTreeSet::new(), is_open: false };
        mentions.add(list, groups);
        mentions
    }

    fn add(&mut self, list: &'a List<Name>, groups: &'a Groups<Name>) {
        for item in list.items.iter().filter(|item| !item.is_excluded) {
            match &item.pattern {
                Pattern::Names(names) => self.names.extend(names),
                Pattern::Group(group) => {
                    groups.get(group).into_iter().for_each(|within| self.add(within, groups));
                }
                Pattern::All | Pattern::Others | Pattern::Wildcard(_) => self.is_open = true,
            }
        }
    }
}

/// Those on `list`. Only if it is open does it ask for `everyone`.
fn members<'a, Name: Ord + AsRef<str>, Everyone: IntoIterator<Item = &'a Name>>(
    list: &'a List<Name>,
    groups: &'a Groups<Name>,
    everyone: impl FnOnce() -> Everyone,
) -> BTreeSet<&'a Name> {
    let Mentions { mut names, is_open } = Mentions::of(list, groups);
    names.extend(is_open.then(everyone).into_iter().flatten());
    names.retain(|name| list.contains(name, groups));
    names
}

impl<'a> Viewer<'a> {
    pub(super) fn hosts_on<'s>(&'s self, list: &'s List<HostName>) -> BTreeSet<&'s HostName> {
        members(list, &self.config.hosts.groups, || self.names().all_hosts())
    }

    /// Of those whom it does not spell out, only the users who have jobs.
    pub(super) fn users_on<'s>(&'s self, list: &'s List<UserName>) -> BTreeSet<&'s UserName> {
        members(list, &self.config.users.groups, || self.users_with_jobs())
    }

    pub(super) fn users_with_jobs(&self) -> impl Iterator<Item = &UserName> {
        self.state.jobs().all_totals().keys().filter_map(|whose| match whose {
            Whose::User(user) => Some(user),
            _ => None,
        })
    }

    /// The hosts that the value of an option means. `None` for any.
    pub(super) fn asked_hosts(&self, words: &[String]) -> Result<Asked<HostName>, String> {
        asked(words, |word| {
            Ok(self.hosts_on(&self.names().host_list(word)?).into_iter().cloned().collect())
        })
    }

    /// The leader knows no accounts, so a word means both the user and the group of that name.
    pub(super) fn asked_users(&self, words: &[String]) -> Result<Asked<UserName>, String> {
        asked(words, |word| {
            let user = word.parse().map_err(|_| format!("{word}: Unknown user"))?;
            let members = self.config.users.groups.get(word).map(|list| self.users_on(list));
            Ok(members.into_iter().flatten().cloned().chain([user]).collect())
        })
    }
}

/// Those of one kind that an option names. `None` for any.
pub(super) type Asked<Name> = Option<BTreeSet<Name>>;

pub(super) fn asked<Name: Ord>(
    words: &[String],
    meaning: impl Fn(&str) -> Result<Vec<Name>, String>,
) -> Result<Asked<Name>, String> {
    let mut words = distinct(words)?;
    let is_any = words.is_empty() || words.remove("all");
    let mut names = BTreeSet::new();
    for word in words {
        names.extend(meaning(word)?);
    }
    Ok((!is_any).then_some(names))
}

/// Whether any of those asked for `fits`.
pub(super) fn any_asked<Name>(asked: &Asked<Name>, fits: impl FnMut(&Name) -> bool) -> bool {
    asked.as_ref().is_none_or(|names| names.iter().any(fits))
}
