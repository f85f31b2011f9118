mod controls;
mod format;
mod policies;
mod random;
mod restoring;
mod rules;

use muster_model::dependency::{Condition, Dependency, Stage, Subject};
use muster_model::testing::{named, spec};
use muster_model::{Elapsed, ElementId, Eviction, JobId, JobSpec, Share, Slots, SuspensionCause};

use crate::journal::{Event, JournalRecord};
use crate::store::{decode, keys};
use crate::testing::TestState;
use crate::{Act, Command, Decision, Placement};

fn on(element: ElementId, hosts: &[(&str, u32)]) -> Placement {
    let share = |&(host, slots)| Share::new(named(host), Slots(slots));
    let shares = hosts.iter().map(share).collect();
    Placement { element, shares, holdings: Vec::new(), is_backfilled: false }
}

fn preempt(element: ElementId, eviction: Eviction) -> Vec<Decision> {
    vec![Decision::Evict { element, cause: SuspensionCause::Preemption, eviction }]
}

fn close(host: &str, lock: &str) -> Act {
    Act::Close { hosts: vec![named(host)], lock: lock.into() }
}

fn after(job: JobId) -> JobSpec {
    let condition = Condition::Reached(Subject { job, index: None }, Stage::Done);
    JobSpec {
        dependency: Some(Dependency { text: job.to_string(), condition, is_paired: false }.into()),
        ..spec("after")
    }
}

fn clean(jobs: &[JobId]) -> Command {
    Command::Tidy { jobs: jobs.into(), answers_before: Elapsed(0), journal_before: Elapsed(0) }
}

fn journal(test: &TestState) -> Vec<JournalRecord> {
    let records = test.records.range(keys::JOURNAL.start.to_vec()..keys::JOURNAL.end.into());
    records.map(|(_, value)| decode(value).unwrap()).collect()
}

fn journalled_ends(test: &TestState) -> Vec<ElementId> {
    let ended = |record: JournalRecord| match record.event {
        Event::Ended { element, requeue: None, .. } => Some(element),
        _ => None,
    };
    journal(test).into_iter().filter_map(ended).collect()
}
