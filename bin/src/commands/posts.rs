//! `bpost`, `bread` and `bstatus`: the messages that people and programs leave on a job.

use bstr::ByteSlice;
use muster_messages::{JobFilter, JobReference, PostQuery, PostRequest, PostView, reply, request};

use super::client::ClientError;
use super::options::{Operands, OptionSpec, Options, Syntax, honoured, refused};
use super::report::{Failure, Report};
use super::selection::{parse_reference, show_reference};
use super::site::Site;
use super::{Command, clock, control, lookup};

const JOB: Operands = Operands::Anywhere("ID | ID[index]");
const NAME: OptionSpec = honoured("J", "name", "Your newest job of this name, in place of an ID");
const NUMBER: OptionSpec = honoured("i", "number", "Which of its messages; 0 by default");

pub const BPOST: Command = Command {
    name: "bpost",
    summary: "Leaves a message on a job. The dependency external() reads message 0.",
    syntax: Syntax {
        options: &[
            honoured("d", "text", "The message"),
            NUMBER,
            NAME,
            refused("a", "file", "Attach a data file"),
            refused("N", "level", "Also send a notification"),
        ],
        operands: JOB,
    },
    after_refusal: "",
    run: post,
};

pub const BREAD: Command = Command {
    name: "bread",
    summary: "Shows a message that bpost has left on a job.",
    syntax: Syntax {
        options: &[
            NUMBER,
            NAME,
            honoured("w", "", "Cut nothing short, which is also the default"),
            refused("a", "file", "Copy the attached data to this file"),
            refused("N", "", "Show the notifications"),
        ],
        operands: JOB,
    },
    after_refusal: "",
    run: |options, site| {
        let (job, PostView { number, user, time, text }) = read(&options, site)?;
        let mut report = Report::success("JOBID      MSG_ID FROM       POST_TIME      DESCRIPTION");
        report.line(format!("{job:10} {number:<6} {user:10} {:14} {}", show(time), text.as_bstr()));
        Ok(report)
    },
};

pub const BSTATUS: Command = Command {
    name: "bstatus",
    summary: "Shows or sets the external status of a job, which is its message 0.",
    syntax: Syntax { options: &[honoured("d", "text", "Set it to this"), NAME], operands: JOB },
    after_refusal: "",
    run: |options, site| {
        if options.has("d") {
            return post(options, site);
        }
        let (job, PostView { user, time, text, .. }) = read(&options, site)?;
        let mut report = Report::success("JOBID      FROM       UPDATE_TIME   STATUS");
        report.line(format!("{job:10} {user:10} {:13} {}", show(time), text.as_bstr()));
        Ok(report)
    },
};

fn show(time: i64) -> String {
    clock::show(time, "%b %e %H:%M", &clock::zone())
}

fn post(options: Options, site: &Site) -> Result<Report, Failure> {
    let job = chosen(&options, site)?;
    let shown = show_reference(&job);
    let request = PostRequest {
        job: Some(job),
        number: options.number("i")?.unwrap_or(0),
        text: options.last("d").unwrap_or("no description".into()).to_vec(),
    };
    control::change(request::Body::Post(request), site).map_err(control::about(&shown))?;
    Ok(Report::default())
}

/// The job as it is shown, and its message.
fn read(options: &Options, site: &Site) -> Result<(String, PostView), Failure> {
    let (job, number) = (chosen(options, site)?, options.number("i")?.unwrap_or(0));
    let shown = show_reference(&job);
    let answer = site.client()?.ask(request::Body::Posts(PostQuery { job: Some(job) }));
    let reply::Body::Posts(found) =
        answer.map_err(Failure::from).map_err(control::about(&shown))?
    else {
        return Err(ClientError::UnexpectedReply.into());
    };
    match found.posts.into_iter().find(|post| post.number == number) {
        Some(post) => Ok((shown, post)),
        None => Err(Failure::refused(format!("Job <{shown}>"), "No such message")),
    }
}

fn chosen(options: &Options, site: &Site) -> Result<JobReference, Failure> {
    let name = match (options.operands.as_slice(), options.last("J")) {
        ([job], None) => return parse_reference(job.as_bstr()),
        ([], Some(name)) => name,
        _ => return Err(Failure::Usage("one job ID, or -J, is needed".into())),
    };
    let filter = JobFilter { name: Some(name.to_vec()), ..JobFilter::default() };
    let job = lookup::matching(filter, &[], site)?.pop().unwrap_or_default().job;
    let indices = name.split_once_str("[").and_then(|(_, rest)| rest.strip_suffix(b"]"));
    Ok(JobReference { job, indices: indices.unwrap_or_default().as_bstr().to_string() })
}
