//! Service classes, and what is kept free for them.

use std::time::Duration;

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::requirement::Expression;
use crate::{
    Amount, ApplicationName, ClusterConfig, Counted, HostName, JobSpec, List, Number, ProjectName,
    QueueName, ServiceClassName, UserName,
};

/// One `ServiceClass` section, with `GOALS = [GUARANTEE]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServiceClass {
    /// `NAME`.
    pub name: ServiceClassName,
    /// `DESCRIPTION`.
    pub description: BString,
    /// `ACCESS_CONTROL = USERS[...]`.
    pub users: List<UserName>,
    /// `QUEUES[...]`.
    pub queues: List<QueueName>,
    /// `PROJECTS[...]`.
    pub projects: List<ProjectName>,
    /// `APPS[...]`, if it is given.
    pub applications: Option<List<ApplicationName>>,
    /// `AUTO_ATTACH`: it takes the jobs that it admits, with no `-sla`.
    pub attaches: bool,
}

/// One `GuaranteedResourcePool` section.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Guarantee {
    /// `NAME`.
    pub name: String,
    /// `TYPE`: slots, whole hosts or a resource.
    pub counted: Counted,
    /// `HOSTS`.
    pub hosts: List<HostName>,
    /// `RES_SELECT`.
    pub select: Option<Expression>,
    /// `DISTRIBUTION`.
    pub owners: Vec<(ServiceClassName, Portion)>,
    /// `LOAN_POLICIES`.
    pub loans: Option<Loans>,
}

/// What one owner is guaranteed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Portion {
    /// This many slots or hosts, or this amount of the resource.
    Fixed(Amount),
    /// This much of the pool, rounded down.
    Percent(Number),
}

/// Who may borrow what its owners leave idle.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Loans {
    /// `QUEUES`.
    pub queues: List<QueueName>,
    /// `DURATION`: only jobs with a run limit or estimate of at most this.
    pub longest: Option<Duration>,
    /// `CLOSE_ON_DEMAND`: nobody, while an owner that is short of its guarantee has jobs pending.
    pub closes_on_demand: bool,
}

impl ServiceClass {
    /// A class that admits every job.
    pub fn new(name: ServiceClassName) -> Self {
        let (users, queues, projects) = (List::all(), List::all(), List::all());
        let description = BString::default();
        Self { name, description, users, queues, projects, applications: None, attaches: false }
    }

    /// Whether `job` may run under it.
    pub fn admits(&self, job: &JobSpec, config: &ClusterConfig) -> bool {
        let application = job.application.as_ref();
        config.lists_user(&self.users, &job.user)
            && self.queues.names(&job.queue)
            && self.projects.names(&job.project)
            && self
                .applications
                .as_ref()
                .is_none_or(|list| application.is_some_and(|it| list.names(it)))
    }
}

impl Portion {
    /// How much that is, of a pool of `total`.
    pub fn of(self, total: Amount) -> Amount {
        match self {
            Self::Fixed(amount) => amount,
            Self::Percent(percent) => Amount((total.0 as f64 * percent.0 / 100.0) as u64),
        }
    }
}
