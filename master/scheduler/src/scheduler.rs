//! Follows the state's changes, and begins a pass when there have been any.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;

use muster_model::{ElementId, HostName, Job, JobId};
use muster_state::{Change, Placement, State};

use crate::buckets::{Buckets, Shape};
use crate::farm::Farm;
use crate::pass::{Pass, Slice};
use crate::place::Search;
use crate::{Budget, Loads, Obstacle, Reason, admit};

/// Decides what starts where, and says why the rest waits.
#[derive(Debug, Default)]
pub struct Scheduler {
    pub(crate) buckets: Buckets,
    pub(crate) farm: Farm,
    pass: Option<Pass>,
    news: News,
    /// Worked out when somebody asks, and good until the next pass.
    reasons: BTreeMap<Arc<Shape>, Vec<Reason>>,
}

/// What has happened since the latest pass began.
#[derive(Debug, Default, PartialEq, Eq)]
struct News {
    progressed: BTreeSet<JobId>,
    has_loads: bool,
    has_other_hosts: bool,
}

impl Scheduler {
    /// A scheduler for `state`. It must then see each of its changes.
    pub fn new(state: &State) -> Self {
        let waiting = state.jobs().from(JobId(0)).filter(|job| !job.waiting.pending.is_empty());
        let progressed = waiting.map(|job| job.id).collect();
        let news = News { progressed, has_loads: false, has_other_hosts: true };
        Self { news, ..Self::default() }
    }

    /// Takes in one change that led to `state`.
    pub fn observe(&mut self, state: &State, change: &Change) {
        self.news.progressed.extend(change.progressed_job());
        match change {
            Change::Configured => *self = Self::new(state),
            Change::Host(_) => self.news.has_other_hosts = true,
            Change::Started(element) | Change::Ended(element) => self.on_holding(state, *element),
            _ => {}
        }
    }

    /// Takes in that the load of `host` has changed, or is no longer known.
    pub fn observe_load(&mut self, host: &HostName) {
        self.farm.mark_stale(host);
        self.news.has_loads = true;
    }

    /// Whether [`plan`](Self::plan) has anything to look at.
    pub fn has_work(&self) -> bool {
        self.pass.is_some() || self.news != News::default()
    }

    /// Carries on with the pass, or begins one. The placements must be applied or refused before the
    /// next call.
    pub fn plan(&mut self, state: &State, loads: &Loads, budget: Budget) -> Vec<Placement> {
        let pass = self.pass.take().unwrap_or_else(|| self.begin_pass(state, loads));
        let (buckets, farm) = (&mut self.buckets, &mut self.farm);
        let mut slice = Slice { state, buckets, farm, budget, placements: Vec::new() };
        self.pass = slice.run(pass);
        slice.placements
    }

    /// Why the pending elements of `job` wait. Never empty.
    pub fn explain(&mut self, state: &State, job: &Job) -> Vec<Reason> {
        if let Err(obstacle) = admit::allowance(state, job) {
            return vec![obstacle.into()];
        }
        let queue = state.config().and_then(|config| config.queue(&job.spec.queue));
        let (Some(queue), Some(shape)) = (queue, self.buckets.shape_of(job.id)) else {
            return vec![Obstacle::Unscheduled.into()];
        };
        let explain = || Search::new(&mut self.farm, queue, &shape.demand).explain(&self.farm);
        self.reasons.entry(shape.clone()).or_insert_with(explain).clone()
    }

    fn on_holding(&mut self, state: &State, id: ElementId) {
        let attempt = state.jobs().get(id.job).and_then(|job| job.element(id.index)?.attempt());
        for share in attempt.iter().flat_map(|attempt| &attempt.shares) {
            self.farm.mark_stale(&share.host);
        }
    }

    fn begin_pass(&mut self, state: &State, loads: &Loads) -> Pass {
        let News { mut progressed, has_other_hosts, .. } = mem::take(&mut self.news);
        if has_other_hosts {
            self.farm = Farm::new(state, loads);
        } else {
            self.farm.refresh(state, loads);
        }
        self.reasons.clear();
        let dependents = progressed.iter().flat_map(|job| state.jobs().dependents(*job));
        let mut dependents = dependents.collect();
        progressed.append(&mut dependents);
        Pass::Reviewing(progressed)
    }
}
