//! Serves the views of queues, hosts and policies.

use muster_messages::{ViewRequest, view_reply, view_request};

use super::Leading;
use crate::CallId;
use crate::rights::Caller;
use crate::views::{hosts, queues};

impl Leading<'_> {
    pub(super) fn view(
        &mut self,
        call: CallId,
        _: &Caller,
        request: ViewRequest,
    ) -> Result<(), String> {
        let (config, loads) = (self.config(), self.leader.sessions.loads());
        let body = match request.body.ok_or("The master does not know this kind of request")? {
            view_request::Body::Queues(_) => {
                view_reply::Body::Queues(queues::list(config, self.state.jobs()))
            }
            view_request::Body::Hosts(_) => {
                view_reply::Body::Hosts(hosts::list(config, self.state.hosts(), loads))
            }
        };
        self.answer(call, body.into());
        Ok(())
    }
}
