//! What each payer has used and is using, for fairshare.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::mem;
use std::ops::Bound;
use std::sync::Arc;
use std::time::Duration;

use muster_model::{
    Account, Attempt, ClusterConfig, Consumption, Elapsed, ElementId, Factors, GroupName, JobSpec,
    QueueName, Shares, UserName, bounds, hours,
};
use muster_state::{Payer, State};

use super::Farm;

/// About a millisecond of work.
const SAMPLES_AT_ONCE: usize = 1000;
const PAUSE_IN_A_ROUND: Duration = Duration::from_millis(50);

/// Past this many, all are dropped and found again as they are needed.
const MOST_PATHS: usize = 200_000;

/// One tree of shares.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sharing {
    /// That which this queue is under.
    Queue(QueueName),
    /// That of this host partition.
    Partition(GroupName),
}

/// Whole numbers, so that taking a charge off undoes it exactly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Running {
    slots: u64,
    cpu_time: Duration,
    run_time: Duration,
    committed_time: Duration,
}

/// What one attempt was using when it was last sampled. `None` where nothing is shared.
#[derive(Debug)]
pub(super) struct Charge(Option<(Payer, Running)>);

#[derive(Debug)]
pub(super) struct Accounts {
    is_kept: bool,
    running: BTreeMap<Payer, Running>,
    /// When samples were last taken, and how far their round has come if it goes on.
    sampled: Elapsed,
    last_sampled: Option<ElementId>,
    /// Finding one goes through the groups, and each pass needs that of every bucket and payer.
    paths: RefCell<BTreeMap<Member, Option<Path>>>,
}

/// Each account with its shares.
pub(crate) type Path = Arc<[(Account, u32)]>;

/// A user, with the group of `-G`, in one tree.
type Member = (UserName, Option<GroupName>, Sharing);

impl Sharing {
    /// Its shares and factors, if the configuration has it.
    pub fn terms<'a>(&self, config: &'a ClusterConfig) -> Option<(&'a Shares, &'a Factors)> {
        match self {
            Self::Queue(queue) => config.fairshare(queue).map(|(_, it)| (&it.shares, &it.factors)),
            Self::Partition(name) => {
                let partition = config.hosts.partitions.iter().find(|it| it.name == *name)?;
                Some((&partition.shares, &config.parameters.factors))
            }
        }
    }

    fn charges<'a>(&'a self, config: &'a ClusterConfig) -> impl Fn(&Payer) -> bool {
        let family = match self {
            Self::Queue(queue) => config.fairshare(queue),
            Self::Partition(_) => None,
        };
        move |payer| match (self, family) {
            (Self::Partition(name), _) => payer.partition.as_ref() == Some(name),
            (_, family) => family.is_some_and(|(parent, fairshare)| {
                parent.name == payer.queue || fairshare.queues.contains(&payer.queue)
            }),
        }
    }
}

impl Accounts {
    pub(super) fn new(config: &ClusterConfig, now: Elapsed) -> Self {
        let is_kept = config.queues.iter().any(|queue| queue.fairshare.is_some())
            || !config.hosts.partitions.is_empty();
        Self {
            is_kept,
            running: BTreeMap::new(),
            sampled: now,
            last_sampled: None,
            paths: RefCell::default(),
        }
    }

    pub(super) fn add(&mut self, charge: &Charge) {
        let Some((payer, used)) = &charge.0 else { return };
        let sum = self.running.entry(payer.clone()).or_default();
        sum.slots += used.slots;
        sum.cpu_time += used.cpu_time;
        sum.run_time += used.run_time;
        sum.committed_time += used.committed_time;
    }

    pub(super) fn remove(&mut self, charge: &Charge) {
        let Some((payer, used)) = &charge.0 else { return };
        let sum = self.running.get_mut(payer).expect("the charge was added");
        sum.slots -= used.slots;
        sum.cpu_time -= used.cpu_time;
        sum.run_time -= used.run_time;
        sum.committed_time -= used.committed_time;
        if *sum == Running::default() {
            self.running.remove(payer);
        }
    }
}

impl Farm {
    /// What is charged under `sharing`. A payer may come more than once.
    pub(crate) fn consumptions<'a>(
        &'a self,
        state: &'a State,
        sharing: &'a Sharing,
        factors: &'a Factors,
    ) -> impl Iterator<Item = (&'a Payer, Consumption)> {
        let charges = sharing.charges(self.config());
        let spending = state.spending().iter();
        let spent = spending.map(|(payer, spent)| (payer, spent.at(self.now.elapsed, factors)));
        let running = self.accounts.running.iter().map(|(payer, used)| (payer, used.consumption()));
        spent.chain(running).filter(move |(payer, _)| charges(payer))
    }

    /// The accounts of `sharing` from the top down to that of `user`. `None` if there is none.
    pub(crate) fn path(
        &self,
        sharing: &Sharing,
        user: &UserName,
        group: Option<&GroupName>,
    ) -> Option<Path> {
        let find = || {
            let (shares, _) = sharing.terms(self.config())?;
            shares.path(user, group, &self.config().users).map(Path::from)
        };
        let mut paths = self.accounts.paths.borrow_mut();
        if paths.len() >= MOST_PATHS {
            paths.clear();
        }
        paths.entry((user.clone(), group.cloned(), sharing.clone())).or_insert_with(find).clone()
    }

    /// Whether what `payer` does is charged under `sharing`.
    pub(crate) fn is_charged(&self, payer: &Payer, sharing: &Sharing) -> bool {
        sharing.charges(self.config())(payer)
    }

    pub(super) fn charge(&self, spec: &JobSpec, attempt: &Attempt) -> Charge {
        let payer = || Payer::new(spec, &attempt.shares, self.config());
        Charge(self.accounts.is_kept.then(|| (payer(), self.sample(spec, attempt))))
    }

    /// A round goes through the attempts in parts, and begins no more often than hosts report.
    pub(super) fn sample_accounts(&mut self) {
        let Accounts { is_kept, sampled, last_sampled, .. } = &mut self.accounts;
        let pause = last_sampled.map_or(bounds::HEARTBEAT, |_| PAUSE_IN_A_ROUND);
        if !*is_kept || self.now.elapsed.since(*sampled) < pause {
            return;
        }
        *sampled = self.now.elapsed;
        let from = last_sampled.take().map_or(Bound::Unbounded, Bound::Excluded);
        let mut tenants = mem::take(&mut self.tenants.all);
        let part = tenants.range_mut((from, Bound::Unbounded)).zip(1..=SAMPLES_AT_ONCE);
        for ((element, tenant), count) in part {
            self.accounts.remove(&tenant.charge);
            if let Some((_, used)) = &mut tenant.charge.0 {
                *used = self.sample(&tenant.spec, &tenant.attempt);
            }
            self.accounts.add(&tenant.charge);
            self.accounts.last_sampled = (count == SAMPLES_AT_ONCE).then_some(*element);
        }
        self.tenants.all = tenants;
    }

    fn sample(&self, spec: &JobSpec, attempt: &Attempt) -> Running {
        let run_time = attempt.run_time(self.now.elapsed);
        let load = self.hosts.named(attempt.first_host()).and_then(|host| host.load.as_ref());
        let cpu_time = load.and_then(|load| load.cpu_times.get(&attempt.start)).copied();
        let weight = self.config().factors(&spec.queue).decay_over(run_time);
        // No attempt uses a thousand years, but a host could say so.
        let cpu_time = cpu_time.unwrap_or_default().min(Duration::from_hours(1000 * 365 * 24));
        Running {
            slots: attempt.slots().0.into(),
            cpu_time: cpu_time.mul_f64(weight),
            run_time,
            committed_time: spec.limits.length().unwrap_or_default().saturating_sub(run_time),
        }
    }
}

impl Running {
    fn consumption(&self) -> Consumption {
        Consumption {
            cpu_time: hours(self.cpu_time),
            run_time: hours(self.run_time),
            committed_time: hours(self.committed_time),
            slots: self.slots,
            ..Consumption::default()
        }
    }
}
