//! Finds out when a job whose tokens are recalled has stopped.

use std::time::{Duration, Instant};

use super::crew::Crew;

/// How long a job may take to stop by itself, or to show that it has stopped.
pub const PATIENCE: Duration = Duration::from_secs(5);
/// How often it is looked at meanwhile. Only a process's parent is told of its stop.
pub const LOOK_PAUSE: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Recalls {
    /// The latest for which the job has stopped.
    pub obeyed: u32,
    /// Since when all has been done to stop it for a later one.
    awaited_since: Option<Instant>,
}

impl Recalls {
    /// Returns whether the job has just now stopped for `recall`, which is 0 if there is none or
    /// the suspension is still under way.
    pub fn follow(&mut self, crew: &Crew, recall: u32) -> bool {
        let since = self.awaited_since.take().unwrap_or_else(Instant::now);
        if recall <= self.obeyed {
            return false;
        }
        // A process that waits in the kernel, or that a site's control froze, never shows it.
        if since.elapsed() < PATIENCE && crew.containment.census(None).is_running {
            self.awaited_since = Some(since);
            return false;
        }
        self.obeyed = recall;
        true
    }

    /// How long until the next look.
    pub fn wait(&self) -> Option<Duration> {
        self.awaited_since.map(|_| LOOK_PAUSE)
    }
}
