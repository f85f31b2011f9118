//! How the job's first process gets its standard streams from the console.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;

use muster_messages::{Frame, frame};
use muster_transport::local;

use crate::platform;

/// A job that has its output, and has yet to ask for its input.
pub struct Joined {
    console: UnixStream,
    input: File,
}

/// Waits until `bsub` has attached, and returns standard output and error. A terminal becomes that
/// of the caller's session. What is shown is also written to `copies`. `None` if it has hung up.
pub fn join(socket: &Path, copies: [&File; 2]) -> io::Result<Option<(Joined, [File; 2])>> {
    let mut console = local::connect(socket)?;
    let traded = local::write(&mut console, &Frame::from(frame::Body::Join(frame::Join {})))
        .and_then(|()| platform::send_files(&console, &copies.map(AsFd::as_fd)))
        .and_then(|()| platform::receive_files(&console));
    let Ok([input, output, error]) = traded else { return Ok(None) };
    if rustix::termios::isatty(&input) {
        rustix::process::ioctl_tiocsctty(&input)?;
    }
    Ok(Some((Joined { console, input }, [output, error])))
}

impl Joined {
    /// Returns standard input. Until now `bsub` has kept what is for it, in case the job pends again.
    pub fn begin(mut self) -> File {
        // If the console has hung up, the job is about to be killed.
        let _ = self.console.write_all(&[0]).and_then(|()| self.console.read_exact(&mut [0]));
        self.input
    }
}
