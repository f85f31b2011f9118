//! Where supervisors wait between attempts. A fresh one costs a short job as much as its own
//! processes do, in the fork and in the page faults that follow it.
//!
//! One that is free makes a pair of sockets, and sends one end in through the lobby's door. So if
//! it dies, or the launcher does, the other finds that socket closed.

use std::collections::VecDeque;
use std::io;
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use muster_model::StartNumber;

use crate::platform::{self, Inbox};

/// How long a supervisor waits for another attempt before it ends.
const PATIENCE: Duration = Duration::from_secs(5);
const MOST_WAITING: usize = 64;

/// The launcher's side.
pub struct Lobby {
    arrivals: UnixStream,
    pub door: Door,
    /// The latest is last. It goes first, so that those who are not needed run out of patience.
    waiting: VecDeque<UnixStream>,
}

/// The supervisors' side.
pub struct Door(UnixStream);

impl Lobby {
    pub fn new() -> io::Result<Self> {
        let (arrivals, door) = UnixStream::pair()?;
        arrivals.set_nonblocking(true)?;
        door.set_nonblocking(true)?;
        Ok(Self { arrivals, door: Door(door), waiting: VecDeque::new() })
    }

    /// Says whether a supervisor was there to take the attempt.
    pub fn offer(&mut self, number: StartNumber, inbox: &Inbox) -> bool {
        while let Ok([socket]) = platform::receive_files(&self.arrivals) {
            if self.waiting.len() == MOST_WAITING {
                self.waiting.pop_front();
            }
            self.waiting.push_back(OwnedFd::from(socket).into());
        }
        let mut waiting = std::iter::from_fn(|| self.waiting.pop_back());
        waiting.any(|socket| platform::send_attempt(&socket, number, inbox).is_ok())
    }
}

impl Door {
    /// `None` if no attempt comes in time.
    pub fn await_attempt(&self) -> Option<(StartNumber, Inbox)> {
        let (own, far_end) = UnixStream::pair().ok()?;
        platform::send_files(&self.0, &[far_end.as_fd()]).ok()?;
        drop(far_end);
        own.set_read_timeout(Some(PATIENCE)).ok()?;
        let last_look = |_| {
            // One may have been sent just as the time ran out. None can be after this.
            own.shutdown(Shutdown::Read)?;
            platform::receive_attempt(&own)
        };
        platform::receive_attempt(&own).or_else(last_look).ok()?
    }
}

impl AsFd for Door {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
