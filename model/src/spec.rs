//! What an admitted job is. Only `bmod`, `bswitch`, `bmig` and a host to avoid change it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bstr::{BStr, BString};
use serde::{Deserialize, Serialize};

use crate::dependency::Dependency;
use crate::requirement::Requirement;
use crate::stored::is_default;
use crate::{
    ApplicationName, ArrayIndex, BlobId, Extras, GroupName, HostName, HostType, IndexSet, List,
    ProjectName, QueueName, ReservationName, ServiceClassName, Shared, Size, Slots, UsageLimit,
    UserName,
};

/// A submission, once the leader has checked it and filled in every default.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JobSpec {
    /// Who submitted it, and whom it runs as.
    pub user: UserName,
    /// Where it was submitted.
    pub from_host: HostName,
    /// Its queue.
    pub queue: QueueName,
    /// What it is charged to.
    pub project: ProjectName,
    /// `-G`: the group whose share it is charged to.
    #[serde(default, skip_serializing_if = "is_default")]
    pub group: Option<GroupName>,
    /// `-app`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub application: Option<ApplicationName>,
    /// `-sla`, or the class that took it by itself.
    #[serde(default, skip_serializing_if = "is_default")]
    pub service_class: Option<ServiceClassName>,
    /// `-U`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reservation: Option<ReservationUse>,
    /// `-sp`: higher goes first within its queue. 0 if the cluster has no job priorities.
    #[serde(default, skip_serializing_if = "is_default")]
    pub priority: u32,
    /// The name given with `-J`, without the array part.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: Option<BString>,
    /// Present for an array.
    #[serde(default, skip_serializing_if = "is_default")]
    pub array: Option<ArraySpec>,
    /// What each element needs.
    pub demand: Shared<Demand>,
    /// What each element may not pass.
    #[serde(default, skip_serializing_if = "is_default")]
    pub limits: Shared<Limits>,
    /// What must hold before it starts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub dependency: Option<Box<Dependency>>,
    /// What it runs.
    pub program: Program,
    /// Whether it starts again when its host is lost.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_rerunnable: bool,
    /// Whether it, its application or its queue had a pre-execution command when it was admitted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_pre_exec: bool,
    /// Its own part in the fields above, so that another queue can judge it afresh.
    #[serde(default, skip_serializing_if = "is_default")]
    pub asked: Shared<Asked>,
    /// Read them through [`extras`](Self::extras).
    #[serde(default, skip_serializing_if = "is_default")]
    pub extras: Option<Box<Extras>>,
}

/// What a job itself asked for, where its application and its queue have a say too.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Asked {
    /// Each `-R`, as typed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub requirements: Vec<String>,
    /// `-n`: the least and the most.
    #[serde(default, skip_serializing_if = "is_default")]
    pub slots: Option<(Slots, Slots)>,
    /// `-nnodes`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub nodes: Option<u32>,
    /// `-x`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_exclusive: bool,
    /// Whether its service class is that of `-sla`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub names_service_class: bool,
    /// A memory limit kills here only if it had a `!`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub limits: Limits,
    /// `-r` or `-rn`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_rerunnable: Option<bool>,
}

/// The advance reservation that a job runs in.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReservationUse {
    /// Which.
    pub name: ReservationName,
    /// Whether the job becomes an ordinary one once the reservation is over.
    pub is_open: bool,
}

/// The array part of a job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ArraySpec {
    /// One element for each.
    pub indices: IndexSet,
    /// How many elements may run at once.
    pub running_limit: Option<u32>,
}

/// All that placement reads of a job.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Demand {
    /// It starts with no fewer slots than this.
    pub min_slots: Slots,
    /// It takes up to this many, if they are free.
    pub max_slots: Slots,
    /// Its own `-R`, merged over those of its application and its queue.
    pub requirement: Requirement,
    /// `-m`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hosts: Option<List<HostName>>,
    /// The hosts that it has been requeued from, and must keep off.
    #[serde(default, skip_serializing_if = "is_default")]
    pub avoided: BTreeSet<HostName>,
    /// `-x`: it shares its hosts with no other job.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_exclusive: bool,
    /// The type of the submitter's host, for `type == local`.
    pub local_type: HostType,
}

/// The limits that end a job.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    /// Wall-clock run time.
    #[serde(default, skip_serializing_if = "is_default")]
    pub run: Option<Duration>,
    /// Memory.
    #[serde(default, skip_serializing_if = "is_default")]
    pub memory: Option<MemoryLimit>,
    /// `-We`: how long it is expected to run. It ends nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub estimate: Option<Duration>,
    /// The rest.
    #[serde(default, skip_serializing_if = "is_default")]
    pub usage: BTreeMap<UsageLimit, u64>,
}

/// A limit on memory, and what it applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MemoryLimit {
    /// The most that may be used.
    pub size: Size,
    /// Whether the job is killed when its processes together pass it. If not, it is only handed to
    /// the operating system for each process.
    pub kills: bool,
}

/// What a job runs, and in which surroundings.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Program {
    /// The script on one line, cut to a length that can be shown.
    pub command: BString,
    /// The whole script or command line.
    pub script: BlobId,
    /// `NAME=value` entries, each ended by a zero byte.
    pub environment: BlobId,
    /// Its directories and standard streams.
    pub files: Shared<JobFiles>,
    /// `-is`: what the input file held.
    #[serde(default, skip_serializing_if = "is_default")]
    pub spooled_input: Option<Box<BlobId>>,
    /// What esubs wrote for `eexec`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub eexec_input: Option<Box<BlobId>>,
}

/// Where a job works, reads and writes.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JobFiles {
    /// Where `bsub` ran.
    pub submit_directory: BString,
    /// The argument of `-cwd`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub working_directory: Option<BString>,
    /// The submitter's umask.
    pub umask: u32,
    /// Where standard output goes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub output: Option<OutputFile>,
    /// Where standard error goes, if not with standard output.
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: Option<OutputFile>,
    /// The argument of `-i` or `-is`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub input: Option<BString>,
    /// The argument of `-outdir`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub output_directory: Option<BString>,
}

/// The argument of `-o`, `-e`, `-oo` or `-eo`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OutputFile {
    /// As typed, with `%J` and `%I` still in it.
    pub path: BString,
    /// Whether to replace the file rather than add to it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub overwrite: bool,
}

impl JobSpec {
    /// A job of one slot that asks for nothing else.
    pub fn plain(
        user: UserName,
        from_host: HostName,
        queue: QueueName,
        project: ProjectName,
        program: Program,
    ) -> Self {
        Self {
            user,
            from_host,
            queue,
            project,
            group: None,
            application: None,
            service_class: None,
            reservation: None,
            priority: 0,
            name: None,
            array: None,
            demand: Demand::slots(Slots(1)).into(),
            limits: Shared::default(),
            dependency: None,
            program,
            is_rerunnable: false,
            has_pre_exec: false,
            asked: Shared::default(),
            extras: None,
        }
    }

    /// The name that listings show and that patterns match.
    pub fn shown_name(&self) -> &BStr {
        self.name.as_ref().unwrap_or(&self.program.command).as_ref()
    }

    /// The index of every element.
    pub fn indices(&self) -> IndexSet {
        match &self.array {
            Some(array) => array.indices.clone(),
            None => IndexSet::single(ArrayIndex::NONE),
        }
    }

    /// The blobs that it needs in order to start.
    pub fn blobs(&self) -> impl Iterator<Item = BlobId> + use<> {
        let Program { script, environment, spooled_input, eexec_input, .. } = &self.program;
        let rare = [spooled_input, eexec_input].map(|blob| blob.as_deref().copied());
        [*script, *environment].into_iter().chain(rare.into_iter().flatten())
    }

    /// The options that few jobs have.
    pub fn extras(&self) -> &Extras {
        static NONE: Extras = Extras::NONE;
        self.extras.as_deref().unwrap_or(&NONE)
    }
}

impl Program {
    /// One that names no file but `submit_directory`.
    pub fn plain(
        command: BString,
        script: BlobId,
        environment: BlobId,
        submit_directory: BString,
        umask: u32,
    ) -> Self {
        let files = JobFiles { submit_directory, umask, ..JobFiles::default() }.into();
        Self { command, script, environment, files, spooled_input: None, eexec_input: None }
    }
}

impl Demand {
    /// Exactly `slots` slots, anywhere.
    pub fn slots(slots: Slots) -> Self {
        Self {
            min_slots: slots,
            max_slots: slots,
            requirement: Requirement::default(),
            hosts: None,
            avoided: BTreeSet::new(),
            is_exclusive: false,
            local_type: HostType::default(),
        }
    }
}

impl Limits {
    /// The most that it can run, or else the most that it is expected to.
    pub fn length(&self) -> Option<Duration> {
        self.run.or(self.estimate)
    }
}
