//! Where a user types commands.

use std::path::PathBuf;
use std::process::Command;

use muster_tests::built;

/// Its commands go through the slave of `host`, and outlive that host's faults.
#[derive(Clone)]
pub struct Desk {
    pub host: String,
    pub envdir: PathBuf,
}

impl Desk {
    /// The output of a command, which must succeed however long it has to retry.
    #[track_caller]
    pub fn ok(&self, words: &[&str]) -> String {
        // It must not go on retrying once the test has been killed.
        let mut command = Command::new("setpriv");
        command.arg("--pdeathsig=KILL").arg(built().join("muster"));
        command.args(words).current_dir(&self.envdir).env_clear();
        command.env("LSF_ENVDIR", &self.envdir).env("TZ", "UTC");
        let output = command.env("MUSTER_RETRY_SECONDS", "300").output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{words:?} on {}: {said}", self.host);
        String::from_utf8(output.stdout).unwrap()
    }
}
