//! Starting and ending attempts.

use muster_model::{
    Attempt, AttemptNumber, ElementId, HostName, Incarnation, Outcome, Share, StartNumber, Term,
};

use super::Applying;
use crate::journal::Event;
use crate::{Change, Placement, Plan, Verdict};

impl Applying<'_> {
    pub(super) fn start(&mut self, term: Term, plan: Plan) -> Verdict {
        if plan.term != term || plan.config != self.state.counters.config {
            return Verdict::Stale;
        }
        for placement in plan.placements {
            // The element may have been killed, or a host revoked or shrunk, since it was planned.
            if self.is_pending(placement.element) && placement.shares.iter().all(|it| self.fits(it))
            {
                self.start_attempt(placement);
            }
        }
        Verdict::Done
    }

    fn is_pending(&self, element: ElementId) -> bool {
        let job = self.state.jobs.get(element.job);
        job.is_some_and(|job| job.waiting.pending.contains(element.index))
    }

    fn fits(&self, share: &Share) -> bool {
        let hosts = &self.state.hosts;
        let (Some(config), Some(life)) = (self.state.config(), hosts.life(&share.host)) else {
            return false;
        };
        let holding = hosts.holding(&share.host);
        share.slots <= config.slots.of(&share.host, &life.facts) - holding.slots
            && share.memory <= life.facts.memory - holding.memory
    }

    fn start_attempt(&mut self, Placement { element, shares }: Placement) {
        let first = shares.first().and_then(|share| self.state.hosts.joined.get_mut(&share.host));
        let Some(host) = first else { return };
        host.last_start = host.last_start.next();
        let attempt = Attempt {
            number: AttemptNumber(1),
            shares,
            start: host.last_start,
            started: self.at,
            kill: None,
            signals: Vec::new(),
        };
        self.state.hosts.hold(element, &attempt);
        self.state.jobs.start(element, attempt);
        self.changes.push(Change::Started(element));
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

    /// The only way for an element to finish, so each is journalled exactly once.
    pub(super) fn finish(&mut self, element: ElementId, outcome: Outcome) {
        let job = self.state.jobs.get(element.job).expect("the caller has found the element");
        let attempt = self.state.jobs.attempt(element);
        if let Some(attempt) = attempt {
            self.state.hosts.release(attempt);
        }
        self.journal(Event::Ended {
            element,
            user: job.spec.user.clone(),
            queue: job.spec.queue.clone(),
            project: job.spec.project.clone(),
            submitted: job.submitted,
            attempt: attempt.cloned(),
            outcome: outcome.clone(),
        });
        self.state.jobs.finish(element, outcome, self.at);
        self.changes.push(Change::Ended(element));
    }
}
