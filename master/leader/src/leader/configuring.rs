//! Has the configuration read and logged: at first, on request, and when an `#if time()` turns.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use muster_messages::{Reconfigured, Reply, reply};
use muster_model::{Configuration, Elapsed, UserName};
use muster_state::Command;

use super::proposals::Purpose;
use super::{Call, Leading};
use crate::rights::Caller;
use crate::{Action, CallId, ConfigSource};

/// The least time between two readings that nobody asked for.
const PAUSE: Duration = Duration::from_secs(5);

/// One reading is under way at a time, so each follows the version that the one before made.
#[derive(Default)]
pub(super) struct Configuring {
    requests: VecDeque<CallId>,
    reading: Option<Reading>,
    paused_until: Elapsed,
}

enum Reading {
    Requested(CallId, UserName),
    Due,
}

impl Leading<'_> {
    pub(super) fn reconfigure(&mut self, call: CallId, caller: Caller) -> Result<(), String> {
        self.check_administrator(&caller)?;
        self.leader.configuring.requests.push_back(call);
        self.keep(call, Call::Reconfiguring(caller));
        Ok(())
    }

    pub(super) fn configure_if_due(&mut self) {
        if self.leader.configuring.reading.is_none()
            && let Some((reading, source)) = self.next_requested().or_else(|| self.next_due())
        {
            self.leader.configuring.reading = Some(reading);
            self.actions.push(Action::Load(self.leader.term, source));
        }
    }

    pub(super) fn on_loaded(&mut self, loaded: Result<Arc<Configuration>, String>) {
        match loaded {
            Ok(configuration) if Some(&configuration) != self.state.configuration() => {
                let by = match &self.leader.configuring.reading {
                    Some(Reading::Requested(_, user)) => Some(user.clone()),
                    _ => None,
                };
                let replaces = self.state.config_version();
                self.propose(
                    Command::Configure { replaces, by, comment: String::new(), configuration },
                    Purpose::Configure,
                );
            }
            unchanged => self.finish_configuring(unchanged.map(drop)),
        }
    }

    pub(super) fn finish_configuring(&mut self, outcome: Result<(), String>) {
        if let Some(Reading::Requested(call, _)) = self.leader.configuring.reading.take() {
            let done = Reconfigured { version: self.state.config_version().0 };
            let done = Reply::last(reply::Body::Reconfigured(done));
            self.reply(call, outcome.map_or_else(Reply::refusal, |()| done));
        }
    }

    fn next_requested(&mut self) -> Option<(Reading, ConfigSource)> {
        loop {
            let call = self.leader.configuring.requests.pop_front()?;
            if let Some(Call::Reconfiguring(caller)) = self.leader.calls.get(&call) {
                return Some((Reading::Requested(call, caller.user.clone()), ConfigSource::Disk));
            }
        }
    }

    fn next_due(&mut self) -> Option<(Reading, ConfigSource)> {
        let source = match self.state.configuration() {
            _ if self.now.elapsed < self.leader.configuring.paused_until => return None,
            None => ConfigSource::Disk,
            Some(present) if present.valid_until? > self.now.wall => return None,
            Some(present) => ConfigSource::Logged(present.clone()),
        };
        self.leader.configuring.paused_until = self.now.elapsed + PAUSE;
        Some((Reading::Due, source))
    }
}
