//! Whether a condition holds, and whether it still can.

use super::{Condition, Stage, Subject};
use crate::{Element, Job, JobId, Outcome};

/// The value of a condition, from the most false to the most true.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Truth {
    /// False for good.
    Never,
    /// False so far.
    NotYet,
    /// True so far, as `!done(1)` is while job 1 runs.
    ForNow,
    /// True for good.
    Always,
}

impl Truth {
    /// Whether the condition is true now.
    pub fn holds(self) -> bool {
        self >= Self::ForNow
    }

    fn negated(self) -> Self {
        match self {
            Self::Never => Self::Always,
            Self::NotYet => Self::ForNow,
            Self::ForNow => Self::NotYet,
            Self::Always => Self::Never,
        }
    }

    fn settled(holds: bool) -> Self {
        if holds { Self::Always } else { Self::Never }
    }
}

impl Condition {
    /// Its value, given a way to `find` jobs. A job that cannot be found reaches no stage.
    pub fn evaluate<'a>(&self, find: &impl Fn(JobId) -> Option<&'a Job>) -> Truth {
        let value = |operand: &Self| operand.evaluate(find);
        match self {
            Self::Reached(Subject { job, index }, stage) => match (find(*job), index) {
                (None, _) => Truth::Never,
                (Some(job), Some(index)) => stage.of_element(job.element(*index)),
                (Some(job), None) => stage.of_job(job),
            },
            Self::Not(operand) => value(operand).negated(),
            Self::All(operands) => operands.iter().map(value).min().unwrap_or(Truth::Always),
            Self::Any(operands) => operands.iter().map(value).max().unwrap_or(Truth::Never),
        }
    }
}

impl Stage {
    /// `element` is `None` while it waits.
    fn of_element(self, element: Option<&Element>) -> Truth {
        match (self, element.map(Element::outcome)) {
            (Self::Started, Some(_)) => Truth::Always,
            (_, Some(Some(outcome))) => Truth::settled(self.accepts(outcome)),
            _ => Truth::NotYet,
        }
    }

    /// Goes by the tally wherever it can, since an array may have millions of elements.
    fn of_job(self, job: &Job) -> Truth {
        match self {
            Self::Started if job.waiting.is_empty() => Truth::Always,
            Self::Done if job.tally.exited > 0 => Truth::Never,
            Self::Exited(_) if job.tally.done > 0 => Truth::Never,
            _ if !job.is_finished() => Truth::NotYet,
            Self::Exited(Some(_)) => {
                let mut outcomes = job.records().filter_map(|(_, element)| element.outcome());
                Truth::settled(outcomes.all(|outcome| self.accepts(outcome)))
            }
            _ => Truth::Always,
        }
    }

    fn accepts(self, outcome: &Outcome) -> bool {
        match self {
            Self::Started | Self::Ended => true,
            Self::Done => outcome.is_success(),
            Self::Exited(None) => !outcome.is_success(),
            Self::Exited(Some((how, wanted))) => {
                !outcome.is_success()
                    && outcome.exit_code().is_some_and(|code| how.holds(code, wanted))
            }
        }
    }
}
