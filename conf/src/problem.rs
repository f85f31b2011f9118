//! What is wrong with a configuration, and where.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;

use crate::spelling::Speller;

/// The most problems kept of each grade.
const MOST_PROBLEMS: usize = 1000;

/// The most bytes of a file that a message repeats.
const EXCERPT_BYTES: usize = 80;

/// One thing that is wrong or not supported. It displays as `file:line: message`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    place: Place,
    message: String,
}

/// Why a configuration is refused. It displays a line for each error, then for each warning.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Problems {
    /// What must be put right.
    pub errors: Vec<Problem>,
    /// What would not have stopped the load.
    pub warnings: Vec<Problem>,
}

/// A file, or a line in it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub file: Arc<Path>,
    pub line: Option<usize>,
}

/// LSF's two grades of problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Grade {
    /// The line or section is skipped.
    Warning,
    /// The configuration is refused.
    Error,
}

/// Gathers problems, so that one pass shows them all.
#[derive(Default)]
pub(crate) struct Report {
    errors: BTreeSet<Problem>,
    warnings: BTreeSet<Problem>,
    /// The keywords whose value asks for something unsupported, each with its file and section.
    unsupported: BTreeSet<(Arc<Path>, &'static str, String)>,
    pub speller: Speller,
}

impl Problem {
    /// The file that it is in.
    pub fn file(&self) -> &Path {
        &self.place.file
    }

    /// Its line, counted from 1, unless it concerns the whole file.
    pub fn line(&self) -> Option<usize> {
        self.place.line
    }

    /// What is wrong, and often how to mend it.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl Place {
    pub fn file(path: &Path) -> Self {
        Self { file: path.into(), line: None }
    }

    pub fn at(&self, line: usize) -> Self {
        Self { file: self.file.clone(), line: Some(line) }
    }
}

impl Report {
    pub fn warn(&mut self, place: &Place, message: impl fmt::Display) {
        self.add(Grade::Warning, place, message);
    }

    pub fn error(&mut self, place: &Place, message: impl fmt::Display) {
        self.add(Grade::Error, place, message);
    }

    /// Reports something that cannot be read, which a warning goes on without.
    pub fn reject(&mut self, grade: Grade, place: &Place, message: impl fmt::Display) {
        let message = message.to_string();
        match grade {
            Grade::Warning if message.ends_with('?') => {
                self.warn(place, format_args!("{message} It is ignored"));
            }
            Grade::Warning => self.warn(place, format_args!("{message}; ignored")),
            Grade::Error => self.error(place, message),
        }
    }

    fn add(&mut self, grade: Grade, place: &Place, message: impl fmt::Display) {
        let (problems, kind) = match grade {
            Grade::Warning => (&mut self.warnings, "warnings"),
            Grade::Error => (&mut self.errors, "errors"),
        };
        let message = match problems.len() {
            ..MOST_PROBLEMS => message.to_string(),
            MOST_PROBLEMS => format!("more than {MOST_PROBLEMS} {kind}; the rest are not shown"),
            _ => return,
        };
        problems.insert(Problem { place: place.clone(), message });
    }

    /// Whether it keeps no more warnings.
    pub fn is_full(&self) -> bool {
        self.warnings.len() > MOST_PROBLEMS
    }

    pub fn mark_unsupported(&mut self, place: &Place, section: &'static str, keyword: &str) {
        self.unsupported.insert((place.file.clone(), section, keyword.into()));
    }

    pub fn is_unsupported(&self, place: &Place, section: &'static str, keyword: &str) -> bool {
        self.unsupported.contains(&(place.file.clone(), section, keyword.into()))
    }

    pub fn into_problems(self) -> Problems {
        let (errors, warnings) = (self.errors.into_iter(), self.warnings.into_iter());
        Problems { errors: errors.collect(), warnings: warnings.collect() }
    }

    /// `result` and the warnings, unless there was an error.
    pub fn finish<T>(self, result: Option<T>) -> Result<(T, Vec<Problem>), Problems> {
        let problems = self.into_problems();
        match result {
            Some(result) if problems.errors.is_empty() => Ok((result, problems.warnings)),
            _ => Err(problems),
        }
    }
}

/// The start of `text` in quotes, fit for one line of a terminal.
pub(crate) fn excerpt(text: impl AsRef<[u8]>) -> String {
    let text = text.as_ref();
    let (start, rest) = text.split_at(text.len().min(EXCERPT_BYTES));
    format!("{:?}{}", start.as_bstr(), if rest.is_empty() { "" } else { "..." })
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = self.place.file.display();
        match self.place.line {
            Some(line) => write!(formatter, "{file}:{line}: {}", self.message),
            None => write!(formatter, "{file}: {}", self.message),
        }
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let errors = self.errors.iter().map(Problem::to_string);
        let warnings = self.warnings.iter().map(|warning| format!("{warning} (warning)"));
        formatter.write_str(&errors.chain(warnings).collect::<Vec<_>>().join("\n"))
    }
}
