//! Each pool, with its servers.

use muster_ledger::Health;
use muster_messages::view_reply::Body;
use muster_messages::{
    LicenceQuery, LicenceServerView, TokenAccountView, TokenPoolList, TokenPoolView,
};
use muster_model::{ClusterConfig, Elapsed, Fraction, Ownership, Stamp, TokenPool, Tokens};
use muster_scheduler::PoolSurvey;
use muster_state::State;

use super::{Filter, accounts, is_among};
use crate::reservations;
use crate::views::parts::texts;
use crate::views::{Answer, Viewer};

impl Viewer<'_> {
    pub(in crate::views) fn token_pools(&mut self, query: &LicenceQuery) -> Answer {
        let (state, config, now) = (self.state, self.config, self.now);
        let (mut filter, pools) =
            (Filter::new(query, &config.licences)?, self.survey.token_pools());
        let accounts = pools.iter().flat_map(|pool| &pool.accounts).map(|it| &it.account.name);
        let projects = accounts.chain(config.licences.projects.iter().map(|it| &it.name));
        filter.check(&query.projects, projects.map(|name| name.as_str()), "licence project");

        let is_picked = |account: &TokenAccountView| {
            account.groups.iter().chain([&account.name]).any(|it| is_among(&filter.projects, it))
        };
        let mut views = Vec::new();
        for pool in pools.iter().filter(|pool| filter.has_pool(pool.terms)) {
            let booked = booked(state, config, pool.terms, now).0;
            let mut view = TokenPoolView { booked, ..view(pool, config, now.elapsed) };
            view.accounts.retain(is_picked);
            if filter.projects.is_none() || !view.accounts.is_empty() {
                views.push(view);
            }
        }
        filter.answer(views, |pools| Body::TokenPools(TokenPoolList { pools }))
    }
}

fn view(pool: &PoolSurvey, config: &ClusterConfig, now: Elapsed) -> TokenPoolView {
    let PoolSurvey { terms, supply, total, .. } = *pool;
    let free = supply.tokens - total.checked_out - total.promised;
    let share = |Fraction(part, whole)| f64::from(part) / f64::from(whole);
    TokenPoolView {
        feature: terms.feature.to_string(),
        domains: texts(&terms.domains),
        cluster: config.name.to_string(),
        issued: supply.issued.0,
        outside: supply.outside.0,
        for_jobs: terms.portion.workload.of(supply.issued).0,
        workload_share: share(terms.portion.workload),
        for_cluster: terms.portion.of(supply.issued).0,
        cluster_share: share(terms.portion.cluster),
        supply: supply.tokens.0,
        total: Some(accounts::use_view(total, free)),
        booked: 0,
        elsewhere: supply.elsewhere.0,
        has_accounts: !terms.accounts.is_empty(),
        accounts: accounts::views(pool, free),
        owns_percent: terms.ownership != Ownership::Tokens,
        servers: pool.servers.iter().map(|health| server(health, now)).collect(),
    }
}

fn server(health: &Health, now: Elapsed) -> LicenceServerView {
    LicenceServerView {
        domain: health.server.domain.to_string(),
        address: health.server.address.clone(),
        issued: health.issued.0,
        in_use: health.in_use.0,
        age_seconds: health.as_of.map(|as_of| now.since(as_of).as_secs()),
        trouble: health.trouble.map(Into::into),
    }
}

/// Reservations draw on the first pool of a feature.
fn booked(state: &State, config: &ClusterConfig, pool: &TokenPool, now: Stamp) -> Tokens {
    let is_first = config.licences.pools_of(&pool.feature).next().is_some_and(|it| it.1 == pool);
    let active = reservations::current(state, now.wall)
        .filter(|it| is_first && it.schedule.active_until(now.wall, config.zone).is_some());
    active.filter_map(|it| it.tokens.get(&pool.feature).copied()).sum()
}
