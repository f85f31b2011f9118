//! `bhist`: what has happened to jobs, from the journal.

mod events;
mod live;
mod output;
#[cfg(test)]
mod tests;

use jiff::ZonedDateTime;
use muster_messages::{PastQuery, request};

use self::live::Live;
use self::output::{Form, Output};
use super::Command;
use super::clock;
use super::listing::long::Layout;
use super::listing::{self, Style, period, states};
use super::options::{Operands, OptionSpec, Options, Syntax, honoured, refused};
use super::report::{Failure, Report};
use super::site::Site;

/// How many jobs stand for one of LSF's event logs.
const JOBS_IN_A_LOG: u64 = 100_000;

pub const COMMAND: Command = Command {
    name: "bhist",
    summary: "Shows what has happened to your unfinished jobs, or to the jobs that are named.",
    syntax: Syntax { options: OPTIONS, operands: Operands::Anywhere("[ID | ID[indices]]...") },
    after_refusal: "",
    run,
};

const OPTIONS: &[OptionSpec] = &[
    honoured("a", "", "Jobs in every state"),
    honoured("d", "", "Finished jobs"),
    honoured("e", "", "Jobs that ended as EXIT"),
    honoured("p", "", "Pending jobs"),
    honoured("r", "", "Running jobs"),
    honoured("s", "", "Suspended jobs"),
    honoured("S", "from,to", "Jobs submitted within this range, such as 2/1,2/14/12:00 or .-3,"),
    honoured("D", "from,to", "Jobs dispatched within this range"),
    honoured("C", "from,to", "Jobs that ended within this range"),
    honoured("n", "count", "Search this many times 100,000 of the newest jobs; 0 for all"),
    honoured("u", "user|all", "Jobs of this user or group"),
    honoured("q", "queue", "Jobs in this queue"),
    honoured("J", "name", "Jobs of this name; * matches any text"),
    honoured("Jd", "text", "Jobs with this description; * matches any text"),
    honoured("P", "project", "Jobs of this project"),
    honoured("Lp", "project", "Jobs of this licence project"),
    honoured("m", "host", "Jobs on this host or group of hosts"),
    honoured("g", "group", "Jobs in this job group, or below it"),
    honoured("G", "group", "Jobs of this fair share group"),
    honoured("app", "profile", "Jobs of this application profile"),
    honoured("sla", "class", "Jobs of this service class"),
    honoured("b", "", "The table of times, as without this option"),
    honoured("w", "", "Cut nothing"),
    honoured("l", "", "Long form, with every event"),
    honoured("UF", "", "Long form, with each paragraph on one line"),
    honoured("t", "", "The events of all these jobs, in the order of time"),
    honoured("T", "from,to", "With -t, only the events within this range"),
    refused("f", "file", "Read this event log"),
    refused("N", "host", "Scale CPU time to this host"),
    refused("aff", "", "Add CPU and memory affinity"),
    refused("gpu", "", "Add GPUs"),
    refused("data", "", "Jobs that needed files staged"),
    refused("cname", "", "Add the cluster's name to each host's"),
    refused("env", "", "Print a job's environment"),
    refused("script", "", "Print a job's script"),
    refused("hostfile", "", "Add a job's host file"),
];

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    let style = Style::of(site)?;
    let now = clock::local_now();
    let (form, query) = (form(&options, &now)?, query(&options, &now)?);
    let live = match form {
        Form::Table { .. } => Live::default(),
        _ => Live::ask(&site.client()?, query.jobs.clone().unwrap_or_default())?,
    };
    listing::list(site, request::Body::Past(query), &style, || Output::new(form, &live, &style))
}

fn form(options: &Options, now: &ZonedDateTime) -> Result<Form, Failure> {
    match (period::read(options, "T", now)?, Layout::of(options)) {
        (within, _) if options.has("t") => Ok(Form::Chronicle(within.unwrap_or_default())),
        (Some(_), _) => Err(Failure::Usage("-T needs -t".into())),
        (None, Some(layout)) => Ok(Form::Long(layout)),
        (None, None) => Ok(Form::Table { is_wide: options.has("w") }),
    }
}

fn query(options: &Options, now: &ZonedDateTime) -> Result<PastQuery, Failure> {
    let has_range = options.last_of(&["S", "D", "C", "T"]).is_some();
    let usual = if has_range || options.has("t") { states::ALL } else { states::UNFINISHED };
    let logs = options.number::<u64>("n")?.unwrap_or(1);
    Ok(PastQuery {
        depth: (logs > 0 && !has_range).then(|| logs.saturating_mul(JOBS_IN_A_LOG)),
        ..period::query(options, states::query(options, usual)?, now)?
    })
}
