//! The commands that show licences, and what they have in common.

pub(super) mod blinfo;
pub(super) mod blstat;
pub(super) mod blusers;
pub(super) mod fields;
pub(super) mod setup;

use std::cmp::Reverse;

use muster_messages::view_reply::Body;
use muster_messages::{
    LicenceQuery, LicenceServerView, TokenAccountView, TokenPoolView, TokenUseView, view_request,
};

pub(super) use self::blinfo::BLINFO;
pub(super) use self::blstat::BLSTAT;
pub(super) use self::blusers::BLUSERS;
pub(super) use self::setup::{BLHOSTS, BLPARAMS};
use super::names_after;
use crate::commands::client::{Client, ClientError};
use crate::commands::options::{OptionSpec, Options, honoured};
use crate::commands::report::{Failure, Report};

const FEATURES: OptionSpec = honoured("t", "features", "Only these features");
const GROUPS: OptionSpec = honoured("g", "groups", "Only the features of these feature groups");

const NO_FEATURE: &str = "No licence feature found";

/// How `-o` sorts the features.
#[derive(Clone, Copy)]
pub(super) enum Order {
    Name,
    Total,
    Free,
}

impl Order {
    pub(super) fn read(options: &Options) -> Result<Option<Self>, Failure> {
        match options.text("o")?.as_deref() {
            None => Ok(None),
            Some("alpha") => Ok(Some(Self::Name)),
            Some("total") => Ok(Some(Self::Total)),
            Some("avail") => Ok(Some(Self::Free)),
            Some(other) => Err(Failure::refused(other, "Bad argument for option -o")),
        }
    }

    /// The pools of a feature stay together, in the order in which jobs try them.
    pub(super) fn sort(order: Option<Self>, pools: Vec<TokenPoolView>) -> Vec<TokenPoolView> {
        let mut features: Vec<Vec<TokenPoolView>> = Vec::new();
        for pool in pools {
            match features.iter_mut().rfind(|feature| feature[0].feature == pool.feature) {
                Some(feature) => feature.push(pool),
                None => features.push(vec![pool]),
            }
        }
        let most = |count: fn(&TokenPoolView) -> u32| {
            move |pools: &Vec<_>| Reverse(pools.iter().map(count).map(u64::from).sum::<u64>())
        };
        match order {
            None => {}
            Some(Self::Name) => {
                features.sort_by(|one, other| one[0].feature.cmp(&other[0].feature))
            }
            Some(Self::Total) => features.sort_by_key(most(|pool| pool.for_jobs)),
            Some(Self::Free) => features.sort_by_key(most(|pool| used(pool.total).free)),
        }
        features.concat()
    }
}

/// What `-t` and `-g` pick.
fn by_feature(options: &Options) -> Result<LicenceQuery, Failure> {
    let (features, feature_groups) = (names_after("t", options)?, names_after("g", options)?);
    Ok(LicenceQuery { features, feature_groups, ..LicenceQuery::default() })
}

fn ask_pools(
    client: &Client,
    query: LicenceQuery,
    report: &mut Report,
) -> Result<Vec<TokenPoolView>, ClientError> {
    super::ask(client, view_request::Body::TokenPools(query), report, |body| match body {
        Body::TokenPools(list) => Some(list.pools),
        _ => None,
    })
}

/// Refuses two of `forms` together.
fn check_one_form(options: &Options, forms: &[&str]) -> Result<(), Failure> {
    let check = |(position, form)| super::check_apart(options, form, &forms[position + 1..]);
    forms.iter().copied().enumerate().try_for_each(check)
}

fn used(total: Option<TokenUseView>) -> TokenUseView {
    total.unwrap_or_default()
}

/// What is checked out or promised.
fn held(total: Option<TokenUseView>) -> u32 {
    used(total).checked_out.saturating_add(used(total).promised)
}

/// The accounts that jobs are charged to.
fn leaves(pool: &TokenPoolView) -> impl Iterator<Item = &TokenAccountView> {
    pool.accounts.iter().filter(|account| !account.is_group)
}

/// The members of each group, and first those at the top. None is empty.
fn families(pool: &TokenPoolView) -> Vec<Vec<&TokenAccountView>> {
    let mut families: Vec<Vec<&TokenAccountView>> = Vec::new();
    for account in &pool.accounts {
        match families.iter_mut().rfind(|family| family[0].groups == account.groups) {
            Some(family) => family.push(account),
            None => families.push(vec![account]),
        }
    }
    families
}

fn mode(pool: &TokenPoolView) -> &'static str {
    if pool.has_accounts { "Project" } else { "Cluster" }
}

fn percent(share: f64) -> String {
    format!("{:.1}", share * 100.0)
}

/// Each of `cells`, filled to its width and followed by at least a blank. Nothing is cut.
fn row<const COUNT: usize>(widths: [usize; COUNT], cells: [&dyn ToString; COUNT]) -> String {
    let fill = |(width, cell): (usize, &dyn ToString)| format!("{:width$} ", cell.to_string());
    widths.into_iter().zip(cells).map(fill).collect::<String>().trim_end().into()
}

/// Why the figures of `server` are not to be trusted, if they are not.
fn doubt(server: &LicenceServerView) -> Option<String> {
    let name = if server.address.is_empty() { &server.domain } else { &server.address };
    match (server.age_seconds, &server.trouble) {
        (Some(_), None) => None,
        (Some(age), Some(cause)) => {
            Some(format!("STALE: {name}: the figures are {age} second(s) old: {cause}"))
        }
        (None, Some(cause)) => Some(format!("UNKNOWN: {name}: no poll has succeeded: {cause}")),
        (None, None) => Some(format!("UNKNOWN: {name}: the first poll has not ended")),
    }
}

/// For the tables that have no room for it.
fn note_doubts(report: &mut Report, pools: &[TokenPoolView]) {
    for pool in pools {
        let doubts = pool.servers.iter().filter_map(doubt);
        doubts.for_each(|doubt| report.note(format!("{}: {doubt}", pool.feature)));
    }
}
