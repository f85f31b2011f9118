//! `btop` and `bbot`.

use muster_messages::MoveRequest;
use muster_model::{Job, JobId};
use muster_state::{Command, RequestKey, Verdict};

use super::proposals::Purpose;
use super::{Call, Leading};
use crate::places::{Line, Move};
use crate::rights::Caller;
use crate::{CallId, Closing};

impl Leading<'_> {
    pub(super) fn reorder(
        &mut self,
        call: CallId,
        caller: &Caller,
        request: RequestKey,
        asked: MoveRequest,
    ) -> Result<(), String> {
        if self.repeat_answer(call, &request) {
            return Ok(());
        }
        // Two moves that were decided on one state could give the same place to two jobs.
        if self.leader.has_move_in_flight {
            self.close(call, Closing::retry("another job is being moved"));
            return Ok(());
        }
        let decided = self.decide_move(caller, asked);
        let Move { standings, position } =
            decided.map_err(|reason| format!("Job <{}>: {reason}", asked.job))?;
        self.leader.has_move_in_flight = true;
        self.keep(call, Call::Committing);
        self.propose(Command::Move { request, standings, position }, Purpose::Move(call));
        Ok(())
    }

    pub(super) fn on_moved(&mut self, call: CallId, verdict: Verdict) {
        self.leader.has_move_in_flight = false;
        self.on_answered(call, verdict);
    }

    fn decide_move(&self, caller: &Caller, asked: MoveRequest) -> Result<Move, String> {
        let (config, jobs) = (self.config(), self.state.jobs());
        let job = self.controlled_job(caller, asked.job)?;
        if job.waiting.is_empty() {
            let stage = if job.is_finished() { "finished" } else { "started" };
            return Err(format!("Job has already {stage}"));
        }
        let queue = &job.spec.queue;
        let peers = jobs.from(JobId(0)).filter(|other| {
            !other.waiting.is_empty()
                && (&other.spec.queue, other.spec.priority) == (queue, job.spec.priority)
        });
        if caller.administers_queue(config, queue) {
            let has_formula = config.queue(queue).is_some_and(|queue| queue.job_order.is_some());
            let is_in_order = !has_formula && config.fairshare(queue).is_none();
            return Line::new(job, peers).insert(asked, is_in_order);
        }
        let is_own = |other: &&Job| {
            other.spec.user == job.spec.user
                && other.standing().is_lifted == job.standing().is_lifted
        };
        Line::new(job, peers.filter(is_own)).rotate(asked)
    }
}
