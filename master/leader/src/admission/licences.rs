//! What a job may ask of licence tokens.

use std::collections::BTreeSet;

use muster_model::requirement::Allotment;
use muster_model::{JobSpec, ProjectName, TokenPool};

use super::Admission;

impl Admission<'_> {
    /// With strict names, each feature that `job` asks for must list its project.
    pub(super) fn check_licence_project(&self, job: &JobSpec) -> Result<(), String> {
        let licences = &self.config.licences;
        if !licences.is_strict {
            return Ok(());
        }
        let project = job.extras().licence_project.as_ref().map(ProjectName::as_str);
        let is_listed = |(_, pool)| lists(pool, project.unwrap_or("default"));
        let mut features = self.tokens(job).filter_map(|it| licences.feature(&it.resource));
        match (features.find(|feature| !licences.pools_of(feature).any(is_listed)), project) {
            (None, _) => Ok(()),
            (Some(feature), Some(project)) => {
                Err(format!("{project}: The feature <{feature}> has no such license project"))
            }
            (Some(feature), None) => {
                Err(format!("The feature <{feature}> has no default license project; give -Lp"))
            }
        }
    }

    /// A started job's programs have checked out, or will, whatever it is said to hold.
    pub(super) fn check_same_tokens(
        &self,
        before: &JobSpec,
        after: &JobSpec,
    ) -> Result<(), String> {
        let [held, wanted] = [before, after].map(|job| self.tokens(job).collect::<BTreeSet<_>>());
        match held.symmetric_difference(&wanted).next() {
            Some(it) => Err(format!("A started job cannot change its tokens of <{}>", it.resource)),
            None => Ok(()),
        }
    }

    /// Those of all its alternatives.
    fn tokens<'j>(&self, job: &'j JobSpec) -> impl Iterator<Item = &'j Allotment> {
        let allotments = job.demand.requirement.parts().flat_map(|part| &part.allotments);
        allotments.filter(|it| self.config.licences.feature(&it.resource).is_some())
    }
}

/// A pool that is not divided among projects takes any. A group is no project.
fn lists(pool: &TokenPool, project: &str) -> bool {
    let accounts = &pool.accounts;
    let is_project = |position| accounts.iter().all(|it| it.parent != Some(position));
    let named = accounts.iter().position(|account| account.name.as_str() == project);
    accounts.is_empty() || pool.is_by_user || named.is_some_and(is_project)
}
