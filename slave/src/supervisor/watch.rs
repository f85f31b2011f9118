//! Watches a job from its launch until its last process is gone.

use std::io;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use muster_messages::attempt_result::Ending;
use muster_messages::{AttemptResult, Cause, Usage};
use muster_model::{Size, StartNumber};

use super::escalation::Escalation;
use super::launch_failure;
use crate::job::{Job, Spawned};
use crate::platform::{self, Containment, ExitCode, Inbox, Message, Pid, Reaped, Signal, Wakeups};
use crate::spool::Record;

/// Memory is sampled often at first, so that short jobs are seen too, and then at the longest pause.
const SHORTEST_SAMPLE_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_SAMPLE_PAUSE: Duration = Duration::from_secs(1);
/// How long a hung home directory may hold up a result.
const TIDYING_PATIENCE: Duration = Duration::from_secs(5);

pub struct Watch<'a> {
    job: &'a Job<'a>,
    record: &'a Record,
    inbox: &'a Inbox,
    containment: &'a Containment,
    wakeups: Wakeups,
    launched: Instant,
    escalation: Escalation,
    exit_code: Option<ExitCode>,
    last_signal_number: u32,
    next_sample: Duration,
    peak_memory: Size,
}

impl<'a> Watch<'a> {
    pub fn new(
        job: &'a Job,
        record: &'a Record,
        inbox: &'a Inbox,
        containment: &'a Containment,
    ) -> io::Result<Self> {
        let run_limit = job.start.run_limit_seconds.map(Duration::from_secs);
        let interval = Duration::from_secs(job.start.terminate_interval_seconds);
        Ok(Self {
            job,
            record,
            inbox,
            containment,
            wakeups: Wakeups::new()?,
            launched: Instant::now(),
            escalation: Escalation::new(run_limit, interval),
            exit_code: None,
            last_signal_number: 0,
            next_sample: SHORTEST_SAMPLE_PAUSE,
            peak_memory: Size::ZERO,
        })
    }

    pub fn until_end(mut self, spawned: Spawned) -> io::Result<AttemptResult> {
        while self.reap(spawned.pid) {
            let first = self.exit_code.is_none().then_some(spawned.pid);
            self.obey(first)?;
            self.sample_memory();
            self.escalate(first);
            let due = self.escalation.due().min(self.next_sample);
            self.wakeups.wait(self.inbox.as_fd(), due.saturating_sub(self.launched.elapsed()))?;
        }
        let usage = self.usage()?;
        let notes = spawned.notes()?;
        if notes.keeps_output {
            super::warn_of(self.tidy());
        }
        let start = self.job.start.number;
        let cause = self.escalation.cause().into();
        let ending = self.exit_code.map(|code| Ending::ExitCode(code.0));
        Ok(match notes.failure {
            Some(problem) => {
                AttemptResult { cause, ..launch_failure(StartNumber(start), &problem) }
            }
            None => AttemptResult { start, ending, cause, usage: Some(usage) },
        })
    }

    /// Returns whether any process is left.
    fn reap(&mut self, first: Pid) -> bool {
        loop {
            match platform::reap() {
                Reaped::Child(pid, code) if pid == first && self.exit_code.is_none() => {
                    self.exit_code = Some(code);
                    self.escalation.on_first_exit(self.launched.elapsed());
                }
                Reaped::Child(..) => {}
                Reaped::AllRunning => return true,
                Reaped::NoChildren => return false,
            }
        }
    }

    fn obey(&mut self, first: Option<Pid>) -> io::Result<()> {
        while let Some(message) = self.inbox.receive() {
            if let Message::Signal(number, signal) = message
                && number > self.last_signal_number
            {
                self.last_signal_number = number;
                self.containment.signal(signal, first);
            }
        }
        if let Some(cause) = self.record.kill()? {
            self.escalation.end(self.launched.elapsed(), cause);
        }
        Ok(())
    }

    fn sample_memory(&mut self) {
        let (now, start) = (self.launched.elapsed(), self.job.start);
        if now < self.next_sample {
            return;
        }
        let limit = start.memory_limit_bytes.filter(|_| start.memory_limit_kills).map(Size);
        let used = self.containment.memory(limit);
        if limit.is_some_and(|limit| used > limit) {
            self.escalation.end(now, Cause::MemoryLimit);
        }
        self.peak_memory = self.peak_memory.max(used);
        self.next_sample = self.launched.elapsed() + now.min(LONGEST_SAMPLE_PAUSE);
        if start.reserved_memory_bytes > 0 {
            // A stale figure is no reason to abandon the job.
            let _ =
                self.record.set_reserved_memory_in_use(used.min(Size(start.reserved_memory_bytes)));
        }
    }

    fn escalate(&mut self, first: Option<Pid>) {
        if let Some(signal) = self.escalation.take_due(self.launched.elapsed()) {
            self.containment.signal(signal, first);
            // A stopped process acts on no signal but KILL.
            self.containment.signal(Signal::SIGCONT, first);
        }
    }

    fn usage(&self) -> io::Result<Usage> {
        let milliseconds = |length: Duration| length.as_millis().try_into().unwrap_or(u64::MAX);
        let (cpu_time, largest_process) = platform::children_usage()?;
        Ok(Usage {
            run_milliseconds: milliseconds(self.launched.elapsed()),
            cpu_milliseconds: milliseconds(cpu_time),
            peak_memory_bytes: self.peak_memory.max(largest_process).0,
        })
    }

    fn tidy(&self) -> io::Result<()> {
        let (child, began) = (self.job.spawn_tidying()?, Instant::now());
        while let Reaped::AllRunning = platform::reap() {
            let Some(time_left) = TIDYING_PATIENCE.checked_sub(began.elapsed()) else {
                platform::kill(child);
                return Err(io::ErrorKind::TimedOut.into());
            };
            while self.inbox.receive().is_some() {}
            self.wakeups.wait(self.inbox.as_fd(), time_left)?;
        }
        Ok(())
    }
}
