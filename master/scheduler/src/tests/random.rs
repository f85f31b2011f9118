//! Policies, jobs and reconfigurations at random.

use std::collections::BTreeMap;
use std::mem;
use std::time::Duration;

use muster_model::testing::{list, named, seeded, shares};
use muster_model::{
    Amount, Attempt, ClusterConfig, Consumers, Counted, Elapsed, ElementId, Eviction, HostName,
    Job, JobId, JobSpec, Limit, Partition, Portion, QueueConfig, Slots,
};
use muster_state::testing::{config, element};
use muster_state::{Act, Control, Decision, Switch};
use proptest::prelude::*;

use super::cluster::{AMPLE, Cluster, idle, licence, minutes};
use super::earmarks::earmarking;
use super::limits::{guarantee, section};
use super::order::fairshare;
use super::reservations::reservation;
use super::rules::{self, Holding, TOKENS};
use crate::{Budget, Earmark, Scheduler};

const HOSTS: [&str; 3] = ["a", "b", "c"];
const QUEUES: [&str; 3] = ["high", "middle", "low"];

/// The random choices that one number holds.
struct Dice(u128);

impl Dice {
    fn below(&mut self, count: usize) -> usize {
        let roll = self.0 % count as u128;
        self.0 /= count as u128;
        roll as usize
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    fn pick<Choice: Clone>(&mut self, choices: &[Choice]) -> Choice {
        choices[self.below(choices.len())].clone()
    }
}

fn any_queue(dice: &mut Dice, name: &str, priority: u32) -> QueueConfig {
    let mut queue =
        QueueConfig { priority, backfills: dice.one_in(2), ..QueueConfig::new(named(name)) };
    queue.fairshare = fairshare("ann:2 default:1").filter(|_| dice.one_in(3));
    queue.earmarking = earmarking(dice.one_in(2)).filter(|_| dice.one_in(2));
    queue.preemption.victims = list(dice.pick(&["none", "all"]));
    queue.evictions.preemption = dice.pick(&[Eviction::Suspend, Eviction::Requeue, Eviction::Kill]);
    queue.hosts = list(dice.pick(&["all", "all", "a c"]));
    queue.slot_limits.total = dice.pick(&[None, None, Some(Slots(5))]);
    queue.slot_limits.per_host = dice.pick(&[None, None, None, Some(Slots(2))]);
    queue.run_windows =
        if dice.one_in(6) { named("0:00-1:00 1:30-23:00") } else { queue.run_windows };
    queue
}

fn any_config(dice: &mut Dice) -> ClusterConfig {
    let mut config = config();
    let priorities = dice.pick(&[[30, 20, 10], [30, 10, 10]]);
    config.queues = QUEUES
        .iter()
        .zip(priorities)
        .map(|(name, priority)| any_queue(dice, name, priority))
        .collect();
    config.queues.truncate(3 - usize::from(dice.one_in(8)));
    config.resources.insert(named("sim"), licence(TOKENS as f64));
    config.parameters.preemption.resources.extend(dice.one_in(2).then(rules::sim));
    config.users.default.slots = dice.pick(&[None, None, Some(Slots(6))]);
    config.users.default.hosts = dice.pick(&[None, None, None, Some(2)]);
    let jobs = Limit { users: Consumers::Each(list("bob cid")), ..section(Counted::Jobs, 2) };
    config.limits.extend(dice.one_in(3).then_some(jobs));
    config
        .guarantees
        .extend(dice.one_in(4).then(|| guarantee(Counted::Slots, Portion::Fixed(Amount(2)), None)));
    let partition =
        Partition { name: named("part"), hosts: list("b c"), shares: shares("bob:3 default:1") };
    config.hosts.partitions.extend(dice.one_in(4).then_some(partition));
    config
}

fn any_job(dice: &mut Dice) -> String {
    let needs = [
        "span[hosts=1]",
        "span[ptile=2]",
        "rusage[mem=300/task]",
        "rusage[mem=600]",
        "rusage[sim=2]",
        "rusage[sim=1]",
    ];
    let extra =
        ["", "", "", "", " -J x[1-3]", " -J x[1-4]%2", " -x", " -sla gold", " -U r", " -sp 5"];
    format!(
        "-q {} -u {} -n {}{}{}{}",
        dice.pick(&QUEUES),
        dice.pick(&["ann", "bob", "cid"]),
        dice.pick(&["1", "1", "1", "2", "2,4", "3", "5"]),
        dice.pick(&["", " -W 10", " -W 30", " -W 60", " -We 20"]),
        if dice.one_in(2) { format!(" -R {}", dice.pick(&needs)) } else { String::new() },
        dice.pick(&extra),
    )
}

fn any_cluster(number: u128) -> Cluster {
    let mut cluster = Cluster::with_hosts(&[("a", 2), ("b", 3), ("c", 4)]);
    cluster.test.configure(any_config(&mut Dice(number)));
    cluster
}

fn act(cluster: &mut Cluster, number: u128) {
    let dice = &mut Dice(number);
    let (kind, host, attempts) = (dice.below(24), dice.pick(&HOSTS), cluster.attempts());
    match kind {
        0..10 => _ = cluster.submit(&any_job(dice)),
        10..13 if !attempts.is_empty() => cluster.test.exit(dice.pick(&attempts), 0),
        13 => cluster.test.control("ann", Control::Kill, element(JobId(dice.below(20) as u64), 0)),
        14 => cluster.set_load(host, (!dice.one_in(3)).then(idle)),
        15 => {
            cluster.test.register(host, dice.pick(&["first", "second"]), 1 + dice.below(5) as u32)
        }
        16 => cluster.test.configure(any_config(dice)),
        17 => _ = cluster.test.administer(any_act(dice, host, cluster.test.now.elapsed.0 / 60_000)),
        18..20 => pass_time(cluster, dice.pick(&[1, 10, 25])),
        _ => _ = checked_slice(cluster, Budget(dice.pick(&[1, 30, u64::MAX]))),
    }
}

fn any_act(dice: &mut Dice, host: &str, now: u64) -> Act {
    let (hosts, queues) = (vec![named(host)], vec![named(dice.pick(&QUEUES))]);
    let start = now + dice.pick(&[0, 20]);
    match dice.below(8) {
        0 => Act::Close { hosts, lock: String::new() },
        1 => Act::Open { hosts, lock: None },
        2 => Act::Switch { queues, switch: Switch::Inactivate },
        3 => Act::Switch { queues, switch: Switch::Activate },
        4 => Act::Cancel(named("r")),
        _ => Act::Reserve(reservation(1 + dice.below(2) as u32, start, start + 40).into()),
    }
}

/// Attempts end at their run limits, as their supervisors see to.
fn pass_time(cluster: &mut Cluster, count: u64) {
    cluster.wait(count);
    let now = cluster.test.now.elapsed;
    end_where(cluster, |holding, attempt| {
        holding.spec.limits.run.is_some_and(|limit| attempt.run_time(now) >= limit)
    });
}

fn end_where(cluster: &mut Cluster, is_over: impl Fn(&Holding, &Attempt) -> bool) -> bool {
    let jobs = cluster.test.state.jobs();
    let mut over = cluster.attempts();
    over.retain(|it| is_over(&rules::holding(cluster, *it), jobs.attempt(*it).unwrap()));
    over.iter().for_each(|element| cluster.test.exit(*element, 0));
    !over.is_empty()
}

fn holdings_but(cluster: &Cluster, but: Option<ElementId>) -> Vec<Holding> {
    let others = cluster.attempts().into_iter().filter(|element| Some(*element) != but);
    others.map(|element| rules::holding(cluster, element)).collect()
}

/// Runs one slice, and holds each of its starts and resumes against the rules.
fn checked_slice(cluster: &mut Cluster, budget: Budget) -> Vec<Decision> {
    let decisions = cluster.plan(budget);
    for decision in &decisions {
        let breach = match decision {
            Decision::Start(placement) => {
                let spec =
                    cluster.test.state.jobs().get(placement.element.job).unwrap().spec.clone();
                let (new, others) = (
                    Holding { spec, shares: placement.shares.clone(), suspension: None },
                    holdings_but(cluster, None),
                );
                let is_bound = new.spec.service_class.is_none() && new.spec.reservation.is_none();
                let takes = is_bound && rules::takes_guaranteed(cluster, &new, &others);
                rules::start_breach(cluster, &new, &others)
                    .or(takes.then(|| "it takes what is guaranteed".into()))
            }
            Decision::Resume(it) => rules::resume_breach(
                cluster,
                &rules::holding(cluster, *it),
                &holdings_but(cluster, Some(*it)),
            ),
            _ => None,
        };
        assert_eq!(breach, None, "{decision:?}");
        cluster.follow(decision);
    }
    decisions
}

/// Until nothing is left to decide, and every attempt that was to be killed has ended.
fn come_to_rest(cluster: &mut Cluster) {
    for _ in 0..1000 {
        cluster.observe();
        if cluster.scheduler.has_work() {
            checked_slice(cluster, AMPLE);
        } else if !end_where(cluster, |_, attempt| attempt.kill.is_some()) {
            return;
        }
    }
    panic!("the scheduler never comes to rest");
}

fn earmarks(cluster: &mut Cluster) -> Vec<(JobId, Earmark)> {
    cluster.survey().earmarks().map(|(job, earmark)| (job, earmark.clone())).collect()
}

/// A pending job, and where it could start beside every attempt, earmark and booking in its way.
fn needless_waiter(cluster: &mut Cluster) -> Option<(JobId, Holding)> {
    let (earmarks, hosts) = (earmarks(cluster), HOSTS.map(named::<HostName>));
    let (cluster, state, now) = (&*cluster, &cluster.test.state, cluster.test.now);
    let limit =
        |job: &Job| job.spec.array.as_ref().and_then(|it| it.running_limit).unwrap_or(u32::MAX);
    let mut waiting = state
        .jobs()
        .from(JobId(0))
        .filter(|job| !job.waiting.pending.is_empty() && job.tally.running < limit(job));
    waiting.find_map(|job| {
        let backfills = cluster.config().queue(&job.spec.queue)?.backfills;
        let end = job
            .spec
            .limits
            .run
            .filter(|_| backfills)
            .map_or(Elapsed(u64::MAX), |it| now.elapsed + it);
        let mut others: Vec<_> = holdings_but(cluster, None)
            .into_iter()
            .map(|it| Holding { suspension: None, ..it })
            .collect();
        for (id, earmark) in earmarks
            .iter()
            .filter(|(id, it)| *id != job.id && it.start.is_none_or(|start| start < end))
        {
            let spec = JobSpec::clone(&state.jobs().get(*id).unwrap().spec);
            let spec = JobSpec { service_class: None, ..spec }.into();
            // One that gathers only a limit or tokens has no hosts yet.
            let nowhere = || rules::placements(&spec, &[named("nowhere")]).remove(0).shares;
            let shares = if earmark.shares.is_empty() { nowhere() } else { earmark.shares.clone() };
            others.push(Holding { spec, shares, suspension: None });
        }
        let last = now.wall + job.spec.limits.run.unwrap_or(Duration::from_millis(1));
        let is_booked = |new: &Holding| {
            let mut times = state
                .administration()
                .reservations()
                .values()
                .flat_map(|it| it.schedule.times(now.wall, cluster.config().zone));
            let may_share = new.spec.reservation.is_some() && !new.spec.demand.is_exclusive;
            !may_share && new.shares[0].host == hosts[0] && times.any(|time| time.start < last)
        };
        let is_free = |new: &Holding| {
            rules::start_breach(cluster, new, &others).is_none()
                && !rules::takes_guaranteed(cluster, new, &others)
                && !rules::is_past_host_cap(cluster, new, &others)
                && !is_booked(new)
        };
        Some((job.id, rules::placements(&job.spec, &hosts).into_iter().find(is_free)?))
    })
}

/// Adds the queue `top`, which has earmarks that do not expire, to a farm that is all up and open.
fn add_top_queue(cluster: &mut Cluster) {
    cluster.test.administer(Act::Cancel(named("r")));
    cluster.test.administer(Act::Open { hosts: HOSTS.map(named).into(), lock: None });
    HOSTS.into_iter().for_each(|host| cluster.set_load(host, Some(idle())));
    cluster.configure(|config| config.guarantees.clear());
    // Once suspended, an attempt whose host has shrunk below it could never resume.
    let slots: BTreeMap<_, _> =
        cluster.loads.keys().map(|it| (it.clone(), rules::slots_of(cluster, it))).collect();
    end_where(cluster, |_, attempt| attempt.shares.iter().any(|it| it.slots.0 > slots[&it.host]));
    cluster.queue("top", |queue| (queue.priority, queue.earmarking) = (99, earmarking(true)));
}

fn any_wide_job(cluster: &mut Cluster, number: u128) -> Option<JobId> {
    let dice = &mut Dice(number);
    let needs = ["", " -x", " -R span[hosts=1]", " -R span[ptile=2]", " -R rusage[mem=900:sim=3]"];
    let spec = cluster.spec(&format!("-q top -n {}{}", 2 + dice.below(7), dice.pick(&needs)));
    cluster.survey().impossibility(&spec).is_none().then(|| cluster.test.submit(spec))
}

fn is_pending(cluster: &Cluster, job: JobId) -> bool {
    !cluster.test.state.jobs().get(job).unwrap().waiting.pending.is_empty()
}

fn steps() -> impl Strategy<Value = Vec<u128>> {
    prop::collection::vec(any::<u128>(), 1..80)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_start_breaks_a_rule_and_no_job_waits_needlessly(policies: u128, steps in steps()) {
        let mut cluster = any_cluster(policies);
        for (position, step) in steps.into_iter().enumerate() {
            act(&mut cluster, step);
            if position % 8 == 7 {
                come_to_rest(&mut cluster);
                let waiter = needless_waiter(&mut cluster);
                prop_assert!(waiter.is_none(), "{:?}: {:?}", cluster.reasons(waiter.as_ref().unwrap().0.0), waiter);
            }
        }
    }

    #[test]
    fn a_wide_job_at_the_top_starts_however_many_small_ones_keep_coming(policies: u128, steps in steps(), wide: u128, later in steps()) {
        let mut cluster = any_cluster(policies);
        steps.into_iter().for_each(|step| act(&mut cluster, step));
        add_top_queue(&mut cluster);
        let Some(wide) = any_wide_job(&mut cluster, wide) else { return Ok(()) };
        for step in later.iter().cycle().take(150) {
            come_to_rest(&mut cluster);
            if !is_pending(&cluster, wide) {
                return Ok(());
            }
            cluster.submit(&any_job(&mut Dice(*step)));
            cluster.submit("-q high -W 10");
            pass_time(&mut cluster, 3);
            let now = cluster.test.now.elapsed;
            end_where(&mut cluster, |_, attempt| attempt.run_time(now) >= minutes(70));
        }
        prop_assert!(false, "it starves: {:?}, {:?}", cluster.reasons(wide.0), cluster.earmarks());
    }

    #[test]
    fn nothing_that_passes_a_job_makes_its_planned_start_later(policies: u128, steps in steps(), wide: u128, later in steps()) {
        let mut cluster = any_cluster(policies);
        // A suspended job ends later than was planned.
        cluster.configure(|config| config.queues.iter_mut().for_each(|it| (it.preemption, it.run_windows) = Default::default()));
        add_top_queue(&mut cluster);
        let timed = |step: u128| format!("{} -W {}", any_job(&mut Dice(step)), 5 * (1 + step % 12));
        steps.into_iter().take(12).for_each(|step| _ = cluster.submit(&timed(step)));
        come_to_rest(&mut cluster);
        let Some(wide) = any_wide_job(&mut cluster, wide) else { return Ok(()) };
        let mut planned = Elapsed(u64::MAX);
        for step in later.iter().cycle() {
            come_to_rest(&mut cluster);
            prop_assert!(cluster.test.now.elapsed <= planned);
            let Some((_, earmark)) = earmarks(&mut cluster).into_iter().find(|(job, _)| *job == wide) else { break };
            prop_assert!(earmark.start.is_some_and(|start| start <= planned), "{:?} after {:?}", earmark, planned);
            planned = earmark.start.unwrap();
            pass_time(&mut cluster, 5);
            let now = cluster.test.now.elapsed;
            end_where(&mut cluster, |it, attempt| it.spec.limits.length().is_some_and(|it| attempt.run_time(now) >= it));
            cluster.submit_all(&[&timed(*step), &any_job(&mut Dice(!*step))]);
        }
        prop_assert!(!is_pending(&cluster, wide));
    }

    #[test]
    fn it_agrees_with_a_fresh_scheduler_whatever_its_budget(policies: u128, steps in steps(), budget in 1..60_u64) {
        let mut cluster = any_cluster(policies);
        steps.into_iter().for_each(|step| act(&mut cluster, step));
        // Earmarks remember the pass before, which a fresh scheduler has not seen.
        cluster.configure(|config| config.queues.iter_mut().for_each(|queue| queue.earmarking = None));
        come_to_rest(&mut cluster);
        cluster.attempts().into_iter().step_by(2).for_each(|element| cluster.test.exit(element, 0));
        pass_time(&mut cluster, 10);
        cluster.submit(&any_job(&mut Dice(policies)));

        let (state, now) = (cluster.test.state.clone(), cluster.test.now);
        let expected = Scheduler::new(&state).plan(&state, &cluster.loads, now, AMPLE);
        prop_assert_eq!(&cluster.settle(Budget(budget))[..expected.len()], &expected[..]);

        come_to_rest(&mut cluster);
        let jobs = 1..=cluster.test.state.jobs().count() as u64;
        let reasons: Vec<_> = jobs.clone().map(|job| cluster.reasons(job)).collect();
        let old = mem::replace(&mut cluster.scheduler, Scheduler::new(&cluster.test.state));
        prop_assert_eq!(cluster.settle(AMPLE), []);
        prop_assert_eq!(&old.buckets, &cluster.scheduler.buckets);
        prop_assert_eq!(jobs.map(|job| cluster.reasons(job)).collect::<Vec<_>>(), reasons);
    }
}
