//! All that the masters agree on.

use std::sync::Arc;

use muster_model::{ClusterConfig, ConfigVersion, Configuration, Elapsed, Epoch, JobId};
use serde::{Deserialize, Serialize};

use crate::{Answers, Hosts, Jobs};

/// The state of a cluster after some entry of its log.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct State {
    pub(crate) counters: Counters,
    pub(crate) configuration: Option<Arc<Configuration>>,
    pub(crate) hosts: Hosts,
    pub(crate) jobs: Jobs,
    pub(crate) answers: Answers,
}

/// The numbers that only ever grow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Counters {
    pub(crate) epoch: Epoch,
    pub(crate) elapsed: Elapsed,
    pub(crate) config: ConfigVersion,
    pub(crate) last_job: JobId,
    pub(crate) journal_records: u64,
}

impl State {
    /// The life of the log.
    pub fn epoch(&self) -> Epoch {
        self.counters.epoch
    }

    /// The cluster's elapsed time at the latest entry.
    pub fn elapsed(&self) -> Elapsed {
        self.counters.elapsed
    }

    /// The version of the configuration in force: 0 before the first.
    pub fn config_version(&self) -> ConfigVersion {
        self.counters.config
    }

    /// The configuration in force, with its files.
    pub fn configuration(&self) -> Option<&Arc<Configuration>> {
        self.configuration.as_ref()
    }

    /// What the configuration in force says.
    pub fn config(&self) -> Option<&ClusterConfig> {
        self.configuration.as_ref().map(|configuration| &configuration.cluster)
    }

    /// The hosts.
    pub fn hosts(&self) -> &Hosts {
        &self.hosts
    }

    /// The jobs.
    pub fn jobs(&self) -> &Jobs {
        &self.jobs
    }

    /// The answers to recent requests.
    pub fn answers(&self) -> &Answers {
        &self.answers
    }
}
