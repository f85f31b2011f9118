//! Lists of names that have no groups: queues, applications and projects.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::str::FromStr;

use muster_model::{List, Pattern};

use super::groups::{Extent, MOST_ITEMS};
use crate::syntax::record::Notes;
use crate::syntax::values;

/// What a list may hold.
pub trait Listed: Ord + AsRef<str> + FromStr<Err: Display> {}

impl<Name: Ord + AsRef<str> + FromStr<Err: Display>> Listed for Name {}

/// A list of any names.
pub fn of_any<Name: Listed>(text: &str, notes: &mut Notes) -> Result<List<Name>, String> {
    Ok(unranked(parse(text, |_| {})?, notes))
}

/// A list of the `known` things of some `kind`. It warns of any other name.
pub fn of_known<Name: Listed>(
    text: &str,
    kind: &str,
    known: &BTreeSet<Name>,
    notes: &mut Notes,
) -> Result<List<Name>, String> {
    Ok(unranked(ranked(text, kind, known, notes)?, notes))
}

/// The same, with preferences.
pub fn ranked<Name: Listed>(
    text: &str,
    kind: &str,
    known: &BTreeSet<Name>,
    notes: &mut Notes,
) -> Result<List<Name>, String> {
    parse(text, |name: &Name| {
        if !known.contains(name) {
            let message = notes.no_such(kind, name.as_ref(), known);
            notes.warn(message);
        }
    })
}

/// `list`, after a warning if it has preferences, which count for nothing where it stands.
pub fn unranked<Name: Listed>(list: List<Name>, notes: &mut Notes) -> List<Name> {
    if list.has_preferences() {
        notes.warn("a preference (+N) has no effect here");
    }
    list
}

/// Whether it has `others`, and so must come after its rivals where the first match counts.
pub fn has_others<Name: Ord>(list: &List<Name>) -> bool {
    list.items.iter().any(|item| item.pattern == Pattern::Others)
}

fn parse<Name: Listed>(text: &str, mut check: impl FnMut(&Name)) -> Result<List<Name>, String> {
    let meaning = |word: &str| Ok(Pattern::Names([values::name(word).inspect(&mut check)?].into()));
    let list = List::parse(text, meaning)?;
    Extent { depth: 0, items: list.items.len() }.within(MOST_ITEMS, "the list")?;
    Ok(list)
}
