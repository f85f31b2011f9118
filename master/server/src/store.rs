//! What can be done to a master's directory without running it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use muster_messages::Members;
use muster_replication::{Records, ReplicaId, RocksDisk};
use muster_state::journal::JournalRecord;
use muster_state::store::{decode, keys};
use muster_transport::lock::DaemonLock;
use serde::Serialize;
use serde_json::ser::{CompactFormatter, Formatter};

use crate::vitals;

/// A running master may delete a file just as the store is being opened.
const JOURNAL_TRIES: usize = 20;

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

/// Makes the store of the replica `id`, which `members` has as a learner. It is harmless to repeat.
pub fn enrol(directory: &Path, id: ReplicaId, members: &Members) -> Result<()> {
    let membership = vitals::membership(members);
    ensure!(membership.learners.contains(&id), "master {} has not just been added", id.0);
    muster_transport::create_private_directory(directory)?;
    let _lock = lock(directory)?;
    let disk = RocksDisk::create(&database(directory))?;
    Ok(muster_replication::initialise_learner(&disk, id, &membership)?)
}

/// Writes the journal as lines of JSON, oldest first. The master may be running.
pub fn print_journal(directory: &Path, mut output: impl Write) -> Result<()> {
    let mut last_printed = None;
    let mut outcome = Ok(());
    for _ in 0..JOURNAL_TRIES {
        outcome = print_after(directory, &mut last_printed, &mut output);
        match outcome.as_ref().map_err(|error| error.downcast_ref::<io::Error>()) {
            Ok(()) => break,
            Err(Some(error)) if error.kind() == io::ErrorKind::BrokenPipe => return Ok(()),
            Err(Some(_)) => break,
            Err(None) => {}
        }
    }
    outcome
}

fn print_after(directory: &Path, last: &mut Option<u64>, output: &mut impl Write) -> Result<()> {
    let disk = RocksDisk::open_read_only(&database(directory))
        .with_context(|| format!("cannot open {}", directory.display()))?;
    for record in Records::on(&disk)?.range(keys::JOURNAL) {
        let record: JournalRecord = decode(&record?.1)?;
        let expected = last.map_or(record.number, |last| last + 1);
        ensure!(record.number <= expected, "journal record {expected} is missing");
        if record.number == expected {
            let mut json = serde_json::Serializer::with_formatter(&mut *output, ReadableBytes);
            record.serialize(&mut json).map_err(io::Error::from)?;
            writeln!(output)?;
            *last = Some(expected);
        }
    }
    Ok(output.flush()?)
}

/// Names and paths are bytes. Those that are text are shown as text.
struct ReadableBytes;

impl Formatter for ReadableBytes {
    fn write_byte_array<W: ?Sized + Write>(&mut self, to: &mut W, bytes: &[u8]) -> io::Result<()> {
        match str::from_utf8(bytes) {
            Ok(text) => Ok(serde_json::to_writer(to, text)?),
            Err(_) => CompactFormatter.write_byte_array(to, bytes),
        }
    }
}
