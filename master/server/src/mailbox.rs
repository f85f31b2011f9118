//! How tasks and threads hand work to a thread.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// The most letters from the network that wait for one thread, and the most in one batch.
const ROOM: usize = 4096;

type Envelope<Letter> = (Letter, Option<OwnedSemaphorePermit>);

/// The sending end. Letters to a thread that has ended are dropped, since the daemon is stopping.
pub(crate) struct Mailbox<Letter> {
    sender: mpsc::Sender<Envelope<Letter>>,
    room: Arc<Semaphore>,
}

/// The receiving end.
pub(crate) struct Inbox<Letter>(mpsc::Receiver<Envelope<Letter>>);

pub(crate) fn mailbox<Letter>() -> (Mailbox<Letter>, Inbox<Letter>) {
    let (sender, receiver) = mpsc::channel();
    (Mailbox { sender, room: Semaphore::new(ROOM).into() }, Inbox(receiver))
}

impl<Letter> Mailbox<Letter> {
    /// For letters whose number something else bounds. The two threads write to each other, so
    /// neither may wait for room.
    pub(crate) fn post(&self, letter: Letter) {
        let _ = self.sender.send((letter, None));
    }

    /// For letters from the network, whose senders are slowed while the thread is behind.
    pub(crate) async fn post_in_turn(&self, letter: Letter) {
        let _ = self.sender.send((letter, self.room.clone().acquire_owned().await.ok()));
    }
}

impl<Letter> Clone for Mailbox<Letter> {
    fn clone(&self) -> Self {
        Self { sender: self.sender.clone(), room: self.room.clone() }
    }
}

impl<Letter> Inbox<Letter> {
    /// The letters that are there, after waiting up to `patience` for the first.
    pub(crate) fn batch(&self, patience: Duration) -> Vec<Letter> {
        let first = self.0.recv_timeout(patience);
        first.into_iter().chain(self.0.try_iter()).take(ROOM).map(|(letter, _)| letter).collect()
    }
}
