//! The parser of dependency conditions.

use super::{Census, Condition, Stage, Subject};
use crate::requirement::Comparison;
use crate::scanner::Scanner;
use crate::{ArrayIndex, JobId, bounds};

type Parsed = Result<Condition, ConditionError>;

/// A word, and whether it was quoted.
type Word<'a> = (&'a str, bool);

const LONGEST_STATUS: usize = 256;

const CENSUSES: [(&str, Census); 7] = [
    ("numdone", Census::Done),
    ("numexit", Census::Exited),
    ("numended", Census::Ended),
    ("numrun", Census::Running),
    ("numpend", Census::Pending),
    ("numhold", Census::Held),
    ("numstart", Census::Started),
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
    /// The word of an `external()` is too long.
    #[error("The status in a dependency condition is longer than {LONGEST_STATUS} characters")]
    LongStatus,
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
            self.expect(")").and(Ok(inner))
        } else {
            self.test()
        }
    }

    fn test(&mut self) -> Parsed {
        let (word, quoted) = self.word()?;
        if quoted || !self.scanner.take("(") {
            return self.reached((word, quoted), Stage::Done);
        }
        let named = self.word()?;
        let test = match word {
            "started" => self.reached(named, Stage::Started),
            "ended" => self.reached(named, Stage::Ended),
            "done" => self.reached(named, Stage::Done),
            "post_done" => self.reached(named, Stage::PostDone),
            "post_err" => self.reached(named, Stage::PostFailed),
            "exit" => {
                let test = self.scanner.take(",").then(|| self.comparison()).transpose()?;
                self.reached(named, Stage::Exited(test))
            }
            "external" => {
                let word = self.expect(",").and_then(|()| self.word())?.0;
                // A name may stand for many jobs, and each gets a copy.
                (word.len() <= LONGEST_STATUS).then_some(()).ok_or(ConditionError::LongStatus)?;
                self.each(named, |subject| Some(Condition::External(subject, word.into())))
            }
            _ => self.counted(word, named),
        };
        self.expect(")").and(test)
    }

    fn counted(&mut self, function: &str, named: Word<'a>) -> Parsed {
        let known = CENSUSES.iter().find(|(name, _)| *name == function);
        let (_, census) = *known.ok_or(ConditionError::Syntax)?;
        self.expect(",")?;
        let wanted = (!self.scanner.take("*")).then(|| self.comparison()).transpose()?;
        self.each(named, |it| {
            it.index.is_none().then_some(Condition::Counted(it.job, census, wanted))
        })
    }

    fn comparison(&mut self) -> Result<(Comparison, u32), ConditionError> {
        let how = self.scanner.take_one_of(&Comparison::ORDER);
        let how = how.or_else(|| self.scanner.take_one_of(&Comparison::EQUALITY));
        let number = self.word()?.0.parse().map_err(|_| ConditionError::Syntax)?;
        Ok((how.unwrap_or(Comparison::Equal), number))
    }

    fn word(&mut self) -> Result<Word<'a>, ConditionError> {
        if let Some(text) = self.scanner.quoted() {
            return Ok((text, true));
        }
        let bare = |letter: char| !letter.is_whitespace() && !"()&|!,'\"".contains(letter);
        let word = self.scanner.word(bare).ok_or(ConditionError::Syntax)?;
        Ok((word, false))
    }

    fn expect(&mut self, token: &str) -> Result<(), ConditionError> {
        self.scanner.take(token).then_some(()).ok_or(ConditionError::Syntax)
    }

    fn reached(&mut self, (text, quoted): Word<'a>, stage: Stage) -> Parsed {
        match text.strip_suffix("[*]") {
            Some(array) => self.each((array, quoted), |it| {
                it.index.is_none().then_some(Condition::Paired(it.job, stage))
            }),
            None => self.each((text, quoted), |it| Some(Condition::Reached(it, stage))),
        }
    }

    /// All the jobs of a name must pass. `test` gives `None` for a subject that it cannot take.
    fn each(
        &mut self,
        (text, quoted): Word<'a>,
        test: impl Fn(Subject) -> Option<Condition>,
    ) -> Parsed {
        let reference = reference(text, quoted)?;
        let jobs = (self.resolve)(reference);
        if jobs.is_empty() {
            self.unknown.get_or_insert(text);
        }
        self.jobs += jobs.len();
        if self.jobs > bounds::CONDITION_JOBS {
            return Err(ConditionError::TooLarge);
        }
        let tests = jobs.into_iter().map(|job| test(Subject { job, index: reference.index }));
        Ok(joined(tests.collect::<Option<_>>().ok_or(ConditionError::Syntax)?, Condition::All))
    }
}

fn reference(text: &str, quoted: bool) -> Result<Reference<'_>, ConditionError> {
    let (name, index) = match text.split_once('[') {
        None => (text, None),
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
