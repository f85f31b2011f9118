//! The forms that count: `-A` and `-sum`.

use bstr::ByteSlice;
use muster_messages::JobState::{self, *};

use crate::commands::listing::{Row, Style};

pub const SLOTS_HEADER: &str =
    "RUN        SSUSP       USUSP      UNKNOWN    PEND       FWD_PEND  PSUSP";

/// A number for each state.
#[derive(Default)]
pub struct Counts(Vec<(JobState, u64)>);

impl Counts {
    pub fn add(&mut self, state: JobState, count: u64) {
        match self.0.iter_mut().find(|(counted, _)| *counted == state) {
            Some((_, sum)) => *sum += count,
            None => self.0.push((state, count)),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn of(&self, states: &[JobState]) -> u64 {
        self.0.iter().filter(|(state, _)| states.contains(state)).map(|(_, count)| count).sum()
    }

    /// The line below [`SLOTS_HEADER`].
    pub fn slots_line(&self) -> String {
        let [running, suspended, stopped, unknown, pending, held] =
            [Run, Ssusp, Ususp, Unkwn, Pend, Psusp].map(|state| self.of(&[state]));
        format!(
            "{running:<10} {suspended:<11} {stopped:<10} {unknown:<10} {pending:<10} {:<9} {held}",
            0
        )
    }
}

/// A job, and its elements by state.
pub struct Array {
    pub job: u64,
    /// Its name with its indices. `None` if the job is no array.
    specification: Option<String>,
    owner: String,
    counts: Counts,
}

impl Array {
    pub fn header(style: &Style) -> String {
        let rest = "ARRAY_SPEC  OWNER   NJOBS PEND DONE  RUN EXIT SSUSP USUSP PSUSP";
        format!("{:1$}  {rest}", "JOBID", style.id_width)
    }

    /// With no element counted yet.
    pub fn new(row: &Row) -> Self {
        let name = row.job.name.as_deref().unwrap_or_default().to_str_lossy();
        Self {
            job: row.job.job,
            specification: (row.element.index > 0).then(|| format!("{name}{}", row.job.array)),
            owner: row.job.user.clone(),
            counts: Counts::default(),
        }
    }

    pub fn add(&mut self, row: &Row) {
        self.counts.add(row.element.state(), 1);
    }

    pub fn has_any(&self, states: &[JobState]) -> bool {
        states.is_empty() || self.counts.of(states) > 0
    }

    /// `None` if the job is no array.
    pub fn line(&self, is_wide: bool, style: &Style) -> Option<String> {
        let (specification, owner) = (self.specification.as_ref()?, &self.owner);
        let names = match is_wide {
            true => format!("{specification:8} {owner:>8}"),
            false => format!("{specification:8.8} {owner:>8.8}"),
        };
        let all: u64 = self.counts.0.iter().map(|(_, count)| count).sum();
        let [pending, done, running, exited, suspended, stopped, held] =
            [&[Pend][..], &[Done], &[Run, Unkwn], &[Exit, Zombi], &[Ssusp], &[Ususp], &[Psusp]]
                .map(|states| self.counts.of(states));
        Some(format!(
            "{:<1$}  {names}   {all:5} {pending:4} {done:4} {running:4} {exited:4} \
             {suspended:5} {stopped:5} {held:5}",
            self.job, style.id_width
        ))
    }
}
