//! The state machine's records at one moment.

use std::ops::Range;

use crate::keys::{self, Generation};
use crate::{Disk, Error, Record, View};

/// The records as they were after one entry. They stay so while the log moves on.
pub struct Records {
    view: Box<dyn View>,
    generation: Generation,
}

impl Records {
    /// The records that `disk` holds now.
    pub fn on(disk: &dyn Disk) -> Result<Self, Error> {
        let view = disk.view();
        Ok(Self { generation: Generation(keys::GENERATION.get(&*view)?), view })
    }

    /// The value of `key`.
    pub fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        self.view.get(&self.generation.key(key))
    }

    /// The records in `range`, in order.
    pub fn range(
        &self,
        range: Range<&[u8]>,
    ) -> impl Iterator<Item = Result<Record, Error>> + use<'_> {
        self.scan(self.generation.key(range.start)..self.generation.key(range.end))
    }

    /// The records from `start` on, in order.
    pub fn from(&self, start: &[u8]) -> impl Iterator<Item = Result<Record, Error>> + use<'_> {
        self.scan(self.generation.key(start)..self.generation.all().end)
    }

    /// About how much of the disk the records in `range` take.
    pub fn bytes(&self, range: Range<&[u8]>) -> u64 {
        self.view.bytes(self.generation.key(range.start)..self.generation.key(range.end))
    }

    fn scan(&self, range: Range<Vec<u8>>) -> impl Iterator<Item = Result<Record, Error>> + use<'_> {
        let without_prefix =
            |(mut key, value): Record| (key.split_off(Generation::PREFIX_LENGTH), value);
        self.view.scan(range).map(move |record| record.map(without_prefix))
    }
}
