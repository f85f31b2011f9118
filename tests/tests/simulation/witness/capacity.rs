//! Adds up what attempts hold, by what their users asked for, at each start and resumption.

use super::attempts::{AttemptKey, Sighted, Standing};
use super::{Promise, Witness};
use crate::packet::HostId;
use crate::site::{
    COUNTED_TOKENS, Cluster, Edition, GPUS, ISSUED_LICENCES, MEMORY_MEGABYTES, OUTSIDE_LICENCES,
};
use crate::users::Feature;

/// Something that can run out.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Stock {
    Slots(HostId),
    Memory(HostId),
    Gpus(HostId),
    UserSlots(Cluster, &'static str),
    /// Of both clusters together.
    Tokens(Feature),
}

impl Witness {
    pub(super) fn check_capacity(&mut self, key: AttemptKey, resumes: bool) {
        let edition = self.chronicles[key.0.0 as usize].edition.expect("jobs need a configuration");
        let open = self.chronicles.iter().flat_map(|chronicle| chronicle.open.values());
        let held: Vec<_> = open.flat_map(|key| holdings(key.0, &self.attempts[key])).collect();
        for (stock, own) in holdings(key.0, &self.attempts[&key]) {
            let all: u32 = held.iter().filter(|(other, _)| *other == stock).map(|it| it.1).sum();
            let size = stock.size(edition);
            self.tally.note_if(all == size, stock.exhaustion());
            // What has been lowered stops no job. One that was suspended has kept its part of a
            // limit, and resumes on too small a host when it has that to itself.
            let is_spared = resumes && (all == own || matches!(stock, Stock::UserSlots(..)));
            self.require(all <= size || is_spared, Promise::NoStartTakesTooMuch, || {
                format!("start {key:?} brings {stock:?} to {all} of {size}")
            });
        }
    }
}

/// A suspended attempt keeps its memory and its part of its queue's limit, and its tokens unless it
/// was suspended for them.
fn holdings(host: HostId, Sighted { work, slots, standing, .. }: &Sighted) -> Vec<(Stock, u32)> {
    let mut held = vec![(Stock::Memory(host), work.megabytes)];
    held.extend((!work.is_urgent).then_some((Stock::UserSlots(host.0, work.user), work.slots)));
    if *standing != (Standing::Suspended { keeps_tokens: false }) {
        held.extend(
            [Feature::Counted, Feature::Served].map(|it| (Stock::Tokens(it), work.tokens(it))),
        );
    }
    if *standing == Standing::Running {
        held.extend(slots.iter().map(|&(host, slots)| (Stock::Slots(host), slots)));
        held.push((Stock::Gpus(host), work.gpus));
    }
    held.retain(|(_, amount)| *amount > 0);
    held
}

impl Stock {
    fn size(self, edition: Edition) -> u32 {
        match self {
            Self::Slots(_) => edition.host_slots,
            Self::Memory(_) => MEMORY_MEGABYTES,
            Self::Gpus(_) => GPUS,
            Self::UserSlots(..) => edition.user_slots,
            Self::Tokens(Feature::Counted) => COUNTED_TOKENS,
            Self::Tokens(Feature::Served) => ISSUED_LICENCES - OUTSIDE_LICENCES,
        }
    }

    fn exhaustion(self) -> &'static str {
        match self {
            Self::Slots(_) => "last slot of a host taken",
            Self::Memory(_) => "last memory of a host taken",
            Self::Gpus(_) => "last GPU of a host taken",
            Self::UserSlots(..) => "user's limit reached",
            Self::Tokens(Feature::Counted) => "last counted token taken",
            Self::Tokens(Feature::Served) => "last served token taken",
        }
    }
}
