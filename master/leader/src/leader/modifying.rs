//! `bmod` and `bswitch`.

use muster_messages::ModifyRequest;
use muster_model::{Job, JobId};
use muster_state::{Command, RequestKey};

use super::Leading;
use crate::CallId;
use crate::admission::Admission;
use crate::rights::{Caller, PERMISSION_DENIED};
use crate::walk::NO_SUCH_JOB;

pub(super) const ALREADY_FINISHED: &str = "Job has already finished";

impl<'a> Leading<'a> {
    pub(super) fn modify(
        &mut self,
        call: CallId,
        caller: &Caller,
        key: RequestKey,
        request: ModifyRequest,
    ) -> Result<(), String> {
        if self.repeat_answer(call, &key) {
            return Ok(());
        }
        let job = self.controlled_job(caller, request.job).map_err(|reason| match reason {
            NO_SUCH_JOB => format!("{}: {reason}", request.job),
            _ => reason.into(),
        })?;
        if job.is_finished() {
            return Err(ALREADY_FINISHED.into());
        }
        let (state, config, now) = (self.state, self.config(), self.now.wall);
        let submission = &request.changes.unwrap_or_default();
        let modify = Admission { state, config, now, caller, submission }.modify(
            key,
            job,
            &request.resets,
        )?;
        self.commit(call, Command::Modify(modify));
        Ok(())
    }

    /// A job that `caller` may control.
    pub(super) fn controlled_job(&self, caller: &Caller, id: u64) -> Result<&'a Job, &'static str> {
        let job = self.state.jobs().get(JobId(id)).ok_or(NO_SUCH_JOB)?;
        caller.may_control(self.config(), &job.spec).then_some(job).ok_or(PERMISSION_DENIED)
    }
}
