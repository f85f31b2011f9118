//! Why a poll or a removal came to nothing.

use std::time::Duration;

use crate::run::OUTPUT_MEBIBYTES;

/// It shows as one line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CollectError {
    /// The program is not there, or could not be run.
    #[error("cannot run {program}: {cause}")]
    CannotRun {
        /// What was tried.
        program: String,
        /// What the system said.
        cause: String,
    },
    /// The program was killed at this limit.
    #[error("no answer within {0:?}")]
    TimedOut(Duration),
    /// The program was killed for printing too much.
    #[error("the answer passes the limit of {OUTPUT_MEBIBYTES} MiB")]
    TooLong,
    /// How the program ended, with its complaint.
    #[error("the command failed: {0}")]
    Failed(String),
    /// What the program said of the server.
    #[error("cannot reach the server: {0}")]
    Unreachable(String),
    /// Nothing was printed.
    #[error("the answer is empty")]
    Empty,
    /// The answer's last line.
    #[error("the answer lists no licence, and ends with: {0}")]
    NoStatus(String),
    /// The answer's last line.
    #[error("the answer is cut off after: {0}")]
    CutOff(String),
    /// A site's command broke the format.
    #[error("line {number} of the answer {fault}: {text}")]
    BadLine {
        /// From 1.
        number: usize,
        /// What is wrong with it.
        fault: &'static str,
        /// The line.
        text: String,
    },
    /// Why a checkout cannot be named to its server.
    #[error("cannot remove the checkout: {0}")]
    Unremovable(String),
}
