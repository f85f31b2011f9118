//! The calls that masters make to each other.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use muster_messages::{RaftMessage, Received, SnapshotChunk, Standing, StandingQuery};
use muster_replication::Input;
use muster_transport::services::replica_server::Replica;
use tokio::sync::oneshot;
use tonic::{Request, Response, Status, Streaming};

use crate::mailbox::Mailbox;
use crate::replica_thread::Letter;

pub(crate) struct ReplicaService {
    pub(crate) replica: Mailbox<Letter>,
    pub(crate) leads: Arc<AtomicBool>,
}

#[tonic::async_trait]
impl Replica for ReplicaService {
    async fn deliver(
        &self,
        mut request: Request<Streaming<RaftMessage>>,
    ) -> Result<Response<Received>, Status> {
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
        Ok(Response::new(Standing { leads: self.leads.load(Ordering::Relaxed) }))
    }
}
