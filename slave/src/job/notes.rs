//! What a job's children tell its supervisor.

use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixDatagram;
use std::{fmt, io};

use muster_messages::{Fault, Message};

use super::Outputs;

/// Room for a few of the longest paths.
const LONGEST_NOTE_BYTES: usize = 32 << 10;
/// It fits in a record's result, beside a launch.
const LONGEST_FAILURE_BYTES: usize = 1000;

/// Each note adds to those before.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Notes {
    /// Why the job could not be started.
    #[prost(string, optional, tag = 1)]
    pub failure: Option<String>,
    #[prost(enumeration = "Fault", tag = 2)]
    pub fault: i32,
    /// Empty until the first process has become the user.
    #[prost(bytes, tag = 3)]
    pub home: Vec<u8>,
    #[prost(bytes, tag = 4)]
    pub directory: Vec<u8>,
    /// Whether it has given up, since it could not enter that.
    #[prost(bool, tag = 5)]
    pub lacks_directory: bool,
    #[prost(message, optional, tag = 6)]
    pub outputs: Option<Outputs>,
    #[prost(bool, tag = 7)]
    pub has_eexec: bool,
    #[prost(bool, tag = 8)]
    pub has_pre_exec_begun: bool,
    /// That of the pre-execution command that failed.
    #[prost(uint32, optional, tag = 9)]
    pub pre_exec_code: Option<u32>,
    #[prost(bool, tag = 10)]
    pub has_command_begun: bool,
    /// Once the output is delivered: the file that still holds some, or nothing.
    #[prost(bytes, optional, tag = 11)]
    pub kept: Option<Vec<u8>>,
}

/// The context of an error that is not the job's own fault.
#[derive(Debug)]
pub struct Blame(pub Fault, pub String);

impl fmt::Display for Blame {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.1)
    }
}

impl Notes {
    /// That the job could not be started.
    pub fn failed(fault: Fault, problem: &str) -> Self {
        let problem = &problem[..problem.floor_char_boundary(LONGEST_FAILURE_BYTES)];
        Self { failure: Some(problem.into()), fault: fault.into(), ..Self::default() }
    }

    pub(super) fn of_error(error: &anyhow::Error) -> Self {
        let fault = error.downcast_ref::<Blame>().map_or(Fault::Unspecified, |blame| blame.0);
        let cause = error.downcast_ref().filter(|_| fault == Fault::Host);
        Self::failed(cause.map_or(fault, host_fault), &format!("{error:#}"))
    }
}

/// What it says of the host that it could not make a job's files. A full disk passes.
pub fn host_fault(error: &io::Error) -> Fault {
    if error.kind() == io::ErrorKind::StorageFull { Fault::Passing } else { Fault::Host }
}

/// The supervisor's end. Unlike a pipe, a socket cannot be opened again by naming it in /proc as an
/// output file.
pub struct Notebook {
    socket: UnixDatagram,
    pub(super) pen: Pen,
    pub notes: Notes,
}

/// The children's end.
pub struct Pen(UnixDatagram);

impl Notebook {
    pub fn new() -> io::Result<Self> {
        let (socket, far_end) = UnixDatagram::pair()?;
        socket.set_nonblocking(true)?;
        Ok(Self { socket, pen: Pen(far_end), notes: Notes::default() })
    }

    /// Takes in the notes that are waiting. Returns whether there was any, even an empty one.
    pub fn read(&mut self) -> bool {
        let (mut bytes, mut has_read) = ([0; LONGEST_NOTE_BYTES], false);
        while let Ok(length) = self.socket.recv(&mut bytes) {
            // One that was cut short names a path that is too long to be used.
            let _ = self.notes.merge(&bytes[..length]);
            has_read = true;
        }
        has_read
    }
}

impl Pen {
    pub fn tell(&self, notes: Notes) {
        // If the supervisor has gone there is nobody to tell.
        let _ = self.0.send(&notes.encode_to_vec());
    }
}

impl AsFd for Notebook {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl AsFd for Pen {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
