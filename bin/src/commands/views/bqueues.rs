//! `bqueues`: lists the queues.

use muster_messages::{QueueQuery, QueueView, view_reply, view_request};

use crate::commands::Command;
use crate::commands::client::ClientError;
use crate::commands::options::{Operands, OptionSpec, Options, Syntax, honoured, refused};
use crate::commands::report::{Failure, Report};
use crate::commands::site::Site;

pub(super) const COMMAND: Command = Command {
    name: "bqueues",
    summary: "Lists the queues, highest priority first. The counts are of slots.",
    syntax: Syntax { options: OPTIONS, operands: Operands::Anywhere("[queue]...") },
    after_refusal: "",
    run,
};

const OPTIONS: &[OptionSpec] = &[
    honoured("w", "", "Cut nothing, and add the columns RSV and PJOBS"),
    honoured("noheader", "", "Leave out the header"),
    refused("l", "", "Long form"),
    refused("r", "", "Long form with the fair share tree"),
    refused("o", "format", "Choose the columns"),
    refused("json", "", "Print the columns of -o as JSON"),
    refused("m", "host", "Queues that use this host"),
    refused("u", "user", "Queues that take this user's jobs"),
];

const HEADER: &str =
    "QUEUE_NAME      PRIO STATUS          MAX JL/U JL/P JL/H NJOBS  PEND   RUN  SUSP";

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    match super::ask(&site.client()?, view_request::Body::Queues(QueueQuery {}))? {
        view_reply::Body::Queues(list) => Ok(report(list.queues, &options)),
        _ => Err(ClientError::UnexpectedReply.into()),
    }
}

fn report(mut queues: Vec<QueueView>, options: &Options) -> Report {
    let (names, wide) = (&options.operands, options.has("w"));
    let mut report = Report::default();
    for name in names.iter().filter(|&name| queues.iter().all(|queue| *name != queue.name)) {
        report.fail(format!("{name}: No such queue"));
    }
    queues.retain(|queue| names.is_empty() || names.iter().any(|name| *name == queue.name));
    if !queues.is_empty() && !options.has("noheader") {
        report.line(format!("{HEADER}{}", if wide { "  RSV PJOBS" } else { "" }));
    }
    queues.iter().for_each(|queue| report.line(row(queue, wide)));
    report
}

fn row(queue: &QueueView, wide: bool) -> String {
    let QueueView { name, priority, running_slots: running, .. } = queue;
    // LSF counts a held job as pending. SUSP is for jobs that have started.
    let pending = queue.pending_slots.saturating_add(queue.held_slots);
    let total = pending.saturating_add(*running);
    let rest = format!(
        "{priority:3}  Open:Active       -    -    -    - {total:5} {pending:5} {running:5}     0"
    );
    if wide {
        format!("{name:15} {rest}    0 {:5}", queue.waiting_jobs)
    } else {
        format!("{name:15.15} {rest}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::options::words;

    fn bqueues(line: &[&str]) -> Report {
        let busy = QueueView {
            name: "a_very_long_queue_name".into(),
            priority: 100,
            pending_slots: 8,
            held_slots: 2,
            running_slots: 4,
            waiting_jobs: 3,
            ..QueueView::default()
        };
        let idle = QueueView { name: "normal".into(), priority: 30, ..QueueView::default() };
        report(vec![busy, idle], &COMMAND.syntax.parse(words(line)).unwrap())
    }

    #[test]
    fn the_table_has_lsf_columns() {
        let expected = "\
QUEUE_NAME      PRIO STATUS          MAX JL/U JL/P JL/H NJOBS  PEND   RUN  SUSP
a_very_long_que 100  Open:Active       -    -    -    -    14    10     4     0
normal           30  Open:Active       -    -    -    -     0     0     0     0
";
        assert_eq!(bqueues(&[]).stdout, expected);
    }

    #[test]
    fn the_wide_table_cuts_nothing_and_counts_jobs() {
        let expected = "\
QUEUE_NAME      PRIO STATUS          MAX JL/U JL/P JL/H NJOBS  PEND   RUN  SUSP  RSV PJOBS
a_very_long_queue_name 100  Open:Active       -    -    -    -    14    10     4     0    0     3
";
        assert_eq!(bqueues(&["-w", "a_very_long_queue_name"]).stdout, expected);
    }

    #[test]
    fn names_pick_queues() {
        assert!(bqueues(&["-noheader", "normal"]).stdout.starts_with("normal "));
        assert_eq!(bqueues(&["nope"]), Report::failure("nope: No such queue"));
    }
}
