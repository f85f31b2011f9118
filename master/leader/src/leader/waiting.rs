//! `bwait` and `bsub -K`: calls that are answered when jobs have come far enough.

use std::collections::BTreeSet;
use std::mem;

use muster_messages::{Finished, FollowRequest, Reply, Waited, Waiting, reply};
use muster_model::dependency::{Condition, ConditionError, Truth};
use muster_model::{JobId, Status};
use muster_state::Change;

use super::{Call, Leading};
use crate::rights::Caller;
use crate::walk::NO_SUCH_JOB;
use crate::{CallId, conditions, wire};

pub(super) enum Wait {
    Condition(Condition),
    End(JobId),
    Dispatch(JobId),
}

/// Which calls wait on which jobs.
#[derive(Default)]
pub(super) struct Watchers {
    by_job: BTreeSet<(JobId, CallId)>,
    /// The watched jobs that have changed since the last look.
    stirred: BTreeSet<JobId>,
}

impl Wait {
    fn jobs(&self) -> Vec<JobId> {
        match self {
            Self::Condition(condition) => condition.jobs(),
            Self::End(job) | Self::Dispatch(job) => vec![*job],
        }
    }
}

impl Watchers {
    pub(super) fn observe(&mut self, change: &Change) {
        let job = match change {
            Change::Cleaned { job, .. } => Some(*job),
            _ => change.progressed_job(),
        };
        self.stirred.extend(job.filter(|job| self.is_watched(*job)));
    }

    pub(super) fn is_watched(&self, job: JobId) -> bool {
        self.of(job).next().is_some()
    }

    pub(super) fn remove(&mut self, call: CallId, wait: &Wait) {
        for job in wait.jobs() {
            self.by_job.remove(&(job, call));
        }
    }

    fn of(&self, job: JobId) -> impl Iterator<Item = CallId> + use<'_> {
        self.by_job.range((job, CallId(0))..=(job, CallId(u64::MAX))).map(|pair| pair.1)
    }
}

impl Leading<'_> {
    pub(super) fn wait(&mut self, call: CallId, caller: &Caller, text: &str) -> Result<(), String> {
        let condition = conditions::parse(text, &caller.user, self.state.jobs(), self.config())?;
        self.begin_wait(call, Wait::Condition(condition));
        Ok(())
    }

    pub(super) fn follow(&mut self, call: CallId, request: FollowRequest) -> Result<(), String> {
        let job = self.state.jobs().get(JobId(request.job)).ok_or(NO_SUCH_JOB)?.id;
        self.begin_wait(
            call,
            if request.until_dispatch { Wait::Dispatch(job) } else { Wait::End(job) },
        );
        Ok(())
    }

    pub(super) fn answer_waits(&mut self) {
        let watchers = &mut self.leader.watchers;
        let stirred = mem::take(&mut watchers.stirred);
        let calls: BTreeSet<_> = stirred.into_iter().flat_map(|job| watchers.of(job)).collect();
        for call in calls {
            let Some(Call::Waiting(wait)) = self.leader.calls.remove(&call) else { continue };
            let reply = self.conclusion(&wait);
            self.keep(call, Call::Waiting(wait));
            if let Some(reply) = reply {
                self.reply(call, reply);
            }
        }
    }

    fn begin_wait(&mut self, call: CallId, wait: Wait) {
        let reply = self.conclusion(&wait).unwrap_or_else(|| {
            self.leader.watchers.by_job.extend(wait.jobs().into_iter().map(|job| (job, call)));
            self.keep(call, Call::Waiting(wait));
            Reply::partial(reply::Body::Waiting(Waiting {}))
        });
        self.reply(call, reply);
    }

    /// `None` while it must go on waiting.
    fn conclusion(&self, wait: &Wait) -> Option<Reply> {
        let jobs = self.state.jobs();
        // The entry that cleans a job may have been on its way when the wait began.
        if let Some(gone) = wait.jobs().into_iter().find(|job| jobs.get(*job).is_none()) {
            return Some(Reply::refusal(ConditionError::NoSuchJob(gone.to_string())));
        }
        match wait {
            Wait::Condition(condition) => {
                let truth = condition.evaluate(&|id| jobs.get(id));
                let waited = reply::Body::Waited(Waited { satisfied: truth.holds() });
                (truth != Truth::NotYet).then(|| Reply::last(waited))
            }
            Wait::End(id) | Wait::Dispatch(id) => {
                let job = jobs.get(*id)?;
                let first_host = job.records().find_map(|(_, it)| Some(it.attempt()?.first_host()));
                let is_dispatched = matches!(wait, Wait::Dispatch(_)) && first_host.is_some();
                (job.is_finished() || is_dispatched).then_some(())?;
                let failed = job.records().filter(|(_, it)| it.status() == Status::Exited);
                let first = failed.map(|(index, _)| index).min();
                let failure = first.map(|index| self.element_view(job, index));
                let finished = Finished { failure, first_host: wire::text(&first_host) };
                Some(Reply::last(reply::Body::Finished(finished)))
            }
        }
    }
}
