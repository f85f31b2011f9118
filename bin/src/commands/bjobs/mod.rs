//! `bjobs`: lists jobs.

mod fields;
mod json;
mod listing;
mod row;
mod table;
#[cfg(test)]
mod tests;

use bstr::{BString, ByteSlice};
use muster_messages::{JobPage, JobQuery, reply, request};

use self::fields::{FIELDS, Source};
use self::listing::Listing;
use self::row::Style;
use super::Command;
use super::client::ClientError;
use super::format::Columns;
use super::options::{Operands, OptionSpec, Options, Syntax, honoured, refused};
use super::report::{FAILED, Failure, Report};
use super::selection::Selection;
use super::site::Site;

pub const COMMAND: Command = Command {
    name: "bjobs",
    summary: "Lists your unfinished jobs, or the jobs that are named.",
    syntax: Syntax { options: OPTIONS, operands: Operands::Anywhere("[ID | ID[indices]]...") },
    after_refusal: "",
    run,
};

const OPTIONS: &[OptionSpec] = &[
    honoured("a", "", "Jobs in every state, also those that finished lately"),
    honoured("r", "", "Running jobs"),
    honoured("p", "", "Pending jobs, and why they wait"),
    honoured("d", "", "Jobs that finished lately"),
    honoured("u", "user|all", "Jobs of this user or group"),
    honoured("q", "queue", "Jobs in this queue"),
    honoured("J", "name", "Jobs of this name; * matches any text"),
    honoured("P", "project", "Jobs of this project"),
    honoured("m", "host", "Jobs on this host or group of hosts"),
    honoured("w", "", "Cut nothing"),
    honoured("o", "format", "Choose the columns: field[:[-]width][:unit] ... [delimiter='c']"),
    honoured("json", "", "Print the columns of -o as JSON"),
    honoured("noheader", "", "Leave out the header"),
    honoured("s", "", "Suspended jobs, and why they are"),
    honoured("G", "group", "Jobs of this fair share group"),
    honoured("app", "profile", "Jobs of this application profile"),
    honoured("sla", "class", "Jobs of this service class"),
    refused("p0", "", "Pending jobs, with reasons at level 0"),
    refused("p1", "", "Pending jobs, with reasons at level 1"),
    refused("p2", "", "Pending jobs, with reasons at level 2"),
    refused("p3", "", "Pending jobs, with reasons at level 3"),
    refused("g", "group", "Jobs in this job group"),
    refused("Jd", "text", "Jobs with this description"),
    refused("l", "", "Long form"),
    refused("UF", "", "Long form, unwrapped"),
    refused("W", "", "Add resource usage"),
    refused("A", "", "Summarise arrays"),
    refused("sum", "", "Count slots by state"),
    refused("hms", "", "Print durations as hh:mm:ss"),
];

enum Form {
    Table { wide: bool },
    Columns(Columns<Source>),
    Json(Columns<Source>),
}

impl Form {
    fn choose(options: &Options, default_format: Option<BString>) -> Result<Self, Failure> {
        let format = options.last("o").or(default_format.as_ref().map(|format| format.as_bstr()));
        let format = format.map(|format| format.to_str_lossy());
        let (json, wide) = (options.has("json"), options.has("w"));
        match format {
            None if json => Err(Failure::Usage("-json needs -o".into())),
            Some(_) if json && options.has("noheader") => {
                Err(Failure::Usage("-json excludes -noheader".into()))
            }
            Some(format) if json => Columns::parse(&format, FIELDS).map(Self::Json),
            Some(format) if !wide => Columns::parse(&format, FIELDS).map(Self::Columns),
            _ => Ok(Self::Table { wide }),
        }
    }
}

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    let form = Form::choose(&options, site.get("LSB_BJOBS_FORMAT"))?;
    let style = Style::of(site)?;
    let query = query(&options)?;
    let mut found = JobPage::default();
    for body in site.client()?.ask_all(request::Body::Jobs(query.clone()))? {
        let reply::Body::Jobs(page) = body else {
            return Err(ClientError::UnexpectedReply.into());
        };
        found.jobs.extend(page.jobs);
        found.not_found.extend(page.not_found);
    }
    let listing = Listing::new(&query, &found, &style);
    Ok(report(&listing, &form, &options, site.flag("LSB_BJOBS_CONSISTENT_EXIT_CODE")))
}

fn query(options: &Options) -> Result<JobQuery, Failure> {
    let Selection { jobs, filter, .. } = Selection::read(options)?;
    let states = listing::states(options, !jobs.is_empty()).into_iter().map(Into::into).collect();
    Ok(JobQuery { jobs, filter: Some(filter), states, ..Default::default() })
}

fn report(listing: &Listing, form: &Form, options: &Options, consistent_exit: bool) -> Report {
    let mut report = Report::default();
    let header = !listing.rows.is_empty() && !options.has("noheader");
    match form {
        // The document itself says what is missing, and clients take a failure as no document.
        Form::Json(columns) => {
            return Report { stdout: json::document(listing, columns), ..report };
        }
        Form::Columns(columns) => {
            if header {
                report.line(columns.header());
            }
            listing
                .rows
                .iter()
                .for_each(|row| report.line(columns.line(|column| fields::value(column, row))));
        }
        &Form::Table { wide } => {
            if header {
                report.line(table::header(listing.style));
            }
            for row in &listing.rows {
                table::add_row(&mut report, row, wide);
                if options.has("p") {
                    row.pending_reasons().for_each(|reason| report.line(format!(" {reason}")));
                }
                // A held job has one reason, which is of both kinds.
                let is_told = options.has("p") && !row.element.pending_reasons.is_empty();
                if let Some(reason) =
                    row.suspending_reason().filter(|_| options.has("s") && !is_told)
                {
                    report.line(format!(" {reason};"));
                }
            }
        }
    }
    listing.complaints().iter().for_each(|complaint| report.note(complaint));
    // By default LSF fails only when it finds some of the named jobs and misses others.
    if !report.stderr.is_empty() && (consistent_exit || !listing.rows.is_empty()) {
        report.code = FAILED;
    }
    report
}
