//! Which of a bucket's elements go to which peer.
//!
//! An element is bound as late as it can be: while it could run at home and no peer is known to be
//! quicker, it stays, and goes to whoever first has room.

use std::cmp::Reverse;
use std::time::Duration;

/// A peer must be sooner by this much, since both starts are only predicted.
const MARGIN: Duration = Duration::from_secs(30);

/// Elements that are alike, that may be forwarded, and that have no room at home now.
#[derive(Clone, Copy, Debug)]
pub struct Backlog {
    /// How many there are.
    pub ready: u32,
    /// How many of them have waited for too long.
    pub overdue: u32,
    /// What staying would bring the last.
    pub at_home: Prospect,
}

/// When one more element would start somewhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prospect {
    /// After about this long.
    After(Duration),
    /// What runs there has no known end.
    Unknown,
    /// No host there could run it.
    Never,
}

/// What a peer that could run them has said, less what has been sent since.
#[derive(Clone, Copy, Debug)]
pub struct Bid {
    /// The job's, and then its queue's.
    pub preference: (u32, u32),
    /// How many it would start at once.
    pub room: u32,
    /// How many more may wait there.
    pub seats: u32,
    /// How many wait there already.
    pub waiting: u32,
    /// When it would start the first that has to wait.
    pub prospect: Prospect,
    /// Whether a job has lately had to be recalled from there.
    pub is_stuck: bool,
}

/// The positions of the bids that get the first elements, in order, and that of the bid that gets
/// the last element. Until all peers have been heard, one that is not may be idle, so none is made
/// to wait.
pub fn allot(backlog: Backlog, bids: &[Bid], is_complete: bool) -> (Vec<usize>, Option<usize>) {
    let (mut bids, mut chosen) = (bids.to_vec(), Vec::new());
    while chosen.len() < backlog.ready as usize
        && let Some(best) = roomiest(&bids)
    {
        bids[best].room -= 1;
        chosen.push(best);
    }
    if !is_complete {
        return (chosen, None);
    }
    if backlog.at_home != Prospect::Never || bids.iter().any(|bid| !bid.is_stuck && bid.seats > 0) {
        bids.iter_mut().filter(|bid| bid.is_stuck).for_each(|bid| bid.seats = 0);
    }
    let must_go = if backlog.at_home == Prospect::Never { backlog.ready } else { backlog.overdue };
    while chosen.len() < must_go as usize
        && let Some(best) = least_busy(&bids)
    {
        (bids[best].seats, bids[best].waiting) =
            (bids[best].seats - 1, bids[best].waiting.saturating_add(1));
        // Its prediction was for the first.
        bids[best].prospect = Prospect::Unknown;
        chosen.push(best);
    }
    let last = sooner(&bids, backlog.at_home).filter(|_| chosen.len() < backlog.ready as usize);
    (chosen, last)
}

fn roomiest(bids: &[Bid]) -> Option<usize> {
    let open = (0..bids.len()).filter(|it| bids[*it].room > 0);
    open.min_by_key(|it| Reverse((bids[*it].preference, bids[*it].room)))
}

fn least_busy(bids: &[Bid]) -> Option<usize> {
    let open = (0..bids.len()).filter(|it| bids[*it].seats > 0);
    open.min_by_key(|it| {
        let Bid { preference, waiting, prospect, .. } = bids[*it];
        (Reverse(preference), waiting, prospect.wait().unwrap_or(Duration::MAX))
    })
}

fn sooner(bids: &[Bid], at_home: Prospect) -> Option<usize> {
    let open = bids.iter().zip(0..).filter(|(bid, _)| bid.seats > 0);
    let (wait, best) = open.filter_map(|(bid, it)| Some((bid.prospect.wait()?, it))).min()?;
    (wait.saturating_add(MARGIN) < at_home.wait()?).then_some(best)
}

impl Prospect {
    fn wait(self) -> Option<Duration> {
        if let Self::After(wait) = self { Some(wait) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BUSY: Bid = Bid {
        preference: (0, 0),
        room: 0,
        seats: 3,
        waiting: 0,
        prospect: Prospect::Unknown,
        is_stuck: false,
    };
    const FIVE: Backlog = Backlog { ready: 5, overdue: 0, at_home: Prospect::Unknown };

    fn after(minutes: u64) -> Prospect {
        Prospect::After(Duration::from_mins(minutes))
    }

    #[test]
    fn what_could_run_at_home_goes_only_where_there_is_room() {
        let bids = [Bid { room: 1, ..BUSY }, BUSY, Bid { room: 2, ..BUSY }];
        assert_eq!(allot(FIVE, &bids, true), (vec![2, 0, 2], None));
    }

    #[test]
    fn room_beats_preference_and_preference_a_short_queue() {
        let bids = [Bid { room: 1, ..BUSY }, Bid { preference: (1, 0), waiting: 9, ..BUSY }];
        let homeless = Backlog { at_home: Prospect::Never, ..FIVE };
        assert_eq!(allot(homeless, &bids, true).0, [0, 1, 1, 1, 0]);
        assert_eq!(allot(homeless, &bids, false).0, [0]);
    }

    #[test]
    fn those_that_have_waited_too_long_are_spread_over_busy_peers() {
        assert_eq!(allot(Backlog { overdue: 3, ..FIVE }, &[BUSY, BUSY], true).0, [0, 1, 0]);
    }

    #[test]
    fn none_waits_where_one_has_got_stuck_unless_it_has_no_other_place() {
        let stuck = Bid { preference: (1, 0), is_stuck: true, ..BUSY };
        let homeless = Backlog { ready: 1, at_home: Prospect::Never, ..FIVE };
        assert_eq!(allot(homeless, &[stuck, BUSY], true).0, [1]);
        assert_eq!(allot(homeless, &[stuck], true).0, [0]);
        assert_eq!(allot(Backlog { overdue: 1, ..FIVE }, &[stuck], true).0, [0; 0]);
    }

    #[test]
    fn the_last_goes_where_it_would_start_clearly_sooner() {
        let bids = [Bid { prospect: after(20), ..BUSY }, Bid { prospect: after(10), ..BUSY }];
        let last = |at_home| allot(Backlog { at_home, ..FIVE }, &bids, true).1;
        assert_eq!([after(60), after(10), Prospect::Unknown].map(last), [Some(1), None, None]);
    }
}
