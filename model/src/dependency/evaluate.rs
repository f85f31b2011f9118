//! Whether a condition holds, and whether it still can.

use super::{Census, Condition, Stage, Subject};
use crate::requirement::Comparison;
use crate::{Element, Job, JobId, PostNumber};

/// The value of a condition, from the most false to the most true. Only a `brequeue` of a finished
/// job can undo what is settled for good.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Truth {
    /// False for good.
    Never,
    /// False so far.
    NotYet,
    /// True so far, as `!done(1)` is while job 1 runs.
    ForNow,
    /// True for good.
    Always,
}

impl Truth {
    /// Whether the condition is true now.
    pub fn holds(self) -> bool {
        self >= Self::ForNow
    }

    fn negated(self) -> Self {
        match self {
            Self::Never => Self::Always,
            Self::NotYet => Self::ForNow,
            Self::ForNow => Self::NotYet,
            Self::Always => Self::Never,
        }
    }

    fn settled(holds: bool) -> Self {
        if holds { Self::Always } else { Self::Never }
    }
}

impl Condition {
    /// Its value, given a way to `find` jobs. A job that cannot be found passes no test, and a
    /// paired array must pass as a whole.
    pub fn evaluate<'a>(&self, find: &impl Fn(JobId) -> Option<&'a Job>) -> Truth {
        self.evaluate_at(None, find)
    }

    /// Its value for the waiting element of this rank.
    pub fn evaluate_at<'a>(
        &self,
        rank: Option<u64>,
        find: &impl Fn(JobId) -> Option<&'a Job>,
    ) -> Truth {
        let value = |operand: &Self| operand.evaluate_at(rank, find);
        let test = |id: &JobId, test: &dyn Fn(&Job) -> Truth| find(*id).map_or(Truth::Never, test);
        match self {
            Self::Reached(Subject { job, index }, stage) => test(job, &|job| match index {
                Some(index) => stage.of_element(job.element(*index)),
                None => stage.of_job(job),
            }),
            Self::Paired(job, stage) => test(job, &|job| {
                let partner = || job.spec.array.as_ref()?.indices.at_rank(rank?);
                partner().map_or_else(|| stage.of_job(job), |it| stage.of_element(job.element(it)))
            }),
            Self::Counted(job, census, wanted) => test(job, &|job| census.of(job, *wanted)),
            Self::External(subject, word) => {
                test(&subject.job, &|job| external(job, subject, word))
            }
            Self::Not(operand) => value(operand).negated(),
            Self::All(operands) => operands.iter().map(value).min().unwrap_or(Truth::Always),
            Self::Any(operands) => operands.iter().map(value).max().unwrap_or(Truth::Never),
        }
    }
}

impl Stage {
    /// `element` is `None` while it waits.
    fn of_element(self, element: Option<&Element>) -> Truth {
        match element {
            Some(finished @ Element::Finished { .. }) => Truth::settled(self.accepts(finished)),
            Some(running) if self == Self::Started && running.has_begun() => Truth::Always,
            _ => Truth::NotYet,
        }
    }

    /// Goes by the tally wherever it can, since an array may have millions of elements.
    fn of_job(self, job: &Job) -> Truth {
        let tally = &job.tally;
        match self {
            Self::Started if job.waiting.is_empty() && tally.preparing == 0 => Truth::Always,
            Self::Done if tally.exited > 0 => Truth::Never,
            Self::Exited(_) if tally.done > 0 => Truth::Never,
            Self::PostDone if tally.post_done < tally.finished() => Truth::Never,
            Self::PostFailed if tally.post_failed < tally.finished() => Truth::Never,
            _ if !job.is_finished() => Truth::NotYet,
            Self::Exited(Some(_)) => Truth::settled(job.records().all(|(_, it)| self.accepts(it))),
            _ => Truth::Always,
        }
    }

    fn accepts(self, finished: &Element) -> bool {
        let failure = finished.outcome().filter(|outcome| !outcome.is_success());
        match self {
            Self::Started | Self::Ended => true,
            Self::Done => failure.is_none(),
            Self::Exited(None) => failure.is_some(),
            Self::Exited(Some((how, wanted))) => {
                failure.and_then(|it| it.exit_code()).is_some_and(|code| how.holds(code, wanted))
            }
            Self::PostDone => finished.has_post_exec_passed() == Some(true),
            Self::PostFailed => finished.has_post_exec_passed() == Some(false),
        }
    }
}

impl Census {
    fn of(self, job: &Job, wanted: Option<(Comparison, u32)>) -> Truth {
        let (tally, waiting) = (&job.tally, &job.waiting);
        let unfinished = waiting.len() + u64::from(tally.running);
        let all = unfinished + u64::from(tally.finished());
        let lasting = |count: u32| (count.into(), count.into()..=u64::from(count) + unfinished);
        let passing = |count: u64| (count, 0..=unfinished);
        let (count, future) = match self {
            Self::Done => lasting(tally.done),
            Self::Exited => lasting(tally.exited),
            Self::Ended => lasting(tally.finished()),
            Self::Running => passing(tally.busy().into()),
            Self::Pending => passing(waiting.pending.len() + u64::from(tally.abroad)),
            Self::Held => passing(waiting.held.len()),
            Self::Started => passing((tally.running - tally.abroad).into()),
        };
        let (how, wanted) = wanted.map_or((Comparison::Equal, all), |(how, it)| (how, it.into()));
        // A comparison can turn only at these.
        let (least, most) = future.into_inner();
        let ahead = [least, most, wanted.clamp(least, most)].map(|it| how.holds(it, wanted));
        match how.holds(count, wanted) {
            holds if !ahead.contains(&!holds) => Truth::settled(holds),
            true => Truth::ForNow,
            false => Truth::NotYet,
        }
    }
}

/// Nothing is settled for good, since a text can be posted even to a finished job.
fn external(job: &Job, subject: &Subject, word: &str) -> Truth {
    let post = job.posts.get(&(subject.index.unwrap_or_default(), PostNumber::default()));
    let first = post.and_then(|it| it.text.trim_ascii().split(u8::is_ascii_whitespace).next());
    let is_whole = post.is_some_and(|post| post.text.trim_ascii() == word.as_bytes());
    if is_whole || first == Some(word.as_bytes()) { Truth::ForNow } else { Truth::NotYet }
}
