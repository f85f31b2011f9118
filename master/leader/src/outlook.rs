//! What a site's program is told, so that it can add and remove hosts. The names are those of its JSON.

use serde::Serialize;

/// The work that lacks hosts, and the hosts that lack work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Outlook {
    /// The cluster's name.
    pub cluster: String,
    /// Seconds since 1970.
    pub time: i64,
    /// Highest queue first.
    pub demand: Vec<Want>,
    /// By name.
    pub idle_hosts: Vec<IdleHost>,
    /// Every dynamic host that is up, busy or not.
    pub dynamic_hosts: Vec<String>,
}

/// Jobs that are alike, and that wait for nothing but hosts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Want {
    /// Their queue.
    pub queue: String,
    /// Their owner.
    pub user: String,
    /// How many. Each element of an array counts.
    pub jobs: u64,
    /// The fewest slots that each starts with.
    pub slots_each: u32,
    /// As `bjobs -l` shows it, with sizes in MB.
    pub requirement: String,
    /// `-m`.
    pub hosts: Option<String>,
    /// `-x`.
    pub exclusive: bool,
    /// Since the first in line was submitted.
    pub waited_seconds: u64,
}

/// A host that is up, has slots, and holds nothing for any job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct IdleHost {
    /// Its name.
    pub name: String,
    /// At least for this long.
    pub idle_seconds: u64,
    /// Whether it expires once it has gone.
    pub dynamic: bool,
    /// Whether `badmin hclose` keeps new jobs off it.
    pub closed: bool,
}
