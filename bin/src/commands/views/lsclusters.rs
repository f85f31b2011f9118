//! `lsclusters`: lists the cluster.

use muster_messages::view_reply::Body;
use muster_messages::{SummaryQuery, SummaryView, view_request};

use crate::commands::Command;
use crate::commands::options::{Operands, OptionSpec, Options, Syntax, honoured, refused};
use crate::commands::report::{Failure, Report};
use crate::commands::site::Site;

pub(super) const COMMAND: Command = Command {
    name: "lsclusters",
    summary: "Lists the cluster, with its master, its first administrator and its hosts.",
    syntax: Syntax { options: OPTIONS, operands: Operands::Anywhere("[cluster]...") },
    after_refusal: "",
    run,
};

const OPTIONS: &[OptionSpec] = &[
    honoured("w", "", "Cut nothing, as without it"),
    refused("l", "", "Long form, with resources and host types"),
];

const HEADER: &str = "CLUSTER_NAME   STATUS   MASTER_HOST               ADMIN    HOSTS  SERVERS";

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    let query = view_request::Body::Summary(SummaryQuery { names: super::names(&options)? });
    let mut report = Report::default();
    let clusters = super::ask(&site.client()?, query, &mut report, |body| match body {
        Body::Summary(list) => Some(list.clusters),
        _ => None,
    })?;
    show(&mut report, &clusters, &options);
    Ok(report)
}

/// Nothing is cut, since a client makes a path of the first word.
pub(super) fn show(report: &mut Report, clusters: &[SummaryView], options: &Options) {
    let row = |SummaryView { name, master_host, administrator, hosts, servers }: &SummaryView| {
        format!("{name:14} {:8} {master_host:18} {administrator:>12} {hosts:8} {servers:8}", "ok")
    };
    report.table(options, HEADER, clusters.iter().map(row));
}
