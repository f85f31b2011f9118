//! `bpost`, `bread` and `bstatus`.

use muster_messages::{PostQuery, PostRequest, Posts, reply};
use muster_model::{ElementId, JobId, Post, PostNumber, bounds};
use muster_state::{Command, RequestKey};

use super::Leading;
use crate::rights::Caller;
use crate::walk::NO_SUCH_JOB;
use crate::{CallId, element_views, walk};

/// As LSF's `MAX_JOB_MSG_NUM` is by default.
const POSTS_OF_ELEMENT: u8 = 128;

const POSTS_OF_JOB: usize = 100_000;

impl Leading<'_> {
    pub(super) fn post(
        &mut self,
        call: CallId,
        caller: &Caller,
        request: RequestKey,
        asked: PostRequest,
    ) -> Result<(), String> {
        if self.repeat_answer(call, &request) {
            return Ok(());
        }
        let reference = asked.job.unwrap_or_default();
        let job = self.controlled_job(caller, reference.job)?;
        let index = walk::only_index(job, &reference)?;
        let number =
            u8::try_from(asked.number).ok().filter(|it| *it < POSTS_OF_ELEMENT).map(PostNumber);
        let number =
            number.ok_or_else(|| format!("A message index is 0 to {}", POSTS_OF_ELEMENT - 1))?;
        if asked.text.len() > bounds::TEXT_BYTES {
            return Err(format!("The message is longer than {} characters", bounds::TEXT_BYTES));
        }
        if job.posts.len() >= POSTS_OF_JOB && !job.posts.contains_key(&(index, number)) {
            return Err(format!("The job has its limit of {POSTS_OF_JOB} messages"));
        }
        let post = Post { user: caller.user.clone(), at: self.now.wall, text: asked.text.into() };
        self.commit(
            call,
            Command::Post { request, element: ElementId { job: job.id, index }, number, post },
        );
        Ok(())
    }

    pub(super) fn list_posts(&mut self, call: CallId, query: PostQuery) -> Result<(), String> {
        let reference = query.job.unwrap_or_default();
        let job = self.state.jobs().get(JobId(reference.job)).ok_or(NO_SUCH_JOB)?;
        let posts = element_views::posts(job, walk::only_index(job, &reference)?);
        self.answer(call, reply::Body::Posts(Posts { posts }));
        Ok(())
    }
}
