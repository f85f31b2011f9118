//! Who has licences checked out, and which jobs have tokens.

use std::collections::{BTreeMap, BTreeSet};

use muster_messages::token_job_view::Holding;
use muster_messages::view_reply::Body;
use muster_messages::{CheckoutList, CheckoutView, LicenceQuery, TokenJobList, TokenJobView};
use muster_model::{ClusterConfig, DomainName, ElementId, Tokens};
use muster_scheduler::{PoolSurvey, TokenHolder};
use muster_state::State;

use super::{Filter, is_among};
use crate::views::{Answer, Viewer};

/// What one user has of one pool on one host.
#[derive(Default)]
struct Tally<'a> {
    tokens: Tokens,
    outside: Tokens,
    jobs: BTreeSet<ElementId>,
    displays: BTreeSet<&'a str>,
    pids: BTreeSet<u32>,
}

/// By domain, user and host.
type Tallies<'a> = BTreeMap<(&'a DomainName, &'a str, &'a str), Tally<'a>>;

impl Viewer<'_> {
    pub(in crate::views) fn checkouts(&mut self, query: &LicenceQuery) -> Answer {
        let (state, filter) = (self.state, Filter::new(query, &self.config.licences)?);
        let mut views = Vec::new();
        for pool in self.survey.token_pools().iter().filter(|pool| filter.has_pool(pool.terms)) {
            let tallies = if pool.terms.is_served() { seen(pool) } else { counted(pool, state) };
            let picked = tallies.iter().filter(|((_, user, host), _)| filter.has_place(user, host));
            views.extend(picked.map(|((domain, user, host), tally)| CheckoutView {
                feature: pool.terms.feature.to_string(),
                domain: domain.to_string(),
                user: user.to_string(),
                host: host.to_string(),
                tokens: tally.tokens.0,
                jobs: tally.jobs.len() as u32,
                outside: tally.outside.0,
                displays: tally.displays.iter().map(ToString::to_string).collect(),
                pids: tally.pids.iter().copied().collect(),
            }));
        }
        filter.answer(views, |checkouts| Body::Checkouts(CheckoutList { checkouts }))
    }

    pub(in crate::views) fn token_jobs(&mut self, query: &LicenceQuery) -> Answer {
        let (state, config) = (self.state, self.config);
        let filter = Filter::new(query, &config.licences)?;
        let mut holdings = BTreeMap::<_, Vec<_>>::new();
        for pool in self.survey.token_pools().iter().filter(|pool| filter.has_pool(pool.terms)) {
            for holder in &pool.holders {
                holdings.entry(holder.element).or_default().push(holding(pool, holder));
            }
        }
        let is_picked = |job: &TokenJobView| {
            let accounts = job.holdings.iter().filter_map(|holding| holding.account.as_deref());
            let mut projects = accounts.chain([job.project.as_deref().unwrap_or("default")]);
            filter.has_place(&job.user, &job.host)
                && projects.any(|project| is_among(&filter.projects, project))
        };
        let jobs = holdings.into_iter().filter_map(|(id, held)| job(state, config, id, held));
        let jobs = jobs.filter(is_picked).collect();
        filter.answer(jobs, |jobs| Body::TokenJobs(TokenJobList { jobs }))
    }
}

/// As the last good polls showed it.
fn seen<'a>(pool: &'a PoolSurvey) -> Tallies<'a> {
    let mut tallies = Tallies::new();
    for health in &pool.servers {
        for sighting in health.sightings {
            let checkout = &sighting.checkout;
            let place = (&health.server.domain, checkout.user.as_str(), checkout.host.as_str());
            let tally = tallies.entry(place).or_default();
            tally.tokens += checkout.tokens;
            tally.displays.extend(Some(checkout.display.as_str()).filter(|it| !it.is_empty()));
            tally.pids.extend(checkout.pid);
            match sighting.holder {
                Some((element, _)) => _ = tally.jobs.insert(element),
                None => tally.outside += checkout.tokens,
            }
        }
    }
    tallies
}

/// A plain count has no checkouts, so each job stands for one on its first host.
fn counted<'a>(pool: &'a PoolSurvey, state: &'a State) -> Tallies<'a> {
    let (mut tallies, jobs) = (Tallies::new(), state.jobs());
    for holder in pool.holders.iter().filter(|holder| holder.used.checked_out > Tokens::ZERO) {
        if let Some((job, attempt)) = jobs.get(holder.element.job).zip(jobs.attempt(holder.element))
        {
            let place =
                (&pool.terms.domains[0], job.spec.user.as_str(), attempt.first_host().as_str());
            let tally = tallies.entry(place).or_default();
            tally.tokens += holder.used.checked_out;
            tally.jobs.insert(holder.element);
        }
    }
    tallies
}

fn holding(pool: &PoolSurvey, holder: &TokenHolder) -> Holding {
    Holding {
        feature: pool.terms.feature.to_string(),
        domain: pool.terms.domains[0].to_string(),
        declared: holder.declared.0,
        checked_out: holder.used.checked_out.0,
        account: holder.account.map(ToString::to_string),
    }
}

fn job(
    state: &State,
    config: &ClusterConfig,
    element: ElementId,
    holdings: Vec<Holding>,
) -> Option<TokenJobView> {
    let (spec, attempt) = (&state.jobs().get(element.job)?.spec, state.jobs().attempt(element)?);
    Some(TokenJobView {
        job: element.job.0,
        index: element.index.0,
        user: spec.user.to_string(),
        host: attempt.first_host().to_string(),
        project: spec.extras().licence_project.as_ref().map(ToString::to_string),
        cluster: config.name.to_string(),
        started: attempt.started.wall.0,
        holdings,
    })
}
