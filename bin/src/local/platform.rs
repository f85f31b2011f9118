//! Starts a process that outlives its caller, and tells when a process has ended.
#![expect(unsafe_code, reason = "a new session and bare descriptors have no safe interface")]

use std::os::fd::RawFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::{fs, io};

use nix::libc;
use nix::sys::signal::SigSet;
use nix::unistd::{Pid, setsid};

/// Starts `command` in a session of its own. It holds nothing of the caller's: no terminal, no
/// directory, and no pipe whose end someone awaits.
pub fn spawn_detached(command: &mut Command, log: fs::File) -> io::Result<Child> {
    for entry in fs::read_dir("/proc/self/fd")? {
        let descriptor = entry?.file_name().to_str().and_then(|name| name.parse::<RawFd>().ok());
        if let Some(descriptor @ 3..) = descriptor {
            // SAFETY: the flag changes nothing in this process, and the call takes no pointer.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
    command.current_dir("/").stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
    let detach = || Ok(setsid().and_then(|_| SigSet::empty().thread_set_mask())?);
    // SAFETY: both calls are async-signal-safe, and nothing is allocated.
    unsafe { command.pre_exec(detach) }.spawn()
}

/// Whether `process` has ended, even if nobody has reaped it.
pub fn has_ended(process: Pid) -> bool {
    let Ok(status) = fs::read_to_string(format!("/proc/{process}/status")) else { return true };
    // The first thread shows as a zombie while the others still hold the descriptors.
    status.contains("\nState:\tZ") && status.contains("\nThreads:\t1\n")
}
