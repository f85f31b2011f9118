//! Carries Raft's messages and snapshots to the other masters.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use muster_messages::{RaftMessage, SnapshotChunk};
use muster_replication::{Input, Membership, ReplicaId, SnapshotChunks};
use muster_transport::services::replica_client::ReplicaClient;
use muster_transport::{Credentials, channel};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::metadata::{Binary, MetadataValue};
use tonic::transport::Channel;
use tonic::{Request, Status};

use crate::mailbox::Mailbox;
use crate::replica_thread::{Letter, TICK};

/// Past this many waiting messages, more are dropped. Raft sends again what matters.
const OUTBOX_MESSAGES: usize = 4096;

/// A link is opened after this even with nothing to say. Followers first speak to each other when
/// the leader has died, and a new connection would then wait behind those of all the hosts.
const IDLE_PAUSE: Duration = Duration::from_secs(1);

const WARNING_INTERVAL: Duration = Duration::from_secs(60);

/// The header in which a master says who it is and where it listens, as `ID=ADDRESS`. One that was
/// down while the leader was added has no other way to answer it.
pub(crate) const SENDER: &str = "sender-bin";

type Client = ReplicaClient<Channel>;
type Sender = MetadataValue<Binary>;

pub(crate) struct Peers {
    own: ReplicaId,
    sender: Sender,
    links: BTreeMap<ReplicaId, Link>,
    credentials: Credentials,
    replica: Mailbox<Letter>,
    runtime: Handle,
}

struct Link {
    address: String,
    outbox: mpsc::Sender<RaftMessage>,
    /// A connection apart, so that a snapshot delays no heartbeat.
    snapshots: Client,
}

impl Peers {
    pub(crate) fn connect(
        own: ReplicaId,
        membership: &Membership,
        credentials: Credentials,
        replica: Mailbox<Letter>,
        runtime: Handle,
    ) -> Self {
        let sender = format!("{}={}", own.0, membership.addresses[&own]);
        let (sender, links) = (Sender::from_bytes(sender.as_bytes()), BTreeMap::new());
        let mut peers = Self { own, sender, links, credentials, replica, runtime };
        peers.follow(membership);
        peers
    }

    pub(crate) fn follow(&mut self, membership: &Membership) {
        // A replica that catches up passes memberships that do not yet have its leader.
        self.links.retain(|peer, link| {
            *peer > membership.highest || membership.addresses.get(peer) == Some(&link.address)
        });
        for (peer, address) in &membership.addresses {
            self.introduce(*peer, address.clone());
        }
    }

    pub(crate) fn introduce(&mut self, peer: ReplicaId, address: String) {
        if peer != self.own && !self.links.contains_key(&peer) {
            let _on_runtime = self.runtime.enter();
            let client = || Client::new(channel(&address, &self.credentials));
            let ((outbox, waiting), snapshots) = (mpsc::channel(OUTBOX_MESSAGES), client());
            let (sender, replica) = (self.sender.clone(), self.replica.clone());
            tokio::spawn(keep_delivering(peer, client(), sender, waiting, replica));
            self.links.insert(peer, Link { address, outbox, snapshots });
        }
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
    sender: Sender,
    mut outbox: mpsc::Receiver<RaftMessage>,
    replica: Mailbox<Letter>,
) {
    let mut next_warning = Instant::now();
    loop {
        let first = match tokio::time::timeout(IDLE_PAUSE, outbox.recv()).await {
            Ok(None) => return,
            first => first.ok().flatten(),
        };
        if let Err(status) = deliver(&mut client, &sender, first, &mut outbox).await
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
    sender: &Sender,
    first: Option<RaftMessage>,
    outbox: &mut mpsc::Receiver<RaftMessage>,
) -> Result<(), Status> {
    let (stream, messages) = mpsc::channel(64);
    let feeding = async move {
        let mut next = if first.is_some() { first } else { outbox.recv().await };
        while let Some(message) = next {
            // If the stream has ended, the call is about to say why.
            let _ = stream.send(message).await;
            next = outbox.recv().await;
        }
    };
    let mut request = Request::new(ReceiverStream::new(messages));
    request.metadata_mut().insert_bin(SENDER, sender.clone());
    tokio::select! {
        outcome = client.deliver(request) => outcome.map(drop),
        () = feeding => Ok(()),
    }
}

async fn install(client: Option<Client>, chunks: SnapshotChunks) -> Result<()> {
    let mut client = client.context("its address is not known")?;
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
