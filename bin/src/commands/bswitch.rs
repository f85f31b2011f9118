//! `bswitch`: moves jobs to another queue.

use bstr::ByteSlice;
use muster_messages::{ModifyRequest, Submission, request};

use super::bmod::whole_job;
use super::control::{self, HOST, NAME, QUEUE, USER};
use super::options::{Operands, OptionSpec, Options, Syntax, text};
use super::report::{Failure, Report};
use super::selection::Selection;
use super::site::Site;
use super::{Command, lookup};

pub const COMMAND: Command = Command {
    name: "bswitch",
    summary: "Moves jobs to another queue. A filter takes the newest job; with 0, every job.",
    syntax: Syntax { options: OPTIONS, operands: Operands::Anywhere("queue [ID | 0]...") },
    after_refusal: "",
    run,
};

const OPTIONS: &[OptionSpec] = &[NAME, QUEUE, USER, HOST];

fn run(mut options: Options, site: &Site) -> Result<Report, Failure> {
    if options.operands.is_empty() {
        return Err(Failure::Usage("the queue to switch to must be named".into()));
    }
    let queue = text(options.operands.remove(0).as_bstr())?;
    if queue.split_whitespace().count() != 1 {
        return Err(Failure::refused(queue, "No such queue"));
    }
    let mut report = Report::default();
    for job in jobs(&options, site)? {
        let changes = Some(Submission { queues: vec![queue.clone()], ..Submission::default() });
        let request = request::Body::Modify(ModifyRequest { job, changes, resets: Vec::new() });
        match control::change(request, site) {
            Ok(()) => report.line(format!("Job <{job}> is switched to queue <{queue}>")),
            Err(Failure::Refused(reason)) => report.fail(control::objection_to(job, &reason)),
            // The cluster is away, and the jobs so far must still be told of.
            Err(Failure::Usage(message) | Failure::Other(message)) => {
                report.fail(format!("Job <{job}>: {message}"));
                break;
            }
        }
    }
    Ok(report)
}

fn jobs(options: &Options, site: &Site) -> Result<Vec<u64>, Failure> {
    let selection = Selection::read(options)?;
    let every_match = control::means_every_match(&selection)?;
    if !selection.jobs.is_empty() {
        let named = options.operands.iter().map(|word| whole_job(word.as_bstr()));
        return named.filter(|job| *job != Ok(0)).collect();
    }
    if let Some(name) = options.last("J").filter(|name| name.contains(&b'[')) {
        return Err(Failure::refused(name, "Muster changes only whole arrays"));
    }
    let found = lookup::matching(selection.filter, lookup::UNFINISHED, site)?;
    let mut jobs: Vec<_> = found.iter().map(|view| view.job).collect();
    jobs.dedup();
    Ok(if every_match { jobs } else { jobs.pop().into_iter().collect() })
}
