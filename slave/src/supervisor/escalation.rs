//! Which signal a job gets when, and why it is being ended. Times are those of its run clock.

use std::time::Duration;

use muster_messages::Cause;

use crate::platform::Signal::{self, SIGINT, SIGKILL, SIGTERM, SIGUSR2};

/// From the warning at the run limit to the start of the killing, as in LSF.
const RUN_LIMIT_GRACE: Duration = Duration::from_mins(10);
/// Lets a leftover such as `tee` finish its writing.
const LEFTOVER_GRACE: Duration = Duration::from_secs(1);
/// KILL is repeated, since a walk of the tree can miss a process that is moving in it.
const KILL_INTERVAL: Duration = Duration::from_millis(250);

/// The way from USR2 through INT and TERM to KILL. It only ever goes forward.
pub struct Escalation {
    interval: Duration,
    next: Signal,
    due: Duration,
    /// `Cause::Unspecified` once the job has ended by itself.
    cause: Option<Cause>,
    is_ending: bool,
}

impl Escalation {
    pub fn new(run_limit: Option<Duration>, interval: Duration) -> Self {
        let due = run_limit.unwrap_or(Duration::MAX);
        Self { interval, next: SIGUSR2, due, cause: None, is_ending: false }
    }

    /// Ends the job. Asking again changes nothing, and the first cause stands.
    pub fn end(&mut self, now: Duration, cause: Cause) {
        self.cause.get_or_insert(cause);
        self.is_ending = true;
        match (cause, self.next) {
            (Cause::Shutdown, _) => (self.next, self.due) = (SIGKILL, now),
            (_, SIGUSR2 | SIGINT) => (self.next, self.due) = (SIGINT, now),
            _ => {}
        }
    }

    /// The first process has ended. If the job is being ended, the others keep the time they had.
    pub fn on_first_exit(&mut self, now: Duration) {
        self.is_ending = true;
        if self.cause.is_none() {
            // A shell's background children ignore INT.
            (self.cause, self.next, self.due) =
                (Some(Cause::Unspecified), SIGTERM, now + LEFTOVER_GRACE);
        }
    }

    /// The signal to send now, if any.
    pub fn take_due(&mut self, now: Duration) -> Option<Signal> {
        if now < self.due {
            return None;
        }
        let signal = self.next;
        let (next, pause) = match signal {
            SIGUSR2 => (SIGINT, RUN_LIMIT_GRACE),
            SIGINT => (SIGTERM, self.interval),
            SIGTERM => (SIGKILL, self.interval),
            _ => (SIGKILL, KILL_INTERVAL),
        };
        self.cause.get_or_insert(Cause::RunLimit);
        self.is_ending |= signal != SIGUSR2;
        (self.next, self.due) = (next, now.saturating_add(pause));
        Some(signal)
    }

    /// Whether it is more than warned. Then it cannot be suspended, since it must run to its end.
    pub fn is_ending(&self) -> bool {
        self.is_ending
    }

    pub fn due(&self) -> Duration {
        self.due
    }

    pub fn cause(&self) -> Cause {
        self.cause.unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs for 700 seconds, and gives the cause and each signal's second, up to the first KILL.
    fn story(
        run_limit: Option<u64>,
        mut meddle: impl FnMut(&mut Escalation, Duration),
    ) -> (Cause, Vec<(u64, Signal)>) {
        let mut escalation =
            Escalation::new(run_limit.map(Duration::from_secs), Duration::from_secs(10));
        let mut sent = Vec::new();
        for now in (0..700).map(Duration::from_secs) {
            meddle(&mut escalation, now);
            if sent.last().is_none_or(|(_, signal)| *signal != SIGKILL) {
                sent.extend(escalation.take_due(now).map(|signal| (now.as_secs(), signal)));
            }
        }
        (escalation.cause(), sent)
    }

    #[test]
    fn a_job_that_is_left_alone_gets_no_signal() {
        assert_eq!(story(None, |_, _| {}), (Cause::Unspecified, vec![]));
    }

    #[test]
    fn the_run_limit_warns_ten_minutes_before_it_kills() {
        let signals = vec![(60, SIGUSR2), (660, SIGINT), (670, SIGTERM), (680, SIGKILL)];
        assert_eq!(story(Some(60), |_, _| {}), (Cause::RunLimit, signals));
    }

    #[test]
    fn a_repeated_kill_is_one_kill_and_cuts_the_warning_short() {
        let kill_from_five = |escalation: &mut Escalation, now: Duration| {
            if now.as_secs() >= 5 {
                escalation.end(now, Cause::Killed);
            }
        };
        let signals = vec![(5, SIGINT), (15, SIGTERM), (25, SIGKILL)];
        assert_eq!(story(None, kill_from_five), (Cause::Killed, signals.clone()));
        let warned = [vec![(2, SIGUSR2)], signals].concat();
        assert_eq!(story(Some(2), kill_from_five), (Cause::RunLimit, warned));
    }

    #[test]
    fn a_job_that_is_only_warned_is_not_yet_ending() {
        story(Some(60), |escalation, now| assert_eq!(escalation.is_ending(), now.as_secs() > 660));
    }

    #[test]
    fn a_shutdown_gives_no_grace() {
        let story = story(None, |escalation, now| match now.as_secs() {
            1 => escalation.end(now, Cause::Killed),
            2 => escalation.end(now, Cause::Shutdown),
            _ => {}
        });
        assert_eq!(story, (Cause::Killed, vec![(1, SIGINT), (2, SIGKILL)]));
    }

    #[test]
    fn ending_leftovers_does_not_blame_the_job() {
        let story = story(Some(8), |escalation, now| match now.as_secs() {
            5 => escalation.on_first_exit(now),
            7 => escalation.end(now, Cause::Killed),
            _ => {}
        });
        assert_eq!(story, (Cause::Unspecified, vec![(6, SIGTERM), (16, SIGKILL)]));
    }
}
