//! Measures what a job uses, and leaves the figures in its record for the daemon.
//!
//! A figure that cannot be stored goes stale, which is no reason to abandon the job.

use std::io;
use std::time::Duration;

use muster_messages::{Start, Usage};
use muster_model::Size;

use super::milliseconds;
use crate::platform::{self, Containment};
use crate::spool::Record;

/// It takes a look at every process, and only fairshare wants it.
const CPU_SAMPLE_PAUSE: Duration = Duration::from_secs(3);

pub struct Consumption<'a> {
    record: &'a Record,
    containment: &'a Containment,
    reserved_memory: Size,
    peak_memory: Size,
    cpu_time: Duration,
    next_cpu_sample: Duration,
}

impl<'a> Consumption<'a> {
    pub fn new(start: &Start, record: &'a Record, containment: &'a Containment) -> Self {
        Self {
            record,
            containment,
            reserved_memory: Size(start.reserved_memory_bytes),
            peak_memory: Size::ZERO,
            cpu_time: Duration::ZERO,
            next_cpu_sample: CPU_SAMPLE_PAUSE,
        }
    }

    /// Returns the memory in use, which is exact if it is above `limit`.
    pub fn sample_memory(&mut self, limit: Option<Size>) -> Size {
        let used = self.containment.memory(limit);
        self.peak_memory = self.peak_memory.max(used);
        if self.reserved_memory > Size::ZERO {
            let _ = self.record.set_reserved_memory_in_use(used.min(self.reserved_memory));
        }
        used
    }

    /// Does nothing if the last sample is recent. `now` counts from the launch.
    pub fn sample_cpu(&mut self, now: Duration) {
        if now < self.next_cpu_sample {
            return;
        }
        self.next_cpu_sample = now + CPU_SAMPLE_PAUSE;
        let reaped = platform::children_usage().map_or(Duration::ZERO, |(cpu_time, _)| cpu_time);
        // A sample can miss a process that is ending.
        let cpu_time = reaped + self.containment.cpu_time();
        if cpu_time > self.cpu_time {
            self.cpu_time = cpu_time;
            let _ = self.record.set_cpu_time(cpu_time);
        }
    }

    /// Once every process is reaped.
    pub fn total(&self, run_time: Duration) -> io::Result<Usage> {
        let (cpu_time, largest_process) = platform::children_usage()?;
        Ok(Usage {
            run_milliseconds: milliseconds(run_time),
            cpu_milliseconds: milliseconds(self.cpu_time.max(cpu_time)),
            peak_memory_bytes: self.peak_memory.max(largest_process).0,
            ..Default::default()
        })
    }
}
