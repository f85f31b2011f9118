//! Writes into the journal how the pools of licence tokens are used.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_model::{Elapsed, Holding, PoolUse};
use muster_state::Command;

use super::Leading;
use super::proposals::Purpose;

/// A pool whose use has changed is written this often.
const INTERVAL: Duration = Duration::from_mins(1);

/// The others are, so that they outlast the trimming of the journal.
const LONGEST_SILENCE: Duration = Duration::from_hours(1);

/// The most pools in one entry.
const BATCH: usize = 100;

pub(super) struct Metering {
    due: Elapsed,
    /// What was last written of each pool, and when.
    written: BTreeMap<Holding, (PoolUse, Elapsed)>,
}

impl Metering {
    pub(super) fn new(elected: Elapsed) -> Self {
        Self { due: elected + INTERVAL, written: BTreeMap::new() }
    }
}

impl Leading<'_> {
    pub(super) fn meter_if_due(&mut self) {
        let now = self.now.elapsed;
        let has_pools = self.state.config().is_some_and(|it| !it.licences.pools.is_empty());
        if !has_pools || now < self.leader.metering.due {
            return;
        }
        let mut records = self.token_records();
        let Metering { due, written } = &mut self.leader.metering;
        *due = now + INTERVAL;
        written.retain(|_, (_, at)| now.since(*at) < LONGEST_SILENCE);
        records.retain(|it| written.get(&it.pool).is_none_or(|(earlier, _)| earlier != it));
        written.extend(records.iter().map(|record| (record.pool.clone(), (record.clone(), now))));
        for batch in records.chunks(BATCH) {
            self.propose(Command::Tokens(batch.to_vec()), Purpose::Upkeep);
        }
    }

    /// Of a pool whose servers have never answered there is nothing to say.
    fn token_records(&mut self) -> Vec<PoolUse> {
        let mut survey = self.survey();
        let pools = survey.token_pools().into_iter();
        let known = pools.filter(|pool| !pool.terms.is_served() || pool.supply.as_of.is_some());
        known.map(|pool| pool.record()).collect()
    }
}
