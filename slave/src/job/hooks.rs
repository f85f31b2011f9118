//! The commands that run around a job: pre- and post-execution, `eexec` and job controls.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::process::Command;

use super::environment::{Surroundings, Variables};
use super::notes::Pen;
use super::output::Stdio;
use super::script::{self, Shell};
use super::{Job, Notebook, Notes, paths};
use crate::platform::{self, ExitCode, Pid};

/// The site's commands do not depend on the user's.
const SITE_PATH: &str = "/bin:/usr/bin:/sbin:/usr/sbin";

/// Variables that only some hooks get.
type Added<'a> = &'a [(&'static str, String)];

impl Job<'_> {
    /// Returns the code of the first command that fails, if one does.
    pub(super) fn run_pre_exec(
        &self,
        shell: &Shell,
        variables: &Variables,
        stdio: &Stdio,
        pen: &Pen,
    ) -> io::Result<Option<ExitCode>> {
        let has_eexec = self.eexec().is_some_and(|program| platform::may_execute(&program));
        let mut commands = Vec::from_iter(site_commands(&self.hooks.pre_exec, shell, variables));
        if let Some(line) = &self.extras.pre_exec {
            commands.push(own_command(line, shell, variables, stdio)?);
        }
        if has_eexec || !commands.is_empty() {
            pen.tell(Notes { has_eexec, has_pre_exec_begun: true, ..Notes::default() });
        }
        if has_eexec {
            self.run_eexec("START", &self.start.eexec_input, variables)?;
        }
        Ok(commands.into_iter().map(run).find(|code| *code != ExitCode(0)))
    }

    /// Whether anything is to run after the job.
    pub fn has_post_exec(&self, notes: &Notes) -> bool {
        let has_commands = self.extras.post_exec.is_some() || !self.hooks.post_exec.is_empty();
        notes.has_command_begun() && (has_commands || notes.has_eexec)
    }

    /// Forks a child that runs every post-execution command, and exits with 0 if they all do.
    pub fn spawn_post_exec(
        &self,
        notebook: &Notebook,
        first: Pid,
        added: Added,
    ) -> io::Result<Pid> {
        let notes = &notebook.notes;
        self.spawn_as_user(&notebook.pen, || {
            let surroundings = Surroundings::noted(notes, first);
            let variables = self.environment_with(&surroundings, added);
            let shell = Shell::for_environment(&variables);
            let own = self.extras.post_exec.as_ref().map(|line| {
                let stdio = Stdio::reopen(notes.outputs.as_ref())?;
                let mut command = own_command(line, &shell, &variables, &stdio)?;
                // The job may have removed it.
                let place = Some(surroundings.directory.as_path()).filter(|it| it.is_dir());
                command.current_dir(place.unwrap_or(paths::TMP.as_ref()));
                io::Result::Ok(run(command))
            });
            let mut has_passed = own.is_none_or(|code| code.is_ok_and(|it| it == ExitCode(0)));
            for command in site_commands(&self.hooks.post_exec, &shell, &variables) {
                has_passed &= run(command) == ExitCode(0);
            }
            if notes.has_eexec {
                let _ = self.run_eexec("END", b"", &variables);
            }
            has_passed
        })
    }

    /// Forks a child that runs the command of a job control, and lasts as long as any of it does.
    pub fn spawn_control(
        &self,
        line: &[u8],
        notebook: &Notebook,
        first: Pid,
        added: Added,
    ) -> io::Result<Pid> {
        self.spawn_as_user(&notebook.pen, || {
            let surroundings = Surroundings::noted(&notebook.notes, first);
            let variables = self.environment_with(&surroundings, added);
            let mut command = Shell::for_environment(&variables).command(line);
            // The job's directory may be what hangs.
            away_from_job(&mut command, &variables);
            platform::outlast_descendants(|| _ = run(command)).is_ok()
        })
    }

    fn environment_with(&self, surroundings: &Surroundings, added: Added) -> Variables {
        let mut variables = self.environment(surroundings);
        variables.extend(added.iter().map(|(name, value)| (name.into(), value.into())));
        variables
    }

    fn eexec(&self) -> Option<PathBuf> {
        let directory = &self.settings.serverdir;
        (!directory.is_empty()).then(|| paths::path(directory.clone()).join("eexec"))
    }

    /// As in LSF, its exit code means nothing.
    fn run_eexec(&self, moment: &str, input: &[u8], variables: &Variables) -> io::Result<()> {
        let file = self.file_with("eexec");
        fs::write(&file, input)?;
        let mut command = Command::new(self.eexec().unwrap_or_default());
        away_from_job(&mut command, variables);
        command.env("LS_EXEC_T", moment).stdin(File::open(&file)?);
        run(command);
        // It may be a credential.
        fs::remove_file(file)
    }
}

fn site_commands(
    lines: &[Vec<u8>],
    shell: &Shell,
    variables: &Variables,
) -> impl Iterator<Item = Command> {
    lines.iter().map(|line| {
        let mut command = shell.command(line);
        away_from_job(&mut command, variables);
        command.env("PATH", SITE_PATH);
        command
    })
}

/// In `/tmp`, with the job's environment and no input or output.
fn away_from_job(command: &mut Command, variables: &Variables) {
    let null = std::process::Stdio::null;
    command.env_clear().envs(variables).env("PWD", OsStr::new(paths::TMP)).current_dir(paths::TMP);
    command.stdin(null()).stdout(null()).stderr(null());
}

fn own_command(
    line: &[u8],
    shell: &Shell,
    variables: &Variables,
    stdio: &Stdio,
) -> io::Result<Command> {
    let mut command = shell.command(line);
    command.env_clear().envs(variables);
    stdio.lend(&mut command)?;
    Ok(command)
}

fn run(mut command: Command) -> ExitCode {
    command.status().map_or_else(|error| script::code_for(&error), ExitCode::from)
}
