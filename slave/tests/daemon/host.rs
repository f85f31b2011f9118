//! One slave in a temporary directory, which is also its `LSF_ENVDIR` and its jobs' directory.

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::{env, thread};

use muster_messages::report::Body;
use muster_messages::{AttemptResult, Files, HostFacts, Load, Orders, OutputFile, Start};
use muster_tests::{wait_for, wait_until};
use nix::unistd::{Pid, User, getuid};
use tempfile::TempDir;

use crate::SLAVE_VERB;
use crate::leader::MockLeader;

pub const NAME: &str = "host1";

pub struct Host {
    pub leader: MockLeader,
    slave: Option<Child>,
    directory: TempDir,
}

impl Host {
    /// `conf` is added to `lsf.conf`.
    pub fn start(conf: &str) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let leader = MockLeader::start(&directory.path().join("authority"));
        let mut host = Self { leader, slave: None, directory };
        let own = format!("LSF_ROOT_USER=Y\nLSF_SERVERDIR={}", host.directory.path().display());
        fs::write(host.path("lsf.conf"), format!("{own}\n{conf}\n")).unwrap();
        fs::write(host.path("join-token"), host.leader.join_token(NAME)).unwrap();
        host.start_slave(&[]);
        host
    }

    pub fn start_slave(&mut self, environment: &[(&str, &str)]) {
        let log = File::options().create(true).append(true).open(self.path("log")).unwrap();
        let mut command = Command::new(env::current_exe().unwrap());
        command.arg(SLAVE_VERB).arg(self.directory.path()).arg(&self.leader.address);
        // No test may reach the machine's own mailer.
        command.env("LSB_MAILPROG", self.path("mailer"));
        command.env_remove("LSF_LOCAL_RESOURCES").envs(environment.iter().copied());
        self.slave = Some(command.stderr(log).spawn().unwrap());
        wait_until("the slave's hello", || self.leader.is_attended());
    }

    /// With KILL.
    pub fn kill_slave(&mut self) {
        if let Some(mut slave) = self.slave.take() {
            slave.kill().and_then(|()| slave.wait()).unwrap();
        }
        self.leader.hang_up();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Empty if there is no such file.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn await_pid(&self, name: &str) -> Pid {
        wait_for(name, || self.read(name).strip_suffix('\n')?.parse().ok().map(Pid::from_raw))
    }

    pub fn await_log(&self, words: &[&str]) {
        let has_all = |line: &str| words.iter().all(|word| line.contains(word));
        wait_until(&format!("{words:?} in the log"), || self.read("log").lines().any(has_all));
    }

    pub fn job(&self, number: u64, script: &str) -> Start {
        let files = Files {
            submit_directory: self.directory.path().as_os_str().as_bytes().into(),
            output: Some(OutputFile { path: "/dev/null".into(), overwrite: false }),
            ..Files::default()
        };
        Start {
            number,
            job: number,
            user: User::from_uid(getuid()).unwrap().unwrap().name,
            script: script.into(),
            files: Some(files),
            terminate_interval_seconds: 3600,
            ..Start::default()
        }
    }

    pub fn launch(&self, start: Start) {
        self.leader.order(Orders { starts: vec![start], ..Orders::default() });
    }

    /// Those of the latest hello.
    pub fn facts(&self) -> Option<HostFacts> {
        self.leader.heard().into_iter().rev().find_map(|body| match body {
            Body::Hello(hello) => hello.facts,
            _ => None,
        })
    }

    /// All that came after a hello, oldest first.
    pub fn loads(&self) -> Vec<Load> {
        let load = |body| if let Body::Load(load) = body { Some(load) } else { None };
        self.leader.heard().into_iter().filter_map(load).collect()
    }

    pub fn await_load(&self, what: &str, holds: impl Fn(&Load) -> bool) -> Load {
        wait_for(what, || self.loads().pop().filter(&holds))
    }

    pub fn await_result(&self, number: u64) -> AttemptResult {
        let results = |body| match body {
            Body::Hello(hello) => hello.results,
            Body::Results(batch) => batch.results,
            Body::Load(_) => Vec::new(),
        };
        let find =
            || self.leader.heard().into_iter().flat_map(results).find(|it| it.start == number);
        wait_for("a result", find)
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.kill_slave();
        let mut stop = Command::new(env::current_exe().unwrap());
        let status = stop.arg(crate::STOP_VERB).arg(self.directory.path()).status();
        if thread::panicking() {
            eprintln!("{}", self.read("log"));
        } else {
            assert!(status.unwrap().success());
        }
    }
}
