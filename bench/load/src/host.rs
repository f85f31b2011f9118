//! One simulated host: a slave's own bookkeeping and link, with no spool and no processes.

use std::collections::BTreeMap;
use std::future::ready;
use std::time::Duration;

use muster_messages::attempt_result::Ending;
use muster_messages::{
    AttemptResult, AttemptUsage, Cause, HostFacts, Launch, Load, Report, Sample, Usage, report,
};
use muster_model::{Elapsed, Incarnation, StartNumber, bounds};
use muster_slave::bookkeeping::{Action, Bookkeeping, Event, Recovered};
use muster_transport::{LeaderClient, Session};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

const CPUS: u32 = 50;
const SMALLEST_MEMORY_BYTES: u64 = 128 << 30;
const JOB_MEMORY_BYTES: u64 = 100 << 20;
const INTERRUPTED: u32 = 130;

pub struct Host {
    books: Bookkeeping,
    memory_bytes: u64,
    /// When each began.
    running: BTreeMap<u64, Instant>,
    began: Instant,
}

impl Host {
    pub fn new(number: u64) -> Self {
        let books = Bookkeeping::new(Recovered {
            incarnation: Incarnation(format!("simulated/{number}")),
            highest_start: StartNumber(0),
            running: Default::default(),
            results: Vec::new(),
        });
        let memory_bytes = SMALLEST_MEMORY_BYTES << (number % 3);
        Self { books, memory_bytes, running: BTreeMap::new(), began: Instant::now() }
    }

    /// Its oldest job ends whenever `bell` rings. It returns only if the cluster refuses it.
    pub async fn attend(mut self, client: LeaderClient, bell: &Notify) -> anyhow::Result<()> {
        loop {
            let session = client.attend(|| ready(self.books.hello(self.facts(), self.load())));
            let session = session.await?;
            self.converse(session, bell).await;
            self.books.step(self.now(), Event::Disconnected);
        }
    }

    async fn converse(&mut self, mut session: Session, bell: &Notify) -> Option<()> {
        loop {
            let wake_at = self.books.wake_at().unwrap_or(self.now() + bounds::HEARTBEAT);
            let event = tokio::select! {
                orders = session.next() => Event::Orders(orders?),
                () = bell.notified() => {
                    let oldest = self.running.keys().next().copied();
                    Event::Ended(Vec::from_iter(oldest.and_then(|it| self.end(it, 0, Cause::Unspecified))))
                }
                () = sleep_until(self.began + Duration::from_millis(wake_at.0)) => Event::Tick,
            };
            self.step(event, &session)?;
        }
    }

    /// `None` if it is to hang up.
    fn step(&mut self, event: Event, session: &Session) -> Option<()> {
        let (mut killed, mut has_launched) = (Vec::new(), false);
        for action in self.books.step(self.now(), event) {
            match action {
                Action::Launch(start) => {
                    self.running.insert(start.number, Instant::now());
                    has_launched = true;
                }
                Action::Control(control) if control.kill => {
                    killed.extend(self.end(control.start, INTERRUPTED, Cause::Killed));
                }
                Action::Send(report) => session.send(*report),
                Action::SendLoad => {
                    session.send(Report { body: Some(report::Body::Load(self.load())) });
                }
                Action::HangUp => return None,
                Action::Control(_) | Action::Forget(_) | Action::Sample(_) => {}
            }
        }
        let news = [
            has_launched.then_some(Event::LoadChanged),
            (!killed.is_empty()).then_some(Event::Ended(killed)),
        ];
        news.into_iter().flatten().try_for_each(|event| self.step(event, session))
    }

    fn end(&mut self, start: u64, code: u32, cause: Cause) -> Option<AttemptResult> {
        let AttemptUsage { usage, launch, .. } = usage(start, self.running.remove(&start)?);
        let (ending, cause) = (Some(Ending::ExitCode(code)), cause.into());
        Some(AttemptResult { start, ending, cause, usage, launch, ..AttemptResult::default() })
    }

    fn facts(&self) -> HostFacts {
        HostFacts {
            host_type: "X86_64".into(),
            cpus: CPUS,
            memory_bytes: self.memory_bytes,
            architecture: "simulated".into(),
            ..HostFacts::default()
        }
    }

    fn load(&self) -> Load {
        let (jobs, used) =
            (self.running.len() as f64, JOB_MEMORY_BYTES * self.running.len() as u64);
        Load {
            run_queue_15s: jobs,
            run_queue_1m: jobs,
            run_queue_15m: jobs,
            utilisation: jobs / f64::from(CPUS),
            free_memory_bytes: self.memory_bytes - used,
            reserved_memory_in_use_bytes: used,
            usages: self.running.iter().map(|(start, began)| usage(*start, *began)).collect(),
            ..Load::default()
        }
    }

    fn now(&self) -> Elapsed {
        Elapsed::default() + self.began.elapsed()
    }
}

/// That of a shell and one busy child.
fn usage(start: u64, began: Instant) -> AttemptUsage {
    let (milliseconds, pid) = (began.elapsed().as_millis() as u64, 1000 + 2 * start as u32);
    AttemptUsage {
        start,
        cpu_milliseconds: milliseconds,
        usage: Some(Usage {
            run_milliseconds: milliseconds,
            cpu_milliseconds: milliseconds,
            peak_memory_bytes: JOB_MEMORY_BYTES,
            average_memory_bytes: JOB_MEMORY_BYTES,
            ..Usage::default()
        }),
        sample: Some(Sample {
            memory_bytes: JOB_MEMORY_BYTES,
            threads: 2,
            pids: vec![pid, pid + 1],
            process_groups: vec![pid],
            ..Sample::default()
        }),
        launch: Some(Launch {
            pid,
            home: b"/home/user".into(),
            working_directory: b"/home/user/work".into(),
            ..Launch::default()
        }),
        ..AttemptUsage::default()
    }
}
