//! `bsub -clusters`, and the lists of clusters in the files.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{ClusterName, bounds};

/// Some clusters, each with a preference, as in `east+2 others ~north`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClusterChoice {
    /// `None` for one that is left out.
    named: BTreeMap<ClusterName, Option<u32>>,
    /// That of all the rest, if they are meant.
    others: Option<u32>,
}

/// Text that is no list of clusters.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it all")]
pub enum ClusterChoiceError {
    #[error("{0:.64}: Bad cluster name")]
    Name(String),
    #[error("A cluster can be left out with ~ only beside all or others")]
    LoneExclusion,
    #[error("A list of clusters has 1 to {} characters", bounds::TEXT_BYTES)]
    Length,
}

impl ClusterChoice {
    /// Every cluster.
    pub fn all() -> Self {
        Self { named: BTreeMap::new(), others: Some(0) }
    }

    /// Just these.
    pub fn only(clusters: impl IntoIterator<Item = ClusterName>) -> Self {
        Self { named: clusters.into_iter().map(|name| (name, Some(0))).collect(), others: None }
    }

    /// The same, less `cluster`.
    #[must_use]
    pub fn without(mut self, cluster: ClusterName) -> Self {
        match self.others {
            Some(_) => self.named.insert(cluster, None),
            None => self.named.remove(&cluster),
        };
        self
    }

    /// Higher is better. `None` if `cluster` is not meant.
    pub fn preference(&self, cluster: &ClusterName) -> Option<u32> {
        self.named.get(cluster).copied().unwrap_or(self.others)
    }

    /// Whether `cluster` is meant.
    pub fn allows(&self, cluster: &ClusterName) -> bool {
        self.preference(cluster).is_some()
    }

    /// Those that it asks for by name.
    pub fn named(&self) -> impl Iterator<Item = &ClusterName> {
        self.named.iter().filter(|(_, it)| it.is_some()).map(|(name, _)| name)
    }

    /// Whether it means no cluster at all.
    pub fn is_empty(&self) -> bool {
        self.others.is_none() && self.named().next().is_none()
    }
}

/// A word, and the number after its `+`. A bare `+` is 1.
pub fn split_preference(word: &str) -> Option<(&str, u32)> {
    match word.split_once('+') {
        None => Some((word, 0)),
        Some((name, "")) => Some((name, 1)),
        Some((name, number)) => Some((name, number.parse().ok()?)),
    }
}

impl FromStr for ClusterChoice {
    type Err = ClusterChoiceError;

    fn from_str(text: &str) -> Result<Self, ClusterChoiceError> {
        if !(1..=bounds::TEXT_BYTES).contains(&text.trim().len()) {
            return Err(ClusterChoiceError::Length);
        }
        let mut choice = Self::default();
        for word in text.split_whitespace() {
            let bad = || ClusterChoiceError::Name(word.into());
            match (word.strip_prefix('~'), split_preference(word).ok_or_else(bad)?) {
                (Some(name), _) => _ = choice.named.insert(name.parse().map_err(|_| bad())?, None),
                (_, ("all" | "others" | "allclusters", level)) => choice.others = Some(level),
                (_, (name, level)) => {
                    choice.named.entry(name.parse().map_err(|_| bad())?).or_insert(Some(level));
                }
            }
        }
        let is_lone = choice.others.is_none() && choice.named.values().any(Option::is_none);
        if is_lone { Err(ClusterChoiceError::LoneExclusion) } else { Ok(choice) }
    }
}

impl fmt::Display for ClusterChoice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = |name: &str, level| match level {
            None => format!("~{name}"),
            Some(0) => name.into(),
            Some(level) => format!("{name}+{level}"),
        };
        let all = self.others.map(|level| word("all", Some(level)));
        let named = self.named.iter().map(|(name, level)| word(name.as_str(), *level));
        formatter.write_str(&all.into_iter().chain(named).collect::<Vec<_>>().join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::named;

    #[test]
    fn names_rank_and_exclude_and_the_rest_follow_others() {
        let levels = |text| {
            let choice: ClusterChoice = named(text);
            assert_eq!(choice.to_string().parse(), Ok(choice.clone()));
            ["a", "b", "c"].map(|name| choice.preference(&named(name)))
        };
        assert_eq!(levels("all ~a"), [None, Some(0), Some(0)]);
        assert_eq!(levels("a+3 b+ others+2"), [Some(3), Some(1), Some(2)]);
        assert_eq!(levels(" b "), [None, Some(0), None]);
        for bad in ["", "~a", "b ~a", "a+x", "a/b", "all ~"] {
            assert!(bad.parse::<ClusterChoice>().is_err(), "{bad:?}");
        }
    }
}
