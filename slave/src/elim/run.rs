//! The daemon's hold on one run of an ELIM: its keeper, and its output.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use bstr::ByteSlice;
use muster_messages::{Sampling, SiteValue};
use muster_transport::local;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::time::{Instant, sleep, sleep_until};

use super::records::Parser;
use super::{KEEPER_VERB, Rules};
use crate::platform::{self, Pid};

/// The exit code with which an ELIM says that it has nothing to do on this host.
pub const ABORT_VALUE: i32 = 97;

/// Each read is followed by the pause, so a program that floods just waits for its pipe.
const READ_BYTES: usize = 8 << 10;
const READ_PAUSE: Duration = Duration::from_millis(100);
/// The most that a pipe holds, unless a program enlarges it.
const PIPE_BYTES: u64 = 64 << 10;
/// How much of the end of its standard error is logged when it fails.
const COMPLAINT_BYTES: usize = 400;

/// How a run ended.
pub enum End {
    /// It was no longer wanted.
    Dismissed,
    Aborted,
    /// The words follow "an ELIM".
    Failed(String),
}

/// Why there is no more to read.
enum Stop {
    Exited,
    Fault(String),
}

pub struct Run {
    keeper: Child,
    /// It reads as ended once the keeper has gone. Closing it stops the keeper.
    socket: UnixStream,
    output: Stream,
    errors: Stream,
    parser: Parser,
    complaint: Vec<u8>,
    block_time: Duration,
    /// When the unfinished record, if there is one, last grew.
    progressed: Instant,
    stop: Option<Stop>,
}

/// A pipe from the program. `None` once it has ended.
struct Stream(Option<pipe::Receiver>);

impl Run {
    pub fn start(program: &Path, rules: &Rules, sampling: &Sampling) -> io::Result<Self> {
        let (mut socket, far_end) = std::os::unix::net::UnixStream::pair()?;
        local::write(&mut socket, &rules.settings)?;
        socket.set_nonblocking(true)?;
        let socket = UnixStream::from_std(socket)?;
        let ((stdout, output), (stderr, errors)) = (pipe::pipe()?, pipe::pipe()?);
        let keeper = keeper_command(program, rules, sampling)
            .stdin(OwnedFd::from(far_end))
            .stdout(stdout.into_blocking_fd()?)
            .stderr(stderr.into_blocking_fd()?)
            .spawn()?;
        Ok(Self {
            keeper,
            socket,
            output: Stream(Some(output)),
            errors: Stream(Some(errors)),
            parser: Parser::default(),
            complaint: Vec::new(),
            block_time: rules.block_time,
            progressed: Instant::now(),
            stop: None,
        })
    }

    /// The values of the next whole records, perhaps none. `None` once the run should be ended.
    pub async fn next_values(&mut self) -> Option<Vec<SiteValue>> {
        if self.stop.is_some() {
            return None;
        }
        sleep(READ_PAUSE).await;
        let (is_unfinished, mut nothing) = (self.parser.unfinished_bytes() > 0, [0]);
        let has_exited = tokio::select! {
            biased;
            _ = self.socket.read(&mut nothing) => true,
            () = self.output.readable() => false,
            () = self.errors.readable() => false,
            () = sleep_until(self.progressed + self.block_time), if is_unfinished => false,
        };
        let [output, errors] = [&mut self.output, &mut self.errors]
            .map(|stream| if has_exited { stream.take_rest() } else { stream.take_some() });
        self.complaint.extend(errors);
        self.complaint.drain(..self.complaint.len().saturating_sub(COMPLAINT_BYTES));
        let (values, fault) = self.parse(&output);
        self.stop = fault.map(Stop::Fault).or(has_exited.then_some(Stop::Exited));
        Some(values)
    }

    /// Returns the values, and what is wrong with the output if anything is.
    fn parse(&mut self, output: &[u8]) -> (Vec<SiteValue>, Option<String>) {
        let mut values = Vec::new();
        if let Err(garbage) = self.parser.feed(output, &mut values) {
            return (values, Some(format!("wrote garbage: {garbage}")));
        }
        if !output.trim_ascii().is_empty() {
            self.progressed = Instant::now();
        } else if self.parser.unfinished_bytes() > 0 && self.progressed.elapsed() >= self.block_time
        {
            let seconds = self.block_time.as_secs();
            return (values, Some(format!("left half a record for {seconds} s")));
        }
        (values, None)
    }

    /// Stops the program if it still runs, and waits until its processes are gone.
    pub async fn end(mut self) -> io::Result<End> {
        let _ = self.socket.shutdown().await;
        let _ = self.socket.read(&mut [0]).await;
        // If the keeper was killed, its group holds the children that stayed in it.
        platform::kill_group(Pid::from_raw(self.keeper.id().cast_signed()));
        let status = self.keeper.wait()?;
        let problem = match self.stop {
            None => return Ok(End::Dismissed),
            Some(_) if status.code() == Some(ABORT_VALUE) => return Ok(End::Aborted),
            Some(Stop::Exited) => format!("ended with {status}"),
            Some(Stop::Fault(fault)) => fault,
        };
        Ok(End::Failed(match self.complaint.trim_ascii() {
            b"" => problem,
            complaint => format!("{problem}, and last said {:?}", complaint.as_bstr()),
        }))
    }
}

impl Stream {
    async fn readable(&self) {
        match &self.0 {
            // The read that follows finds any error too.
            Some(pipe) => drop(pipe.readable().await),
            None => std::future::pending().await,
        }
    }

    fn take_some(&mut self) -> Vec<u8> {
        let mut bytes = [0; READ_BYTES];
        match self.0.as_ref().map(|pipe| pipe.try_read(&mut bytes)) {
            Some(Ok(length @ 1..)) => return bytes[..length].into(),
            Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => {}
            _ => self.0 = None,
        }
        Vec::new()
    }

    /// Goes past the runtime, which may not have heard yet of the program's last words.
    fn take_rest(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        if let Some(Ok(pipe)) = self.0.take().map(pipe::Receiver::into_nonblocking_fd) {
            // What came before an error is kept.
            let _ = File::from(pipe).take(PIPE_BYTES).read_to_end(&mut bytes);
        }
        bytes
    }
}

fn keeper_command(program: &Path, rules: &Rules, sampling: &Sampling) -> Command {
    let mut command = platform::own_program();
    command.arg(KEEPER_VERB).arg(program).current_dir("/");
    command.env("LSF_RESOURCES", sampling.resources.join(" "));
    command.env("ELIM_ABORT_VALUE", ABORT_VALUE.to_string());
    command.env("LSF_ENVDIR", OsStr::from_bytes(&rules.settings.envdir));
    command.env("LSF_SERVERDIR", &rules.directory);
    match sampling.is_master {
        true => command.env("LSF_MASTER", "Y"),
        false => command.env_remove("LSF_MASTER"),
    };
    command
}
