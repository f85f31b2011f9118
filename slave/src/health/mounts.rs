//! Probes a required mount again and again, each time in a child, since a probe may never return.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, ExitCode, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use tokio::sync::watch;

use crate::platform::{self, Pid};

/// The first argument with which the daemon runs its own program to probe a mount. The second is
/// its own process id, and the third the path. The program must then call [`run_probe`].
pub const PROBE_VERB: &str = "probe-mount";

const PROBE_PAUSE: Duration = Duration::from_secs(5);
const FIRST_LOOK_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_LOOK_PAUSE: Duration = Duration::from_millis(200);

/// What is wrong with the mount, if anything.
type Finding = Option<String>;

/// One required mount, under watch.
pub struct Mount {
    pub path: PathBuf,
    finding: watch::Receiver<Finding>,
}

impl Mount {
    pub fn watch(path: PathBuf, patience: Duration) -> io::Result<Self> {
        let (findings, finding) = watch::channel(Some("has not answered yet".into()));
        let watched = path.clone();
        thread::Builder::new().name("mount".into()).spawn(move || {
            while !findings.is_closed() {
                // A host that cannot fork knows nothing new of its mounts.
                if let Err(error) = probe(&watched, patience, &findings) {
                    tracing::warn!(%error, "cannot probe {}", watched.display());
                }
                thread::sleep(PROBE_PAUSE.min(patience));
            }
        })?;
        Ok(Self { path, finding })
    }

    pub fn trouble(&self) -> Option<String> {
        let path = self.path.display();
        self.finding.borrow().as_ref().map(|finding| format!("required mount {path} {finding}"))
    }
}

/// Returns only once the child has gone, so that those which even KILL cannot end do not pile up.
fn probe(path: &Path, patience: Duration, findings: &watch::Sender<Finding>) -> io::Result<()> {
    let mut command = platform::own_program();
    command.args([PROBE_VERB, &std::process::id().to_string(), "--"]).arg(path).current_dir("/");
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
    if !ends_within(&mut child, patience)? {
        findings.send_replace(Some(format!("does not answer within {} s", patience.as_secs())));
        return child.kill().and_then(|()| child.wait()).map(drop);
    }
    let (status, mut said) = (child.wait()?, String::new());
    child.stdout.take().map(|mut output| output.read_to_string(&mut said)).transpose()?;
    if !status.success() && said.is_empty() {
        return Err(io::Error::other(format!("the probe ended with {status}")));
    }
    findings.send_replace((!status.success()).then(|| said.trim_end().into()));
    Ok(())
}

fn ends_within(child: &mut Child, patience: Duration) -> io::Result<bool> {
    let began = Instant::now();
    while child.try_wait()?.is_none() {
        if began.elapsed() > patience {
            return Ok(false);
        }
        thread::sleep(began.elapsed().clamp(FIRST_LOOK_PAUSE, LONGEST_LOOK_PAUSE));
    }
    Ok(true)
}

/// Says on standard output what is wrong with the mount at `path`, and then fails.
pub fn run_probe(daemon: i32, path: &Path) -> ExitCode {
    if platform::die_with_parent(Pid::from_raw(daemon)).is_err() {
        return ExitCode::FAILURE;
    }
    let finding = match platform::is_live_mount(path) {
        Ok(true) => return ExitCode::SUCCESS,
        Err(error) if error.kind() != io::ErrorKind::NotFound => format!("fails: {error}"),
        Ok(false) | Err(_) => "is not mounted".into(),
    };
    let _ = io::Write::write_all(&mut io::stdout(), format!("{finding}\n").as_bytes());
    ExitCode::FAILURE
}
