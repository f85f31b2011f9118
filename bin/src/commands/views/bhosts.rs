//! `bhosts`: lists the hosts that take jobs.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use muster_messages::{HostQuery, HostStatus, HostView, view_reply, view_request};
use muster_model::HostName;

use crate::commands::Command;
use crate::commands::client::ClientError;
use crate::commands::options::{Operands, OptionSpec, Options, Syntax, honoured, refused};
use crate::commands::report::{Failure, Report};
use crate::commands::site::Site;

pub(super) const COMMAND: Command = Command {
    name: "bhosts",
    summary: "Lists the hosts that take jobs. The counts are of slots.",
    syntax: Syntax { options: OPTIONS, operands: Operands::Anywhere("[host]...") },
    after_refusal: "",
    run,
};

const OPTIONS: &[OptionSpec] = &[
    honoured("w", "", "Cut nothing, and say why a host is closed"),
    honoured("noheader", "", "Leave out the header"),
    refused("l", "", "Long form"),
    refused("o", "format", "Choose the columns"),
    refused("json", "", "Print the columns of -o as JSON"),
    refused("R", "requirement", "Hosts that meet this requirement"),
    refused("s", "", "Shared resources"),
    refused("gpu", "", "GPUs"),
];

const HEADER: [&str; 9] =
    ["HOST_NAME", "STATUS", "JL/U", "MAX", "NJOBS", "RUN", "SSUSP", "USUSP", "RSV"];

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    match super::ask(&site.client()?, view_request::Body::Hosts(HostQuery {}))? {
        view_reply::Body::Hosts(list) => Ok(report(list.hosts, &options)),
        _ => Err(ClientError::UnexpectedReply.into()),
    }
}

fn report(mut hosts: Vec<HostView>, options: &Options) -> Report {
    let wide = options.has("w");
    let mut report = Report::default();
    hosts.retain(|host| host.takes_jobs);
    let mut named = BTreeSet::new();
    for typed in &options.operands {
        let name = typed.to_str_lossy().parse::<HostName>().map(|name| name.to_string());
        match name {
            Ok(name) if hosts.iter().any(|host| host.name == name) => _ = named.insert(name),
            _ => report.fail(format!("{typed}: Bad host name, host group name or cluster name")),
        }
    }
    hosts.retain(|host| options.operands.is_empty() || named.contains(&host.name));
    if !hosts.is_empty() && !options.has("noheader") {
        report.line(layout(HEADER, wide));
    }
    hosts.iter().for_each(|host| report.line(row(host, wide)));
    report
}

fn row(host: &HostView, wide: bool) -> String {
    let status = match host.status() {
        HostStatus::Ok => "ok",
        HostStatus::ClosedFull if wide => "closed_Full",
        HostStatus::ClosedFull => "closed",
        HostStatus::Unavail | HostStatus::Unspecified => "unavail",
    };
    let max = host.max_slots.map_or("-".into(), |slots| slots.to_string());
    let running = host.running_slots.to_string();
    layout([&host.name, status, "-", &max, &running, &running, "0", "0", "0"], wide)
}

fn layout([name, status, per_user, counts @ ..]: [&str; 9], wide: bool) -> String {
    let counts = counts.map(|count| format!("{count:>6}")).join(" ");
    if wide {
        format!("{name:18} {status:15} {per_user:>4} {counts}")
    } else {
        format!("{name:18.18} {status:12} {per_user:>4} {counts}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::options::words;

    fn bhosts(line: &[&str]) -> Report {
        let host = |name: &str, status: HostStatus, max_slots, running_slots| HostView {
            name: name.into(),
            status: status.into(),
            max_slots,
            running_slots,
            takes_jobs: name != "login",
        };
        let hosts = vec![
            host("a-very-long-host-name", HostStatus::ClosedFull, Some(2), 2),
            host("login", HostStatus::Ok, Some(0), 0),
            host("node1", HostStatus::Ok, Some(8), 0),
            host("node2", HostStatus::Unavail, None, 0),
        ];
        report(hosts, &COMMAND.syntax.parse(words(line)).unwrap())
    }

    #[test]
    fn the_table_has_lsf_columns() {
        let expected = "\
HOST_NAME          STATUS       JL/U    MAX  NJOBS    RUN  SSUSP  USUSP    RSV
a-very-long-host-n closed          -      2      2      2      0      0      0
node1              ok              -      8      0      0      0      0      0
node2              unavail         -      -      0      0      0      0      0
";
        assert_eq!(bhosts(&[]).stdout, expected);
    }

    #[test]
    fn the_wide_table_says_why_a_host_is_closed() {
        let expected = "\
HOST_NAME          STATUS          JL/U    MAX  NJOBS    RUN  SSUSP  USUSP    RSV
a-very-long-host-name closed_Full        -      2      2      2      0      0      0
";
        assert_eq!(bhosts(&["-w", "a-very-long-host-name"]).stdout, expected);
    }

    #[test]
    fn a_host_is_found_in_any_spelling() {
        let row =
            "node1              ok              -      8      0      0      0      0      0\n";
        assert_eq!(bhosts(&["-noheader", "NODE1.example.com", "node1"]).stdout, row);
        let refusal = "nope: Bad host name, host group name or cluster name";
        assert_eq!(bhosts(&["nope"]), Report::failure(refusal));
    }
}
