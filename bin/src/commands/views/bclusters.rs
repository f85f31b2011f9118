//! `bclusters`: lists the queues that send jobs to other clusters, or take theirs.

use muster_messages::view_reply::Body;
use muster_messages::{LinkQuery, LinkStatus, LinkView, view_request};

use crate::commands::Command;
use crate::commands::options::{Operands, OptionSpec, Options, Syntax, honoured, refused};
use crate::commands::report::{Failure, Report};
use crate::commands::site::Site;

pub(super) const COMMAND: Command = Command {
    name: "bclusters",
    summary: "Lists the queues that send jobs to other clusters or take theirs, and how each link stands.",
    syntax: Syntax { options: OPTIONS, operands: Operands::None },
    after_refusal: "",
    run,
};

const OPTIONS: &[OptionSpec] = &[
    honoured("w", "", "Add why a link is not ok"),
    refused("app", "", "The application profiles of other clusters"),
];

const HEADER: &str = "LOCAL_QUEUE     JOB_FLOW   REMOTE     CLUSTER    STATUS";

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    let (query, mut report) = (view_request::Body::Links(LinkQuery {}), Report::default());
    let links = super::ask(&site.client()?, query, &mut report, |body| match body {
        Body::Links(list) => Some(list.links),
        _ => None,
    })?;
    if !links.is_empty() {
        report.line("[Job Forwarding Information ]");
    }
    report.table(&options, HEADER, links.iter().map(|link| row(link, options.has("w"))));
    Ok(report.or_notice("No local queue sending/receiving jobs from remote clusters"))
}

fn row(link: &LinkView, is_wide: bool) -> String {
    let LinkView { queue, remote_queue, cluster, trouble, .. } = link;
    let (flow, remote) =
        if remote_queue.is_empty() { ("recv", "-") } else { ("send", &remote_queue[..]) };
    let status = match link.status() {
        LinkStatus::Ok => "ok",
        LinkStatus::Rejected => "reject",
        LinkStatus::Disconnected | LinkStatus::Unspecified => "disc",
    };
    let trouble = if is_wide { &trouble[..] } else { "" };
    format!("{queue:15} {flow:10} {remote:10} {cluster:10} {status:6} {trouble}")
}
