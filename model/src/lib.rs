//! The vocabulary of Muster: ids, jobs, hosts, configuration and its languages.
//!
//! Everything here is plain data and pure functions, the same on every platform. Types that derive
//! `Serialize` are stored by the masters, so their field and variant names are part of the format.

pub mod bounds;
pub mod dependency;
pub mod requirement;
#[cfg(any(test, feature = "testing"))]
pub mod testing;

mod config;
mod host;
mod ids;
mod indices;
mod job;
mod job_name;
mod names;
mod outcome;
mod scanner;
mod spec;
mod time;
mod units;
mod window;

pub use config::{
    ClusterConfig, Configuration, HostSlots, Members, MemoryEnforcement, Parameters, QueueConfig,
    QueueLimit, SlotLimit, SourceFile,
};
pub use host::{HostFacts, Load};
pub use ids::{
    ArrayIndex, AttemptNumber, BlobId, ConfigVersion, ElementId, Epoch, Incarnation, JobId,
    KeyFingerprint, RequestId, StartNumber, Term,
};
pub use indices::{IndexListError, IndexRun, IndexSet};
pub use job::{Attempt, Cancelled, Element, Job, Share, Signal, Status, Tally, Waiting};
pub use job_name::{JobName, JobNameError};
pub use names::{ClusterName, HostName, NameError, ProjectName, QueueName, SignalName, UserName};
pub use outcome::{Ending, Outcome, Termination, Usage};
pub use spec::{ArraySpec, Demand, JobSpec, Limits, MemoryLimit, OutputFile, Program};
pub use time::{Elapsed, Stamp, Timestamp, parse_minutes};
pub use units::{Size, SizeUnit, Slots};
pub use window::{WeekTime, Window, WindowError};
