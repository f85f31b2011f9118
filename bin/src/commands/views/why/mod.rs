//! `muster why`: tells what a job is doing, and why.

mod pending;
mod words;

use anyhow::{Context, bail};
use muster_messages::view_reply::Body;
use muster_messages::why_view::{Abroad, Ended, Started, State, Tally};
use muster_messages::{WhyQuery, WhyView, view_request};

use self::words::{count, element, shares};
use super::style::Style;
use crate::commands::client::{Client, ClientError};
use crate::commands::report::Report;
use crate::commands::selection::parse_reference;

/// The text for stdout.
pub fn run(client: &Client, job: &str) -> anyhow::Result<String> {
    let Ok(reference) = parse_reference(job.into()) else { bail!("{job}: not a job ID") };
    let index = Some(reference.indices.trim()).filter(|text| !text.is_empty()).map(str::parse);
    let Ok(index) = index.transpose() else { bail!("{job}: name one element, or the whole array") };
    let query = view_request::Body::Why(WhyQuery { job: reference.job, index });
    let mut report = Report::default();
    let views = super::ask(client, query, &mut report, |body| match body {
        Body::Why(view) => Some([view]),
        _ => None,
    })?;
    show(&mut report, views.first().context(ClientError::UnexpectedReply)?, &Style::new(None));
    Ok(report.stdout)
}

/// What is being told of.
struct Story<'a> {
    view: &'a WhyView,
    style: &'a Style,
    /// As a command takes it, such as `12` or `12[3]`.
    id: String,
}

pub(super) fn show(report: &mut Report, view: &WhyView, style: &Style) {
    let story = Story { view, style, id: element(view.job, view.index) };
    if let Some(tally) = view.tally {
        report.line(format!("Job {} is an array of {}.", view.job, tally_words(tally)));
    }
    if let Some(abroad) = &view.abroad {
        story.add_abroad(report, abroad);
    }
    match &view.state {
        Some(State::Pending(pending)) => {
            story.open(report, "is waiting to start (PEND)");
            let (since, slots) = (story.when(view.submit_time), count(view.min_slots, "slot"));
            report.line(format!("It needs {slots}, and was submitted {since}."));
            story.add_pending(report, pending);
        }
        Some(State::Held(_)) => {
            story.open(report, "is on hold (PSUSP)");
            // A shell would read the brackets of an element as a pattern.
            let is_element = view.index > 0 && view.tally.is_none();
            let id = if is_element { format!("\"{}\"", story.id) } else { view.job.to_string() };
            report.line(format!("It will not start until it is released: bresume {id}"));
        }
        Some(State::Started(started)) => story.add_started(report, started),
        Some(State::Ended(ended)) => story.add_ended(report, ended),
        None if view.abroad.is_some() => {}
        None => story.open(report, "is in a state that this command does not know"),
    }
}

impl Story<'_> {
    fn open(&self, report: &mut Report, state: &str) {
        let WhyView { user, queue, .. } = self.view;
        report.line(format!("Job {} of {user}, in queue {queue}, {state}.", self.id));
    }

    fn add_abroad(&self, report: &mut Report, abroad: &Abroad) {
        let Abroad { cluster, queue, since, job, silence, has_started } = abroad;
        let there = job.map(|job| format!(" There it is job {job}.")).unwrap_or_default();
        report.line(format!(
            "Job {} was forwarded to queue {queue} of cluster {cluster} {}.{there}",
            self.id,
            self.when(*since)
        ));
        if !silence.is_empty() {
            let state = if *has_started { "had started" } else { "had not started" };
            report.line(format!("That cluster says nothing of it, since {silence}."));
            report.line(format!("When it was last heard of, it {state}."));
        }
    }

    fn add_started(&self, report: &mut Report, started: &Started) {
        let state = match started.suspension {
            _ if started.is_silent => "is out of touch (UNKWN)",
            Some(_) => "is suspended (SSUSP)",
            None => "is running",
        };
        self.open(report, state);
        report.line(format!(
            "It started {}, with {}.",
            self.when(started.time),
            shares(&started.hosts)
        ));
        if let Some(host) = started.hosts.first().filter(|_| started.is_silent) {
            report.line(format!(
                "Nothing has been heard from {} lately. It may still run.",
                host.host
            ));
        }
        if let Some(suspension) = &started.suspension {
            report.line("");
            report.line(format!("Why it was suspended {}:", self.when(suspension.since)));
            suspension.reason.iter().for_each(|reason| pending::add_finding(report, reason));
            pending::add_shortages(report, &suspension.shortages);
        }
        if started.requeues {
            report.line("It is being stopped, and will then wait in its queue to start afresh.");
        } else if !started.kill_reason.is_empty() {
            report.line(format!("It is being killed. {}.", started.kill_reason));
        }
    }

    fn add_ended(&self, report: &mut Report, ended: &Ended) {
        let state = if ended.is_success {
            "has finished (DONE)"
        } else {
            "has failed or was killed (EXIT)"
        };
        let code = ended.exit_code.map(|code| format!(", with exit code {code}"));
        self.open(report, state);
        report.line(format!("It ended {}{}.", self.when(ended.time), code.unwrap_or_default()));
        if !ended.reason.is_empty() {
            report.line(format!("Reason: {}", ended.reason));
        }
    }

    /// As in `5 minutes ago (Mon Oct  8 17:07:54)`.
    fn when(&self, time: i64) -> String {
        format!(
            "{} ({})",
            words::distance(time.saturating_sub(self.view.now)),
            self.style.time(time)
        )
    }
}

fn tally_words(Tally { pending, held, running, done, exited }: Tally) -> String {
    let counts = [
        (pending, "waiting"),
        (held, "on hold"),
        (running, "started"),
        (done, "done"),
        (exited, "failed"),
    ];
    let parts = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, state)| format!("{count} {state}"));
    let total: u64 = counts.iter().map(|(count, _)| count).sum();
    format!("{}: {}", count(total, "element"), parts.collect::<Vec<_>>().join(", "))
}
