//! Finds a job's records in the journal.

use std::ops::Range;

use muster_model::{ElementId, JobId};

use super::{FormatError, decode, keys};
use crate::journal::JournalRecord;

/// Keys and their values, in order.
pub type Scan<'a> = Box<dyn Iterator<Item = Result<(Vec<u8>, Vec<u8>), FormatError>> + 'a>;

/// The stored records at one moment.
pub trait Shelf {
    /// The value of `key`.
    fn value(&self, key: &[u8]) -> Result<Option<Vec<u8>>, FormatError>;

    /// The records in `range`.
    fn scan(&self, range: Range<Vec<u8>>) -> Scan<'_>;

    /// The lowest job from `first` on of which the journal may know.
    fn next_job(&self, first: JobId) -> Result<Option<JobId>, FormatError> {
        let found = self.scan(keys::index_of(first, JobId(u64::MAX))).next().transpose()?;
        Ok(found.and_then(|(key, _)| keys::indexed_job(&key)))
    }

    /// What is left of the records that the index lists under `subject`, oldest first.
    fn journal_of(
        &self,
        subject: ElementId,
    ) -> impl Iterator<Item = Result<JournalRecord, FormatError>> {
        let listed = self.scan(keys::indexed(subject, 0)..keys::indexed(subject, u64::MAX));
        let read = |entry: Result<(_, Vec<u8>), _>| {
            self.value(&entry?.1)?.map(|it| decode(&it)).transpose()
        };
        listed.map(read).filter_map(Result::transpose)
    }
}
