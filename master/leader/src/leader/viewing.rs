//! Serves the views of queues, hosts and policies.

use muster_messages::peer_question::Body as Asked;
use muster_messages::view_reply::Body;
use muster_messages::view_request::Body as Query;
use muster_messages::{PeerQuestion, Reply, ViewRequest, WhyQuery, WhyView};
use muster_model::{ArrayIndex, ElementId, Handoff, JobId};

use super::requests::UNKNOWN_REQUEST;
use super::{Leader, Leading};
use crate::CallId;
use crate::rights::Caller;
use crate::views::Viewer;

impl<'a> Leading<'a> {
    pub(super) fn view(
        &mut self,
        call: CallId,
        caller: &Caller,
        request: ViewRequest,
    ) -> Result<(), String> {
        let mut query = request.body.ok_or(UNKNOWN_REQUEST)?;
        if let Some(cluster) = self.addressee(&mut query) {
            self.ask_peer(call, &cluster, question(0, query), None);
            return Ok(());
        }
        let mut bodies = self.answer_view(caller, query)?.into_iter().peekable();
        while let Some(body) = bodies.next() {
            match body {
                Body::Why(own) if let Some(handoff) = self.handoff_in(&own) => {
                    let question = question(handoff.number.0, Query::Why(WhyQuery::default()));
                    self.ask_peer(call, &handoff.destination.cluster, question, Some(own));
                }
                body => self
                    .reply(call, Reply { more: bodies.peek().is_some(), body: Some(body.into()) }),
            }
        }
        Ok(())
    }

    pub(super) fn answer_view(
        &mut self,
        caller: &Caller,
        query: Query,
    ) -> Result<Vec<Body>, String> {
        self.update_quotas();
        let (state, config, now) = (self.state, self.config(), self.now);
        let Leader { scheduler, sessions, name, peers, vitals, .. } = &mut *self.leader;
        let viewer = Viewer {
            state,
            config,
            now,
            caller,
            leader_host: &name.host,
            loads: sessions.loads(),
            links: &peers.links,
            vitals,
            is_silent: &|host| sessions.is_silent(host, now.elapsed),
            survey: scheduler.survey(state, sessions.loads(), now),
        };
        viewer.answer(query)
    }

    fn handoff_in(&self, why: &WhyView) -> Option<&'a Handoff> {
        self.state.jobs().handoff(ElementId { job: JobId(why.job), index: ArrayIndex(why.index) })
    }
}

fn question(number: u64, query: Query) -> PeerQuestion {
    let body = Some(Asked::View(ViewRequest { body: Some(query) }));
    PeerQuestion { number, body, ..PeerQuestion::default() }
}
