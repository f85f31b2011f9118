//! What the leader has heard of licences. It outlasts a change of configuration, but not a term.

use std::collections::BTreeMap;

use muster_ledger::Ledger;
use muster_model::{Attempt, Elapsed, ElementId};

#[derive(Debug, Default)]
pub(crate) struct Books {
    pub(crate) ledger: Ledger,
    /// When this leader began.
    pub(crate) opened: Elapsed,
    /// The latest recall for which each attempt has stopped, and when that was first heard.
    pub(crate) stops: BTreeMap<ElementId, (u32, Elapsed)>,
}

impl Books {
    /// By when `attempt` had stopped for its present recall, if it has.
    pub(crate) fn stopped(&self, element: ElementId, attempt: &Attempt) -> Option<Elapsed> {
        let (recall, at) = self.stops.get(&element)?;
        (*recall == attempt.preemptions).then_some(*at)
    }
}
