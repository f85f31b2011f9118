//! The thread that runs Raft and writes to disk.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use muster_replication::{Driver, Input, Output, Records, Settings};
use tokio::sync::oneshot;

use crate::core_thread;
use crate::mailbox::{Inbox, Mailbox};
use crate::peers::Peers;

/// The time between two heartbeats.
pub(crate) const TICK: Duration = Duration::from_millis(100);

pub(crate) enum Letter {
    Input(Input),
    /// Asks for the records, with every save that was posted before it.
    View(oneshot::Sender<Records>),
    /// A chunk of a snapshot, and where to say whether it was accepted.
    Chunk(Vec<u8>, oneshot::Sender<bool>),
    Stop,
}

/// Where the driver's outputs go.
pub(crate) struct Outlets {
    pub(crate) peers: Peers,
    pub(crate) core: Mailbox<core_thread::Letter>,
    pub(crate) leads: Arc<AtomicBool>,
}

pub(crate) fn settings(kept_entries: usize) -> Settings {
    Settings { election_ticks: 8..16, kept_entries, kept_bytes: 64 << 20 }
}

/// All that arrives during one flush is in the next batch, and so shares the next fsync.
pub(crate) fn run(mut driver: Driver, inbox: &Inbox<Letter>, outlets: &Outlets) -> Result<()> {
    let emit = &mut |output| outlets.emit(output);
    let mut next_tick = Instant::now() + TICK;
    loop {
        driver.flush(emit)?;
        for letter in inbox.batch(next_tick.saturating_duration_since(Instant::now())) {
            match letter {
                Letter::Input(input) => driver.step(input)?,
                Letter::View(asker) => drop(asker.send(driver.records()?)),
                Letter::Chunk(chunk, asker) => {
                    let _ = asker.send(driver.receive_chunk(&chunk, emit)?);
                }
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
    fn emit(&self, output: Output) {
        match &output {
            Output::Elected(term) => {
                tracing::info!(term, "this master leads");
                self.leads.store(true, Ordering::Relaxed);
            }
            Output::Deposed => {
                tracing::info!("this master no longer leads");
                self.leads.store(false, Ordering::Relaxed);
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
