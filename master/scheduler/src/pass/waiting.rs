//! Gathers what a job needs while it waits, be it pending or suspended.

use std::collections::BTreeSet;
use std::time::Duration;

use muster_model::{ElementId, JobId};

use super::{Errand, Served, Slice, Then, Title};
use crate::farm::{PoolId, Want};
use crate::order::Claimant;
use crate::place::{Search, Wish};
use crate::police::{self, RESUMING};
use crate::room::{self, Scope};
use crate::timeline::Outlook;

impl Slice<'_> {
    /// `is_awaited` if an earmark waits for its end.
    pub(super) fn resume(&mut self, element: ElementId, is_awaited: bool, errand: Errand) -> Then {
        if self.pass.recalled.contains(&element) || !police::is_due_to_resume(self.farm, element) {
            return Then::NextJob;
        }
        let tenant = &self.farm.tenants.all[&element];
        let arrears = police::arrears(self.farm, tenant);
        let lacks = police::lacks(self.farm, &arrears);
        if !(is_awaited || police::is_nearly_resumed(tenant, &lacks)) {
            return Then::NextJob;
        }
        let (wants, grants) = (self.farm.wants(&arrears, &RESUMING), tenant.asker.grants.clone());
        let level =
            self.farm.queue_position(&tenant.spec.queue).map(|it| self.farm.lanes[it].level);
        if self.is_lenders_prey(errand, &tenant.spec, &grants, &wants) {
            return Then::NextJob;
        }
        let claimant =
            Claimant { grants: &grants, queue: None, yields_only_to_owners: true, gathering: None };
        if errand.title != Title::Settled && self.lend_turn(claimant, &wants, level.unwrap_or(0)) {
            return Then::Again;
        }
        if lacks.is_empty() {
            self.decisions.push(police::resume(self.farm, element));
        } else {
            let pools = self.gathering(&wants, None).unwrap_or_default();
            self.note_gathering(&wants, &pools);
            self.farm.recall(element, &arrears, &pools);
            self.pass.recalled.insert(element);
        }
        Then::NextJob
    }

    /// `longest` is for how long its queue lets it keep slots, if it does.
    pub(super) fn earmark(
        &mut self,
        job: JobId,
        wish: &Wish,
        longest: Option<Duration>,
        errand: Errand,
    ) -> Option<Served> {
        // A turn is lent for the sake of tokens, and gives no right to keep slots idle.
        let longest = longest.filter(|_| !wish.is_early(self.farm));
        let has_slots = longest.is_some_and(|longest| self.may_keep_slots(job, longest));
        if self.pass.outcome.resting.contains(&job) || !(has_slots || self.may_gather(job, wish)) {
            return None;
        }
        let prospect = room::prospect(self.farm, wish, self.earlier.earmarks.get(&job))?;
        let wants = self.farm.wants(&prospect.1, &wish.window(self.farm, Outlook::Now));
        let pools = match has_slots && (wish.reserves_resources(self.farm) || is_many(&wants)) {
            true => wants.iter().filter(|want| want.free > 0).map(|want| want.pool).collect(),
            false => self.gathering(&wants, Some(job)).or_else(|| has_slots.then(BTreeSet::new))?,
        };
        if let Some(lent) =
            self.lend_turn_of(job, wish, if pools.is_empty() { &[] } else { &wants }, errand)
        {
            return Some(lent);
        }
        self.note_gathering(&wants, &pools);
        let (scope, earlier) = (Scope { has_slots, pools }, self.earlier.earmarks.get(&job));
        let earmark = room::earmark(self.farm, wish, prospect, scope, earlier);
        let (used, is_planned) = (earmark.consumption(), earmark.start.is_some());
        self.pass.outcome.earmarks.insert(job, earmark);
        if !is_planned {
            self.resume_awaited();
        }
        Some((Then::NextJob, used))
    }

    /// A job waits for these to resume and end. Others could keep them, and it, waiting for ever.
    fn resume_awaited(&mut self) {
        for element in self.farm.awaited() {
            self.resume(element, true, Errand { title: Title::Settled, ..Errand::default() });
        }
    }

    fn may_keep_slots(&mut self, job: JobId, longest: Duration) -> bool {
        let outcome = &mut self.pass.outcome;
        let earlier = self.earlier.earmarks.get(&job).filter(|it| it.scope.has_slots);
        if earlier.is_some_and(|earlier| self.farm.now.elapsed.since(earlier.since) >= longest) {
            outcome.resting.insert(job);
            return false;
        }
        let depth = self.farm.config().parameters.earmark_depth as usize;
        outcome.earmarks.len() < depth
            || outcome.earmarks.values().filter(|it| it.scope.has_slots).count() < depth
    }

    /// A quick test, which spares most jobs the search for their place.
    fn may_gather(&self, job: JobId, wish: &Wish) -> bool {
        !wish.asker.grants.is_empty() && {
            let search = Search::new(self.farm, wish, Outlook::Now);
            let mut gates = wish.choices().map(|choice| search.gate(choice));
            gates.any(|gate| self.gathering(&search.wants(&gate), Some(job)).is_some())
        }
    }

    /// The pools in which a job that needs several tokens keeps those that come free, in whatever
    /// queue it is. Only the first that is short of a pool does, and only once one there is its to
    /// take: promising it the next would pass over whoever's turn that will be.
    fn gathering(&self, wants: &[Want], job: Option<JobId>) -> Option<BTreeSet<PoolId>> {
        let mut short = wants.iter().filter(|want| want.is_short()).peekable();
        short.peek().filter(|_| is_many(wants))?;
        let is_first = short.all(|want| !self.pass.contest.awaited.contains(&want.pool));
        let earlier = job.and_then(|job| self.earlier.earmarks.get(&job));
        let has_begun = |pool| earlier.is_some_and(|earlier| earlier.scope.pools.contains(pool));
        let kept = wants.iter().filter(|want| want.free > 0 || has_begun(&want.pool));
        Some(kept.map(|want| want.pool).collect::<BTreeSet<_>>())
            .filter(|it| is_first && !it.is_empty())
    }

    fn note_gathering(&mut self, wants: &[Want], pools: &BTreeSet<PoolId>) {
        let short = wants.iter().filter(|want| want.is_short() && !pools.is_empty());
        self.pass.contest.awaited.extend(short.map(|want| want.pool));
    }
}

/// Whether jobs that need one token each could starve a job with these wants.
fn is_many(wants: &[Want]) -> bool {
    wants.iter().map(|want| want.tokens).sum::<u64>() > 1
}
