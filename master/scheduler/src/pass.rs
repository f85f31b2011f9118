//! One walk through the buckets, in as many slices as its work needs.

use std::collections::BTreeSet;

use muster_model::{ElementId, JobId};
use muster_state::{Placement, State};

use crate::admit;
use crate::buckets::Buckets;
use crate::farm::Farm;
use crate::order::{self, Order, Turn};
use crate::place::Search;

/// What looking at a job, or placing an element, costs. Trying a host costs 1.
const JOB_WORK: u64 = 8;

/// How much work one slice of a pass may do. It always does some.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget(pub u64);

impl Budget {
    fn spend(&mut self, work: u64) {
        self.0 = self.0.saturating_sub(work);
    }

    fn is_spent(self) -> bool {
        self.0 == 0
    }
}

/// A pass serves the jobs that were ready when it began, so it ends however fast others arrive.
#[derive(Debug)]
pub(crate) enum Pass {
    /// These jobs have changed, and may have to enter or leave their buckets.
    Reviewing(BTreeSet<JobId>),
    Serving(Order),
}

/// The part of a pass that makes one plan.
pub(crate) struct Slice<'a> {
    pub(crate) state: &'a State,
    pub(crate) buckets: &'a mut Buckets,
    pub(crate) farm: &'a mut Farm,
    pub(crate) budget: Budget,
    pub(crate) placements: Vec<Placement>,
}

/// How a job's turn ended.
enum Served {
    /// No more of its elements may start.
    Fully,
    OutOfBudget,
    Refused,
}

impl Slice<'_> {
    /// Returns what is left of the pass.
    pub(crate) fn run(&mut self, mut pass: Pass) -> Option<Pass> {
        loop {
            match &mut pass {
                Pass::Reviewing(jobs) => match jobs.pop_first() {
                    Some(job) => self.buckets.review(self.state, job),
                    None if self.farm.is_full() => return None,
                    None => {
                        pass =
                            Pass::Serving(order::first_turns(self.state.config()?, self.buckets));
                    }
                },
                Pass::Serving(_) if self.farm.is_full() => return None,
                Pass::Serving(order) => {
                    let turn = order.pop()?;
                    order.extend(match self.serve(&turn) {
                        Served::Fully => turn.next(self.buckets),
                        Served::OutOfBudget => Some(turn),
                        Served::Refused => None,
                    });
                }
            }
            self.budget.spend(JOB_WORK);
            if self.budget.is_spent() {
                return Some(pass);
            }
        }
    }

    fn serve(&mut self, turn: &Turn) -> Served {
        let state = self.state;
        let queue = state.config().and_then(|config| config.queue(&turn.shape.queue));
        let (Some(queue), Some(job)) = (queue, state.jobs().get(turn.job())) else {
            return Served::Fully;
        };
        // Asked again, since the state moves between slices.
        let allowance = admit::allowance(state, job).unwrap_or(0);
        let search = Search::new(self.farm, queue, &turn.shape.demand);
        for index in job.waiting.pending.iter().take(allowance as usize) {
            let shares = search.place(self.farm);
            self.budget.spend(JOB_WORK + search.take_hosts_tried());
            let Some(shares) = shares else { return Served::Refused };
            shares.iter().for_each(|share| self.farm.take(share));
            self.placements.push(Placement { element: ElementId { job: job.id, index }, shares });
            if self.budget.is_spent() {
                return Served::OutOfBudget;
            }
        }
        Served::Fully
    }
}
