//! `bhosts`: lists the hosts that take jobs.

mod long;

use std::collections::BTreeMap;

use muster_messages::{HostAspect, HostStatus, HostView};

use super::hosts;
use super::pools::{self, Listed};
use super::style::{Style, cells, fit, or_dash};
use crate::commands::Command;
use crate::commands::options::{Operands, OptionSpec, Options, Syntax, honoured, refused};
use crate::commands::report::{Failure, Report};
use crate::commands::site::Site;

pub(super) const COMMAND: Command = Command {
    name: "bhosts",
    summary: "Lists the hosts that take jobs. The counts are of slots.",
    syntax: Syntax { options: OPTIONS, operands: Operands::Anywhere("[host | group]...") },
    after_refusal: "",
    run,
};

const OPTIONS: &[OptionSpec] = &[
    honoured("w", "", "Cut nothing, and say why a host is closed"),
    honoured("noheader", "", "Leave out the header"),
    honoured("l", "", "Long form, with load, thresholds and administrators' comments"),
    honoured("R", "requirement", "Hosts that meet its select[...], in its order[...]"),
    honoured("X", "", "List each host of a condensed group"),
    honoured("s", "", "List the shared resources, or those named, in place of hosts"),
    refused("o", "format", "Choose the columns"),
    refused("json", "", "Print the columns of -o as JSON"),
    refused("gpu", "", "GPUs"),
    refused("a", "", "Hosts that have been given back to a cloud"),
    refused("aff", "", "Affinity"),
    refused("alloc", "", "Count allocated slots apart from tasks"),
    refused("e", "", "Exported resources"),
    refused("x", "", "Hosts whose jobs fail too often"),
    refused("loc", "", "With -s, resources by location"),
    refused("rc", "", "Hosts borrowed from a cloud"),
];

const HEADER: &str = "JL/U    MAX  NJOBS    RUN  SSUSP  USUSP    RSV";

/// A host, or a condensed group.
struct Row<'a> {
    name: &'a str,
    status: HostStatus,
    user_slots: Option<u64>,
    max_slots: Option<u64>,
    running: u64,
    suspended: u64,
    earmarked: u64,
}

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    if options.has("s") {
        return pools::run(Listed::Numeric, &options, site);
    }
    let aspect = if options.has("l") { HostAspect::Policies } else { HostAspect::Slots };
    let mut report = Report::default();
    let hosts = hosts::fetch(aspect, &options, site, &mut report)?;
    show(&mut report, hosts, &options, &Style::new(site.size_unit()));
    Ok(report.or_notice(hosts::notice(&options)))
}

pub(super) fn show(report: &mut Report, hosts: Vec<HostView>, options: &Options, style: &Style) {
    // A host that has been taken out of lsb.hosts is listed until its last job ends.
    let is_listed = |host: &HostView| host.takes_jobs || Row::new(host).taken() > 0;
    let (hosts, others): (Vec<_>, Vec<_>) = hosts.into_iter().partition(is_listed);
    for host in others.iter().filter(|host| host.is_named) {
        report.fail(format!("{}: Bad host name, host group name or cluster name", host.name));
    }
    if options.has("l") {
        return report.each(&hosts, &[""], |report, host| long::add(report, host, style));
    }
    let (is_wide, width) = (options.has("w"), if options.has("w") { 15 } else { 12 });
    let line = |row: &Row| {
        let (name, status) = (fit(row.name, 18, is_wide), row.status(is_wide));
        format!("{name} {status:width$} {:>4}{}", or_dash(row.user_slots), row.counts())
    };
    let header = format!("HOST_NAME          {:width$} {HEADER}", "STATUS");
    report.table(options, &header, rows(&hosts, !options.has("X")).iter().map(line));
}

/// A condensed group stands where its first host would.
fn rows(hosts: &[HostView], condenses: bool) -> Vec<Row<'_>> {
    let (mut rows, mut positions) = (Vec::new(), BTreeMap::new());
    for host in hosts {
        let Some(group) = host.condensed_group.as_ref().filter(|_| condenses) else {
            rows.push(Row::new(host));
            continue;
        };
        let position = *positions.entry(group).or_insert_with(|| {
            rows.push(Row::of_group(group));
            rows.len() - 1
        });
        rows[position].add(&Row::new(host));
    }
    rows
}

impl<'a> Row<'a> {
    fn new(host: &'a HostView) -> Self {
        let work = host.work.unwrap_or_default();
        Self {
            name: &host.name,
            status: host.status(),
            user_slots: host.user_slots.map(Into::into),
            max_slots: host.max_slots.map(Into::into),
            running: work.running_slots,
            suspended: work.suspended_slots,
            earmarked: work.earmarked_slots,
        }
    }

    /// With no host yet.
    fn of_group(name: &'a str) -> Self {
        let (status, user_slots, max_slots) = (HostStatus::Unspecified, Some(0), Some(0));
        Self { name, status, user_slots, max_slots, running: 0, suspended: 0, earmarked: 0 }
    }

    /// A group is `ok` if any host is, and has no limit if any host has none.
    fn add(&mut self, host: &Self) {
        let sum = |own: Option<u64>, other: Option<u64>| Some(own? + other?);
        if host.status == HostStatus::Ok {
            self.status = HostStatus::Ok;
        }
        self.user_slots = sum(self.user_slots, host.user_slots);
        self.max_slots = sum(self.max_slots, host.max_slots);
        self.running += host.running;
        self.suspended += host.suspended;
        self.earmarked += host.earmarked;
    }

    fn taken(&self) -> u64 {
        self.running + self.suspended + self.earmarked
    }

    /// `MAX` to `RSV`.
    fn counts(&self) -> String {
        let counts = [self.taken(), self.running, self.suspended, 0, self.earmarked];
        cells(6, [or_dash(self.max_slots)]) + &cells(6, counts)
    }

    fn status(&self, says_why: bool) -> &'static str {
        match self.status {
            HostStatus::Ok => "ok",
            HostStatus::Unavail => "unavail",
            HostStatus::ClosedAdm if says_why => "closed_Adm",
            HostStatus::ClosedWind if says_why => "closed_Wind",
            HostStatus::ClosedExcl if says_why => "closed_Excl",
            HostStatus::ClosedFull if says_why => "closed_Full",
            HostStatus::ClosedBusy if says_why => "closed_Busy",
            _ => "closed",
        }
    }
}
