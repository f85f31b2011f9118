//! `bsub`: submits a job.

mod command_line;
mod directives;
mod environment;
mod extras;
mod files;
mod follow;
mod limits;
mod program;
mod submission;
mod table;
mod values;

use std::io::{self, IsTerminal};
use std::thread;
use std::time::Duration;

use muster_messages::{Submission, Submitted, reply, request};

use self::program::Program;
use self::submission::Surroundings;
use super::Command;
use super::client::{Client, ClientError};
use super::options::{Operands, Options, Syntax};
use super::report::{Failure, Report};
use super::site::{Site, variable};

pub const COMMAND: Command = Command {
    name: "bsub",
    summary: "Submits a command, or a script with #BSUB lines from standard input.",
    syntax: SYNTAX,
    after_refusal: ". Job not submitted.",
    run,
};

const SYNTAX: Syntax =
    Syntax { options: table::OPTIONS, operands: Operands::Last("[command [argument]...]") };

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    let client = site.client()?;
    let surroundings = Surroundings::of_this_process()?;
    let program = match options.operands.as_slice() {
        [] => Program::from_input(io::stdin().lock(), io::stdin().is_terminal())?,
        words if site.flag("LSB_BSUB_PARSE_SCRIPT") => Program::from_file_or_words(words)?,
        words => Program::from_words(words)?,
    };
    let mut options = options.over(program.directives()?);
    limits::inherit(&mut options)?;
    let submission = submission::build(&options, program, &surroundings)?;
    let submitted = submit(&client, &submission, site.number("LSB_NTRIES")?)?;

    let mut report = Report::default();
    let line = announcement(&submitted, options.has("q"));
    match (variable("BSUB_QUIET"), variable("BSUB_STDERR")) {
        (Some(_), _) => {}
        (None, Some(_)) => report.note(line),
        (None, None) => report.line(line),
    }
    if !submitted.impossibility.is_empty() {
        let Submitted { job, impossibility, .. } = &submitted;
        report.note(format!(
            "Warning: no host could run job <{job}> as the cluster is: {impossibility}."
        ));
    }
    if options.has("K") {
        follow::until_finished(&client, submitted.job, report)
    } else {
        Ok(report)
    }
}

/// Waits out a limit on pending jobs, for ever unless the number of `tries` is given.
fn submit(
    client: &Client,
    submission: &Submission,
    mut tries: Option<u64>,
) -> Result<Submitted, Failure> {
    loop {
        let crowded = match client.ask(request::Body::Submit(submission.clone()))? {
            reply::Body::Submitted(submitted) => return Ok(submitted),
            reply::Body::Crowded(crowded) => crowded,
            _ => return Err(ClientError::UnexpectedReply.into()),
        };
        tries = tries.map(|tries| tries.saturating_sub(1));
        if tries == Some(0) {
            return Err(Failure::Refused(crowded.message));
        }
        let seconds = crowded.retry_seconds.max(1);
        Report::notice(format!("{}. Retrying in {seconds} seconds...", crowded.message)).print();
        thread::sleep(Duration::from_secs(seconds));
    }
}

fn announcement(submitted: &Submitted, queue_was_named: bool) -> String {
    let default = if queue_was_named { "" } else { "default " };
    format!("Job <{}> is submitted to {default}queue <{}>.", submitted.job, submitted.queue)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_announcement_says_whether_the_queue_is_a_default() {
        let submitted = Submitted { job: 1815, queue: "normal".into(), ..Submitted::default() };
        assert_eq!(announcement(&submitted, true), "Job <1815> is submitted to queue <normal>.");
        let expected = "Job <1815> is submitted to default queue <normal>.";
        assert_eq!(announcement(&submitted, false), expected);
    }
}
