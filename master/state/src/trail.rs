//! The recent past that commands can ask for: administrators' acts, and configurations' files.

use std::collections::BTreeMap;

use muster_model::{ConfigVersion, SourceFile};
use serde::{Deserialize, Serialize};

use crate::{Act, Note};

/// The most weight in each [`Trail`].
const MOST_BYTES: usize = 64 << 20;

/// One line of `badmin hist`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Deed {
    /// Who, when and why.
    pub note: Note,
    /// What.
    pub kind: DeedKind,
}

/// What a [`Deed`] did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DeedKind {
    /// This.
    Act(Act),
    /// It put other files in force, as this version.
    Configured(ConfigVersion),
}

/// A set of files that has been in force.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Version {
    /// Who put it in force, when and why.
    pub note: Note,
    /// The files.
    pub sources: Vec<SourceFile>,
}

/// Something that a [`Trail`] keeps.
pub trait Kept {
    /// How many are kept.
    const MOST: usize;

    /// About how many bytes it takes. This is part of the stored format.
    fn weight(&self) -> usize;
}

/// The newest of some records, by number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trail<Record> {
    records: BTreeMap<u64, Record>,
    bytes: usize,
}

impl Kept for Deed {
    const MOST: usize = 10_000;

    fn weight(&self) -> usize {
        let names = match &self.kind {
            DeedKind::Act(Act::Switch { queues, .. }) => queues.len(),
            DeedKind::Act(Act::Close { hosts, .. } | Act::Open { hosts, .. }) => hosts.len(),
            DeedKind::Act(Act::Reserve(it) | Act::Amend(it)) => it.hosts.len(),
            _ => 0,
        };
        self.note.comment.len() + 64 * names
    }
}

impl Kept for Version {
    const MOST: usize = 100;

    fn weight(&self) -> usize {
        self.sources.iter().map(|file| file.text.len()).sum()
    }
}

impl<Record> Default for Trail<Record> {
    fn default() -> Self {
        Self { records: BTreeMap::new(), bytes: 0 }
    }
}

impl<Record: Kept> Trail<Record> {
    /// Oldest first.
    pub fn records(&self) -> &BTreeMap<u64, Record> {
        &self.records
    }

    /// Adds a record, and returns the numbers of those that made room for it.
    pub(crate) fn push(&mut self, number: u64, record: Record) -> Vec<u64> {
        self.bytes += record.weight();
        self.records.insert(number, record);
        let mut dropped = Vec::new();
        while (self.records.len() > Record::MOST || self.bytes > MOST_BYTES)
            && let Some((number, oldest)) = self.records.pop_first()
        {
            self.bytes -= oldest.weight();
            dropped.push(number);
        }
        dropped
    }
}
