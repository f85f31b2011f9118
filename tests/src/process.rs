//! The processes that a test starts or watches.

use std::fs::{self, File};
use std::io::{Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::wait_for;

/// What a command did.
#[derive(Debug, PartialEq, Eq)]
pub struct Ran {
    /// As in a shell, a death by signal gives 128 plus its number.
    pub code: i32,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

/// A command in the background. Dropping it kills it, with its children.
pub struct Running {
    line: String,
    child: Child,
    /// Files, since a full pipe would stall it.
    streams: [File; 2],
}

impl Ran {
    /// What a command is expected to do.
    pub fn new(code: i32, stdout: impl Into<String>, stderr: impl Into<String>) -> Self {
        Self { code, stdout: stdout.into(), stderr: stderr.into() }
    }

    /// LSF's way to fail: one line on standard error, and 255.
    pub fn refusal(line: impl AsRef<str>) -> Self {
        Self::new(255, "", format!("{}\n", line.as_ref()))
    }
}

impl Running {
    pub(crate) fn start(line: String, command: &mut Command) -> Self {
        let streams = [(); 2].map(|()| tempfile::tempfile().unwrap());
        let [stdout, stderr] = streams.each_ref().map(|file| file.try_clone().unwrap());
        command.stdin(Stdio::null()).stdout(stdout).stderr(stderr).process_group(0);
        Self { line, child: command.spawn().unwrap(), streams }
    }

    /// Its process, which also leads its process group.
    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().cast_signed())
    }

    /// Whether it has yet to end.
    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Waits for its end.
    #[track_caller]
    pub fn finish(mut self) -> Ran {
        let status = wait_for(&format!("`{}`", self.line), || self.child.try_wait().unwrap());
        let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap();
        let [stdout, stderr] = self.streams.each_mut().map(|file| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
            String::from_utf8_lossy(&bytes).into_owned()
        });
        Ran { code, stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.is_running() {
            let _ = killpg(self.pid(), Signal::SIGKILL);
            let _ = self.child.wait();
        }
    }
}

/// Whether `process` has ended, even if nobody has reaped it.
pub fn has_ended(process: Pid) -> bool {
    let Ok(status) = fs::read_to_string(format!("/proc/{process}/status")) else { return true };
    // The first thread shows as a zombie while the others still hold the descriptors.
    status.contains("\nState:\tZ") && status.contains("\nThreads:\t1\n")
}
