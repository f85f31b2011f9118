//! Has the scheduler rest after a long search.
//!
//! On a large farm there is news at every moment, so one pass would follow another, and every
//! command would wait for a slice of it.

use std::mem;
use std::time::Duration;

use muster_model::Elapsed;

/// A slice that decides this much is dispatch, which is never put off.
const MANY_DECISIONS: usize = 100;

/// A pass may search for this many slices, and be followed at once.
const FREE_SLICES: u32 = 2;

/// A few times what a slice takes.
const REST_FOR_A_SLICE: Duration = Duration::from_millis(20);
const LONGEST_REST: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Pacing {
    /// How many slices of this pass have found little to do.
    searches: u32,
    rests_until: Option<Elapsed>,
}

impl Pacing {
    pub(super) fn is_resting(&self) -> bool {
        self.rests_until.is_some()
    }

    pub(super) fn observe_time(&mut self, now: Elapsed) {
        self.rests_until.take_if(|end| *end <= now);
    }

    pub(super) fn note_slice(&mut self, decisions: usize) {
        self.searches += u32::from(decisions < MANY_DECISIONS);
    }

    pub(super) fn end_pass(&mut self, now: Elapsed) {
        let rest = REST_FOR_A_SLICE * mem::take(&mut self.searches).saturating_sub(FREE_SLICES);
        self.rests_until = (!rest.is_zero()).then(|| now + rest.min(LONGEST_REST));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rest_milliseconds(slices: usize, decisions: usize) -> u64 {
        let mut pacing = Pacing::default();
        (0..slices).for_each(|_| pacing.note_slice(decisions));
        pacing.end_pass(Elapsed(0));
        let has_rested = |now: &u64| {
            pacing.observe_time(Elapsed(*now));
            !pacing.is_resting()
        };
        (0..).find(has_rested).unwrap()
    }

    #[test]
    fn only_a_long_search_earns_a_rest_and_that_is_bounded() {
        let rests = [(2, 0), (5, 3), (5, 100), (9000, 0)].map(|it| rest_milliseconds(it.0, it.1));
        assert_eq!(rests, [0, 60, 0, 1000]);
    }
}
