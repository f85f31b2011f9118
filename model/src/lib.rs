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
mod exit_codes;
mod host;
mod ids;
mod indices;
mod job;
mod job_name;
mod list;
mod names;
mod outcome;
mod reservation;
mod resource;
mod scanner;
mod spec;
mod time;
mod units;
mod usage_limit;
mod window;

pub use config::*;
pub use exit_codes::{ExitCodes, ExitCodesError};
pub use host::{HostFacts, Load};
pub use ids::{
    ArrayIndex, AttemptNumber, BlobId, ConfigVersion, ElementId, Epoch, Incarnation, JobId,
    KeyFingerprint, RequestId, Revision, StartNumber, Term,
};
pub use indices::{IndexListError, IndexRun, IndexSet};
pub use job::{
    Attempt, Cancelled, Element, Job, Kill, Past, Place, Share, Signal, Standing, Status,
    Suspension, SuspensionCause, Tally, Waiting,
};
pub use job_name::{JobName, JobNameError};
pub use list::{Groups, Item, List, Pattern, fits_wildcard};
pub use names::{
    ApplicationName, ClusterName, GroupName, HostName, NameError, ProjectName, QueueName,
    ReservationName, ResourceName, ServiceClassName, SignalName, UserName,
};
pub use outcome::{Ending, Outcome, Termination, Usage};
pub use reservation::{Reservation, Schedule};
pub use resource::{Attribute, Resource, Value};
pub use spec::{
    ArraySpec, Demand, JobSpec, Limits, MemoryLimit, OutputFile, Program, ReservationUse,
};
pub use time::{Elapsed, Stamp, Timestamp, hours, parse_minutes};
pub use units::{Amount, Number, Size, SizeUnit, Slots, decimal};
pub use usage_limit::UsageLimit;
pub use window::{WeekTime, Window, WindowError, Windows, Zone};
