//! Sets of array indices, kept as runs so that a million pending elements cost a few bytes.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{ArrayIndex, bounds};

/// The indices `first`, `first + step` and so on, up to and including `last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IndexRun {
    first: u32,
    last: u32,
    step: u32,
}

/// Why a list of indices cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum IndexListError {
    /// It is not `start[-end[:step]]` of positive numbers, joined by commas.
    #[error("Bad job array index list")]
    Syntax,
    /// It names more than [`bounds::ARRAY_ELEMENTS`].
    #[error("Job array has more than {} elements", bounds::ARRAY_ELEMENTS)]
    TooLarge,
}

impl IndexRun {
    fn single(index: u32) -> Self {
        Self { first: index, last: index, step: 1 }
    }

    fn parse(text: &str) -> Option<Self> {
        let number = |text: &str| text.trim().parse::<u32>().ok().filter(|&number| number > 0);
        let Some((first, rest)) = text.split_once('-') else {
            return number(text).map(Self::single);
        };
        let (last, step) = rest.split_once(':').unwrap_or((rest, "1"));
        let (first, last, step) = (number(first)?, number(last)?, number(step)?);
        let last = last - last.checked_sub(first)? % step;
        Some(Self { first, last, step })
    }

    /// The highest index.
    pub fn last(self) -> ArrayIndex {
        ArrayIndex(self.last)
    }

    /// The distance between neighbours.
    pub fn step(self) -> u32 {
        self.step
    }

    fn len(self) -> u64 {
        u64::from((self.last - self.first) / self.step) + 1
    }

    fn indices(self) -> impl Iterator<Item = ArrayIndex> {
        (self.first..=self.last).step_by(self.step as usize).map(ArrayIndex)
    }

    fn below(self, index: u32) -> Option<Self> {
        let room = index.checked_sub(self.first)?.checked_sub(1)?;
        let last = self.last.min(self.first + room - room % self.step);
        Some(Self { last, ..self })
    }

    fn from(self, index: u64) -> Option<Self> {
        let skipped = index.saturating_sub(self.first.into());
        let first = u64::from(self.first) + skipped.next_multiple_of(self.step.into());
        let first = u32::try_from(first).ok()?;
        (first <= self.last).then_some(Self { first, ..self })
    }

    fn above(self, index: u32) -> Option<Self> {
        self.from(u64::from(index) + 1)
    }

    /// One run for both, if `next` carries on where this ends.
    fn joined(self, next: Self) -> Option<Self> {
        let step = next.first - self.last;
        let keeps_step = |run: Self| run.first == run.last || run.step == step;
        (keeps_step(self) && keeps_step(next)).then_some(Self { last: next.last, step, ..self })
    }
}

/// A set of array indices.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct IndexSet {
    /// Ascending; each run ends before the next begins.
    runs: Vec<IndexRun>,
}

impl IndexSet {
    /// The set of just `index`.
    pub fn single(index: ArrayIndex) -> Self {
        Self { runs: vec![IndexRun::single(index.0)] }
    }

    /// How many indices there are.
    pub fn len(&self) -> u64 {
        self.runs.iter().map(|run| run.len()).sum()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// The highest index.
    pub fn last(&self) -> Option<ArrayIndex> {
        self.runs.last().map(|run| run.last())
    }

    /// The indices in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = ArrayIndex> {
        self.iter_from(ArrayIndex::NONE)
    }

    /// The indices that are `start` or higher, in ascending order.
    pub fn iter_from(&self, start: ArrayIndex) -> impl Iterator<Item = ArrayIndex> {
        self.runs[self.position(start)..]
            .iter()
            .filter_map(move |run| run.from(start.0.into()))
            .flat_map(IndexRun::indices)
    }

    /// The run that holds `index`.
    pub fn run_of(&self, index: ArrayIndex) -> Option<IndexRun> {
        let run = *self.runs.get(self.position(index))?;
        index.0.checked_sub(run.first)?.is_multiple_of(run.step).then_some(run)
    }

    /// How many of its indices are lower than `index`, if it has that one.
    pub fn rank(&self, index: ArrayIndex) -> Option<u64> {
        let within = self.run_of(index)?.below(index.0).map_or(0, IndexRun::len);
        Some(self.runs[..self.position(index)].iter().map(|run| run.len()).sum::<u64>() + within)
    }

    /// The index that has this [`rank`](Self::rank).
    pub fn at_rank(&self, mut rank: u64) -> Option<ArrayIndex> {
        for run in &self.runs {
            match rank.checked_sub(run.len()) {
                Some(rest) => rank = rest,
                None => return Some(ArrayIndex(run.first + rank as u32 * run.step)),
            }
        }
        None
    }

    /// The lowest index, `start` or higher, that `other` has too.
    pub fn first_shared(&self, other: &Self, mut start: ArrayIndex) -> Option<ArrayIndex> {
        loop {
            let own = self.iter_from(start).next()?;
            start = other.iter_from(own).next()?;
            if start == own {
                return Some(own);
            }
        }
    }

    /// Whether `index` is in the set.
    pub fn contains(&self, index: ArrayIndex) -> bool {
        self.run_of(index).is_some()
    }

    /// Takes `index` out, and says whether it was there.
    pub fn remove(&mut self, index: ArrayIndex) -> bool {
        let Some(run) = self.run_of(index) else {
            return false;
        };
        let position = self.position(index);
        let rest = [run.below(index.0), run.above(index.0)];
        self.runs.splice(position..=position, rest.into_iter().flatten());
        true
    }

    /// Puts `index` in.
    pub fn insert(&mut self, index: ArrayIndex) {
        if self.contains(index) {
            return;
        }
        let mut position = self.position(index);
        if let Some(&run) = self.runs.get(position).filter(|run| run.first < index.0) {
            let halves = [run.below(index.0), run.above(index.0)];
            self.runs.splice(position..=position, halves.into_iter().flatten());
            position += 1;
        }
        self.runs.insert(position, IndexRun::single(index.0));
        self.join_with_previous(position + 1);
        self.join_with_previous(position);
    }

    /// Where the first run that does not end before `index` stands.
    fn position(&self, index: ArrayIndex) -> usize {
        self.runs.partition_point(|run| run.last < index.0)
    }

    fn join_with_previous(&mut self, position: usize) {
        if (1..self.runs.len()).contains(&position)
            && let Some(joined) = self.runs[position - 1].joined(self.runs[position])
        {
            self.runs.splice(position - 1..=position, [joined]);
        }
    }
}

impl PartialEq for IndexSet {
    fn eq(&self, other: &Self) -> bool {
        self.runs == other.runs || self.iter().eq(other.iter())
    }
}

impl Eq for IndexSet {}

impl FromIterator<ArrayIndex> for IndexSet {
    fn from_iter<I: IntoIterator<Item = ArrayIndex>>(indices: I) -> Self {
        let mut sorted: Vec<_> = indices.into_iter().collect();
        sorted.sort();
        let mut set = Self::default();
        sorted.into_iter().for_each(|index| set.insert(index));
        set
    }
}

/// Reads LSF's `1-5,9,20-40:2`. The parts may come in any order and may overlap.
impl FromStr for IndexSet {
    type Err = IndexListError;

    fn from_str(text: &str) -> Result<Self, IndexListError> {
        let runs: Option<Vec<_>> = text.split(',').map(IndexRun::parse).collect();
        let mut runs = runs.ok_or(IndexListError::Syntax)?;
        if runs.iter().map(|run| run.len()).sum::<u64>() > bounds::ARRAY_ELEMENTS {
            return Err(IndexListError::TooLarge);
        }
        runs.sort_by_key(|run| run.first);
        if runs.is_sorted_by(|earlier, later| earlier.last < later.first) {
            return Ok(Self { runs });
        }
        Ok(runs.into_iter().flat_map(IndexRun::indices).collect())
    }
}

impl fmt::Display for IndexSet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, &IndexRun { first, last, step }) in self.runs.iter().enumerate() {
            let comma = if position == 0 { "" } else { "," };
            match step {
                _ if first == last => write!(formatter, "{comma}{first}")?,
                1 => write!(formatter, "{comma}{first}-{last}")?,
                _ => write!(formatter, "{comma}{first}-{last}:{step}")?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    fn normalised(text: &str) -> Result<String, IndexListError> {
        text.parse::<IndexSet>().map(|set| set.to_string())
    }

    #[test]
    fn lists_are_sorted_and_overlaps_count_once() {
        assert_eq!(normalised("9, 1-5").unwrap(), "1-5,9");
        assert_eq!(normalised("1-10:4").unwrap(), "1-9:4");
        assert_eq!(normalised("1-9:2,2-10:2,3").unwrap(), "1-10");
        for bad in ["", "0", "5-1", "1-5:0", "1,", "a", "1:2", "-1", "1-4294967296"] {
            assert_eq!(normalised(bad), Err(IndexListError::Syntax), "{bad}");
        }
        assert_eq!(normalised("1-4294967295"), Err(IndexListError::TooLarge));
    }

    #[test]
    fn a_stepped_array_stays_one_run_as_it_moves_between_sets() {
        let mut held: IndexSet = "1-9999:2".parse().unwrap();
        let mut pending = IndexSet::default();
        for index in held.clone().iter().take(1000) {
            held.remove(index);
            pending.insert(index);
        }
        assert_eq!(format!("{pending} {held}"), "1-1999:2 2001-9999:2");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn it_behaves_as_a_plain_set(
            base in prop_oneof![Just(0), Just(u32::MAX - 40)],
            edits in prop::collection::vec((any::<bool>(), 1..=40_u32), 0..80),
        ) {
            let mut set: IndexSet = format!("{}-{}:3", base + 1, base + 40).parse().unwrap();
            let mut plain: BTreeSet<_> = set.iter().collect();
            for (insert, offset) in edits {
                let index = ArrayIndex(base + offset);
                if insert {
                    set.insert(index);
                    plain.insert(index);
                } else {
                    prop_assert_eq!(set.remove(index), plain.remove(&index));
                }
                prop_assert!(set.iter().eq(plain.iter().copied()));
                prop_assert!(set.iter_from(index).eq(plain.range(index..).copied()));
                prop_assert_eq!(set.len(), plain.len() as u64);
            }
        }
    }
}
