//! Raft on RocksDB, for any state machine.
//!
//! The [`Driver`] has no clock, thread or socket, and reaches storage only through a [`Disk`]. The
//! state machine is not called from here: it is handed committed entries, and hands back the
//! records that they changed. Those records are all that a restart or a snapshot needs.

mod disk;
mod driver;
mod founding;
mod keys;
mod log;
mod logging;
mod membership;
mod memory;
mod records;
mod rocks;
mod snapshot;

#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use disk::{Disk, Durability, Record, View, Write};
pub use driver::{Committed, Driver, Input, Output, Settings};
pub use founding::{Remains, Seed, initialise, initialise_learner};
pub use membership::{Change, Membership, Refusal};
pub use memory::MemoryDisk;
pub use records::Records;
pub use rocks::RocksDisk;
pub use snapshot::SnapshotChunks;

/// Names a replica. An id belongs to one disk for ever: a replica that lost its disk has forgotten
/// its votes, and must not come back under the same id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ReplicaId(pub u64);

/// The position of an entry in the log, from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LogIndex(pub u64);

/// A failure after which the replica must stop.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The disk failed.
    #[error(transparent)]
    Disk(#[from] rocksdb::Error),
    /// The store was never initialised, or has been wiped.
    #[error("the store is empty")]
    Empty,
    /// The store was initialised otherwise.
    #[error("the store is already that of master {id}, with the voters {voters:?}")]
    Taken {
        /// Its replica.
        id: u64,
        /// Its cluster's.
        voters: Vec<u64>,
    },
    /// The store holds this, which cannot be right.
    #[error("the store is damaged: {0}")]
    Damaged(String),
    /// The store has this layout, which is a later release's.
    #[error("the store has layout {0}, but this release reads only layout {LAYOUT}", LAYOUT = keys::LAYOUT)]
    Layout(u64),
    /// The settings or the stored Raft state are not usable.
    #[error(transparent)]
    Raft(#[from] raft::Error),
}

impl Error {
    /// Whether a write failed for want of room, so that the store can be opened again when there is.
    pub fn is_out_of_room(&self) -> bool {
        // RocksDB's C interface gives nothing but the text.
        let signs = ["No space left on device", "Disk quota exceeded"];
        matches!(self, Self::Disk(error) if signs.iter().any(|it| error.as_ref().contains(it)))
    }

    /// Whether the store has lost or changed what it held.
    pub fn is_damage(&self) -> bool {
        match self {
            Self::Disk(error) => error.kind() == rocksdb::ErrorKind::Corruption,
            other => matches!(other, Self::Empty | Self::Damaged(_)),
        }
    }

    fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }
}
