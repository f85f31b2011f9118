//! `bmig`.

use std::collections::BTreeSet;

use muster_messages::RelocateRequest;
use muster_model::{Attempt, ClusterChoice, ClusterName, ElementId, Extras, JobSpec, Status};
use muster_state::{Command, RequestKey};

use super::Leading;
use super::modifying::ALREADY_FINISHED;
use crate::links::destinations;
use crate::rights::Caller;
use crate::{CallId, walk};

impl Leading<'_> {
    pub(super) fn relocate(
        &mut self,
        call: CallId,
        caller: &Caller,
        request: RequestKey,
        asked: RelocateRequest,
    ) -> Result<(), String> {
        if self.repeat_answer(call, &request) {
            return Ok(());
        }
        let reference = asked.job.unwrap_or_default();
        let job = self.controlled_job(caller, reference.job)?;
        let index = walk::only_index(job, &reference)?;
        let attempt = match (job.status(index), job.element(index).and_then(|it| it.attempt())) {
            (None, _) => Err("An array is migrated one element at a time"),
            (Some(Status::Done | Status::Exited), _) => Err(ALREADY_FINISHED),
            (_, None) => Err("Job has not started yet"),
            _ if !job.spec.is_rerunnable => Err("Job is not rerunnable"),
            (_, Some(attempt)) => Ok(attempt),
        }?;
        let spec = match &asked.places {
            Some(places) => self.bound_for(&job.spec, places)?,
            None => self.away_from(&job.spec, attempt),
        };
        let may_go = destinations(&spec, self.config(), self.state)
            .iter()
            .any(|(it, _)| self.state.peers().get(&it.cluster).is_some());
        if let Some(why) = self.survey().impossibility(&spec).filter(|_| !may_go) {
            return Err(format!("Job has nowhere else to run: {why}"));
        }
        let element = ElementId { job: job.id, index };
        self.commit(
            call,
            Command::Relocate { request, element, replaces: job.amendment, spec: spec.into() },
        );
        Ok(())
    }

    /// `places` are hosts and groups, or else clusters.
    fn bound_for(&self, job: &JobSpec, places: &str) -> Result<JobSpec, String> {
        let cluster = |word: &str| {
            let name: ClusterName = word.parse().ok()?;
            (name == self.config().name || self.state.peers().get(&name).is_some()).then_some(name)
        };
        let clusters: Option<Vec<_>> = places.split_whitespace().map(cluster).collect();
        let (hosts, clusters) = match (self.names().parse_hosts(places), clusters) {
            (Ok(hosts), _) => (Some(hosts), None),
            (Err(_), Some(clusters)) if !clusters.is_empty() => {
                (None, Some(ClusterChoice::only(clusters)))
            }
            (Err(refusal), _) => return Err(refusal),
        };
        let mut job =
            JobSpec { extras: Extras { clusters, ..job.extras().clone() }.boxed(), ..job.clone() };
        (job.demand.hosts, job.demand.avoided) = (hosts, BTreeSet::new());
        Ok(job)
    }

    /// It bars the place that the job leaves. A later `-m` lifts that.
    fn away_from(&self, job: &JobSpec, attempt: &Attempt) -> JobSpec {
        let (mut job, mut extras) = (job.clone(), job.extras().clone());
        match attempt.first_host().cluster().and_then(|name| name.parse().ok()) {
            Some(cluster) => {
                extras.clusters =
                    Some(extras.clusters.unwrap_or_else(ClusterChoice::all).without(cluster))
            }
            None => job.demand.avoided = [attempt.first_host().clone()].into(),
        }
        JobSpec { extras: extras.boxed(), ..job }
    }
}
