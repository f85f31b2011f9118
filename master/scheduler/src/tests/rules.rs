//! What may run together, written out from the state alone. It shares no code with the scheduler.

use std::collections::BTreeSet;
use std::sync::Arc;

use muster_model::requirement::{Per, Span};
use muster_model::testing::named;
use muster_model::{
    Bound, Consumers, Counted, ElementId, HostName, JobSpec, Limit, Origin, Portion, Reservation,
    Resource, Share, Slots, SuspensionCause, Timestamp,
};

use super::cluster::{Cluster, megabytes};

/// The tokens of the resource `sim`.
pub(super) const TOKENS: u64 = 3;

/// An attempt, or something that is taken for one.
#[derive(Clone, Debug)]
pub(super) struct Holding {
    pub(super) spec: Arc<JobSpec>,
    pub(super) shares: Vec<Share>,
    pub(super) suspension: Option<SuspensionCause>,
}

pub(super) fn holding(cluster: &Cluster, element: ElementId) -> Holding {
    let jobs = cluster.test.state.jobs();
    let (job, attempt) = (jobs.get(element.job).unwrap(), jobs.attempt(element).unwrap());
    let suspension = attempt.suspension.map(|suspension| suspension.cause);
    Holding { spec: job.spec.clone(), shares: attempt.shares.clone(), suspension }
}

pub(super) fn sim() -> Resource {
    Resource::Site(named("sim"))
}

impl Holding {
    fn amount(&self, counted: &Counted, is_counted: impl Fn(&HostName) -> bool) -> u64 {
        let shares = self.shares.iter().filter(|share| is_counted(&share.host));
        match counted {
            Counted::Slots => shares.map(|share| u64::from(share.slots.0)).sum(),
            Counted::Resource(resource) => shares.map(|share| share.allotted(resource).0).sum(),
            Counted::Jobs | Counted::Hosts => shares.take(1).count() as u64,
        }
    }

    fn is_on(&self, host: &HostName) -> bool {
        self.shares.iter().any(|share| share.host == *host)
    }
}

/// Why `new` may not start beside `others` now, if it may not.
pub(super) fn start_breach(cluster: &Cluster, new: &Holding, others: &[Holding]) -> Option<String> {
    closure(cluster, new)
        .or_else(|| misshape(new))
        .or_else(|| overbooking(cluster, new, others))
        .or_else(|| token_breach(new, others))
        .or_else(|| memory_breach(new, others))
        .or_else(|| limits(cluster).find_map(|limit| limit_breach(&limit, new, others)))
}

/// The same for a resume, which takes again only what the suspension gave up.
pub(super) fn resume_breach(
    cluster: &Cluster,
    new: &Holding,
    others: &[Holding],
) -> Option<String> {
    let has_company =
        others.iter().any(|it| it.spec.user == new.spec.user && it.suspension != new.suspension);
    let is_forgiven = new.suspension == Some(SuspensionCause::Preemption);
    let mut retaken = limits(cluster).filter(|limit| is_forgiven && forgives(limit) && has_company);
    // It may have all that it started with, though its host or limit has shrunk.
    let is_alone =
        |share: &Share| others.iter().all(|it| it.suspension.is_some() || !it.is_on(&share.host));
    let shared = Holding {
        shares: new.shares.iter().filter(|it| !is_alone(it)).cloned().collect(),
        ..new.clone()
    };
    overbooking(cluster, &shared, others)
        .or_else(|| token_breach(new, others))
        .or_else(|| retaken.find_map(|it| limit_breach(&it, new, others)))
}

fn limits(cluster: &Cluster) -> impl Iterator<Item = Limit> {
    cluster.config().all_limits().into_iter()
}

fn forgives(limit: &Limit) -> bool {
    limit.origin == Origin::User && limit.caps[0].0 == Counted::Slots
}

fn total<'a>(
    all: impl IntoIterator<Item = &'a Holding>,
    counted: &Counted,
    is_counted: impl Fn(&HostName) -> bool,
) -> u64 {
    all.into_iter().map(|holding| holding.amount(counted, &is_counted)).sum()
}

pub(super) fn slots_of(cluster: &Cluster, host: &HostName) -> u32 {
    cluster.test.state.hosts().life(host).unwrap().facts.cpus
}

fn active(cluster: &Cluster, at: Timestamp) -> Option<&Reservation> {
    let mut all = cluster.test.state.administration().reservations().values().map(Arc::as_ref);
    all.find(|it| it.schedule.active_until(at, cluster.config().zone).is_some())
}

fn closure(cluster: &Cluster, new: &Holding) -> Option<String> {
    let (administration, config, now) =
        (cluster.test.state.administration(), cluster.config(), cluster.test.now.wall);
    let Some(queue) = config.queue(&new.spec.queue) else {
        return Some("its queue is gone".into());
    };
    let is_shut = |host: &HostName| {
        administration.locks(host).is_some()
            || !cluster.loads.contains_key(host)
            || !queue.hosts.names(host)
    };
    let deadline = queue.run_windows.next_edge(now, config.zone).zip(new.spec.limits.run);
    let is_closed = administration.switches(&queue.name).inactive.is_some()
        || !queue.run_windows.is_open(now, config.zone)
        || deadline.is_some_and(|(deadline, limit)| now + limit > deadline)
        || new.shares.iter().any(|share| is_shut(&share.host))
        || (new.spec.reservation.is_some()
            && active(cluster, now).is_none_or(|it| it.users.is_none()));
    is_closed.then(|| "its queue, host or reservation is closed".into())
}

fn misshape(new: &Holding) -> Option<String> {
    let (demand, slots) =
        (&new.spec.demand, new.shares.iter().map(|share| share.slots).sum::<Slots>());
    let part = &demand.requirement.alternatives[0].parts[0];
    let is_spanned = match part.span.clone() {
        Some(Span::OneHost) => new.shares.len() == 1,
        Some(Span::Tile(tile)) => {
            new.shares.iter().all(|it| it.slots <= tile)
                && new.shares.iter().filter(|it| it.slots < tile).count() <= 1
        }
        _ => true,
    };
    let is_whole = (demand.min_slots..=demand.max_slots).contains(&slots)
        && new.shares[0].allotments == part.allotments;
    (!is_spanned || !is_whole).then(|| "it is not what was asked for".into())
}

/// Slots, of which a suspended attempt holds none.
fn overbooking(cluster: &Cluster, new: &Holding, others: &[Holding]) -> Option<String> {
    let running = others.iter().filter(|other| other.suspension.is_none()).chain([new]);
    let reservation = active(cluster, cluster.test.now.wall);
    for Share { host, .. } in &new.shares {
        let (here, slots) =
            (running.clone().filter(|it| it.is_on(host)), u64::from(slots_of(cluster, host)));
        let reserved = reservation.and_then(|it| it.hosts.get(host)).map_or(0, |it| it.0.into());
        let is_inside = |it: &Holding| it.spec.reservation.is_some() && reservation.is_some();
        let alike = here.clone().filter(|it| is_inside(it) == is_inside(new));
        let is_overbooked = total(here.clone(), &Counted::Slots, |it| it == host) > slots
            || total(alike, &Counted::Slots, |it| it == host)
                > if is_inside(new) { reserved } else { slots.saturating_sub(reserved) }
            || (here.clone().count() > 1 && here.clone().any(|it| it.spec.demand.is_exclusive));
        if is_overbooked {
            return Some(format!("{host} is overbooked"));
        }
    }
    None
}

fn token_breach(new: &Holding, others: &[Holding]) -> Option<String> {
    let running = others.iter().filter(|other| other.suspension.is_none()).chain([new]);
    let tokens = Counted::Resource(sim());
    let is_short = new.amount(&tokens, |_| true) > 0
        && total(running, &tokens, |_| true) > sim().amount(TOKENS as f64).0;
    is_short.then(|| "there are too few tokens".into())
}

fn memory_breach(new: &Holding, others: &[Holding]) -> Option<String> {
    let memory = Counted::Resource(Resource::FreeMemory);
    let is_short = |share: &&Share| {
        total(others.iter().chain([new]), &memory, |it| *it == share.host) > megabytes(1000).0
    };
    new.shares.iter().find(is_short).map(|share| format!("{} has too little memory", share.host))
}

fn limit_breach(limit: &Limit, new: &Holding, others: &[Holding]) -> Option<String> {
    fn is_with<Name: Ord + AsRef<str>>(
        consumers: &Consumers<Name>,
        own: &Name,
        other: &Name,
    ) -> bool {
        consumers.list().is_none_or(|list| list.names(other))
            && (!consumers.is_each() || own == other)
    }
    let shares_counter = |it: &&Holding| {
        is_with(&limit.users, &new.spec.user, &it.spec.user)
            && is_with(&limit.queues, &new.spec.queue, &it.spec.queue)
    };
    let is_forgiven =
        |it: &&Holding| forgives(limit) && it.suspension == Some(SuspensionCause::Preemption);
    let others = others.iter().filter(shares_counter).filter(|it| !is_forgiven(it));
    let (counted, Bound::Fixed(most)) = &limit.caps[0] else {
        unreachable!("the tests have only fixed bounds")
    };
    let is_passed = |share: &Share| match counted {
        Counted::Hosts => {
            let hosts =
                |it: &Holding| it.shares.iter().map(|it| it.host.clone()).collect::<Vec<_>>();
            let held: BTreeSet<_> = others.clone().chain([new]).flat_map(hosts).collect();
            held.len() as u64 > most.0 && !others.clone().any(|it| it.is_on(&share.host))
        }
        _ => {
            total(others.clone().chain([new]), counted, |it| is_with(&limit.hosts, &share.host, it))
                > most.0
        }
    };
    (shares_counter(&new) && new.shares.iter().any(is_passed))
        .then(|| format!("it passes {}", limit.name))
}

/// Whether its owner would then hold more hosts than their cap, even if `new` adds none.
pub(super) fn is_past_host_cap(cluster: &Cluster, new: &Holding, others: &[Holding]) -> bool {
    let own = others.iter().chain([new]).filter(|it| it.spec.user == new.spec.user);
    let hosts: BTreeSet<_> = own.flat_map(|it| &it.shares).map(|share| &share.host).collect();
    cluster.config().users.default.hosts.is_some_and(|most| hosts.len() > most as usize)
}

/// Whether `new` would leave the owner of the guarantee less than its portion.
pub(super) fn takes_guaranteed(cluster: &Cluster, new: &Holding, others: &[Holding]) -> bool {
    let Some(guarantee) = cluster.config().guarantees.first() else { return false };
    let Portion::Fixed(portion) = guarantee.owners[0].1 else {
        unreachable!("the tests have only fixed portions")
    };
    let is_open = |host: &&HostName| cluster.test.state.administration().locks(host).is_none();
    let size: u64 =
        cluster.loads.keys().filter(is_open).map(|host| u64::from(slots_of(cluster, host))).sum();
    let running = others.iter().filter(|other| other.suspension.is_none()).chain([new]);
    let owned =
        total(others.iter().filter(|it| it.spec.service_class.is_some()), &Counted::Slots, |_| {
            true
        });
    let kept = if new.spec.service_class.is_some() { 0 } else { portion.0.saturating_sub(owned) };
    total(running, &Counted::Slots, |_| true) + kept > size
}

/// Every way to spread the fewest slots that `spec` needs over `hosts`.
pub(super) fn placements(spec: &Arc<JobSpec>, hosts: &[HostName]) -> Vec<Holding> {
    fn spread(slots: u32, hosts: &[HostName]) -> Vec<Vec<Share>> {
        let Some((host, rest)) = hosts.split_first() else {
            return vec![Vec::new(); usize::from(slots == 0)];
        };
        let with = |here: u32| {
            let first = (here > 0).then(|| Share::new(host.clone(), Slots(here)));
            spread(slots - here, rest)
                .into_iter()
                .map(move |later| first.clone().into_iter().chain(later).collect())
        };
        (0..=slots).flat_map(with).collect()
    }
    let allotments = &spec.demand.requirement.alternatives[0].parts[0].allotments;
    let allot = |mut shares: Vec<Share>| {
        for (position, share) in shares.iter_mut().enumerate() {
            share.allotments = allotments
                .iter()
                .filter(|it| position == 0 || it.per != Per::Job)
                .cloned()
                .collect();
        }
        Holding { spec: spec.clone(), shares, suspension: None }
    };
    spread(spec.demand.min_slots.0, hosts).into_iter().map(allot).collect()
}
