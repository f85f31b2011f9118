//! Values that many jobs have in common, and that are kept in memory only once.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Past this many values, a [`Commons`] begins anew.
const MOST_VALUES: usize = 4096;

/// It behaves and is stored as the value itself, but its clones are one copy until they change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Shared<Value>(Arc<Value>);

/// The values of one type that have been seen lately. It only saves memory, so any two are equal.
#[derive(Clone, Debug)]
pub struct Commons<Value>(BTreeSet<Value>);

impl<Value> From<Value> for Shared<Value> {
    fn from(value: Value) -> Self {
        Self(value.into())
    }
}

impl<Value> Deref for Shared<Value> {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl<Value: Clone> DerefMut for Shared<Value> {
    fn deref_mut(&mut self) -> &mut Value {
        Arc::make_mut(&mut self.0)
    }
}

impl<Value: Ord> Ord for Shared<Value> {
    fn cmp(&self, other: &Self) -> Ordering {
        if Arc::ptr_eq(&self.0, &other.0) { Ordering::Equal } else { self.0.cmp(&other.0) }
    }
}

impl<Value: Ord> PartialOrd for Shared<Value> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<Value: Clone + Ord> Commons<Value> {
    /// Replaces `value` with a clone of an equal one, if it has seen any.
    pub fn share(&mut self, value: &mut Value) {
        if let Some(known) = self.0.get(value) {
            return value.clone_from(known);
        }
        if self.0.len() >= MOST_VALUES {
            self.0.clear();
        }
        self.0.insert(value.clone());
    }
}

impl<Value> Default for Commons<Value> {
    fn default() -> Self {
        Self(BTreeSet::new())
    }
}

impl<Value> PartialEq for Commons<Value> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<Value> Eq for Commons<Value> {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_values_become_one_copy_until_one_of_them_changes() {
        let (mut commons, mut values) = (Commons::default(), [7, 7, 8].map(Shared::from));
        values.iter_mut().for_each(|value| commons.share(value));
        assert!(Arc::ptr_eq(&values[0].0, &values[1].0));
        *values[1] += 2;
        assert_eq!(values.map(|value| *value), [7, 9, 8]);
    }

    #[test]
    fn it_keeps_only_so_many() {
        let mut commons = Commons::default();
        (0..=MOST_VALUES).for_each(|mut value| commons.share(&mut value));
        assert_eq!(commons.0.len(), 1);
    }
}
