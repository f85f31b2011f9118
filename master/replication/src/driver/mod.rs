//! Turns raft-rs into inputs and outputs.

mod changes;

use std::collections::BTreeMap;
use std::ops::Range;

use protobuf::Message as _;
use raft::eraftpb::{Entry, EntryType, Message, MessageType};
use raft::{ProgressState, RawNode, SnapshotStatus, StateRole};

use crate::log::{self, Log};
use crate::snapshot::{Staged, Staging};
use crate::{
    Disk, Error, LogIndex, Membership, Records, ReplicaId, SnapshotChunks, Write, logging,
};

/// While a snapshot travels the log may grow this many times longer, so that its receiver finds the
/// entries that follow it.
const SNAPSHOT_ALLOWANCE: usize = 8;

/// For how many ticks after that: the receiver has yet to load it, and to ask for those entries.
const SNAPSHOT_GRACE_TICKS: usize = 1200;

/// What may differ between one replica and another.
#[derive(Clone, Debug)]
pub struct Settings {
    /// A follower that hears nothing for a random number of ticks in this range calls an election.
    /// raft-rs draws it unseeded, so a simulation gives each replica a range of one.
    pub election_ticks: Range<usize>,
    /// How many entries the log keeps for replicas that lag.
    pub kept_entries: usize,
    /// How many bytes of them.
    pub kept_bytes: usize,
}

/// Something for the driver to act on.
#[derive(Debug)]
pub enum Input {
    /// A tick of time has passed. The leader sends a heartbeat at each.
    Tick,
    /// From another replica's [`Output::Send`].
    Message(Vec<u8>),
    /// Appends `data`, if this replica still leads in `term`. It will either be committed, or be
    /// followed by [`Output::Deposed`].
    Propose {
        /// The term in which it was decided.
        term: u64,
        /// Not empty.
        data: Vec<u8>,
    },
    /// Asks a majority whether this replica still leads.
    Confirm(u64),
    /// What the entries up to `applied` did to the state machine's records.
    Save {
        /// The last of those entries.
        applied: LogIndex,
        /// The changes.
        writes: Vec<Write>,
    },
    /// Messages to this replica were lost.
    Unreachable(ReplicaId),
    /// The end of an [`Output::SendSnapshot`].
    SnapshotSent {
        /// Its receiver.
        to: ReplicaId,
        /// Whether every chunk was accepted.
        arrived: bool,
    },
}

/// Something for the driver's owner to do, in the order given.
pub enum Output {
    /// Sends a message. It may be lost.
    Send(ReplicaId, Vec<u8>),
    /// Feeds these chunks, in order, to that replica's [`Driver::receive_chunk`].
    SendSnapshot(ReplicaId, SnapshotChunks),
    /// Replaces the state machine with these records.
    Restore(Records),
    /// Applies these entries.
    Apply(Vec<Committed>),
    /// This replica leads in this term, and has handed over every entry of earlier terms.
    Elected(u64),
    /// It no longer does.
    Deposed,
    /// It still led after it was given the [`Input::Confirm`] with this number.
    Confirmed(u64),
    /// These are the replicas from now on. This one may no longer be among them.
    Membership(Membership),
}

/// An entry that is on disk on a majority of the replicas.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Committed {
    /// Its position.
    pub index: LogIndex,
    /// The term in which it was appended.
    pub term: u64,
    /// What was proposed. It is empty for a change of the membership, which changes no record but
    /// must be saved like any entry.
    pub data: Vec<u8>,
}

/// One replica. Give it every input that is waiting, and then [`flush`](Self::flush) once: all
/// that came in during one fsync then shares the next.
pub struct Driver {
    node: RawNode<Log>,
    settings: Settings,
    staging: Staging,
    proposals: Vec<Entry>,
    /// The term of the last [`Output::Elected`], until it is deposed.
    leading: Option<u64>,
    /// For how many more ticks the log may be longer.
    allowance_ticks: usize,
    ticks: usize,
    /// The tick in which each other replica last spoke.
    heard: BTreeMap<ReplicaId, usize>,
    committed_at_tick: u64,
    given_addresses: BTreeMap<ReplicaId, String>,
}

impl Driver {
    /// Resumes from `disk`. The state machine starts from [`records`](Self::records).
    pub fn open(disk: Box<dyn Disk>, settings: Settings) -> Result<Self, Error> {
        let log = Log::open(disk)?;
        let config = raft::Config {
            id: log.replica.0,
            applied: log.applied,
            heartbeat_tick: 1,
            election_tick: settings.election_ticks.start,
            min_election_tick: settings.election_ticks.start,
            max_election_tick: settings.election_ticks.end,
            pre_vote: true,
            check_quorum: true,
            max_size_per_msg: 1 << 20,
            max_inflight_msgs: 64,
            max_committed_size_per_ready: 4 << 20,
            ..raft::Config::default()
        };
        let mut node = RawNode::new(&config, log, &logging::logger())?;
        if node.store().is_only_voter() {
            node.campaign()?;
        }
        Ok(Self {
            node,
            settings,
            staging: Staging::default(),
            proposals: Vec::new(),
            leading: None,
            allowance_ticks: 0,
            ticks: 0,
            heard: BTreeMap::new(),
            committed_at_tick: 0,
            given_addresses: BTreeMap::new(),
        })
    }

    /// Which replica this is.
    pub fn replica(&self) -> ReplicaId {
        self.node.store().replica
    }

    /// The replicas that count towards a majority.
    pub fn voters(&self) -> impl Iterator<Item = ReplicaId> {
        self.node.store().membership.voters.iter().copied()
    }

    /// Whether it leads, or has lately heard from a replica that does.
    pub fn knows_leader(&self) -> bool {
        self.node.raft.leader_id != raft::INVALID_ID
    }

    /// The last entry that the records reflect.
    pub fn applied(&self) -> LogIndex {
        LogIndex(self.node.store().applied)
    }

    /// The records, with every [`Input::Save`] so far.
    pub fn records(&self) -> Result<Records, Error> {
        Records::on(&*self.node.store().disk)
    }

    /// Takes one input.
    pub fn step(&mut self, input: Input) -> Result<(), Error> {
        match input {
            Input::Propose { term, data } if self.leads_in(term) => {
                self.proposals.push(Entry { data: data.into(), ..Entry::default() });
            }
            Input::Confirm(number) if self.leads_in(self.node.raft.term) => {
                self.node.read_index(number.to_be_bytes().into());
            }
            // raft-rs would forward these to the new leader, which did not decide them.
            Input::Propose { .. } | Input::Confirm(_) => {}
            Input::Tick => {
                self.allowance_ticks = self.allowance_ticks.saturating_sub(1);
                self.ticks += 1;
                self.node.tick();
                self.promote_learners();
            }
            Input::Message(bytes) => self.deliver(&bytes, false)?,
            Input::Save { applied, writes } => self.save(applied, writes)?,
            Input::Unreachable(replica) => self.node.report_unreachable(replica.0),
            Input::SnapshotSent { to, arrived } => {
                let status = if arrived { SnapshotStatus::Finish } else { SnapshotStatus::Failure };
                self.node.report_snapshot(to.0, status);
            }
        }
        Ok(())
    }

    /// Takes one chunk of a snapshot, and says whether it was accepted.
    pub fn receive_chunk(
        &mut self,
        chunk: &[u8],
        emit: &mut impl FnMut(Output),
    ) -> Result<bool, Error> {
        match self.staging.add(self.node.store(), chunk)? {
            Staged::Refused => return Ok(false),
            Staged::Partly => {}
            Staged::Whole(message) => {
                self.deliver(&message, true)?;
                // At once, before another transfer can overwrite what is staged.
                self.flush(emit)?;
            }
        }
        Ok(true)
    }

    /// Acts on the inputs so far. Outputs that need not wait for the disk are emitted before it syncs.
    pub fn flush(&mut self, emit: &mut impl FnMut(Output)) -> Result<(), Error> {
        self.append_proposals();
        loop {
            if self.leading.take_if(|term| !leads_in(&self.node, *term)).is_some() {
                emit(Output::Deposed);
            }
            if !self.node.has_ready() {
                return Ok(());
            }
            self.handle_ready(emit)?;
            self.step_down_if_removed();
        }
    }

    fn handle_ready(&mut self, emit: &mut impl FnMut(Output)) -> Result<(), Error> {
        let mut ready = self.node.ready();
        self.send(ready.take_messages(), emit)?;
        self.pass_on(ready.take_committed_entries(), emit)?;
        let contexts = ready.take_read_states().into_iter().map(|read| read.request_ctx);
        for context in contexts.filter_map(|context| context.try_into().ok()) {
            emit(Output::Confirmed(u64::from_be_bytes(context)));
        }

        self.node.mut_store().persist(&mut ready)?;
        if !ready.snapshot().is_empty() {
            tracing::info!(through = self.node.store().applied, "installed a snapshot");
            emit(Output::Restore(self.records()?));
            emit(Output::Membership(self.membership()));
        }
        self.send(ready.take_persisted_messages(), emit)?;

        let mut light = self.node.advance_append(ready);
        self.send(light.take_messages(), emit)?;
        self.pass_on(light.take_committed_entries(), emit)?;
        self.node.advance_apply();
        Ok(())
    }

    fn leads_in(&self, term: u64) -> bool {
        self.leading == Some(term) && leads_in(&self.node, term)
    }

    /// As one Raft message, so that the followers get them as one too.
    fn append_proposals(&mut self) {
        // raft-rs would drop them, and a hand-over may fail.
        if self.node.raft.lead_transferee.is_some() {
            return;
        }
        let entries = std::mem::take(&mut self.proposals);
        if !entries.is_empty() && self.leading.is_some_and(|term| self.leads_in(term)) {
            let (msg_type, from) = (MessageType::MsgPropose, self.node.raft.id);
            let message = Message { msg_type, from, entries: entries.into(), ..Message::default() };
            self.node
                .raft
                .step(message)
                .expect("a leader with no cap on its log takes any proposal");
        }
    }

    fn deliver(&mut self, bytes: &[u8], is_staged: bool) -> Result<(), Error> {
        let usable = |message: &Message| {
            message.to == self.node.raft.id
                && (message.msg_type == MessageType::MsgSnapshot) == is_staged
        };
        let Some(message) = Message::parse_from_bytes(bytes).ok().filter(usable) else {
            tracing::warn!("ignored a Raft message that is malformed, or is another replica's");
            return Ok(());
        };
        self.check_memory(&message)?;
        if self.node.store().membership.has(ReplicaId(message.from)) {
            self.heard.insert(ReplicaId(message.from), self.ticks);
        }
        if let Err(error) = self.node.step(message) {
            tracing::debug!(%error, "ignored a Raft message");
        }
        Ok(())
    }

    /// A heartbeat names only entries that this replica has said are on its disk.
    fn check_memory(&self, message: &Message) -> Result<(), Error> {
        let last = self.node.raft.raft_log.last_index();
        let is_current = message.term >= self.node.raft.term;
        if message.msg_type == MessageType::MsgHeartbeat && is_current && message.commit > last {
            let lost = format!("it once held entry {}, but now ends at {last}", message.commit);
            return Err(Error::Damaged(lost));
        }
        Ok(())
    }

    fn save(&mut self, applied: LogIndex, writes: Vec<Write>) -> Result<(), Error> {
        let followers = self.node.raft.prs();
        if followers.iter().any(|(_, peer)| peer.state == ProgressState::Snapshot) {
            self.allowance_ticks = SNAPSHOT_GRACE_TICKS;
        }
        let allowance = if self.allowance_ticks > 0 { SNAPSHOT_ALLOWANCE } else { 1 };
        let Settings { kept_entries, kept_bytes, .. } = self.settings;
        let log = self.node.mut_store();
        log.save(applied.0, writes)?;
        log.compact(kept_entries.saturating_mul(allowance), kept_bytes.saturating_mul(allowance))
    }

    fn send(&self, messages: Vec<Message>, emit: &mut impl FnMut(Output)) -> Result<(), Error> {
        for mut message in messages {
            let to = ReplicaId(message.to);
            if message.msg_type == MessageType::MsgSnapshot {
                // Records may have been saved since Raft asked for the description.
                message.set_snapshot(self.node.store().describe_records()?);
                emit(Output::SendSnapshot(
                    to,
                    SnapshotChunks::new(self.records()?, log::encode(&message)),
                ));
            } else {
                emit(Output::Send(to, log::encode(&message)));
            }
        }
        Ok(())
    }

    fn pass_on(&mut self, entries: Vec<Entry>, emit: &mut impl FnMut(Output)) -> Result<(), Error> {
        let Some(last_term) = entries.last().map(|entry| entry.term) else {
            return Ok(());
        };
        let mut committed = Vec::with_capacity(entries.len());
        // A new leader appends an empty entry, in order to learn what is committed.
        for mut entry in entries.into_iter().filter(|entry| !entry.data.is_empty()) {
            if entry.entry_type == EntryType::EntryConfChange {
                self.apply_change(&entry, emit)?;
                entry.data.clear();
            }
            let (index, term) = (LogIndex(entry.index), entry.term);
            committed.push(Committed { index, term, data: entry.data.into() });
        }
        emit(Output::Apply(committed));
        if self.leading.is_none() && leads_in(&self.node, last_term) {
            self.leading = Some(last_term);
            emit(Output::Elected(last_term));
        }
        Ok(())
    }
}

fn leads_in(node: &RawNode<Log>, term: u64) -> bool {
    node.raft.state == StateRole::Leader && node.raft.term == term
}
