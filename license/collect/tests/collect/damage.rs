//! Every reader, on text that was saved another way, cut or mangled.

use muster_collect::{CollectError, read_lmstat, read_rlmstat, read_site_status};
use muster_ledger::{Status, UNCOUNTED};

use crate::{flexnet, rlm, site};

type Reader = fn(&[u8]) -> Result<Status, CollectError>;

const READERS: [(Reader, &str); 3] =
    [(read_lmstat, flexnet::REPORT), (read_rlmstat, rlm::REPORT), (read_site_status, site::REPORT)];

#[test]
fn line_ends_marks_and_tabs_change_nothing() {
    for (read, text) in READERS {
        for saved in [
            format!("\u{feff}{}", text.replace('\n', "\r\n")),
            text.replace('\n', " \t\n").replace("  ", "\t"),
            text.trim_end().into(),
        ] {
            assert_eq!(read(saved.as_bytes()).unwrap(), read(text.as_bytes()).unwrap(), "{saved}");
        }
    }
}

#[test]
fn no_cut_shows_more_licences_free_than_there_are() {
    for (read, text) in READERS {
        let whole = read(text.as_bytes()).unwrap();
        for length in 0..text.len() {
            for (name, part) in read(&text.as_bytes()[..length]).unwrap_or_default().licences {
                let all = &whole.licences[&name];
                let is_safe = part.issued - part.in_use <= all.issued - all.in_use;
                assert!(is_safe || all.issued == UNCOUNTED, "{name}, {length}");
            }
        }
    }
}

#[test]
fn no_mangled_text_panics_or_gives_an_error_of_several_lines() {
    let scraps = ["\n", "\r", " ", "(", ")", ":", "@", "/", "é", "\0", "99999999999999999999"];
    for seed in 0..3000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut bytes = READERS[random.usize(..3)].1.as_bytes().to_vec();
        for _ in 0..random.usize(1..12) {
            let mut span = || {
                let start = random.usize(..=bytes.len());
                start..bytes.len().min(start + random.usize(..40))
            };
            let (from, to) = (span(), span());
            let filling = match random.u8(..3) {
                0 => bytes[from].to_vec(),
                1 => scraps[random.usize(..scraps.len())].into(),
                _ => vec![random.u8(..)],
            };
            bytes.splice(to, filling);
        }
        for (read, _) in READERS {
            let read = std::panic::catch_unwind(|| read(&bytes));
            let error = read.unwrap_or_else(|_| panic!("seed {seed}")).err();
            let message = error.map(|error| error.to_string()).unwrap_or_default();
            assert!(!message.contains(char::is_control), "seed {seed}");
        }
    }
}
