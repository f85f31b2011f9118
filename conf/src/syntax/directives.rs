//! Carries out `#INCLUDE`, `#if`, `#elif`, `#else` and `#endif`.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use jiff::tz::TimeZone;
use muster_model::Timestamp;
use muster_model::bounds::NESTING;

use super::condition::{Condition, DayZero};
use super::lines::{self, Directive, Line};
use super::values::unquoted;
use crate::homes::Homes;
use crate::problem::{Place, Report, excerpt};
use crate::sources::Sources;
use crate::support::FEATURE;

/// The most files that may be open inside each other.
const INCLUDE_DEPTH: usize = 16;

/// The most windows in all conditions together.
const TOTAL_WINDOWS: usize = 256;

/// Reads files as they stand at one moment.
pub struct Expander {
    pub sources: Sources,
    /// Every condition met, in force or not.
    pub conditions: Vec<Condition>,
    homes: Homes,
    /// `None` keeps the lines of every branch.
    now: Option<Timestamp>,
    /// The files being read, outermost first.
    open: Vec<PathBuf>,
    kept: Vec<Line>,
}

/// An `#if` that has not met its `#endif`.
struct Choice {
    place: Place,
    /// Whether the branch being read is in force.
    in_force: bool,
    /// Whether a later branch still may be.
    undecided: bool,
    met_else: bool,
}

impl Expander {
    pub fn new(sources: Sources, homes: &Homes, now: Option<Timestamp>) -> Self {
        let homes = homes.clone();
        Self { sources, conditions: Vec::new(), homes, now, open: Vec::new(), kept: Vec::new() }
    }

    /// The lines in force of the file at `path` and of those that it includes.
    pub fn expand(&mut self, path: &Path, report: &mut Report) -> Vec<Line> {
        if let Err(error) = self.paste(path, true, report) {
            report.error(&Place::file(path), format_args!("cannot read the file: {error}"));
        }
        std::mem::take(&mut self.kept)
    }

    fn paste(&mut self, path: &Path, in_force: bool, report: &mut Report) -> std::io::Result<()> {
        let lines = lines::split(path, &self.sources.fetch(path)?);
        self.open.push(path.to_owned());
        let mut choices: Vec<Choice> = Vec::new();
        for line in lines {
            let in_force = choices.last().map_or(in_force, |choice| choice.in_force);
            let place = line.place.clone();
            if let Err(message) = self.follow(line, in_force, &mut choices, report) {
                report.error(&place, message);
            }
        }
        for choice in choices {
            report.error(&choice.place, "#if has no #endif in this file");
        }
        self.open.pop();
        Ok(())
    }

    fn follow(
        &mut self,
        line: Line,
        in_force: bool,
        choices: &mut Vec<Choice>,
        report: &mut Report,
    ) -> Result<(), String> {
        match line.directive {
            None => self.kept.extend((in_force || self.now.is_none()).then_some(line)),
            Some(_) if is_prose(&line, !choices.is_empty()) => {
                report.warn(&line.place, "read as a comment; put a blank after the #");
            }
            // A file of a branch not in force is fetched too, since the branch's time will come.
            Some(Directive::Include) => self.include(&line, in_force, report)?,
            Some(Directive::If) => {
                let place = line.place.clone();
                choices.push(Choice { place, in_force, undecided: in_force, met_else: false });
                if choices.len() == NESTING + 1 {
                    return Err(format!("#if nests deeper than the limit of {NESTING}"));
                }
                self.enter_branch(&line, choices)?;
            }
            Some(Directive::Elif | Directive::Else) => self.enter_branch(&line, choices)?,
            Some(Directive::Endif) => drop(choices.pop().ok_or("#endif has no #if")?),
        }
        Ok(())
    }

    fn enter_branch(&mut self, line: &Line, choices: &mut [Choice]) -> Result<(), String> {
        let choice = choices.last_mut().ok_or("this branch has no #if")?;
        if choice.met_else {
            return Err("only #endif may follow #else".into());
        }
        choice.met_else = line.directive == Some(Directive::Else);
        if choice.met_else && !line.text.is_empty() {
            return Err("#else takes no condition; write #elif".into());
        }
        let holds = choice.met_else || self.test(line)?;
        choice.in_force = choice.undecided && holds;
        choice.undecided &= !holds;
        Ok(())
    }

    fn test(&mut self, line: &Line) -> Result<bool, String> {
        let is_for_licences = self.open.first().is_some_and(|file| file.ends_with(FEATURE.file));
        let day_zero = if is_for_licences { DayZero::EveryDay } else { DayZero::Sunday };
        let condition = Condition::parse(&line.text.to_str_lossy(), &TimeZone::system(), day_zero)?;
        let windows: usize = self.conditions.iter().map(Condition::windows).sum();
        if windows + condition.windows() > TOTAL_WINDOWS {
            return Err(format!("the conditions pass the limit of {TOTAL_WINDOWS} windows"));
        }
        let holds = self.now.is_some_and(|now| condition.holds(now));
        self.conditions.push(condition);
        Ok(holds)
    }

    fn include(&mut self, line: &Line, in_force: bool, report: &mut Report) -> Result<(), String> {
        let name = unquoted(&line.text);
        let path = match self.homes.file(&name.to_path_lossy()) {
            Some((in_copy, _)) => in_copy,
            None => line.place.file.with_file_name("").join(name.to_path_lossy()),
        };
        if self.open.contains(&path) {
            return Err(format!(
                "{} includes itself, so #INCLUDE would nest past the limit of {INCLUDE_DEPTH}",
                excerpt(name)
            ));
        }
        if self.open.len() >= INCLUDE_DEPTH {
            return Err(format!("#INCLUDE nests deeper than the limit of {INCLUDE_DEPTH}"));
        }
        let pasted = self.paste(&path, in_force, report);
        pasted.map_err(|error| format!("cannot include {}: {error}", excerpt(name)))
    }
}

/// Whether the line is a comment that merely begins like a directive, as `#if you like` does.
pub fn is_prose(line: &Line, inside_choice: bool) -> bool {
    let text = &line.text;
    match line.directive {
        Some(Directive::If) => {
            !text.contains(&b'(') || !text.to_ascii_lowercase().contains_str("time")
        }
        Some(Directive::Include) => text.find_byteset("\"'/").is_none() && text.contains(&b' '),
        _ => !inside_choice && !text.is_empty(),
    }
}
