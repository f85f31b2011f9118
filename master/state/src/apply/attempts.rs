//! Starting, suspending and ending attempts.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_model::{
    Attempt, ElementId, Ending, Eviction, HostName, Incarnation, Kill, Outcome, Share, Slots,
    StartNumber, Suspension, SuspensionCause, Term,
};

use super::Applying;
use crate::journal::Event;
use crate::{Change, Decision, Payer, Placement, Plan, Verdict};

impl Applying<'_> {
    pub(super) fn follow(&mut self, term: Term, plan: Plan) -> Verdict {
        if plan.term != term || plan.revision != self.state.counters.revision {
            return Verdict::Stale;
        }
        for decision in plan.decisions {
            match decision {
                // What follows may count on what this attempt would have given back at once.
                Decision::Evict { element, eviction: Eviction::Suspend, .. }
                    if self.is_being_killed(element) =>
                {
                    break;
                }
                Decision::Start(placement) => self.start(placement),
                Decision::Evict { element, cause, eviction } => {
                    self.evict(element, cause, eviction)
                }
                Decision::Resume(element) => self.resume(element),
                Decision::End(element, termination) => {
                    self.instruct(element, |attempt| attempt.end(termination));
                }
            }
        }
        Verdict::Done
    }

    /// `size` gives the slots of a host, from its name and the slots that are wanted of it.
    fn fits(&self, shares: &[Share], size: impl Fn(&HostName, Slots) -> Slots) -> bool {
        let mut wanted = BTreeMap::<_, Slots>::new();
        shares.iter().for_each(|share| *wanted.entry(&share.host).or_default() += share.slots);
        let running = |host| self.state.hosts.holding(host).running_slots;
        wanted.into_iter().all(|(host, slots)| slots <= size(host, slots) - running(host))
    }

    fn is_being_killed(&self, element: ElementId) -> bool {
        self.state.jobs.attempt(element).is_some_and(|attempt| attempt.kill.is_some())
    }

    fn slots_of(&self, host: &HostName) -> Slots {
        let known = self.state.config().zip(self.state.hosts.life(host));
        known.map_or(Slots::ZERO, |(config, life)| config.hosts.slots(host, &life.facts))
    }

    /// The element may have been killed, or a host revoked or shrunk, since it was planned.
    fn start(&mut self, Placement { element, shares, is_backfilled }: Placement) {
        let Some(job) = self.state.jobs.get(element.job) else { return };
        if !job.waiting.pending.contains(element.index)
            || !self.fits(&shares, |host, _| self.slots_of(host))
        {
            return;
        }
        let past = job.waiting.requeued.get(&element.index).copied().unwrap_or_default();
        let first = shares.first().and_then(|share| self.state.hosts.joined.get_mut(&share.host));
        let Some(host) = first else { return };
        host.last_start = host.last_start.next();
        let attempt = Attempt {
            number: past.attempt.next(),
            shares,
            start: host.last_start,
            started: self.at,
            is_backfilled,
            preemptions: past.preemptions,
            suspension: None,
            paused: Duration::ZERO,
            kill: None,
            signals: Vec::new(),
        };
        self.state.hosts.hold(element, &attempt);
        self.state.jobs.start(element, attempt);
        self.changes.push(Change::Started(element));
    }

    fn evict(&mut self, element: ElementId, cause: SuspensionCause, eviction: Eviction) {
        let Some(attempt) = self.state.jobs.attempt(element) else { return };
        if attempt.kill.is_some() || (eviction == Eviction::Suspend && attempt.suspension.is_some())
        {
            return;
        }
        let since = self.at.elapsed;
        self.instruct(element, |attempt| {
            attempt.preemptions += u32::from(cause == SuspensionCause::Preemption);
            if eviction == Eviction::Suspend {
                attempt.suspension = Some(Suspension { cause, since });
            } else {
                let requeues = eviction == Eviction::Requeue;
                attempt.kill = Some(Kill { termination: cause.termination(), requeues });
            }
        });
        self.journal(Event::Evicted { element, cause, eviction });
    }

    fn resume(&mut self, element: ElementId) {
        // A host that has shrunk or gone stops no attempt, so it may have all that it started with.
        let size = |host: &HostName, own| self.slots_of(host).max(own);
        let attempt = self.state.jobs.attempt(element).filter(|it| self.fits(&it.shares, size));
        let Some(Suspension { since, .. }) = attempt.and_then(|it| it.suspension) else { return };
        let pause = self.at.elapsed.since(since);
        self.instruct(element, |attempt| {
            attempt.suspension = None;
            attempt.paused += pause;
        });
        self.journal(Event::Resumed { element });
    }

    /// Changes the attempt that `element` is running, if any.
    pub(super) fn instruct(&mut self, element: ElementId, change: impl FnOnce(&mut Attempt)) {
        let Some(mut attempt) = self.state.jobs.attempt(element).cloned() else { return };
        self.state.hosts.release(&attempt);
        change(&mut attempt);
        self.state.hosts.hold(element, &attempt);
        self.state.jobs.start(element, attempt);
        self.changes.push(Change::Controlled(element));
    }

    pub(super) fn end(
        &mut self,
        host: &HostName,
        incarnation: &Incarnation,
        outcomes: Vec<(StartNumber, Outcome)>,
    ) -> Verdict {
        if self.state.hosts.life(host).is_none_or(|life| life.incarnation != *incarnation) {
            return Verdict::Stale;
        }
        for (start, outcome) in outcomes {
            // A slave repeats a result until it hears that it is committed.
            if let Some(&element) = self.state.hosts.holding(host).attempts.get(&start) {
                self.finish(element, outcome);
            }
        }
        Verdict::Done
    }

    /// The only way for an attempt to end, so each is journalled and charged exactly once.
    pub(super) fn finish(&mut self, element: ElementId, outcome: Outcome) {
        let job = self.state.jobs.get(element.job).expect("the caller has found the element");
        let (spec, submitted) = (job.spec.clone(), job.submitted);
        let attempt = self.state.jobs.attempt(element).cloned();
        let is_requeued = attempt.as_ref().is_some_and(|attempt| is_requeued(attempt, &outcome));
        if let Some((attempt, config)) = attempt.as_ref().zip(self.state.config()) {
            let (payer, factors) =
                (Payer::new(&spec, &attempt.shares, config), *config.factors(&spec.queue));
            let spent = self.state.spending.entry(payer.clone()).or_default();
            spent.add(&outcome.usage, self.at.elapsed, &factors);
            self.changes.push(Change::Spent(payer));
            self.state.hosts.release(attempt);
        }
        self.journal(Event::Ended {
            element,
            user: spec.user.clone(),
            queue: spec.queue.clone(),
            project: spec.project.clone(),
            submitted,
            attempt,
            outcome: outcome.clone(),
            is_requeued,
        });
        if is_requeued {
            self.state.jobs.requeue(element);
        } else {
            self.state.jobs.finish(element, outcome, self.at);
        }
        self.changes.push(Change::Ended(element));
    }
}

/// Not if it ended by itself before the order reached it.
fn is_requeued(attempt: &Attempt, outcome: &Outcome) -> bool {
    let was_cut_short = |kill: Kill| {
        outcome.termination == Some(kill.termination) || outcome.ending == Ending::Lost
    };
    attempt.kill.is_some_and(|kill| kill.requeues && was_cut_short(kill))
}
