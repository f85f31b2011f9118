//! The Raft log: all on disk, and all that is not compacted in memory too.

use std::collections::VecDeque;

use protobuf::Message;
use raft::eraftpb::{ConfState, Entry, HardState, Snapshot};
use raft::{GetEntriesContext, RaftState, Storage, StorageError};

use crate::keys::{self, Generation};
use crate::{Disk, Durability, Error, Membership, ReplicaId, View, Write};

pub(crate) struct Log {
    pub(crate) disk: Box<dyn Disk>,
    pub(crate) replica: ReplicaId,
    pub(crate) generation: Generation,
    /// The last entry that the records reflect.
    pub(crate) applied: u64,
    /// It takes effect when its entry is committed, and so may be ahead of the records.
    pub(crate) membership: Membership,
    hard_state: HardState,
    compacted_index: u64,
    compacted_term: u64,
    entries: VecDeque<Entry>,
    bytes: usize,
}

impl Log {
    pub(crate) fn open(disk: Box<dyn Disk>) -> Result<Self, Error> {
        let view = &*disk.view();
        if !keys::LAYOUT_VERSION.exists(view)? {
            return Err(Error::Empty);
        }
        match keys::LAYOUT_VERSION.get(view)? {
            keys::LAYOUT => {}
            other => return Err(Error::Layout(other)),
        }
        let mut log = Self {
            replica: ReplicaId(keys::REPLICA.get(view)?),
            generation: Generation(keys::GENERATION.get(view)?),
            applied: keys::APPLIED.get(view)?,
            membership: membership(view)?,
            hard_state: get(view, keys::HARD_STATE)?,
            compacted_index: keys::COMPACTED_INDEX.get(view)?,
            compacted_term: keys::COMPACTED_TERM.get(view)?,
            entries: VecDeque::new(),
            bytes: 0,
            disk,
        };
        log.load_entries(view)?;
        Ok(log)
    }

    fn load_entries(&mut self, view: &dyn View) -> Result<(), Error> {
        for record in view.scan(keys::entries(self.compacted_index + 1..u64::MAX)) {
            let entry = Entry::parse_from_bytes(&record?.1).map_err(Error::damaged)?;
            if entry.index != self.last() + 1 {
                return Err(Error::damaged(format!("entry {} is missing", self.last() + 1)));
            }
            self.push(entry);
        }
        // The commit index is not saved each time it moves, but whatever was applied was committed.
        let commit = self.hard_state.commit.max(self.applied);
        self.hard_state.commit = commit;
        if commit > self.last() {
            return Err(Error::damaged(format!("the log ends before entry {commit}")));
        }
        Ok(())
    }

    pub(crate) fn is_only_voter(&self) -> bool {
        self.membership.voters.iter().eq([&self.replica])
    }

    /// Stores a membership whose entry is committed. After a restart this replica must not count
    /// votes by an older one.
    pub(crate) fn adopt(&mut self, membership: Membership) -> Result<(), Error> {
        self.hard_state.commit = self.hard_state.commit.max(membership.index.0);
        self.membership = membership;
        let batch = vec![put(keys::HARD_STATE.into(), &self.hard_state), self.put_membership()];
        self.disk.write(batch, Durability::Synced)
    }

    /// Only describes them. The driver streams the records beside Raft's messages.
    pub(crate) fn describe_records(&self) -> raft::Result<Snapshot> {
        let mut snapshot = Snapshot { data: self.membership.encode().into(), ..Default::default() };
        let metadata = snapshot.mut_metadata();
        (metadata.index, metadata.term) = (self.applied, self.term(self.applied)?);
        metadata.set_conf_state(self.membership.conf_state());
        Ok(snapshot)
    }

    /// The entries that the records do not reflect, committed or not.
    pub(crate) fn tail(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.index > self.applied)
    }

    fn put_membership(&self) -> Write {
        Write::Put(keys::MEMBERSHIP.into(), self.membership.encode())
    }

    /// Writes all of one `Ready` as one batch, which is the group commit.
    pub(crate) fn persist(&mut self, ready: &mut raft::Ready) -> Result<(), Error> {
        let mut batch = Vec::new();
        if !ready.snapshot().is_empty() {
            self.switch_generation(ready.snapshot(), &mut batch)?;
        }
        self.append(ready.take_entries(), &mut batch);
        if let Some(hard_state) = ready.hs() {
            self.hard_state = hard_state.clone();
        }
        // Otherwise only the commit index has moved.
        if ready.must_sync() {
            batch.push(put(keys::HARD_STATE.into(), &self.hard_state));
            self.disk.write(batch, Durability::Synced)?;
        }
        Ok(())
    }

    fn append(&mut self, entries: Vec<Entry>, batch: &mut Vec<Write>) {
        if let Some(first) = entries.first().filter(|first| first.index <= self.last()) {
            batch.push(Write::DeleteRange(keys::entries(first.index..u64::MAX)));
            let overruled = self.entries.split_off(self.position(first.index));
            self.bytes -= overruled.iter().map(|entry| entry.data.len()).sum::<usize>();
        }
        for entry in entries {
            batch.push(put(keys::entry(entry.index), &entry));
            self.push(entry);
        }
    }

    /// Drops the log and the records for the snapshot that the next generation holds.
    fn switch_generation(
        &mut self,
        snapshot: &Snapshot,
        batch: &mut Vec<Write>,
    ) -> Result<(), Error> {
        self.membership = Membership::decode(&snapshot.data)?;
        let snapshot = snapshot.get_metadata();
        batch.push(Write::DeleteRange(self.generation.all()));
        self.generation = self.generation.next();
        self.applied = snapshot.index;
        (self.compacted_index, self.compacted_term) = (snapshot.index, snapshot.term);
        self.entries.clear();
        self.bytes = 0;
        batch.extend([
            Write::DeleteRange(keys::entries(0..u64::MAX)),
            keys::GENERATION.put(self.generation.0),
            keys::APPLIED.put(self.applied),
            keys::COMPACTED_INDEX.put(self.compacted_index),
            keys::COMPACTED_TERM.put(self.compacted_term),
            self.put_membership(),
        ]);
        Ok(())
    }

    /// Stores what the entries up to `applied` changed. A restart replays whatever of this is lost.
    pub(crate) fn save(&mut self, applied: u64, writes: Vec<Write>) -> Result<(), Error> {
        // A snapshot may have overtaken the state machine.
        if applied <= self.applied {
            return Ok(());
        }
        self.applied = applied;
        let records = writes.into_iter().map(|write| self.generation.write(write));
        self.disk.write(records.chain([keys::APPLIED.put(applied)]).collect(), Durability::Unsynced)
    }

    /// Once the log has twice the `entries` or `bytes` to keep, cuts it back to those.
    pub(crate) fn compact(&mut self, entries: usize, bytes: usize) -> Result<(), Error> {
        if self.entries.len() / 2 < entries && self.bytes / 2 < bytes {
            return Ok(());
        }
        let first = self.compacted_index + 1;
        while (self.entries.len() > entries || self.bytes > bytes)
            && let Some(entry) = self.entries.pop_front_if(|entry| entry.index <= self.applied)
        {
            self.bytes -= entry.data.len();
            (self.compacted_index, self.compacted_term) = (entry.index, entry.term);
        }
        if self.compacted_index < first {
            return Ok(());
        }
        tracing::info!(through = self.compacted_index, "compacted the log");
        let batch = vec![
            Write::DeleteRange(keys::entries(first..self.compacted_index + 1)),
            keys::COMPACTED_INDEX.put(self.compacted_index),
            keys::COMPACTED_TERM.put(self.compacted_term),
        ];
        self.disk.write(batch, Durability::Unsynced)
    }

    fn push(&mut self, entry: Entry) {
        self.bytes += entry.data.len();
        self.entries.push_back(entry);
    }

    fn last(&self) -> u64 {
        self.compacted_index + self.entries.len() as u64
    }

    fn position(&self, index: u64) -> usize {
        (index - self.compacted_index - 1) as usize
    }
}

impl Storage for Log {
    fn initial_state(&self) -> raft::Result<RaftState> {
        Ok(RaftState::new(self.hard_state.clone(), self.membership.conf_state()))
    }

    fn entries(
        &self,
        low: u64,
        high: u64,
        max_size: impl Into<Option<u64>>,
        _: GetEntriesContext,
    ) -> raft::Result<Vec<Entry>> {
        if low <= self.compacted_index {
            return Err(StorageError::Compacted.into());
        }
        let max_size = max_size.into().unwrap_or(u64::MAX);
        let mut size = 0;
        let fits = |entry: &&Entry| {
            size += u64::from(entry.compute_size());
            size <= max_size || entry.index == low
        };
        Ok(self
            .entries
            .range(self.position(low)..self.position(high))
            .take_while(fits)
            .cloned()
            .collect())
    }

    fn term(&self, index: u64) -> raft::Result<u64> {
        match index {
            _ if index < self.compacted_index => Err(StorageError::Compacted.into()),
            _ if index == self.compacted_index => Ok(self.compacted_term),
            _ => Ok(self.entries.get(self.position(index)).ok_or(StorageError::Unavailable)?.term),
        }
    }

    fn first_index(&self) -> raft::Result<u64> {
        Ok(self.compacted_index + 1)
    }

    fn last_index(&self) -> raft::Result<u64> {
        Ok(self.last())
    }

    fn snapshot(&self, _: u64, _: u64) -> raft::Result<Snapshot> {
        if self.applied < self.membership.index.0 {
            return Err(StorageError::SnapshotTemporarilyUnavailable.into());
        }
        self.describe_records()
    }
}

pub(crate) fn membership(view: &dyn View) -> Result<Membership, Error> {
    match view.get(keys::MEMBERSHIP)? {
        Some(bytes) => Membership::decode(&bytes),
        None => {
            let founders = get::<ConfState>(view, keys::FOUNDERS)?.voters;
            Ok(Membership::of_founders(founders.into_iter().map(ReplicaId)))
        }
    }
}

pub(crate) fn encode(message: &impl Message) -> Vec<u8> {
    message.write_to_bytes().expect("raft's messages have no required fields")
}

pub(crate) fn put(key: Vec<u8>, message: &impl Message) -> Write {
    Write::Put(key, encode(message))
}

fn get<M: Message>(view: &dyn View, key: &[u8]) -> Result<M, Error> {
    let missing = || Error::damaged(format!("{} is missing", key.escape_ascii()));
    M::parse_from_bytes(&view.get(key)?.ok_or_else(missing)?).map_err(Error::damaged)
}
