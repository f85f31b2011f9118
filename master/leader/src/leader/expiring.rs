//! What time alone does to jobs: deadlines of those that wait, orphans, and migration.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_model::{
    Attempt, ElementId, Handlings, IndexSet, Job, JobId, Stamp, Termination, Timestamp,
};
use muster_state::{Change, Command, Selected, State};

use super::Leading;
use super::proposals::Purpose;

/// The most entries that one tick proposes.
const ENTRIES_IN_TICK: usize = 200;

/// The most elements in one entry.
const ELEMENTS_IN_ENTRY: usize = 20_000;

/// When to look at what. Each is judged afresh when its time comes, so none is ever called off.
#[derive(Default)]
pub(super) struct Expiries {
    due: BTreeSet<(Timestamp, Matter)>,
    /// The same, by matter.
    times: BTreeMap<Matter, Timestamp>,
    /// The jobs that have had their grace, and more orphans than one entry ends.
    overdue: BTreeSet<JobId>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Matter {
    Deadline(JobId),
    Orphans(JobId),
    Migration(ElementId),
}

impl Expiries {
    pub(super) fn new(state: &State, wall: Timestamp) -> Self {
        let (mut expiries, now) = (Self::default(), Stamp { wall, elapsed: state.elapsed() });
        for job in state.jobs().from(JobId(0)) {
            expiries.watch_deadline(job);
            for (index, attempt) in job.attempts() {
                let matter = Matter::Migration(ElementId { job: job.id, index });
                expiries.set(matter, migration(state, job, attempt, now));
            }
        }
        expiries
    }

    pub(super) fn observe(&mut self, state: &State, change: &Change, now: Stamp) {
        let job = change.progressed_job().and_then(|job| state.jobs().get(job));
        if let Change::Amended(job) = change {
            self.set(Matter::Orphans(*job), None);
            self.overdue.remove(job);
        }
        if let Some(job) = job.filter(|job| job.waiting.is_empty()) {
            self.overdue.remove(&job.id);
        }
        let Some(job) = job.filter(|job| job.spec.extras.is_some() || job.spec.is_rerunnable)
        else {
            return;
        };
        self.watch_deadline(job);
        if let Some(element) = change.progressed_element() {
            let time = state.jobs().attempt(element).and_then(|it| migration(state, job, it, now));
            self.set(Matter::Migration(element), time);
        }
    }

    fn watch_deadline(&mut self, job: &Job) {
        let deadline = job.spec.extras().deadline.filter(|_| !job.waiting.is_empty());
        self.set(Matter::Deadline(job.id), deadline);
    }

    fn set(&mut self, matter: Matter, time: Option<Timestamp>) {
        if let Some(earlier) = self.times.remove(&matter) {
            self.due.remove(&(earlier, matter));
        }
        self.due.extend(time.map(|time| (time, matter)));
        self.times.extend(time.map(|time| (matter, time)));
    }

    fn take_due(&mut self, now: Timestamp) -> Option<Matter> {
        let &(_, matter) = self.due.first().filter(|(time, _)| *time <= now)?;
        self.set(matter, None);
        Some(matter)
    }
}

impl Leading<'_> {
    pub(super) fn expire_if_due(&mut self) {
        for id in self.leader.scheduler.take_orphaned_jobs() {
            let grace = self.state.jobs().get(id).and_then(|job| self.orphan_grace(job));
            let (matter, expiries) = (Matter::Orphans(id), &mut self.leader.expiries);
            if expiries.overdue.remove(&id) {
                expiries.set(matter, Some(self.now.wall));
            } else if !expiries.times.contains_key(&matter) {
                expiries.set(matter, grace.map(|grace| self.now.wall + grace));
            }
        }
        for _ in 0..ENTRIES_IN_TICK {
            let Some(matter) = self.leader.expiries.take_due(self.now.wall) else { return };
            // Its changes bring up whatever it leaves to do.
            if let Some(command) = self.expiry(matter) {
                if let Command::Expire { selected, termination: Termination::Orphan, .. } = &command
                    && selected.indices.len() == ELEMENTS_IN_ENTRY as u64
                {
                    self.leader.expiries.overdue.insert(selected.job);
                }
                self.propose(command, Purpose::Upkeep);
            }
        }
    }

    fn orphan_grace(&self, job: &Job) -> Option<Duration> {
        let own = job.spec.extras().ends_if_orphaned.then_some(Duration::ZERO);
        own.or(self.config().parameters.orphan_grace)
    }

    fn expiry(&self, matter: Matter) -> Option<Command> {
        let (jobs, now) = (self.state.jobs(), self.now.wall);
        let expire = |job: &Job, indices: IndexSet, termination| {
            let selected = Selected { job: job.id, indices };
            let is_any = !selected.indices.is_empty();
            is_any.then_some(Command::Expire { selected, amendment: job.amendment, termination })
        };
        match matter {
            Matter::Deadline(id) => {
                let job = jobs
                    .get(id)
                    .filter(|it| it.spec.extras().deadline.is_some_and(|it| it <= now))?;
                let waiting = job.waiting.pending.iter().chain(job.waiting.held.iter());
                expire(job, waiting.take(ELEMENTS_IN_ENTRY).collect(), Termination::Deadline)
            }
            Matter::Orphans(id) => {
                let job = jobs.get(id).filter(|job| self.orphan_grace(job).is_some())?;
                let orphans =
                    self.leader.scheduler.orphans(self.state, job, now, ELEMENTS_IN_ENTRY);
                expire(job, orphans, Termination::Orphan)
            }
            Matter::Migration(element) => {
                let time =
                    migration(self.state, jobs.get(element.job)?, jobs.attempt(element)?, self.now);
                time.map(|_| Command::Migrate(element))
            }
        }
    }
}

/// When an attempt that stays suspended is to be requeued.
fn migration(state: &State, job: &Job, attempt: &Attempt, now: Stamp) -> Option<Timestamp> {
    let suspension =
        attempt.suspension.filter(|_| attempt.kill.is_none() && attempt.stop.is_none())?;
    let patience = Handlings::of(&job.spec, state.config()?).migration(&job.spec)?;
    Some(now.wall_at(suspension.since + patience))
}
