//! The subcommands that open and close queues and hosts.

use muster_messages::{Operation, SwitchRequest, reply, request};

use crate::commands::Command;
use crate::commands::client::ClientError;
use crate::commands::options::{Operands, OptionSpec, Options, Syntax, honoured};
use crate::commands::report::{Failure, Report};
use crate::commands::site::Site;

pub const QOPEN: Command = Command {
    name: "qopen",
    summary: "Lets queues accept jobs.",
    syntax: QUEUES,
    after_refusal: "",
    run: |options, site| run(Operation::OpenQueue, &options, site),
};

pub const QCLOSE: Command = Command {
    name: "qclose",
    summary: "Has queues refuse jobs. Those that they hold still start.",
    run: |options, site| run(Operation::CloseQueue, &options, site),
    ..QOPEN
};

pub const QACT: Command = Command {
    name: "qact",
    summary: "Lets queues start jobs.",
    run: |options, site| run(Operation::ActivateQueue, &options, site),
    ..QOPEN
};

pub const QINACT: Command = Command {
    name: "qinact",
    summary: "Has queues start no jobs. They still accept them.",
    run: |options, site| run(Operation::InactivateQueue, &options, site),
    ..QOPEN
};

pub const HOPEN: Command = Command {
    name: "hopen",
    summary: "Lets hosts take jobs.",
    syntax: HOSTS,
    after_refusal: "",
    run: |options, site| run(Operation::OpenHost, &options, site),
};

pub const HCLOSE: Command = Command {
    name: "hclose",
    summary: "Has hosts take no more jobs. Those that run go on.",
    run: |options, site| run(Operation::CloseHost, &options, site),
    ..HOPEN
};

const COMMENT: OptionSpec = honoured("C", "comment", "Record why");

const QUEUES: Syntax =
    Syntax { options: &[COMMENT], operands: Operands::Anywhere("[queue... | all]") };

const HOSTS: Syntax = Syntax {
    options: &[COMMENT, honoured("i", "lock", "Put on, or take off, only the lock of this ID")],
    operands: Operands::Anywhere("[host... | group... | all]"),
};

fn run(operation: Operation, options: &Options, site: &Site) -> Result<Report, Failure> {
    let request = SwitchRequest {
        operation: operation.into(),
        names: options.names()?,
        lock: options.text("i")?,
        comment: options.text("C")?.unwrap_or_default(),
    };
    let reply::Body::Switched(switched) = site.client()?.ask(request::Body::Switch(request))?
    else {
        return Err(ClientError::UnexpectedReply.into());
    };
    let mut report = Report::default();
    for name in &switched.names {
        report.line(match operation {
            Operation::OpenHost => format!("Open <{name}> ...... done"),
            Operation::CloseHost => format!("Close <{name}> ...... done"),
            _ => format!("Queue <{name}> is {}", super::history::participle(operation)),
        });
    }
    for host in &switched.still_closed {
        report.note(format!("Host <{host}> stays closed, since it has other locks"));
    }
    switched.objections.iter().for_each(|objection| report.fail(objection));
    Ok(report)
}
