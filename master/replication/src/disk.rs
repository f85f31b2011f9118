//! What replication needs of storage: an ordered map with atomic batches.

use std::ops::Range;

use crate::Error;

/// A key and its value.
pub type Record = (Vec<u8>, Vec<u8>);

/// One change to the map.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Write {
    /// Sets a key.
    Put(Vec<u8>, Vec<u8>),
    /// Removes a key.
    Delete(Vec<u8>),
    /// Removes a range of keys.
    DeleteRange(Range<Vec<u8>>),
}

/// Whether a batch must survive a loss of power.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// It may be lost, but only together with every later batch.
    Unsynced,
    /// It, and every earlier batch, is on disk when the call returns.
    Synced,
}

/// An ordered map that outlives the process.
pub trait Disk: Send {
    /// Applies all of `batch`, in order, or none of it.
    fn write(&self, batch: Vec<Write>, durability: Durability) -> Result<(), Error>;

    /// The map as it is now. Later writes do not show in it.
    fn view(&self) -> Box<dyn View>;
}

/// The contents of a [`Disk`] at one moment.
pub trait View: Send {
    /// The value of `key`.
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, Error>;

    /// The records in `range`, in order.
    fn scan(&self, range: Range<Vec<u8>>) -> Box<dyn Iterator<Item = Result<Record, Error>> + '_>;

    /// About how much of the disk `range` takes. What was written lately may not count yet.
    fn bytes(&self, range: Range<Vec<u8>>) -> u64;
}
