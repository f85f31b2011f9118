//! Why and how an element waits again after an attempt.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Attempt, AttemptNumber, Timestamp};

/// The decision that an element is to wait again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Requeue {
    /// Why.
    pub cause: RequeueCause,
    /// Whether it waits for `bresume`.
    pub holds: bool,
    /// Whether it goes to the end of its queue, rather than the head.
    pub is_to_bottom: bool,
    /// Whether its job keeps off the host from now on.
    pub avoids_host: bool,
    /// For how long it may not start, so that a job that keeps failing does not spin.
    pub rest: Duration,
}

/// Why an element waits again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum RequeueCause {
    /// `brequeue`, or the scheduler.
    #[default]
    Ordered,
    /// It exited with one of its requeue codes.
    ExitCode,
    /// Its pre-execution failed.
    PreExec,
    /// Its host could not launch it.
    Launch,
    /// It is rerunnable, and its host was lost.
    LostHost,
    /// A peer has returned it.
    Returned,
}

/// How often an element has been requeued for each failure, since it was last held for one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(missing_docs, reason = "the names are those of the causes")]
pub struct Retries {
    pub exit_codes: u32,
    pub pre_execs: u32,
    pub launches: u32,
    pub lost_hosts: u32,
}

/// What a requeued element has been through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Past {
    /// Its last attempt.
    pub attempt: AttemptNumber,
    /// How often it has been preempted.
    pub preemptions: u32,
    /// How often it has failed.
    pub retries: Retries,
    /// What put it back.
    pub requeue: Requeue,
    /// When.
    pub since: Timestamp,
}

impl Past {
    /// That of an element whose last attempt is `attempt`.
    pub fn new(attempt: &Attempt, requeue: Requeue, since: Timestamp) -> Self {
        let mut retries = attempt.retries;
        let count = match requeue.cause {
            RequeueCause::Ordered | RequeueCause::Returned => &mut 0,
            RequeueCause::ExitCode => &mut retries.exit_codes,
            RequeueCause::PreExec => &mut retries.pre_execs,
            RequeueCause::Launch => &mut retries.launches,
            RequeueCause::LostHost => &mut retries.lost_hosts,
        };
        *count = if requeue.holds { 0 } else { count.saturating_add(1) };
        Self { attempt: attempt.number, preemptions: attempt.preemptions, retries, requeue, since }
    }

    /// When its rest ends, if it rests `now`. A clock that has been set back to before the rest
    /// began ends it, or the rest would last for as long as the clock was wrong.
    pub fn rests_until(&self, now: Timestamp) -> Option<Timestamp> {
        Some(self.since + self.requeue.rest).filter(|end| (self.since..*end).contains(&now))
    }
}

impl RequeueCause {
    /// As a pending reason, in LSF's words where LSF has them.
    pub fn text(self) -> &'static str {
        match self {
            Self::Ordered | Self::ExitCode => "Requeued job is waiting for rescheduling",
            Self::PreExec => "The job's pre-exec command exited with non-zero status",
            Self::Launch => "The job's last host could not launch it",
            Self::LostHost => "The job will be rerun, since its last host failed",
            Self::Returned => "The job has come back from another cluster",
        }
    }
}
