//! Streams the records to a replica that is too far behind for the log.

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::log::Log;
use crate::{Durability, Error, Records, Write};

/// A chunk ends with the record that takes it past this.
const CHUNK_BYTES: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
struct Chunk {
    /// Raft's own snapshot message. It names the transfer, and takes effect after the last chunk.
    message: BString,
    number: u64,
    records: Vec<(BString, BString)>,
    is_last: bool,
}

/// A snapshot, read from disk one chunk at a time. Any thread may read it.
pub struct SnapshotChunks {
    records: Records,
    message: BString,
    number: u64,
    /// Where the next chunk begins. `None` after the last.
    next_key: Option<Vec<u8>>,
}

impl SnapshotChunks {
    pub(crate) fn new(records: Records, message: Vec<u8>) -> Self {
        Self { records, message: message.into(), number: 0, next_key: Some(Vec::new()) }
    }

    fn read(&mut self, start: &[u8]) -> Result<Vec<u8>, Error> {
        let (mut records, mut bytes) = (Vec::new(), 0);
        for record in self.records.from(start) {
            let (key, value) = record?;
            if bytes >= CHUNK_BYTES {
                self.next_key = Some(key);
                break;
            }
            bytes += key.len() + value.len();
            records.push((key.into(), value.into()));
        }
        let is_last = self.next_key.is_none();
        let chunk = Chunk { message: self.message.clone(), number: self.number, records, is_last };
        self.number += 1;
        Ok(rmp_serde::to_vec_named(&chunk).expect("plain data can be encoded"))
    }
}

impl Iterator for SnapshotChunks {
    type Item = Result<Vec<u8>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let start = self.next_key.take()?;
        Some(self.read(&start))
    }
}

/// What became of a chunk.
pub(crate) enum Staged {
    /// It is malformed, or does not continue the latest transfer.
    Refused,
    Partly,
    /// The next generation now holds the records that this message describes.
    Whole(BString),
}

/// Gathers an arriving snapshot in the next generation.
#[derive(Default)]
pub(crate) struct Staging {
    /// The message and the number of the chunk that must come next.
    expected: Option<(BString, u64)>,
}

impl Staging {
    pub(crate) fn add(&mut self, log: &Log, chunk: &[u8]) -> Result<Staged, Error> {
        let Ok(Chunk { message, number, records, is_last }) = rmp_serde::from_slice(chunk) else {
            return Ok(Staged::Refused);
        };
        let generation = log.generation.next();
        let mut batch = match number {
            0 => vec![Write::DeleteRange(generation.all())],
            _ if self.expected == Some((message.clone(), number)) => Vec::new(),
            _ => return Ok(Staged::Refused),
        };
        batch.extend(
            records.into_iter().map(|(key, value)| Write::Put(generation.key(&key), value.into())),
        );
        log.disk.write(batch, Durability::Unsynced)?;
        self.expected = (!is_last).then(|| (message.clone(), number + 1));
        Ok(if is_last { Staged::Whole(message) } else { Staged::Partly })
    }
}
