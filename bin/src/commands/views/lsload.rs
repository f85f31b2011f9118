//! `lsload`: lists how busy the hosts are.

use std::collections::BTreeSet;

use muster_messages::host_view::Server;
use muster_messages::level_view::Value;
use muster_messages::{HostAspect, HostStatus, HostView, LevelView};
use muster_model::{Resource, Size};

use super::chosen::{self, Cell, Fields, text, titled};
use super::pools::{self, Listed};
use super::style::{Style, fit, or_dash};
use super::{hosts, levels};
use crate::commands::Command;
use crate::commands::options::{Operands, OptionSpec, Options, Syntax, honoured, refused};
use crate::commands::report::{Failure, Report};
use crate::commands::site::Site;

pub(super) const COMMAND: Command = Command {
    name: "lsload",
    summary: "Lists the load of the hosts, least busy first.",
    syntax: Syntax { options: OPTIONS, operands: Operands::Anywhere("[host | group]...") },
    after_refusal: "",
    run,
};

const OPTIONS: &[OptionSpec] = &[
    honoured("w", "", "Cut nothing"),
    honoured("noheader", "", "Leave out the header"),
    chosen::FORMAT,
    chosen::JSON,
    honoured("l", "", "Cut nothing, and add io and what the site's ELIMs measure"),
    honoured("R", "requirement", "Hosts that meet its select[...], in its order[...]"),
    honoured("s", "", "List the dynamic shared resources, or those named, in place of hosts"),
    refused("I", "index:...", "Choose the load indices"),
    refused("n", "count", "Only the best hosts"),
    refused("N", "", "Run queues scaled by CPU factor"),
    refused("E", "", "Run queues scaled by the number of CPUs"),
    refused("gpu", "", "GPUs"),
    refused("a", "", "Hosts that have been given back to a cloud"),
];

/// The width of each built-in index.
const WIDTHS: [usize; Resource::LOAD_INDICES] = [5, 5, 5, 4, 5, 5, 3, 5, 5, 5, 5];

pub(super) static FIELDS: Fields<HostView> = Fields {
    command: "lsload",
    noun: "HOSTS",
    fields: &[
        titled("HOST_NAME/hname", 20, |it| text(&it.name)),
        titled("status/stat", 15, |it| text(if is_away(it) { "unavail" } else { "ok" })),
        titled("r15s", 6, |it| index(it, "r15s")),
        titled("r1m", 6, |it| index(it, "r1m")),
        titled("r15m", 6, |it| index(it, "r15m")),
        titled("ut", 6, |it| index(it, "ut")),
        titled("pg", 6, |it| index(it, "pg")),
        titled("io", 6, |it| index(it, "io")),
        titled("ls", 6, |it| index(it, "ls")),
        titled("it", 6, |it| index(it, "it")),
        titled("tmp", 6, |it| index(it, "tmp")).with_unit(),
        titled("swp", 6, |it| index(it, "swp")).with_unit(),
        titled("mem", 6, |it| index(it, "mem")).with_unit(),
    ],
};

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    let chosen = FIELDS.choose(&options)?;
    if options.has("s") {
        return pools::run(Listed::Dynamic, &options, site);
    }
    let mut report = Report::default();
    let hosts = hosts::fetch(HostAspect::Load, &options, site, &mut report)?;
    let style = Style::new(site.size_unit());
    match chosen {
        Some(chosen) => chosen.show(&mut report, &listed(hosts), &options, &style),
        None => show(&mut report, hosts, &options, &style),
    }
    Ok(report.or_notice(hosts::notice(&options)))
}

/// The servers and those that are named, least busy first.
fn listed(mut hosts: Vec<HostView>) -> Vec<HostView> {
    hosts.retain(|host| host.is_named || host.server() != Server::No);
    for host in &mut hosts {
        let usual = ["r15s", "pg"].map(|name| number(host, name).unwrap_or(f64::INFINITY));
        host.rank = [&[f64::from(is_away(host))], &host.rank[..], &usual].concat();
    }
    hosts.sort_by(|one, other| hosts::by_rank(&one.rank, &other.rank));
    hosts
}

pub(super) fn show(report: &mut Report, hosts: Vec<HostView>, options: &Options, style: &Style) {
    let hosts = listed(hosts);
    let (columns, is_wide) =
        (columns(&hosts, options.has("l")), options.has("w") || options.has("l"));
    let line = |name: &str, status: &str, cell: &dyn Fn(&str) -> String| {
        let cells = columns.iter().map(|(name, width)| format!(" {:>width$}", cell(name)));
        let name = fit(name, if is_wide { 23 } else { 15 }, is_wide);
        format!("{name} {status:>6}{}", cells.collect::<String>())
    };
    let row = |host: &HostView| match host.status() {
        HostStatus::Unavail => line(&host.name, "unavail", &|_| String::new()),
        _ => line(&host.name, "ok", &|name| or_dash(level(host, name).map(|it| style.level(it)))),
    };
    report.table(options, &line("HOST_NAME", "status", &str::to_owned), hosts.iter().map(row));
}

fn columns(hosts: &[HostView], is_long: bool) -> Vec<(&str, usize)> {
    let built_in = Resource::BUILT_IN.into_iter().map(|(_, name, _)| name).zip(WIDTHS);
    let named = hosts.iter().flat_map(|host| &host.levels).map(|level| level.resource.as_str());
    let own: BTreeSet<_> =
        named.filter(|name| is_long && Resource::built_in(name).is_none()).collect();
    let own = own.into_iter().map(|name| (name, name.len().max(7)));
    built_in.filter(|(name, _)| is_long || *name != "io").chain(own).collect()
}

fn level<'a>(host: &'a HostView, resource: &str) -> Option<&'a LevelView> {
    host.levels.iter().find(|level| level.resource == resource)
}

fn number(host: &HostView, resource: &str) -> Option<f64> {
    match level(host, resource)?.value.as_ref()? {
        Value::Number(number) => Some(*number),
        Value::Text(_) => None,
    }
}

fn is_away(host: &HostView) -> bool {
    host.status() == HostStatus::Unavail
}

fn index(host: &HostView, resource: &str) -> Cell {
    let is_size = Resource::built_in(resource).is_some_and(|it| it.is_size());
    match number(host, resource).filter(|_| !is_away(host)) {
        Some(bytes) if is_size => Cell::Size(Size(bytes as u64)),
        Some(number) => Cell::Text(levels::figure(resource, number)),
        None => Cell::Missing,
    }
}
