//! Keeps what many jobs have in common only once.

use muster_model::{
    Asked, Commons, Demand, HostName, JobFiles, JobSpec, Limits, ProjectName, QueueName, Shared,
    UserName,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct SpecCommons {
    users: Commons<UserName>,
    hosts: Commons<HostName>,
    queues: Commons<QueueName>,
    projects: Commons<ProjectName>,
    demands: Commons<Shared<Demand>>,
    limits: Commons<Shared<Limits>>,
    asked: Commons<Shared<Asked>>,
    files: Commons<Shared<JobFiles>>,
}

impl SpecCommons {
    pub(crate) fn share(&mut self, spec: &mut JobSpec) {
        self.users.share(&mut spec.user);
        self.hosts.share(&mut spec.from_host);
        self.queues.share(&mut spec.queue);
        self.projects.share(&mut spec.project);
        self.demands.share(&mut spec.demand);
        self.limits.share(&mut spec.limits);
        self.asked.share(&mut spec.asked);
        self.files.share(&mut spec.program.files);
    }
}
