//! Who may do what.

use muster_model::{ClusterConfig, HostName, JobSpec, QueueName, UserName};
use muster_state::State;

use crate::{Closing, HostProof};

pub(crate) const PERMISSION_DENIED: &str = "User permission denied";

/// A user, and the host that vouches for them.
#[derive(Clone, Debug)]
pub(crate) struct Caller {
    pub(crate) user: UserName,
    pub(crate) host: HostProof,
}

impl Caller {
    pub(crate) fn is_root(&self) -> bool {
        self.user.as_str() == "root"
    }

    pub(crate) fn administers(&self, config: &ClusterConfig) -> bool {
        self.is_at_admin_host(config)
            && (self.is_root() || config.lists_user(&config.administrators, &self.user))
    }

    /// A cluster's administrators also administer the queues that are gone.
    pub(crate) fn administers_queue(&self, config: &ClusterConfig, queue: &QueueName) -> bool {
        let is_listed = || {
            config.queue(queue).is_some_and(|it| config.lists_user(&it.administrators, &self.user))
        };
        self.administers(config) || (self.is_at_admin_host(config) && is_listed())
    }

    /// The `ADMIN` of `lsf.licensescheduler`.
    pub(crate) fn administers_licences(&self, config: &ClusterConfig) -> bool {
        self.is_at_admin_host(config)
            && config.lists_user(&config.licences.administrators, &self.user)
    }

    pub(crate) fn may_control(&self, config: &ClusterConfig, job: &JobSpec) -> bool {
        self.user == job.user || self.administers_queue(config, &job.queue)
    }

    /// Whoever is root on a workstation can take any name there.
    fn is_at_admin_host(&self, config: &ClusterConfig) -> bool {
        config.admin_hosts.contains(&self.host.name)
    }
}

impl HostProof {
    /// A certificate outlives its revocation, so each call is checked against the state.
    pub(crate) fn check(&self, state: &State) -> Result<(), Closing> {
        let is_member = state.hosts().get(&self.name).is_some_and(|host| host.key == self.key);
        is_member.then_some(()).ok_or_else(|| revoked(&self.name))
    }
}

pub(crate) fn revoked(host: &HostName) -> Closing {
    Closing::Denied(format!("Host <{host}> has been revoked, or has not joined the cluster"))
}
