//! Lists of users, hosts and the like, such as `all ~rack2 gpu*+2`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::GroupName;

/// A list as it was written. Groups and wildcards are looked into only when it is asked about a
/// name, so it also covers hosts that join later.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct List<Name: Ord> {
    /// In order.
    pub items: Vec<Item<Name>>,
}

/// One word of a [`List`], or several plain names in a row.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Item<Name: Ord> {
    /// Whom it means.
    pub pattern: Pattern<Name>,
    /// `~`: they are removed from what precedes.
    pub is_excluded: bool,
    /// `+N`: higher is preferred.
    pub preference: u32,
}

/// Whom an [`Item`] means.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Pattern<Name: Ord> {
    /// Everyone.
    All,
    /// Whoever no other item means.
    Others,
    /// These.
    Names(BTreeSet<Name>),
    /// Whoever fits this, in which `*` stands for any text.
    Wildcard(String),
    /// The members of a group.
    Group(GroupName),
}

/// The members of each group. No group may lead back to itself.
pub type Groups<Name> = BTreeMap<GroupName, List<Name>>;

impl<Name: Ord + AsRef<str>> List<Name> {
    /// Everyone.
    pub fn all() -> Self {
        Self::of(Pattern::All)
    }

    /// Nobody.
    pub fn none() -> Self {
        Self { items: Vec::new() }
    }

    /// Just these.
    pub fn only(names: impl IntoIterator<Item = Name>) -> Self {
        Self::of(Pattern::Names(names.into_iter().collect()))
    }

    /// A list of one item.
    pub fn of(pattern: Pattern<Name>) -> Self {
        Self { items: vec![Item { pattern, is_excluded: false, preference: 0 }] }
    }

    /// Reads words parted by blanks. `meaning` reads each that is not `all`, `none` or `others`.
    pub fn parse(
        text: &str,
        mut meaning: impl FnMut(&str) -> Result<Pattern<Name>, String>,
    ) -> Result<Self, String> {
        let inside = text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
        let mut list = Self::none();
        for (position, word) in inside.unwrap_or(text).split_whitespace().enumerate() {
            let (word, is_excluded) = word.strip_prefix('~').map_or((word, false), |it| (it, true));
            let (word, preference) = split_preference(word);
            let pattern = match word.to_ascii_lowercase().as_str() {
                _ if is_excluded && position == 0 => Err("nothing precedes ~; begin with all")?,
                "none" => continue,
                "all" => Pattern::All,
                "others" => Pattern::Others,
                _ => meaning(word)?,
            };
            list.push(Item { pattern, is_excluded, preference });
        }
        Ok(list)
    }

    /// Adds an item at the end.
    pub fn push(&mut self, item: Item<Name>) {
        let is_alike = |last: &&mut Item<Name>| {
            (last.is_excluded, last.preference) == (item.is_excluded, item.preference)
        };
        match (self.items.last_mut().filter(is_alike), item.pattern) {
            (Some(Item { pattern: Pattern::Names(names), .. }), Pattern::Names(more)) => {
                names.extend(more);
            }
            (_, pattern) => self.items.push(Item { pattern, ..item }),
        }
    }

    /// Whether `name` is on the list.
    pub fn contains(&self, name: &Name, groups: &Groups<Name>) -> bool {
        self.preference(name, groups).is_some()
    }

    /// The same, for a kind of name that has no groups.
    pub fn names(&self, name: &Name) -> bool {
        self.contains(name, &Groups::new())
    }

    /// How much `name` is preferred, if it is on the list.
    pub fn preference(&self, name: &Name, groups: &Groups<Name>) -> Option<u32> {
        let mut matching = self.items.iter().filter(|it| it.pattern.means(name, groups)).peekable();
        if matching.peek().is_none() {
            let others = self.items.iter().find(|item| item.pattern == Pattern::Others);
            return others.filter(|item| !item.is_excluded).map(|item| item.preference);
        }
        matching.fold(None, |so_far, item| {
            so_far.max(Some(item.preference)).filter(|_| !item.is_excluded)
        })
    }

    /// Whether it prefers some to others.
    pub fn has_preferences(&self) -> bool {
        self.items.iter().any(|item| item.preference > 0)
    }

    /// The groups that it adds, not counting those within them.
    pub fn groups(&self) -> impl Iterator<Item = &GroupName> {
        self.items.iter().filter(|item| !item.is_excluded).filter_map(|item| match &item.pattern {
            Pattern::Group(group) => Some(group),
            _ => None,
        })
    }
}

impl<Name: Ord + AsRef<str>> Pattern<Name> {
    fn means(&self, name: &Name, groups: &Groups<Name>) -> bool {
        match self {
            Self::All => true,
            Self::Others => false,
            Self::Names(names) => names.contains(name),
            Self::Wildcard(pattern) => fits_wildcard(pattern.as_bytes(), name.as_ref().as_bytes()),
            Self::Group(group) => groups.get(group).is_some_and(|it| it.contains(name, groups)),
        }
    }
}

/// As LSF shows a list, with `/` after each group.
impl<Name: Ord + AsRef<str>> fmt::Display for List<Name> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = self.items.iter().flat_map(|item| {
            let bare = match &item.pattern {
                Pattern::All => vec!["all".into()],
                Pattern::Others => vec!["others".into()],
                Pattern::Names(names) => names.iter().map(|name| name.as_ref().into()).collect(),
                Pattern::Wildcard(pattern) => vec![pattern.clone()],
                Pattern::Group(group) => vec![format!("{group}/")],
            };
            let tilde = if item.is_excluded { "~" } else { "" };
            bare.into_iter().map(move |word| match item.preference {
                0 => format!("{tilde}{word}"),
                preference => format!("{tilde}{word}+{preference}"),
            })
        });
        let text = words.collect::<Vec<_>>().join(" ");
        formatter.pad(if text.is_empty() { "none" } else { &text })
    }
}

/// A bare `+` means `+1`.
fn split_preference(word: &str) -> (&str, u32) {
    match word.rsplit_once('+') {
        Some((name, "")) => (name, 1),
        Some((name, level)) => level.parse().map_or((word, 0), |level| (name, level)),
        None => (word, 0),
    }
}

/// Whether `text` fits `pattern`, in which `*` stands for any text.
pub fn fits_wildcard(pattern: &[u8], text: &[u8]) -> bool {
    use bstr::ByteSlice;
    let Some((first, later)) = pattern.split_once_str("*") else { return pattern == text };
    let (middle, last) = later.rsplit_once_str("*").unwrap_or((b"", later));
    let between = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    between.is_some_and(|between| {
        let mut parts = middle.split_str("*");
        parts.try_fold(between, |rest, part| Some(&rest[rest.find(part)? + part.len()..])).is_some()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::HostName;
    use crate::testing::{list, named};

    fn preferences(text: &str) -> [Option<u32>; 3] {
        let groups = Groups::from([(named("rack"), list("a* ~a2"))]);
        ["a1", "a2", "b"].map(|host| list::<HostName>(text).preference(&named(host), &groups))
    }

    #[test]
    fn a_tilde_removes_from_what_precedes_it() {
        assert_eq!(preferences("(ALL ~rack/)"), [None, Some(0), Some(0)]);
        assert_eq!(preferences("all ~a* a2"), [None, Some(0), Some(0)]);
        assert_eq!(preferences("none"), [None; 3]);
        assert!(List::<HostName>::parse("~a all", |_| Ok(Pattern::All)).is_err());
    }

    #[test]
    fn others_are_those_that_nothing_else_names() {
        assert_eq!(preferences("others+1 rack/+2 ~b"), [Some(2), Some(1), None]);
        assert_eq!(preferences("a1+ all"), [Some(1), Some(0), Some(0)]);
    }

    #[test]
    fn it_is_shown_as_it_was_written() {
        let text = "all+1 ~a ~b rack/+2 c*";
        assert_eq!(list::<HostName>(text).to_string(), text);
    }

    #[test]
    fn a_star_stands_for_any_text() {
        let holds = |pattern: &str| fits_wildcard(pattern.as_bytes(), b"sim_a_run");
        for pattern in ["sim_a_run", "*", "sim*", "*run", "s*_*_*n", "sim_a_run*", "**a**"] {
            assert!(holds(pattern), "{pattern}");
        }
        for pattern in ["", "sim", "*sim", "sim_a*a_run", "*_*_*_*", "*run*sim*"] {
            assert!(!holds(pattern), "{pattern}");
        }
    }
}
