//! `muster why`: says why a job waits.

use anyhow::{bail, ensure};
use muster_messages::{JobQuery, JobState, reply, request};

use crate::commands::client::{Client, ClientError};
use crate::commands::report::Report;
use crate::commands::selection::parse_reference;

/// The text for stdout.
pub fn run(client: &Client, job: &str) -> anyhow::Result<String> {
    let Ok(reference) = parse_reference(job.into()) else { bail!("{job}: not a job ID") };
    let states = vec![JobState::Pend.into(), JobState::Psusp.into()];
    let query = JobQuery { jobs: vec![reference], filter: None, states };
    let mut elements = Vec::new();
    for body in client.ask_all(request::Body::Jobs(query))? {
        let reply::Body::Jobs(page) = body else { bail!(ClientError::UnexpectedReply) };
        ensure!(page.not_found.is_empty(), "there is no job {job}");
        elements.extend(page.jobs.into_iter().flat_map(|job| job.elements));
    }
    let mut report = Report::default();
    match elements.first() {
        Some(first) => first.pending_reasons.iter().for_each(|reason| report.line(&reason.text)),
        None => report.line(format!("Job {job} is not pending.")),
    }
    Ok(report.stdout)
}
