//! Shorthand for the commands that nearly every test runs.

use std::fmt::Display;

use crate::Shell;
use crate::wait::poll;

/// The number that `bsub` prints.
pub type JobId = u64;

/// Shell text that blocks until `file` exists. It has no quotes.
pub fn gate(file: &str) -> String {
    format!("until [ -e {file} ]; do sleep 0.05; done")
}

impl Shell {
    /// Runs `bsub` with `arguments`, and by default sends the job's output to [`Shell::output`].
    #[track_caller]
    pub fn submit(&self, arguments: impl AsRef<[u8]>) -> JobId {
        self.submit_by([b"bsub -o out.%J ", arguments.as_ref()].concat())
    }

    /// Runs a `line` that submits one job.
    #[track_caller]
    pub fn submit_by(&self, line: impl AsRef<[u8]>) -> JobId {
        let said = self.ok(line);
        let id = said.strip_prefix("Job <").and_then(|rest| rest.split_once("> is submitted to "));
        let Some((id, _)) = id else { panic!("bsub said {said:?}") };
        id.parse().unwrap()
    }

    /// Submits a job, and waits until it runs.
    #[track_caller]
    pub fn start_job(&self, arguments: impl AsRef<[u8]>) -> JobId {
        let job = self.submit(arguments);
        self.await_fields(job, "stat", "RUN");
        job
    }

    /// Submits a job that must succeed, and returns what it printed.
    #[track_caller]
    pub fn output_of(&self, arguments: impl AsRef<[u8]>) -> String {
        self.output(self.submit(arguments))
    }

    /// Waits for a job that must succeed, and returns what it printed.
    #[track_caller]
    pub fn output(&self, job: JobId) -> String {
        let (ending, file) = (self.ending(job), format!("out.{job}"));
        let output = if self.exists(&file) { self.printed(file) } else { String::new() };
        assert!(ending.lines().all(|line| line == "DONE - -"), "job {job}: {ending}\n{output}");
        output
    }

    /// Waits until `job` has ended, and returns its state, exit code and reason.
    #[track_caller]
    pub fn ending(&self, job: impl Display) -> String {
        self.ok(format!("bwait -w 'ended({job})'"));
        self.fields(job, "stat exit_code exit_reason")
    }

    /// What `bjobs -o` shows of `job`, with no header and no last line end.
    #[track_caller]
    pub fn fields(&self, job: impl Display, names: &str) -> String {
        self.ok(format!("bjobs -noheader -o '{names}' '{job}'")).trim_end().into()
    }

    /// Waits until [`Shell::fields`] gives `expected`.
    #[track_caller]
    pub fn await_fields(&self, job: impl Display, names: &str, expected: &str) {
        self.await_output(
            &format!("bjobs -noheader -o '{names}' '{job}'"),
            &format!("{expected}\n"),
        );
    }

    /// Repeats `line` until it prints `expected`.
    #[track_caller]
    pub fn await_output(&self, line: &str, expected: &str) {
        if poll(|| (self.ok(line) == expected).then_some(())).is_none() {
            assert_eq!(self.ok(line), expected, "gave up waiting for `{line}`");
        }
    }

    /// The job of each row that `bjobs` lists with these options.
    #[track_caller]
    pub fn listed(&self, options: &str) -> Vec<JobId> {
        let ran = self.run(format!("bjobs -noheader -o jobid {options}"));
        assert_eq!(ran.code, 0, "bjobs {options}: {ran:?}");
        ran.stdout.lines().map(|line| line.parse().unwrap()).collect()
    }
}
