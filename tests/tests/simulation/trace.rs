//! What is kept of the deliveries of a run.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::network::Moment;
use crate::packet::{Delivery, Packet, Word};

pub enum Trace {
    Off,
    /// Of every byte, and when it arrived.
    Digest(DefaultHasher),
    /// All but Raft's own traffic.
    Printed,
}

impl Trace {
    pub fn note(&mut self, now: Moment, delivery: &Delivery) {
        match (self, delivery) {
            (Self::Digest(hasher), _) => format!("{now} {delivery:?}").hash(hasher),
            (_, Delivery { packet: Packet::Call(_, Word::Snapshot(_)), .. }) => {}
            (Self::Printed, Delivery { from, to, packet: Packet::Call(call, word) }) => {
                println!("{now:>7} {from:?} to {to:?}, call {}: {word:?}", call.0);
            }
            _ => {}
        }
    }

    pub fn is_printed(&self) -> bool {
        matches!(self, Self::Printed)
    }

    pub fn digest(&self) -> Option<u64> {
        if let Self::Digest(hasher) = self { Some(hasher.finish()) } else { None }
    }
}
