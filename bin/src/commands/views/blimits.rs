//! `blimits`: lists how much of each limit is in use.

use std::collections::BTreeSet;

use muster_messages::counter_view::{Cap, Kind};
use muster_messages::view_reply::Body;
use muster_messages::{CounterQuery, CounterView, view_request};
use muster_model::{Resource, SizeUnit};

use super::names_after;
use super::style::{or_dash, plain};
use crate::commands::Command;
use crate::commands::options::{Operands, OptionSpec, Options, Syntax, honoured, refused};
use crate::commands::report::{Failure, Report};
use crate::commands::site::Site;

pub(super) const COMMAND: Command = Command {
    name: "blimits",
    summary: "Lists the limits that running jobs count against, as used/allowed.",
    syntax: Syntax { options: OPTIONS, operands: Operands::None },
    after_refusal: "",
    run,
};

const OPTIONS: &[OptionSpec] = &[
    honoured("n", "limit", "Limits of this name"),
    honoured("u", "user", "Limits on this user, or on any in this group"),
    honoured("q", "queue", "Limits on this queue"),
    honoured("m", "host", "Limits on this host, or on any of this group"),
    honoured("P", "project", "Limits on this project"),
    honoured("app", "application", "Limits on this application profile"),
    honoured("w", "", "Cut nothing, as without it"),
    refused("a", "", "Also the limits that count nothing now"),
    refused("c", "", "The limits as they are configured"),
    refused("Lp", "project", "Limits on this licence project"),
    refused("fwd", "", "Limits on forwarded jobs"),
    refused("gl", "", "Limits over several clusters"),
    refused("o", "format", "Choose the columns"),
    refused("json", "", "Print the columns of -o as JSON"),
];

const CONSUMERS: [&str; 6] = ["NAME", "USERS", "QUEUES", "HOSTS", "PROJECTS", "APPS"];

const INTERNAL: [&str; 5] = ["SLOTS", "MEM", "TMP", "SWP", "JOBS"];

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    let query = view_request::Body::Counters(CounterQuery {
        limits: names_after("n", &options)?,
        users: names_after("u", &options)?,
        queues: names_after("q", &options)?,
        hosts: names_after("m", &options)?,
        projects: names_after("P", &options)?,
        applications: names_after("app", &options)?,
    });
    let mut report = Report::default();
    let counters = super::ask(&site.client()?, query, &mut report, |body| match body {
        Body::Counters(list) => Some(list.counters),
        _ => None,
    })?;
    show(&mut report, &counters, site.size_unit().unwrap_or(SizeUnit::Mega));
    Ok(report.or_notice("No resource usage found."))
}

/// `unit` is that of a bare number in `lsb.resources`.
pub(super) fn show(report: &mut Report, counters: &[CounterView], unit: SizeUnit) {
    let all = counters.iter().flat_map(|counter| &counter.caps).map(column);
    let external: BTreeSet<_> = all.filter(|name| !INTERNAL.contains(name)).collect();
    for (kind, columns) in [("INTERNAL", INTERNAL.into()), ("EXTERNAL", Vec::from_iter(external))] {
        let rows = counters.iter().filter_map(|counter| row(counter, &columns, unit));
        let header = CONSUMERS.iter().chain(&columns).map(ToString::to_string).collect();
        let table: Vec<_> = [header].into_iter().chain(rows).collect();
        if table.len() > 1 {
            if !report.stdout.is_empty() {
                report.line("");
            }
            report.line(format!("{kind} RESOURCE LIMITS:"));
            report.line("");
            add_aligned(report, &table);
        }
    }
}

fn column(cap: &Cap) -> &str {
    match (cap.kind(), cap.resource.as_str()) {
        (Kind::Slots, _) => "SLOTS",
        (Kind::Jobs, _) => "JOBS",
        (Kind::Hosts, _) => "MUSTER_MAX_HOSTS",
        (Kind::Resource, "mem") => "MEM",
        (Kind::Resource, "tmp") => "TMP",
        (Kind::Resource, "swp") => "SWP",
        (Kind::Resource, name) => name,
    }
}

/// `None` if it caps nothing in `columns`. Each cell is one word, so that scripts can split a row.
fn row(counter: &CounterView, columns: &[&str], unit: SizeUnit) -> Option<Vec<String>> {
    let tightest = |name: &&str| {
        let caps = counter.caps.iter().filter(|cap| column(cap) == *name);
        caps.min_by(|one, other| one.most.total_cmp(&other.most)).map(|cap| usage(cap, unit))
    };
    let caps: Vec<_> = columns.iter().map(tightest).collect();
    let CounterView { limit, users, queues, hosts, projects, applications, .. } = counter;
    let consumers = [limit, users, queues, hosts, projects, applications];
    let consumers = consumers.map(|list| (!list.is_empty()).then(|| list.replace(' ', ",")));
    caps.iter()
        .any(Option::is_some)
        .then(|| consumers.into_iter().chain(caps).map(or_dash).collect())
}

fn usage(cap: &Cap, unit: SizeUnit) -> String {
    let unit = Resource::built_in(&cap.resource).and_then(|resource| resource.unit(unit));
    let [used, most] = [cap.used, cap.most].map(|it| plain(it / unit.map_or(1.0, SizeUnit::bytes)));
    format!("{used}/{most}")
}

fn add_aligned(report: &mut Report, table: &[Vec<String>]) {
    let width =
        |column: usize| table.iter().map(|row| row[column].chars().count()).fold(0, usize::max);
    let widths: Vec<_> = (0..table[0].len()).map(width).collect();
    for row in table {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}   "));
        report.line(cells.collect::<String>().trim_end());
    }
}
