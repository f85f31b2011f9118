//! `btop` and `bbot`: move a pending job within its queue.

use bstr::ByteSlice;
use muster_messages::{MoveRequest, reply, request};

use super::Command;
use super::client::ClientError;
use super::options::{Operands, Options, Syntax};
use super::report::{Failure, Report};
use super::selection::parse_reference;
use super::site::Site;

pub const BTOP: Command = Command {
    name: "btop",
    summary: "Moves a pending job to the top of your jobs in its queue, or to a position from there.",
    syntax: SYNTAX,
    after_refusal: "",
    run: |options, site| run(read(&options, false)?, site),
};

pub const BBOT: Command = Command {
    name: "bbot",
    summary: "Moves a pending job to the bottom of your jobs in its queue, or to a position from there.",
    syntax: SYNTAX,
    after_refusal: "",
    run: |options, site| run(read(&options, true)?, site),
};

const SYNTAX: Syntax = Syntax { options: &[], operands: Operands::Anywhere("ID [position]") };

fn run(asked: MoveRequest, site: &Site) -> Result<Report, Failure> {
    let reply::Body::Moved(moved) = site.client()?.ask(request::Body::Reorder(asked))? else {
        return Err(ClientError::UnexpectedReply.into());
    };
    let (job, end) = (asked.job, if asked.from_bottom { "bottom" } else { "top" });
    Ok(Report::success(format!(
        "Job <{job}> has been moved to position {} from {end}.",
        moved.position
    )))
}

fn read(options: &Options, from_bottom: bool) -> Result<MoveRequest, Failure> {
    let (job, position) = match options.operands.as_slice() {
        [job] => (job, "1".into()),
        [job, position] => (job, position.to_str_lossy()),
        _ => return Err(Failure::Usage("one job ID is needed, and at most a position".into())),
    };
    let reference = parse_reference(job.as_bstr())?;
    if !reference.indices.is_empty() {
        return Err(Failure::refused(job, "Muster moves only whole arrays"));
    }
    match position.parse() {
        Ok(position @ 1..) => Ok(MoveRequest { job: reference.job, from_bottom, position }),
        _ => Err(Failure::refused(position, "The position must be a positive whole number")),
    }
}
