//! What must be true of a world that has been drained.

use muster_model::{ArrayIndex, JobId};
use muster_state::journal::{Event, JournalRecord};
use muster_state::store::{decode, keys};

use crate::master::SimulatedMaster;
use crate::slave::{SLOTS, exit_code};
use crate::world::World;

pub fn check(world: &World) {
    let seed = world.seed;
    let acknowledged = sorted(world.clients.iter().flat_map(|it| it.acknowledged.clone()));
    let launched = world.slave.launched.iter().map(|it| (JobId(it.job), it.script.clone()));
    assert_eq!(sorted(launched), acknowledged, "seed {seed}: each job starts once");
    assert!(acknowledged.is_sorted_by(|one, next| one.0 < next.0), "seed {seed}: an ID came twice");
    assert_eq!(world.slave.most_running, SLOTS as usize, "seed {seed}");

    let endings = sorted(acknowledged.iter().map(|(job, script)| (*job, Some(exit_code(script)))));
    for master in world.masters() {
        assert_eq!(master.master.state().jobs().count(), endings.len(), "seed {seed}");
        for (job, code) in &endings {
            assert_eq!(remembered_exit_code(master, *job), *code, "seed {seed}: job {job}");
        }
        assert_eq!(journalled_endings(master), endings, "seed {seed}: each is accounted once");
    }
}

fn remembered_exit_code(master: &SimulatedMaster, job: JobId) -> Option<u32> {
    master.master.state().jobs().get(job)?.element(ArrayIndex::NONE)?.outcome()?.exit_code()
}

fn journalled_endings(master: &SimulatedMaster) -> Vec<(JobId, Option<u32>)> {
    let records = master.driver.records().unwrap();
    let journal = records.range(keys::JOURNAL).map(|record| decode(&record.unwrap().1).unwrap());
    sorted(journal.filter_map(|record: JournalRecord| match record.event {
        Event::Ended { element, outcome, .. } => Some((element.job, outcome.exit_code())),
        _ => None,
    }))
}

fn sorted<Item: Ord>(items: impl Iterator<Item = Item>) -> Vec<Item> {
    let mut items: Vec<_> = items.collect();
    items.sort();
    items
}
