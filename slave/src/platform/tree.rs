//! What `/proc` says of processes.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::time::Duration;

use bstr::ByteSlice;
use muster_model::Size;
use procfs::process::{Process, all_processes};

use super::Pid;

/// Names one process for the whole of a boot, although pids are used again.
#[derive(Clone, Copy, PartialEq, Eq, prost::Message)]
pub struct ProcessId {
    #[prost(int32, tag = 1)]
    pid: i32,
    #[prost(uint64, tag = 2)]
    start_ticks: u64,
}

impl ProcessId {
    pub fn own() -> procfs::ProcResult<Self> {
        let stat = Process::myself()?.stat()?;
        Ok(Self { pid: stat.pid, start_ticks: stat.starttime })
    }

    /// Its pid, if it still runs.
    pub(super) fn living(self) -> Option<Pid> {
        let stat = Process::new(self.pid).ok()?.stat().ok()?;
        (stat.starttime == self.start_ticks && stat.state != 'Z').then(|| Pid::from_raw(self.pid))
    }
}

pub(super) fn descendants(ancestor: Pid) -> BTreeSet<Pid> {
    let (mut found, mut unvisited) = (BTreeSet::new(), vec![ancestor]);
    while let Some(parent) = unvisited.pop() {
        unvisited.extend(children(parent).filter(|child| found.insert(*child)));
    }
    found
}

/// The CPU time of the descendants, and of all that they have reaped. A parent is read before its
/// children, so one that is reaped meanwhile is missed, and not counted twice.
pub(super) fn cpu_time_below(ancestor: Pid) -> Duration {
    let (mut found, mut unvisited, mut ticks) = (BTreeSet::new(), vec![ancestor], 0);
    while let Some(parent) = unvisited.pop() {
        for child in children(parent).filter(|child| found.insert(*child)) {
            ticks += cpu_ticks(child).unwrap_or(0);
            unvisited.push(child);
        }
    }
    Duration::from_millis(ticks * 1000 / procfs::ticks_per_second())
}

fn cpu_ticks(process: Pid) -> Option<u64> {
    let stat = Process::new(process.as_raw()).ok()?.stat().ok()?;
    Some(stat.utime + stat.stime + (stat.cutime + stat.cstime).unsigned_abs())
}

fn children(parent: Pid) -> impl Iterator<Item = Pid> {
    let threads = Process::new(parent.as_raw()).and_then(|process| process.tasks());
    let lists = threads.into_iter().flatten().flatten().filter_map(|thread| thread.children().ok());
    lists.flatten().map(|child| Pid::from_raw(child.cast_signed()))
}

/// Every process that was started with `name` set to `value`.
pub(super) fn with_variable(name: &str, value: &OsStr) -> impl Iterator<Item = Pid> {
    let has_it = move |process: &Process| {
        let environment = process.environ().unwrap_or_default();
        environment.get(OsStr::new(name)).is_some_and(|found| found == value)
    };
    let processes = all_processes().into_iter().flatten().flatten();
    processes.filter(has_it).map(|process| Pid::from_raw(process.pid))
}

/// A process's resident memory that no file backs. Pages that it shares count in full.
pub(super) fn resident_memory(process: Pid) -> Option<Size> {
    kilobytes(process, "status", ["RssAnon:", "RssShmem:"])
}

/// The same with shared pages divided among their users. The kernel walks every page for this.
pub(super) fn proportional_memory(process: Pid) -> Option<Size> {
    kilobytes(process, "smaps_rollup", ["Pss_Anon:", "Pss_Shmem:"])
}

fn kilobytes(process: Pid, file: &str, keys: [&str; 2]) -> Option<Size> {
    sum_of_fields(Path::new(&format!("/proc/{process}/{file}")), keys).map(|sum| Size(sum << 10))
}

/// Adds up the lines `KEY NUMBER` of a kernel file, which is not UTF-8 if a process's name is not.
pub(super) fn sum_of_fields(path: &Path, keys: [&str; 2]) -> Option<u64> {
    let text = fs::read(path).ok()?;
    let field = |key: &str| {
        let mut lines = text.lines().map(|line| line.fields_with(char::is_whitespace));
        let number = lines.find_map(|mut words| {
            words.next().filter(|word| *word == key.as_bytes()).and(words.next())
        })?;
        number.to_str().ok()?.parse::<u64>().ok()
    };
    keys.into_iter().map(field).sum()
}
