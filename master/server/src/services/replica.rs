//! The calls that masters make to each other.

use std::sync::Arc;

use muster_messages::{RaftMessage, Received, SnapshotChunk, Standing, StandingQuery};
use muster_replication::{Input, ReplicaId};
use muster_transport::services::replica_server::Replica;
use tokio::sync::oneshot;
use tonic::{Request, Response, Status, Streaming};

use crate::mailbox::Mailbox;
use crate::peers::SENDER;
use crate::replica_thread::Letter;
use crate::vitals::Vitals;

pub(crate) struct ReplicaService {
    pub(crate) replica: Mailbox<Letter>,
    pub(crate) vitals: Arc<Vitals>,
}

#[tonic::async_trait]
impl Replica for ReplicaService {
    async fn deliver(
        &self,
        mut request: Request<Streaming<RaftMessage>>,
    ) -> Result<Response<Received>, Status> {
        if let Some((replica, address)) = sender(&request) {
            self.replica.post(Letter::Introduce(replica, address));
        }
        while let Some(RaftMessage { message }) = request.get_mut().message().await? {
            self.replica.post_in_turn(Letter::Input(Input::Message(message))).await;
        }
        Ok(Response::new(Received {}))
    }

    async fn install(
        &self,
        mut request: Request<Streaming<SnapshotChunk>>,
    ) -> Result<Response<Received>, Status> {
        while let Some(SnapshotChunk { chunk }) = request.get_mut().message().await? {
            let (asker, is_accepted) = oneshot::channel();
            self.replica.post_in_turn(Letter::Chunk(chunk, asker)).await;
            if is_accepted.await != Ok(true) {
                return Err(Status::aborted("the chunk does not follow the one before"));
            }
        }
        Ok(Response::new(Received {}))
    }

    async fn probe(&self, _: Request<StandingQuery>) -> Result<Response<Standing>, Status> {
        Ok(Response::new(self.vitals.standing()))
    }
}

fn sender<Body>(request: &Request<Body>) -> Option<(ReplicaId, String)> {
    let header = request.metadata().get_bin(SENDER)?.to_bytes().ok()?;
    let (id, address) = str::from_utf8(&header).ok()?.split_once('=')?;
    Some((ReplicaId(id.parse().ok()?), address.into()))
}
