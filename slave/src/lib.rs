//! The host daemon: bookkeeping, load, launch and containment.
//!
//! Several kinds of process run this code. The daemon stores each start in the spool and hands its
//! number to the launcher. The launcher forks a supervisor, which outlives them both. The
//! supervisor forks the job, and leaves its result in the spool for the daemon to report. A keeper
//! runs one ELIM, and ends it when the daemon has gone.

pub mod bookkeeping;

mod affinity;
mod attempts;
mod callers;
mod daemon;
mod elim;
mod health;
mod job;
mod launcher;
mod link;
mod local_resources;
mod metrics;
mod platform;
mod relay;
mod settings;
mod spool;
mod stop;
mod streams;
mod supervisor;

pub use daemon::{Options, run};
pub use elim::{KEEPER_VERB, run_keeper};
pub use health::{PROBE_VERB, run_probe};
pub use launcher::{LAUNCHER_VERB, run_launcher};
pub use stop::stop_jobs;
pub use streams::{Listening, PARCEL_VERB, PEEK_VERB, run_parcel, run_peek};
