//! Keeps some of the master's disk in reserve, so that it can go on while the disk is full.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use muster_leader::Event;
use muster_monitor::Room;
use muster_replication::Change;
use nix::fcntl::posix_fallocate;

use crate::mailbox::Mailbox;
use crate::vitals::Vitals;
use crate::{core_thread, replica_thread};

pub(crate) const BETWEEN_REVIEWS: Duration = Duration::from_millis(500);

/// Between two tries to hand over. The pause grows to this, since every disk may be full.
const LONGEST_PAUSE: Duration = Duration::from_mins(10);

/// Enough for RocksDB to flush what it holds in memory, and for the ends of many jobs.
const MOST_RESERVE_BYTES: u64 = 64 << 20;

/// The disk is full with less than one reserve free, and has room again with this many.
const RESERVES_TO_RECOVER: u64 = 3;

/// A file, which is deleted when the disk is full.
pub(crate) struct Reserve {
    directory: PathBuf,
    file: PathBuf,
    is_full: bool,
}

impl Reserve {
    pub(crate) fn of(directory: &Path) -> Self {
        let file = directory.join("reserve");
        Self { directory: directory.into(), is_full: !file.exists(), file }
    }

    /// Tells the master whenever the disk fills or empties, and has it hand over while it is full.
    pub(crate) async fn watch(
        &mut self,
        vitals: &Vitals,
        core: &Mailbox<core_thread::Letter>,
        replica: &Mailbox<replica_thread::Letter>,
    ) {
        let (mut pause, mut next_try) = (BETWEEN_REVIEWS, Instant::now());
        loop {
            let is_full = self.review();
            if vitals.is_disk_full.load(Ordering::Relaxed) != is_full {
                core.post(core_thread::Letter::Event(Event::DiskFull(is_full)));
                vitals.is_disk_full.store(is_full, Ordering::Relaxed);
                match is_full {
                    true => {
                        tracing::error!("the disk is full: as leader, this master takes no job")
                    }
                    false => tracing::info!("the disk has room again"),
                }
                (pause, next_try) = (BETWEEN_REVIEWS, Instant::now());
            }
            if is_full && vitals.leads.load(Ordering::Relaxed) && Instant::now() >= next_try {
                let (unheard, _) = tokio::sync::oneshot::channel();
                replica.post(replica_thread::Letter::Change(Change::HandOver(None), unheard));
                (pause, next_try) = (LONGEST_PAUSE.min(2 * pause), Instant::now() + pause);
            }
            tokio::time::sleep(BETWEEN_REVIEWS).await;
        }
    }

    /// Says whether the disk is full now.
    pub(crate) fn review(&mut self) -> bool {
        // A disk that cannot even be measured fails the next write, with a better message.
        let Ok(room) = Room::at(&self.directory) else { return self.is_full };
        let (free, reserve) = (room.free_bytes, MOST_RESERVE_BYTES.min(room.size_bytes / 32));
        if !self.is_full && free < reserve {
            self.give_up();
        } else if self.is_full && free >= RESERVES_TO_RECOVER * reserve {
            match self.make(reserve).map_err(|error| error.kind()) {
                Err(ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => self.give_up(),
                // Some file systems cannot set room aside, and must do without.
                _ => self.is_full = false,
            }
        }
        self.is_full
    }

    pub(crate) fn give_up(&mut self) {
        let _ = fs::remove_file(&self.file);
        self.is_full = true;
    }

    /// It takes more at first, since free space says nothing of a quota.
    fn make(&self, bytes: u64) -> io::Result<()> {
        let file = File::create(&self.file)?;
        posix_fallocate(&file, 0, ((RESERVES_TO_RECOVER - 1) * bytes) as i64)?;
        file.set_len(bytes)
    }
}
