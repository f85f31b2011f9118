//! Backups, and the ways back from one or from a lost majority.

mod file;
mod restoring;
mod schedule;
mod summary;

pub(crate) use file::{Header, write};
pub use restoring::{Rebirth, StoreSummary, inspect, recover, restore};
pub(crate) use schedule::keep_backing_up;
pub use summary::{BackupSummary, unpack, verify};
