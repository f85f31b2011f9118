//! Finds the jobs for a command whose request takes only an ID.

use muster_messages::JobState::{self, Pend, Psusp, Run, Ssusp, Unkwn, Ususp};
use muster_messages::{JobFilter, JobQuery, JobView, reply, request};

use super::client::ClientError;
use super::report::Failure;
use super::site::Site;

pub const UNFINISHED: &[JobState] = &[Pend, Psusp, Run, Ssusp, Ususp, Unkwn];

/// At least one, oldest first. An array may take several views. No `states` stands for all.
pub fn matching(
    filter: JobFilter,
    states: &[JobState],
    site: &Site,
) -> Result<Vec<JobView>, Failure> {
    let states = states.iter().map(|&state| state.into()).collect();
    let query =
        JobQuery { filter: Some(filter), states, omits_reasons: true, ..JobQuery::default() };
    let mut jobs = Vec::new();
    for body in site.client()?.ask_all(request::Body::Jobs(query))? {
        let reply::Body::Jobs(page) = body else {
            return Err(ClientError::UnexpectedReply.into());
        };
        jobs.extend(page.jobs);
    }
    if jobs.is_empty() {
        return Err(Failure::Refused("No matching job found".into()));
    }
    Ok(jobs)
}
