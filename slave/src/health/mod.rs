//! The troubles for which a host closes itself: a required mount that fails, and a full spool.

mod mounts;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use mounts::{Mount, PROBE_VERB, run_probe};
use muster_conf::LsfConf;
use muster_model::Size;
use muster_monitor::Room;
use tokio::time::{Instant, sleep_until};

const LOOK_PAUSE: Duration = Duration::from_millis(500);

/// Unless the site says otherwise, the spool needs the lesser of this and a twentieth of its disk.
const USUAL_LEAST_ROOM: Size = Size(64 << 20);
/// A job takes about six.
const LEAST_FILES: u64 = 32;

const FULL_SPOOL: &str = "the disk of its spool is full";

/// Keeps watch over the host.
pub struct Health {
    spool: PathBuf,
    least_room: Option<Size>,
    mounts: Vec<Mount>,
    troubles: Vec<String>,
    next_look: Instant,
}

impl Health {
    pub fn watch(conf: &LsfConf, spool: &Path) -> io::Result<Self> {
        let watch = |path| Mount::watch(path, conf.mount_patience());
        let mut health = Self {
            spool: spool.into(),
            least_room: conf.least_spool_room(),
            mounts: conf.required_mounts().into_iter().map(watch).collect::<Result<_, _>>()?,
            troubles: Vec::new(),
            next_look: Instant::now(),
        };
        health.look();
        Ok(health)
    }

    /// Why the host takes no jobs, as of the last look. Hosts with the same trouble use the same
    /// words, so that a pending reason counts them together.
    pub fn troubles(&self) -> &[String] {
        &self.troubles
    }

    pub fn mounts(&self) -> &[Mount] {
        &self.mounts
    }

    /// Returns when the troubles have changed. Dropping the future loses nothing.
    pub async fn changed(&mut self) {
        loop {
            sleep_until(self.next_look).await;
            if self.look() {
                return;
            }
        }
    }

    /// Says whether the troubles have changed.
    pub fn look(&mut self) -> bool {
        self.next_look = Instant::now() + LOOK_PAUSE;
        let is_full = Room::at(&self.spool).is_ok_and(|room| is_full(room, self.least_room));
        let spool = is_full.then(|| FULL_SPOOL.into());
        let troubles: Vec<_> = self.mounts.iter().filter_map(Mount::trouble).chain(spool).collect();
        if troubles == self.troubles {
            return false;
        }
        match troubles.is_empty() {
            true => tracing::info!("the host takes jobs"),
            false => tracing::warn!("the host takes no jobs: {}", troubles.join("; ")),
        }
        self.troubles = troubles;
        true
    }
}

fn is_full(room: Room, least: Option<Size>) -> bool {
    let least = least.unwrap_or(USUAL_LEAST_ROOM.min(Size(room.size_bytes / 20)));
    Size(room.free_bytes) < least || room.free_files.is_some_and(|files| files < LEAST_FILES)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn disk(free_megabytes: u64, size_megabytes: u64) -> Room {
        Room {
            free_bytes: free_megabytes << 20,
            size_bytes: size_megabytes << 20,
            free_files: None,
        }
    }

    #[test]
    fn a_spool_needs_room_in_keeping_with_its_disk_unless_the_site_says_how_much() {
        let disks = [disk(63, 100_000), disk(64, 100_000), disk(4, 100), disk(5, 100), disk(0, 0)];
        assert_eq!(disks.map(|it| is_full(it, None)), [true, false, true, false, false]);
        assert!(is_full(disk(64, 100_000), Some(Size(65 << 20))));
        assert!(is_full(Room { free_files: Some(3), ..disk(99, 100) }, None));
    }
}
