//! Turns a submission into a job's spec, or refuses it in LSF's words.

use std::time::Duration;

use bstr::{BString, ByteSlice};
use muster_messages::Submission;
use muster_model::dependency::Dependency;
use muster_model::requirement::Requirement;
use muster_model::{
    BlobId, ClusterConfig, Demand, JobName, JobNameError, JobSpec, Limits, MemoryEnforcement,
    MemoryLimit, OutputFile, Program, ProjectName, QueueConfig, QueueLimit, Size, Slots, bounds,
};
use muster_state::{Blob, RequestKey, State, Submit};
use sha2::{Digest, Sha256};

use crate::conditions;
use crate::names::Names;
use crate::rights::Caller;

/// The most jobs that a master holds, finished ones included. An array counts as one.
const MOST_JOBS: usize = 10_000_000;

/// The most slots that one job may ask for.
const MOST_SLOTS: u32 = 10_000_000;

/// One submission, and all that it is judged by.
pub(crate) struct Admission<'a> {
    pub(crate) state: &'a State,
    pub(crate) config: &'a ClusterConfig,
    pub(crate) caller: &'a Caller,
    pub(crate) submission: &'a Submission,
}

impl Admission<'_> {
    /// The entry that adds the job.
    pub(crate) fn admit(&self, request: RequestKey) -> Result<Submit, String> {
        let spec = self.spec()?;
        let contents = [&self.submission.script, &self.submission.environment];
        let blobs = spec.blobs().into_iter().zip(contents);
        let missing = blobs.filter(|(id, _)| !self.state.jobs().has_blob(*id));
        Ok(Submit {
            request,
            config: self.state.config_version(),
            blobs: missing.map(|(id, bytes)| Blob { id, bytes: bytes.clone().into() }).collect(),
            spec: spec.into(),
            hold: self.submission.hold,
        })
    }

    fn spec(&self) -> Result<JobSpec, String> {
        if self.caller.is_root() && !self.config.parameters.allow_root {
            return Err("Root job submission is disabled".into());
        }
        if self.state.jobs().count() >= MOST_JOBS {
            return Err(format!("The cluster holds its limit of {MOST_JOBS} jobs"));
        }
        let (queue, limits) = self.queue()?;
        let (name, array) = self.name()?.map(|it| (it.name, it.array)).unzip();
        Ok(JobSpec {
            user: self.caller.user.clone(),
            from_host: self.caller.host.name.clone(),
            queue: queue.name.clone(),
            project: self.project()?,
            group: None,
            application: None,
            service_class: None,
            reservation: None,
            priority: 0,
            name,
            array: array.flatten(),
            demand: self.demand()?,
            limits,
            dependency: self.dependency()?,
            program: program(self.submission)?,
        })
    }

    /// The first queue that accepts the job, or else the objection of the first.
    fn queue(&self) -> Result<(&QueueConfig, Limits), String> {
        let named = &self.submission.queues;
        let defaults = self.config.parameters.default_queues.iter().filter(|_| named.is_empty());
        let names = named.iter().map(String::as_str).chain(defaults.map(|name| name.as_str()));
        let queues: Vec<_> = names
            .map(|name| Names { config: self.config, hosts: self.state.hosts() }.queue(name))
            .collect::<Result<_, _>>()?;
        let verdicts = queues.into_iter().map(|queue| Ok((queue, self.limits_in(queue)?)));
        let best = verdicts.min_by_key(Result::is_err);
        best.unwrap_or_else(|| Err("The cluster has no default queue".into()))
    }

    fn limits_in(&self, queue: &QueueConfig) -> Result<Limits, String> {
        if !self.config.lists_user(&queue.users, &self.caller.user) {
            return Err("User cannot use the queue".into());
        }
        let run = self.submission.run_limit_seconds.map(|it| it.min(u32::MAX.into()));
        let run = limited("RUNLIMIT", run.map(Duration::from_secs), queue.job_limits.run)?;
        let (size, is_hard) = self.memory_limit()?.unzip();
        let kills = is_hard == Some(true)
            || self.config.parameters.memory_enforcement == MemoryEnforcement::Job;
        let memory = limited("MEMLIMIT", size, queue.job_limits.memory)?;
        Ok(Limits { run, memory: memory.map(|size| MemoryLimit { size, kills }), estimate: None })
    }

    /// The size, and whether a `!` follows it.
    fn memory_limit(&self) -> Result<Option<(Size, bool)>, String> {
        let Some(text) = &self.submission.memory_limit else { return Ok(None) };
        let hard = text.strip_suffix('!');
        let size = Size::parse_limit(hard.unwrap_or(text), self.config.parameters.limit_unit());
        let size = size.filter(|size| *size > Size::ZERO);
        let malformed = || format!("{text}: MEMLIMIT value should be a positive number");
        Ok(Some((size.ok_or_else(malformed)?, hard.is_some())))
    }

    fn name(&self) -> Result<Option<JobName>, String> {
        let Some(text) = &self.submission.name else { return Ok(None) };
        let name = JobName::parse(text).map_err(|error| error.to_string())?;
        let last = name.array.as_ref().and_then(|array| array.indices.last());
        if last.is_some_and(|last| last.0 > self.config.parameters.max_array_index) {
            return Err(JobNameError::TooLarge.to_string());
        }
        Ok(Some(name))
    }

    fn project(&self) -> Result<ProjectName, String> {
        match &self.submission.project {
            Some(project) => project.parse().or(Err("Bad project name".into())),
            None => Ok(self.config.parameters.default_project.clone()),
        }
    }

    fn demand(&self) -> Result<Demand, String> {
        let min_slots = self.submission.min_slots.unwrap_or(1);
        let max_slots = self.submission.max_slots.unwrap_or(min_slots);
        if !(1..=max_slots).contains(&min_slots) {
            return Err("Bad argument for option -n".into());
        }
        if min_slots > MOST_SLOTS {
            return Err("Too many processors requested".into());
        }
        let requirement = Requirement::parse(&self.submission.requirements, self.config)
            .map_err(|error| error.to_string())?;
        let host = &self.caller.host.name;
        let life = self.state.hosts().life(host);
        Ok(Demand {
            max_slots: Slots(max_slots.min(MOST_SLOTS)),
            requirement,
            local_type: life
                .map(|it| self.config.hosts.type_of(host, &it.facts))
                .unwrap_or_default(),
            ..Demand::slots(Slots(min_slots))
        })
    }

    fn dependency(&self) -> Result<Option<Dependency>, String> {
        let Some(text) = &self.submission.dependency else { return Ok(None) };
        let condition = conditions::parse(text, &self.caller.user, self.state.jobs(), self.config)?;
        Ok(Some(Dependency { text: text.clone(), condition }))
    }
}

fn limited<Amount: Copy + Ord>(
    keyword: &str,
    asked: Option<Amount>,
    limit: QueueLimit<Amount>,
) -> Result<Option<Amount>, String> {
    if asked.zip(limit.maximum).is_some_and(|(asked, maximum)| asked > maximum) {
        return Err(format!("{keyword}: Cannot exceed queue's hard limit(s)"));
    }
    Ok(asked.or(limit.default).or(limit.maximum))
}

fn program(submission: &Submission) -> Result<Program, String> {
    if submission.script.trim_ascii().is_empty() {
        return Err("No command is specified".into());
    }
    let files = submission.files.as_ref().ok_or("The job has no directory")?;
    let output = |file: &muster_messages::OutputFile| -> Result<_, String> {
        Ok(OutputFile { path: path(&file.path)?, overwrite: file.overwrite })
    };
    Ok(Program {
        command: one_line(&submission.script),
        script: blob_id("script", &submission.script)?,
        environment: blob_id("environment", &submission.environment)?,
        submit_directory: path(&files.submit_directory)?,
        working_directory: files.working_directory.as_deref().map(path).transpose()?,
        umask: files.umask & 0o777,
        output: files.output.as_ref().map(output).transpose()?,
        error: files.error.as_ref().map(output).transpose()?,
    })
}

fn blob_id(what: &str, bytes: &[u8]) -> Result<BlobId, String> {
    if bytes.len() > bounds::BLOB_BYTES {
        return Err(format!("The {what} is larger than the limit of {} bytes", bounds::BLOB_BYTES));
    }
    Ok(BlobId(Sha256::digest(bytes).into()))
}

fn path(bytes: &[u8]) -> Result<BString, String> {
    if bytes.len() > bounds::TEXT_BYTES {
        return Err(format!("A path is longer than {} characters", bounds::TEXT_BYTES));
    }
    if bytes.is_empty() || bytes.contains(&0) {
        return Err("A path is empty or holds a zero byte".into());
    }
    Ok(bytes.into())
}

/// The script's lines with `;` between them, as far as a listing has room. It goes into the job's
/// environment, so it ends before any zero byte, such as that of an archive behind the script.
fn one_line(script: &[u8]) -> BString {
    let start = &script[..script.len().min(bounds::TEXT_BYTES)];
    let start = &start[..start.find_byte(0).unwrap_or(start.len())];
    bstr::join(";", start.trim_ascii().lines()).into()
}
