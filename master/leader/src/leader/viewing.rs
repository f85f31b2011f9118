//! Serves the views of queues, hosts and policies.

use muster_messages::{Reply, ViewRequest};

use super::{Leader, Leading};
use crate::CallId;
use crate::rights::Caller;
use crate::views::Viewer;

impl Leading<'_> {
    pub(super) fn view(
        &mut self,
        call: CallId,
        caller: &Caller,
        request: ViewRequest,
    ) -> Result<(), String> {
        let query = request.body.ok_or("The master does not know this kind of request")?;
        let (state, config, now) = (self.state, self.config(), self.now);
        let Leader { scheduler, sessions, name, .. } = &mut *self.leader;
        let viewer = Viewer {
            state,
            config,
            now,
            caller,
            leader_host: &name.host,
            loads: sessions.loads(),
            is_silent: &|host| sessions.is_silent(host, now.elapsed),
            survey: scheduler.survey(state, sessions.loads(), now),
        };
        let mut bodies = viewer.answer(query)?.into_iter().peekable();
        while let Some(body) = bodies.next() {
            self.reply(call, Reply { more: bodies.peek().is_some(), body: Some(body.into()) });
        }
        Ok(())
    }
}
