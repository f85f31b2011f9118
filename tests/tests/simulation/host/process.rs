//! An attempt on its host. It takes time, checks its licences out, and obeys controls.

use muster_messages::attempt_result::Ending;
use muster_messages::{
    AttemptResult, AttemptUsage, Cause, Control, Launch, Sample, Start, SuspensionCause, Usage,
};

use crate::network::Moment;
use crate::packet::HostId;
use crate::surroundings::Surroundings;
use crate::users::{Feature, REQUEUE_CODE, Work};

/// That of a death by SIGINT.
const KILLED_CODE: u32 = 130;

pub struct Process {
    host: HostId,
    start: u64,
    pid: u32,
    work: Work,
    ending: (u32, Cause),
    /// As of `updated`.
    time_left: u64,
    updated: Moment,
    is_suspended: bool,
    /// For how much longer it runs before it checks out.
    checks_out_after: Option<u64>,
    stopped_for_recall: u32,
    pub result: Option<AttemptResult>,
}

impl Process {
    pub fn launch(host: HostId, start: &Start, around: &mut Surroundings) -> Self {
        let (work, pid, is_first) = around.witness.launched(host, start);
        let code = if work.fails_at_first && is_first { REQUEUE_CODE } else { work.exit_code };
        let random = &mut around.network.random;
        Self {
            host,
            start: start.number,
            pid,
            ending: (code, Cause::Unspecified),
            time_left: random.u64(work.milliseconds / 2..=work.milliseconds),
            updated: around.network.now,
            is_suspended: false,
            checks_out_after: (work.tokens(Feature::Served) > 0).then(|| random.u64(..2000)),
            stopped_for_recall: 0,
            result: None,
            work,
        }
    }

    pub fn due(&self) -> Moment {
        match self.result.is_some() || self.is_suspended {
            true => Moment::MAX,
            false => self.updated + self.time_left.min(self.checks_out_after.unwrap_or(u64::MAX)),
        }
    }

    /// Runs up to the present. Returns its result if that has ended it.
    pub fn run(&mut self, around: &mut Surroundings) -> Option<AttemptResult> {
        self.count_time(around.network.now);
        if self.due() > around.network.now {
            return None;
        }
        if self.time_left == 0 {
            return Some(self.end(around));
        }
        self.checks_out_after = None;
        let (user, count) = (self.work.user, self.work.tokens(Feature::Served));
        match around.licences.check_out(self.pid, user, self.host, count) {
            true => around.network.tally.note("checkout"),
            false => around.witness.denied(self.pid, &around.licences.holders()),
        }
        None
    }

    /// Says whether it has just stopped for a recall of its tokens.
    pub fn obey(&mut self, control: &Control, around: &mut Surroundings) -> bool {
        self.count_time(around.network.now);
        if self.result.is_some() || self.ending.1 == Cause::Killed {
            return false;
        }
        if control.kill {
            around.witness.killed(self.host, self.start);
            let patience = if control.forces { 0 } else { around.network.random.u64(..500) };
            (self.ending, self.time_left) = ((KILLED_CODE, Cause::Killed), patience);
            (self.is_suspended, self.checks_out_after) = (false, None);
            return false;
        }
        self.is_suspended = control.suspended;
        let is_recalled = control.suspended && control.recall > self.stopped_for_recall;
        if is_recalled {
            self.stop_for_recall(control, around);
        }
        is_recalled
    }

    /// A reboot ends it without a result.
    pub fn vanish(self, around: &mut Surroundings) {
        around.licences.check_in(self.pid);
        around.witness.vanished(self.host, self.start);
    }

    pub fn usage(&self) -> AttemptUsage {
        AttemptUsage {
            start: self.start,
            sample: Some(Sample { pids: vec![self.pid], ..Sample::default() }),
            launch: Some(Launch { pid: self.pid, ..Launch::default() }),
            stopped_for_recall: self.stopped_for_recall,
            ..AttemptUsage::default()
        }
    }

    fn stop_for_recall(&mut self, control: &Control, around: &mut Surroundings) {
        self.stopped_for_recall = control.recall;
        self.checks_out_after = (self.work.tokens(Feature::Served) > 0).then_some(0);
        let is_asked = control.causes().any(|cause| cause == SuspensionCause::Licence);
        if is_asked && self.work.gives_licences_back {
            around.licences.check_in(self.pid);
        }
    }

    fn count_time(&mut self, now: Moment) {
        let run = if self.is_suspended { 0 } else { now - self.updated };
        self.updated = now;
        self.time_left = self.time_left.saturating_sub(run);
        self.checks_out_after = self.checks_out_after.map(|wait| wait.saturating_sub(run));
    }

    /// Its CPU time is its process id, by which the witness knows whose usage has been accounted.
    fn end(&mut self, around: &mut Surroundings) -> AttemptResult {
        let (code, cause) = self.ending;
        around.licences.check_in(self.pid);
        around.witness.exited(self.host, self.start, code);
        let result = AttemptResult {
            start: self.start,
            ending: Some(Ending::ExitCode(code)),
            cause: cause.into(),
            usage: Some(Usage { cpu_milliseconds: self.pid.into(), ..Usage::default() }),
            ..AttemptResult::default()
        };
        self.result.insert(result).clone()
    }
}
