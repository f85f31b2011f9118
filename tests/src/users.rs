//! Other users, for tests that run as root.

use std::io::{self, Write};
use std::thread;

use nix::unistd::{User, geteuid};

/// Two accounts without privilege that every Linux has, so that tests need make none. `None`, with
/// a notice, unless this is root.
pub fn ordinary_users() -> Option<[User; 2]> {
    if !geteuid().is_root() {
        skip("only root can act as other users");
        return None;
    }
    Some(["daemon", "nobody"].map(|name| User::from_name(name).unwrap().expect(name)))
}

/// Says that this test cannot run here.
pub fn skip(reason: &str) {
    let line = format!("SKIPPED {}: {reason}\n", thread::current().name().unwrap_or_default());
    // The test runner would swallow what `eprintln!` says in a test that passes.
    io::stderr().write_all(line.as_bytes()).unwrap();
}
