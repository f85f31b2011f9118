//! `bresume`: releases held jobs, and lets stopped ones run on.

use muster_messages::control_request::{Action, Resume};

use super::Command;
use super::control::{self, CLASS, GROUP, HOST, JOBS, NAME, PROFILE, QUEUE, REASON, USER};
use super::options::{OptionSpec, Syntax};

pub const COMMAND: Command = Command {
    name: "bresume",
    summary: "Undoes bstop and bsub -H. A filter takes the newest job; with 0, every job.",
    syntax: Syntax { options: OPTIONS, operands: JOBS },
    after_refusal: "",
    run: |options, site| control::act(Action::Resume(Resume {}), &options, site),
};

const OPTIONS: &[OptionSpec] = &[REASON, NAME, QUEUE, USER, HOST, GROUP, PROFILE, CLASS];
