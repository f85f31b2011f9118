//! The subcommands that show what administrators have done.

use jiff::tz::TimeZone;
use muster_messages::Operation::{self, *};
use muster_messages::{DeedView, HistoryQuery, reply, request};

use crate::commands::client::ClientError;
use crate::commands::options::{Operands, OptionSpec, Options, Syntax, refused};
use crate::commands::report::{Failure, Report};
use crate::commands::site::Site;
use crate::commands::{Command, clock};

pub const QHIST: Command = Command {
    name: "qhist",
    summary: "Shows who opened, closed, activated and inactivated queues.",
    syntax: Syntax { options: OPTIONS, operands: Operands::Anywhere("[queue]...") },
    after_refusal: "",
    run: |options, site| {
        run(&[OpenQueue, CloseQueue, ActivateQueue, InactivateQueue], &options, site)
    },
};

pub const HHIST: Command = Command {
    name: "hhist",
    summary: "Shows who opened and closed hosts.",
    syntax: Syntax { options: OPTIONS, operands: Operands::Anywhere("[host]...") },
    after_refusal: "",
    run: |options, site| run(&[OpenHost, CloseHost], &options, site),
};

pub const MBDHIST: Command = Command {
    name: "mbdhist",
    summary: "Shows who put which configuration in force.",
    run: |options, site| run(&[Configure, Recheck], &options, site),
    ..HIST
};

pub const HIST: Command = Command {
    name: "hist",
    summary: "Shows all of that, and who made, changed and deleted reservations.",
    syntax: Syntax { options: OPTIONS, operands: Operands::None },
    after_refusal: "",
    run: |options, site| run(&[], &options, site),
};

const OPTIONS: &[OptionSpec] = &[
    refused("t", "from,to", "Only between these times"),
    refused("f", "file", "Read this event log"),
];

fn run(operations: &[Operation], options: &Options, site: &Site) -> Result<Report, Failure> {
    let mut names = options.names()?;
    names.retain(|name| !name.is_empty() && name != "all");
    let operations = operations.iter().map(|operation| (*operation).into()).collect();
    let (zone, mut report) = (clock::zone(), Report::default());
    for body in
        site.client()?.ask_all(request::Body::History(HistoryQuery { operations, names }))?
    {
        let reply::Body::History(page) = body else {
            return Err(ClientError::UnexpectedReply.into());
        };
        page.deeds.iter().flat_map(|deed| lines(deed, &zone)).for_each(|line| report.line(line));
    }
    Ok(if report.stdout.is_empty() { Report::notice("No matching event found") } else { report })
}

fn lines(deed: &DeedView, zone: &TimeZone) -> Vec<String> {
    let note = deed.note.clone().unwrap_or_default();
    let unless_empty =
        |text: &str, phrase: String| if text.is_empty() { String::new() } else { phrase };
    let time = clock::show(note.time, "%a %b %e %H:%M:%S", zone);
    let rest = [
        participle(deed.operation()).into(),
        unless_empty(&note.by, format!(" by user or administrator <{}>", note.by)),
        unless_empty(&note.lock, format!(" with lock <{}>", note.lock)),
        unless_empty(&note.comment, format!(" \"{}\"", note.comment)),
    ]
    .concat();
    let noun = match deed.operation() {
        OpenQueue | CloseQueue | ActivateQueue | InactivateQueue => "Queue",
        OpenHost | CloseHost => "Host",
        Configure => "Configuration version",
        AddReservation | ModifyReservation | DeleteReservation => "Reservation",
        Recheck => return vec![format!("{time}: Configuration {rest}.")],
        Unspecified => "Something",
    };
    deed.subjects.iter().map(|subject| format!("{time}: {noun} <{subject}> {rest}.")).collect()
}

pub fn participle(operation: Operation) -> &'static str {
    match operation {
        OpenQueue | OpenHost => "opened",
        CloseQueue | CloseHost => "closed",
        ActivateQueue => "activated",
        InactivateQueue => "inactivated",
        Configure => "put in force",
        Recheck => "read and found unchanged",
        AddReservation => "created",
        ModifyReservation | Unspecified => "modified",
        DeleteReservation => "deleted",
    }
}

#[cfg(test)]
mod tests {
    use muster_messages::NoteView;

    use super::*;

    #[test]
    fn each_subject_of_a_deed_has_a_line() {
        let deed = DeedView {
            note: Some(NoteView {
                by: "root".into(),
                time: 90_000,
                comment: "new disk".into(),
                lock: "disk".into(),
            }),
            operation: CloseHost.into(),
            subjects: vec!["a".into(), "b".into()],
        };
        let rest = "closed by user or administrator <root> with lock <disk> \"new disk\".";
        let expected = ["a", "b"].map(|host| format!("Thu Jan  1 00:01:30: Host <{host}> {rest}"));
        assert_eq!(lines(&deed, &TimeZone::UTC), expected);
    }
}
