//! `bhpart`: shows the host partitions. Its tree of shares is also that of `bqueues -l`.

use std::collections::BTreeMap;

use muster_messages::view_reply::Body;
use muster_messages::{AccountView, PartitionQuery, PartitionView, view_request};

use crate::commands::Command;
use crate::commands::options::{Operands, OptionSpec, Options, Syntax, honoured};
use crate::commands::report::{Failure, Report};
use crate::commands::site::Site;

pub(super) const COMMAND: Command = Command {
    name: "bhpart",
    summary: "Shows the host partitions, and the priority of those who share them.",
    syntax: Syntax { options: OPTIONS, operands: Operands::Anywhere("[partition]...") },
    after_refusal: "",
    run,
};

const OPTIONS: &[OptionSpec] = &[honoured("r", "", "Also show how each group divides its share")];

const HEADER: &str =
    " USER/GROUP   SHARES  PRIORITY  STARTED  RESERVED  CPU_TIME  RUN_TIME   ADJUST";

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    let query =
        PartitionQuery { names: super::names(&options)?, with_whole_tree: options.has("r") };
    let (query, mut report) = (view_request::Body::Partitions(query), Report::default());
    let partitions = super::ask(&site.client()?, query, &mut report, |body| match body {
        Body::Partitions(list) => Some(list.partitions),
        _ => None,
    })?;
    show(&mut report, &partitions);
    Ok(report.or_notice("No host partition is defined"))
}

pub(super) fn show(report: &mut Report, partitions: &[PartitionView]) {
    report.each(partitions, &[""], |report, partition| {
        report.setting("HOST_PARTITION_NAME", &partition.name);
        report.setting("HOSTS", &partition.hosts);
        add_accounts(report, &partition.name, &partition.accounts);
    });
}

/// A table for each set of siblings, after a blank line.
pub(super) fn add_accounts(report: &mut Report, owner: &str, accounts: &[AccountView]) {
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for account in accounts {
        if let Some((name, above)) = account.path.split_last() {
            families.entry(above).or_default().push(row(name, account));
        }
    }
    for (above, rows) in families {
        let path: String = above.iter().map(|name| format!("{name}/")).collect();
        report.line("");
        report.line(format!("SHARE_INFO_FOR: {owner}/{path}"));
        report.line(HEADER);
        rows.iter().for_each(|row| report.line(row));
    }
}

/// `ADJUST` is the term of a plug-in, and Muster has none.
fn row(name: &str, account: &AccountView) -> String {
    let AccountView { shares, priority, started_slots, earmarked_slots, .. } = account;
    let times = format!("{:11.1} {:8.0}", account.cpu_seconds, account.run_seconds);
    format!(
        "{name:11} {shares:5} {priority:11.3} {started_slots:6} {earmarked_slots:8} {times}       0.000"
    )
}
