//! Jobs, outside users and a server at random, seen through polls that are late or fail.

use std::collections::BTreeMap;

use muster_model::{Elapsed, Licences, Tokens};
use proptest::prelude::*;

use super::{checkout, element, licences, server, status, suspect};
use crate::{Checkout, Ledger, Poll, Status, Suspect};

/// The holder of the checkouts that are no job's.
const OUTSIDER: u64 = 0;

#[derive(Clone, Copy, Debug)]
enum Step {
    Start(u32),
    CheckOut,
    CheckIn,
    End,
    /// A job is written off, and its processes keep what they have.
    Lose,
    OutsiderTakes,
    Issue(u32),
    /// The next third of a poll: it begins, the server answers, or the answer arrives.
    Poll,
    FailPoll,
}

/// What the server really had when it answered.
#[derive(Clone, Default)]
struct Snapshot {
    issued: u32,
    checkouts: Vec<(u64, Checkout)>,
}

struct Flight {
    began: Elapsed,
    ended: Vec<Suspect>,
    answer: Option<Snapshot>,
}

struct World {
    licences: Licences,
    ledger: Ledger,
    random: fastrand::Rng,
    shows_pids: bool,
    now: u64,
    server: Snapshot,
    jobs: BTreeMap<u64, Suspect>,
    lost: Vec<u64>,
    flight: Option<Flight>,
    /// The latest that has reached the ledger.
    known: Snapshot,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        6 => (1..4_u32).prop_map(Step::Start),
        8 => Just(Step::CheckOut),
        2 => Just(Step::CheckIn),
        3 => Just(Step::End),
        1 => Just(Step::Lose),
        1 => Just(Step::OutsiderTakes),
        1 => (0..12_u32).prop_map(Step::Issue),
        9 => Just(Step::Poll),
        1 => Just(Step::FailPoll),
    ];
    prop::collection::vec(step, 0..300)
}

impl World {
    fn new(seed: u64, shows_pids: bool) -> Self {
        Self {
            licences: licences(),
            ledger: Ledger::default(),
            random: fastrand::Rng::with_seed(seed),
            shows_pids,
            now: 0,
            server: Snapshot { issued: 10, checkouts: Vec::new() },
            jobs: BTreeMap::new(),
            lost: Vec::new(),
            flight: None,
            known: Snapshot::default(),
        }
    }

    fn step(&mut self, step: Step) {
        self.now += 1;
        let job = self.random.choice(self.jobs.keys().copied());
        match (step, job) {
            (Step::Start(tokens), _) => self.start(tokens),
            (Step::CheckOut, Some(job)) => self.check_out(job),
            (Step::CheckIn, _) if !self.server.checkouts.is_empty() => {
                self.server.checkouts.remove(self.random.usize(..self.server.checkouts.len()));
            }
            (Step::End, Some(job)) => self.end(job, true),
            (Step::Lose, Some(job)) if is_alone(job) => self.end(job, false),
            (Step::OutsiderTakes, _) => self.take(OUTSIDER, "bob@desk"),
            (Step::Issue(issued), _) => self.server.issued = issued,
            (Step::Poll, _) => self.poll(),
            (Step::FailPoll, _) if self.flight.take().is_some() => {
                let before = self.free();
                self.ledger.fail(&server("one"), "hung".into());
                assert_eq!(self.free(), before, "a failed poll changes nothing");
            }
            _ => {}
        }
    }

    /// As the scheduler reckons it.
    fn free(&self) -> u32 {
        let pool = &self.licences.pools[0];
        let held = |job: &Suspect| {
            job.declared(&pool.feature).max(self.ledger.checked_out(pool, job.element))
        };
        (self.ledger.supply(pool).tokens - self.jobs.values().map(held).sum()).0
    }

    /// As one would who knew whose each checkout in `snapshot` was.
    fn truly_free(&self, snapshot: &Snapshot) -> u32 {
        let is_outside =
            |(holder, _): &&(u64, _)| *holder == OUTSIDER || self.lost.contains(holder);
        let outside = snapshot.checkouts.iter().filter(is_outside).count() as u32;
        let promised: Tokens =
            self.jobs.values().flat_map(|job| job.declared.values()).copied().sum();
        snapshot.issued.saturating_sub(outside + promised.0)
    }

    fn start(&mut self, tokens: u32) {
        if tokens <= self.free() {
            let job = self.now;
            let suspect = suspect(job, &place(job), tokens);
            self.jobs.insert(
                job,
                Suspect { started: Elapsed(self.now), pids: vec![job as u32], ..suspect },
            );
        }
    }

    fn check_out(&mut self, job: u64) {
        let held = self.server.checkouts.iter().filter(|(holder, _)| *holder == job).count();
        if self.jobs[&job].declared.values().any(|declared| declared.0 as usize > held) {
            self.take(job, &place(job));
        }
    }

    fn take(&mut self, holder: u64, place: &str) {
        if self.server.checkouts.len() < self.server.issued as usize {
            let pid = self.shows_pids.then_some(holder as u32);
            self.server.checkouts.push((holder, checkout(place, self.now, pid)));
        }
    }

    fn end(&mut self, job: u64, is_gone: bool) {
        let suspect = Suspect { has_ended: true, ..self.jobs.remove(&job).unwrap() };
        self.ledger.depart(&self.licences, element(job), is_gone);
        if is_gone {
            self.server.checkouts.retain(|(holder, _)| *holder != job);
            self.flight.iter_mut().for_each(|flight| flight.ended.push(suspect.clone()));
        } else {
            self.lost.push(job);
        }
    }

    fn poll(&mut self) {
        self.flight = match self.flight.take() {
            None => Some(Flight { began: Elapsed(self.now), ended: Vec::new(), answer: None }),
            Some(flight @ Flight { answer: None, .. }) => {
                Some(Flight { answer: Some(self.server.clone()), ..flight })
            }
            Some(Flight { began, mut ended, answer: Some(answer) }) => {
                ended.extend(self.jobs.values().cloned());
                let (server, status) = (&server("one"), &answer.status());
                let poll =
                    Poll { server, began, ended: Elapsed(self.now), status, suspects: &ended };
                self.ledger.record(&self.licences, &poll);
                self.known = answer;
                None
            }
        };
    }

    fn poll_undisturbed(&mut self) {
        self.flight = None;
        (0..3).for_each(|_| self.step(Step::Poll));
    }
}

impl Snapshot {
    fn status(&self) -> Status {
        status(self.issued, &self.checkouts.iter().map(|(_, it)| it.clone()).collect::<Vec<_>>())
    }
}

/// Whether a job has its user and host to itself. Nothing could tell a lost job's checkouts from
/// those of a neighbour.
fn is_alone(job: u64) -> bool {
    job.is_multiple_of(3)
}

fn place(job: u64) -> String {
    if is_alone(job) { format!("ann@host{job}") } else { "ann@shared".into() }
}

proptest! {
    #![proptest_config(muster_model::testing::seeded())]

    #[test]
    fn no_token_is_promised_twice_and_none_leaks(steps in steps(), seed: u64, shows_pids: bool) {
        let mut world = World::new(seed, shows_pids);
        for step in steps {
            world.step(step);
            let (free, truly_free) = (world.free(), world.truly_free(&world.known));
            prop_assert!(free <= truly_free, "{free} seem free after {step:?}, and {truly_free} are");
            prop_assert!(!shows_pids || free == truly_free, "{free} of {truly_free} after {step:?}");
        }
        while let Some(job) = world.jobs.keys().next().copied() {
            world.end(job, true);
        }
        world.poll_undisturbed();
        prop_assert_eq!(world.free(), world.truly_free(&world.server));
    }
}
