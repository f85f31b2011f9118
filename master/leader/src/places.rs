//! Finds the places that put a job at some position among others.

use muster_messages::MoveRequest;
use muster_model::{Job, JobId, Place, Standing};

/// The most jobs that one move may give other places, since all go in one entry.
const MOST_MOVED: usize = 50_000;

/// A job, and the others among which it is moved.
pub(crate) struct Line {
    job: (JobId, Standing),
    /// In order.
    others: Vec<(JobId, Standing)>,
}

pub(crate) struct Move {
    /// The job first.
    pub(crate) standings: Vec<(JobId, Standing)>,
    pub(crate) position: u64,
}

impl Line {
    pub(crate) fn new<'a>(job: &Job, peers: impl Iterator<Item = &'a Job>) -> Self {
        let others = peers.filter(|other| other.id != job.id);
        let mut others: Vec<_> = others.map(|other| (other.id, other.standing())).collect();
        others.sort_by_key(rank);
        Self { job: (job.id, job.standing()), others }
    }

    /// Deals the same places out again, so that no job outside the line gains or loses.
    pub(crate) fn rotate(mut self, asked: MoveRequest) -> Result<Move, String> {
        let (to, from) =
            (self.index(asked), self.others.partition_point(|it| rank(it) < rank(&self.job)));
        let position = self.position(to, asked);
        self.others.insert(from, self.job);
        let span = &self.others[from.min(to)..=from.max(to)];
        let (jobs, standings): (Vec<_>, Vec<_>) = span.iter().copied().unzip();
        let mut standings: Vec<_> = match to < from {
            true => [self.job.0].into_iter().chain(jobs).zip(standings).collect(),
            false => jobs.into_iter().skip(1).chain([self.job.0]).zip(standings).collect(),
        };
        standings.sort_by_key(|(job, _)| *job != self.job.0);
        bounded(standings, position)
    }

    /// Puts the job between two others. It is lifted if it goes ahead of all that are not, or from
    /// the top of a queue that does not go `in_order` of places.
    pub(crate) fn insert(self, asked: MoveRequest, in_order: bool) -> Result<Move, String> {
        let lifted = self.others.partition_point(|(_, standing)| standing.is_lifted);
        let index = match (self.index(asked), asked.from_bottom) {
            (index, true) => index.max(lifted),
            (index, false) if in_order => index,
            (index, false) => index.min(lifted),
        };
        let is_lifted = !asked.from_bottom && index <= lifted;
        let (before, after) = self.others.split_at(index);
        let is_alike = |(_, standing): &&(JobId, Standing)| standing.is_lifted == is_lifted;
        let mut place = match (before.last().filter(is_alike), after.first().filter(is_alike)) {
            (Some((_, before)), _) => before.place.0 + 1,
            (None, Some((_, after))) => after.place.0 - 1,
            (None, None) => self.job.1.place.0,
        };
        let mut standings = vec![(self.job.0, Standing { place: Place(place), is_lifted })];
        for (job, standing) in after.iter().take_while(is_alike) {
            if standing.place.0 > place {
                break;
            }
            place += 1;
            standings.push((*job, Standing { place: Place(place), is_lifted }));
        }
        bounded(standings, self.position(index, asked))
    }

    /// How many others are to stand before the job. A position past the end means the end.
    fn index(&self, asked: MoveRequest) -> usize {
        let passed = asked.position.saturating_sub(1).min(self.others.len() as u64) as usize;
        if asked.from_bottom { self.others.len() - passed } else { passed }
    }

    fn position(&self, index: usize, asked: MoveRequest) -> u64 {
        1 + if asked.from_bottom { self.others.len() - index } else { index } as u64
    }
}

fn rank((job, standing): &(JobId, Standing)) -> (bool, Place, JobId) {
    (!standing.is_lifted, standing.place, *job)
}

fn bounded(standings: Vec<(JobId, Standing)>, position: u64) -> Result<Move, String> {
    if standings.len() > MOST_MOVED {
        return Err(format!("One move may shift at most {MOST_MOVED} jobs; move it in steps"));
    }
    Ok(Move { standings, position })
}
