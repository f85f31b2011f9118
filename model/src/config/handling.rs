//! How jobs are run, and when they are run again.

use std::time::Duration;

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::{ExitCodes, Number, SignalName, Written};

/// What a queue, an application or `lsb.params` says of that. The application beats the queue, and
/// the queue `lsb.params`, except that the commands and starters of both run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Handling {
    /// `PRE_EXEC`.
    pub pre_exec: Option<BString>,
    /// `POST_EXEC`.
    pub post_exec: Option<BString>,
    /// `JOB_PREPROC_TIMEOUT`.
    pub pre_exec_limit: Option<Duration>,
    /// `JOB_POSTPROC_TIMEOUT`.
    pub post_exec_limit: Option<Duration>,
    /// `JOB_STARTER`.
    pub starter: Option<BString>,
    /// `JOB_CONTROLS = SUSPEND[...]`, or `SUSPEND_CONTROL`.
    pub suspend: Option<JobControl>,
    /// Likewise for resuming.
    pub resume: Option<JobControl>,
    /// Likewise for terminating.
    pub terminate: Option<JobControl>,
    /// `JOB_WARNING_ACTION`.
    pub warning_signal: Option<SignalName>,
    /// `JOB_ACTION_WARNING_TIME`.
    pub warning_lead: Option<Duration>,
    /// `RERUNNABLE`.
    pub is_rerunnable: Option<bool>,
    /// `REQUEUE_EXIT_VALUES`.
    pub requeue_codes: Option<Written<ExitCodes>>,
    /// `SUCCESS_EXIT_VALUES`.
    pub success_codes: Option<Written<ExitCodes>>,
    /// `MAX_JOB_REQUEUE`: an element that exit codes have requeued this often is held the next time.
    pub most_requeues: Option<u32>,
    /// `LOCAL_MAX_PREEXEC_RETRY`, or `MAX_PREEXEC_RETRY`: how often pre-execution is tried.
    pub most_pre_exec_tries: Option<u32>,
    /// `LOCAL_MAX_PREEXEC_RETRY_ACTION`: whether the element then ends, rather than being held.
    pub exits_after_pre_exec_tries: Option<bool>,
}

/// What takes the place of the signals that suspend, resume or terminate a job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JobControl {
    /// Another signal.
    Signal(SignalName),
    /// A command for `/bin/sh`.
    Command(BString),
}

/// When a queue's jobs are flagged in `bjobs -x`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exceptions {
    /// `JOB_IDLE`: its CPU time is less than this share of its run time.
    pub idle: Option<Number>,
    /// `JOB_OVERRUN`: it has run for longer than this.
    pub overrun: Option<Duration>,
    /// `JOB_UNDERRUN`: it has ended sooner than this.
    pub underrun: Option<Duration>,
}
