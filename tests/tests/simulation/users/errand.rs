//! The commands that people give.

use muster_messages::control_request::{Action, Kill, Requeue, Resume, Stop};
use muster_messages::request::Body;
use muster_messages::{
    ControlRequest, Invitation, JobFilter, JobQuery, JobReference, PeeringRequest,
    ReconfigureRequest, peering_request,
};

use super::{Tag, Work};

#[derive(Clone, Debug)]
pub enum Errand {
    Submit(Work),
    Control(Verb, Tag, u64),
    /// `bjobs -a` of one job, or of all.
    List(Option<u64>),
    Reconfigure,
    Invite,
    Join(Invitation),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Kill,
    Requeue,
    Stop,
    Resume,
}

impl Errand {
    pub fn body(&self) -> Body {
        let peering = |body| Body::Peering(PeeringRequest { body: Some(body) });
        let reference = |job: &u64| JobReference { job: *job, indices: String::new() };
        match self {
            Self::Submit(work) => Body::Submit(work.submission()),
            Self::Control(verb, _, job) => Body::Control(ControlRequest {
                jobs: vec![reference(job)],
                action: Some(verb.action()),
                ..ControlRequest::default()
            }),
            Self::List(job) => Body::Jobs(JobQuery {
                jobs: job.iter().map(reference).collect(),
                filter: Some(JobFilter { user: Some("all".into()), ..JobFilter::default() }),
                ..JobQuery::default()
            }),
            Self::Reconfigure => Body::Reconfigure(ReconfigureRequest::default()),
            Self::Invite => peering(peering_request::Body::Invite(vec![1; 32])),
            Self::Join(invitation) => peering(peering_request::Body::Join(invitation.clone())),
        }
    }
}

impl Verb {
    fn action(self) -> Action {
        match self {
            Self::Kill => Action::Kill(Kill::default()),
            Self::Requeue => Action::Requeue(Requeue::default()),
            Self::Stop => Action::Stop(Stop {}),
            Self::Resume => Action::Resume(Resume {}),
        }
    }
}
