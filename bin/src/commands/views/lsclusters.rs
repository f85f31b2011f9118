//! `lsclusters`: lists the cluster and its peers.

use muster_messages::view_reply::Body;
use muster_messages::{SummaryQuery, SummaryView, view_request};

use crate::commands::Command;
use crate::commands::options::{Operands, OptionSpec, Options, Syntax, honoured, refused};
use crate::commands::report::{Failure, Report};
use crate::commands::site::Site;

pub(super) const COMMAND: Command = Command {
    name: "lsclusters",
    summary: "Lists the cluster and its peers, each with its master, its first administrator and its hosts.",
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
    let row = |cluster: &SummaryView| {
        let SummaryView { name, hosts, servers, .. } = cluster;
        let status = if cluster.is_unavailable { "unavail" } else { "ok" };
        let [master, administrator] = [&cluster.master_host, &cluster.administrator]
            .map(|it| if it.is_empty() { "unknown" } else { it });
        format!("{name:14} {status:8} {master:18} {administrator:>12} {hosts:8} {servers:8}")
    };
    report.table(options, HEADER, clusters.iter().map(row));
}
