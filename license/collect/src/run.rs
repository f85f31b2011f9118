//! Runs a program within limits of time and output, and leaves nothing of it behind.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use subprocess::{Exec, ExecExt, ExitStatus, Job, JobExt, Redirection};

use crate::CollectError;
use crate::text::Answer;

/// About half a million checkouts.
pub(crate) const OUTPUT_MEBIBYTES: usize = 64;
const OUTPUT_BYTES: usize = OUTPUT_MEBIBYTES << 20;
/// A clock cannot count to just any limit.
const LONGEST_TIMEOUT: Duration = Duration::from_hours(24);

/// What a program did, that ended by itself.
pub(crate) struct Ran {
    pub status: ExitStatus,
    pub output: Vec<u8>,
    pub complaint: Vec<u8>,
}

impl Ran {
    /// How it ended, with its last words.
    pub fn failure(&self) -> CollectError {
        let said = [&self.complaint, &self.output].map(|bytes| Answer::new(bytes).last_words());
        CollectError::Failed(match said.iter().flatten().next() {
            Some(words) => format!("{}, {words}", self.status),
            None => self.status.to_string(),
        })
    }
}

/// Runs `command`, which messages call `name`, in a process group of its own.
pub(crate) fn run(command: Exec, name: &str, timeout: Duration) -> Result<Ran, CollectError> {
    match supervise(command, timeout.min(LONGEST_TIMEOUT)) {
        Ok(ran) if ran.status.signal().is_some() => Err(ran.failure()),
        Ok(ran) => Ok(ran),
        Err(error) => Err(match error.kind() {
            io::ErrorKind::TimedOut => CollectError::TimedOut(timeout),
            io::ErrorKind::FileTooLarge => CollectError::TooLong,
            _ => CollectError::CannotRun { program: name.into(), cause: error.to_string() },
        }),
    }
}

fn supervise(command: Exec, timeout: Duration) -> io::Result<Ran> {
    let command = command.setpgid().stdin(Redirection::Null);
    let mut job = command.stdout(Redirection::Pipe).stderr(Redirection::Pipe).start()?;
    // Without a warden the poll is as good, and only a crash could leave it behind.
    let warden = start_warden(&job);
    let ran = gather(&mut job, timeout);
    if ran.is_err() {
        // Dropping the job reaps it.
        job.send_signal_group(Signal::SIGKILL as i32).ok();
    }
    // Waiting closes its input first.
    warden.and_then(|mut warden| warden.wait()).ok();
    ran
}

/// A member of the job's group that kills the group when its input closes. So a poll that hangs
/// does not outlive a master that is killed.
fn start_warden(job: &Job) -> io::Result<Child> {
    let mut warden = Command::new("/bin/sh");
    warden.args(["-c", "read -r line; kill -s KILL 0"]).process_group(job.pid().cast_signed());
    warden.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}

fn gather(job: &mut Job, timeout: Duration) -> io::Result<Ran> {
    let start = Instant::now();
    let (output, complaint) =
        job.communicate()?.limit_time(timeout).limit_size(OUTPUT_BYTES).read()?;
    if output.len() + complaint.len() >= OUTPUT_BYTES {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let status = job.wait_timeout(timeout.saturating_sub(start.elapsed()))?;
    Ok(Ran { status: status.ok_or(io::ErrorKind::TimedOut)?, output, complaint })
}
