//! `bqueues`: lists the queues.

mod fields;
mod long;

use muster_messages::view_reply::Body;
use muster_messages::{QueueQuery, QueueView, view_request};

pub(super) use self::fields::FIELDS;
use super::chosen;
use super::style::{Counts, RULE, Style, cells, fit, or_dash};
use crate::commands::Command;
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
    chosen::FORMAT,
    chosen::JSON,
    honoured("l", "", "Long form, with limits, policies and fairshare priorities"),
    honoured("r", "", "Long form, with how each group divides its share"),
    honoured(
        "m",
        "host",
        "Queues that use this host, or any of this group; or those of this cluster",
    ),
    honoured("u", "user", "Queues that take jobs of this user, or of any in this group"),
    refused("alloc", "", "Count allocated slots apart from tasks"),
];

const HEADER: &str =
    "QUEUE_NAME      PRIO STATUS          MAX JL/U JL/P JL/H NJOBS  PEND   RUN  SUSP";

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    let chosen = FIELDS.choose(&options)?;
    let query = view_request::Body::Queues(QueueQuery {
        names: super::names(&options)?,
        hosts: super::names_after("m", &options)?,
        users: super::names_after("u", &options)?,
        with_policies: is_long(&options) || chosen.is_some(),
        with_whole_tree: options.has("r"),
    });
    let mut report = Report::default();
    let queues = super::ask(&site.client()?, query, &mut report, |body| match body {
        Body::Queues(list) => Some(list.queues),
        _ => None,
    })?;
    let style = Style::new(site.size_unit());
    match chosen {
        Some(chosen) => chosen.show(&mut report, &queues, &options, &style),
        None => show(&mut report, &queues, &options, &style),
    }
    Ok(report.or_notice("No matching queue found"))
}

fn is_long(options: &Options) -> bool {
    options.has("l") || options.has("r")
}

pub(super) fn show(report: &mut Report, queues: &[QueueView], options: &Options, style: &Style) {
    if is_long(options) {
        return report.each(queues, &RULE, |report, queue| long::add(report, queue, style));
    }
    let is_wide = options.has("w");
    let header = format!("{HEADER}{}", if is_wide { "  RSV PJOBS" } else { "" });
    report.table(options, &header, queues.iter().map(|queue| row(queue, is_wide)));
}

fn row(queue: &QueueView, is_wide: bool) -> String {
    let (name, counts) = (fit(&queue.name, 15, is_wide), cells(5, Counts::of(queue.work).short()));
    let waiting = if is_wide { waiting(queue) } else { String::new() };
    format!("{name} {:3}  {}{counts}{waiting}", queue.priority, status_and_limits(queue, false))
}

fn status(queue: &QueueView, says_why: bool) -> String {
    let door = if queue.closed.is_some() { "Closed" } else { "Open" };
    let activity = match (queue.inactive.is_some(), queue.is_outside_windows) {
        (false, false) => "Active",
        _ if !says_why => "Inact",
        (true, _) => "Inact_Adm",
        (false, true) => "Inact_Win",
    };
    format!("{door}:{activity}")
}

fn status_and_limits(queue: &QueueView, says_why: bool) -> String {
    let limits = [
        or_dash(queue.max_slots),
        or_dash(queue.user_slots),
        or_dash(queue.processor_slots),
        or_dash(queue.host_slots),
    ];
    format!("{:14}{}", status(queue, says_why), cells(4, limits))
}

/// `RSV` and `PJOBS`.
fn waiting(queue: &QueueView) -> String {
    let work = queue.work.unwrap_or_default();
    format!(" {:4} {:5}", work.earmarked_slots, work.waiting_jobs)
}
