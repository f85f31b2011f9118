//! The stand-in for FlexNet in `license/stand-in`.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::{Shell, checkout, wait_until};

/// Where the shells and daemons of a test cluster find Python too.
const PATH: &str = "/usr/bin:/bin";

/// A licence server that lasts as long as its test.
pub struct LicenceServer {
    /// It ends when its input does, and so with this process, however that ends.
    process: Child,
    address: String,
}

impl LicenceServer {
    /// Starts `server.py` with `arguments`, such as `sim=10 --no-pids`.
    pub fn start(arguments: &str) -> Self {
        let mut command = program("server.py");
        command.arg("--end-with-input").args(arguments.split_whitespace());
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let address = BufReader::new(process.stdout.take().unwrap()).lines().next();
        Self { process, address: address.expect("the server prints its address").unwrap() }
    }

    /// For `LMSTAT_PATH`.
    pub fn directory() -> PathBuf {
        checkout().join("license/stand-in")
    }

    /// For `LIC_SERVERS`.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// A `shell` in which, as in its jobs, `"$TOOL"` is a program that checks out from this server.
    pub fn equip(&self, shell: &Shell) -> Shell {
        shell.with("TOOL", Self::directory().join("tool.py")).with("LM_LICENSE_FILE", &self.address)
    }

    /// Sets how many there are of `licence`.
    pub fn issue(&self, licence: &str, count: u32) {
        self.ask("issue", &[licence, &count.to_string()]);
    }

    /// Has every poll from now on `answer`, `hang`, `fail` or be `cut` off.
    pub fn set_polls(&self, way: &str) {
        self.ask("polls", &[way]);
    }

    /// How many checkouts were `granted`, `denied` or `removed`, how many polls `answered` or
    /// `spoiled`, or how many licences are `in_use`.
    pub fn tally(&self, what: &str) -> u64 {
        self.ask("tally", &[])[what].as_u64().expect(what)
    }

    /// Waits until the master has taken in a poll that began after this call, and was `answered` or
    /// `spoiled`. The start of the next one shows that.
    #[track_caller]
    pub fn await_poll(&self, outcome: &str) {
        // The first to reach the server may have begun before.
        let goal = self.tally(outcome) + 3;
        wait_until("another poll", || self.tally(outcome) >= goal);
    }

    fn ask(&self, verb: &str, rest: &[&str]) -> Value {
        let ran = program("lmutil").args([verb, "-c", &self.address]).args(rest).output().unwrap();
        assert!(ran.status.success(), "lmutil {verb}: {ran:?}");
        serde_json::from_slice(&ran.stdout).unwrap_or_default()
    }
}

impl Drop for LicenceServer {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn program(name: &str) -> Command {
    let mut command = Command::new(LicenceServer::directory().join(name));
    command.env_clear().env("PATH", PATH);
    command
}
