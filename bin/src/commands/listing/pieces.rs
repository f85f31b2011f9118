//! Text that is written in one order and shown in another.

use std::ops::Range;

use crate::commands::report::Report;

/// Pieces of output, each with a key. Those with equal keys keep their order.
pub struct Pieces<Key> {
    written: Report,
    places: Vec<(Key, Range<usize>)>,
}

impl<Key> Default for Pieces<Key> {
    fn default() -> Self {
        Self { written: Report::default(), places: Vec::new() }
    }
}

impl<Key: Ord> Pieces<Key> {
    /// Makes a piece of what `write` adds to the standard output.
    pub fn add(&mut self, key: Key, write: impl FnOnce(&mut Report)) {
        let start = self.written.stdout.len();
        write(&mut self.written);
        self.places.push((key, start..self.written.stdout.len()));
    }

    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    pub fn sorted(&mut self) -> impl Iterator<Item = &str> {
        // Unlike a stable sort, this one needs no second list.
        self.places.sort_unstable_by(|(key, place), (other, its_place)| {
            key.cmp(other).then(place.start.cmp(&its_place.start))
        });
        self.places.iter().map(|(_, place)| &self.written.stdout[place.clone()])
    }

    /// The `head`, then the pieces with `between` to part them. Empty if there are no pieces.
    pub fn join(mut self, head: &str, between: &str) -> String {
        if self.is_empty() {
            return String::new();
        }
        // A huge listing is seldom out of order, and then needs no copy.
        if between.is_empty() && self.places.is_sorted_by(|(key, _), (next, _)| key <= next) {
            self.written.stdout.insert_str(0, head);
            return self.written.stdout;
        }
        let mut text = String::from(head);
        for (position, piece) in self.sorted().enumerate() {
            text.extend([if position == 0 { "" } else { between }, piece]);
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(muster_model::testing::seeded())]

        #[test]
        fn pieces_come_out_as_from_a_stable_sort(
            keys in prop::collection::vec(0..3_u8, 1..6),
            between in "-?",
        ) {
            let (mut pieces, mut lines) = (Pieces::default(), Vec::new());
            for (number, &key) in keys.iter().enumerate() {
                pieces.add(key, |report| report.line(number.to_string()));
                lines.push((key, format!("{number}\n")));
            }
            lines.sort_by_key(|(key, _)| *key);
            let lines: Vec<_> = lines.into_iter().map(|(_, line)| line).collect();
            let expected = format!("head\n{}", lines.join(&between));
            prop_assert_eq!(pieces.join("head\n", &between), expected);
        }
    }
}
