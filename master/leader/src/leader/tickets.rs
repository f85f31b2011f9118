//! Who may open a stream to which attempt, and where its slave is. The stream itself never comes here.

use std::time::Duration;

use muster_messages::stream_reply::Body;
use muster_messages::stream_request::Purpose;
use muster_messages::{Door, Grant, Obstacle, Route, StreamRequest, Ticket};
use muster_model::{ArrayIndex, Attempt, Elapsed, Element, Job, JobId};

use super::Leading;
use crate::CallId;
use crate::rights::{Caller, PERMISSION_DENIED};

/// A ticket is fetched for each connection, so this need only cover dialling.
const TICKET_LIFETIME: Duration = Duration::from_secs(10);

/// Room for the longest host name with a port, and for any secret.
const DOOR_BYTES: usize = 512;

/// What a slave last said of its door, and when.
pub(super) struct KnownDoor {
    door: Door,
    heard: Elapsed,
}

impl KnownDoor {
    pub(super) fn new(door: Option<Door>, heard: Elapsed) -> Option<Self> {
        let fits = |door: &Door| door.address.len() + door.secret.len() <= DOOR_BYTES;
        Some(Self { door: door.filter(fits)?, heard })
    }

    /// By the slave's clock.
    fn expiry_milliseconds(&self, now: Elapsed) -> u64 {
        let ahead = now.since(self.heard) + TICKET_LIFETIME;
        self.door.clock_milliseconds.saturating_add(ahead.as_millis() as u64)
    }
}

impl Leading<'_> {
    pub(super) fn route_stream(
        &mut self,
        call: CallId,
        caller: &Caller,
        request: StreamRequest,
    ) -> Result<(), String> {
        let purpose = request.purpose.ok_or("The master does not know this kind of stream")?;
        let index = ArrayIndex(request.index);
        let job = self.state.jobs().get(JobId(request.job)).filter(|it| it.status(index).is_some());
        let job = job.ok_or("No matching job found")?;
        self.check_purpose(caller, job, &purpose)?;
        let body = match attempt_for(job.element(index), &purpose) {
            Ok((attempt, has_ended)) => match self.route(caller, job.id, attempt, &purpose) {
                Some(route) => Body::Route(Route { has_ended, ..route }),
                None => Body::Obstacle(Obstacle::Finished.into()),
            },
            Err(obstacle) => Body::Obstacle(obstacle.into()),
        };
        self.answer(call, body.into());
        Ok(())
    }

    fn check_purpose(&self, caller: &Caller, job: &Job, purpose: &Purpose) -> Result<(), String> {
        let is_interactive = job.spec.extras().interaction.is_some();
        let problem = match purpose {
            // Not even an administrator may type as another user.
            Purpose::Attach(_) if caller.user != job.spec.user => PERMISSION_DENIED,
            Purpose::Attach(_) if !is_interactive => "Not an interactive job",
            Purpose::Peek(_) if !caller.may_control(self.config(), &job.spec) => PERMISSION_DENIED,
            Purpose::Peek(_) if is_interactive => "Cannot bpeek an interactive job",
            _ => return Ok(()),
        };
        Err(problem.into())
    }

    /// `None` if the attempt's host has been revoked.
    fn route(
        &self,
        caller: &Caller,
        job: JobId,
        attempt: &Attempt,
        purpose: &Purpose,
    ) -> Option<Route> {
        let host = attempt.first_host();
        let key = self.state.hosts().get(host)?.key;
        let route = Route { host: host.to_string(), attempt: attempt.number.0, ..Route::default() };
        let Some(known) = self.leader.sessions.get(host).and_then(|it| it.door.as_ref()) else {
            return Some(route);
        };
        let grant = Grant {
            user: caller.user.to_string(),
            job: job.0,
            start: attempt.start.0,
            right: purpose.right().into(),
            bearer_key: caller.host.key.0.into(),
            expiry_milliseconds: known.expiry_milliseconds(self.now.elapsed),
        };
        let ticket = Some(Ticket::seal(&grant, &known.door.secret));
        Some(Route { address: known.door.address.clone(), host_key: key.0.into(), ticket, ..route })
    }
}

/// The attempt to open a stream to, and whether it has ended.
fn attempt_for<'a>(
    element: Option<&'a Element>,
    purpose: &Purpose,
) -> Result<(&'a Attempt, bool), Obstacle> {
    let element = element.ok_or(Obstacle::NotStarted)?;
    let (attempt, has_ended) =
        (element.attempt().ok_or(Obstacle::Finished)?, element.outcome().is_some());
    let is_spent = match purpose {
        Purpose::Attach(attach) => attach.drained_attempt == Some(attempt.number.0),
        Purpose::Peek(_) => has_ended,
    };
    match (is_spent, has_ended) {
        (false, _) => Ok((attempt, has_ended)),
        (true, false) => Err(Obstacle::Ending),
        (true, true) => Err(Obstacle::Finished),
    }
}
