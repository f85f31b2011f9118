//! How an element ended.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Size;

/// All that is known of an element's end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Outcome {
    /// What became of its process.
    pub ending: Ending,
    /// Why Muster ended it, if Muster did.
    pub termination: Option<Termination>,
    /// What it used.
    pub usage: Usage,
}

/// What became of an element's process.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// It exited with this code. A death by signal counts as 128 plus the signal's number.
    Exited(u32),
    /// It was killed before it had a process.
    Cancelled,
    /// Its host could not start it, for this reason.
    LaunchFailed(String),
    /// Its host can no longer tell what became of it.
    Lost,
}

/// Why Muster ended an element: LSF's `TERM_` reasons.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Termination {
    /// Its owner killed it.
    Owner,
    /// An administrator killed it, or stopped the cluster.
    Administrator,
    /// It reached its run limit.
    RunLimit,
    /// It reached its memory limit.
    MemoryLimit,
    /// Another job took its place.
    Preemption,
    /// Its queue's run window closed.
    Window,
    /// Its host was too busy.
    Load,
    /// Its advance reservation ended.
    Deadline,
    /// It ended while nothing could watch it.
    Zombie,
}

/// What an attempt used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Usage {
    /// From launch to end.
    pub run_time: Duration,
    /// User and system time of all its processes.
    pub cpu_time: Duration,
    /// The most memory that it held at once.
    pub peak_memory: Size,
}

impl Outcome {
    /// The outcome of an element that was killed before it had a process.
    pub fn cancelled(termination: Termination) -> Self {
        Self { ending: Ending::Cancelled, termination: Some(termination), usage: Usage::default() }
    }

    /// The outcome of an attempt that went down with its host or its spool.
    pub fn lost() -> Self {
        Self { ending: Ending::Lost, ..Self::cancelled(Termination::Zombie) }
    }

    /// Whether the element is DONE rather than EXIT.
    pub fn is_success(&self) -> bool {
        self.ending == Ending::Exited(0) && self.termination.is_none()
    }

    /// The exit code, if a process exited.
    pub fn exit_code(&self) -> Option<u32> {
        match self.ending {
            Ending::Exited(code) => Some(code),
            _ => None,
        }
    }
}

impl Termination {
    /// The reason as LSF prints it.
    pub fn text(self) -> &'static str {
        match self {
            Self::Owner => "TERM_OWNER: job killed by owner",
            Self::Administrator => "TERM_ADMIN: job killed by root or LSF administrator",
            Self::RunLimit => "TERM_RUNLIMIT: job killed after reaching LSF run time limit",
            Self::MemoryLimit => "TERM_MEMLIMIT: job killed after reaching LSF memory usage limit",
            Self::Preemption => "TERM_PREEMPT: job killed after preemption",
            Self::Window => "TERM_WINDOW: job killed after queue run window closed",
            Self::Load => "TERM_LOAD: job killed after load exceeds threshold",
            Self::Deadline => "TERM_DEADLINE: job killed after deadline expires",
            Self::Zombie => "TERM_ZOMBIE: job exited while LSF is not available",
        }
    }
}
