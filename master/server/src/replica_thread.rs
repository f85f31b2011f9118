//! The thread that runs Raft and writes to disk.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::Result;
use muster_replication::{
    Change, Driver, Input, Membership, Output, Records, Refusal, ReplicaId, Settings,
};
use tokio::sync::oneshot;

use crate::core_thread;
use crate::mailbox::{Inbox, Mailbox};
use crate::peers::Peers;
use crate::vitals::Vitals;

/// The time between two heartbeats.
pub(crate) const TICK: Duration = Duration::from_millis(100);

pub(crate) enum Letter {
    Input(Input),
    /// Asks for the records, with every save that was posted before it.
    View(oneshot::Sender<Records>),
    /// A chunk of a snapshot, and where to say whether it was accepted.
    Chunk(Vec<u8>, oneshot::Sender<bool>),
    /// A change of the masters, and where to say whether it has begun.
    Change(Change, oneshot::Sender<Result<Membership, Refusal>>),
    /// Another master says where it listens.
    Introduce(ReplicaId, String),
    Stop,
}

/// Where the driver's outputs go.
pub(crate) struct Outlets {
    pub(crate) peers: Peers,
    pub(crate) core: Mailbox<core_thread::Letter>,
    pub(crate) vitals: Arc<Vitals>,
}

pub(crate) fn settings(kept_entries: usize) -> Settings {
    Settings { election_ticks: 8..16, kept_entries, kept_bytes: 64 << 20 }
}

/// All that arrives during one flush is in the next batch, and so shares the next fsync.
pub(crate) fn run(mut driver: Driver, inbox: &Inbox<Letter>, mut outlets: Outlets) -> Result<()> {
    let mut next_tick = Instant::now() + TICK;
    loop {
        driver.flush(&mut |output| outlets.emit(output))?;
        outlets.vitals.applied.store(driver.applied().0, Ordering::Relaxed);
        outlets.vitals.knows_leader.store(driver.knows_leader(), Ordering::Relaxed);
        for letter in inbox.batch(next_tick.saturating_duration_since(Instant::now())) {
            match letter {
                Letter::Input(input) => driver.step(input)?,
                Letter::View(asker) => drop(asker.send(driver.records()?)),
                Letter::Chunk(chunk, asker) => {
                    let _ = asker.send(driver.receive_chunk(&chunk, &mut |it| outlets.emit(it))?);
                }
                Letter::Change(change, asker) => drop(asker.send(driver.change(change))),
                Letter::Introduce(replica, address) => outlets.peers.introduce(replica, address),
                Letter::Stop => return Ok(()),
            }
        }
        // Missed ticks are not made up: a stall here is no sign that the leader has gone.
        if Instant::now() >= next_tick {
            next_tick = Instant::now() + TICK;
            driver.step(Input::Tick)?;
        }
    }
}

impl Outlets {
    fn emit(&mut self, output: Output) {
        match &output {
            Output::Elected(term) => {
                tracing::info!(term, "this master leads");
                self.vitals.leads.store(true, Ordering::Relaxed);
            }
            Output::Deposed => {
                tracing::info!("this master no longer leads");
                self.vitals.leads.store(false, Ordering::Relaxed);
            }
            Output::Membership(membership) => {
                if !membership.has(self.vitals.replica) {
                    tracing::warn!("this master has been removed; stop it once another leads");
                }
                self.peers.follow(membership);
                self.vitals.membership.send_replace(membership.clone());
            }
            _ => {}
        }
        match output {
            Output::Send(to, message) => self.peers.send(to, message),
            Output::SendSnapshot(to, chunks) => self.peers.send_snapshot(to, chunks),
            other => self.core.post(core_thread::Letter::Replicated(other)),
        }
    }
}
