//! What `lsf.conf` says of a daemon's watch over its host, and of its metrics.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use muster_model::{Size, SizeUnit};

use crate::LsfConf;
use crate::problem::Report;
use crate::syntax::record::Record;
use crate::syntax::values::{count, number};

const DEFAULT_MOUNT_PATIENCE: Duration = Duration::from_secs(30);

impl LsfConf {
    /// `MUSTER_REQUIRED_MOUNTS`: the host takes jobs only while each of these is mounted.
    pub fn required_mounts(&self) -> Vec<PathBuf> {
        // A bad path is kept: it closes the host, where skipping it would lift the requirement.
        paths(self.text("MUSTER_REQUIRED_MOUNTS").unwrap_or_default())
    }

    /// `MUSTER_MOUNT_SECONDS`: how long such a mount may take to answer.
    pub fn mount_patience(&self) -> Duration {
        self.read_as("MUSTER_MOUNT_SECONDS", patience).unwrap_or(DEFAULT_MOUNT_PATIENCE)
    }

    /// `MUSTER_MIN_SPOOL_MB`: with less room than this for its spool, a host takes no jobs.
    pub fn least_spool_room(&self) -> Option<Size> {
        self.read_as("MUSTER_MIN_SPOOL_MB", count).map(|it| Size::of(it.into(), SizeUnit::Mega))
    }

    /// `MUSTER_MASTER_METRICS`: where a master serves its metrics and health.
    pub fn master_metrics(&self) -> Option<SocketAddr> {
        self.read_as("MUSTER_MASTER_METRICS", address)
    }

    /// `MUSTER_SLAVE_METRICS`: the same for a slave.
    pub fn slave_metrics(&self) -> Option<SocketAddr> {
        self.read_as("MUSTER_SLAVE_METRICS", address)
    }

    fn read_as<Value>(&self, key: &str, read: fn(&str) -> Result<Value, String>) -> Option<Value> {
        read(self.text(key)?).ok()
    }
}

/// Reports the values that the daemons cannot use.
pub(crate) fn check(record: &Record, report: &mut Report) {
    record.read("MUSTER_REQUIRED_MOUNTS", report, |text| {
        let are_absolute = paths(text).iter().all(|path| path.is_absolute());
        are_absolute.then_some(()).ok_or_else(|| "expected absolute paths".into())
    });
    record.read("MUSTER_MOUNT_SECONDS", report, patience);
    record.read("MUSTER_MIN_SPOOL_MB", report, count);
    record.read("MUSTER_MASTER_METRICS", report, address);
    record.read("MUSTER_SLAVE_METRICS", report, address);
}

fn paths(text: &str) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = text.split_whitespace().map(Into::into).collect();
    paths.sort();
    paths.dedup();
    paths
}

fn patience(text: &str) -> Result<Duration, String> {
    number(1..=3600)(text).map(Duration::from_secs)
}

fn address(text: &str) -> Result<SocketAddr, String> {
    text.parse().map_err(|_| "expected IP:PORT, such as 0.0.0.0:9750".into())
}
