//! The `User` section of `lsb.users`.

use std::collections::BTreeSet;

use muster_model::{GroupName, List, Pattern, UserLimits, UsersConfig};

use super::Draft;
use super::budget::Budget;
use super::users::{Party, Users};
use crate::problem::Report;
use crate::support::USER_LIMITS;
use crate::syntax::record::{Notes, Record};
use crate::syntax::sections::Sections;
use crate::syntax::values::{self, number, or_unlimited};

/// The most work in finding the members of all `group@` rows: names, times their group's items.
const MOST_STEPS: usize = 20_000_000;

/// Whom a row is for.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    Default,
    Whole(Party),
    EachIn(GroupName),
}

/// It comes last, since Unix groups are complete only when every user has been named.
pub fn read(lsb_users: &Sections, draft: &mut Draft, report: &mut Report) {
    let (users, config) = (&mut draft.users, &mut draft.cluster.users);
    let rows = lsb_users.records(&USER_LIMITS, report);
    let (mut seen, mut for_members) = (BTreeSet::new(), Vec::new());
    for row in &rows {
        let limits = limits(row, report);
        match row.read_noting("USER_NAME", report, |text, notes| subject(text, users, notes)) {
            None => {}
            Some(subject) if !seen.insert(subject.clone()) => {
                row.warn_of(
                    "USER_NAME",
                    "an earlier row has this name; this one is ignored",
                    report,
                );
            }
            Some(Subject::Default) => config.default = limits,
            Some(Subject::Whole(Party::User(user))) => drop(config.of_users.insert(user, limits)),
            Some(Subject::Whole(Party::Group(it))) => drop(config.of_groups.insert(it, limits)),
            Some(Subject::EachIn(group)) => for_members.push((row, group, limits)),
        }
    }
    for group in users.groups.declared().filter(|_| config.default != UserLimits::default()) {
        if !seen.contains(&Subject::EachIn(group.clone())) {
            config.of_groups.entry(group.clone()).or_insert(config.default);
        }
    }
    users.complete_unix_groups();
    give_to_members(for_members, users, config, report);
}

fn subject(text: &str, users: &mut Users, notes: &mut Notes) -> Result<Subject, String> {
    match text.to_ascii_lowercase().as_str() {
        "default" => Ok(Subject::Default),
        "all" | "others" => Err("the row for everyone else is named default".into()),
        _ => Ok(match users.party(text, notes)? {
            Party::Group(group) if text.ends_with('@') => Subject::EachIn(group),
            party => Subject::Whole(party),
        }),
    }
}

fn limits(row: &Record, report: &mut Report) -> UserLimits {
    UserLimits {
        slots: row.read("MAX_JOBS", report, or_unlimited(values::slots)).flatten(),
        per_processor: row.read("JL/P", report, or_unlimited(values::decimal)).flatten(),
        pending: row.read("MAX_PEND_JOBS", report, or_unlimited(number(0..=u64::MAX))).flatten(),
        hosts: row.read("MUSTER_MAX_HOSTS", report, or_unlimited(values::count)).flatten(),
    }
}

/// Carries out the `group@` rows. The members of `(all)` cannot be listed, so its row becomes the
/// default, and those whom it leaves out get the old default as their own.
fn give_to_members(
    mut rows: Vec<(&Record, GroupName, UserLimits)>,
    users: &Users,
    config: &mut UsersConfig,
    report: &mut Report,
) {
    let is_open = |group: &GroupName| users.is_open(&List::of(Pattern::Group(group.clone())));
    rows.sort_by_cached_key(|(_, group, _)| is_open(group));
    let refusal =
        format!("finding the members of all @ rows passes the limit of {MOST_STEPS} steps");
    let (mut budget, mut has_default) = (Budget::new(MOST_STEPS, refusal), false);
    for (row, group, limits) in rows {
        if has_default {
            row.warn_of(
                "USER_NAME",
                "an earlier group holds all users; this row is ignored",
                report,
            );
            continue;
        }
        let mut sets = Vec::new();
        users.groups.spelled_out(&group, &mut sets);
        let names: usize = sets.iter().map(|names| names.len()).sum();
        if let Err(refusal) =
            budget.spend(users.groups.extent(&group).items.saturating_mul(names + 1))
        {
            return report.error(&row.place, refusal);
        }
        has_default = is_open(&group);
        let members = &users.groups.lists[&group];
        for user in sets.into_iter().flatten() {
            let own = match (members.contains(user, &users.groups.lists), has_default) {
                (true, false) => limits,
                (false, true) => config.default,
                _ => continue,
            };
            config.of_users.entry(user.clone()).or_insert(own);
        }
        if has_default {
            config.default = limits;
        }
    }
}
