//! All that the slave asks of the operating system beyond the standard library. This is Linux.

mod accounts;
mod cgroup;
mod containment;
mod gauge;
mod handoff;
mod hardware;
mod lifeline;
mod load;
mod logins;
mod process;
mod signals;
mod tree;

pub use accounts::{Account, caller_uid, own_uid, user_name};
pub use cgroup::CgroupParent;
pub use containment::{Containment, kill_abandoned};
pub use handoff::{receive_attempt, send_attempt};
pub use hardware::ARCHITECTURE_BYTES;
pub use lifeline::{Inbox, Lifeline, Message};
pub use load::{LoadMeter, boot_id};
pub use process::{
    ExitCode, Pid, Reaped, await_stop, become_launcher, become_reaper, children_usage,
    close_descriptors, die_with_parent, fork, limit_open_files, limit_resident_memory, new_session,
    own_program, raise_open_file_limit, reap, renice, set_umask, silence_output,
};
pub use signals::{
    Signal, Wakeups, kill, kill_group, reset_signals, shutdown_requested, signal_named, stop_self,
};
pub use tree::ProcessId;
