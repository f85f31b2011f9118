//! One feature on one server, as the last good poll showed it.

use std::collections::BTreeMap;

use muster_model::{Elapsed, ElementId, HostName, TokenPool, Tokens};

use crate::matching::Matching;
use crate::{Checkout, Evidence, Licence, Poll, Status, Suspect};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Count {
    /// When that poll began. It shows all that was checked out before.
    pub(crate) as_of: Elapsed,
    pub(crate) issued: Tokens,
    /// What is in use, and will not come free with any attempt's end.
    pub(crate) outside: Tokens,
    pub(crate) sightings: Vec<Sighting>,
    /// Of the attempts that have not ended.
    pub(crate) checked_out: BTreeMap<ElementId, Tokens>,
    /// The part of that which their `rusage` did not ask for.
    undeclared: BTreeMap<ElementId, Tokens>,
    /// Set if the latest answer left it out.
    pub(crate) absence: Option<Absence>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Absence {
    /// How many answers in a row have left it out, though they seemed whole.
    pub(crate) answers: u32,
    pub(crate) why: String,
}

/// A checkout, and what the ledger makes of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sighting {
    /// The server's name for what is checked out.
    pub licence: String,
    /// As the server told it.
    pub checkout: Checkout,
    /// When the first poll that showed it ended.
    pub since: Elapsed,
    /// Whether an earlier poll had lacked it. If not, it may be of any age.
    pub is_dated: bool,
    /// The attempt that has it, or had it when the poll began.
    pub holder: Option<(ElementId, Evidence)>,
    pub(crate) host: Option<HostName>,
}

impl Count {
    pub(crate) fn new(
        pool: &TokenPool,
        licences: &[(&String, &Licence)],
        poll: &Poll,
        earlier: Option<&Self>,
    ) -> Self {
        let mut sightings = sightings(licences, poll.ended, earlier);
        let before = earlier.map(|earlier| &earlier.checked_out);
        let checked_out =
            Matching::new(&pool.feature, poll.suspects.iter(), before).tie(&mut sightings);
        let idle = |it: &Licence| if pool.counts_reservations { Tokens::ZERO } else { it.reserved };
        let in_use: Tokens = licences.iter().map(|(_, it)| it.in_use - idle(it)).sum();
        let excess = |it: &Suspect| {
            Some((it.element, *checked_out.get(&it.element)? - it.declared(&pool.feature)))
        };
        let mut count = Self {
            as_of: poll.began,
            issued: licences.iter().map(|(_, licence)| licence.issued).sum(),
            outside: in_use - checked_out.values().copied().sum(),
            undeclared: poll.suspects.iter().filter_map(excess).collect(),
            absence: None,
            sightings,
            checked_out,
        };
        let ended = poll.suspects.iter().filter(|suspect| suspect.has_ended);
        ended.for_each(|suspect| count.depart(suspect.element, pool.reuses_at_once));
        count
    }

    pub(crate) fn in_use(&self) -> Tokens {
        self.outside + self.checked_out.values().copied().sum()
    }

    /// What an attempt did not declare may have been tied to it in error, so that waits for a poll.
    pub(crate) fn depart(&mut self, element: ElementId, is_freed: bool) {
        let Some(tokens) = self.checked_out.remove(&element) else { return };
        let undeclared = self.undeclared.remove(&element).unwrap_or_default();
        self.outside += if is_freed { undeclared } else { tokens };
    }
}

impl Absence {
    pub(crate) fn after(earlier: Option<&Count>, status: &Status) -> Self {
        let before = earlier.and_then(|count| count.absence.as_ref()).map_or(0, |it| it.answers);
        match &status.gap {
            Some(gap) => Self { answers: before, why: gap.clone() },
            None => Self {
                answers: before.saturating_add(1),
                why: "the server does not list it".into(),
            },
        }
    }
}

fn sightings(
    licences: &[(&String, &Licence)],
    now: Elapsed,
    earlier: Option<&Count>,
) -> Vec<Sighting> {
    // A site's command may give no handles, so equal checkouts are told apart by their order.
    let mut known = BTreeMap::<_, Vec<_>>::new();
    for sighting in earlier.iter().flat_map(|earlier| earlier.sightings.iter().rev()) {
        known.entry((&sighting.licence, &sighting.checkout)).or_default().push(sighting);
    }
    let all = licences.iter().flat_map(|(name, it)| it.checkouts.iter().map(move |it| (*name, it)));
    let sighting = |(licence, checkout): (&String, &Checkout)| Sighting {
        licence: licence.clone(),
        host: checkout.host.parse().ok(),
        checkout: checkout.clone(),
        since: now,
        is_dated: earlier.is_some(),
        holder: None,
    };
    all.map(|key| known.get_mut(&key).and_then(Vec::pop).cloned().unwrap_or_else(|| sighting(key)))
        .collect()
}
