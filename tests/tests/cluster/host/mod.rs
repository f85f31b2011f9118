//! What a host does for a job, from its launch to its report. Each test runs many jobs at once.

mod environment;
mod failures;
mod hooks;
mod limits;
mod mail;
mod processes;
mod report;

use muster_tests::{Cluster, JobId, Setup, Shell, ordinary_users};

const GENERATED: &str = include_str!("../../../../conf/examples/lsf.conf");
const BY_OWNER: &str = "TERM_OWNER: job killed by owner";

/// A host with room for every job, and quick to kill. `lines` are added to the usual `lsf.conf`.
fn site(lines: &str) -> Setup {
    let parameters = "Begin Parameters\nDEFAULT_QUEUE = normal\nJOB_ACCEPT_INTERVAL = 0\n\
                      JOB_TERMINATE_INTERVAL = 1\nEnd Parameters";
    let setup = Setup::default().slots(32).file("lsb.params", parameters);
    setup.file("lsf.conf", GENERATED).file("lsf.conf", lines)
}

/// Such a user has no cgroup to write.
fn run_by_an_ordinary_user(setup: Setup) -> Option<Cluster> {
    Some(setup.owned_by(&ordinary_users()?[0]).start())
}

/// Adds a queue. Its `lines` are one keyword each.
fn with_queue(setup: Setup, name: &str, lines: &[&str]) -> Setup {
    let lines = lines.join("\n");
    setup.file("lsb.queues", &format!("Begin Queue\nQUEUE_NAME = {name}\n{lines}\nEnd Queue"))
}

fn write_program(shell: &Shell, name: &str, text: &str) {
    // A file that this process has had open may be busy in another thread's child.
    shell.with("TEXT", text).ok(format!("printf '%s\\n' \"$TEXT\" >{name}; chmod 755 {name}"));
}

/// Removes the file in which `bjobs -l` says that output is kept, and returns what it held.
#[track_caller]
fn take_kept_output(shell: &Shell, job: JobId) -> Option<String> {
    let listing = shell.ok(format!("bjobs -l {job}"));
    let (_, place) = listing.split_once(" OUTPUT THAT COULD NOT BE DELIVERED IS KEPT IN:\n")?;
    let (_host, path) = place.lines().next().unwrap().split_once(':').unwrap();
    Some(shell.with("FILE", path).ok("cat \"$FILE\" && rm \"$FILE\""))
}
