//! Where everything stands on the disk.

use std::ops::Range;

use crate::{Error, View, Write};

/// The version of this layout. The state machine's records have a version of their own.
pub(crate) const LAYOUT: u64 = 1;

pub(crate) const HARD_STATE: &[u8] = b"m/hard-state";
/// The first voters, which count until there is a [`MEMBERSHIP`].
pub(crate) const FOUNDERS: &[u8] = b"m/membership";
pub(crate) const MEMBERSHIP: &[u8] = b"m/members";

/// A stored number.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Number(&'static str);

pub(crate) const LAYOUT_VERSION: Number = Number("m/layout");
pub(crate) const REPLICA: Number = Number("m/replica");
/// The last entry that the records reflect.
pub(crate) const APPLIED: Number = Number("m/applied");
/// The entry just before the first that the log still has.
pub(crate) const COMPACTED_INDEX: Number = Number("m/compacted-index");
pub(crate) const COMPACTED_TERM: Number = Number("m/compacted-term");
pub(crate) const GENERATION: Number = Number("m/generation");

impl Number {
    pub(crate) fn put(self, value: u64) -> Write {
        Write::Put(self.0.into(), value.to_be_bytes().into())
    }

    pub(crate) fn get(self, view: &dyn View) -> Result<u64, Error> {
        let bytes = view.get(self.0.as_bytes())?.and_then(|bytes| bytes.try_into().ok());
        bytes
            .map(u64::from_be_bytes)
            .ok_or_else(|| Error::damaged(format!("{} is missing", self.0)))
    }

    pub(crate) fn exists(self, view: &dyn View) -> Result<bool, Error> {
        Ok(view.get(self.0.as_bytes())?.is_some())
    }
}

pub(crate) fn entry(index: u64) -> Vec<u8> {
    [b"l".as_slice(), &index.to_be_bytes()].concat()
}

pub(crate) fn entries(indices: Range<u64>) -> Range<Vec<u8>> {
    entry(indices.start)..entry(indices.end)
}

/// One whole set of the state machine's records. An arriving snapshot fills the next generation, so
/// that one small batch can switch to it, and a crash half way harms nothing.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Generation(pub(crate) u64);

impl Generation {
    pub(crate) const PREFIX_LENGTH: usize = 9;

    pub(crate) fn next(self) -> Self {
        Self(self.0 + 1)
    }

    pub(crate) fn key(self, key: &[u8]) -> Vec<u8> {
        [b"r".as_slice(), &self.0.to_be_bytes(), key].concat()
    }

    pub(crate) fn all(self) -> Range<Vec<u8>> {
        self.key(&[])..self.next().key(&[])
    }

    pub(crate) fn write(self, write: Write) -> Write {
        match write {
            Write::Put(key, value) => Write::Put(self.key(&key), value),
            Write::Delete(key) => Write::Delete(self.key(&key)),
            Write::DeleteRange(range) => {
                Write::DeleteRange(self.key(&range.start)..self.key(&range.end))
            }
        }
    }
}
