//! What can be done to a master's directory without running it.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use muster_replication::{Records, ReplicaId, RocksDisk};
use muster_state::journal::JournalRecord;
use muster_state::store::{decode, keys};
use muster_transport::lock::DaemonLock;

pub(crate) fn database(directory: &Path) -> PathBuf {
    directory.join("store")
}

pub(crate) fn lock(directory: &Path) -> Result<DaemonLock> {
    DaemonLock::acquire(directory).with_context(|| format!("cannot lock {}", directory.display()))
}

/// Makes the store of the replica `id` of a new cluster. It is harmless to repeat.
pub fn initialise(directory: &Path, id: ReplicaId, voters: &[ReplicaId]) -> Result<()> {
    let distinct = std::collections::BTreeSet::from_iter(voters);
    ensure!(distinct.len() == voters.len(), "a voter is named twice");
    ensure!([1, 3, 5].contains(&voters.len()), "a cluster has 1, 3 or 5 masters");
    ensure!(voters.contains(&id), "master {} is not among the voters", id.0);
    muster_transport::create_private_directory(directory)?;
    let _lock = lock(directory)?;
    Ok(muster_replication::initialise(&RocksDisk::create(&database(directory))?, id, voters)?)
}

/// Writes the journal as lines of JSON, oldest first. The master may be running.
pub fn print_journal(directory: &Path, mut output: impl Write) -> Result<()> {
    let disk = RocksDisk::open_read_only(&database(directory))
        .with_context(|| format!("cannot open {}", directory.display()))?;
    for record in Records::on(&disk)?.range(keys::JOURNAL) {
        let record: JournalRecord = decode(&record?.1)?;
        writeln!(output, "{}", serde_json::to_string(&record)?)?;
    }
    Ok(output.flush()?)
}
