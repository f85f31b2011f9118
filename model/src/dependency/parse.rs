//! The parser of dependency conditions.

use super::{Condition, Stage, Subject};
use crate::requirement::Comparison;
use crate::scanner::Scanner;
use crate::{ArrayIndex, JobId, bounds};

type Parsed = Result<Condition, ConditionError>;

/// LSF's conditions that Muster cannot honour.
const UNSUPPORTED: [&str; 10] = [
    "post_done",
    "post_err",
    "external",
    "numdone",
    "numexit",
    "numended",
    "numrun",
    "numpend",
    "numhold",
    "numstart",
];

/// How a condition names jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference<'a> {
    /// Which jobs.
    pub target: Target<'a>,
    /// Which element of each.
    pub index: Option<ArrayIndex>,
}

/// The part of a [`Reference`] before any bracket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target<'a> {
    /// One job.
    Id(JobId),
    /// The jobs of this name.
    Name(&'a str),
    /// `prefix*`: the jobs whose names begin so.
    Prefix(&'a str),
}

/// Why a condition cannot be used, in LSF's words where LSF has them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConditionError {
    /// It is malformed.
    #[error("Dependency condition syntax error")]
    Syntax,
    /// This reference matches no job.
    #[error("{0}: No matching job found")]
    NoSuchJob(String),
    /// It is LSF's language, but Muster cannot honour this part of it.
    #[error("{0}: Not supported by Muster in a dependency condition")]
    Unsupported(String),
    /// It passes [`bounds::NESTING`].
    #[error("Dependency condition is nested more than {} deep", bounds::NESTING)]
    TooDeep,
    /// It passes [`bounds::CONDITION_BYTES`] or [`bounds::CONDITION_JOBS`].
    #[error(
        "Dependency condition passes the limit of {} characters or {} jobs",
        bounds::CONDITION_BYTES,
        bounds::CONDITION_JOBS
    )]
    TooLarge,
}

impl Condition {
    /// Reads `text`, asking `resolve` which jobs each reference means.
    pub fn parse(text: &str, resolve: &dyn Fn(Reference) -> Vec<JobId>) -> Parsed {
        if text.len() > bounds::CONDITION_BYTES {
            return Err(ConditionError::TooLarge);
        }
        let mut parser = Parser { scanner: Scanner::new(text), resolve, jobs: 0, unknown: None };
        let condition = parser.any(0)?;
        match (parser.scanner.rest(), parser.unknown) {
            ("", None) => Ok(condition),
            ("", Some(reference)) => Err(ConditionError::NoSuchJob(reference.into())),
            _ => Err(ConditionError::Syntax),
        }
    }
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    resolve: &'a dyn Fn(Reference) -> Vec<JobId>,
    jobs: usize,
    /// The first reference that matched nothing. A syntax error anywhere is reported before it.
    unknown: Option<&'a str>,
}

impl<'a> Parser<'a> {
    fn any(&mut self, depth: usize) -> Parsed {
        let mut operands = vec![self.all(depth)?];
        while self.scanner.take("||") {
            operands.push(self.all(depth)?);
        }
        Ok(joined(operands, Condition::Any))
    }

    fn all(&mut self, depth: usize) -> Parsed {
        let mut operands = vec![self.unary(depth)?];
        while self.scanner.take("&&") {
            operands.push(self.unary(depth)?);
        }
        Ok(joined(operands, Condition::All))
    }

    fn unary(&mut self, depth: usize) -> Parsed {
        if depth > bounds::NESTING {
            Err(ConditionError::TooDeep)
        } else if self.scanner.take("!") {
            Ok(Condition::Not(self.unary(depth + 1)?.into()))
        } else if self.scanner.take("(") {
            let inner = self.any(depth + 1)?;
            self.close().and(Ok(inner))
        } else {
            self.test()
        }
    }

    fn test(&mut self) -> Parsed {
        let (word, quoted) = self.word()?;
        if quoted || !self.scanner.take("(") {
            return self.reached(word, quoted, Stage::Done);
        }
        if UNSUPPORTED.contains(&word) {
            return Err(ConditionError::Unsupported(format!("{word}()")));
        }
        let (reference, quoted) = self.word()?;
        let stage = match word {
            "started" => Stage::Started,
            "ended" => Stage::Ended,
            "done" => Stage::Done,
            "exit" => Stage::Exited(self.exit_test()?),
            _ => return Err(ConditionError::Syntax),
        };
        self.close()?;
        self.reached(reference, quoted, stage)
    }

    fn exit_test(&mut self) -> Result<Option<(Comparison, u32)>, ConditionError> {
        if !self.scanner.take(",") {
            return Ok(None);
        }
        let how = self.scanner.take_one_of(&Comparison::ORDER);
        let how = how.or_else(|| self.scanner.take_one_of(&Comparison::EQUALITY));
        let code = self.word()?.0.parse().map_err(|_| ConditionError::Syntax)?;
        Ok(Some((how.unwrap_or(Comparison::Equal), code)))
    }

    /// The next word, and whether it was quoted.
    fn word(&mut self) -> Result<(&'a str, bool), ConditionError> {
        if let Some(text) = self.scanner.quoted() {
            return Ok((text, true));
        }
        let bare = |letter: char| !letter.is_whitespace() && !"()&|!,'\"".contains(letter);
        let word = self.scanner.word(bare).ok_or(ConditionError::Syntax)?;
        Ok((word, false))
    }

    fn close(&mut self) -> Result<(), ConditionError> {
        self.scanner.take(")").then_some(()).ok_or(ConditionError::Syntax)
    }

    fn reached(&mut self, text: &'a str, quoted: bool, stage: Stage) -> Parsed {
        let reference = reference(text, quoted)?;
        let jobs = (self.resolve)(reference);
        if jobs.is_empty() {
            self.unknown.get_or_insert(text);
        }
        self.jobs += jobs.len();
        if self.jobs > bounds::CONDITION_JOBS {
            return Err(ConditionError::TooLarge);
        }
        let test = |job| Condition::Reached(Subject { job, index: reference.index }, stage);
        Ok(joined(jobs.into_iter().map(test).collect(), Condition::All))
    }
}

fn reference(text: &str, quoted: bool) -> Result<Reference<'_>, ConditionError> {
    let (name, index) = match text.split_once('[') {
        None => (text, None),
        Some((_, "*]")) => return Err(ConditionError::Unsupported(text.into())),
        Some((name, rest)) => {
            let index = rest.strip_suffix(']').and_then(|index| index.parse().ok());
            (name, Some(ArrayIndex(index.ok_or(ConditionError::Syntax)?)))
        }
    };
    let target = match name.strip_suffix('*') {
        _ if !quoted && name.starts_with(|first: char| first.is_ascii_digit()) => {
            Target::Id(JobId(name.parse().map_err(|_| ConditionError::Syntax)?))
        }
        Some(prefix) => Target::Prefix(prefix),
        None => Target::Name(name),
    };
    Ok(Reference { target, index })
}

fn joined(mut operands: Vec<Condition>, join: fn(Vec<Condition>) -> Condition) -> Condition {
    match operands.len() {
        1 => operands.remove(0),
        _ => join(operands),
    }
}
