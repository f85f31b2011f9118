//! Which states a listing covers.

use std::collections::HashSet;

use muster_messages::JobQuery;
use muster_messages::JobState::{self, Done, Exit, Pend, Psusp, Run, Ssusp, Unkwn, Ususp, Zombi};

use crate::commands::options::Options;
use crate::commands::report::Failure;
use crate::commands::selection::Selection;

pub const UNFINISHED: &[JobState] = &[Pend, Psusp, Run, Ssusp, Ususp, Unkwn];
pub const FINISHED: &[JobState] = &[Done, Exit];
pub const ALL: &[JobState] = &[];

/// The options that pick some states, those states, and what LSF calls such jobs.
const CHOICES: [(&[&str], &[JobState], &str); 5] = [
    (&["r"], &[Run], "running"),
    (&["p", "p0", "p1", "p2", "p3"], &[Pend, Psusp], "pending"),
    (&["s"], &[Ssusp, Ususp, Psusp], "suspended"),
    (&["d"], &[Done, Exit, Zombi], "DONE/EXIT"),
    (&["e"], &[Exit, Zombi], "EXIT"),
];

/// What the options ask for. If they pick no state and name no job, the `usual` states.
pub fn query(options: &Options, usual: &[JobState]) -> Result<JobQuery, Failure> {
    let Selection { mut jobs, filter, .. } = Selection::read(options)?;
    let mut named = HashSet::new();
    jobs.retain(|reference| named.insert((reference.job, reference.indices.clone())));
    let chosen = CHOICES.iter().filter(|(names, ..)| options.last_of(names).is_some());
    let chosen: Vec<_> = chosen.flat_map(|(_, states, _)| states.iter().copied()).collect();
    let states = match &chosen[..] {
        _ if options.has("a") => ALL,
        [] if jobs.is_empty() => usual,
        chosen => chosen,
    };
    let states = states.iter().map(|&state| state.into()).collect();
    Ok(JobQuery { jobs, filter: Some(filter), states, ..JobQuery::default() })
}

/// Such as `running`, if LSF has a word for the jobs that `query` asks for.
pub fn adjective(query: &JobQuery) -> Option<&'static str> {
    let states: Vec<_> = query.states().collect();
    let kinds = CHOICES.iter().map(|&(_, states, kind)| (states, kind));
    let mut kinds = kinds.chain([(UNFINISHED, "unfinished")]);
    kinds.find(|(listed, _)| *listed == states).map(|(_, kind)| kind)
}
