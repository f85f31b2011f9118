//! `bresume`: releases held jobs.

use muster_messages::control_request::{Action, Resume};

use super::options::{Operands, OptionSpec, Syntax, honoured, refused};
use super::{Command, control};

pub const COMMAND: Command = Command {
    name: "bresume",
    summary: "Releases jobs held by bsub -H. A filter takes the newest job; with 0, every job.",
    syntax: Syntax { options: OPTIONS, operands: Operands::Anywhere("[ID | ID[indices] | 0]...") },
    after_refusal: "",
    run: |options, site| control::act(Action::Resume(Resume {}), &options, site),
};

const OPTIONS: &[OptionSpec] = &[
    honoured("J", "name", "Every job of this name; * matches any text"),
    honoured("q", "queue", "Jobs in this queue"),
    honoured("u", "user|all", "Jobs of this user or group"),
    honoured("m", "host", "Jobs on this host or group of hosts"),
    honoured("app", "profile", "Jobs of this application profile"),
    honoured("sla", "class", "Jobs of this service class"),
    refused("C", "reason", "Record why"),
    refused("g", "group", "Jobs in this job group"),
];
