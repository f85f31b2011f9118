//! A disk for tests and simulation, which can lose power.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{Disk, Durability, Error, Record, View, Write};

type Map = BTreeMap<Vec<u8>, Vec<u8>>;

/// A disk in memory. Clones are the same disk.
#[derive(Clone, Default)]
pub struct MemoryDisk(Arc<Mutex<Contents>>);

#[derive(Default)]
struct Contents {
    current: Arc<Map>,
    synced: Map,
    unsynced: Vec<Write>,
    syncs: u64,
}

impl MemoryDisk {
    /// Loses every write since the last synced one.
    pub fn lose_power(&self) {
        let mut contents = self.contents();
        contents.unsynced.clear();
        contents.current = contents.synced.clone().into();
    }

    /// How many times it has been synced.
    pub fn syncs(&self) -> u64 {
        self.contents().syncs
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn apply(map: &mut Map, writes: impl IntoIterator<Item = Write>) {
    for write in writes {
        match write {
            Write::Put(key, value) => drop(map.insert(key, value)),
            Write::Delete(key) => drop(map.remove(&key)),
            Write::DeleteRange(range) => map.retain(|key, _| !range.contains(key)),
        }
    }
}

impl Disk for MemoryDisk {
    fn write(&self, batch: Vec<Write>, durability: Durability) -> Result<(), Error> {
        let contents = &mut *self.contents();
        apply(Arc::make_mut(&mut contents.current), batch.iter().cloned());
        contents.unsynced.extend(batch);
        if durability == Durability::Synced {
            apply(&mut contents.synced, contents.unsynced.drain(..));
            contents.syncs += 1;
        }
        Ok(())
    }

    fn view(&self) -> Box<dyn View> {
        Box::new(self.contents().current.clone())
    }
}

impl View for Arc<Map> {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        Ok(Map::get(self, key).cloned())
    }

    fn scan(&self, range: Range<Vec<u8>>) -> Box<dyn Iterator<Item = Result<Record, Error>> + '_> {
        Box::new(self.range(range).map(|(key, value)| Ok((key.clone(), value.clone()))))
    }

    fn bytes(&self, range: Range<Vec<u8>>) -> u64 {
        self.range(range).map(|(key, value)| (key.len() + value.len()) as u64).sum()
    }
}
