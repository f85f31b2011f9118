//! Builders that hide whatever a test is not about.

use std::sync::Arc;

use crate::{
    ArrayIndex, BlobId, Element, Ending, Holder, Job, JobId, JobName, JobSpec, List, Outcome,
    Pattern, Program, Shares, Stamp, Timestamp,
};

/// A one-slot job of `ann` in the queue `normal`. `name` is as for `-J`.
pub fn spec(name: &str) -> JobSpec {
    let JobName { name, array } = JobName::parse(name.as_bytes()).expect("a valid job name");
    let program = Program::plain("true".into(), BlobId([1; 32]), BlobId([2; 32]), "/".into(), 0o22);
    let plain =
        JobSpec::plain(named("ann"), named("login"), named("normal"), named("default"), program);
    JobSpec { name: Some(name), array, ..plain }
}

/// A name of any kind.
pub fn named<Name: std::str::FromStr<Err: std::fmt::Debug>>(text: &str) -> Name {
    text.parse().expect("a valid name")
}

/// A list in which `/` marks a group.
pub fn list<Name: std::str::FromStr<Err: std::fmt::Debug> + Ord + AsRef<str>>(
    text: &str,
) -> List<Name> {
    let meaning = |word: &str| match word.strip_suffix('/') {
        Some(group) => Ok(Pattern::Group(named(group))),
        None if word.contains('*') => Ok(Pattern::Wildcard(word.into())),
        None => Ok(Pattern::Names([named(word)].into())),
    };
    List::parse(text, meaning).expect("a valid list")
}

/// Shares written as `ann:2 group/:3 each@:1 default:1`.
pub fn shares(text: &str) -> Shares {
    let pair = |word: &str| {
        let (name, shares) = word.split_once(':').expect("a holder and its shares");
        let holder = match (name, name.strip_suffix('/'), name.strip_suffix('@')) {
            ("default", ..) => Holder::Default,
            ("others", ..) => Holder::Others,
            (_, Some(group), _) => Holder::Group(named(group)),
            (_, _, Some(group)) => Holder::EachIn(named(group)),
            _ => Holder::User(named(name)),
        };
        (holder, named(shares))
    };
    Shares(text.split_whitespace().map(pair).collect())
}

/// The outcome of a process that ended by itself.
pub fn outcome(ending: Ending) -> Outcome {
    Outcome::new(ending)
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
