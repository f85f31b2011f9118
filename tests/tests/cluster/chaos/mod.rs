//! Jobs run while their cluster is killed, paused, cut apart and rebooted. What they record of
//! themselves is then held against `bhist` and `bacct`.
//!
//! `MUSTER_CHAOS_JOBS` sets the size, and `MUSTER_CHAOS_SEED` the order of the faults.

mod audit;
mod desk;
mod evidence;
mod farm;
mod faults;
mod workload;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use std::{env, thread};

use fastrand::Rng;
use muster_tests::wait_until;

use self::evidence::Evidence;
use self::farm::Farm;
use self::faults::{FAULTS, Fault};
use self::workload::Workload;

const SHORT_RUN_JOBS: usize = 1200;
const MOST_JOBS_IN_A_ROUND: usize = 500;
const SHOWN_VIOLATIONS: usize = 20;

/// Some faults at once, during a batch of jobs.
struct Round {
    faults: Vec<Fault>,
    length: Duration,
}

fn setting<Number: std::str::FromStr>(name: &str) -> Option<Number> {
    let text = env::var(name).ok().filter(|text| !text.is_empty())?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

/// Every kind of fault has its turn before any has another.
fn plan(count: usize, random: &mut Rng) -> Vec<Round> {
    let mut deck = FAULTS;
    let round = |number: usize| {
        if number.is_multiple_of(deck.len()) {
            random.shuffle(&mut deck);
        }
        let second = random.choice(FAULTS).filter(|_| number % 3 == 2);
        if number % 25 == 24 {
            return Round { faults: vec![Fault::SilenceHost], length: Duration::ZERO };
        }
        Round {
            faults: second.into_iter().chain([deck[number % deck.len()]]).collect(),
            length: Duration::from_millis(random.u64(200..3000)),
        }
    };
    (0..count).map(round).collect()
}

/// Strikes once the batch is under way, and returns when all of it is acknowledged.
fn play(round: &Round, batch: usize, farm: &mut Farm, workload: &Workload, random: &mut Rng) {
    let leader = farm.leader();
    let under_way = workload.acknowledged() + batch / 2;
    thread::scope(|scope| {
        let users = scope.spawn(|| workload.submit(batch));
        wait_until("jobs", || users.is_finished() || workload.acknowledged() >= under_way);
        round.faults.iter().for_each(|fault| fault.strike(farm, leader, random));
        thread::sleep(round.length);
        if round.faults == [Fault::SilenceHost] {
            let desk = farm.desks().pop().unwrap();
            wait_until("jobs to be UNKWN", || desk.ok(&["bjobs"]).contains("UNKWN"));
        }
        farm.mend();
    });
    workload.await_backlog(batch);
}

#[test]
fn no_job_is_lost_doubled_or_misbilled() {
    let jobs = setting("MUSTER_CHAOS_JOBS");
    let Some(mut farm) = Farm::start() else {
        return assert_eq!(jobs, None, "a run was asked for, but there can be no namespaces");
    };
    let jobs = jobs.unwrap_or(SHORT_RUN_JOBS);
    let seed = setting("MUSTER_CHAOS_SEED").unwrap_or_else(|| fastrand::u64(..));
    println!("MUSTER_CHAOS_JOBS={jobs} MUSTER_CHAOS_SEED={seed}");
    let (mut random, began) = (Rng::with_seed(seed), Instant::now());
    let rounds = plan(FAULTS.len().max(jobs.div_ceil(MOST_JOBS_IN_A_ROUND)), &mut random);
    let workload = Workload::new(farm.desks(), farm.path());
    for (number, round) in (1..).zip(&rounds) {
        let batch = jobs * number / rounds.len() - workload.acknowledged();
        let (Round { faults, length }, seconds) = (round, began.elapsed().as_secs());
        println!("{seconds:5} s  round {number} of {}: {faults:?} for {length:.1?}", rounds.len());
        play(round, batch, &mut farm, &workload, &mut random);
    }
    workload.await_backlog(0);
    farm.check_daemons();

    let verdict = audit::judge(&Evidence::gather(&workload, &farm));
    println!("\n{}{verdict}Took {} s.", tally(&rounds), began.elapsed().as_secs());
    let shown: Vec<_> = verdict.violations.iter().take(SHOWN_VIOLATIONS).collect();
    assert!(shown.is_empty(), "{} violations: {shown:#?}", verdict.violations.len());
    assert_eq!(verdict.jobs, jobs);
}

fn tally(rounds: &[Round]) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for fault in rounds.iter().flat_map(|round| &round.faults) {
        *counts.entry(fault).or_default() += 1;
    }
    counts.iter().map(|(fault, count)| format!("{count:7}  {fault:?}\n")).collect()
}
