//! The order in which jobs are listed.

use std::cmp::Reverse;

use muster_messages::JobStanding;
use muster_messages::JobState::{Done, Exit, Pend, Psusp, Zombi};

use crate::commands::listing::Row;

/// The lowest comes first. Among equals, the leader's order by ID and index stays.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// By its place on the command line.
    Named(usize),
    Started,
    /// In the order of dispatch.
    Pending {
        queue_priority: Reverse<u32>,
        is_lifted: Reverse<bool>,
        priority: Reverse<u64>,
        is_requeued: Reverse<bool>,
        place: i64,
    },
    /// By the time at which it ended.
    Finished(i64),
}

impl Rank {
    /// For a job that was not named.
    pub fn of(row: &Row) -> Self {
        let JobStanding { is_lifted, priority, is_requeued, place } =
            row.job.standing.unwrap_or_default();
        match row.element.state() {
            Pend | Psusp => Self::Pending {
                queue_priority: Reverse(row.job.queue_priority),
                is_lifted: Reverse(is_lifted),
                priority: Reverse(priority),
                is_requeued: Reverse(is_requeued),
                place,
            },
            Done | Exit | Zombi => Self::Finished(row.element.finish_time.unwrap_or(i64::MAX)),
            _ => Self::Started,
        }
    }
}
