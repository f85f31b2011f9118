//! Builders that hide whatever a test is not about.

use std::sync::Arc;

use crate::{
    ArrayIndex, BlobId, Demand, Element, Ending, Job, JobId, JobName, JobSpec, Limits, Outcome,
    Program, Slots, Stamp, Timestamp, Usage,
};

/// A one-slot job of `ann` in the queue `normal`. `name` is as for `-J`.
pub fn spec(name: &str) -> JobSpec {
    let JobName { name, array } = JobName::parse(name.as_bytes()).expect("a valid job name");
    JobSpec {
        user: named("ann"),
        from_host: named("login"),
        queue: named("normal"),
        project: named("default"),
        name: Some(name),
        array,
        demand: Demand::slots(Slots(1)),
        limits: Limits::default(),
        dependency: None,
        program: Program {
            command: "true".into(),
            script: BlobId([1; 32]),
            environment: BlobId([2; 32]),
            submit_directory: "/".into(),
            working_directory: None,
            umask: 0o22,
            output: None,
            error: None,
        },
    }
}

/// A name of any kind.
pub fn named<Name: std::str::FromStr<Err: std::fmt::Debug>>(text: &str) -> Name {
    text.parse().expect("a valid name")
}

/// The outcome of a process that ended by itself.
pub fn outcome(ending: Ending) -> Outcome {
    Outcome { ending, termination: None, usage: Usage::default() }
}

/// A job whose listed indices have finished, and whose others are pending.
pub fn job_with(id: u64, spec: JobSpec, finished: &[(u32, Ending)]) -> Job {
    let mut job = Job::new(JobId(id), Arc::new(spec), Timestamp(0));
    job.waiting.pending = job.spec.indices();
    for (index, ending) in finished {
        let outcome = outcome(ending.clone());
        let element = Element::Finished { attempt: None, outcome, at: Stamp::default() };
        job.waiting.pending.remove(ArrayIndex(*index));
        job.tally.add(&element);
        job.elements.insert(ArrayIndex(*index), element.into());
    }
    job
}

/// Makes a property test try the same cases on every run.
pub fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
