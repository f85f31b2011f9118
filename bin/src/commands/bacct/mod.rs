//! `bacct`: what finished jobs have used, from the journal.

mod output;
mod summary;
#[cfg(test)]
mod tests;

use jiff::ZonedDateTime;
use muster_messages::{JobQuery, JobState, PastQuery, request};

use self::output::{Form, Output};
use super::Command;
use super::clock;
use super::listing::long::Layout;
use super::listing::{self, Style, period, states};
use super::options::{Operands, OptionSpec, Options, Syntax, honoured, refused};
use super::report::{Failure, Report};
use super::site::Site;

pub const COMMAND: Command = Command {
    name: "bacct",
    summary: "Sums up what your finished jobs have used, or the jobs that are named.",
    syntax: Syntax { options: OPTIONS, operands: Operands::Anywhere("[ID | ID[indices]]...") },
    after_refusal: "",
    run,
};

const OPTIONS: &[OptionSpec] = &[
    honoured("d", "", "Jobs that ended as DONE"),
    honoured("e", "", "Jobs that ended as EXIT"),
    honoured("S", "from,to", "Jobs submitted within this range, such as 2/1,2/14/12:00 or .-3,"),
    honoured("D", "from,to", "Jobs dispatched within this range"),
    honoured("C", "from,to", "Jobs that ended within this range"),
    honoured("u", "user|all", "Jobs of this user or group"),
    honoured("q", "queue", "Jobs in this queue"),
    honoured("P", "project", "Jobs of this project"),
    honoured("Lp", "project", "Jobs of this licence project"),
    honoured("m", "host", "Jobs on this host or group of hosts"),
    honoured("app", "profile", "Jobs of this application profile"),
    honoured("sla", "class", "Jobs of this service class"),
    honoured("b", "", "Add a line for each job"),
    honoured("w", "", "The same, with nothing cut"),
    honoured("l", "", "Add the long form of each job"),
    honoured("UF", "", "The same, with each paragraph on one line"),
    refused("f", "file", "Read this accounting file"),
    refused("x", "", "Jobs that raised an exception"),
    refused("E", "", "Count eligible pending time"),
    refused("M", "file", "Jobs on the hosts in this file"),
    refused("N", "host", "Scale CPU time to this host"),
    refused("U", "reservation", "Account for advance reservations"),
    refused("aff", "", "Add CPU and memory affinity"),
    refused("gpu", "", "Add GPUs"),
    refused("cname", "", "Add the cluster's name to each host's"),
];

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    let style = Style::of(site)?;
    let query = query(&options, &clock::local_now())?;
    let (form, heading) = (form(&options), heading(&query, &style));
    listing::list(site, request::Body::Past(query), &style, || Output::new(form, &heading))
}

fn form(options: &Options) -> Form {
    match Layout::of(options) {
        Some(layout) => Form::Long(layout),
        None if options.has("b") || options.has("w") => Form::Brief { is_wide: options.has("w") },
        None => Form::Summary,
    }
}

fn query(options: &Options, now: &ZonedDateTime) -> Result<PastQuery, Failure> {
    let states = match (options.has("d"), options.has("e")) {
        (true, false) => &[JobState::Done],
        (false, true) => &[JobState::Exit],
        _ => states::FINISHED,
    };
    let states = states.iter().map(|&state| state.into()).collect();
    let jobs = JobQuery { states, ..states::query(options, states::ALL)? };
    Ok(PastQuery { only_billed: true, ..period::query(options, jobs, now)? })
}

/// Says which jobs are meant.
fn heading(query: &PastQuery, style: &Style) -> String {
    let jobs = query.jobs.clone().unwrap_or_default();
    // Jobs that are named override the filter.
    let filter = jobs.filter.clone().filter(|_| jobs.jobs.is_empty());
    let caller = || style.caller.as_ref().map(|(name, _)| name.clone());
    let user = filter.as_ref().and_then(|filter| filter.user.clone().or_else(caller));
    let filter = filter.unwrap_or_default();
    let some = |verb: &str, noun: &str, name: Option<String>| match name {
        Some(name) => format!("{verb} {noun} {name},"),
        None => format!("{verb} all {noun}."),
    };
    let mut lines = vec![
        some("submitted by", "users", user.filter(|user| user != "all")),
        some("accounted on", "projects", filter.project),
        match jobs.states().collect::<Vec<_>>()[..] {
            [JobState::Done] => "completed normally.".into(),
            [JobState::Exit] => "exited.".into(),
            _ => "completed normally or exited".into(),
        },
        some("executed on", "hosts", filter.host),
        some("submitted to", "queues", filter.queue),
        some("accounted on", "service classes", filter.service_class),
    ];
    lines.extend(filter.application.map(|name| format!("accounted on applications {name},")));
    lines.extend(filter.licence_project.map(|it| format!("accounted on license projects {it},")));
    let periods = [query.submitted, query.dispatched, query.completed];
    for (verb, period) in ["submitted", "dispatched", "completed"].into_iter().zip(periods) {
        let Some(period) = period else { continue };
        let [from, until] =
            [period.from.unwrap_or(0), period.until.unwrap_or(style.now)].map(|it| style.stamp(it));
        lines.push(format!("{verb} between {from} and {until}"));
    }
    let mut report = Report::success("");
    report.line("Accounting information about jobs that are:");
    lines.iter().for_each(|line| report.line(format!("  - {line}")));
    report.stdout
}
