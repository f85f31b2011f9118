//! Which states a listing covers, the order of its rows, and what it says of missing jobs.

use std::cmp::Reverse;

use bstr::ByteSlice;
use muster_messages::JobState::{self, Done, Exit, Pend, Psusp, Run, Ssusp, Unkwn};
use muster_messages::{JobFilter, JobPage, JobQuery, JobReference, JobStanding, JobView};

use super::row::{Row, Style};
use crate::commands::options::Options;
use crate::commands::selection::show_reference;

/// Each option that picks states, and what LSF calls such jobs.
const CHOICES: [(&str, &[JobState], &str); 4] = [
    ("r", &[Run], "running"),
    ("p", &[Pend, Psusp], "pending"),
    ("s", &[Ssusp, Psusp], "suspended"),
    ("d", &[Done, Exit], "DONE/EXIT"),
];

const UNFINISHED: &[JobState] = &[Pend, Psusp, Run, Ssusp, Unkwn];

/// The states to ask for. None stands for all.
pub fn states(options: &Options, jobs_are_named: bool) -> Vec<JobState> {
    let chosen = CHOICES.iter().filter(|(option, ..)| options.has(option));
    let states: Vec<_> = chosen.flat_map(|(_, states, _)| states.iter().copied()).collect();
    if options.has("a") {
        Vec::new()
    } else if states.is_empty() && !jobs_are_named {
        UNFINISHED.to_vec()
    } else {
        states
    }
}

/// The answer to a query, in the order in which it is shown.
pub struct Listing<'a> {
    pub query: &'a JobQuery,
    pub rows: Vec<Row<'a>>,
    pub not_found: &'a [JobReference],
    pub style: &'a Style,
}

impl<'a> Listing<'a> {
    pub fn new(query: &'a JobQuery, found: &'a JobPage, style: &'a Style) -> Self {
        let mut rows = Vec::new();
        for job in &found.jobs {
            rows.extend(job.elements.iter().map(|element| Row { job, element, style }));
        }
        // Named jobs come in the order given. Others come by ID and index, which breaks ties here.
        if query.jobs.is_empty() {
            rows.sort_by_key(|row| match row.element.state() {
                Pend | Psusp => (1, Some(turn(row.job)), None),
                Done | Exit => (2, None, row.element.finish_time),
                _ => (0, None, None),
            });
        }
        Self { query, rows, not_found: &found.not_found, style }
    }

    /// The lines for stderr.
    pub fn complaints(&self) -> Vec<String> {
        if self.rows.is_empty() && self.not_found.is_empty() {
            vec![nothing_found(self.query)]
        } else {
            self.not_found.iter().map(not_found).collect()
        }
    }
}

/// The lowest is dispatched first.
fn turn(job: &JobView) -> impl Ord + use<> {
    let JobStanding { is_lifted, priority, is_requeued, place } = job.standing.unwrap_or_default();
    (Reverse((job.queue_priority, is_lifted, priority, is_requeued)), place)
}

pub fn not_found(reference: &JobReference) -> String {
    format!("Job <{}> is not found", show_reference(reference))
}

fn nothing_found(query: &JobQuery) -> String {
    let states: Vec<_> = query.states().collect();
    let kinds = CHOICES.iter().map(|&(_, states, kind)| (states, kind));
    let kind = kinds.chain([(UNFINISHED, "unfinished")]).find(|(listed, _)| *listed == states);
    let JobFilter { name, queue, host, .. } = query.filter.clone().unwrap_or_default();
    let mut line = match (name, kind) {
        (Some(name), _) => format!("Job <{}> is not found", name.as_bstr()),
        (None, Some((_, kind))) => format!("No {kind} job found"),
        (None, None) => "No job found".into(),
    };
    line.extend(queue.map(|queue| format!(" in queue <{queue}>")));
    line.extend(host.map(|host| format!(" on host/group <{host}>")));
    line
}
