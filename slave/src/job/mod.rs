//! The child that turns into a job.
//!
//! Only this child looks the user up, so a hung directory server stalls one job. It uses the user's
//! paths, environment and text only once it has become that user and closed what it inherited.

mod admission;
mod environment;
mod output;
mod paths;
mod script;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
pub use environment::FILE_VARIABLE;
use muster_messages::{Message, Start};
use muster_model::Size;

use self::environment::Surroundings;
use crate::platform::{self, Account, Containment, ExitCode, Pid, ProcessId};
use crate::settings::Settings;
use crate::spool::Record;

/// One attempt, as its supervisor knows it.
pub struct Job<'a> {
    pub start: &'a Start,
    pub settings: &'a Settings,
    /// For the job's files. It does not exist before the launch.
    pub directory: PathBuf,
}

/// The job's first process.
pub struct Spawned {
    pub pid: Pid,
    /// Whether it has stopped before doing anything, since the attempt is suspended.
    pub is_stopped: bool,
    notes: UnixStream,
}

/// What the child tells its supervisor. It may send several, which decode as one.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Notes {
    /// Why the job could not be started.
    #[prost(string, optional, tag = 1)]
    pub failure: Option<String>,
    /// Whether output goes to the user's home directory.
    #[prost(bool, tag = 2)]
    pub keeps_output: bool,
}

impl Spawned {
    /// Blocks until the child has become the job, or has ended.
    pub fn notes(mut self) -> io::Result<Notes> {
        let mut bytes = Vec::new();
        self.notes.read_to_end(&mut bytes)?;
        Ok(Notes::decode(bytes.as_slice())?)
    }
}

impl Job<'_> {
    /// The file that holds the script.
    pub fn file(&self) -> PathBuf {
        self.directory.join(paths::stem(self.start))
    }

    pub fn spawn(&self, record: &Record, containment: &Containment) -> io::Result<Spawned> {
        // Unlike a pipe, a socket cannot be opened again by naming it in /proc as an output file.
        let (notes, supervisor) = UnixStream::pair()?;
        let is_stopped = record.is_suspended()?;
        let pid = platform::fork(|| {
            let launched = detach(record, containment, &supervisor).and_then(|()| {
                if is_stopped {
                    platform::stop_self()?;
                }
                self.become_job(&supervisor)
            });
            launched.unwrap_or_else(|error| {
                tell(
                    &supervisor,
                    Notes { failure: Some(format!("{error:#}")), ..Notes::default() },
                );
                ExitCode(1)
            })
        })?;
        if is_stopped {
            // A CONT that came before the child had stopped would be lost.
            platform::await_stop(pid);
        }
        Ok(Spawned { pid, is_stopped, notes })
    }

    /// Forks a child that, as the user, removes the kept output if there was none.
    pub fn spawn_tidying(&self) -> io::Result<Pid> {
        let tidy = || -> anyhow::Result<()> {
            platform::silence_output()?;
            platform::close_descriptors(None)?;
            let account = self.account()?;
            account.assume()?;
            Ok(output::remove_if_empty(&paths::kept_output(self.start, &account.home()))?)
        };
        platform::fork(|| ExitCode(tidy().is_err().into()))
    }

    /// Returns only if the job's program cannot be run.
    fn become_job(&self, supervisor: &UnixStream) -> anyhow::Result<ExitCode> {
        let home = self.become_user()?.home();
        // NSS modules keep connections open.
        platform::close_descriptors(Some(supervisor.as_fd()))?;
        let file = self.file();
        self.write_files(&file).with_context(|| {
            format!("user {} cannot write the job file {}", self.start.user, file.display())
        })?;
        platform::set_umask(self.start.files.as_ref().map_or(0o077, |files| files.umask));
        let directory = self.enter_working_directory()?;
        let (output, error) = output::open(self.start, || {
            tell(supervisor, Notes { keeps_output: true, ..Notes::default() });
            output::open_kept(&paths::kept_output(self.start, &home))
        })?;
        let surroundings = Surroundings {
            home: &home,
            directory: &directory,
            file: &file,
            envdir: &self.settings.envdir,
            pid: std::process::id(),
        };
        let mut command = script::command(&self.start.script, &file);
        command.env_clear().envs(environment::of_job(self.start, &surroundings));
        command.stdout(output).stderr(error.try_clone()?);
        Ok(execute(command, error))
    }

    fn account(&self) -> anyhow::Result<Account> {
        let user = &self.start.user;
        let account =
            Account::named(user).with_context(|| format!("cannot look up user {user}"))?;
        let account = account.with_context(|| format!("this host has no user {user}"))?;
        admission::check(user, account.uid(), platform::own_uid(), self.settings)?;
        Ok(account)
    }

    fn become_user(&self) -> anyhow::Result<Account> {
        let account = self.account()?;
        fs::create_dir(&self.directory)
            .and_then(|()| account.give(&self.directory))
            .with_context(|| format!("cannot make {}", self.directory.display()))?;
        platform::renice(self.start.nice);
        if let Some(limit) =
            self.start.memory_limit_bytes.filter(|_| !self.start.memory_limit_kills)
        {
            platform::limit_resident_memory(Size(limit))?;
        }
        account.assume().with_context(|| format!("cannot become user {}", self.start.user))?;
        Ok(account)
    }

    fn write_files(&self, file: &Path) -> io::Result<()> {
        fs::write(file, &self.start.script)?;
        let lines: String =
            environment::slot_hosts(self.start).flat_map(|host| [host, "\n"]).collect();
        fs::write(paths::host_file(file), lines)
    }

    fn enter_working_directory(&self) -> anyhow::Result<PathBuf> {
        let (directory, has_pattern) = paths::working_directory(self.start);
        if has_pattern {
            // If this fails, so does the next step.
            let _ = fs::create_dir_all(&directory);
        }
        if directory.is_absolute() && std::env::set_current_dir(&directory).is_ok() {
            return Ok(directory);
        }
        std::env::set_current_dir("/tmp").context("cannot enter /tmp")?;
        Ok("/tmp".into())
    }
}

/// Cuts the child loose from its supervisor.
fn detach(
    record: &Record,
    containment: &Containment,
    supervisor: &UnixStream,
) -> anyhow::Result<()> {
    platform::new_session()?;
    // Until the descriptors close, the attempt counts as supervised. So whoever finds it abandoned
    // also finds this process in the record and the cgroup.
    record.set_first_process(ProcessId::own()?)?;
    containment.enter();
    platform::silence_output()?;
    platform::close_descriptors(Some(supervisor.as_fd()))?;
    Ok(platform::reset_signals()?)
}

fn tell(mut supervisor: &UnixStream, notes: Notes) {
    // If the supervisor has gone there is nobody to tell.
    let _ = supervisor.write_all(&notes.encode_to_vec());
}

/// A program that cannot be run is the job's failure, not the host's, so it ends as in a shell.
fn execute(mut command: Command, mut error_file: File) -> ExitCode {
    let error = command.exec();
    let _ = writeln!(error_file, "muster: cannot run {}: {error}", command.get_program().display());
    ExitCode(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 })
}
