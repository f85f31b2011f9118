//! How long a job has run, which leaves out its suspensions. Every `now` counts from its launch.

use std::time::Duration;

#[derive(Default)]
pub struct RunClock {
    suspended_since: Option<Duration>,
    /// The suspensions that are over.
    left_out: Duration,
}

impl RunClock {
    pub fn read(&self, now: Duration) -> Duration {
        self.suspended_since.unwrap_or(now).saturating_sub(self.left_out)
    }

    pub fn is_suspended(&self) -> bool {
        self.suspended_since.is_some()
    }

    pub fn suspend(&mut self, now: Duration) {
        self.suspended_since.get_or_insert(now);
    }

    pub fn resume(&mut self, now: Duration) {
        if let Some(since) = self.suspended_since.take() {
            self.left_out += now.saturating_sub(since);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_clock_stands_still_through_each_suspension() {
        let (mut clock, at) = (RunClock::default(), Duration::from_secs);
        clock.suspend(at(3));
        clock.suspend(at(5));
        assert_eq!(clock.read(at(9)), at(3));
        clock.resume(at(10));
        clock.resume(at(11));
        assert_eq!(clock.read(at(12)), at(5));
        clock.suspend(at(13));
        clock.resume(at(20));
        assert_eq!(clock.read(at(21)), at(7));
    }
}
