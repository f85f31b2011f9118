//! One walk through the order, in as many slices as its work needs.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_model::{
    ArrayIndex, Consumption, ElementId, Job, JobGroupName, JobId, JobSpec, Slots, hours,
};
use muster_state::{Decision, Placement, State};

use crate::farm::{Draft, Farm};
use crate::order::{Buckets, Next, Order, Shape, Turn};
use crate::place::{Search, Wish};
use crate::room::{self, Earmarks, Prey};
use crate::timeline::{Outlook, Window};
use crate::{admit, police};

/// What looking at a job, or placing an element, costs. Trying a host, or one test of a dependency,
/// costs 1.
const JOB_WORK: u64 = 8;

/// How much work one slice of a pass may do. It always does some.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget(pub u64);

/// A pass serves the jobs that were ready when it began, so it ends however fast others arrive.
#[derive(Debug, Default)]
pub(crate) struct Pass {
    /// `None` while attempts are being policed, and jobs moved between buckets.
    order: Option<Order>,
    /// For each job that it has served, the first index that it has not.
    cursors: BTreeMap<JobId, ArrayIndex>,
    /// The suspended attempts for which it gathers.
    recalled: BTreeSet<ElementId>,
    pub(crate) outcome: Outcome,
}

/// What a pass leaves for the next, and for those who ask why.
#[derive(Debug, Default)]
pub(crate) struct Outcome {
    pub(crate) earmarks: Earmarks,
    /// How many elements of each job wait for their victims to end.
    pub(crate) handovers: BTreeMap<JobId, u32>,
    /// The jobs whose earmarks have expired. Each sits out this one pass.
    pub(crate) resting: BTreeSet<JobId>,
}

/// The part of a pass that makes one plan.
pub(crate) struct Slice<'a> {
    pub(crate) state: &'a State,
    pub(crate) farm: &'a mut Farm,
    pub(crate) buckets: &'a mut Buckets,
    pub(crate) pass: &'a mut Pass,
    /// That of the pass before.
    pub(crate) earlier: &'a mut Outcome,
    pub(crate) unreviewed: &'a mut BTreeSet<JobId>,
    pub(crate) orphans: &'a mut BTreeSet<JobId>,
    pub(crate) entering: admit::Entering,
    pub(crate) decisions: Vec<Decision>,
    /// How many elements of each job it has started. The state has yet to hear of them.
    pub(crate) started: BTreeMap<JobId, u32>,
}

/// Who follows a turn.
enum Then {
    SameJob,
    NextJob,
    /// The refusal answers for the whole bucket.
    NextBucket,
}

type Served = (Then, Consumption);

impl<'a> Slice<'a> {
    /// Returns whether the pass is over.
    pub(crate) fn run(&mut self, Budget(mut left): Budget) -> bool {
        while self.step() {
            left = left.saturating_sub(JOB_WORK + self.farm.take_work());
            if left == 0 {
                return false;
            }
        }
        true
    }

    fn step(&mut self) -> bool {
        let Some(order) = &mut self.pass.order else {
            self.prepare();
            return true;
        };
        match order.pop(self.state, self.farm) {
            None => return false,
            Some(Next::Suspended(element)) => self.resume(element, false),
            Some(Next::Promised(job)) => {
                if let Some(shape) = self.buckets.shape_of(job).cloned() {
                    self.serve(job, &shape, None);
                }
            }
            Some(Next::Pending(turn, partition)) => self.take_turn(turn, partition),
        }
        true
    }

    fn prepare(&mut self) {
        if !police::police(self.farm, &mut self.decisions) {
            match self.unreviewed.pop_first() {
                Some(job) => {
                    self.charge_for_dependency(job);
                    let has_orphans = self.buckets.review(self.state, job, self.farm.now.wall);
                    self.orphans.extend(has_orphans.then_some(job));
                }
                None => self.begin_serving(),
            }
        }
    }

    fn charge_for_dependency(&self, id: JobId) {
        let job = self.state.jobs().get(id);
        self.farm.add_work(job.map_or(0, |job| self.buckets.dependencies.work(job)));
    }

    fn begin_serving(&mut self) {
        let classes = self.buckets.heads().filter_map(|(shape, _)| shape.service_class.clone());
        self.farm.guarantees.demanding = classes.collect();
        self.farm.withdraw_pledges(0);
        self.pass.order = Some(Order::new(self.farm, self.buckets, self.earlier));
    }

    fn resume(&mut self, element: ElementId, is_awaited: bool) {
        if self.pass.recalled.contains(&element) || !police::is_due_to_resume(self.farm, element) {
            return;
        }
        match police::resume(self.farm, element) {
            Ok(decision) => self.decisions.push(decision),
            Err(lacks) => {
                let tenant = &self.farm.tenants.all[&element];
                if is_awaited || police::is_nearly_resumed(tenant, &lacks) {
                    self.farm.recall(element);
                    self.pass.recalled.insert(element);
                }
            }
        }
    }

    fn take_turn(&mut self, turn: Turn, partition: Option<usize>) {
        let (then, used) = self.serve(turn.job(), &turn.shape, partition);
        let next = match then {
            Then::SameJob => Some(turn),
            Then::NextJob => turn.next(self.buckets),
            Then::NextBucket => None,
        };
        self.pass.order.as_mut().expect("the turn came from it").settle(next, &used);
    }

    /// Serves one element.
    fn serve(&mut self, id: JobId, shape: &Shape, partition: Option<usize>) -> Served {
        let nothing = |then| (then, Consumption::default());
        if self.pass.outcome.resting.contains(&id) {
            return nothing(Then::NextBucket);
        }
        let Some((job, element)) = self.next_element(id) else { return nothing(Then::NextJob) };
        self.try_element(job, element, shape, partition).unwrap_or(nothing(Then::NextBucket))
    }

    fn try_element(
        &mut self,
        job: &Job,
        element: ElementId,
        shape: &Shape,
        partition: Option<usize>,
    ) -> Option<Served> {
        let queue = admit::queue(self.state, self.farm, &job.spec).ok()?;
        admit::job_group(self.state, &job.spec, &self.entering).ok()?;
        let makes_room = partition.is_none();
        let prey =
            makes_room.then(|| Prey::of(self.farm, &job.spec, queue, shape.waited)).flatten();
        let is_parallel = job.spec.demand.min_slots > Slots(1) || job.spec.demand.is_exclusive;
        let earmarking = queue.earmarking.filter(|it| {
            makes_room && !it.longest.is_zero() && (is_parallel || it.covers_resources)
        });
        if prey.is_none() && earmarking.is_none() && self.farm.hosts.spare().next().is_none() {
            return None;
        }
        let mut wish = Wish::new(self.farm, &job.spec, shape.waited)?;
        (wish.partition, wish.has_earmark) =
            (partition, self.earlier.earmarks.contains_key(&job.id));
        if let Some(draft) = Search::new(self.farm, &wish, Outlook::Now).place() {
            return Some(self.start(element, &wish, draft));
        }
        let preempted = prey.and_then(|prey| self.preempt(element, &wish, &prey));
        preempted.or_else(|| self.earmark(job.id, &wish, earmarking?.longest))
    }

    /// Asked afresh each time, since the state moves between slices.
    fn next_element(&self, id: JobId) -> Option<(&'a Job, ElementId)> {
        let job =
            self.state.jobs().get(id).filter(|_| !self.pass.outcome.earmarks.contains_key(&id))?;
        self.charge_for_dependency(id);
        let count = |counts: &BTreeMap<JobId, u32>| counts.get(&id).copied().unwrap_or(0);
        let under_way = count(&self.started) + count(&self.pass.outcome.handovers);
        let allowance =
            admit::allowance(self.state, &self.buckets.dependencies, job, self.farm.now.wall);
        let allowance = allowance.ok().filter(|it| it.count() > under_way)?;
        let index = allowance.element(self.pass.cursors.get(&id).copied().unwrap_or_default())?;
        // An element that was requeued since the pass began is still on the farm.
        let element = ElementId { job: id, index };
        (!self.farm.tenants.all.contains_key(&element)).then_some((job, element))
    }

    fn start(&mut self, element: ElementId, wish: &Wish, draft: Draft) -> Served {
        let used = Consumption {
            slots: draft.shares.iter().map(|share| u64::from(share.slots.0)).sum(),
            committed_time: hours(wish.spec.limits.length().unwrap_or_default()),
            ..Consumption::default()
        };
        let is_backfilled = self.passes_an_earmark(wish, &draft);
        let placement =
            Placement { element, shares: draft.shares, holdings: Vec::new(), is_backfilled };
        self.decisions.push(self.farm.start(wish.spec.clone(), placement));
        *self.started.entry(element.job).or_default() += 1;
        self.move_past(element, &wish.spec);
        (Then::SameJob, used)
    }

    /// Whether `draft` has room only because its job ends before an earmark begins.
    fn passes_an_earmark(&self, wish: &Wish, draft: &Draft) -> bool {
        let window = wish.window(self.farm, Outlook::Now);
        let shortfalls = |window| Search::within(self.farm, wish, window).shortfalls(draft).count();
        window.length < Duration::MAX
            && self.farm.promised.count() > 0
            && shortfalls(Window { length: Duration::MAX, ..window }) > shortfalls(window)
    }

    fn preempt(&mut self, element: ElementId, wish: &Wish, prey: &Prey) -> Option<Served> {
        let preemption = room::preempt(self.farm, wish, prey)?;
        for (victim, eviction) in preemption.victims {
            self.decisions.push(self.farm.evict(victim, prey.cause, eviction));
        }
        if !preemption.waits {
            return Some(self.start(element, wish, preemption.draft));
        }
        self.farm.hand_over(preemption.draft.claims());
        let count = self.pass.outcome.handovers.entry(element.job).or_default();
        *count += 1;
        // In case this pass is given up.
        let earlier = self.earlier.handovers.entry(element.job).or_default();
        *earlier = (*earlier).max(*count);
        self.move_past(element, &wish.spec);
        let earmarked_slots = wish.spec.demand.min_slots.0.into();
        Some((Then::SameJob, Consumption { earmarked_slots, ..Consumption::default() }))
    }

    fn earmark(&mut self, job: JobId, wish: &Wish, longest: Duration) -> Option<Served> {
        let (outcome, earlier) = (&mut self.pass.outcome, self.earlier.earmarks.get(&job));
        if earlier.is_some_and(|earlier| self.farm.now.elapsed.since(earlier.since) >= longest) {
            outcome.resting.insert(job);
            return None;
        }
        if outcome.earmarks.len() >= self.farm.config().parameters.earmark_depth as usize {
            return None;
        }
        let earmark = room::earmark(self.farm, wish, earlier)?;
        let (used, is_planned) = (earmark.consumption(), earmark.start.is_some());
        outcome.earmarks.insert(job, earmark);
        // The job waits for these to resume and end. Others could keep them, and it, waiting for ever.
        let awaited = if is_planned { Vec::new() } else { self.farm.awaited() };
        awaited.into_iter().for_each(|element| self.resume(element, true));
        Some((Then::NextJob, used))
    }

    fn move_past(&mut self, element: ElementId, job: &JobSpec) {
        let groups = job.extras().job_group.iter().flat_map(JobGroupName::lineage);
        groups.for_each(|group| *self.entering.entry(group).or_default() += 1);
        self.earlier.earmarks.remove(&element.job);
        self.pass.cursors.insert(element.job, element.index.next());
    }
}
