//! What the readers share.

use std::borrow::Cow;

use muster_ledger::{Licence, Status, UNCOUNTED};
use muster_model::Tokens;

use crate::CollectError;

const EXCERPT_CHARACTERS: usize = 200;
const MOST_WARNINGS: usize = 20;

/// All that a program printed.
pub(crate) struct Answer<'a>(Cow<'a, str>);

impl<'a> Answer<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(String::from_utf8_lossy(bytes))
    }

    /// Without their indentation. A lone CR ends no line, since a user's name may hold one.
    pub fn lines(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.trim_start_matches('\u{feff}').lines().map(str::trim)
    }

    /// The last line that is not blank, fit for a message.
    pub fn last_words(&self) -> Option<String> {
        self.lines().rfind(|line| !line.is_empty()).map(excerpt)
    }

    /// Whether its last line has no end.
    pub fn breaks_off(&self) -> bool {
        !self.0.ends_with('\n') && !self.ends_blank()
    }

    pub fn ends_blank(&self) -> bool {
        self.lines().next_back().is_none_or(str::is_empty)
    }

    pub fn cut_off(&self) -> CollectError {
        self.last_words().map_or(CollectError::Empty, CollectError::CutOff)
    }

    pub fn no_status(&self) -> CollectError {
        self.last_words().map_or(CollectError::Empty, CollectError::NoStatus)
    }
}

/// The start of `line`, with nothing that a terminal or a log would obey.
pub(crate) fn excerpt(line: &str) -> String {
    let shown = line.chars().take(EXCERPT_CHARACTERS);
    shown.map(|character| if character.is_control() { ' ' } else { character }).collect()
}

pub(crate) fn words(line: &str) -> Vec<&str> {
    line.split_ascii_whitespace().collect()
}

/// Digits alone. A count that is too large to matter is taken as no limit.
pub(crate) fn tokens(word: &str) -> Option<Tokens> {
    let is_number = !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then(|| word.parse().map_or(UNCOUNTED, Tokens).min(UNCOUNTED))
}

/// How much of what is in use its lines account for.
pub(crate) fn listed(licence: &Licence) -> Tokens {
    licence.checkouts.iter().map(|checkout| checkout.tokens).sum::<Tokens>() + licence.reserved
}

/// Adds one more pool to what `status` has of the licence `name`.
pub(crate) fn add(status: &mut Status, name: &str, pool: Licence) {
    let licence = status.licences.entry(name.into()).or_default();
    licence.issued = UNCOUNTED.min(licence.issued + pool.issued);
    licence.in_use += pool.in_use;
    licence.reserved += pool.reserved;
    licence.checkouts.extend(pool.checkouts);
}

pub(crate) fn warn(status: &mut Status, line: &str) {
    if status.warnings.len() < MOST_WARNINGS {
        status.warnings.push(excerpt(line));
    }
}

/// The first gap is the one that is told.
pub(crate) fn note_gap(status: &mut Status, line: &str) {
    status.gap.get_or_insert_with(|| excerpt(line));
}
