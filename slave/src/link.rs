//! Keeps a stream open to the leader.

use std::time::Duration;

use muster_messages::{Hello, Orders, Report};
use muster_transport::{Error, LeaderClient, Session};
use tokio::sync::{mpsc, oneshot};

/// Keeps a leader that drops each new stream from being dialled in a tight loop.
const REDIAL_PAUSE: Duration = Duration::from_millis(50);

/// What the link tells the daemon, in the order in which it happened.
pub enum LinkEvent {
    /// A master is being dialled, and needs a hello.
    Dialling(oneshot::Sender<Hello>),
    /// The stream is open. Dropping the sender closes it.
    Connected(mpsc::UnboundedSender<Report>),
    Orders(Orders),
    Disconnected,
}

/// Returns only when the cluster has shut this host out.
pub async fn maintain(client: LeaderClient, daemon: mpsc::Sender<LinkEvent>) -> Error {
    loop {
        match client.attend(|| hello(daemon.clone())).await {
            Ok(session) => carry(session, &client, &daemon).await,
            Err(error) => return error,
        }
        tell(&daemon, LinkEvent::Disconnected).await;
        tokio::time::sleep(REDIAL_PAUSE).await;
    }
}

async fn hello(daemon: mpsc::Sender<LinkEvent>) -> Hello {
    let (sender, hello) = oneshot::channel();
    tell(&daemon, LinkEvent::Dialling(sender)).await;
    match hello.await {
        Ok(hello) => hello,
        // The daemon is exiting, and an empty hello would tell the leader that all is lost.
        Err(_) => std::future::pending().await,
    }
}

async fn carry(mut session: Session, client: &LeaderClient, daemon: &mpsc::Sender<LinkEvent>) {
    let (sender, mut reports) = mpsc::unbounded_channel();
    tell(daemon, LinkEvent::Connected(sender)).await;
    loop {
        tokio::select! {
            report = reports.recv() => match report {
                Some(report) => session.send(report),
                None => return,
            },
            orders = session.next() => match orders {
                Some(orders) => {
                    client.learn_masters(&orders.masters);
                    tell(daemon, LinkEvent::Orders(orders)).await;
                }
                None => return,
            },
        }
    }
}

async fn tell(daemon: &mpsc::Sender<LinkEvent>, event: LinkEvent) {
    // This fails only while the daemon is exiting.
    let _ = daemon.send(event).await;
}
