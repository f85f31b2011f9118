//! The columns of `blstat -f`.

use muster_messages::{TokenAccountView, TokenPoolView, TokenUseView};

use super::{held, leaves, mode, percent, used};
use crate::commands::format::field;
use crate::commands::options::Options;
use crate::commands::report::Report;
use crate::commands::views::chosen::{Cell, Chosen, Fields, maybe, text};
use crate::commands::views::style::Style;

/// A pool, whose own accounts are left out, and perhaps one of them.
pub struct Row {
    pool: TokenPoolView,
    account: Option<TokenAccountView>,
}

/// What the name of each field of an account begins with.
const OF_ACCOUNT: &str = "proj_";

pub const FIELDS: Fields<Row> = Fields {
    command: "blstat",
    noun: "FEATURES",
    fields: &[
        field("feat_name", 18, |row| text(&row.pool.feature)),
        field("feat_mode", 9, |row| text(mode(&row.pool))),
        field("service_domain", 16, |row| text(row.pool.domains.join(","))),
        field("cluster_name", 15, |row| text(&row.pool.cluster)),
        field("total_tokens", 12, |row| text(row.pool.issued)),
        field("total_alloc", 11, |row| text(row.pool.supply)),
        field("total_use", 9, |row| text(held(row.pool.total))),
        field("total_inuse", 11, |row| text(used(row.pool.total).checked_out)),
        field("total_reserve", 13, |row| text(used(row.pool.total).promised)),
        field("total_over", 10, |row| text(used(row.pool.total).undeclared)),
        field("total_free", 10, |row| text(used(row.pool.total).free)),
        field("total_demand", 12, |row| text(used(row.pool.total).wanted)),
        field("total_booked", 12, |row| text(row.pool.booked)),
        field("others", 6, |row| text(row.pool.outside)),
        field("poll_age", 8, |row| {
            maybe(row.pool.servers.iter().filter_map(|server| server.age_seconds).max())
        }),
        field("proj_name", 23, |row| maybe(row.account.as_ref().map(|it| &it.name))),
        field("proj_share", 10, |row| {
            maybe(row.account.as_ref().map(|it| percent(it.pool_share) + "%"))
        }),
        field("proj_own", 8, |row| maybe(row.account.as_ref().map(|it| it.owned))),
        field("proj_inuse", 10, |row| row.count(|it| it.checked_out)),
        field("proj_reserve", 12, |row| row.count(|it| it.promised)),
        field("proj_over", 9, |row| row.count(|it| it.undeclared)),
        field("proj_free", 9, |row| row.count(|it| it.free)),
        field("proj_demand", 11, |row| row.count(|it| it.wanted)),
    ],
};

impl Row {
    fn count(&self, figure: fn(TokenUseView) -> u32) -> Cell {
        maybe(self.account.as_ref().map(|account| figure(used(account.total))))
    }
}

/// A row for each account if any of the columns is an account's, and else for each pool.
pub fn show(report: &mut Report, chosen: &Chosen<Row>, pools: &[TokenPoolView], options: &Options) {
    let is_by_account = chosen.names().any(|name| name.starts_with(OF_ACCOUNT));
    let mut rows = Vec::new();
    for whole in pools {
        let pool = TokenPoolView { accounts: Vec::new(), ..whole.clone() };
        if is_by_account && pool.has_accounts {
            let accounts = leaves(whole).cloned().map(Some);
            rows.extend(accounts.map(|account| Row { pool: pool.clone(), account }));
        } else {
            rows.push(Row { pool, account: None });
        }
    }
    chosen.show(report, &rows, options, &Style::new(None));
    super::note_doubts(report, pools);
}
