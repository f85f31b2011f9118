//! What users have said about a job.

use std::collections::BTreeMap;

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::{ArrayIndex, HostName, IndexSet, Timestamp, UserName};

/// A job's posts. Those on an array as a whole have no index.
pub type Posts = BTreeMap<(ArrayIndex, PostNumber), Post>;

/// A message from `bpost` or `bstatus`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Post {
    /// Who wrote it.
    pub user: UserName,
    /// When.
    pub at: Timestamp,
    /// What.
    pub text: BString,
}

/// Which of an element's posts. `external()` reads the default one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PostNumber(pub u8);

/// Where a command was given, and its `-C`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Remark {
    /// Where.
    pub host: HostName,
    /// Why.
    pub text: String,
}

/// The commands whose remarks are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names are those of the commands")]
pub enum Occasion {
    Kill,
    Stop,
    Resume,
}

/// The latest remarks on a job's elements, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Remarks(Vec<(Occasion, Remark, IndexSet)>);

impl Remarks {
    /// Part of the stored format.
    const MOST: usize = 32;

    /// The parts of one bulk command share a place.
    pub fn add(&mut self, occasion: Occasion, remark: &Remark, indices: &IndexSet) {
        match self.0.last_mut().filter(|last| (last.0, &last.1) == (occasion, remark)) {
            Some((.., earlier)) => indices.iter().for_each(|index| earlier.insert(index)),
            None => {
                // Most jobs get just one, and half a million may get it at once.
                self.0.reserve_exact(1);
                self.0.push((occasion, remark.clone(), indices.clone()));
            }
        }
        if self.0.len() > Self::MOST {
            self.0.remove(0);
        }
    }

    /// The latest on one element.
    pub fn latest(&self, occasion: Occasion, index: ArrayIndex) -> Option<&Remark> {
        let found = self.0.iter().rfind(|it| it.0 == occasion && it.2.contains(index));
        found.map(|(_, remark, _)| remark)
    }
}
