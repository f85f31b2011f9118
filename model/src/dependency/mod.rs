//! LSF's dependency language: the argument of `bsub -w` and `bwait -w`.

mod evaluate;
mod parse;

#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use evaluate::Truth;
pub use parse::{ConditionError, Reference, Target};

use crate::requirement::Comparison;
use crate::{ArrayIndex, JobId};

/// A job's dependency, as typed and as understood.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dependency {
    /// As typed.
    pub text: String,
    /// With every name resolved to the jobs that bore it at submission.
    pub condition: Condition,
}

/// A condition on other jobs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Condition {
    /// The subject has reached the stage.
    Reached(Subject, Stage),
    /// `!operand`.
    Not(Box<Self>),
    /// Operands joined by `&&`. A list, so that a long chain is not a deep one.
    All(Vec<Self>),
    /// Operands joined by `||`.
    Any(Vec<Self>),
}

/// The job, or the element, that a condition is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subject {
    /// The job.
    pub job: JobId,
    /// One element. Without it, every element must pass.
    pub index: Option<ArrayIndex>,
}

/// How far a subject must have come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    /// `started`: it no longer waits.
    Started,
    /// `ended`: DONE or EXIT.
    Ended,
    /// `done`.
    Done,
    /// `exit`, with an optional test of the exit code.
    Exited(Option<(Comparison, u32)>),
}

impl Condition {
    /// Every job that it names, some perhaps more than once.
    pub fn jobs(&self) -> Vec<JobId> {
        match self {
            Self::Reached(subject, _) => vec![subject.job],
            Self::Not(operand) => operand.jobs(),
            Self::All(operands) | Self::Any(operands) => {
                operands.iter().flat_map(Self::jobs).collect()
            }
        }
    }
}
