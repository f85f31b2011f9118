//! Finds the jobs that a dependency condition names.

use muster_model::dependency::{Condition, Reference, Target};
use muster_model::{ClusterConfig, JobId, UserName, bounds};
use muster_state::Jobs;

/// Reads `text`. A name means the jobs of `user` that bear it now.
pub(crate) fn parse(
    text: &str,
    user: &UserName,
    jobs: &Jobs,
    config: &ClusterConfig,
) -> Result<Condition, String> {
    let resolve = |reference: Reference| {
        let mut found = candidates(reference.target, user, jobs, config);
        found.retain(|id| {
            let job = jobs.get(*id);
            job.is_some_and(|job| reference.index.is_none_or(|index| job.status(index).is_some()))
        });
        found
    };
    Condition::parse(text, &resolve).map_err(|error| error.to_string())
}

fn candidates(target: Target, user: &UserName, jobs: &Jobs, config: &ClusterConfig) -> Vec<JobId> {
    let (start, is_whole) = match target {
        Target::Id(id) => return vec![id],
        Target::Name(name) => (name.as_bytes(), true),
        Target::Prefix(prefix) => (prefix.as_bytes(), false),
    };
    let matches = |name: &[u8]| if is_whole { name == start } else { name.starts_with(start) };
    let mut named = jobs.names_from(user, start).take_while(|(name, _)| matches(name)).peekable();
    let mut found = Vec::new();
    // One past the limit is enough for the parser to refuse.
    while found.len() <= bounds::CONDITION_JOBS
        && let Some((name, id)) = named.next()
    {
        let has_newer = named.peek().is_some_and(|(next, _)| *next == name);
        if !(config.parameters.depend_on_newest && has_newer) {
            found.push(id);
        }
    }
    found
}
