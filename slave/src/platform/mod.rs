//! All that the slave asks of the operating system beyond the standard library. This is Linux.

mod accounts;
mod cgroup;
mod containment;
mod handoff;
mod lifeline;
mod load;
mod process;
mod signals;
mod tree;

pub use accounts::{Account, caller_uid, own_uid, user_name};
pub use cgroup::CgroupParent;
pub use containment::{Containment, kill_abandoned};
pub use handoff::{receive_attempt, send_attempt};
pub use lifeline::{Inbox, Lifeline, Message};
pub use load::{LoadMeter, boot_id};
pub use process::{
    ExitCode, Pid, Reaped, become_launcher, become_supervisor, children_usage, close_descriptors,
    fork, limit_open_files, limit_resident_memory, new_session, own_program, raise_open_file_limit,
    reap, renice, set_umask, silence_output,
};
pub use signals::{Signal, Wakeups, kill, reset_signals, shutdown_requested, signal_named};
pub use tree::ProcessId;
