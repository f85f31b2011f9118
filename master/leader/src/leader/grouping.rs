//! `bgadd`, `bgmod`, `bgdel` and `bjgroup`.

use muster_messages::{JobGroupPage, JobGroupQuery, JobGroupRequest, reply};
use muster_state::{Command, RequestKey};

use super::Leading;
use super::requests::UNKNOWN_REQUEST;
use crate::rights::Caller;
use crate::{CallId, job_groups};

impl Leading<'_> {
    pub(super) fn act_on_group(
        &mut self,
        call: CallId,
        caller: &Caller,
        request: RequestKey,
        asked: JobGroupRequest,
    ) -> Result<(), String> {
        if !self.repeat_answer(call, &request) {
            let (name, action) =
                (job_groups::name(&asked.name)?, asked.action.ok_or(UNKNOWN_REQUEST)?);
            let act = job_groups::judge(self.state, self.config(), caller, &name, action)?;
            self.commit(call, Command::Group { request, name, act });
        }
        Ok(())
    }

    pub(super) fn list_groups(
        &mut self,
        call: CallId,
        query: &JobGroupQuery,
    ) -> Result<(), String> {
        let views = job_groups::views(self.state, query.name.as_deref())?;
        self.answer_in_pages(call, views, |groups| reply::Body::JobGroups(JobGroupPage { groups }));
        Ok(())
    }
}
