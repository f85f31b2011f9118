//! The limits of size and time that more than one part of Muster relies on.

use std::time::Duration;

/// The largest job script, or other file that travels with a job.
pub const BLOB_BYTES: usize = 16 << 20;

/// The largest environment. Linux passes a program at most 6 MiB, and a host adds variables.
pub const ENVIRONMENT_BYTES: usize = 5 << 20;

/// What zero-ended variables count against that limit: their text, and a pointer to each.
pub fn environment_size(entries: &[u8]) -> usize {
    entries.len() + size_of::<u64>() * entries.iter().filter(|byte| **byte == 0).count()
}

/// The longest job name, as in LSF. It also caps paths and the displayed command.
pub const TEXT_BYTES: usize = 4094;

/// The longest dependency condition: room for tens of thousands of jobs.
pub const CONDITION_BYTES: usize = 1 << 20;

/// The most jobs that one condition may name, once names are resolved.
pub const CONDITION_JOBS: usize = 100_000;

/// The deepest nesting in a resource requirement or a dependency condition.
pub const NESTING: usize = 64;

/// The most elements in one array, whatever `MAX_JOB_ARRAY_SIZE` allows.
pub const ARRAY_ELEMENTS: u64 = 4_000_000;

/// The largest message on any link: a script, an environment and the rest of a job.
pub const MESSAGE_BYTES: usize = 2 * BLOB_BYTES + (8 << 20);

/// How long a command retries unless `MUSTER_RETRY_SECONDS` says otherwise.
pub const DEFAULT_RETRY: Duration = Duration::from_secs(120);

/// The longest that a command may retry.
pub const LONGEST_RETRY: Duration = Duration::from_secs(300);

/// How long the masters remember an answer. It outlasts every retry with room to spare.
pub const ANSWER_RETENTION: Duration = Duration::from_secs(2 * LONGEST_RETRY.as_secs());

/// How often a slave reports its load, which also shows that it is alive.
pub const HEARTBEAT: Duration = Duration::from_secs(5);

/// The most processes of one attempt that a slave lists.
pub const SAMPLED_PROCESSES: usize = 256;
