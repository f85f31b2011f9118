//! `blinfo`: shows how licences are configured.

use muster_messages::{TokenAccountView, TokenPoolView};

use super::{FEATURES, GROUPS, NO_FEATURE, Order, leaves, mode, percent, row, setup};
use crate::commands::Command;
use crate::commands::options::{Operands, OptionSpec, Options, Syntax, honoured, refused};
use crate::commands::report::{Failure, Report};
use crate::commands::site::Site;
use crate::commands::views::check_apart;
use crate::commands::views::style::or_dash;

pub const BLINFO: Command = Command {
    name: "blinfo",
    summary: "Shows how each licence feature is divided, or the projects, domains or settings.",
    syntax: Syntax { options: OPTIONS, operands: Operands::None },
    after_refusal: "",
    run,
};

const OPTIONS: &[OptionSpec] = &[
    FEATURES,
    GROUPS,
    honoured("o", "alpha|total|avail", "Sort by name, by all tokens or by free ones"),
    honoured("a", "", "Also what is never lent, and what is left to others than jobs"),
    honoured("G", "", "The project groups"),
    honoured("Lp", "", "The projects"),
    honoured("D", "", "The service domains and their servers"),
    honoured("p", "", "The settings, as blparams lists them"),
    refused("A", "", "How each project's tokens are split between clusters"),
    refused("C", "", "Which clusters each feature is local to"),
    refused("P", "", "The priorities of projects, which -Lp and -G show"),
];

const HEADER: &str = "FEATURE      MODE       SERVICE_DOMAIN  TOTAL  DISTRIBUTION";

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    super::check_one_form(&options, &["a", "G", "Lp", "D", "p"])?;
    if let Some((form, _)) = options.last_of(&["Lp", "D", "p"]) {
        check_apart(&options, form, &["t", "g", "o"])?;
        return match form {
            "Lp" => setup::run(site, setup::add_projects, "No licence project found"),
            "D" => setup::run(site, setup::add_domains, "No service domain found"),
            _ => (setup::BLPARAMS.run)(options, site),
        };
    }
    let (order, mut report) = (Order::read(&options)?, Report::default());
    let pools = super::ask_pools(&site.client()?, super::by_feature(&options)?, &mut report)?;
    show(&mut report, &Order::sort(order, pools), &options);
    Ok(report.or_notice(if options.has("G") { "No project group found" } else { NO_FEATURE }))
}

pub fn show(report: &mut Report, pools: &[TokenPoolView], options: &Options) {
    if options.has("G") {
        let has_groups = |pool: &&TokenPoolView| pool.accounts.iter().any(|it| it.is_group);
        report.each(&pools.iter().filter(has_groups).collect::<Vec<_>>(), &[""], add_groups);
    } else {
        let rows = pools.iter().flat_map(|pool| rows(pool, options.has("a")));
        report.table(options, HEADER, rows);
        super::note_doubts(report, pools);
    }
}

fn rows(pool: &TokenPoolView, is_long: bool) -> Vec<String> {
    let (domains, distribution) = (pool.domains.join(","), distribution(pool));
    let first =
        [&pool.feature, &mode(pool) as &dyn ToString, &domains, &pool.issued, &distribution];
    let further = extras(pool).into_iter().filter(|_| is_long).map(|it| format!("{:47}{it}", ""));
    [row([12, 10, 15, 6, 0], first)].into_iter().chain(further).collect()
}

fn distribution(pool: &TokenPoolView) -> String {
    let part = |account: &TokenAccountView| {
        let owned = owned(pool, account).map(|it| format!(" / {it}")).unwrap_or_default();
        format!("[{}, {}%{owned}]", account.name, percent(account.pool_share))
    };
    match pool.has_accounts {
        true => leaves(pool).map(part).collect::<Vec<_>>().join(" "),
        false => format!("[{}, {}%]", pool.cluster, percent(pool.cluster_share)),
    }
}

fn extras(pool: &TokenPoolView) -> Vec<String> {
    let kept = leaves(pool).filter(|account| account.non_shared > 0);
    let kept: Vec<_> = kept.map(|it| format!("[{}, {}]", it.name, it.non_shared)).collect();
    let mut lines = Vec::new();
    if !kept.is_empty() {
        lines.extend(["NON_SHARED_DISTRIBUTION".into(), kept.join(" ")]);
    }
    if pool.workload_share < 1.0 {
        let [jobs, others] = [pool.workload_share, 1.0 - pool.workload_share].map(percent);
        lines.extend(["WORKLOAD_DISTRIBUTION".into(), format!("[LSF {jobs}%, NON_LSF {others}%]")]);
    }
    lines
}

fn owned(pool: &TokenPoolView, account: &TokenAccountView) -> Option<String> {
    let unit = if pool.owns_percent { "%" } else { "" };
    (account.owned_setting > 0).then(|| format!("{}{unit}", account.owned_setting))
}

/// In the shape of the `ProjectGroup` section. The top of a tree may have no name left.
fn add_groups(report: &mut Report, pool: &&TokenPoolView) {
    report.line(format!("FEATURE: {}", pool.feature));
    report.line("GROUP                    SHARES     OWNERSHIP  LIMITS     NON_SHARED PRIORITY");
    for family in super::families(pool) {
        let list = |cell: &dyn Fn(&TokenAccountView) -> String| {
            format!("({})", family.iter().map(|it| cell(it)).collect::<Vec<_>>().join(" "))
        };
        let name = family[0].groups.last().map_or("/", String::as_str);
        report.line(row(
            [24, 10, 10, 10, 10, 0],
            [
                &format!("({name} {})", list(&|it| it.name.clone())),
                &list(&|it| it.shares.to_string()),
                &list(&|it| or_dash(owned(pool, it))),
                &list(&|it| or_dash(it.limit)),
                &list(&|it| or_dash(Some(it.non_shared).filter(|tokens| *tokens > 0))),
                &list(&|it| it.priority.to_string()),
            ],
        ));
    }
}
