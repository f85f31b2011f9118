//! What must be true of each master once all work has ended.

use muster_model::{ArrayIndex, Ending, JobId, Outcome};
use muster_replication::Records;
use muster_server::bridge;
use muster_state::State;
use muster_state::store::keys;

use super::requests::Commission;
use super::{Promise, Witness};
use crate::site::Cluster;
use crate::users::Tag;

impl Witness {
    pub fn examine(&mut self, cluster: Cluster, state: &State, records: &Records) {
        let is_stored = bridge::load_state(records).unwrap() == *state;
        self.require(is_stored, Promise::ReplicasAgree, || {
            format!("a master of {cluster:?} has another state on disk than in memory")
        });
        let chronicle = &self.chronicles[cluster as usize];
        let journal: Vec<_> = records.range(keys::JOURNAL).map(|it| it.unwrap().1).collect();
        let (is_whole, open) = (journal == chronicle.journal, chronicle.open.clone());
        self.require(is_whole && open.is_empty(), Promise::EachAttemptIsAccountedOnce, || {
            format!("a journal of {cluster:?} lacks records, or the ends of {open:?}")
        });
        let own = self.commissions.iter().filter(|it| it.work.home == cluster);
        let breaches: Vec<_> = own.filter_map(|it| check_end(it, state).err()).collect();
        breaches.into_iter().for_each(|(promise, what)| self.breach(promise, what));
    }
}

fn check_end(commission: &Commission, state: &State) -> Result<(), (Promise, String)> {
    let Commission { work, acknowledged, .. } = commission;
    let job = acknowledged.and_then(|(job, _)| state.jobs().get(JobId(job)));
    let job = job.filter(|job| Tag::of(job.spec.shown_name()) == work.tag);
    let job = job.ok_or((Promise::NothingAcknowledgedIsLost, format!("{:?} is gone", work.tag)))?;
    for index in work.indices() {
        let outcome = job.element(ArrayIndex(index)).and_then(|element| element.outcome());
        if !commission.is_kill_asked && !outcome.is_some_and(|it| is_true(commission, index, it)) {
            let what = format!("{:?}[{index}] has ended at home as {outcome:?}", work.tag);
            return Err((Promise::JobsOutliveDaemons, what));
        }
    }
    Ok(())
}

fn is_true(Commission { work, careers, .. }: &Commission, index: u32, outcome: &Outcome) -> bool {
    careers.get(&index).is_some_and(|career| match outcome.ending {
        Ending::Exited(code) => career.launches > 0 && code == work.exit_code,
        Ending::Lost => career.was_lost && !work.is_rerunnable,
        _ => false,
    })
}
