//! Watches a job from its launch until its last process is gone.

use std::io;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use muster_messages::attempt_result::Ending;
use muster_messages::{AttemptResult, Cause};
use muster_model::{Size, StartNumber};

use super::consumption::Consumption;
use super::escalation::Escalation;
use super::launch_failure;
use super::run_clock::RunClock;
use crate::job::{Job, Spawned};
use crate::platform::{self, Containment, ExitCode, Inbox, Message, Pid, Reaped, Signal, Wakeups};
use crate::spool::Record;

/// A job is sampled often at first, so that short jobs are seen too, and then at the longest pause.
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
    clock: RunClock,
    escalation: Escalation,
    exit_code: Option<ExitCode>,
    last_signal_number: u32,
    next_sample: Duration,
    consumption: Consumption<'a>,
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
            clock: RunClock::default(),
            escalation: Escalation::new(run_limit, interval),
            exit_code: None,
            last_signal_number: 0,
            next_sample: SHORTEST_SAMPLE_PAUSE,
            consumption: Consumption::new(job.start, record, containment),
        })
    }

    pub fn until_end(mut self, spawned: Spawned) -> io::Result<AttemptResult> {
        if spawned.is_stopped {
            self.clock.suspend(Duration::ZERO);
            let _ = self.record.set_stopped(true);
        }
        while self.reap(spawned.pid) {
            let first = self.exit_code.is_none().then_some(spawned.pid);
            self.obey(first)?;
            self.sample(first);
            self.escalate(first);
            self.follow_suspension(first)?;
            self.wakeups.wait(self.inbox.as_fd(), self.pause())?;
        }
        let usage = self.consumption.total(self.run_time())?;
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
            None => {
                AttemptResult { start, ending, cause, usage: Some(usage), ..Default::default() }
            }
        })
    }

    /// Returns whether any process is left.
    fn reap(&mut self, first: Pid) -> bool {
        loop {
            match platform::reap() {
                Reaped::Child(pid, code) if pid == first && self.exit_code.is_none() => {
                    self.exit_code = Some(code);
                    self.escalation.on_first_exit(self.run_time());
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
                // Only a control ends a suspension.
                if signal != Signal::SIGCONT || !self.clock.is_suspended() {
                    self.containment.signal(signal, first);
                }
            }
        }
        if let Some(cause) = self.record.kill()? {
            self.escalation.end(self.run_time(), cause);
        }
        Ok(())
    }

    fn sample(&mut self, first: Option<Pid>) {
        let (now, start) = (self.launched.elapsed(), self.job.start);
        if now < self.next_sample {
            return;
        }
        if self.clock.is_suspended() {
            // Anyone who may signal the job can continue it.
            self.containment.stop(first);
        }
        let limit = start.memory_limit_bytes.filter(|_| start.memory_limit_kills).map(Size);
        let used = self.consumption.sample_memory(limit);
        if limit.is_some_and(|limit| used > limit) {
            self.escalation.end(self.run_time(), Cause::MemoryLimit);
        }
        self.consumption.sample_cpu(now);
        self.next_sample = self.launched.elapsed() + now.min(LONGEST_SAMPLE_PAUSE);
    }

    fn escalate(&mut self, first: Option<Pid>) {
        if let Some(signal) = self.escalation.take_due(self.run_time()) {
            self.containment.signal(signal, first);
            // A stopped process acts on no signal but KILL.
            if !self.clock.is_suspended() {
                self.containment.signal(Signal::SIGCONT, first);
            }
        }
    }

    /// It comes after [`Self::escalate`], so that a job that is killed wakes to find the signal.
    fn follow_suspension(&mut self, first: Option<Pid>) -> io::Result<()> {
        let is_suspended = self.record.is_suspended()? && !self.escalation.is_ending();
        match (self.clock.is_suspended(), is_suspended) {
            (false, true) => {
                self.containment.stop(first);
                self.clock.suspend(self.launched.elapsed());
            }
            (true, false) => {
                self.clock.resume(self.launched.elapsed());
                self.containment.signal(Signal::SIGCONT, first);
            }
            _ => return Ok(()),
        }
        // Without this, a launch only waits a little longer.
        let _ = self.record.set_stopped(is_suspended);
        Ok(())
    }

    fn run_time(&self) -> Duration {
        self.clock.read(self.launched.elapsed())
    }

    /// Until time alone calls for something.
    fn pause(&self) -> Duration {
        let until_sample = self.next_sample.saturating_sub(self.launched.elapsed());
        match self.clock.is_suspended() {
            true => until_sample,
            false => until_sample.min(self.escalation.due().saturating_sub(self.run_time())),
        }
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
