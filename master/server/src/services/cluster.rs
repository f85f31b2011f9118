//! The calls that hosts make to the leader.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll, ready};

use muster_leader::{Event, HostProof};
use muster_messages::{
    CertificateRequest, HostCertificate, Orders, RelayedRequest, Reply, Report, report,
};
use muster_model::HostName;
use muster_transport::services::cluster_server::Cluster;
use muster_transport::{ANY_HOST, Authority, Role, SigningRequest};
use tokio_stream::Stream;
use tokio_stream::wrappers::ReceiverStream;
use tonic::codegen::BoxStream;
use tonic::{Request, Response, Status, Streaming};

use super::crowd::Crowd;
use super::turns::{Turn, Turns};
use super::{attendance, identity, inquiries};
use crate::calls::{Answer, Answers, Calls, Line};
use crate::mailbox::Mailbox;
use crate::replica_thread;
use crate::vitals::Vitals;

/// Each call waits for its first answer before it responds, so that a caller can tell a refusal
/// from a stream that broke.
pub(crate) struct ClusterService {
    pub(crate) calls: Calls,
    pub(crate) replica: Mailbox<replica_thread::Letter>,
    pub(crate) authority: Arc<Authority>,
    pub(crate) vitals: Arc<Vitals>,
    pub(crate) turns: Turns,
    pub(crate) crowd: Crowd,
}

#[tonic::async_trait]
impl Cluster for ClusterService {
    type RelayStream = BoxStream<Reply>;
    type AttendStream = ReceiverStream<Result<Orders, Status>>;

    async fn relay(
        &self,
        request: Request<RelayedRequest>,
    ) -> Result<Response<Self::RelayStream>, Status> {
        let (host, request) = (host(&request)?, Box::new(request.into_inner()));
        let turn = match self.turns.take(&request).await {
            Ok(turn) => turn,
            Err(refusal) => {
                return Ok(Response::new(Box::pin(tokio_stream::once(Ok(Reply::refusal(
                    refusal,
                ))))));
            }
        };
        let (line, mut answers) = self.calls.open(|call| Event::Request(call, host, request)).await;
        Ok(Response::new(match answers.next().await {
            Answer::Inquiry(inquiry) => {
                Box::pin(inquiries::begin(inquiry, attendance::records(&self.replica).await?, turn))
            }
            first => {
                Box::pin(Replies { first: Some(first.reply()?), line: Some((line, turn)), answers })
            }
        }))
    }

    async fn attend(
        &self,
        request: Request<Streaming<Report>>,
    ) -> Result<Response<Self::AttendStream>, Status> {
        let (host, mut reports) = (host(&request)?, request.into_inner());
        if !self.vitals.leads.load(Ordering::Relaxed) {
            self.crowd.wait().await;
        }
        let Some(report::Body::Hello(hello)) = reports.message().await?.and_then(|it| it.body)
        else {
            return Err(Status::invalid_argument("a stream begins with a hello"));
        };
        let (line, mut answers) =
            self.calls.open(|call| Event::Hello(call, host, hello.into())).await;
        let first = answers.next().await.dispatch()?;
        let (replica, membership) = (self.replica.clone(), self.vitals.membership.subscribe());
        Ok(Response::new(attendance::begin(line, reports, first, answers, replica, membership)))
    }

    async fn certify(
        &self,
        request: Request<CertificateRequest>,
    ) -> Result<Response<HostCertificate>, Status> {
        let caller = identity(&request, &[Role::Joiner, Role::Host])?;
        let name = host_name(&request.get_ref().host)?;
        let signing = SigningRequest::parse(&request.get_ref().signing_request)
            .map_err(|error| Status::invalid_argument(error.to_string()))?;
        let asked = HostProof { name: name.clone(), key: signing.key() };
        let opening = match caller.role {
            Role::Joiner if caller.name == name.as_str() => Event::Join,
            Role::Joiner if caller.name == ANY_HOST => Event::Enlist,
            Role::Joiner => {
                let reason = format!("the token is for the host {}, not {name}", caller.name);
                return Err(Status::permission_denied(reason));
            }
            _ if host(&request)? == asked => Event::Renew,
            _ => return Err(Status::permission_denied("a host renews only its own name and key")),
        };
        let (_line, mut answers) = self.calls.open(|call| opening(call, asked)).await;
        answers.next().await.consent()?;
        let der = self.authority.certify_host(&name, &signing);
        Ok(Response::new(HostCertificate { der: der.map_err(|it| Status::from_error(it.into()))? }))
    }
}

fn host<Body>(request: &Request<Body>) -> Result<HostProof, Status> {
    let identity = identity(request, &[Role::Host])?;
    Ok(HostProof { name: host_name(&identity.name)?, key: identity.key })
}

fn host_name(text: &str) -> Result<HostName, Status> {
    text.parse().map_err(|error| Status::invalid_argument(format!("{error}")))
}

/// It is polled only while the caller's window has room, so the master makes pages no faster than
/// they are read.
struct Replies {
    first: Option<Reply>,
    /// `None` after the last reply.
    line: Option<(Line, Turn)>,
    answers: Answers,
}

impl Stream for Replies {
    type Item = Result<Reply, Status>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Self::Item>> {
        let Self { first, line, answers } = self.get_mut();
        let Some((open, _)) = line else { return Poll::Ready(None) };
        let reply = match first.take() {
            Some(reply) => Ok(reply),
            None => ready!(answers.poll_next(context)).reply(),
        };
        match &reply {
            Ok(Reply { more: true, .. }) => open.resume(),
            Ok(_) => line.take().into_iter().for_each(|(line, _)| line.put_down()),
            Err(_) => *line = None,
        }
        Poll::Ready(Some(reply))
    }
}
