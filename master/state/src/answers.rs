//! The answers to recent requests, which let a client retry without doing anything twice.

use std::collections::{BTreeMap, BTreeSet};

use muster_model::{Commons, Elapsed, JobId, QueueName, RequestId, ReservationName, UserName};
use serde::{Deserialize, Serialize};

use crate::Selected;

/// Names one entry's worth of a request. With the user in it, nobody can claim another's answer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RequestKey {
    /// Who asked.
    pub user: UserName,
    /// The client's id for the request.
    pub id: RequestId,
    /// Counts the entries of a bulk request, from 0.
    pub part: u32,
}

/// What a request did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Answer {
    /// It made this job.
    Submitted {
        /// Its ID.
        job: JobId,
        /// Its queue.
        queue: QueueName,
    },
    /// It acted on these elements.
    Controlled(Vec<Selected>),
    /// It revoked a host.
    Revoked,
    /// It made or changed this advance reservation.
    Reserved(ReservationName),
    /// It moved a job to this position.
    Moved(u64),
    /// It did as it asked, and there is no more to say.
    Done,
}

/// The table of answers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Answers {
    by_request: BTreeMap<RequestKey, (Elapsed, Answer)>,
    by_age: BTreeSet<(Elapsed, RequestKey)>,
    users: Commons<UserName>,
    queues: Commons<QueueName>,
}

impl Answers {
    /// The answer to `request`, and when it was given.
    pub fn get(&self, request: &RequestKey) -> Option<&(Elapsed, Answer)> {
        self.by_request.get(request)
    }

    /// The answers to `request` and to its later parts, each with its part.
    pub fn parts(&self, request: &RequestKey) -> impl Iterator<Item = (u32, &Answer)> {
        let last = RequestKey { part: u32::MAX, ..request.clone() };
        self.by_request.range(request.clone()..=last).map(|(key, (_, answer))| (key.part, answer))
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.by_request.len()
    }

    /// When each was given, oldest first.
    pub fn times(&self) -> impl Iterator<Item = Elapsed> {
        self.by_age.iter().map(|(at, _)| *at)
    }

    pub(crate) fn insert(&mut self, mut request: RequestKey, at: Elapsed, mut answer: Answer) {
        self.users.share(&mut request.user);
        if let Answer::Submitted { queue, .. } = &mut answer {
            self.queues.share(queue);
        }
        self.by_age.insert((at, request.clone()));
        self.by_request.insert(request, (at, answer));
    }

    /// Drops the oldest answer if it was given before `limit`.
    pub(crate) fn expire_one(&mut self, limit: Elapsed) -> Option<RequestKey> {
        self.by_age.first().filter(|(at, _)| *at < limit)?;
        let (_, request) = self.by_age.pop_first()?;
        self.by_request.remove(&request);
        Some(request)
    }
}
