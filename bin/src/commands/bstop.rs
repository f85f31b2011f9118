//! `bstop`: holds pending jobs, and stops running ones.

use muster_messages::control_request::{Action, Stop};

use super::Command;
use super::control::{self, CLASS, GROUP, HOST, JOBS, NAME, PROFILE, QUEUE, REASON, USER};
use super::options::{OptionSpec, Options, Syntax, honoured, refused};
use super::report::{Failure, Report};
use super::selection::Selection;
use super::site::Site;

pub const COMMAND: Command = Command {
    name: "bstop",
    summary: "Suspends jobs until bresume. A filter takes the newest job; with 0, every job.",
    syntax: Syntax { options: OPTIONS, operands: JOBS },
    after_refusal: "",
    run,
};

const OPTIONS: &[OptionSpec] = &[
    honoured("a", "", "Every job that matches, as with 0"),
    REASON,
    NAME,
    QUEUE,
    USER,
    HOST,
    GROUP,
    PROFILE,
    CLASS,
    refused("d", "", "Only finished jobs"),
];

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    let mut selection = Selection::read(&options)?;
    selection.zero |= options.has("a");
    control::send(control::request(Action::Stop(Stop {}), selection, &options)?, site)
}
