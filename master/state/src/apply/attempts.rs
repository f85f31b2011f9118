//! Starting, suspending and resuming attempts.

use std::collections::BTreeMap;

use muster_model::{
    AfterKill, Amendment, Attempt, ElementId, Eviction, HostName, Job, Kill, Share, Slots,
    StartNumber, Status, Suspension, SuspensionCause, Term, UserName,
};

use super::Applying;
use crate::journal::Event;
use crate::{Answer, Change, Decision, Placement, Plan, Verdict};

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
                Decision::Start(placement) => self.start(placement, plan.amendment),
                Decision::Evict { element, cause, eviction } => {
                    self.evict(element, cause, eviction)
                }
                Decision::Resume(element) => self.resume(element),
                Decision::Release(element) => self.instruct(element, Attempt::release),
                Decision::Spare(element) => self.instruct(element, Attempt::spare),
                Decision::Excuse(element) => self.instruct(element, Attempt::excuse),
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
        let running = |host| {
            let holding = self.state.hosts.holding(host);
            holding.running_slots + holding.stopped_slots
        };
        wanted.into_iter().all(|(host, slots)| slots <= size(host, slots) - running(host))
    }

    fn is_being_killed(&self, element: ElementId) -> bool {
        self.state.jobs.attempt(element).is_some_and(|attempt| attempt.kill.is_some())
    }

    fn slots_of(&self, host: &HostName) -> Slots {
        let known = self.state.config().zip(self.state.hosts.life(host));
        known.map_or(Slots::ZERO, |(config, life)| config.hosts.slots(host, &life.facts))
    }

    /// The element may have been killed, held or changed, or a host revoked or shrunk, since it was
    /// planned.
    fn start(&mut self, placement: Placement, seen: Amendment) {
        let ElementId { job, index } = placement.element;
        let is_as_planned =
            |job: &Job| job.waiting.pending.contains(index) && job.amendment <= seen;
        if self.state.jobs.get(job).is_some_and(is_as_planned)
            && self.fits(&placement.shares, |host, _| self.slots_of(host))
        {
            self.begin(placement, None, false);
        }
    }

    pub(super) fn force(
        &mut self,
        by: UserName,
        amendment: Amendment,
        placement: Placement,
        never_suspends: bool,
    ) -> Option<Answer> {
        let job = self.state.jobs.get(placement.element.job)?;
        let waits = matches!(job.status(placement.element.index)?, Status::Pending | Status::Held);
        let are_known = placement.shares.iter().all(|it| self.state.hosts.life(&it.host).is_some());
        (waits && are_known && job.amendment == amendment).then_some(())?;
        self.begin(placement, Some(by), never_suspends).map(|()| Answer::Done)
    }

    fn begin(
        &mut self,
        placement: Placement,
        by: Option<UserName>,
        never_suspends: bool,
    ) -> Option<()> {
        let Placement { element, shares, holdings, is_backfilled } = placement;
        let job = self.state.jobs.get(element.job)?;
        let past = self.state.jobs.past(element);
        let host = self.state.hosts.joined.get_mut(&shares.first()?.host)?;
        host.last_start = host.last_start.next();
        let attempt = Attempt {
            holdings,
            is_backfilled,
            never_suspends,
            is_preparing: job.spec.has_pre_exec,
            ..Attempt::after(&past.unwrap_or_default(), shares, host.last_start, self.at)
        };
        self.state.hosts.hold(element, &attempt);
        self.state.jobs.start(element, attempt.clone());
        self.changes.push(Change::Started(element));
        self.changes.extend(past.map(|_| Change::Past(element)));
        self.journal(Event::Started { element, attempt, by });
        Some(())
    }

    pub(super) fn prepared(&mut self, host: &HostName, starts: &[StartNumber]) -> Verdict {
        for start in starts {
            if let Some(&element) = self.state.hosts.holding(host).attempts.get(start) {
                self.instruct(element, |attempt| attempt.is_preparing = false);
            }
        }
        Verdict::Done
    }

    pub(super) fn migrate(&mut self, element: ElementId) -> Verdict {
        let attempt = self.state.jobs.attempt(element).filter(|attempt| attempt.kill.is_none());
        let Some(Suspension { cause, .. }) = attempt.and_then(|it| it.suspension) else {
            return Verdict::Stale;
        };
        let kill = Kill { termination: cause.termination(), then: AfterKill::Pend };
        self.instruct(element, |attempt| attempt.order(kill));
        self.journal(Event::Evicted { element, cause, eviction: Eviction::Requeue });
        Verdict::Done
    }

    fn evict(&mut self, element: ElementId, cause: SuspensionCause, eviction: Eviction) {
        let Some(attempt) = self.state.jobs.attempt(element) else { return };
        let is_suspended = match cause {
            SuspensionCause::Licence => attempt.recall.is_some(),
            _ => attempt.suspension.is_some(),
        };
        if attempt.kill.is_some() || (eviction == Eviction::Suspend && is_suspended) {
            return;
        }
        let is_preempted = matches!(cause, SuspensionCause::Preemption | SuspensionCause::Licence);
        let since = self.at.elapsed;
        self.instruct(element, |attempt| {
            attempt.preemptions += u32::from(is_preempted);
            if eviction == Eviction::Suspend {
                attempt.suspend(cause, since);
            } else {
                let then =
                    if eviction == Eviction::Requeue { AfterKill::Pend } else { AfterKill::Exit };
                attempt.kill = Some(Kill { termination: cause.termination(), then });
            }
        });
        self.journal(Event::Evicted { element, cause, eviction });
    }

    fn resume(&mut self, element: ElementId) {
        // A host that has shrunk or gone stops no attempt, so it may have all that it started with.
        let size = |host: &HostName, own| self.slots_of(host).max(own);
        let attempt = self.state.jobs.attempt(element).filter(|it| self.fits(&it.shares, size));
        if attempt.is_some_and(|attempt| attempt.suspension.is_some()) {
            let now = self.at.elapsed;
            self.instruct(element, |attempt| attempt.resume(now));
            self.journal(Event::Resumed { element });
        }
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
}
