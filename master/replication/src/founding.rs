//! Makes a replica's store, and reads one that will never run again.

use raft::eraftpb::{EntryType, HardState};

use crate::keys::{self, Generation};
use crate::log::{self, Log, put};
use crate::{Committed, Disk, Durability, Error, LogIndex, Membership, Records, ReplicaId, Write};

/// Makes `disk` the store of one of a new cluster's first replicas, unless it is that already.
pub fn initialise(disk: &dyn Disk, replica: ReplicaId, voters: &[ReplicaId]) -> Result<(), Error> {
    let founders = Membership::of_founders(voters.iter().copied());
    if is_made(disk, replica, |stored| stored.voters == founders.voters)? {
        return Ok(());
    }
    make(disk, replica, 0, put(keys::FOUNDERS.into(), &founders.conf_state()))
}

/// Makes `disk` the store of a replica that has just been added, unless it is that already.
/// `membership` is one that was in force with it as a learner.
pub fn initialise_learner(
    disk: &dyn Disk,
    replica: ReplicaId,
    membership: &Membership,
) -> Result<(), Error> {
    if is_made(disk, replica, |_| true)? {
        return Ok(());
    }
    make(disk, replica, 0, Write::Put(keys::MEMBERSHIP.into(), membership.encode()))
}

/// Fills an empty disk with records, to begin a new log with one voter.
pub struct Seed<'a>(&'a dyn Disk);

impl<'a> Seed<'a> {
    /// No replica opens `disk` until [`finish`](Self::finish).
    pub fn on(disk: &'a dyn Disk) -> Result<Self, Error> {
        is_made(disk, ReplicaId::default(), |_| false)?;
        let batch = vec![Write::DeleteRange(Generation(0).all()), keys::GENERATION.put(0)];
        disk.write(batch, Durability::Unsynced).map(|()| Self(disk))
    }

    /// Changes the records.
    pub fn write(&self, writes: impl IntoIterator<Item = Write>) -> Result<(), Error> {
        let batch = writes.into_iter().map(|write| Generation(0).write(write));
        self.0.write(batch.collect(), Durability::Unsynced)
    }

    /// The records stand for a first entry that no log has, so a later replica gets a snapshot.
    pub fn finish(self, replica: ReplicaId) -> Result<(), Error> {
        let founder = Membership::of_founders([replica]);
        make(self.0, replica, 1, put(keys::FOUNDERS.into(), &founder.conf_state()))
    }
}

/// All that the store of a stopped replica holds.
pub struct Remains {
    /// Its replica.
    pub replica: ReplicaId,
    /// The replicas that it knew of.
    pub membership: Membership,
    /// The state machine's records.
    pub records: Records,
    /// The proposals that follow them. The last may never have been committed.
    pub tail: Vec<Committed>,
    /// The last entry that it knows to be committed.
    pub committed: LogIndex,
    /// The term and the index of its last entry. The store with the highest has the most.
    pub end: (u64, LogIndex),
}

impl Remains {
    /// Reads `disk`, and changes nothing.
    pub fn on(disk: Box<dyn Disk>) -> Result<Self, Error> {
        use raft::Storage;
        let log = Log::open(disk)?;
        let is_proposal = |kind, data: &[u8]| kind == EntryType::EntryNormal && !data.is_empty();
        let tail = log.tail().filter(|it| is_proposal(it.entry_type, &it.data)).map(|entry| {
            Committed { index: LogIndex(entry.index), term: entry.term, data: entry.data.to_vec() }
        });
        let last = log.last_index()?;
        Ok(Self {
            replica: log.replica,
            membership: log.membership.clone(),
            records: Records::on(&*log.disk)?,
            tail: tail.collect(),
            committed: LogIndex(log.initial_state()?.hard_state.commit),
            end: (log.term(last)?, LogIndex(last)),
        })
    }
}

/// Fails if `disk` is the store of another replica, or of another cluster.
fn is_made(
    disk: &dyn Disk,
    replica: ReplicaId,
    is_same: impl FnOnce(&Membership) -> bool,
) -> Result<bool, Error> {
    let view = &*disk.view();
    if !keys::LAYOUT_VERSION.exists(view)? {
        return Ok(false);
    }
    let (id, stored) = (keys::REPLICA.get(view)?, log::membership(view)?);
    if id == replica.0 && is_same(&stored) {
        return Ok(true);
    }
    Err(Error::Taken { id, voters: stored.voters.iter().map(|voter| voter.0).collect() })
}

/// `start` is both the index and the term from which the log goes on.
fn make(disk: &dyn Disk, replica: ReplicaId, start: u64, members: Write) -> Result<(), Error> {
    let hard_state = HardState { term: start, commit: start, ..HardState::default() };
    let batch = vec![
        keys::LAYOUT_VERSION.put(keys::LAYOUT),
        keys::REPLICA.put(replica.0),
        keys::APPLIED.put(start),
        keys::COMPACTED_INDEX.put(start),
        keys::COMPACTED_TERM.put(start),
        keys::GENERATION.put(0),
        put(keys::HARD_STATE.into(), &hard_state),
        members,
    ];
    disk.write(batch, Durability::Synced)
}
