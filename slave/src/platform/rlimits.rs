//! The limits that the kernel puts on each process, and the CPUs on which it may run.
#![expect(unsafe_code, reason = "a hook before `exec` has no safe interface")]

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
pub use nix::sys::resource::{RLIM_INFINITY as UNLIMITED, Resource};
use nix::sys::resource::{getrlimit, setrlimit};

use super::Pid;

/// Raises the soft limit on open files to the hard one. Returns the old and the new.
pub fn raise_open_file_limit() -> io::Result<(u64, u64)> {
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, hard, hard)?;
    Ok((soft, hard))
}

pub fn limit_open_files(count: u64) -> io::Result<()> {
    set_soft_limit(Resource::RLIMIT_NOFILE, count)
}

/// Sets it as near to `value` as the hard limit allows.
pub fn set_soft_limit(resource: Resource, value: u64) -> io::Result<()> {
    let (_, hard) = getrlimit(resource)?;
    Ok(setrlimit(resource, value.min(hard), hard)?)
}

/// As [`set_soft_limit`], unless it is higher already.
pub fn raise_soft_limit(resource: Resource, value: u64) -> io::Result<()> {
    set_soft_limit(resource, getrlimit(resource)?.0.max(value))
}

/// Does nothing if it is that high already, or the caller may not raise it.
pub fn raise_hard_limit(resource: Resource, value: u64) {
    if let Ok((soft, hard)) = getrlimit(resource) {
        let _ = setrlimit(resource, soft, hard.max(value));
    }
}

/// Lowers these limits for good as `command` begins, so that they bind nothing before it.
pub fn limit_at_exec(command: &mut Command, limits: Vec<(Resource, u64)>) {
    let lower = move || {
        for (resource, value) in limits.iter().copied() {
            let value = value.min(getrlimit(resource)?.1);
            setrlimit(resource, value, value)?;
        }
        Ok(())
    };
    // SAFETY: the hook only makes system calls. It takes no lock and allocates nothing.
    unsafe { command.pre_exec(lower) };
}

/// The CPUs on which the caller may run, in order.
pub fn own_cpus() -> Vec<u32> {
    let allowed = sched_getaffinity(Pid::from_raw(0)).unwrap_or_default();
    (0..CpuSet::count())
        .filter(|cpu| allowed.is_set(*cpu) == Ok(true))
        .map(|it| it as u32)
        .collect()
}

/// Keeps the caller, and what it starts, on these CPUs.
pub fn bind_to_cpus(cpus: &[u32]) -> io::Result<()> {
    let mut set = CpuSet::new();
    cpus.iter().try_for_each(|cpu| set.set(*cpu as usize))?;
    Ok(sched_setaffinity(Pid::from_raw(0), &set)?)
}
