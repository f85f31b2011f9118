//! The policies as stories, and the scheduler against a fresh one.

use std::collections::BTreeMap;

use muster_model::dependency::{Condition, Dependency, Stage, Subject};
use muster_model::requirement::{Defaults, Per, Requirement, Span};
use muster_model::testing::{named, seeded, spec};
use muster_model::{Demand, ElementId, JobId, JobSpec, Load, Members, Size, SizeUnit, Slots};
use muster_state::testing::{TestState, config, element};
use muster_state::{Control, Placement};
use proptest::prelude::*;

use crate::{Budget, Loads, Obstacle, Scheduler};

const AMPLE: Budget = Budget(u64::MAX);

struct Cluster {
    test: TestState,
    loads: Loads,
    scheduler: Scheduler,
}

impl Cluster {
    /// Each host has 1000 bytes of memory, all free.
    fn with_hosts(hosts: &[(&str, u32)]) -> Self {
        let test = TestState::with_hosts(hosts);
        let load = Load { free_memory: Size(1000), ..Load::default() };
        let loads = hosts.iter().map(|(name, _)| (named(name), load)).collect();
        Self { scheduler: Scheduler::new(&test.state), test, loads }
    }

    fn slice(&mut self, budget: Budget) -> Vec<Placement> {
        self.observe();
        let placements = self.scheduler.plan(&self.test.state, &self.loads, budget);
        self.test.start(placements.clone());
        for placement in &placements {
            let attempt = self.test.state.jobs().attempt(placement.element);
            assert_eq!(attempt.map(|it| &it.shares), Some(&placement.shares), "it did not fit");
        }
        self.observe();
        placements
    }

    fn observe(&mut self) {
        for change in self.test.changes.drain(..) {
            self.scheduler.observe(&self.test.state, &change);
        }
    }

    fn settle(&mut self, budget: Budget) -> Vec<Placement> {
        let mut placements = self.slice(budget);
        while self.scheduler.has_work() {
            placements.extend(self.slice(budget));
        }
        placements
    }

    /// What starts, as in `1[2] a:4 b:1`.
    fn schedule(&mut self) -> Vec<String> {
        let show = |Placement { element, shares }| {
            let shares = shares.iter().map(|share| format!(" {}:{}", share.host, share.slots));
            format!("{element}{}", shares.collect::<String>())
        };
        self.settle(AMPLE).into_iter().map(show).collect()
    }

    fn reasons(&mut self, job: JobId) -> Vec<(Obstacle, u32)> {
        let state = &self.test.state;
        let reasons = self.scheduler.explain(state, state.jobs().get(job).unwrap());
        reasons.iter().map(|reason| (reason.obstacle, reason.hosts)).collect()
    }

    fn set_load(&mut self, host: &str, load: Option<Load>) {
        self.loads.remove(&named(host));
        self.loads.extend(load.map(|load| (named(host), load)));
        self.scheduler.observe_load(&named(host));
    }

    fn running(&self) -> Vec<ElementId> {
        let hosts = self.test.state.hosts();
        hosts.iter().flat_map(|(name, _)| hosts.holding(name).attempts.values()).copied().collect()
    }
}

/// Sizes are in units of 1024 bytes, so a host has just under 1.
fn job(min: u32, max: u32, requirement: &str) -> JobSpec {
    let defaults = Defaults { unit: SizeUnit::Kilo, per: Per::Host, local_type: "" };
    let parsed = Requirement::parse(&[requirement.into()], defaults).unwrap();
    let Requirement { select, memory, span } = parsed;
    let (min_slots, max_slots, span) = (Slots(min), Slots(max), span.unwrap_or(Span::Any));
    JobSpec { demand: Demand { min_slots, max_slots, select, memory, span }, ..spec("job") }
}

fn urgent(spec: JobSpec) -> JobSpec {
    JobSpec { queue: named("urgent"), ..spec }
}

fn after(job: JobId) -> JobSpec {
    let condition = Condition::Reached(Subject { job, index: None }, Stage::Done);
    JobSpec { dependency: Some(Dependency { text: String::new(), condition }), ..spec("later") }
}

#[test]
fn priority_comes_first_and_then_age_across_buckets() {
    let mut cluster = Cluster::with_hosts(&[("a", 5)]);
    for spec in [job(1, 1, ""), job(2, 2, ""), job(1, 1, ""), job(1, 1, ""), urgent(spec("x"))] {
        cluster.test.submit(spec);
    }
    assert_eq!(cluster.schedule(), ["5 a:1", "1 a:1", "2 a:2", "3 a:1"]);
    assert_eq!(cluster.reasons(JobId(4)), [(Obstacle::SlotsFull, 1)]);
    cluster.test.exit(element(JobId(1), 0), 0);
    assert_eq!(cluster.schedule(), ["4 a:1"]);
}

#[test]
fn a_job_that_does_not_fit_is_passed_over() {
    let mut cluster = Cluster::with_hosts(&[("a", 2), ("b", 2)]);
    let wide = cluster.test.submit(job(5, 5, ""));
    let tight = cluster.test.submit(job(3, 3, "span[hosts=1]"));
    cluster.test.submit(job(3, 3, ""));
    assert_eq!(cluster.schedule(), ["3 a:2 b:1"]);
    assert_eq!(cluster.reasons(wide), [(Obstacle::SlotsFull, 1), (Obstacle::TooFewSlots, 1)]);
    assert_eq!(cluster.reasons(tight)[1], (Obstacle::TooFewSlotsOnOneHost, 1));
}

#[test]
fn spans_and_ranges_shape_the_shares() {
    let placed = |spec| {
        let mut cluster = Cluster::with_hosts(&[("a", 1), ("b", 3), ("c", 4)]);
        cluster.test.submit(spec);
        cluster.schedule().concat()
    };
    assert_eq!(placed(job(2, 100, "")), "1 a:1 b:3 c:4");
    assert_eq!(placed(job(2, 2, "span[hosts=1]")), "1 b:2");
    assert_eq!(placed(job(2, 9, "span[hosts=1]")), "1 c:4");
    assert_eq!(placed(job(5, 5, "span[ptile=2]")), "1 b:2 c:2 a:1");
    assert_eq!(placed(job(6, 6, "span[ptile=2]")), "");
    assert_eq!(placed(job(2, 2, "span[ptile=8]")), "1 b:2");
}

#[test]
fn serial_jobs_spread_over_the_hosts() {
    let mut cluster = Cluster::with_hosts(&[("a", 2), ("b", 2)]);
    cluster.set_load("a", Some(Load { run_queue_15s: 3.0, ..Load::default() }));
    cluster.test.submit(spec("x[1-3]"));
    assert_eq!(cluster.schedule(), ["1[1] b:1", "1[2] a:1", "1[3] b:1"]);
}

#[test]
fn reserved_memory_is_counted_once_whether_or_not_it_is_in_use() {
    let mut cluster = Cluster::with_hosts(&[("a", 8)]);
    let load = |free, in_use| Load {
        free_memory: Size(free),
        reserved_memory_in_use: Size(in_use),
        ..Load::default()
    };
    cluster.set_load("a", Some(load(700, 0)));
    let jobs = [(); 3].map(|()| cluster.test.submit(job(1, 1, "rusage[mem=0.375]")));
    assert_eq!(cluster.schedule(), ["1 a:1"]);
    assert_eq!(cluster.reasons(jobs[1]), [(Obstacle::MemoryShort, 1)]);
    cluster.set_load("a", Some(load(500, 384)));
    assert_eq!(cluster.schedule(), ["2 a:1"]);
}

#[test]
fn memory_for_each_task_limits_the_slots_on_a_host() {
    let mut cluster = Cluster::with_hosts(&[("a", 8), ("b", 8)]);
    cluster.test.submit(job(3, 3, "rusage[mem=0.375/task]"));
    assert_eq!(cluster.schedule(), ["1 a:2 b:1"]);
}

#[test]
fn each_host_gives_its_own_reason() {
    let mut cluster = Cluster::with_hosts(&[("a", 4), ("b", 1), ("c", 4), ("d", 4)]);
    let mut config = config();
    config.queues[0].hosts = Members::AllExcept([named("a")].into());
    cluster.test.configure(config);
    cluster.set_load("c", None);
    cluster.set_load("d", Some(Load { run_queue_1m: 9.0, ..Load::default() }));
    let id = cluster.test.submit(job(1, 1, "select[ncpus>1 && r1m<2]"));
    assert!(cluster.schedule().is_empty());
    let expected =
        [(Obstacle::NotInQueue, 1), (Obstacle::NotSelected, 2), (Obstacle::LoadUnknown, 1)];
    assert_eq!(cluster.reasons(id), expected);
    cluster.set_load("d", Some(Load::default()));
    assert_eq!(cluster.schedule(), ["1 d:1"]);
}

#[test]
fn dependencies_and_array_limits_hold_jobs_back() {
    let mut cluster = Cluster::with_hosts(&[("a", 8)]);
    let array = cluster.test.submit(spec("x[1-3]%2"));
    let later = cluster.test.submit(after(array));
    let last = cluster.test.submit(after(later));
    assert_eq!(cluster.schedule(), ["1[1] a:1", "1[2] a:1"]);
    assert_eq!(cluster.reasons(array), [(Obstacle::ArrayLimit, 0)]);
    assert_eq!(cluster.reasons(later), [(Obstacle::DependencyUnmet, 0)]);
    (1..=2).for_each(|index| cluster.test.exit(element(array, index), 0));
    assert_eq!(cluster.schedule(), ["1[3] a:1"]);
    cluster.test.exit(element(array, 3), 0);
    assert_eq!(cluster.schedule(), ["2 a:1"]);
    cluster.test.exit(element(later, 0), 1);
    assert!(cluster.schedule().is_empty());
    assert_eq!(cluster.reasons(last), [(Obstacle::DependencyImpossible, 0)]);
}

#[test]
fn a_job_waits_for_a_removed_queue_to_return() {
    let mut cluster = Cluster::with_hosts(&[("a", 1)]);
    let id = cluster.test.submit(urgent(spec("x")));
    let mut without = config();
    without.queues.pop();
    cluster.test.configure(without);
    assert!(cluster.schedule().is_empty());
    assert_eq!(cluster.reasons(id), [(Obstacle::QueueGone, 0)]);
    cluster.test.configure(config());
    assert_eq!(cluster.schedule(), ["1 a:1"]);
}

#[test]
fn a_pass_costs_by_buckets_and_not_by_jobs() {
    let mut cluster = Cluster::with_hosts(&[("a", 2)]);
    for _ in 0..1000 {
        cluster.test.submit(job(3, 3, ""));
    }
    cluster.schedule();
    cluster.test.submit(spec("small"));
    assert_eq!(cluster.slice(Budget(100)).len(), 1);
}

#[test]
fn what_is_freed_during_a_pass_goes_to_the_highest_priority() {
    let mut cluster = Cluster::with_hosts(&[("a", 5)]);
    let first = cluster.test.submit(job(3, 3, ""));
    cluster.schedule();
    cluster.test.submit(urgent(job(3, 3, "")));
    cluster.test.submit(spec("x[1-9]"));
    while cluster.slice(Budget(1)).is_empty() {}
    cluster.test.exit(element(first, 0), 0);
    assert_eq!(cluster.schedule(), ["3[2] a:1", "2 a:3"]);
}

fn act(cluster: &mut Cluster, kind: u8, number: u32) {
    const NEEDS: [&str; 5] =
        ["", "span[hosts=1]", "span[ptile=2]", "rusage[mem=0.3/task]", "select[ncpus>2]"];
    let pick = |count: usize| number as usize % count.max(1);
    let jobs = cluster.test.state.jobs().count();
    let (some_job, host) = (JobId(1 + pick(jobs) as u64), ["a", "b", "c"][pick(3)]);
    let running = cluster.running();
    match kind {
        0 => drop(cluster.test.submit(job(1 + number % 3, 3, NEEDS[pick(5)]))),
        1 => drop(cluster.test.submit(urgent(spec(["x[1-4]%2", "y[1-3]", "z"][pick(3)])))),
        2 if jobs > 0 => drop(cluster.test.submit(after(some_job))),
        3 | 4 if !running.is_empty() => cluster.test.exit(running[pick(running.len())], number % 2),
        5 => cluster.test.control("ann", Control::Kill, element(some_job, number % 2)),
        6 => {
            let load = Load { free_memory: Size(1000), ..Load::default() };
            cluster.set_load(host, (!number.is_multiple_of(4)).then_some(load));
        }
        7 => cluster.test.register(host, &number.to_string(), 1 + number % 5),
        _ => drop(cluster.settle(Budget(u64::from(number % 40)))),
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn it_agrees_with_a_fresh_scheduler_whatever_its_budget(
        steps in prop::collection::vec((0..9_u8, any::<u32>()), 1..50),
        budget in 0..40_u64,
    ) {
        let mut cluster = Cluster::with_hosts(&[("a", 2), ("b", 3), ("c", 4)]);
        steps.into_iter().for_each(|(kind, number)| act(&mut cluster, kind, number));
        let state = cluster.test.state.clone();
        let expected = Scheduler::new(&state).plan(&state, &cluster.loads, AMPLE);
        let placements = cluster.settle(Budget(budget));
        prop_assert_eq!(&placements[..expected.len()], &expected[..]);

        let state = &cluster.test.state;
        let mut fresh = Scheduler::new(state);
        prop_assert_eq!(fresh.plan(state, &cluster.loads, AMPLE), []);
        prop_assert_eq!(&fresh.buckets, &cluster.scheduler.buckets);
        prop_assert_eq!(fresh.farm.hosts(), cluster.scheduler.farm.hosts());
        let reasons = |scheduler: &mut Scheduler| -> BTreeMap<_, _> {
            state.jobs().from(JobId(0)).map(|job| (job.id, scheduler.explain(state, job))).collect()
        };
        prop_assert_eq!(reasons(&mut fresh), reasons(&mut cluster.scheduler));
    }
}
