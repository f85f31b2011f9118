//! The daemons of a cluster, and the harm that tests do to them.

use std::fs;
use std::path::PathBuf;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::{Shell, has_ended, wait_until};

/// A daemon, as `muster status` showed it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Daemon {
    /// For a slave, the name of its host.
    pub name: String,
    /// Whether it is a master rather than a slave.
    pub is_master: bool,
    /// Whether it led.
    pub leads: bool,
    /// `None` if it was down.
    pub pid: Option<Pid>,
    /// Where its data is.
    pub directory: PathBuf,
}

/// A daemon that can be started again by itself, where `muster up` would start all that are down.
pub struct Killed {
    daemon: Daemon,
    command_line: String,
}

impl Daemon {
    /// Sends it a signal.
    pub fn signal(&self, signal: Signal) {
        kill(self.pid.expect("the daemon is up"), signal).unwrap();
    }

    /// Does `kill -9`, and waits until it is gone.
    pub fn kill(&self) -> Killed {
        let pid = self.pid.expect("the daemon is up");
        let command_line = fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap();
        self.signal(Signal::SIGKILL);
        wait_until(&format!("{} to die", self.name), || has_ended(pid));
        Killed { daemon: self.clone(), command_line }
    }

    /// All that it has logged, in every run.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.log_file()).unwrap()).into()
    }

    fn log_file(&self) -> PathBuf {
        self.directory.with_added_extension("log")
    }
}

impl Killed {
    /// Starts it as it was started before.
    pub fn restart(&self, shell: &Shell) {
        let words = self.command_line.split_terminator('\0');
        let words: Vec<_> =
            words.map(|word| format!("'{}'", word.replace('\'', r"'\''"))).collect();
        let shell = shell.with("LOG", self.daemon.log_file());
        shell.ok(format!("{} >>\"$LOG\" 2>&1 &", words.join(" ")));
    }
}
