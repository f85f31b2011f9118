//! Lists of users.

use std::collections::BTreeSet;

use bstr::BString;
use muster_model::{Members, UserName};

use crate::problem::{Report, excerpt};
use crate::support::USER_GROUPS;
use crate::syntax::list::{Budget, Selection};
use crate::syntax::record::Record;
use crate::syntax::sections::Sections;
use crate::syntax::values;

/// Tells users from groups.
pub struct Users {
    groups: BTreeSet<BString>,
    budget: Budget,
}

impl Users {
    /// Learns the names of the groups in `lsb.users`.
    pub fn new(lsb_users: &Sections) -> Self {
        // One warning covers the whole file, so its lines get none.
        let rows = lsb_users.rows(&USER_GROUPS, "GROUP_NAME", &mut Report::default());
        let groups = rows.iter().filter_map(|row| Some(row.get("GROUP_NAME")?.value.clone()));
        Self { groups: groups.collect(), budget: Budget::default() }
    }

    /// The users that `keyword` lists.
    pub fn list(
        &mut self,
        record: &Record,
        keyword: &str,
        report: &mut Report,
    ) -> Option<Members<UserName>> {
        record.get(keyword)?.read(report, |text, warn| {
            let resolve = |word: &str, excluded| resolve(&self.groups, word, excluded, warn);
            Ok(Selection::parse(text, &mut self.budget, resolve)?.certain)
        })
    }

    /// The users that `ADMINISTRATORS` lists.
    pub fn administrators(&mut self, record: &Record, report: &mut Report) -> BTreeSet<UserName> {
        match self.list(record, "ADMINISTRATORS", report).zip(record.get("ADMINISTRATORS")) {
            Some((Members::Only(names), _)) => names,
            Some((Members::AllExcept(_), setting)) => {
                setting.reject("each administrator must be named", report);
                BTreeSet::new()
            }
            None => BTreeSet::new(),
        }
    }
}

fn resolve(
    groups: &BTreeSet<BString>,
    word: &str,
    excluded: bool,
    warn: &mut dyn FnMut(String),
) -> Result<Selection<UserName>, String> {
    let shown = excerpt(word);
    if groups.contains(word.as_bytes()) || word.ends_with(['/', '@']) {
        let effect = if excluded { "it shuts out everyone before it" } else { "it admits nobody" };
        warn(format!("the user group {shown} is not supported, so {effect}"));
        return Ok(Selection::unknown());
    }
    if !word.chars().all(|letter| letter.is_alphanumeric() || "_-.@$+\\#".contains(letter)) {
        return Err(format!("{shown} is not a user name; blanks part the names"));
    }
    if excluded {
        warn(format!("{shown} shuts out the user of that name, and not a Unix group"));
    }
    Ok(Selection::exactly(Members::Only([values::name(word)?].into())))
}
