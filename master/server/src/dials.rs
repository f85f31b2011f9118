//! The streams that the leader opens to its peers. Each has a task.

use std::collections::HashMap;
use std::time::Duration;

use muster_leader::{Closing, Dial, DialId, Event, Letter};
use muster_messages::{Message, PeerCall, PeerReply};
use muster_model::bounds;
use muster_transport::services::peer_client::PeerClient;
use muster_transport::{Credentials, peer_channel, root_cause};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet, block_in_place};
use tokio::time::timeout;
use tokio_stream::wrappers::ReceiverStream;
use tonic::metadata::MetadataValue;
use tonic::transport::Channel;
use tonic::{Code, Request, Status, Streaming};

use crate::bridge::filled_calls;
use crate::mailbox::Mailbox;
use crate::services::{GREETING, records};
use crate::{core_thread, replica_thread};

/// How long a peer's masters may take to answer a greeting.
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) struct Dials {
    runtime: Handle,
    dialler: Dialler,
    open: HashMap<DialId, (mpsc::UnboundedSender<Letter>, AbortHandle)>,
}

#[derive(Clone)]
pub(crate) struct Dialler {
    pub(crate) credentials: Credentials,
    pub(crate) core: Mailbox<core_thread::Letter>,
    pub(crate) replica: Mailbox<replica_thread::Letter>,
}

type Stream = (mpsc::Sender<PeerCall>, Streaming<PeerReply>);

impl Dials {
    /// It must be made on the runtime, and may then be used off it.
    pub(crate) fn new(dialler: Dialler) -> Self {
        Self { runtime: Handle::current(), dialler, open: HashMap::new() }
    }

    pub(crate) fn dial(&mut self, id: DialId, dial: Dial) {
        self.open.retain(|_, (_, task)| !task.is_finished());
        let ((sender, letters), dialler) = (mpsc::unbounded_channel(), self.dialler.clone());
        let task = self.runtime.spawn(async move {
            let Err(status) = dialler.converse(id, dial, letters).await;
            let cut = match status.code() {
                Code::PermissionDenied | Code::InvalidArgument => {
                    Closing::Denied(status.message().into())
                }
                _ => Closing::Retry(root_cause(&status)),
            };
            dialler.core.post(core_thread::Letter::Event(Event::Cut(id, cut)));
        });
        self.open.insert(id, (sender, task.abort_handle()));
    }

    pub(crate) fn tell(&self, id: DialId, letter: Letter) {
        // If the stream has just ended, word of that is on its way.
        if let Some((letters, _)) = self.open.get(&id) {
            let _ = letters.send(letter);
        }
    }

    pub(crate) fn hang_up(&mut self, id: DialId) {
        self.open.remove(&id).into_iter().for_each(|(_, task)| task.abort());
    }

    pub(crate) fn hang_up_all(&mut self) {
        self.open.drain().for_each(|(_, (_, task))| task.abort());
    }
}

impl Dialler {
    async fn converse(
        &self,
        id: DialId,
        dial: Dial,
        mut letters: mpsc::UnboundedReceiver<Letter>,
    ) -> Result<std::convert::Infallible, Status> {
        let ended = || Status::unavailable("it has ended the stream");
        let found = timeout(PATIENCE, self.find_leader(dial)).await;
        let (calls, mut replies) =
            found.map_err(|_| Status::unavailable("it does not answer"))??;
        let hearing = async {
            while let Some(reply) = replies.message().await? {
                self.core
                    .post_in_turn(core_thread::Letter::Event(Event::Heard(id, reply.into())))
                    .await;
            }
            Err(ended())
        };
        let telling = async {
            while let Some(letter) = letters.recv().await {
                // If the peer has closed, what it said last tells why.
                if !self.send(letter, &calls).await? {
                    return std::future::pending().await;
                }
            }
            Err(ended())
        };
        tokio::select! {
            end = hearing => end,
            end = telling => end,
        }
    }

    async fn send(&self, letter: Letter, calls: &mpsc::Sender<PeerCall>) -> Result<bool, Status> {
        if letter.blobs.is_empty() {
            return Ok(calls.send(letter.call).await.is_ok());
        }
        let mut filled = filled_calls(letter, records(&self.replica).await?);
        while let Some(call) = block_in_place(|| filled.next()) {
            let call = call.map_err(|error| Status::unavailable(format!("{error:#}")))?;
            if calls.send(call).await.is_err() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// All the masters are asked at once, since one that is cut off takes seconds to fail.
    async fn find_leader(
        &self,
        Dial { addresses, authority, greeting }: Dial,
    ) -> Result<Stream, Status> {
        let channels =
            addresses.iter().map(|address| peer_channel(address, authority, &self.credentials));
        let mut tries: JoinSet<_> =
            channels.map(|it| visit(it, greeting.encode_to_vec())).collect();
        let mut failure = Status::unavailable("it has no address");
        while let Some(Ok(tried)) = tries.join_next().await {
            match tried {
                Err(status) if failure.code() != Code::PermissionDenied => failure = status,
                Err(_) => {}
                stream => return stream,
            }
        }
        Err(failure)
    }
}

async fn visit(channel: Channel, greeting: Vec<u8>) -> Result<Stream, Status> {
    let (calls, outgoing) = mpsc::channel(4);
    let mut request = Request::new(ReceiverStream::new(outgoing));
    request.metadata_mut().insert_bin(GREETING, MetadataValue::from_bytes(&greeting));
    let mut client = PeerClient::new(channel).max_decoding_message_size(bounds::MESSAGE_BYTES);
    Ok((calls, client.visit(request).await?.into_inner()))
}
