//! The slaves' streams: who is connected, how busy they are, and what they have yet to be told.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::ops::Bound;
use std::time::Duration;

use muster_messages::{AttemptResult, Control, Orders, Report, Sampling, report};
use muster_model::{Elapsed, ElementId, HostName, Incarnation, Outcome, StartNumber, bounds};
use muster_scheduler::Loads;
use muster_state::{Change, Command};

use super::proposals::Purpose;
use super::{Call, Leading};
use crate::{Action, CallId, Closing, Dispatch, orders, reports, rights};

/// After this long without a word from a host, its jobs are UNKWN.
const SILENCE: Duration = Duration::from_secs(4 * bounds::HEARTBEAT.as_secs());

/// The most results in one entry.
const RESULTS_IN_ENTRY: usize = 1000;

pub(super) struct Sessions {
    elected: Elapsed,
    open: BTreeMap<HostName, Session>,
    loads: Loads,
    heard: BTreeMap<HostName, Elapsed>,
    /// The hosts that have orders to get.
    owed: BTreeSet<HostName>,
    next_roll_call: Elapsed,
}

pub(super) struct Session {
    pub(super) call: CallId,
    pub(super) incarnation: Incarnation,
    /// The slave has, or has been sent, every start up to this.
    pub(super) sent: StartNumber,
    /// The attempts whose latest control it may lack. One that the state lacks is to be killed.
    pub(super) controls: BTreeSet<StartNumber>,
    pub(super) forget: Vec<StartNumber>,
    /// What its ELIMs were last told to report.
    pub(super) sampling: Option<Sampling>,
    /// Whether that may have changed.
    pub(super) is_sampling_due: bool,
}

impl Sessions {
    pub(super) fn new(elected: Elapsed) -> Self {
        Self {
            elected,
            open: BTreeMap::new(),
            loads: Loads::new(),
            heard: BTreeMap::new(),
            owed: BTreeSet::new(),
            next_roll_call: elected,
        }
    }

    pub(super) fn loads(&self) -> &Loads {
        &self.loads
    }

    pub(super) fn get(&self, host: &HostName) -> Option<&Session> {
        self.open.get(host)
    }

    /// A new leader counts from its election, which gives every slave time to find it.
    pub(super) fn silence(&self, host: &HostName, now: Elapsed) -> Duration {
        now.since(self.heard.get(host).copied().unwrap_or(self.elected))
    }

    pub(super) fn is_silent(&self, host: &HostName, now: Elapsed) -> bool {
        self.silence(host, now) > SILENCE
    }

    /// Has the next orders of `host` say what its ELIMs are to report, if that has changed.
    pub(super) fn resample(&mut self, host: &HostName) {
        if let Some(session) = self.owe(host) {
            session.is_sampling_due = true;
        }
    }

    /// The session of `host`, which gets orders at the next tick.
    fn owe(&mut self, host: &HostName) -> Option<&mut Session> {
        self.owed.insert(host.clone());
        self.open.get_mut(host)
    }
}

impl Leading<'_> {
    /// Takes the place of any stream that the host had.
    pub(super) fn begin_session(&mut self, host: &HostName, session: Session) {
        if let Some(earlier) = self.leader.sessions.get(host) {
            self.close(earlier.call, Closing::retry("the host has opened another stream"));
        }
        self.keep(session.call, Call::Attending(host.clone()));
        self.leader.sessions.open.insert(host.clone(), session);
        self.leader.sessions.owe(host);
        self.leader.reporters.is_stale = true;
    }

    pub(super) fn end_session(&mut self, host: &HostName) {
        self.leader.sessions.open.remove(host);
        self.leader.sessions.loads.remove(host);
        self.leader.reporters.is_stale = true;
        self.leader.scheduler.observe_load(host);
    }

    pub(super) fn on_report(&mut self, call: CallId, report: Report) {
        let Some(Call::Attending(host)) = self.leader.calls.get(&call) else { return };
        let host = host.clone();
        match report.body {
            Some(report::Body::Load(load)) => self.on_load(&host, load),
            Some(report::Body::Results(results)) => self.on_results(&host, results.results),
            Some(report::Body::Hello(_)) => {
                self.close(call, Closing::Invalid("a stream has only one hello".into()));
            }
            // A later release may report more.
            None => {}
        }
    }

    pub(super) fn on_load(&mut self, host: &HostName, load: muster_messages::Load) {
        self.leader.sessions.heard.insert(host.clone(), self.now.elapsed);
        let load = reports::load(load, self.config(), self.state.hosts().holding(host));
        self.leader.sessions.loads.insert(host.clone(), load);
        self.leader.scheduler.observe_load(host);
    }

    pub(super) fn on_results(&mut self, host: &HostName, results: Vec<AttemptResult>) {
        let running = &self.state.hosts().holding(host).attempts;
        let mut outcomes = Vec::new();
        for result in results {
            let start = StartNumber(result.start);
            match running.get(&start).and_then(|element| self.state.jobs().attempt(*element)) {
                Some(attempt) => outcomes.push((start, reports::outcome(result, attempt))),
                None => self.let_forget(host, [start]),
            }
        }
        self.end_attempts(host, &outcomes);
    }

    pub(super) fn end_attempts(&mut self, host: &HostName, outcomes: &[(StartNumber, Outcome)]) {
        let Some(session) = self.leader.sessions.get(host) else { return };
        let (call, incarnation) = (session.call, session.incarnation.clone());
        for part in outcomes.chunks(RESULTS_IN_ENTRY) {
            let purpose = Purpose::End(call, part.iter().map(|(start, _)| *start).collect());
            let (host, incarnation) = (host.clone(), incarnation.clone());
            self.propose(Command::End { host, incarnation, outcomes: part.into() }, purpose);
        }
    }

    pub(super) fn on_ended(&mut self, call: CallId, starts: Vec<StartNumber>) {
        if let Some(Call::Attending(host)) = self.leader.calls.get(&call) {
            self.let_forget(&host.clone(), starts);
        }
    }

    pub(super) fn tell_slaves(&mut self, change: &Change) {
        match change {
            Change::Started(element) | Change::Controlled(element) => {
                if let Some(attempt) = self.state.jobs().attempt(*element)
                    && let Some(session) = self.leader.sessions.owe(attempt.first_host())
                    && matches!(change, Change::Controlled(_))
                {
                    session.controls.insert(attempt.start);
                }
            }
            Change::Host(host) => self.check_session(host),
            Change::Configured => {
                self.leader.reporters.is_stale = true;
                self.state.hosts().iter().for_each(|(host, _)| self.leader.sessions.resample(host));
            }
            _ => {}
        }
    }

    pub(super) fn send_orders(&mut self) {
        for host in mem::take(&mut self.leader.sessions.owed) {
            if let Some(mut session) = self.leader.sessions.open.remove(&host) {
                let dispatch = self.dispatch(&host, &mut session);
                self.actions.push(Action::Dispatch(session.call, dispatch));
                self.leader.sessions.open.insert(host, session);
            }
        }
    }

    /// A slave that hangs still has a connection, since its kernel answers for it.
    pub(super) fn drop_silent_sessions(&mut self) {
        let (sessions, now) = (&mut self.leader.sessions, self.now.elapsed);
        if now < sessions.next_roll_call {
            return;
        }
        sessions.next_roll_call = now + bounds::HEARTBEAT;
        let silent = sessions.open.iter().filter(|(host, _)| sessions.is_silent(host, now));
        for call in silent.map(|(_, session)| session.call).collect::<Vec<_>>() {
            self.close(call, Closing::retry("the host has sent no heartbeat"));
        }
    }

    fn let_forget(&mut self, host: &HostName, starts: impl IntoIterator<Item = StartNumber>) {
        if let Some(session) = self.leader.sessions.owe(host) {
            session.forget.extend(starts);
        }
    }

    fn check_session(&mut self, host: &HostName) {
        let Some(session) = self.leader.sessions.get(host) else { return };
        match self.state.hosts().life(host) {
            None => self.close(session.call, rights::revoked(host)),
            Some(life) if life.incarnation != session.incarnation => {
                self.close(session.call, Closing::retry("the host has begun another life"));
            }
            Some(_) => {}
        }
    }

    fn dispatch(&self, host: &HostName, session: &mut Session) -> Dispatch {
        let (jobs, running) = (self.state.jobs(), &self.state.hosts().holding(host).attempts);
        let (epoch, term) = (self.state.epoch().0, self.leader.term.0);
        let forget = session.forget.drain(..).map(|start| start.0).collect();
        let mut orders = Orders { epoch, term, forget, ..Orders::default() };
        let mut blobs = Vec::new();
        let find = |element: &ElementId| jobs.get(element.job).zip(jobs.attempt(*element));
        for (start, element) in running.range((Bound::Excluded(session.sent), Bound::Unbounded)) {
            let (job, attempt) = find(element).expect("a host holds only running elements");
            orders.starts.push(orders::start(job, element.index, attempt, self.config()));
            blobs.push(job.spec.blobs());
            session.sent = *start;
        }
        let control = |start: StartNumber| match running.get(&start).and_then(find) {
            Some((_, attempt)) => orders::control(attempt),
            None => Control { start: start.0, kill: true, ..Control::default() },
        };
        orders.controls = mem::take(&mut session.controls).into_iter().map(control).collect();
        if mem::take(&mut session.is_sampling_due) {
            let sampling = Some(self.leader.reporters.sampling(host, self.config()));
            orders.sampling = sampling.clone().filter(|_| sampling != session.sampling);
            session.sampling = sampling;
        }
        Dispatch { orders, blobs }
    }
}
