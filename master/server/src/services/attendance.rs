//! A slave's stream, once the leader has taken its hello.

use muster_leader::Dispatch;
use muster_messages::{Orders, Report};
use muster_replication::{Membership, Records};
use tokio::sync::{Semaphore, mpsc, oneshot, watch};
use tokio::task::block_in_place;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Status, Streaming};

use crate::bridge::FilledOrders;
use crate::calls::{Answers, Line};
use crate::mailbox::Mailbox;
use crate::replica_thread::Letter;

/// A read of blobs takes a thread, and one plan may have orders for a thousand hosts.
static READERS: Semaphore = Semaphore::const_new(4);

type Outgoing = mpsc::Sender<Result<Orders, Status>>;

/// Reports and orders flow independently, so a slave that is slow to take orders is still heard.
pub(super) fn begin(
    line: Line,
    mut reports: Streaming<Report>,
    first: Dispatch,
    answers: Answers,
    replica: Mailbox<Letter>,
    membership: watch::Receiver<Membership>,
) -> ReceiverStream<Result<Orders, Status>> {
    let (outgoing, orders) = mpsc::channel(1);
    tokio::spawn(async move {
        let hearing = async {
            while let Ok(Some(report)) = reports.message().await {
                line.report(report).await;
            }
        };
        tokio::select! {
            () = hearing => {}
            () = outgoing.closed() => {}
            Err(status) = order(first, answers, &replica, membership, &outgoing) => {
                let _ = outgoing.send(Err(status)).await;
            }
        }
    });
    ReceiverStream::new(orders)
}

async fn order(
    mut dispatch: Dispatch,
    mut answers: Answers,
    replica: &Mailbox<Letter>,
    mut membership: watch::Receiver<Membership>,
    outgoing: &Outgoing,
) -> Result<(), Status> {
    let send = async |orders| outgoing.send(Ok(orders)).await.map_err(|_| Status::cancelled(""));
    let (epoch, term) = (dispatch.orders.epoch, dispatch.orders.term);
    let addresses = |membership: &mut watch::Receiver<Membership>| {
        membership.borrow_and_update().addresses.values().cloned().collect()
    };
    dispatch.orders.masters = addresses(&mut membership);
    loop {
        if dispatch.blobs.is_empty() {
            send(dispatch.orders).await?;
        } else {
            let mut filled = FilledOrders::new(dispatch, records(replica).await?);
            while let Some(orders) = read_in_turn(&mut filled).await {
                // On its next stream the slave is sent whatever is still to run.
                send(orders.map_err(|error| Status::unavailable(format!("{error:#}")))?).await?;
            }
        }
        dispatch = tokio::select! {
            answer = answers.next() => answer.dispatch()?,
            Ok(()) = membership.changed() => {
                let masters = addresses(&mut membership);
                let orders = Orders { epoch, term, masters, ..Orders::default() };
                Dispatch { orders, blobs: Vec::new() }
            }
        };
    }
}

async fn read_in_turn(filled: &mut FilledOrders) -> Option<anyhow::Result<Orders>> {
    if filled.is_over() {
        return None;
    }
    let _turn = READERS.acquire().await;
    block_in_place(|| filled.next())
}

/// With every save that the core thread has asked for so far.
pub(crate) async fn records(replica: &Mailbox<Letter>) -> Result<Records, Status> {
    let (asker, records) = oneshot::channel();
    replica.post(Letter::View(asker));
    records.await.map_err(|_| Status::unavailable("this master is stopping"))
}
