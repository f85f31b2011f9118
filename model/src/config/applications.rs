//! Application profiles.

use std::time::Duration;

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::requirement::Requirement;
use crate::{Handling, Immunity, JobLimits, Written};

/// One `Application` section: what `bsub -app` adds to a job.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Application {
    /// `DESCRIPTION`.
    pub description: BString,
    /// `RES_REQ`.
    pub requirement: Written<Requirement>,
    /// Its defaults and maxima. The queue's maxima hold too.
    pub job_limits: JobLimits,
    /// `RUNTIME`: how long a job is expected to run.
    pub estimate: Option<Duration>,
    /// When its jobs are spared from preemption.
    pub immunity: Immunity,
    /// How its jobs are run.
    pub handling: Handling,
}
