//! What is known of a host.

use serde::{Deserialize, Serialize};

use crate::Size;

/// What a host is. It changes rarely, and is logged.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HostFacts {
    /// LSF's host type, such as `X86_64`.
    pub host_type: String,
    /// The CPUs that its slave may use.
    pub cpus: u32,
    /// All of its memory.
    pub memory: Size,
    /// All of its swap space.
    pub swap: Size,
}

/// How busy a host is. It is soft state, and never logged.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Load {
    /// `r15s`: runnable processes, averaged over 15 seconds.
    pub run_queue_15s: f64,
    /// `r1m`: the same over a minute.
    pub run_queue_1m: f64,
    /// `r15m`: the same over 15 minutes.
    pub run_queue_15m: f64,
    /// `ut`: the share of CPU time in use, from 0 to 1.
    pub utilisation: f64,
    /// `mem`: the memory that is available.
    pub free_memory: Size,
    /// `swp`: the swap space that is free.
    pub free_swap: Size,
    /// `tmp`: the space that is free in `/tmp`.
    pub free_tmp: Size,
    /// How much of the memory that jobs have reserved they already use. `free_memory` lacks it
    /// already, so it must not be taken off twice.
    pub reserved_memory_in_use: Size,
}
