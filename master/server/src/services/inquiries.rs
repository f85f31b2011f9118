//! Serves `bhist` and `bacct` from the store, so that the core thread waits for no disk.

use muster_leader::Inquiry;
use muster_messages::Reply;
use muster_replication::Records;
use tokio::sync::{Semaphore, mpsc};
use tokio::task::block_in_place;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;

use super::turns::Turn;
use crate::bridge::Stored;

/// However many ask, pages are made on at most this many threads.
static READERS: Semaphore = Semaphore::const_new(2);

/// Pages are made only as fast as the caller takes them.
pub(super) fn begin(
    mut inquiry: Box<Inquiry>,
    records: Records,
    turn: Turn,
) -> ReceiverStream<Result<Reply, Status>> {
    let (outgoing, replies) = mpsc::channel(1);
    tokio::spawn(async move {
        let (shelf, _turn) = (Stored(records), turn);
        while let Ok(place) = outgoing.reserve().await
            && let Ok(_reader) = READERS.acquire().await
        {
            let reply = block_in_place(|| inquiry.page(&shelf));
            let is_last = !reply.more;
            place.send(Ok(reply));
            if is_last {
                break;
            }
        }
    });
    ReceiverStream::new(replies)
}
