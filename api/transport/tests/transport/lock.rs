//! A daemon's lock on its directory. A process never conflicts with itself, so the test runs a copy.

use std::io::{self, BufRead, BufReader, ErrorKind};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::{env, thread};

use muster_transport::lock::{DaemonLock, holder};
use nix::unistd::Pid;

const DIRECTORY_VARIABLE: &str = "MUSTER_TEST_LOCKED_DIRECTORY";
const READY: &str = "locked";

/// Runs the current test again, as the holder. It ends with its standard input, so also on a panic.
fn start_holder(directory: &Path) -> Child {
    let mut child = Command::new(env::current_exe().unwrap())
        .args(["--exact", "--nocapture", thread::current().name().unwrap()])
        .env(DIRECTORY_VARIABLE, directory)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let said = BufReader::new(child.stderr.as_mut().unwrap()).lines().next();
    assert_eq!(said.unwrap().unwrap(), READY);
    child
}

fn hold(directory: &Path) {
    let _lock = DaemonLock::acquire(directory).unwrap();
    eprintln!("{READY}");
    io::read_to_string(io::stdin()).unwrap();
}

#[test]
fn the_lock_names_its_holder_and_keeps_others_out_until_it_dies() {
    if let Some(directory) = env::var_os(DIRECTORY_VARIABLE) {
        return hold(directory.as_ref());
    }
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    assert_eq!(holder(directory).unwrap(), None);

    let mut child = start_holder(directory);
    assert_eq!(holder(directory).unwrap(), Some(Pid::from_raw(child.id().cast_signed())));
    assert_eq!(DaemonLock::acquire(directory).unwrap_err().kind(), ErrorKind::ResourceBusy);

    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(holder(directory).unwrap(), None);
    DaemonLock::acquire(directory).unwrap();
}
