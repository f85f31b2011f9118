//! Making, limiting and removing job groups.

use muster_model::{JobGroupName, JobSpec, UserName};

use super::Applying;
use crate::{Answer, Change, GroupAct, Headcount, JobGroup};

impl Applying<'_> {
    pub(super) fn act_on_group(
        &mut self,
        by: &UserName,
        name: JobGroupName,
        act: GroupAct,
    ) -> Option<Answer> {
        let groups = &self.state.job_groups;
        let is_idle = self.state.jobs.headcount(&name).unfinished() == 0;
        match (act, groups.get(&name)) {
            (GroupAct::Add(limit), None) | (GroupAct::Limit(limit), Some(_)) => {
                self.make_groups(by, &name);
                let group = self.state.job_groups.0.get_mut(&name)?;
                (group.limit, group.is_kept) = (limit, true);
            }
            (GroupAct::Delete, Some(_)) if is_idle && !groups.has_children(&name) => {
                self.state.job_groups.0.remove(&name);
                self.prune_groups(&name);
            }
            _ => return None,
        }
        self.changes.push(Change::JobGroup(name));
        Some(Answer::Done)
    }

    pub(super) fn enter_group(&mut self, job: &JobSpec) {
        job.extras().job_group.iter().for_each(|name| self.make_groups(&job.user, name));
    }

    pub(super) fn leave_group(&mut self, job: &JobSpec) {
        job.extras().job_group.iter().for_each(|name| self.prune_groups(name));
    }

    fn make_groups(&mut self, owner: &UserName, name: &JobGroupName) {
        for name in name.lineage() {
            if self.state.job_groups.get(&name).is_none() {
                let group = JobGroup { owner: owner.clone(), limit: None, is_kept: false };
                self.state.job_groups.0.insert(name.clone(), group);
                self.changes.push(Change::JobGroup(name));
            }
        }
    }

    /// Removes those from `name` upwards that nothing needs.
    fn prune_groups(&mut self, name: &JobGroupName) {
        for name in name.lineage() {
            let groups = &mut self.state.job_groups;
            if groups.get(&name).is_some_and(|group| !group.is_kept)
                && self.state.jobs.headcount(&name) == Headcount::default()
                && !groups.has_children(&name)
            {
                groups.0.remove(&name);
                self.changes.push(Change::JobGroup(name));
            }
        }
    }
}
