//! Divides the core thread between the scheduler and all else.
//!
//! On a large farm there is news at every moment, so one pass would follow another, and every
//! command would wait for a slice of it. So slices are short, and a long search earns a rest. But
//! they grow with what was applied since the last, or a flood of jobs would outrun their dispatch.

use std::mem;
use std::time::Duration;

use muster_model::Elapsed;
use muster_scheduler::Budget;

/// A few milliseconds.
const LEAST_WORK: u64 = 2000;
/// An entry of modest size.
const MOST_WORK: u64 = 20_000;
const WORK_FOR_A_CHANGE: u64 = 16;

/// A slice that decides this much is dispatch, which is never put off.
const MANY_DECISIONS: usize = 20;

/// A pass may search for this many slices, and be followed at once.
const FREE_SLICES: u32 = 10;

/// A few times what a slice takes.
const REST_FOR_A_SLICE: Duration = Duration::from_millis(4);
const LONGEST_REST: Duration = Duration::from_secs(1);

/// From the start of one slice to the next, while commands wait for the other masters.
const LONGEST_GIVING_WAY: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(super) struct Pacing {
    /// How many slices of this pass have found little to do.
    searches: u32,
    rests_until: Option<Elapsed>,
    /// Since the last slice.
    changes: usize,
    last_slice: Elapsed,
    gives_way: bool,
}

impl Pacing {
    pub(super) fn is_resting(&self) -> bool {
        self.rests_until.is_some() || self.gives_way
    }

    pub(super) fn observe_time(&mut self, now: Elapsed) {
        self.rests_until.take_if(|end| *end <= now);
    }

    /// A slice that began now would keep a command waiting whose answer is about to come.
    pub(super) fn give_way_if(&mut self, is_awaited: bool, now: Elapsed) {
        self.gives_way = is_awaited && now.since(self.last_slice) < LONGEST_GIVING_WAY;
    }

    pub(super) fn note_changes(&mut self, changes: usize) {
        self.changes += changes;
    }

    /// That of the next slice.
    pub(super) fn budget(&mut self) -> Budget {
        let earned = WORK_FOR_A_CHANGE * mem::take(&mut self.changes) as u64;
        Budget(MOST_WORK.min(LEAST_WORK + earned))
    }

    pub(super) fn note_slice(&mut self, decisions: usize, now: Elapsed) {
        self.last_slice = now;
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
        (0..slices).for_each(|_| pacing.note_slice(decisions, Elapsed(0)));
        pacing.end_pass(Elapsed(0));
        let has_rested = |now: &u64| {
            pacing.observe_time(Elapsed(*now));
            !pacing.is_resting()
        };
        (0..).find(has_rested).unwrap()
    }

    #[test]
    fn a_pass_gives_way_to_commands_but_not_for_long() {
        let mut pacing = Pacing::default();
        pacing.note_slice(0, Elapsed(100));
        let rests =
            [(true, 101), (false, 102), (true, 119), (true, 120)].map(|(is_awaited, now)| {
                pacing.give_way_if(is_awaited, Elapsed(now));
                pacing.is_resting()
            });
        assert_eq!(rests, [true, false, true, false]);
    }

    #[test]
    fn a_slice_grows_with_the_changes_since_the_last_up_to_a_bound() {
        let mut pacing = Pacing::default();
        let budgets = [100, 0, 1_000_000].map(|changes| {
            pacing.note_changes(changes);
            pacing.budget().0
        });
        assert_eq!(budgets, [3600, 2000, 20_000]);
    }

    #[test]
    fn only_a_long_search_earns_a_rest_and_that_is_bounded() {
        let rests = [(10, 0), (25, 3), (25, 20), (9000, 0)].map(|it| rest_milliseconds(it.0, it.1));
        assert_eq!(rests, [0, 60, 0, 1000]);
    }
}
