//! The process that sees one attempt through, whatever becomes of the daemon.

mod consumption;
mod escalation;
mod run_clock;
mod watch;

use std::io;
use std::os::fd::AsFd;
use std::time::Duration;

use muster_messages::attempt_result::Ending;
use muster_messages::{AttemptResult, Cause, Start};
use muster_model::StartNumber;

use self::watch::Watch;
use crate::job::{self, Job};
use crate::platform::{self, CgroupParent, Containment, ExitCode, Inbox, Signal};
use crate::settings::Settings;
use crate::spool::{Record, Spool};

/// Well within the space that a record keeps for its result.
const LONGEST_FAILURE_BYTES: usize = 2000;

/// What every supervisor inherits from the launcher.
pub struct Host {
    pub spool: Spool,
    pub settings: Settings,
    pub cgroups: Option<CgroupParent>,
}

/// The result of an attempt that never ran.
pub fn launch_failure(number: StartNumber, problem: &str) -> AttemptResult {
    let problem = &problem[..problem.floor_char_boundary(LONGEST_FAILURE_BYTES)];
    AttemptResult { ending: Some(Ending::LaunchFailure(problem.into())), ..lost(number) }
}

/// The result of an attempt whose end nobody saw.
pub fn lost(number: StartNumber) -> AttemptResult {
    AttemptResult { start: number.0, ..AttemptResult::default() }
}

/// A length of time as messages carry it.
pub fn milliseconds(length: Duration) -> u64 {
    length.as_millis().try_into().unwrap_or(u64::MAX)
}

/// The whole life of a supervisor. If it fails, the daemon asks for another.
pub fn run(host: &Host, number: StartNumber, inbox: &Inbox) -> ExitCode {
    let supervised = platform::become_reaper(c"muster-attempt", inbox.as_fd())
        .and_then(|()| supervise(host, number, inbox));
    if let Err(error) = &supervised {
        tracing::error!(%error, %number, "a supervisor failed");
    }
    ExitCode(supervised.is_err().into())
}

fn supervise(host: &Host, number: StartNumber, inbox: &Inbox) -> io::Result<()> {
    let record = host.spool.record(number)?;
    record.lock()?;
    if record.result()?.is_some() {
        return Ok(());
    }
    let start = record.start()?;
    let job = Job {
        start: &start,
        settings: &host.settings,
        directory: host.spool.job_directory(number),
    };
    let result = if record.is_begun()? {
        let file = job.file();
        let variable = (job::FILE_VARIABLE, file.as_os_str());
        warn_of(platform::kill_abandoned(record.cgroup()?, record.first_process()?, variable));
        lost(number)
    } else if let Some(cause) = record.kill()? {
        killed_before_launch(&start, cause)
    } else {
        launch(host, &job, &record, inbox)?
    };
    warn_of(host.spool.remove_job_directory(number));
    record.set_result(&result)
}

fn launch(host: &Host, job: &Job, record: &Record, inbox: &Inbox) -> io::Result<AttemptResult> {
    let number = StartNumber(job.start.number);
    let cgroup = host.cgroups.as_ref().map(|parent| parent.child(&host.spool.cgroup_name(number)));
    cgroup.as_deref().map(|path| record.set_cgroup(path)).transpose()?;
    record.set_begun()?;
    let containment = Containment::create(cgroup);
    let result = match job.spawn(record, &containment) {
        Ok(spawned) => Watch::new(job, record, inbox, &containment)?.until_end(spawned)?,
        Err(error) => launch_failure(number, &format!("cannot fork the job: {error}")),
    };
    warn_of(containment.remove());
    Ok(result)
}

/// It looks just as if the first signal had come an instant after the launch.
fn killed_before_launch(start: &Start, cause: Cause) -> AttemptResult {
    let signal = if cause == Cause::Shutdown { Signal::SIGKILL } else { Signal::SIGINT };
    let ending = Some(Ending::ExitCode(ExitCode::of_signal(signal as i32).0));
    AttemptResult {
        start: start.number,
        ending,
        cause: cause.into(),
        usage: None,
        ..Default::default()
    }
}

/// What cannot be cleared away must not cost the job its result.
fn warn_of(clearing: io::Result<()>) {
    if let Err(error) = clearing {
        tracing::warn!(%error, "cannot clear up after a job");
    }
}
