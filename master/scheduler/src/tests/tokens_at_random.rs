//! Jobs that really check out, on a server that runs dry, whatever the policies.

use muster_model::testing::{list, named};
use muster_model::{Attempt, ElementId, JobId, SuspensionCause, Tokens};
use muster_state::Decision;
use proptest::prelude::*;

use super::served::{OUTSIDER, Served};
use crate::{Budget, Scheduler};

const ISSUED: usize = 7;

#[derive(Clone, Debug)]
enum Step {
    Submit(String),
    /// The attempt at this position checks out, or gives back and stops if it has been told to.
    Act(usize),
    /// It stops, and keeps what it has.
    Freeze(usize),
    Finish(usize),
    Poll,
    FailPoll,
    Wait,
    FailOver,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let job = (prop::sample::select(&["a", "b", "c"][..]), any::<bool>(), 1..4, 1..3);
    let job = job.prop_map(|(project, is_urgent, tokens, slots)| {
        let queue = if is_urgent { "urgent" } else { "normal" };
        Step::Submit(format!("-Lp {project} -q {queue} -n {slots} -R rusage[sim={tokens}]"))
    });
    let step = prop_oneof![
        6 => job,
        9 => (0..9_usize).prop_map(Step::Act),
        1 => (0..9_usize).prop_map(Step::Freeze),
        3 => (0..9_usize).prop_map(Step::Finish),
        5 => Just(Step::Poll),
        1 => Just(Step::FailPoll),
        1 => Just(Step::Wait),
        1 => Just(Step::FailOver),
    ];
    prop::collection::vec(step, 0..120)
}

fn attempt(served: &Served, position: usize) -> Option<(u64, Attempt)> {
    let attempts = served.attempts();
    let element: ElementId = *attempts.get(position.checked_rem(attempts.len())?)?;
    Some((element.job.0, served.test.state.jobs().attempt(element)?.clone()))
}

/// `frozen` are the jobs that have stopped for their present recall.
fn take(served: &mut Served, frozen: &mut Vec<u64>, step: &Step) {
    let chosen = match step {
        Step::Act(it) | Step::Freeze(it) | Step::Finish(it) => attempt(served, *it),
        _ => None,
    };
    match (step, chosen.filter(|(job, _)| !frozen.contains(job))) {
        (Step::Submit(options), _) => _ = served.submit(options),
        (Step::Act(_) | Step::Freeze(_), Some((job, attempt))) if attempt.recall.is_some() => {
            if matches!(step, Step::Act(_)) {
                served.check_in(job);
            }
            served.stop(job);
            frozen.push(job);
        }
        (Step::Act(_), Some((job, attempt))) => {
            served.check_in(job);
            served.checkouts.extend((0..attempt.declared(&named("sim")).0).map(|_| job));
            assert!(served.checkouts.len() <= ISSUED, "a checkout of job {job} fails");
        }
        (Step::Finish(_), Some((job, _))) => {
            served.check_in(job);
            served.finish(job);
        }
        (Step::Poll, _) => served.poll(),
        (Step::FailPoll, _) => served.fail_poll(),
        (Step::Wait, _) => served.wait(1),
        (Step::FailOver, _) => {
            served.observe();
            served.scheduler = Scheduler::new(&served.test.state);
            frozen.iter().for_each(|job| served.stop(*job));
        }
        _ => {}
    }
}

fn declared(served: &Served, element: ElementId) -> Tokens {
    served.test.state.jobs().attempt(element).map_or(Tokens::ZERO, |it| it.declared(&named("sim")))
}

fn settle(served: &mut Served, frozen: &mut Vec<u64>, budget: Budget) {
    let mut begun = Vec::new();
    for decision in served.settle(budget) {
        match decision {
            Decision::Resume(element) => {
                frozen.retain(|job| *job != element.job.0);
                begun.push(element);
            }
            Decision::Start(placement) => begun.push(placement.element),
            // One that takes several may overdraw its account in an owner's turn, and lose them.
            Decision::Evict { element, cause: SuspensionCause::Licence, .. }
                if declared(served, element) == Tokens(1) =>
            {
                assert!(!begun.contains(&element), "{element} got its tokens only to lose them");
            }
            _ => {}
        }
    }
}

proptest! {
    #![proptest_config(muster_model::testing::seeded())]

    #[test]
    fn no_checkout_fails_and_every_job_ends(steps in steps(), slots in 3..12_u32, has_priority: bool, budget in 1..300_u64) {
        let mut served = Served::new(slots, ISSUED as u32, &[("a", 1, 3), ("b", 2, 2), ("c", 1, 0)]);
        served.pool(|pool| pool.accounts[1].non_shared = Tokens(1));
        if has_priority {
            served.queue("urgent", |queue| queue.preemption.victims = list("all"));
        }
        served.checkouts.push(OUTSIDER);
        served.poll();
        let frozen = &mut Vec::new();
        let ending = (0..).flat_map(|it| [Step::Poll, Step::Act(it), Step::Finish(it)]);
        for (count, step) in steps.iter().cloned().chain(ending).enumerate() {
            take(&mut served, frozen, &step);
            settle(&mut served, frozen, Budget(budget));
            let mut jobs = served.test.state.jobs().from(JobId(0));
            if count > steps.len() && served.attempts().is_empty() && jobs.all(|it| it.waiting.pending.is_empty()) {
                break;
            }
            prop_assert!(count < 2000, "some jobs never end: {:?}", served.attempts());
        }
    }
}
