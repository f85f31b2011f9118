//! One daemon of a local cluster: its command line, its log, and how it starts and stops.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, ensure};
use bstr::ByteSlice;
use muster_model::HostName;
use muster_transport::{Authority, lock, replace_private_file};
use nix::unistd::Pid;

use super::home::Home;
use super::layout::Layout;
use super::platform;

/// Long enough for a slave that is left waiting for its masters.
const TOKEN_LIFETIME: Duration = Duration::from_hours(24);
const SHOWN_LOG_LINES: usize = 15;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Master { id: usize, port: u16 },
    Slave(HostName),
}

pub struct Daemon {
    pub name: String,
    pub kind: Kind,
    pub directory: PathBuf,
}

/// A daemon that this process has started.
pub struct Started {
    child: Child,
    /// Where this run begins in its log.
    log_offset: u64,
}

pub fn masters(home: &Home, layout: &Layout) -> Vec<Daemon> {
    let master = |(id, &port)| {
        let name = format!("master{id}");
        Daemon { directory: home.masters().join(&name), name, kind: Kind::Master { id, port } }
    };
    (1..).zip(&layout.ports).map(master).collect()
}

pub fn slaves(home: &Home, layout: &Layout) -> Vec<Daemon> {
    let slave = |host: &HostName| Daemon {
        name: host.to_string(),
        kind: Kind::Slave(host.clone()),
        directory: home.host(host),
    };
    layout.hosts.iter().map(slave).collect()
}

pub fn all(home: &Home, layout: &Layout) -> Vec<Daemon> {
    masters(home, layout).into_iter().chain(slaves(home, layout)).collect()
}

impl Daemon {
    pub fn pid(&self) -> anyhow::Result<Option<Pid>> {
        let holder = lock::holder(&self.directory);
        holder.with_context(|| format!("cannot look into {}", self.directory.display()))
    }

    pub fn log(&self) -> PathBuf {
        self.directory.with_added_extension("log")
    }

    pub fn program(&self) -> anyhow::Result<PathBuf> {
        let name = match self.kind {
            Kind::Master { .. } => "muster-master",
            Kind::Slave(_) => "muster-slave",
        };
        let path = std::env::current_exe()?.with_file_name(name);
        ensure!(path.is_file(), "{} is missing; it belongs beside muster", path.display());
        Ok(path)
    }

    /// Runs a verb of the daemon's program on its directory, to the end.
    pub fn run_verb(&self, verb: &str, arguments: &[String]) -> anyhow::Result<()> {
        let program = self.program()?;
        let mut command = Command::new(&program);
        command.arg(verb).arg("--dir").arg(&self.directory).args(arguments).stdin(Stdio::null());
        let failed = || format!("{} {verb} failed for {}", program.display(), self.name);
        let output = command.output().with_context(failed)?;
        let said = output.stderr.trim_ascii().as_bstr();
        ensure!(output.status.success(), "{} ({}):\n{said}", failed(), output.status);
        Ok(())
    }

    pub fn start(&self, home: &Home, layout: &Layout) -> anyhow::Result<Started> {
        let start = || -> anyhow::Result<Started> {
            if let Kind::Slave(host) = &self.kind {
                fs::create_dir_all(&self.directory)?;
                let token = Authority::open(&home.authority())?.join_token(host, TOKEN_LIFETIME)?;
                replace_private_file(&self.directory.join("join-token"), token.as_bytes())?;
            }
            let log = File::options().append(true).create(true).mode(0o600).open(self.log())?;
            let log_offset = log.metadata()?.len();
            let child = platform::spawn_detached(&mut self.command(home, layout)?, log)?;
            Ok(Started { child, log_offset })
        };
        start().with_context(|| format!("cannot start {}", self.name))
    }

    fn command(&self, home: &Home, layout: &Layout) -> anyhow::Result<Command> {
        let mut command = Command::new(self.program()?);
        let addresses = layout.addresses();
        let masters: Vec<_> = match &self.kind {
            Kind::Master { .. } => {
                command.arg("run").arg("--authority").arg(home.authority());
                (1..).zip(addresses).map(|(id, address)| format!("{id}={address}")).collect()
            }
            Kind::Slave(host) => {
                command.args(["--name", host.as_str(), "--socket"]).arg(home.socket(host));
                addresses.map(|address| address.to_string()).collect()
            }
        };
        command.arg("--dir").arg(&self.directory).arg("--envdir").arg(home.envdir());
        command.args(masters.iter().flat_map(|master| ["--master", master]));
        Ok(command)
    }
}

impl Started {
    /// Fails, with the end of its log, if `daemon` has died.
    pub fn check(&mut self, daemon: &Daemon) -> anyhow::Result<()> {
        self.child.try_wait()?.map_or(Ok(()), |status| Err(self.obituary(daemon, status)))
    }

    fn obituary(&self, daemon: &Daemon, status: ExitStatus) -> anyhow::Error {
        let (name, log) = (&daemon.name, daemon.log());
        let end = last_lines(&log, self.log_offset).unwrap_or_else(|error| error.to_string());
        anyhow::anyhow!("{name} has died ({status}). The end of {}:\n{end}", log.display())
    }
}

fn last_lines(path: &Path, offset: u64) -> io::Result<String> {
    let (mut file, mut text) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(offset))?;
    file.read_to_end(&mut text)?;
    let lines: Vec<_> = text.lines().map(ByteSlice::to_str_lossy).collect();
    Ok(lines[lines.len().saturating_sub(SHOWN_LOG_LINES)..].join("\n"))
}
