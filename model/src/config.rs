//! A cluster's checked configuration.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::{
    ClusterName, HostFacts, HostName, ProjectName, QueueName, Size, SizeUnit, Slots, Timestamp,
    UserName,
};

/// A configuration together with the files that it was read from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Configuration {
    /// What the files say.
    pub cluster: ClusterConfig,
    /// The files, `lsf.conf` first.
    pub sources: Vec<SourceFile>,
    /// When an `#if time()` may next turn, so that `sources` must be read again.
    pub valid_until: Option<Timestamp>,
}

/// One configuration file, as it was when it was read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SourceFile {
    /// Where it was.
    pub path: BString,
    /// What it held.
    pub text: BString,
}

/// Everything that the masters take from the configuration files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClusterConfig {
    /// The cluster's name.
    pub name: ClusterName,
    /// Who may control every job, besides root.
    pub administrators: BTreeSet<UserName>,
    /// The hosts from which the rights of root and of administrators count.
    pub admin_hosts: BTreeSet<HostName>,
    /// Cluster-wide settings.
    pub parameters: Parameters,
    /// The queues, in file order.
    pub queues: Vec<QueueConfig>,
    /// How many slots each host has.
    pub slots: HostSlots,
}

/// Cluster-wide settings from `lsb.params` and `lsf.conf`. The defaults are LSF's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    /// `DEFAULT_QUEUE`: tried in order.
    pub default_queues: Vec<QueueName>,
    /// `DEFAULT_PROJECT`.
    pub default_project: ProjectName,
    /// `CLEAN_PERIOD`: how long `bjobs` shows a finished job.
    pub clean_period: Duration,
    /// `MUSTER_JOURNAL_DAYS`: how long the journal keeps a record.
    pub journal_retention: Duration,
    /// `MAX_JOB_ARRAY_SIZE`: the highest index.
    pub max_array_index: u32,
    /// `JOB_TERMINATE_INTERVAL`: the pause between the signals that kill a job.
    pub terminate_interval: Duration,
    /// `RESOURCE_RESERVE_PER_TASK`: whether `rusage` counts for each slot rather than each host.
    pub reserve_per_task: bool,
    /// `JOB_DEP_LAST_SUB`: whether a name in a dependency means only the newest job of that name.
    pub depend_on_newest: bool,
    /// `LSF_UNIT_FOR_LIMITS`.
    pub size_unit: Option<SizeUnit>,
    /// `LSB_JOB_MEMLIMIT` and `LSB_MEMLIMIT_ENFORCE`.
    pub memory_enforcement: MemoryEnforcement,
    /// `LSF_ROOT_USER`: whether root may run jobs.
    pub allow_root: bool,
}

/// What a memory limit applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MemoryEnforcement {
    /// Each process, by the operating system.
    Process,
    /// The whole job, which is killed when it passes the limit.
    Job,
}

/// One `Queue` section.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct QueueConfig {
    /// `QUEUE_NAME`.
    pub name: QueueName,
    /// `DESCRIPTION`.
    pub description: BString,
    /// `PRIORITY`: higher is served first.
    pub priority: u32,
    /// `NICE`: the niceness of its jobs.
    pub nice: i32,
    /// `USERS`: who may submit.
    pub users: Members<UserName>,
    /// `HOSTS`: where its jobs may run.
    pub hosts: Members<HostName>,
    /// `ADMINISTRATORS`: who may control all its jobs.
    pub administrators: BTreeSet<UserName>,
    /// `RUNLIMIT`.
    pub run_limit: QueueLimit<Duration>,
    /// `MEMLIMIT`.
    pub memory_limit: QueueLimit<Size>,
}

/// A list of users or hosts, with its groups and patterns spelled out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Members<Name: Ord> {
    /// Everyone but these.
    AllExcept(BTreeSet<Name>),
    /// Just these.
    Only(BTreeSet<Name>),
}

/// A queue's `[default] maximum`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct QueueLimit<Amount> {
    /// For jobs that ask for nothing. Without it they get the maximum.
    pub default: Option<Amount>,
    /// A job that asks for more is refused.
    pub maximum: Option<Amount>,
}

/// The `MXJ` column of `lsb.hosts`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HostSlots {
    /// The hosts that have a row.
    pub named: BTreeMap<HostName, SlotLimit>,
    /// Every other host. `None` if they take no jobs.
    pub default: Option<SlotLimit>,
}

/// One cell of the `MXJ` column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SlotLimit {
    /// `!`: one for each CPU.
    PerCpu,
    /// This many.
    Fixed(Slots),
    /// `()`: no limit.
    Unlimited,
}

impl ClusterConfig {
    /// A cluster with no queues, in which every host has a slot for each CPU.
    pub fn new(name: ClusterName) -> Self {
        Self {
            name,
            administrators: BTreeSet::new(),
            admin_hosts: BTreeSet::new(),
            parameters: Parameters::default(),
            queues: Vec::new(),
            slots: HostSlots { named: BTreeMap::new(), default: Some(SlotLimit::PerCpu) },
        }
    }

    /// The queue of that name.
    pub fn queue(&self, name: &QueueName) -> Option<&QueueConfig> {
        self.queues.iter().find(|queue| queue.name == *name)
    }
}

impl Default for Parameters {
    fn default() -> Self {
        Self {
            default_queues: Vec::new(),
            default_project: "default".parse().expect("a valid name"),
            clean_period: Duration::from_hours(1),
            journal_retention: Duration::from_hours(30 * 24),
            max_array_index: 1000,
            terminate_interval: Duration::from_secs(10),
            reserve_per_task: false,
            depend_on_newest: false,
            size_unit: None,
            memory_enforcement: MemoryEnforcement::Process,
            allow_root: false,
        }
    }
}

impl Parameters {
    /// The unit of a bare number in a limit, such as `-M`.
    pub fn limit_unit(&self) -> SizeUnit {
        self.size_unit.unwrap_or(SizeUnit::Kilo)
    }

    /// The unit of a bare number in `select` and `rusage`.
    pub fn requirement_unit(&self) -> SizeUnit {
        self.size_unit.unwrap_or(SizeUnit::Mega)
    }
}

impl QueueConfig {
    /// A queue that is open to all users and hosts, with no limits.
    pub fn new(name: QueueName) -> Self {
        Self {
            name,
            description: BString::default(),
            priority: 1,
            nice: 0,
            users: Members::all(),
            hosts: Members::all(),
            administrators: BTreeSet::new(),
            run_limit: QueueLimit::default(),
            memory_limit: QueueLimit::default(),
        }
    }
}

impl<Name: Ord> Members<Name> {
    /// Everyone.
    pub fn all() -> Self {
        Self::AllExcept(BTreeSet::new())
    }

    /// Whether `name` is on the list.
    pub fn contains(&self, name: &Name) -> bool {
        match self {
            Self::AllExcept(names) => !names.contains(name),
            Self::Only(names) => names.contains(name),
        }
    }
}

impl HostSlots {
    /// The row that covers `host`, if any does.
    pub fn limit(&self, host: &HostName) -> Option<SlotLimit> {
        self.named.get(host).copied().or(self.default)
    }

    /// The most slots that jobs may hold on `host`.
    pub fn of(&self, host: &HostName, facts: &HostFacts) -> Slots {
        match self.limit(host) {
            None => Slots::ZERO,
            Some(SlotLimit::PerCpu) => Slots(facts.cpus),
            Some(SlotLimit::Fixed(slots)) => slots,
            Some(SlotLimit::Unlimited) => Slots(u32::MAX),
        }
    }
}
