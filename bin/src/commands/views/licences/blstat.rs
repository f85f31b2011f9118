//! `blstat`: shows who has, and who wants, the tokens of each feature.

use muster_messages::{
    LicenceQuery, LicenceServerView, TokenAccountView, TokenPoolView, TokenUseView,
};

use super::{FEATURES, GROUPS, NO_FEATURE, Order, doubt, fields, held, leaves, percent, row, used};
use crate::commands::Command;
use crate::commands::options::{Operands, OptionSpec, Options, Syntax, honoured, refused};
use crate::commands::report::{Failure, Report};
use crate::commands::site::Site;
use crate::commands::views::names_after;

pub const BLSTAT: Command = Command {
    name: "blstat",
    summary: "Shows how the tokens of each licence feature are used, promised, free and wanted.",
    syntax: Syntax { options: OPTIONS, operands: Operands::None },
    after_refusal: "",
    run,
};

const OPTIONS: &[OptionSpec] = &[
    FEATURES,
    GROUPS,
    honoured("D", "domains", "Only these service domains"),
    honoured("Lp", "projects", "Only these licence projects"),
    honoured("o", "alpha|total|avail", "Sort by name, by all tokens or by free ones"),
    honoured("G", "", "A table for each project group"),
    honoured("c", "features", "These features, by project and cluster"),
    honoured("S", "", "What each licence server has in use"),
    honoured("s", "", "Use by jobs, beside use by others"),
    honoured(
        "f",
        "format",
        "Choose the columns: \"field[:[-][width]] ... [delimiter='c']\", or all",
    ),
    honoured("noheader", "", "Leave out the titles of -f"),
    refused("a", "", "Each project's use over time"),
    refused("P", "", "Use in percent"),
    refused("slots", "", "The slots of the jobs that have tokens"),
    refused("alloc", "", "What is allocated"),
    refused("cname", "", "The names of clusters"),
];

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    super::check_one_form(&options, &["f", "G", "c", "S", "s"])?;
    if options.has("noheader") && !options.has("f") {
        return Err(Failure::Usage("-noheader needs -f".into()));
    }
    let chosen = options.text("f")?.map(|format| fields::FIELDS.parse(&format)).transpose()?;
    let (order, mut report) = (Order::read(&options)?, Report::default());
    let pools = super::ask_pools(&site.client()?, query(&options)?, &mut report)?;
    let pools = Order::sort(order, pools);
    match chosen {
        Some(chosen) => fields::show(&mut report, &chosen, &pools, &options),
        None => show(&mut report, &pools, &options),
    }
    Ok(report.or_notice(NO_FEATURE))
}

fn query(options: &Options) -> Result<LicenceQuery, Failure> {
    let mut query = super::by_feature(options)?;
    query.features.extend(names_after("c", options)?);
    let (domains, projects) = (names_after("D", options)?, names_after("Lp", options)?);
    Ok(LicenceQuery { domains, projects, ..query })
}

pub fn show(report: &mut Report, pools: &[TokenPoolView], options: &Options) {
    let features: Vec<_> = pools.chunk_by(|one, next| one.feature == next.feature).collect();
    report.each(&features, &[""], |report, pools| {
        report.line(format!("FEATURE: {}", pools[0].feature));
        for pool in *pools {
            match options.last_of(&["S", "s"]) {
                Some(("S", _)) => add_servers(report, pool),
                Some(_) => add_workloads(report, pool),
                None => add_pool(report, pool, options),
            }
            pool.servers.iter().filter_map(doubt).for_each(|it| report.line(format!(" {it}")));
        }
    });
}

fn add_pool(report: &mut Report, pool: &TokenPoolView, options: &Options) {
    let total = used(pool.total);
    report.line(format!(" SERVICE_DOMAIN: {}", pool.domains.join(" ")));
    if !pool.has_accounts {
        add_cluster(report, pool);
    } else {
        report.line(format!(
            " TOTAL_INUSE: {:<4} TOTAL_RESERVE: {:<4} TOTAL_FREE: {:<4} OTHERS: {}",
            total.checked_out, total.promised, total.free, pool.outside
        ));
        match options.last_of(&["G", "c"]) {
            Some(("G", _)) => add_groups(report, pool),
            Some(_) => add_by_cluster(report, pool),
            None => add_accounts(report, "PROJECT", leaves(pool).map(|it| (it, it.pool_share))),
        }
        add_excess(report, pool);
    }
    if pool.elsewhere > 0 {
        report.line(format!(" OTHER_CLUSTERS: {}", pool.elsewhere));
    }
    if pool.booked > 0 {
        report.line(format!(" BOOKED: {}", pool.booked));
    }
}

fn add_accounts<'a>(
    report: &mut Report,
    title: &str,
    accounts: impl Iterator<Item = (&'a TokenAccountView, f64)>,
) {
    report.line(format!("  {title:23} SHARE   OWN  INUSE RESERVE FREE   DEMAND"));
    for (account, share) in accounts {
        let TokenUseView { checked_out, promised, free, wanted, .. } = used(account.total);
        let share = format!("{} %", percent(share));
        report.line(row(
            [1, 23, 7, 4, 5, 7, 6, 0],
            [&"", &account.name, &share, &account.owned, &checked_out, &promised, &free, &wanted],
        ));
    }
}

fn add_groups(report: &mut Report, pool: &TokenPoolView) {
    for family in super::families(pool) {
        // With `PROJECT_GROUP_PATH` a group's name is its whole path already.
        let steps = family[0].groups.iter().filter_map(|group| group.rsplit('/').next());
        report.line(format!(" SHARE_INFO_FOR: /{}", steps.collect::<Vec<_>>().join("/")));
        add_accounts(report, "PROJECT/GROUP", family.into_iter().map(|it| (it, it.group_share)));
    }
}

fn add_by_cluster(report: &mut Report, pool: &TokenPoolView) {
    report.line("  PROJECT                 CLUSTER         INUSE RESERVE OVER FREE   DEMAND");
    for account in leaves(pool) {
        let TokenUseView { checked_out, promised, undeclared, wanted, free } = used(account.total);
        report.line(row(
            [1, 23, 15, 5, 7, 4, 6, 0],
            [
                &"",
                &account.name,
                &pool.cluster,
                &checked_out,
                &promised,
                &undeclared,
                &free,
                &wanted,
            ],
        ));
    }
}

/// LSF's columns for projects have no room for it.
fn add_excess(report: &mut Report, pool: &TokenPoolView) {
    let over = |account: &TokenAccountView| {
        let tokens = used(account.total).undeclared;
        (tokens > 0).then(|| format!(" [{}, {tokens}]", account.name))
    };
    if let total @ 1.. = used(pool.total).undeclared {
        report.line(format!(" OVER: {total}{}", leaves(pool).filter_map(over).collect::<String>()));
    }
}

/// `PEAK` and `BUFFER` belong to an allocation that follows use, and Muster has none.
fn add_cluster(report: &mut Report, pool: &TokenPoolView) {
    let TokenPoolView { cluster, issued, supply, for_cluster, outside, .. } = pool;
    let TokenUseView { checked_out, promised, undeclared, wanted, free } = used(pool.total);
    report.line(format!(
        " TOTAL_TOKENS: {issued:<4} TOTAL_ALLOC: {supply:<4} TOTAL_USE: {:<4} OTHERS: {outside}",
        held(pool.total)
    ));
    report
        .line("  CLUSTER         SHARE   ALLOC TARGET INUSE RESERVE OVER PEAK BUFFER FREE DEMAND");
    let share = format!("{} %", percent(pool.cluster_share));
    let terms = row([1, 15, 7, 5, 0], [&"", cluster, &share, supply, for_cluster]);
    report.line(row(
        [38, 5, 7, 4, 4, 6, 4, 0],
        [&terms, &checked_out, &promised, &undeclared, &"-", &"-", &free, &wanted],
    ));
}

fn add_servers(report: &mut Report, pool: &TokenPoolView) {
    let line =
        |name: &str, [in_use, free]: [u64; 2]| row([1, 31, 6, 0], [&"", &name, &in_use, &free]);
    let counts = |server: &LicenceServerView| {
        [server.in_use, server.issued.saturating_sub(server.in_use)].map(u64::from)
    };
    for domain in &pool.domains {
        report.line(format!(" SERVICE_DOMAIN: {domain}"));
        report.line("  SERVERS                         INUSE  FREE");
        let servers = || pool.servers.iter().filter(|server| server.domain == *domain);
        for server in servers() {
            let name = if server.address.is_empty() { "-" } else { &server.address };
            report.line(line(name, counts(server)));
        }
        let total = match pool.servers.is_empty() {
            true => [held(pool.total), used(pool.total).free].map(u64::from),
            false => [0, 1].map(|column| servers().map(|server| counts(server)[column]).sum()),
        };
        report.line(line("TOTAL", total));
    }
}

fn add_workloads(report: &mut Report, pool: &TokenPoolView) {
    let TokenPoolView { issued, for_jobs, outside, .. } = *pool;
    let (held, free) = (held(pool.total), used(pool.total).free);
    let for_others = issued.saturating_sub(for_jobs);
    let left = for_others.saturating_sub(outside);
    let is_violated = held > for_jobs || (pool.workload_share < 1.0 && outside > for_others);
    let mark = if is_violated { '*' } else { ' ' };
    report.line(format!("SERVICE_DOMAIN: {} TOTAL_LICENSE: {issued}", pool.domains.join(" ")));
    report.line("LSF_USE LSF_DESERVE LSF_FREE   NON_LSF_USE NON_LSF_DESERVE  NON_LSF_FREE");
    report.line(format!(
        "{mark} {held:4} {for_jobs:8} {free:10} {outside:10} {for_others:11} {left:17}"
    ));
}
