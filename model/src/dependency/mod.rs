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
    /// Whether each element of the waiting array has a value of its own.
    pub is_paired: bool,
}

/// A condition on other jobs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Condition {
    /// The subject has reached the stage.
    Reached(Subject, Stage),
    /// `done(A[*])`: the element of this array that has the same rank as the waiting one has.
    Paired(JobId, Stage),
    /// `numdone(A, > 2)`: so many of this array's elements are counted. `None` for all of them.
    Counted(JobId, Census, Option<(Comparison, u32)>),
    /// `external(A, "word")`: the subject's status text begins with this word.
    External(Subject, String),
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
    /// `started`: it no longer waits, and is past any pre-execution.
    Started,
    /// `ended`: DONE or EXIT.
    Ended,
    /// `done`.
    Done,
    /// `exit`, with an optional test of the exit code.
    Exited(Option<(Comparison, u32)>),
    /// `post_done`.
    PostDone,
    /// `post_err`.
    PostFailed,
}

/// Which elements of an array are counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Census {
    /// `numdone`.
    Done,
    /// `numexit`.
    Exited,
    /// `numended`.
    Ended,
    /// `numrun`.
    Running,
    /// `numpend`.
    Pending,
    /// `numhold`.
    Held,
    /// `numstart`: RUN, SSUSP or USUSP.
    Started,
}

impl Condition {
    /// Every job that it names, some perhaps more than once.
    pub fn jobs(&self) -> Vec<JobId> {
        let job = |test: &Self| match test {
            Self::Reached(subject, _) | Self::External(subject, _) => Some(subject.job),
            Self::Paired(job, _) | Self::Counted(job, ..) => Some(*job),
            Self::Not(_) | Self::All(_) | Self::Any(_) => None,
        };
        self.tests().into_iter().filter_map(job).collect()
    }

    /// The arrays whose elements it pairs with those of the waiting job.
    pub fn paired_jobs(&self) -> impl Iterator<Item = JobId> {
        let job = |test: &Self| if let Self::Paired(job, _) = test { Some(*job) } else { None };
        self.tests().into_iter().filter_map(job)
    }

    /// Its parts that have no operands.
    pub fn tests(&self) -> Vec<&Self> {
        let (mut tests, mut unseen) = (Vec::new(), vec![self]);
        while let Some(condition) = unseen.pop() {
            match condition {
                Self::Not(operand) => unseen.push(operand),
                Self::All(operands) | Self::Any(operands) => unseen.extend(operands.iter().rev()),
                test => tests.push(test),
            }
        }
        tests
    }
}
