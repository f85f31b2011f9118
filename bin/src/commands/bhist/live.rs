//! What hosts have said of the attempts that still run. The journal learns it only at their end.

use std::collections::HashMap;

use muster_messages::JobState::{Run, Ssusp, Unkwn, Ususp, Zombi};
use muster_messages::{ElementView, JobQuery, reply, request};

use crate::commands::client::{Client, ClientError};
use crate::commands::listing::Row;

/// By job and index.
#[derive(Default)]
pub struct Live(HashMap<(u64, u32), ElementView>);

impl Live {
    /// For the jobs that `query` means.
    pub fn ask(client: &Client, query: JobQuery) -> Result<Self, ClientError> {
        let states = [Run, Ssusp, Ususp, Unkwn, Zombi].map(i32::from).into();
        let add = |live: &mut Self, body| {
            let reply::Body::Jobs(page) = body else { return Err(ClientError::UnexpectedReply) };
            for job in page.jobs {
                live.0.extend(job.elements.into_iter().map(|it| ((job.job, it.index), it)));
            }
            Ok(())
        };
        client.fold(request::Body::Jobs(JobQuery { states, ..query }), Self::default, add)
    }

    /// The element of `row` with its process and usage, if it is still in the same attempt.
    pub fn complete(&self, Row { job, element, .. }: &Row) -> Option<ElementView> {
        let live = self.0.get(&(job.job, element.index))?;
        (element.finish_time.is_none() && element.start_time == live.start_time).then(|| {
            let ElementView { launch, sample, usage, .. } = live.clone();
            ElementView { launch, sample, usage, ..(*element).clone() }
        })
    }
}
