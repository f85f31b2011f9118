//! Where a host looks for the masters: where it was told to, and where the leader has said they are.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::{Error, files};

const FILE: &str = "masters";

/// An address that was given counts even if the leader never names it, since a host may reach a
/// master under another. It stops counting once the leader has named it and then no longer does.
pub(crate) struct AddressBook {
    given: Vec<String>,
    current: BTreeSet<String>,
    former: BTreeSet<String>,
    file: PathBuf,
}

impl AddressBook {
    /// With what an earlier run has learnt. A file that is missing or spoilt only says less.
    pub(crate) fn open(given: &[String], directory: &Path) -> Self {
        let file = directory.join(FILE);
        let text = std::fs::read_to_string(&file).unwrap_or_default();
        let marked =
            |sign| text.lines().filter_map(move |it| it.strip_prefix(sign)).map(Into::into);
        let (current, former) = (marked('+').collect(), marked('-').collect());
        Self { given: given.into(), current, former, file }
    }

    pub(crate) fn forget(directory: &Path) {
        // There is usually none.
        let _ = std::fs::remove_file(directory.join(FILE));
    }

    pub(crate) fn addresses(&self) -> Vec<String> {
        let given = self.given.iter().filter(|address| !self.former.contains(*address));
        let learnt = self.current.iter().filter(|address| !self.given.contains(address));
        given.chain(learnt).cloned().collect()
    }

    /// Says whether it is news.
    pub(crate) fn learn(&mut self, masters: &[String]) -> bool {
        let masters: BTreeSet<_> = masters.iter().cloned().collect();
        if masters.is_empty() || masters == self.current {
            return false;
        }
        self.former.append(&mut self.current);
        self.former.retain(|address| !masters.contains(address));
        self.current = masters;
        true
    }

    pub(crate) fn store(&self) -> Result<(), Error> {
        let current = self.current.iter().map(|address| format!("+{address}\n"));
        let former = self.former.iter().map(|address| format!("-{address}\n"));
        files::replace_private_file(
            &self.file,
            current.chain(former).collect::<String>().as_bytes(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_follows_the_masters_across_a_restart_and_keeps_an_address_that_only_it_knows() {
        let directory = tempfile::tempdir().unwrap();
        let list = |text: &str| text.split(' ').map(String::from).collect::<Vec<_>>();
        let mut book = AddressBook::open(&list("b gateway a"), directory.path());
        assert!(book.learn(&list("a b")) && !book.learn(&list("b a")) && !book.learn(&[]));
        assert!(book.learn(&list("b c")));
        book.store().unwrap();
        let mut book = AddressBook::open(&list("b gateway a"), directory.path());
        assert_eq!(book.addresses(), list("b gateway c"));
        book.learn(&list("a"));
        assert_eq!(book.addresses(), list("gateway a"));
    }
}
