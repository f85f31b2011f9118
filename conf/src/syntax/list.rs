//! Lists of users or hosts, with `all`, `none`, `others` and `~`.

use std::collections::BTreeSet;

use muster_model::Members::{self, AllExcept, Only};

/// The most names that may be handled while spelling out all lists together.
const TOTAL_STEPS: usize = 3_000_000;

/// Whom a list names.
///
/// The members of a wildcard or of an unsupported group are not all known. Such a word adds only
/// its certain members, and `~` removes all its possible ones, so that doubt never grants access.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection<Name: Ord> {
    pub certain: Members<Name>,
    pub possible: Members<Name>,
}

/// What is left of [`TOTAL_STEPS`].
pub struct Budget(usize);

impl Default for Budget {
    fn default() -> Self {
        Self(TOTAL_STEPS)
    }
}

impl Budget {
    fn spend(&mut self, steps: usize) -> Result<(), String> {
        self.0 = self.0.saturating_sub(steps);
        let refusal = || format!("the lists together pass the limit of {TOTAL_STEPS} names");
        (self.0 > 0).then_some(()).ok_or_else(refusal)
    }
}

impl<Name: Ord + Clone> Selection<Name> {
    pub fn exactly(members: Members<Name>) -> Self {
        Self { certain: members.clone(), possible: members }
    }

    pub fn nobody() -> Self {
        Self::exactly(Only(BTreeSet::new()))
    }

    /// A group whose members are not known.
    pub fn unknown() -> Self {
        Self { certain: Only(BTreeSet::new()), possible: Members::all() }
    }

    /// Reads a list. `resolve` is given each name, and whether a `~` stood before it.
    pub fn parse(
        text: &str,
        budget: &mut Budget,
        mut resolve: impl FnMut(&str, bool) -> Result<Self, String>,
    ) -> Result<Self, String> {
        let inside = text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
        let words = inside.unwrap_or(text).split_whitespace();
        // `others` is whoever is not named, so it must not bring back a name that `~` removes.
        let (others, named): (Vec<_>, Vec<_>) = words.partition(|word| is(word, "others"));
        let mut selection = Self::nobody();
        for (position, word) in others.into_iter().chain(named).enumerate() {
            budget.spend(1)?;
            let (word, excluded) = word.strip_prefix('~').map_or((word, false), |it| (it, true));
            let named = match word {
                _ if excluded && position == 0 => Err("nothing precedes ~; begin with all")?,
                _ if is(word, "all") || is(word, "others") => Self::exactly(Members::all()),
                _ if is(word, "none") => Self::nobody(),
                _ => resolve(word, excluded)?,
            };
            let (certain, possible) = match excluded {
                false => (named.certain, named.possible),
                true => (named.possible, named.certain),
            };
            selection = Self {
                certain: combine(selection.certain, certain, excluded, budget)?,
                possible: combine(selection.possible, possible, excluded, budget)?,
            };
        }
        Ok(selection)
    }
}

/// Whether `word` is `keyword`, with or without a preference such as `+1`.
fn is(word: &str, keyword: &str) -> bool {
    without_preference(word).eq_ignore_ascii_case(keyword)
}

/// `word` without its `+N`.
pub fn without_preference(word: &str) -> &str {
    let bare = word.trim_end_matches(|letter: char| letter.is_ascii_digit()).strip_suffix('+');
    bare.unwrap_or(word)
}

/// The names that are spelled out in `members`.
pub fn spelled_out<Name: Ord>(members: &Members<Name>) -> &BTreeSet<Name> {
    let (AllExcept(names) | Only(names)) = members;
    names
}

/// `left` with `right`, or without it.
fn combine<Name: Ord>(
    left: Members<Name>,
    right: Members<Name>,
    remove: bool,
    budget: &mut Budget,
) -> Result<Members<Name>, String> {
    budget.spend(spelled_out(&right).len())?;
    Ok(if remove { opposite(union(opposite(left), right)) } else { union(left, right) })
}

fn opposite<Name: Ord>(members: Members<Name>) -> Members<Name> {
    match members {
        AllExcept(names) => Only(names),
        Only(names) => AllExcept(names),
    }
}

fn union<Name: Ord>(left: Members<Name>, right: Members<Name>) -> Members<Name> {
    match (left, right) {
        (Only(mut names), Only(more)) => {
            names.extend(more);
            Only(names)
        }
        (AllExcept(mut barred), Only(names)) | (Only(names), AllExcept(mut barred)) => {
            for name in &names {
                barred.remove(name);
            }
            AllExcept(barred)
        }
        (AllExcept(mut barred), AllExcept(also)) => {
            barred.retain(|name| also.contains(name));
            AllExcept(barred)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads a list whose words are sets of letters, and where `?` is an unknown group.
    fn letters(text: &str) -> Result<Members<char>, String> {
        let resolve = |word: &str, _| match word {
            "?" => Ok(Selection::unknown()),
            _ => Ok(Selection::exactly(Only(word.chars().collect()))),
        };
        Ok(Selection::parse(text, &mut Budget::default(), resolve)?.certain)
    }

    #[test]
    fn a_tilde_removes_from_what_precedes_it() {
        assert_eq!(letters("abc ~b d"), Ok(Only(['a', 'c', 'd'].into())));
        assert_eq!(letters("(ALL ~ab b)"), Ok(AllExcept(['a'].into())));
        assert_eq!(letters("ab ~b others+1"), Ok(AllExcept(['b'].into())));
        assert_eq!(letters("none"), Ok(Only([].into())));
        assert!(letters("~a all").is_err());
    }

    #[test]
    fn an_unknown_group_never_grants_access() {
        assert_eq!(letters("a ?"), Ok(Only(['a'].into())));
        assert_eq!(letters("all ~? a"), Ok(Only(['a'].into())));
    }
}
