//! A job's limits: its own, or else its application's, or else its queue's.

use std::time::Duration;

use muster_model::{
    Application, Limits, MemoryEnforcement, MemoryLimit, QueueConfig, QueueLimit, Size,
};

use super::Admission;

impl Admission<'_> {
    pub(super) fn limits(
        &self,
        queue: &QueueConfig,
        application: Option<&Application>,
    ) -> Result<Limits, String> {
        let (profile, queue) =
            (application.map(|it| it.job_limits.clone()).unwrap_or_default(), &queue.job_limits);
        let run = self.submission.run_limit_seconds.map(length);
        let run = limited("RUNLIMIT", run, profile.run, queue.run)?;
        let (size, is_hard) = self.memory_limit()?.unzip();
        let kills = is_hard == Some(true)
            || self.config.parameters.memory_enforcement == MemoryEnforcement::Job;
        let memory = limited("MEMLIMIT", size, profile.memory, queue.memory)?;
        let estimate = self.submission.estimate_seconds.map(length);
        Ok(Limits {
            run,
            memory: memory.map(|size| MemoryLimit { size, kills }),
            estimate: estimate.or_else(|| application?.estimate),
        })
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
}

fn length(seconds: u64) -> Duration {
    Duration::from_secs(seconds.min(u32::MAX.into()))
}

/// A job that asks for too much is refused. A default that is too much is cut down.
fn limited<Amount: Copy + Ord>(
    keyword: &str,
    asked: Option<Amount>,
    application: QueueLimit<Amount>,
    queue: QueueLimit<Amount>,
) -> Result<Option<Amount>, String> {
    for (whose, limit) in [("queue", queue), ("application", application)] {
        if asked.zip(limit.maximum).is_some_and(|(asked, maximum)| asked > maximum) {
            return Err(format!("{keyword}: Cannot exceed {whose}'s hard limit(s)"));
        }
    }
    let wanted = asked.or(application.default).or(application.maximum).or(queue.default);
    Ok(wanted.into_iter().chain(queue.maximum).min())
}
