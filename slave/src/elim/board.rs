//! The values that ELIMs have given, and how long each still counts. This is pure.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use muster_messages::SiteValue;
use tokio::time::Instant;

use super::{News, indices};

/// How long values outlive their program, so that a restart leaves no gap.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Board {
    wanted: BTreeSet<String>,
    /// For each name, what each program last gave. The latest is last, and counts.
    entries: BTreeMap<String, Vec<Entry>>,
}

struct Entry {
    program: PathBuf,
    value: String,
    expiry: Option<Instant>,
}

impl Board {
    /// Every program is about to be restarted, to report `names`.
    pub fn ask_for(&mut self, names: &[String], now: Instant) {
        self.wanted = names.iter().cloned().collect();
        self.entries.retain(|name, _| is_wanted(&self.wanted, name));
        self.begin_grace(now, |_| true);
    }

    /// Returns whether the values may have changed.
    pub(super) fn take_in(&mut self, program: &Path, news: News, now: Instant) -> bool {
        match news {
            News::Values(values) => {
                let mut has_changed = false;
                for value in values {
                    has_changed |= is_wanted(&self.wanted, &value.name) && self.set(program, value);
                }
                has_changed
            }
            News::Down => {
                self.begin_grace(now, |entry| entry.program == program);
                false
            }
            News::GoneForGood => self.remove(|entry| entry.program == program),
        }
    }

    pub fn next_expiry(&self) -> Option<Instant> {
        self.entries.values().flatten().filter_map(|entry| entry.expiry).min()
    }

    /// Returns whether any value has gone.
    pub fn expire(&mut self, now: Instant) -> bool {
        self.remove(|entry| entry.expiry.is_some_and(|expiry| expiry <= now))
    }

    /// In order of name.
    pub fn values(&self) -> impl Iterator<Item = (&str, &str)> {
        let entries = self.entries.iter();
        entries.filter_map(|(name, given)| Some((name.as_str(), given.last()?.value.as_str())))
    }

    fn set(&mut self, program: &Path, SiteValue { name, value }: SiteValue) -> bool {
        let given = self.entries.entry(name).or_default();
        let has_changed = given.last().is_none_or(|latest| latest.value != value);
        given.retain(|entry| entry.program != program);
        given.push(Entry { program: program.into(), value, expiry: None });
        has_changed
    }

    fn begin_grace(&mut self, now: Instant, is_down: impl Fn(&Entry) -> bool) {
        for entry in self.entries.values_mut().flatten().filter(|entry| is_down(entry)) {
            entry.expiry.get_or_insert(now + GRACE);
        }
    }

    fn remove(&mut self, goes: impl Fn(&Entry) -> bool) -> bool {
        let has_changed = self.entries.values().filter_map(|given| given.last()).any(&goes);
        self.entries.values_mut().for_each(|given| given.retain(|entry| !goes(entry)));
        has_changed
    }
}

fn is_wanted(wanted: &BTreeSet<String>, name: &str) -> bool {
    wanted.contains(name) || indices::setter(name).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn asking_for(names: [&str; 2], now: Instant) -> Board {
        let mut board = Board::default();
        board.ask_for(&names.map(String::from), now);
        board
    }

    fn give(board: &mut Board, program: &str, name: &str, value: &str) -> bool {
        let values = vec![SiteValue { name: name.into(), value: value.into() }];
        board.take_in(Path::new(program), News::Values(values), Instant::now())
    }

    fn shown(board: &Board) -> String {
        board.values().map(|(name, value)| format!("{name}={value};")).collect()
    }

    #[test]
    fn only_wanted_names_and_built_in_ones_are_kept() {
        let mut board = asking_for(["a", "b"], Instant::now());
        let changes = ["a", "a", "other", "tmp"].map(|name| give(&mut board, "elim", name, "1"));
        assert_eq!((changes, shown(&board)), ([true, false, false, true], "a=1;tmp=1;".into()));
        assert_eq!(board.next_expiry(), None);
    }

    #[test]
    fn the_latest_program_counts_until_it_is_gone() {
        let mut board = asking_for(["a", "b"], Instant::now());
        give(&mut board, "elim.x", "a", "1");
        give(&mut board, "elim", "a", "2");
        assert_eq!(shown(&board), "a=2;");
        assert!(board.take_in(Path::new("elim"), News::GoneForGood, Instant::now()));
        assert_eq!(shown(&board), "a=1;");
    }

    #[test]
    fn values_last_through_a_restart_only_if_they_are_given_again() {
        let now = Instant::now();
        let mut board = asking_for(["a", "b"], now);
        for (program, name) in [("elim", "a"), ("elim", "b"), ("elim.x", "tmp")] {
            give(&mut board, program, name, "1");
        }
        board.take_in(Path::new("elim"), News::Down, now);
        board.take_in(Path::new("elim"), News::Down, now + GRACE / 2);
        give(&mut board, "elim", "a", "1");
        assert!(!board.expire(now + GRACE / 2));
        assert_eq!(board.next_expiry(), Some(now + GRACE));
        assert!(board.expire(now + GRACE));
        assert_eq!(shown(&board), "a=1;tmp=1;");

        board.ask_for(&[], now + GRACE);
        assert_eq!(shown(&board), "tmp=1;");
        assert!(board.expire(now + 2 * GRACE));
        assert_eq!((shown(&board), board.next_expiry()), (String::new(), None));
    }
}
