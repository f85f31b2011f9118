//! What an admitted job is. Nothing here changes as the job runs.

use std::time::Duration;

use bstr::{BStr, BString};
use serde::{Deserialize, Serialize};

use crate::dependency::Dependency;
use crate::requirement::{Expression, Reservation, Span};
use crate::{
    ArrayIndex, BlobId, HostName, IndexSet, ProjectName, QueueName, Size, Slots, UserName,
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
    /// The name given with `-J`, without the array part.
    pub name: Option<BString>,
    /// Present for an array.
    pub array: Option<ArraySpec>,
    /// What each element needs.
    pub demand: Demand,
    /// What each element may not pass.
    pub limits: Limits,
    /// What must hold before it starts.
    pub dependency: Option<Dependency>,
    /// What it runs.
    pub program: Program,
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
    /// What each of its hosts must satisfy.
    pub select: Option<Expression>,
    /// The memory to set aside for it.
    pub memory: Option<Reservation>,
    /// How its slots may be spread.
    pub span: Span,
}

/// The limits that end a job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    /// Wall-clock run time.
    pub run: Option<Duration>,
    /// Memory.
    pub memory: Option<MemoryLimit>,
}

/// A limit on memory, and what it applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    /// Where `bsub` ran.
    pub submit_directory: BString,
    /// The argument of `-cwd`.
    pub working_directory: Option<BString>,
    /// The submitter's umask.
    pub umask: u32,
    /// Where standard output goes.
    pub output: Option<OutputFile>,
    /// Where standard error goes, if not with standard output.
    pub error: Option<OutputFile>,
}

/// The argument of `-o`, `-e`, `-oo` or `-eo`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OutputFile {
    /// As typed, with `%J` and `%I` still in it.
    pub path: BString,
    /// Whether to replace the file rather than add to it.
    pub overwrite: bool,
}

impl JobSpec {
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
    pub fn blobs(&self) -> [BlobId; 2] {
        [self.program.script, self.program.environment]
    }
}

impl Demand {
    /// Exactly `slots` slots, anywhere.
    pub fn slots(slots: Slots) -> Self {
        Self { min_slots: slots, max_slots: slots, select: None, memory: None, span: Span::Any }
    }
}
