//! What applying an entry returns.

use muster_model::{BlobId, Elapsed, ElementId, HostName, JobId, QueueName, ReservationName};

use crate::journal::JournalRecord;
use crate::{Answer, Blob, Payer, RequestKey};

/// The result of one entry.
#[derive(Debug)]
pub struct Applied {
    /// For whoever waits for the entry.
    pub verdict: Verdict,
    /// What is different now, in order.
    pub changes: Vec<Change>,
}

/// What became of an entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It took effect, wherever it still could.
    Done,
    /// It took effect, and its request has this answer.
    Answered(Answer),
    /// It changed nothing, since its request already had this answer.
    Repeated(Answer),
    /// It changed nothing, since the state that it was decided on has moved.
    Stale,
}

/// One difference between a state and the next.
#[derive(Debug)]
pub enum Change {
    /// Another configuration is in force.
    Configured,
    /// This host has joined, has changed or is gone.
    Host(HostName),
    /// A flag of this queue has been turned.
    Switched(QueueName),
    /// This host has been closed or opened.
    Locked(HostName),
    /// This advance reservation is new, has changed or is gone.
    Reserved(ReservationName),
    /// The deed of this number is new or gone.
    Deed(u64),
    /// The version of this number is new or gone.
    Version(u64),
    /// What this payer has spent has grown, or is forgotten.
    Spent(Payer),
    /// This job has another standing.
    Moved(JobId),
    /// This job is new.
    Submitted(JobId),
    /// Held elements of this job are now pending.
    Released(JobId),
    /// This element has begun an attempt.
    Started(ElementId),
    /// This running element is to be killed, signalled, suspended or resumed.
    Controlled(ElementId),
    /// This element has finished, or its attempt has and it pends again.
    Ended(ElementId),
    /// Waiting elements of this job were killed together.
    Cancelled(JobId),
    /// This finished job is gone.
    Cleaned {
        /// The job.
        job: JobId,
        /// Whether it was an array.
        was_array: bool,
    },
    /// This blob is needed from now on.
    BlobAdded(Blob),
    /// No job needs this blob any more.
    BlobDropped(BlobId),
    /// This request has been answered, or its answer has expired.
    Answer(RequestKey),
    /// The journal has one more record.
    Journalled(Box<JournalRecord>),
    /// The journal has lost the records made before this.
    JournalTrimmed(Elapsed),
}

impl Change {
    /// The job whose elements have changed state, if any have.
    pub fn progressed_job(&self) -> Option<JobId> {
        match self {
            Self::Submitted(job)
            | Self::Released(job)
            | Self::Cancelled(job)
            | Self::Moved(job) => Some(*job),
            Self::Started(element) | Self::Ended(element) => Some(element.job),
            _ => None,
        }
    }
}
