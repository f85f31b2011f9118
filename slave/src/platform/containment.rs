//! Keeps track of all the processes of one job.
//!
//! The supervisor is a subreaper, so they are its descendants however they fork. A cgroup, where
//! there is one, counts their memory exactly and still holds them if the supervisor is killed.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io, thread};

use muster_model::Size;
use nix::sys::signal::{self, killpg};
use nix::unistd::{getpgid, getpgrp};

use super::cgroup::Cgroup;
use super::{Pid, ProcessId, Signal, kill, tree};

const KILL_PAUSE: Duration = Duration::from_millis(50);
/// A job that outruns this many walks is caught when it is next stopped.
const MOST_STOPPING_WALKS: usize = 16;

/// The processes below the calling supervisor or keeper.
pub struct Containment {
    cgroup: Option<Cgroup>,
}

impl Containment {
    /// Makes `cgroup`, and does without it if the kernel refuses.
    pub fn create(cgroup: Option<PathBuf>) -> Self {
        let create = |path: &PathBuf| {
            let created = fs::create_dir(path);
            created
                .inspect_err(|error| tracing::warn!(%error, ?path, "cannot make a cgroup"))
                .is_ok()
        };
        Self { cgroup: cgroup.filter(create).map(Cgroup) }
    }

    /// Called by the job's first process.
    pub fn enter(&self) {
        if let Some(Err(error)) = self.cgroup.as_ref().map(Cgroup::enter) {
            tracing::warn!(%error, "cannot enter a cgroup");
        }
    }

    /// Sends `signal` once to every process. `first` is the job's first process, until it is reaped.
    pub fn signal(&self, signal: Signal, first: Option<Pid>) {
        if let (Some(cgroup), Signal::SIGKILL) = (&self.cgroup, signal) {
            cgroup.kill();
        }
        // A signal to a group also reaches a child that is being forked just then.
        let mut groups = BTreeSet::new();
        for process in self.members().into_iter().chain(first).collect::<BTreeSet<_>>() {
            match getpgid(Some(process)) {
                Ok(group) if group != getpgrp() => drop(groups.insert(group)),
                _ => drop(signal::kill(process, signal)),
            }
        }
        for group in groups {
            let _ = killpg(group, signal);
        }
    }

    /// Stops every process, also those that are forked meanwhile.
    pub fn stop(&self, first: Option<Pid>) {
        self.signal(Signal::SIGSTOP, first);
        // A process may have left its group just then, so each is also stopped by itself.
        let mut stopped = BTreeSet::new();
        for _ in 0..MOST_STOPPING_WALKS {
            let mut fresh = self.members();
            fresh.retain(|process| stopped.insert(*process));
            if fresh.is_empty() {
                return;
            }
            for process in fresh {
                let _ = signal::kill(process, Signal::SIGSTOP);
            }
        }
    }

    /// The CPU time of the processes that the caller has not reaped, and of all that they have.
    pub fn cpu_time(&self) -> Duration {
        tree::cpu_time_below(Pid::this())
    }

    /// The job's resident memory without page cache. The figure is exact if it is above `limit`;
    /// below, pages that several processes share may count more than once.
    pub fn memory(&self, limit: Option<Size>) -> Size {
        let entered = self.cgroup.as_ref().filter(|cgroup| !cgroup.members().is_empty());
        if let Some(counted) = entered.and_then(Cgroup::memory) {
            return counted;
        }
        let members = self.members();
        let rough: Size = members.iter().copied().filter_map(tree::resident_memory).sum();
        if limit.is_none_or(|limit| rough <= limit) {
            return rough;
        }
        let exact =
            |member| tree::proportional_memory(member).or_else(|| tree::resident_memory(member));
        members.into_iter().filter_map(exact).sum()
    }

    /// Removes what was made, once the processes are gone.
    pub fn remove(&self) -> io::Result<()> {
        self.cgroup.as_ref().map_or(Ok(()), Cgroup::remove)
    }

    fn members(&self) -> BTreeSet<Pid> {
        let mut members = tree::descendants(Pid::this());
        members.extend(self.cgroup.iter().flat_map(Cgroup::members));
        members
    }
}

/// Kills what is left of a job whose supervisor died, waits until it is gone, and removes its cgroup.
///
/// Outside a cgroup its processes are known by descent from `first`, or by a `variable` that only
/// this job was given.
pub fn kill_abandoned(
    cgroup: Option<PathBuf>,
    first: Option<ProcessId>,
    variable: (&str, &OsStr),
) -> io::Result<()> {
    let cgroup = cgroup.map(Cgroup);
    loop {
        let mut left: BTreeSet<_> = tree::with_variable(variable.0, variable.1).collect();
        left.extend(first.and_then(ProcessId::living));
        left.extend(left.clone().into_iter().flat_map(tree::descendants));
        left.extend(cgroup.iter().flat_map(Cgroup::members));
        if left.is_empty() {
            return cgroup.as_ref().map_or(Ok(()), Cgroup::remove);
        }
        cgroup.iter().for_each(Cgroup::kill);
        left.into_iter().for_each(kill);
        thread::sleep(KILL_PAUSE);
    }
}
