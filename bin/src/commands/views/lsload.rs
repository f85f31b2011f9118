//! `lsload`: lists how busy the hosts are.

use std::collections::BTreeSet;

use muster_messages::host_view::Server;
use muster_messages::level_view::Value;
use muster_messages::{HostAspect, HostStatus, HostView, LevelView};
use muster_model::Resource;

use super::hosts;
use super::pools::{self, Listed};
use super::style::{Style, fit, or_dash};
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
    honoured("l", "", "Cut nothing, and add io and what the site's ELIMs measure"),
    honoured("R", "requirement", "Hosts that meet its select[...], in its order[...]"),
    honoured("s", "", "List the dynamic shared resources, or those named, in place of hosts"),
    refused("I", "index:...", "Choose the load indices"),
    refused("n", "count", "Only the best hosts"),
    refused("N", "", "Run queues scaled by CPU factor"),
    refused("E", "", "Run queues scaled by the number of CPUs"),
    refused("o", "format", "Choose the columns"),
    refused("json", "", "Print the columns of -o as JSON"),
    refused("gpu", "", "GPUs"),
    refused("a", "", "Hosts that have been given back to a cloud"),
];

/// The width of each built-in index.
const WIDTHS: [usize; Resource::LOAD_INDICES] = [5, 5, 5, 4, 5, 5, 3, 5, 5, 5, 5];

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    if options.has("s") {
        return pools::run(Listed::Dynamic, &options, site);
    }
    let mut report = Report::default();
    let hosts = hosts::fetch(HostAspect::Load, &options, site, &mut report)?;
    show(&mut report, hosts, &options, &Style::new(site.size_unit()));
    Ok(report.or_notice(hosts::notice(&options)))
}

pub(super) fn show(
    report: &mut Report,
    mut hosts: Vec<HostView>,
    options: &Options,
    style: &Style,
) {
    hosts.retain(|host| host.is_named || host.server() != Server::No);
    for host in &mut hosts {
        let (is_away, usual) = (host.status() == HostStatus::Unavail, ["r15s", "pg"]);
        let usual = usual.map(|name| number(host, name));
        host.rank = [&[f64::from(is_away)], &host.rank[..], &usual].concat();
    }
    hosts.sort_by(|one, other| hosts::by_rank(&one.rank, &other.rank));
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

fn number(host: &HostView, resource: &str) -> f64 {
    match level(host, resource).and_then(|level| level.value.as_ref()) {
        Some(Value::Number(number)) => *number,
        _ => f64::INFINITY,
    }
}
