//! What `lsf.licensescheduler` says: where tokens come from, and whose they are.

use std::collections::BTreeMap;
use std::time::Duration;

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::{
    ClusterName, DomainName, Holding, List, ProjectName, Resource, ResourceName, Tokens, UserName,
};

/// The licences that the cluster schedules. Each feature is also one of the cluster's resources.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Licences {
    /// `ADMIN`: who may give `bladmin reconfig`, besides the cluster's administrators.
    pub administrators: List<UserName>,
    /// The `ServiceDomain` sections, in file order.
    pub domains: Vec<ServiceDomain>,
    /// The `Projects` section, in file order.
    pub projects: Vec<LicenceProject>,
    /// In file order. A job tries the pools of a feature in this order.
    pub pools: Vec<TokenPool>,
    /// The `FeatureGroup` sections.
    pub feature_groups: BTreeMap<String, Vec<ResourceName>>,
    /// `LSF_LIC_SCHED_STRICT_PROJECT_NAME`: a project that a feature does not list is refused.
    pub is_strict: bool,
    /// What becomes of a job whose tokens are taken.
    pub eviction: TokenEviction,
}

/// Licence servers whose counts are added.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServiceDomain {
    /// `NAME`.
    pub name: DomainName,
    /// How its servers are asked.
    pub collector: Collector,
    /// `LIC_SERVERS`: each as `port@host`, and a triad joined by commas. Never empty, but a site's
    /// command that needs no address has one empty text.
    pub servers: Vec<String>,
    /// `LM_STAT_INTERVAL`.
    pub interval: Duration,
    /// `LM_STAT_TIMEOUT`.
    pub timeout: Duration,
}

/// The programs that speak to one kind of licence server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Collector {
    /// `lmutil`, or `lmstat` and `lmremove`, in `LMSTAT_PATH` or else on the master's `PATH`.
    FlexNet(Option<BString>),
    /// The same for `rlmutil`, `rlmstat`, `rlmremove` and `RLMSTAT_PATH`.
    Rlm(Option<BString>),
    /// A site's own lines for the shell.
    Site {
        /// `MUSTER_STATUS_COMMAND`.
        status: BString,
        /// `MUSTER_REMOVE_COMMAND`.
        remove: Option<BString>,
    },
}

/// One row of the `Projects` section.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(missing_docs, reason = "the fields are the columns")]
pub struct LicenceProject {
    pub name: ProjectName,
    pub priority: u32,
    pub description: BString,
}

/// The tokens of one feature that are divided together.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TokenPool {
    /// Its name in `rusage`.
    pub feature: ResourceName,
    /// Never empty. Only `SERVICE_DOMAINS` gives several, and the first names the pool.
    pub domains: Vec<DomainName>,
    /// What says how many there are.
    pub source: TokenSource,
    /// How much of that this cluster may use.
    pub portion: TokenPortion,
    /// The clusters that share it, once they are peers. The first keeps it, and lends to the others.
    pub clusters: Vec<ClusterShare>,
    /// Each comes after its parent. With none, as in cluster mode, any job may have tokens.
    pub accounts: Vec<TokenAccount>,
    /// `MUSTER_SHARE_BY = USER`: the accounts are users', and `default` stands for each other user.
    pub is_by_user: bool,
    /// What [`TokenAccount::owned`] counts.
    pub ownership: Ownership,
    /// Not with `FAST_DISPATCH = N`, which waits for a poll to show a finished job's tokens free.
    pub reuses_at_once: bool,
    /// Not with `LM_RESERVATION = N`, which takes the server's idle reservations for free.
    pub counts_reservations: bool,
    /// How its tokens are taken back.
    pub recall: RecallTerms,
}

/// What says how many tokens a pool has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TokenSource {
    /// `MUSTER_TOKENS`: there is no server, and the pool's domain need not be defined.
    Counted(Tokens),
    /// `LM_LICENSE_NAME`: what the servers have of these licences together.
    Served(Vec<String>),
}

/// What `WORKLOAD_DISTRIBUTION` and `CLUSTER_DISTRIBUTION` leave of the licences that are issued.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TokenPortion {
    /// `LSF` out of `LSF` and `NON_LSF`.
    pub workload: Fraction,
    /// This cluster's shares, out of those of all clusters.
    pub cluster: Fraction,
    /// This cluster's maximum.
    pub most: Option<Tokens>,
}

/// One cluster's part in a pool, by `CLUSTER_DISTRIBUTION`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClusterShare {
    /// Which.
    pub name: ClusterName,
    /// Among the others.
    pub shares: u32,
    /// It is served first, until it has this many.
    pub least: Tokens,
    /// It never has more.
    pub most: Option<Tokens>,
}

/// A part, and the whole that it is of. The whole is never 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fraction(pub u32, pub u32);

/// A project, a user or a group of them, as one pool sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TokenAccount {
    /// With `PROJECT_GROUP_PATH` it is the whole path. Jobs are charged only to those with no
    /// account below them.
    pub name: ProjectName,
    /// The position of its group.
    pub parent: Option<usize>,
    /// Among its siblings. With none it gets only what nobody else wants.
    pub shares: u32,
    /// What it may take back from borrowers. A group owns at least what its members do.
    pub owned: u32,
    /// The part of that which is never lent.
    pub non_shared: Tokens,
    /// `LIMITS`.
    pub limit: Option<Tokens>,
    /// A higher one is preempted later.
    pub priority: u32,
}

/// What an owned count means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ownership {
    /// So many tokens.
    Tokens,
    /// `LS_FEATURE_PERCENTAGE`.
    Percent,
    /// `LS_ACTIVE_PERCENTAGE`: idle accounts own nothing, and the rest are scaled down to 100.
    ActivePercent,
}

/// When, and from whom, a pool's tokens are taken back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RecallTerms {
    /// `LM_REMOVE_INTERVAL`: for how long a fresh checkout spares its job.
    pub grace: Duration,
    /// `LM_REMOVE_SUSP_JOBS`: for how long `lmremove` is tried on a victim.
    pub removal: Option<Duration>,
    /// `LM_REMOVE_SUSP_JOBS_INTERVAL`: the least time between two tries.
    pub removal_interval: Duration,
    /// `MUSTER_RELEASE_TIMEOUT`: after this a victim that still has its licences resumes.
    pub timeout: Duration,
    /// Not with `PREEMPT_RESERVE = N`, which spares a job until it has checked out.
    pub takes_promised: bool,
    /// `PREEMPT_ORDER = BY_OWNERSHIP`.
    pub takes_small_owners_first: bool,
    /// `LS_PREEMPT_PEER`.
    pub takes_peers_first: bool,
    /// `ENABLE_MINJOB_PREEMPTION`.
    pub takes_largest_first: bool,
    /// `LS_ENABLE_MAX_PREEMPT`: `MAX_JOB_PREEMPT` spares a job from owners too.
    pub is_limited: bool,
}

/// What becomes of a job whose tokens are taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TokenEviction {
    /// `LSF_LIC_SCHED_PREEMPT_REQUEUE`.
    pub requeues: bool,
    /// `LSF_LIC_SCHED_PREEMPT_STOP`: it is suspended as for any other cause, not by SIGTSTP.
    pub uses_job_controls: bool,
    /// `LSF_LIC_SCHED_PREEMPT_SLOT_RELEASE`.
    pub lends_slots: bool,
}

impl Licences {
    /// The domain of that name.
    pub fn domain(&self, name: &DomainName) -> Option<&ServiceDomain> {
        self.domains.iter().find(|domain| domain.name == *name)
    }

    /// The pools of `feature`, each with its position.
    pub fn pools_of<'a>(
        &'a self,
        feature: &'a ResourceName,
    ) -> impl Iterator<Item = (usize, &'a TokenPool)> {
        self.pools.iter().enumerate().filter(move |(_, pool)| pool.feature == *feature)
    }

    /// The position of the pool from which an attempt with `holdings` has `feature`. It is the first
    /// if the attempt was forced, or if its own has since left the files.
    pub fn pool_held(&self, feature: &ResourceName, holdings: &[Holding]) -> Option<usize> {
        let named = self.pools_of(feature).find(|(_, pool)| holdings.contains(&pool.holding()));
        named.or_else(|| self.pools_of(feature).next()).map(|(position, _)| position)
    }

    /// The feature that `resource` is, if it is one.
    pub fn feature<'a>(&self, resource: &'a Resource) -> Option<&'a ResourceName> {
        let Resource::Site(name) = resource else { return None };
        self.pools_of(name).next().map(|_| name)
    }

    /// The servers of `pool`, each with its domain. A plain count has none.
    pub fn servers<'a>(
        &'a self,
        pool: &'a TokenPool,
    ) -> impl Iterator<Item = (&'a ServiceDomain, &'a String)> {
        let domains = pool.domains.iter().filter(|_| pool.is_served());
        let domains = domains.filter_map(|name| self.domain(name));
        domains.flat_map(|domain| domain.servers.iter().map(move |server| (domain, server)))
    }
}

impl Default for Licences {
    fn default() -> Self {
        Self {
            administrators: List::none(),
            domains: Vec::new(),
            projects: Vec::new(),
            pools: Vec::new(),
            feature_groups: BTreeMap::new(),
            is_strict: false,
            eviction: TokenEviction {
                requeues: false,
                uses_job_controls: false,
                lends_slots: true,
            },
        }
    }
}

impl TokenPool {
    /// A pool that any job may use, with every other keyword unset.
    pub fn new(feature: ResourceName, domain: DomainName, source: TokenSource) -> Self {
        Self {
            feature,
            domains: vec![domain],
            source,
            portion: TokenPortion { workload: Fraction(1, 1), cluster: Fraction(1, 1), most: None },
            clusters: Vec::new(),
            accounts: Vec::new(),
            is_by_user: false,
            ownership: Ownership::Tokens,
            reuses_at_once: true,
            counts_reservations: true,
            recall: RecallTerms::default(),
        }
    }

    /// What names it in an attempt.
    pub fn holding(&self) -> Holding {
        Holding { feature: self.feature.clone(), domain: self.domains[0].clone() }
    }

    /// Whether licence servers stand behind it.
    pub fn is_served(&self) -> bool {
        matches!(self.source, TokenSource::Served(_))
    }
}

impl TokenAccount {
    /// One at the top, that owns nothing.
    pub fn new(name: ProjectName, shares: u32) -> Self {
        let (parent, limit, non_shared) = (None, None, Tokens::ZERO);
        Self { name, parent, shares, owned: 0, non_shared, limit, priority: 0 }
    }
}

impl Default for RecallTerms {
    fn default() -> Self {
        Self {
            grace: Duration::from_mins(3),
            removal: None,
            removal_interval: Duration::ZERO,
            timeout: Duration::from_mins(1),
            takes_promised: true,
            takes_small_owners_first: false,
            takes_peers_first: false,
            takes_largest_first: false,
            is_limited: false,
        }
    }
}

impl TokenPortion {
    /// The most that the cluster may have of `issued`.
    pub fn of(self, issued: Tokens) -> Tokens {
        let most = self.cluster.of(self.workload.of(issued));
        self.most.map_or(most, |limit| limit.min(most))
    }
}

impl Fraction {
    /// That part of `tokens`, rounded down.
    pub fn of(self, Tokens(tokens): Tokens) -> Tokens {
        let part = u64::from(tokens) * u64::from(self.0) / u64::from(self.1.max(1));
        Tokens(part.try_into().unwrap_or(u32::MAX))
    }
}
