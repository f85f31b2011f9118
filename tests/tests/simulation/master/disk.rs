//! A master's disk, whose power can fail in the middle of a sync.

use std::sync::{Arc, Mutex, MutexGuard};

use fastrand::Rng;
use muster_replication::{Disk, Durability, Error, MemoryDisk, View, Write};

/// After one in this many writes, the kernel writes back what is not synced.
const WRITE_BACK: u32 = 40;

/// Clones are the same disk.
#[derive(Clone)]
pub struct FrailDisk {
    contents: MemoryDisk,
    condition: Arc<Mutex<Condition>>,
}

struct Condition {
    random: Rng,
    ignores_syncs: bool,
    power: Power,
}

#[derive(Clone, Copy, PartialEq)]
enum Power {
    On,
    /// After so many good ones.
    FailsAtSync(u32),
    /// The driver cannot be stopped within a flush, so it goes on, and nothing of that lasts.
    Failed,
}

impl FrailDisk {
    pub fn new(contents: MemoryDisk, random: Rng, ignores_syncs: bool) -> Self {
        let condition = Condition { random, ignores_syncs, power: Power::On };
        Self { contents, condition: Mutex::new(condition).into() }
    }

    pub fn fail_at_sync(&self, good: u32) {
        self.condition().power = Power::FailsAtSync(good);
    }

    pub fn has_failed(&self) -> bool {
        self.condition().power == Power::Failed
    }

    pub fn mend(&self) {
        self.condition().power = Power::On;
    }

    pub fn lose_unsynced_writes(&self) {
        self.contents.lose_power();
    }

    fn condition(&self) -> MutexGuard<'_, Condition> {
        self.condition.lock().unwrap()
    }
}

impl Disk for FrailDisk {
    fn write(&self, batch: Vec<Write>, asked: Durability) -> Result<(), Error> {
        let condition = &mut *self.condition();
        let is_sync = asked == Durability::Synced;
        if is_sync && let Power::FailsAtSync(good) = condition.power {
            condition.power = good.checked_sub(1).map_or(Power::Failed, Power::FailsAtSync);
        }
        let lasts =
            (is_sync && !condition.ignores_syncs) || condition.random.u32(..WRITE_BACK) == 0;
        let lasts = lasts && condition.power != Power::Failed;
        self.contents.write(batch, if lasts { Durability::Synced } else { Durability::Unsynced })
    }

    fn view(&self) -> Box<dyn View> {
        self.contents.view()
    }
}
