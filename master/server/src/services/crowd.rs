//! Slows the hosts that ask a master which does not lead.
//!
//! When the leader dies, every host asks the others again and again. Thousands of them would take
//! the CPUs that the election needs.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

/// So 5,000 are answered a second.
const SPACING: Duration = Duration::from_micros(200);

/// When the latest host has its turn.
#[derive(Default)]
pub(crate) struct Crowd(Mutex<Option<Instant>>);

impl Crowd {
    pub(super) async fn wait(&self) {
        let now = Instant::now();
        let turn = self.join(now);
        if turn > now {
            sleep_until(turn).await;
        }
    }

    fn join(&self, now: Instant) -> Instant {
        let mut latest = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let turn = latest.map_or(now, |latest| now.max(latest + SPACING));
        *latest.insert(turn)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_those_who_come_together_wait() {
        let (crowd, now, later) = (Crowd::default(), Instant::now(), 10 * SPACING);
        let waits = [now, now, now, now + later].map(|at| crowd.join(at) - at);
        assert_eq!(waits, [Duration::ZERO, SPACING, 2 * SPACING, Duration::ZERO]);
    }
}
