//! A user who submits one job after another, and retries as `bsub` does.

use muster_leader::{CallId, Event};
use muster_messages::{Files, RelayedRequest, Request, Submission, reply, request};
use muster_model::JobId;

use crate::network::{Network, Node, Packet};
use crate::slave;
use crate::world::MASTERS;

pub const JOBS_EACH: usize = 20;

pub struct SimulatedClient {
    position: usize,
    master: usize,
    call: Option<CallId>,
    /// Each job, and its script.
    pub acknowledged: Vec<(JobId, Vec<u8>)>,
}

impl SimulatedClient {
    pub fn new(position: usize) -> Self {
        Self { position, master: 0, call: None, acknowledged: Vec::new() }
    }

    pub fn receive(&mut self, packet: Packet) {
        match packet {
            Packet::Reply(call, reply) if self.call == Some(call) => {
                let Some(reply::Body::Submitted(submitted)) = reply.body else {
                    panic!("a client saw an error: {reply:?}");
                };
                self.acknowledged.push((JobId(submitted.job), self.script()));
                self.call = None;
            }
            Packet::Closed(call) if self.call == Some(call) => {
                (self.call, self.master) = (None, (self.master + 1) % MASTERS);
            }
            _ => {}
        }
    }

    pub fn work(&mut self, network: &mut Network) {
        if self.call.is_none() && self.acknowledged.len() < JOBS_EACH {
            let request = RelayedRequest { user: "ann".into(), request: Some(self.request()) };
            let event = |call| Event::Request(call, slave::proof(), request.into());
            self.call = Some(network.open(Node::Client(self.position), self.master, event));
        }
    }

    /// Names the job that is next, among those of all clients.
    fn number(&self) -> usize {
        self.position * JOBS_EACH + self.acknowledged.len()
    }

    fn script(&self) -> Vec<u8> {
        format!("exit {}", self.number()).into()
    }

    fn request(&self) -> Request {
        let files = Some(Files { submit_directory: "/".into(), ..Files::default() });
        let submission = Submission { script: self.script(), files, ..Submission::default() };
        let id = (self.number() as u128).to_be_bytes().into();
        Request { id, body: Some(request::Body::Submit(submission)) }
    }
}
