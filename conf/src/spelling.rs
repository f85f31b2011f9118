//! Finds the name that a misspelt one was meant to be.

/// The most names that one speller compares, so that a file full of mistakes is still quick.
const MOST_COMPARISONS: usize = 300_000;

/// No longer text is taken for a misspelt name.
const MISSPELT_BYTES: usize = 64;

#[derive(Default)]
pub struct Speller {
    comparisons: usize,
}

impl Speller {
    /// `; did you mean X?` for the one of `names` that `word` most resembles, or else nothing.
    pub fn suggest<Name: AsRef<str>>(
        &mut self,
        word: &str,
        names: impl IntoIterator<Item = Name>,
    ) -> String {
        let nearest = self.nearest(word, names, 3);
        nearest.map(|name| format!("; did you mean {}?", name.as_ref())).unwrap_or_default()
    }

    /// The nearest of `names` within so many `slips`, and at most one for every three letters.
    pub fn nearest<Name: AsRef<str>>(
        &mut self,
        word: &str,
        names: impl IntoIterator<Item = Name>,
        slips: usize,
    ) -> Option<Name> {
        if word.len() > MISSPELT_BYTES {
            return None;
        }
        let (word, slips) = (word.to_ascii_lowercase(), slips.min(word.len() / 3));
        let names = names.into_iter().take(MOST_COMPARISONS - self.comparisons);
        let nearest = names
            .inspect(|_| self.comparisons += 1)
            .filter(|name| name.as_ref().len().abs_diff(word.len()) <= slips)
            .map(|name| (strsim::osa_distance(&word, &name.as_ref().to_ascii_lowercase()), name))
            .min_by_key(|(distance, _)| *distance);
        nearest.filter(|(distance, _)| *distance <= slips).map(|(_, name)| name)
    }
}
