//! Pools of licence tokens that clusters share. The first that the file lists keeps each pool, and
//! lends to the others by what they hold and want.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_ledger::{Party, Portion, Quota, Sharing};
use muster_messages::{LoanTerms, TokenCount, TokenNeed, token_need};
use muster_model::{
    ClusterName, Elapsed, Fraction, Holding, HostName, ProjectName, TokenPool, Tokens,
};
use muster_multicluster::Loan;
use muster_scheduler::PoolSurvey;

use crate::leader::Leading;

/// Working out what is wanted looks at every job that is ready, so it is done no more often.
const INTERVAL: Duration = Duration::from_millis(50);

/// The most accounts in one need, and the most places that are remembered for one pool.
const MOST_ACCOUNTS: usize = 100_000;
const MOST_PLACES: usize = 1_000_000;

/// What the keeper of one pool has worked out.
pub(super) struct Keeping {
    sharing: Sharing,
    /// In the order of the pool's clusters, so this cluster's own come first.
    parties: Vec<Party>,
    portions: Vec<Portion>,
    divided: Elapsed,
    /// The users and hosts of the peers' jobs, whose checkouts are the peers' to count.
    places: BTreeSet<(String, HostName)>,
}

pub(super) enum Role<'a> {
    Alone,
    Keeper,
    Borrower(&'a ClusterName),
}

pub(super) type Loans = Vec<(ClusterName, Holding, Loan)>;

impl<'a> Leading<'a> {
    pub(super) fn reset_lending(&mut self) {
        self.leader.peers.keepings.clear();
        self.leader.peers.outdate_quotas();
    }

    /// It must come before any plan, since it is what keeps lent tokens from being promised here.
    pub(in crate::leader) fn update_quotas(&mut self) {
        let Some(config) = self.state.config().filter(|_| !self.leader.peers.are_quotas_current)
        else {
            return;
        };
        self.leader.peers.are_quotas_current = true;
        for (position, pool) in config.licences.pools.iter().enumerate() {
            let quota = match self.role(pool) {
                Role::Alone => self.loners_quota(pool),
                Role::Keeper => Some(self.keepers_quota(pool)),
                Role::Borrower(keeper) => Some(self.borrowers_quota(pool, keeper)),
            };
            self.leader.scheduler.observe_quota(&config.licences, position, quota);
        }
    }

    /// Only between passes: what is held must be all that has been decided under the present loans.
    pub(super) fn share_tokens(&mut self) -> Loans {
        let (pools, now) = (&self.config().licences.pools, self.now.elapsed);
        if now < self.leader.peers.next_sharing {
            return Vec::new();
        }
        self.leader.peers.next_sharing = now + INTERVAL;
        let (state, mut loans) = (self.state, self.wind_up_old_loans());
        if pools.iter().all(|it| matches!(self.role(it), Role::Alone)) {
            return loans;
        }
        let mut survey = self.survey();
        let needs: Vec<_> = survey.token_pools().iter().map(|pool| need(pool, state)).collect();
        for (pool, need) in pools.iter().zip(needs) {
            match self.role(pool) {
                Role::Alone => {}
                Role::Keeper => self.lend(pool, &need, &mut loans),
                Role::Borrower(keeper) => self.ask_for_tokens(pool, keeper, need),
            }
        }
        loans
    }

    pub(super) fn note_needs(&mut self, cluster: &ClusterName, needs: Vec<TokenNeed>) {
        for mut need in needs {
            let Some(holding) = self.holding(cluster, &need.feature, &need.domain) else {
                continue;
            };
            need.accounts.truncate(MOST_ACCOUNTS);
            self.visit(cluster).needs.insert(holding, need);
            self.leader.peers.brokering.is_stirred = true;
        }
    }

    /// Returns those that are to be logged.
    pub(super) fn note_loans(
        &mut self,
        cluster: &ClusterName,
        all: Vec<LoanTerms>,
    ) -> Vec<(Holding, Loan)> {
        let mut news = Vec::new();
        for mut terms in all {
            let Some(holding) = self.holding(cluster, &terms.feature, &terms.domain) else {
                continue;
            };
            let loan = Loan {
                serial: terms.serial,
                tokens: Tokens(terms.tokens),
                bound: Tokens(terms.tokens),
            };
            news.extend(
                (loan.serial > self.borrowed(&holding, cluster).serial)
                    .then(|| (holding.clone(), loan)),
            );
            terms.elsewhere.truncate(MOST_ACCOUNTS);
            self.leader.peers.links.stream_mut(cluster).map(|it| it.loans.insert(holding, terms));
            self.leader.peers.outdate_quotas();
        }
        news
    }

    /// `None` unless the files have that pool, or there has been a loan of it with `cluster`.
    fn holding(&self, cluster: &ClusterName, feature: &str, domain: &str) -> Option<Holding> {
        let holding = Holding { feature: feature.parse().ok()?, domain: domain.parse().ok()? };
        let loans = &self.state.peers().get(cluster)?.loans;
        let has_loan = loans.lent.contains_key(&holding) || loans.borrowed.contains_key(&holding);
        (has_loan || self.pool_of(&holding).is_some()).then_some(holding)
    }

    pub(super) fn pool_of(&self, holding: &Holding) -> Option<&'a TokenPool> {
        let mut pools = self.config().licences.pools.iter();
        pools.find(|pool| pool.feature == holding.feature && pool.domains[0] == holding.domain)
    }

    pub(super) fn role<'p>(&self, pool: &'p TokenPool) -> Role<'p> {
        let (own, is_peer) = (&self.config().name, |name| self.state.peers().get(name).is_some());
        match &pool.clusters[..] {
            [keeper, others @ ..]
                if keeper.name == *own && others.iter().any(|it| is_peer(&it.name)) =>
            {
                Role::Keeper
            }
            [keeper, others @ ..]
                if is_peer(&keeper.name) && others.iter().any(|it| it.name == *own) =>
            {
                Role::Borrower(&keeper.name)
            }
            _ => Role::Alone,
        }
    }

    /// A peer that has never reported may hold the part that it had before the link.
    fn lent(&self, pool: &TokenPool, cluster: &ClusterName) -> Loan {
        let Some(peer) = self.state.peers().get(cluster) else { return Loan::default() };
        peer.loans.lent.get(&pool.holding()).copied().unwrap_or_else(|| {
            let own = pool.clusters.iter().find(|it| it.name == *cluster).map_or(0, |it| it.shares);
            let all = pool.clusters.iter().fold(0, |sum, it| it.shares.saturating_add(sum));
            let issued = self.leader.scheduler.ledger().supply(pool).issued;
            Loan {
                bound: Fraction(own, all).of(pool.portion.workload.of(issued)),
                ..Loan::default()
            }
        })
    }

    fn borrowed(&self, holding: &Holding, keeper: &ClusterName) -> Loan {
        let loans = self.state.peers().get(keeper).map(|peer| &peer.loans.borrowed);
        loans.and_then(|loans| loans.get(holding)).copied().unwrap_or_default()
    }

    /// `None` unless some of the pool is still out from when this cluster kept it.
    fn loners_quota(&self, pool: &TokenPool) -> Option<Quota> {
        let lent = Some(self.outstanding(&pool.holding())).filter(|it| *it > Tokens::ZERO)?;
        let supply = self.leader.scheduler.ledger().supply(pool);
        let whole = pool.portion.of(supply.issued).min(supply.issued - supply.outside);
        let (tokens, elsewhere) = (whole - lent, BTreeMap::new());
        Some(Quota { tokens, whole, elsewhere, ceiling: None, is_keeper: true })
    }

    fn borrowers_quota(&self, pool: &TokenPool, keeper: &ClusterName) -> Quota {
        let tokens = self.borrowed(&pool.holding(), keeper).tokens;
        let terms =
            self.leader.peers.links.stream(keeper).and_then(|it| it.loans.get(&pool.holding()));
        let elsewhere = terms.iter().flat_map(|terms| &terms.elsewhere);
        Quota {
            tokens,
            whole: terms.map_or(tokens, |terms| Tokens(terms.whole)),
            elsewhere: elsewhere
                .filter_map(|it| Some((it.account.parse().ok()?, Tokens(it.held))))
                .collect(),
            ceiling: terms.and_then(|terms| terms.ceiling).map(|it| tokens.max(Tokens(it))),
            is_keeper: false,
        }
    }

    /// What a peer is due is kept from this cluster's jobs too, so that it comes free as they end.
    fn keepers_quota(&self, pool: &TokenPool) -> Quota {
        let (whole, keeping) = (self.whole(pool), self.leader.peers.keepings.get(&pool.holding()));
        let portion = |position: usize| {
            keeping.and_then(|it| it.portions.get(position)).copied().unwrap_or_default()
        };
        let withheld = self.state.peers().iter().map(|(name, _)| {
            let position = pool.clusters.iter().position(|cluster| cluster.name == *name);
            self.lent(pool, name).bound.max(tokens(position.map_or(0, |it| portion(it).target)))
        });
        Quota {
            tokens: (whole - withheld.sum()).min(pool.portion.most.unwrap_or(whole)),
            whole,
            elsewhere: keeping.map(|it| held_beside(&it.parties, 0)).unwrap_or_default(),
            ceiling: portion(0).ceiling.map(tokens),
            is_keeper: true,
        }
    }

    /// What all the clusters have between them. One that is no peer keeps its fixed part.
    fn whole(&self, pool: &TokenPool) -> Tokens {
        let (ledger, keeping) =
            (self.leader.scheduler.ledger(), self.leader.peers.keepings.get(&pool.holding()));
        let theirs = ledger.untied(pool).filter(|checkout| {
            let place = checkout.host.parse().map(|host| (checkout.user.clone(), host));
            keeping.zip(place.ok()).is_some_and(|(keeping, place)| keeping.places.contains(&place))
        });
        let supply = ledger.supply(pool);
        // Beyond what the peers may hold, it is their users' own doing.
        let theirs = self.outstanding(&pool.holding()).min(theirs.map(|it| it.tokens).sum());
        let left = supply.issued - (supply.outside - theirs);
        let Fraction(own, all) = pool.portion.cluster;
        let peers = pool.clusters.iter().filter(|it| self.state.peers().get(&it.name).is_some());
        let linked = peers.fold(own, |sum, it| sum.saturating_add(it.shares)).min(all);
        left.min(Fraction(linked, all).of(pool.portion.workload.of(supply.issued)))
    }

    fn ask_for_tokens(&mut self, pool: &TokenPool, keeper: &ClusterName, need: TokenNeed) {
        let serial = self.borrowed(&pool.holding(), keeper).serial;
        self.tell_need(keeper, pool.holding(), TokenNeed { serial, ..need });
    }

    /// Unless it is what `keeper` was last told.
    pub(super) fn tell_need(&mut self, keeper: &ClusterName, holding: Holding, need: TokenNeed) {
        if let Some(stream) = self.leader.peers.links.stream_mut(keeper)
            && stream.needs.insert(holding, need.clone()).as_ref() != Some(&need)
        {
            stream.outbox.needs.push(need);
        }
    }

    /// Unless they are what `cluster` was last told.
    pub(super) fn tell_terms(&mut self, cluster: &ClusterName, holding: Holding, terms: LoanTerms) {
        let visit = self.visit(cluster);
        if visit.loans.insert(holding, terms.clone()).as_ref() != Some(&terms) {
            visit.outbox.loans.push(terms);
        }
    }

    fn lend(&mut self, pool: &TokenPool, own: &TokenNeed, loans: &mut Loans) {
        let needs: Vec<_> = pool.clusters[1..]
            .iter()
            .map(|cluster| {
                self.leader
                    .peers
                    .visits
                    .get(&cluster.name)
                    .and_then(|it| it.needs.get(&pool.holding()))
                    .cloned()
            })
            .collect();
        let others = pool.clusters[1..]
            .iter()
            .zip(&needs)
            .map(|(cluster, need)| party(need.as_ref(), self.lent(pool, &cluster.name)));
        let parties: Vec<_> =
            [party(Some(own), Loan::default())].into_iter().chain(others).collect();
        self.keeping(pool).note_places(needs.iter().flatten());
        let (whole, now) = (self.whole(pool), self.now.elapsed);
        // Before the first poll nothing is known to be there, but what has been lent still is.
        let is_known =
            !pool.is_served() || self.leader.scheduler.ledger().supply(pool).as_of.is_some();
        let keeping = self.keeping(pool);
        keeping.divide(whole, parties, now);
        let (parties, portions) = (keeping.parties.clone(), keeping.portions.clone());
        for (position, need) in (1..).zip(needs).filter_map(|(it, need)| Some((it, need?))) {
            let (cluster, portion) = (&pool.clusters[position].name, portions[position]);
            let loan = self.lent(pool, cluster);
            let revised = loan.revised(
                need.serial,
                tokens(parties[position].holds()),
                tokens(portion.tokens),
            );
            loans.extend(
                revised
                    .filter(|it| is_known && *it != loan)
                    .map(|it| (cluster.clone(), pool.holding(), it)),
            );
            let elsewhere = held_beside(&parties, position).into_iter();
            let terms = LoanTerms {
                serial: loan.serial,
                tokens: loan.tokens.0,
                whole: whole.0,
                elsewhere: elsewhere
                    .map(|(name, held)| TokenCount {
                        account: name.to_string(),
                        held: held.0,
                        wanted: 0,
                    })
                    .collect(),
                ceiling: portion.ceiling.map(|it| tokens(it).0),
                feature: need.feature,
                domain: need.domain,
            };
            self.tell_terms(cluster, pool.holding(), terms);
        }
        self.leader.peers.outdate_quotas();
    }

    fn keeping(&mut self, pool: &TokenPool) -> &mut Keeping {
        let new = || Keeping {
            sharing: Sharing::new(pool),
            parties: Vec::new(),
            portions: Vec::new(),
            divided: self.now.elapsed,
            places: BTreeSet::new(),
        };
        self.leader.peers.keepings.entry(pool.holding()).or_insert_with(new)
    }
}

impl Keeping {
    fn note_places<'n>(&mut self, needs: impl Iterator<Item = &'n TokenNeed>) {
        if self.places.len() > MOST_PLACES {
            self.places.clear();
        }
        let places = needs.flat_map(|need| &need.places);
        self.places.extend(places.filter_map(|it| Some((it.user.clone(), it.host.parse().ok()?))));
    }

    fn divide(&mut self, whole: Tokens, parties: Vec<Party>, now: Elapsed) {
        self.sharing.remember(now.since(self.divided), &parties);
        self.portions = self.sharing.divide(whole.into(), &parties);
        (self.parties, self.divided) = (parties, now);
    }
}

/// A peer that has not confirmed its latest loan still says what it wants, but may hold all of it.
fn party(need: Option<&TokenNeed>, loan: Loan) -> Party {
    let mut party = Party { is_frozen: need.is_none(), ..Party::default() };
    for count in need.iter().flat_map(|need| &need.accounts) {
        let account = count.account.parse::<ProjectName>().ok();
        *party.held.entry(account.clone()).or_default() += u64::from(count.held);
        *party.wanted.entry(account).or_default() += u64::from(count.wanted);
    }
    party.bound = party.holds().max(loan.bound.into());
    party
}

fn held_beside(parties: &[Party], position: usize) -> BTreeMap<ProjectName, Tokens> {
    let mut sums = BTreeMap::<_, Tokens>::new();
    for (_, party) in parties.iter().enumerate().filter(|(other, _)| *other != position) {
        for (account, held) in party.held.iter().filter(|(_, held)| **held > 0) {
            account.iter().for_each(|name| *sums.entry(name.clone()).or_default() += tokens(*held));
        }
    }
    sums
}

/// Jobs that leave free tokens alone wait for something else, so they ask only for one job's worth.
fn need(pool: &PoolSurvey, state: &muster_state::State) -> TokenNeed {
    let (record, held) =
        (pool.record(), |used: &muster_model::TokenUse| used.checked_out + used.promised);
    let is_bound_by_tokens = pool.supply.tokens - held(&pool.total) < pool.largest_want;
    let mut left = if is_bound_by_tokens { pool.total.wanted } else { pool.largest_want };
    let named =
        record.accounts.iter().map(|(name, used)| (name.to_string(), held(used), used.wanted));
    let mut counts: Vec<_> = named.collect();
    let unnamed = held(&pool.total) - counts.iter().map(|(_, held, _)| *held).sum();
    counts.push((
        String::new(),
        unnamed,
        if pool.accounts.is_empty() { left } else { Tokens::ZERO },
    ));
    let count = |(account, held, wanted): (String, Tokens, Tokens)| {
        let wanted = wanted.min(left);
        left -= wanted;
        TokenCount { account, held: held.0, wanted: wanted.0 }
    };
    let attempts = pool
        .holders
        .iter()
        .filter_map(|it| state.jobs().get(it.element.job).zip(state.jobs().attempt(it.element)));
    let places: BTreeSet<_> = attempts
        .flat_map(|(job, it)| it.shares.iter().map(|it| (&job.spec.user, &it.host)))
        .collect();
    TokenNeed {
        feature: record.pool.feature.to_string(),
        domain: record.pool.domain.to_string(),
        serial: 0,
        accounts: counts.into_iter().map(count).collect(),
        places: places
            .into_iter()
            .map(|(user, host)| token_need::Place {
                user: user.to_string(),
                host: host.to_string(),
            })
            .collect(),
    }
}

fn tokens(count: u64) -> Tokens {
    Tokens(count.try_into().unwrap_or(u32::MAX))
}
