//! How the pools of licence tokens are used.

use std::collections::BTreeMap;

use muster_ledger::{AccountId, Health, Standing, Supply};
use muster_model::{
    ElementId, Job, PoolUse, ProjectName, TokenAccount, TokenPool, TokenUse, Tokens,
};

use super::Survey;
use crate::admit;
use crate::farm::{PoolId, Stake, Tenant};
use crate::order::Shape;
use crate::place::{Search, Wish};
use crate::timeline::Outlook;

/// One pool of tokens.
#[derive(Clone, Debug)]
pub struct PoolSurvey<'a> {
    /// What the files say.
    pub terms: &'a TokenPool,
    /// What it has for jobs.
    pub supply: Supply,
    /// By all jobs.
    pub total: TokenUse,
    /// The most that one job waits for.
    pub largest_want: Tokens,
    /// Each group comes before its members, and its figures include theirs.
    pub accounts: Vec<TokenAccountLine<'a>>,
    /// None for a plain count.
    pub servers: Vec<Health<'a>>,
    /// By job.
    pub holders: Vec<TokenHolder<'a>>,
}

/// One account of a pool.
#[derive(Clone, Debug)]
pub struct TokenAccountLine<'a> {
    /// What the files say of it.
    pub account: &'a TokenAccount,
    /// What it owns and is due.
    pub standing: Standing,
    /// By its jobs.
    pub used: TokenUse,
}

/// One attempt that has tokens of a pool, or has had them recalled.
#[derive(Clone, Debug)]
pub struct TokenHolder<'a> {
    /// Which.
    pub element: ElementId,
    /// The account that it is charged to.
    pub account: Option<&'a ProjectName>,
    /// What its `rusage` asks for.
    pub declared: Tokens,
    /// What it has.
    pub used: TokenUse,
}

/// What the jobs of one bucket want: on which account, how many each, and how many they are.
type Demand = (Option<AccountId>, u64, u64);

type Demands = BTreeMap<PoolId, Vec<Demand>>;

impl Survey<'_> {
    /// What `pool` has for jobs.
    pub fn supply(&self, pool: &TokenPool) -> Supply {
        self.ledger.supply(pool)
    }

    /// In file order. It looks at every job that has tokens or is ready to take some.
    pub fn token_pools(&mut self) -> Vec<PoolSurvey<'_>> {
        let mut demands = self.demands();
        let pools = self.farm.pools.ids();
        pools.map(|pool| self.token_pool(pool, demands.remove(&pool).unwrap_or_default())).collect()
    }

    fn token_pool(&self, id: PoolId, demands: Vec<Demand>) -> PoolSurvey<'_> {
        let (farm, pool, terms) = (&*self.farm, self.farm.pools.get(id), self.farm.terms(id));
        let division = farm.division(id);
        let line = |it| TokenAccountLine {
            account: &pool.accounts[it],
            standing: division.standing(it),
            used: TokenUse::default(),
        };
        let mut survey = PoolSurvey {
            terms,
            supply: pool.supply,
            total: TokenUse::default(),
            largest_want: Tokens::ZERO,
            accounts: pool.accounts.ids().map(line).collect(),
            servers: self.ledger.health(&farm.config().licences, terms),
            holders: Vec::new(),
        };
        for (account, each, elements) in demands {
            let wanted = whole(each.saturating_mul(elements));
            survey.largest_want = survey.largest_want.max(whole(each));
            survey.charge(account, TokenUse { wanted, ..TokenUse::default() });
        }
        for &element in &pool.tenants {
            let tenant = &farm.tenants.all[&element];
            let stake = tenant.stake(id).expect("that makes it the pool's tenant");
            let (declared, used) = use_of(terms, tenant, stake);
            let account = stake.grant.account.map(|it| &pool.accounts[it].name);
            survey.holders.push(TokenHolder { element, account, declared, used });
            survey.largest_want = survey.largest_want.max(used.wanted);
            survey.charge(stake.grant.account, used);
        }
        survey
    }

    /// Each job counts with its first alternative.
    fn demands(&mut self) -> Demands {
        let (mut demands, buckets) = (Demands::new(), self.buckets);
        for (shape, _) in buckets.heads() {
            let Some((wish, elements)) = self.bucket_wish(shape) else { continue };
            let search = Search::new(self.farm, &wish, Outlook::Now);
            let Some(choice) = wish.choices().next() else { continue };
            for want in search.wants(&search.gate(choice)) {
                let grant = wish.asker.grants.iter().find(|grant| grant.pool == want.pool);
                demands.entry(want.pool).or_default().push((
                    grant.and_then(|it| it.account),
                    want.tokens,
                    elements,
                ));
            }
        }
        demands
    }

    /// With the number of elements that could start. `None` if they want no tokens.
    fn bucket_wish(&mut self, shape: &Shape) -> Option<(Wish, u64)> {
        self.farm.features(&shape.demand).first_key_value()?;
        let (state, buckets, now) = (self.state, self.buckets, self.farm.now.wall);
        let jobs = || buckets.jobs(shape).filter_map(|id| state.jobs().get(id));
        let ready = |job: &Job| {
            let allowance = admit::allowance(state, &buckets.dependencies, job, now);
            allowance.map_or(0, |it| job.waiting.pending.len().min(it.count().into()))
        };
        Some((Wish::new(self.farm, &jobs().next()?.spec, shape.waited)?, jobs().map(ready).sum()))
    }
}

impl PoolSurvey<'_> {
    /// What the journal keeps of it.
    pub fn record(&self) -> PoolUse {
        let groups: Vec<_> = self.accounts.iter().filter_map(|line| line.account.parent).collect();
        let lines = self.accounts.iter().enumerate().filter(|(position, line)| {
            line.used != TokenUse::default() && !groups.contains(position)
        });
        PoolUse {
            pool: self.terms.holding(),
            issued: self.supply.issued,
            outside: self.supply.outside,
            total: self.total,
            accounts: lines.map(|(_, line)| (line.account.name.clone(), line.used)).collect(),
        }
    }

    fn charge(&mut self, account: Option<AccountId>, used: TokenUse) {
        self.total += used;
        let mut next = account.map(|account| account.0);
        while let Some(line) = next.map(|position| &mut self.accounts[position]) {
            line.used += used;
            next = line.account.parent;
        }
    }
}

/// With what it declared. Of a plain count nothing is checked out, so all that is held is in use.
fn use_of(terms: &TokenPool, tenant: &Tenant, stake: &Stake) -> (Tokens, TokenUse) {
    let (declared, held) = (tenant.attempt.declared(&terms.feature), whole(stake.tokens));
    let checked_out = if terms.is_served() { stake.seen.tokens } else { held };
    let undeclared = stake.seen.tokens - declared;
    let wanted = whole(stake.asked) - held;
    (declared, TokenUse { checked_out, promised: held - checked_out, undeclared, wanted })
}

fn whole(tokens: u64) -> Tokens {
    Tokens(tokens.try_into().unwrap_or(u32::MAX))
}
