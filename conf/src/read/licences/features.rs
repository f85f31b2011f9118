//! The pools that one `Feature` section gives this cluster.

use std::collections::BTreeSet;

use muster_model::{
    ClusterName, ClusterShare, DomainName, Ownership, ResourceName, TokenAccount, TokenPool,
    TokenSource, Tokens,
};

use super::accounts::{self, Projects};
use super::portions;
use super::terms::Terms;
use super::trees::Trees;
use crate::problem::Report;
use crate::read::budget::Budget;
use crate::syntax::parentheses::distinct;
use crate::syntax::record::{Notes, Record};
use crate::syntax::values::{self, boolean, number};

/// The most tokens in a plain count.
const MOST_TOKENS: u32 = 1_000_000_000;

/// The most licences that one feature pools.
const MOST_LICENCES: usize = 256;

/// The domain of a plain count that names none.
const LOCAL: &str = "local";

/// What a pool takes in a log entry for each of its domains, besides names and accounts.
const POOL_BYTES: usize = 512;

/// The keywords that mean nothing beside `CLUSTER_DISTRIBUTION`.
const BY_PROJECT: [&str; 5] =
    ["DISTRIBUTION", "NON_SHARED_DISTRIBUTION", "GROUP", "GROUP_DISTRIBUTION", "SERVICE_DOMAINS"];

/// What the rest of the file tells each feature.
pub struct Features<'a> {
    pub cluster: ClusterName,
    /// The `Clusters` section.
    pub clusters: Vec<ClusterShare>,
    pub domains: BTreeSet<DomainName>,
    pub projects: Projects,
    pub trees: Trees,
    pub terms: Terms,
    pub budget: &'a mut Budget,
}

/// One section.
struct Feature<'a> {
    record: &'a Record,
    terms: Terms,
    /// What each of its pools starts as.
    plain: TokenPool,
}

impl Features<'_> {
    pub fn pools(
        &mut self,
        name: &ResourceName,
        record: &Record,
        report: &mut Report,
    ) -> Vec<TokenPool> {
        let is_local = record.read("LOCAL_TO", report, |it| portions::is_local(it, &self.cluster));
        if is_local == Some(false) || self.budget.is_spent() {
            return Vec::new();
        }
        let mut terms = self.terms.under(record, report);
        record.update(&mut terms.recall.takes_small_owners_first, "PREEMPT_ORDER", report, |it| {
            values::choice(it, &[("BY_OWNERSHIP", true)])
        });
        let feature = Feature { record, terms, plain: plain(name, record, report) };
        let mut pools = self.divided(&feature, report).unwrap_or_default();
        if !feature.plain.is_served() && pools.iter().flat_map(|pool| &pool.domains).count() > 1 {
            report.error(&record.place, "a feature with MUSTER_TOKENS has only one domain");
            return Vec::new();
        }
        portions::read_workloads(record, &mut pools, report);
        let undivided =
            pools.iter_mut().filter(|pool| pool.clusters.is_empty() && is_local.is_none());
        undivided.for_each(|pool| pool.clusters.clone_from(&self.clusters));
        pools.into_iter().map(|pool| terms.impose(pool)).collect()
    }

    /// The pools of whichever distribution counts.
    fn divided(&mut self, feature: &Feature, report: &mut Report) -> Option<Vec<TokenPool>> {
        let Feature { record, terms, .. } = feature;
        let [by_project, by_tree, by_cluster] =
            ["DISTRIBUTION", "GROUP_DISTRIBUTION", "CLUSTER_DISTRIBUTION"]
                .map(|keyword| record.get(keyword).is_some());
        if by_cluster && (terms.is_cluster_mode || !(by_project || by_tree)) {
            for keyword in BY_PROJECT {
                record.warn_of(keyword, "CLUSTER_DISTRIBUTION counts instead; ignored", report);
            }
            return self.by_cluster(feature, report);
        }
        record.warn_of("CLUSTER_DISTRIBUTION", "it needs CLUSTER_MODE=Y; ignored", report);
        if by_project && by_tree {
            let message = "it cannot stand beside DISTRIBUTION, so the feature is ignored";
            record.warn_of("GROUP_DISTRIBUTION", message, report);
            return None;
        }
        let (idle, message) = match by_project {
            true => (&["SERVICE_DOMAINS"][..], "DISTRIBUTION names the domains; ignored"),
            false => (&["GROUP", "NON_SHARED_DISTRIBUTION"][..], "it needs DISTRIBUTION; ignored"),
        };
        idle.iter().for_each(|keyword| record.warn_of(keyword, message, report));
        let mut pools = match by_project {
            true => self.by_project(feature, report)?,
            false => vec![self.sole(feature, report)?],
        };
        let keyword = if by_tree { "GROUP_DISTRIBUTION" } else { "DISTRIBUTION" };
        record.read_noting(keyword, report, |_, notes| {
            pools.iter_mut().try_for_each(|pool| accounts::settle(pool, notes))
        });
        if terms.is_cluster_mode {
            let message = "with CLUSTER_MODE=Y any job may have tokens; set it to N for shares";
            record.warn_of(keyword, message, report);
            pools.iter_mut().for_each(|pool| pool.accounts.clear());
        }
        Some(pools)
    }

    fn by_cluster(&mut self, feature: &Feature, report: &mut Report) -> Option<Vec<TokenPool>> {
        feature.record.read_noting("CLUSTER_DISTRIBUTION", report, |text, notes| {
            let mut portions = portions::of_clusters(text, &self.cluster, notes)?;
            portions.retain(|(domain, ..)| self.knows(domain, feature, notes));
            let pool = |(domain, portion, clusters)| {
                Ok(TokenPool { portion, clusters, ..feature.pool(vec![domain], self.budget)? })
            };
            portions.into_iter().map(pool).collect()
        })
    }

    fn by_project(&mut self, feature: &Feature, report: &mut Report) -> Option<Vec<TokenPool>> {
        let record = feature.record;
        let mut pools = record.read_noting("DISTRIBUTION", report, |text, notes| {
            let mut pools = Vec::new();
            for (domain, mut accounts) in accounts::distribution(text, self.budget)? {
                if !feature.terms.is_by_user {
                    self.projects.check(&accounts, notes);
                }
                accounts.iter_mut().for_each(|it| it.priority = self.projects.priority(&it.name));
                if self.knows(&domain, feature, notes) {
                    pools.push(TokenPool { accounts, ..feature.pool(vec![domain], self.budget)? });
                }
            }
            Ok(pools)
        })?;
        record.read_noting("NON_SHARED_DISTRIBUTION", report, |text, notes| {
            accounts::read_non_shared(text, &mut pools, notes)
        });
        record.read_noting("GROUP", report, |text, notes| {
            accounts::read_groups(text, &mut pools, self.budget, notes)
        });
        Some(pools)
    }

    /// The one pool of a feature that has a tree, or no distribution.
    fn sole(&mut self, feature: &Feature, report: &mut Report) -> Option<TokenPool> {
        let tree = feature.record.read_noting("GROUP_DISTRIBUTION", report, |root, notes| {
            self.trees.accounts(root, &self.projects, self.budget, notes)
        });
        let everyone = "default".parse().ok().filter(|_| feature.terms.is_by_user);
        let equal = || everyone.map(|name| TokenAccount::new(name, 1)).into_iter().collect();
        let domains = self.pooled_domains(feature, report).filter(|it| !it.is_empty())?;
        let pool = feature.pool(domains, self.budget);
        let pool = pool.map_err(|cause| report.error(&feature.record.place, cause)).ok()?;
        Some(TokenPool { accounts: tree.unwrap_or_else(equal), ..pool })
    }

    fn pooled_domains(&self, feature: &Feature, report: &mut Report) -> Option<Vec<DomainName>> {
        let Feature { record, plain, .. } = feature;
        if record.get("SERVICE_DOMAINS").is_some() {
            record.read_noting("SERVICE_DOMAINS", report, |text, notes| {
                distinct(text.split_whitespace())?;
                let mut domains = values::names(text)?;
                domains.retain(|domain| self.knows(domain, feature, notes));
                Ok(domains)
            })
        } else if !plain.is_served() {
            Some(plain.domains.clone())
        } else if self.domains.len() == 1 {
            Some(self.domains.iter().cloned().collect())
        } else {
            let message = "the feature needs DISTRIBUTION, CLUSTER_DISTRIBUTION, SERVICE_DOMAINS \
                or MUSTER_TOKENS to say where its tokens are; ignored";
            report.warn(&record.place, message);
            None
        }
    }

    /// Whether `feature` can have tokens in `domain`. It warns if not.
    fn knows(&self, domain: &DomainName, feature: &Feature, notes: &mut Notes) -> bool {
        let is_known = !feature.plain.is_served() || self.domains.contains(domain);
        if !is_known {
            let cause = notes.no_such("service domain", domain.as_str(), &self.domains);
            notes.skip(cause);
        }
        is_known
    }
}

impl Feature<'_> {
    fn pool(&self, domains: Vec<DomainName>, budget: &mut Budget) -> Result<TokenPool, String> {
        let names = match &self.plain.source {
            TokenSource::Served(licences) => licences.iter().map(|it| it.len() + 1).sum(),
            TokenSource::Counted(_) => 0,
        };
        budget.spend((POOL_BYTES + names).saturating_mul(domains.len()))?;
        Ok(TokenPool { domains, ..self.plain.clone() })
    }
}

fn plain(name: &ResourceName, record: &Record, report: &mut Report) -> TokenPool {
    let [is_percent, is_active] = ["LS_FEATURE_PERCENTAGE", "LS_ACTIVE_PERCENTAGE"]
        .map(|keyword| record.read(keyword, report, boolean) == Some(true));
    let ownership = match (is_active, is_percent) {
        (true, _) => Ownership::ActivePercent,
        (false, true) => Ownership::Percent,
        (false, false) => Ownership::Tokens,
    };
    let local = LOCAL.parse().expect("a valid name");
    TokenPool { ownership, ..TokenPool::new(name.clone(), local, source(name, record, report)) }
}

fn source(name: &ResourceName, record: &Record, report: &mut Report) -> TokenSource {
    const NAMES: [&str; 2] = ["LM_LICENSE_NAME", "FLEX_NAME"];
    if let Some(tokens) = record.read("MUSTER_TOKENS", report, number(0..=MOST_TOKENS)) {
        let message = "with MUSTER_TOKENS no server is asked; ignored";
        NAMES.iter().for_each(|keyword| record.warn_of(keyword, message, report));
        return TokenSource::Counted(Tokens(tokens));
    }
    let licences = |text: &str| {
        distinct(text.split_whitespace())?;
        if text.split_whitespace().count() > MOST_LICENCES {
            return Err(format!("the names pass the limit of {MOST_LICENCES}"));
        }
        Ok(text.split_whitespace().map(Into::into).collect())
    };
    let named = NAMES.iter().find_map(|keyword| record.read(keyword, report, licences));
    TokenSource::Served(named.unwrap_or_else(|| vec![name.to_string()]))
}
