//! Carries Raft's messages and snapshots to the other masters.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use muster_messages::{RaftMessage, SnapshotChunk};
use muster_replication::{Input, ReplicaId, SnapshotChunks};
use muster_transport::services::replica_client::ReplicaClient;
use muster_transport::{Credentials, channel};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;
use tonic::transport::Channel;

use crate::mailbox::Mailbox;
use crate::replica_thread::{Letter, TICK};

/// Past this many waiting messages, more are dropped. Raft sends again what matters.
const OUTBOX_MESSAGES: usize = 4096;

const WARNING_INTERVAL: Duration = Duration::from_secs(60);

type Client = ReplicaClient<Channel>;

pub(crate) struct Peers {
    links: BTreeMap<ReplicaId, Link>,
    replica: Mailbox<Letter>,
    runtime: Handle,
}

struct Link {
    outbox: mpsc::Sender<RaftMessage>,
    /// A connection apart, so that a snapshot delays no heartbeat.
    snapshots: Client,
}

impl Peers {
    /// Must be called on the runtime.
    pub(crate) fn connect<'a>(
        addresses: impl Iterator<Item = (&'a ReplicaId, &'a String)>,
        credentials: &Credentials,
        replica: Mailbox<Letter>,
    ) -> Self {
        let link = |(&peer, address): (&ReplicaId, &String)| {
            let client = || Client::new(channel(address, credentials));
            let (outbox, waiting) = mpsc::channel(OUTBOX_MESSAGES);
            tokio::spawn(keep_delivering(peer, client(), waiting, replica.clone()));
            (peer, Link { outbox, snapshots: client() })
        };
        Self { links: addresses.map(link).collect(), replica, runtime: Handle::current() }
    }

    pub(crate) fn send(&self, to: ReplicaId, message: Vec<u8>) {
        let link = self.links.get(&to);
        if link.is_none_or(|link| link.outbox.try_send(RaftMessage { message }).is_err()) {
            self.replica.post(Letter::Input(Input::Unreachable(to)));
        }
    }

    pub(crate) fn send_snapshot(&self, to: ReplicaId, chunks: SnapshotChunks) {
        let client = self.links.get(&to).map(|link| link.snapshots.clone());
        let replica = self.replica.clone();
        self.runtime.spawn(async move {
            let outcome = install(client, chunks).await;
            if let Err(error) = &outcome {
                tracing::warn!(master = to.0, "cannot send a snapshot: {error:#}");
            }
            replica.post(Letter::Input(Input::SnapshotSent { to, arrived: outcome.is_ok() }));
        });
    }
}

async fn keep_delivering(
    peer: ReplicaId,
    mut client: Client,
    mut outbox: mpsc::Receiver<RaftMessage>,
    replica: Mailbox<Letter>,
) {
    let mut next_warning = Instant::now();
    while let Some(first) = outbox.recv().await {
        if let Err(status) = deliver(&mut client, first, &mut outbox).await
            && Instant::now() >= next_warning
        {
            let error = anyhow::Error::from(status);
            tracing::warn!(master = peer.0, "cannot reach a master: {}", error.root_cause());
            next_warning = Instant::now() + WARNING_INTERVAL;
        }
        // What has waited for a connection that failed is out of date.
        while outbox.try_recv().is_ok() {}
        replica.post(Letter::Input(Input::Unreachable(peer)));
        tokio::time::sleep(TICK / 2).await;
    }
}

/// Streams messages until the link breaks or the outbox is closed.
async fn deliver(
    client: &mut Client,
    first: RaftMessage,
    outbox: &mut mpsc::Receiver<RaftMessage>,
) -> Result<(), Status> {
    let (stream, messages) = mpsc::channel(64);
    let feeding = async move {
        let mut next = Some(first);
        while let Some(message) = next {
            // If the stream has ended, the call is about to say why.
            let _ = stream.send(message).await;
            next = outbox.recv().await;
        }
    };
    tokio::select! {
        outcome = client.deliver(ReceiverStream::new(messages)) => outcome.map(drop),
        () = feeding => Ok(()),
    }
}

async fn install(client: Option<Client>, chunks: SnapshotChunks) -> Result<()> {
    let mut client = client.context("no --master gives its address")?;
    let (stream, read) = mpsc::channel(2);
    let reading = tokio::task::spawn_blocking(move || -> Result<()> {
        for chunk in chunks {
            stream.blocking_send(SnapshotChunk { chunk: chunk? })?;
        }
        Ok(())
    });
    client.install(ReceiverStream::new(read)).await?;
    reading.await?
}
