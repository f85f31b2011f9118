//! `bugroup` and `bmgroup`: list the groups of users and of hosts.

use muster_messages::view_reply::Body;
use muster_messages::{GroupQuery, GroupView, view_request};

use crate::commands::Command;
use crate::commands::client::{Client, ClientError};
use crate::commands::options::{Operands, OptionSpec, Options, Syntax, honoured, refused};
use crate::commands::report::{Failure, Report};
use crate::commands::site::Site;

pub(super) const BUGROUP: Command = Command {
    name: "bugroup",
    summary: "Lists the groups of users. A / marks a group within another.",
    syntax: Syntax {
        options: &[EXPAND, WIDE, honoured("l", "", "Long form, with the members' shares")],
        operands: GROUPS,
    },
    after_refusal: "",
    run: |options, site| run(false, &options, site),
};

pub(super) const BMGROUP: Command = Command {
    name: "bmgroup",
    summary: "Lists the groups of hosts. A / marks a group within another.",
    syntax: Syntax {
        options: &[
            EXPAND,
            WIDE,
            honoured("l", "", "Add the column CONDENSE"),
            refused("cu", "", "Compute units"),
        ],
        operands: GROUPS,
    },
    after_refusal: "",
    run: |options, site| run(true, &options, site),
};

const EXPAND: OptionSpec = honoured("r", "", "Name the members of the groups within");
const WIDE: OptionSpec = honoured("w", "", "Cut nothing, as without it");
const GROUPS: Operands = Operands::Anywhere("[group]...");

fn run(is_of_hosts: bool, options: &Options, site: &Site) -> Result<Report, Failure> {
    let query =
        GroupQuery { names: super::names(options)?, is_of_hosts, expands: options.has("r") };
    let mut report = Report::default();
    let groups = ask(&site.client()?, query, &mut report)?;
    show(&mut report, is_of_hosts, &groups, options);
    let kind = if is_of_hosts { "host" } else { "user" };
    Ok(report.or_notice(&format!("No {kind} group is defined")))
}

/// The groups that exist. Any other name fails `report`.
pub fn ask(
    client: &Client,
    query: GroupQuery,
    report: &mut Report,
) -> Result<Vec<GroupView>, ClientError> {
    super::ask(client, view_request::Body::Groups(query), report, |body| match body {
        Body::Groups(list) => Some(list.groups),
        _ => None,
    })
}

pub(super) fn show(
    report: &mut Report,
    is_of_hosts: bool,
    groups: &[GroupView],
    options: &Options,
) {
    let rows = groups.iter().map(|group| format!("{:12} {}", group.name, group.members));
    match (is_of_hosts, options.has("l")) {
        (true, false) => report.table(options, "GROUP_NAME    HOSTS", rows),
        (false, false) => report.table(options, "GROUP_NAME    USERS", rows),
        (true, true) => {
            let row = |group: &GroupView| {
                let condense = if group.is_condensed { "Yes" } else { "No" };
                format!("{:13} {condense:11} {}", group.name, group.members)
            };
            report.table(options, "GROUP_NAME    CONDENSE    HOSTS", groups.iter().map(row));
        }
        (false, true) => report.each(groups, &[""], |report, group| {
            report.line(format!("GROUP_NAME:    {}", group.name));
            report.line(format!("USERS:         {}", group.members));
            if !group.shares.is_empty() {
                report.line(format!("SHARES:        {}", group.shares));
            }
        }),
    }
}
