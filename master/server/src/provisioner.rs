//! Runs the site's program that adds and removes hosts: off the core thread, and one run at a time.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use muster_leader::Outlook;
use muster_model::Provisioner;

const LOOK_PAUSE: Duration = Duration::from_millis(20);

/// The runs of the program.
#[derive(Default)]
pub(crate) struct Runs {
    latest: Option<JoinHandle<()>>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    is_called_off: AtomicBool,
    failures: AtomicU64,
}

struct Run {
    provisioner: Provisioner,
    envdir: PathBuf,
    shared: Arc<Shared>,
}

impl Runs {
    /// Does nothing while the run before is under way: the next outlook will be fresher.
    pub(crate) fn begin(&mut self, provisioner: Provisioner, outlook: Box<Outlook>, envdir: &Path) {
        if self.latest.as_ref().is_some_and(|run| !run.is_finished()) {
            return;
        }
        self.shared.is_called_off.store(false, Ordering::Relaxed);
        let run = Run { provisioner, envdir: envdir.into(), shared: self.shared.clone() };
        let running = move || run.shared.note(run.tell(&outlook));
        let thread = thread::Builder::new().name("elastic".into()).spawn(running);
        self.shared.note(thread.map(|it| self.latest = Some(it)).context("it has no thread"));
    }

    /// Kills the run that is under way, since the next leader will begin its own.
    pub(crate) fn call_off(&self) {
        self.shared.is_called_off.store(true, Ordering::Relaxed);
    }

    pub(crate) fn failures(&self) -> u64 {
        self.shared.failures.load(Ordering::Relaxed)
    }
}

impl Drop for Runs {
    /// A master whose disk is full starts afresh within one process.
    fn drop(&mut self) {
        self.call_off();
    }
}

impl Shared {
    fn note(&self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.failures.fetch_add(1, Ordering::Relaxed);
            tracing::warn!("MUSTER_ELASTIC_COMMAND failed: {error:#}");
        }
    }
}

impl Run {
    fn tell(&self, outlook: &Outlook) -> Result<()> {
        let text = serde_json::to_string(outlook)? + "\n";
        let mut warden = start_warden().context("cannot run /bin/sh")?;
        let mut program = self.start(&warden).context("cannot run /bin/sh");
        let outcome = program.as_mut().map_or(Ok(()), |program| self.attend(program, text));
        // Waiting closes its input first.
        warden.wait()?;
        let mut program = program?;
        // It may have left the group.
        program.kill().and_then(|()| program.wait())?;
        outcome
    }

    fn start(&self, warden: &Child) -> io::Result<Child> {
        let mut command = Command::new("/bin/sh");
        command.arg("-c").arg(&self.provisioner.command).process_group(warden.id().cast_signed());
        command.env("LSF_ENVDIR", std::path::absolute(&self.envdir)?).current_dir("/");
        command.stdin(Stdio::piped()).stdout(io::stderr()).spawn()
    }

    fn attend(&self, program: &mut Child, text: String) -> Result<()> {
        let (began, timeout) = (Instant::now(), self.provisioner.timeout);
        let mut input = program.stdin.take().context("it has no input")?;
        // It need not read all of it, nor at once.
        thread::Builder::new().spawn(move || drop(input.write_all(text.as_bytes())))?;
        loop {
            if let Some(status) = program.try_wait()? {
                ensure!(status.success(), "{status}");
                return Ok(());
            }
            ensure!(began.elapsed() < timeout, "it was killed after {} s", timeout.as_secs());
            let is_called_off = self.shared.is_called_off.load(Ordering::Relaxed);
            ensure!(!is_called_off, "it was killed, since this master no longer leads");
            thread::sleep(LOOK_PAUSE);
        }
    }
}

/// The leader of the program's group. It kills the group when its input closes, so nothing of a run
/// outlives it, nor a master that is killed.
fn start_warden() -> io::Result<Child> {
    let mut warden = Command::new("/bin/sh");
    warden.args(["-c", "trap '' HUP INT TERM; read -r line; kill -s KILL 0"]).process_group(0);
    warden.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}
