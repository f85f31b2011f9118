//! One attempt's file: two pages of fixed slots, and then its `Start`.
//!
//! The slots are written with the start, so filling one needs no new space. Each has one writer,
//! and lies within a page, so a killed writer leaves it either empty or whole.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use muster_messages::{AttemptResult, Cause, Message, Start};
use muster_model::Size;

use crate::platform::ProcessId;
use crate::supervisor::milliseconds;

/// Bytes that hold a two-byte length and then a value. A length of zero means that there is none.
struct Slot {
    offset: u64,
    size: usize,
}

/// A single byte, so that it can be read while it is written.
const KILL_OFFSET: u64 = 0;
const BEGUN_OFFSET: u64 = 1;
const SUSPENDED_OFFSET: u64 = 2;
const STOPPED_OFFSET: u64 = 3;
const MEMORY_OFFSET: u64 = 8;
const FIRST_PROCESS: Slot = Slot { offset: 16, size: 40 };
const CPU_OFFSET: u64 = 56;
const RESULT: Slot = Slot { offset: 64, size: 4032 };
const CGROUP: Slot = Slot { offset: 4096, size: 4096 };
const START_OFFSET: usize = 8192;

/// An open record.
pub struct Record(File);

impl Record {
    pub(super) fn create(path: &Path, start: &Start) -> io::Result<Self> {
        let mut file =
            File::options().read(true).write(true).create_new(true).mode(0o600).open(path)?;
        let mut bytes = vec![0; START_OFFSET];
        start.encode(&mut bytes)?;
        file.write_all(&bytes)?;
        Ok(Self(file))
    }

    pub(super) fn open(path: &Path) -> io::Result<Self> {
        File::options().read(true).write(true).open(path).map(Self)
    }

    /// Waits until no other supervisor has this record open and locked.
    pub fn lock(&self) -> io::Result<()> {
        self.0.lock()
    }

    pub fn start(&self) -> io::Result<Start> {
        let (mut file, mut bytes) = (&self.0, Vec::new());
        file.seek(SeekFrom::Start(START_OFFSET as u64))?;
        file.read_to_end(&mut bytes)?;
        Ok(Start::decode(bytes.as_slice())?)
    }

    /// Why the attempt is to be killed, if it is.
    pub fn kill(&self) -> io::Result<Option<Cause>> {
        let [byte] = self.read_at(KILL_OFFSET)?;
        Ok(Cause::try_from(i32::from(byte)).ok().filter(|cause| *cause != Cause::Unspecified))
    }

    pub fn set_kill(&self, cause: Cause) -> io::Result<()> {
        self.0.write_all_at(&[cause as u8], KILL_OFFSET)
    }

    /// Whether the job may have had a process. If so it is never launched again.
    pub fn is_begun(&self) -> io::Result<bool> {
        Ok(self.read_at(BEGUN_OFFSET)? != [0])
    }

    pub fn set_begun(&self) -> io::Result<()> {
        self.0.write_all_at(&[1], BEGUN_OFFSET)
    }

    /// Whether the attempt is to be suspended.
    pub fn is_suspended(&self) -> io::Result<bool> {
        Ok(self.read_at(SUSPENDED_OFFSET)? != [0])
    }

    pub fn set_suspended(&self, is_suspended: bool) -> io::Result<()> {
        self.0.write_all_at(&[is_suspended.into()], SUSPENDED_OFFSET)
    }

    /// Whether the supervisor has carried the suspension out.
    pub fn is_stopped(&self) -> io::Result<bool> {
        Ok(self.read_at(STOPPED_OFFSET)? != [0])
    }

    pub fn set_stopped(&self, is_stopped: bool) -> io::Result<()> {
        self.0.write_all_at(&[is_stopped.into()], STOPPED_OFFSET)
    }

    /// What the job has used so far.
    pub fn cpu_time(&self) -> io::Result<Duration> {
        self.read_at(CPU_OFFSET).map(u64::from_le_bytes).map(Duration::from_millis)
    }

    pub fn set_cpu_time(&self, time: Duration) -> io::Result<()> {
        self.0.write_all_at(&milliseconds(time).to_le_bytes(), CPU_OFFSET)
    }

    /// The lesser of the job's reserved and used memory.
    pub fn reserved_memory_in_use(&self) -> io::Result<Size> {
        self.read_at(MEMORY_OFFSET).map(u64::from_le_bytes).map(Size)
    }

    pub fn set_reserved_memory_in_use(&self, size: Size) -> io::Result<()> {
        self.0.write_all_at(&size.0.to_le_bytes(), MEMORY_OFFSET)
    }

    pub fn first_process(&self) -> io::Result<Option<ProcessId>> {
        self.read_message(FIRST_PROCESS)
    }

    pub fn set_first_process(&self, process: ProcessId) -> io::Result<()> {
        self.write(FIRST_PROCESS, &process.encode_to_vec())
    }

    /// It is stored because a later daemon may run in another cgroup.
    pub fn cgroup(&self) -> io::Result<Option<PathBuf>> {
        Ok(self.read(CGROUP)?.map(|bytes| OsString::from_vec(bytes).into()))
    }

    pub fn set_cgroup(&self, path: &Path) -> io::Result<()> {
        self.write(CGROUP, path.as_os_str().as_bytes())
    }

    pub fn result(&self) -> io::Result<Option<AttemptResult>> {
        self.read_message(RESULT)
    }

    pub fn set_result(&self, result: &AttemptResult) -> io::Result<()> {
        self.write(RESULT, &result.encode_to_vec())
    }

    fn read_message<M: Message + Default>(&self, slot: Slot) -> io::Result<Option<M>> {
        Ok(self.read(slot)?.map(|bytes| M::decode(bytes.as_slice())).transpose()?)
    }

    fn read(&self, slot: Slot) -> io::Result<Option<Vec<u8>>> {
        let mut value = vec![0; u16::from_le_bytes(self.read_at(slot.offset)?).into()];
        self.0.read_exact_at(&mut value, slot.offset + 2)?;
        Ok((!value.is_empty()).then_some(value))
    }

    fn write(&self, slot: Slot, value: &[u8]) -> io::Result<()> {
        if value.len() + 2 > slot.size {
            return Err(io::Error::other("a value is too long for its place in the record"));
        }
        self.0.write_all_at(&[&(value.len() as u16).to_le_bytes(), value].concat(), slot.offset)
    }

    fn read_at<const LENGTH: usize>(&self, offset: u64) -> io::Result<[u8; LENGTH]> {
        let mut bytes = [0; LENGTH];
        self.0.read_exact_at(&mut bytes, offset)?;
        Ok(bytes)
    }
}
