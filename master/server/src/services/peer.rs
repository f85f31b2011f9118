//! The stream that a peer's leader opens to this one.

use muster_leader::Event;
use muster_messages::{Greeting, Message, PeerCall, PeerReply};
use muster_transport::Role;
use muster_transport::services::peer_server::Peer;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use super::identity;
use crate::calls::Calls;

/// The header that holds the greeting.
pub(crate) const GREETING: &str = "greeting-bin";

pub(super) struct PeerService(pub(super) Calls);

#[tonic::async_trait]
impl Peer for PeerService {
    type VisitStream = ReceiverStream<Result<PeerReply, Status>>;

    /// No message is read until the leader has found the caller to be a peer.
    async fn visit(
        &self,
        request: Request<Streaming<PeerCall>>,
    ) -> Result<Response<Self::VisitStream>, Status> {
        let authority = identity(&request, &[Role::ForeignMaster])?.key;
        let header = request.metadata().get_bin(GREETING).and_then(|it| it.to_bytes().ok());
        let greeting = header.and_then(|bytes| Greeting::decode(bytes).ok());
        let greeting =
            greeting.ok_or_else(|| Status::invalid_argument("a visit needs a greeting"))?;
        let (line, mut answers) =
            self.0.open(|call| Event::Visit(call, authority, greeting.into())).await;
        let mut reply = Ok(answers.next().await.information()?);
        let ((outgoing, replies), mut calls) = (mpsc::channel(4), request.into_inner());
        tokio::spawn(async move {
            let hearing = async {
                while let Ok(Some(call)) = calls.message().await {
                    line.tell(call).await;
                }
            };
            let informing = async {
                while let (true, Ok(())) = (reply.is_ok(), outgoing.send(reply).await) {
                    reply = answers.next().await.information();
                }
            };
            tokio::select! {
                () = hearing => {}
                () = informing => {}
                () = outgoing.closed() => {}
            }
        });
        Ok(Response::new(ReceiverStream::new(replies)))
    }
}
