//! A state with a stand-in for the log, so that tests read as a story.

use std::collections::BTreeMap;
use std::sync::Arc;

use muster_model::testing::{named, outcome};
use muster_model::{
    ArrayIndex, ClusterConfig, Configuration, Elapsed, ElementId, Ending, HostFacts, Incarnation,
    JobId, JobSpec, KeyFingerprint, QueueConfig, RequestId, Size, Stamp, StartNumber, Term,
    Timestamp,
};

use crate::store::{Loader, Write, keys};
use crate::{
    Answer, Blob, Change, Command, Control, Entry, Life, Placement, Plan, RequestKey, Selected,
    State, Submit, Verdict,
};

/// The term of every entry.
pub const TERM: Term = Term(1);

/// The key of every host.
pub const KEY: KeyFingerprint = KeyFingerprint([7; 32]);

/// A state, its stored records, and the entries and changes that led to it.
#[derive(Default)]
pub struct TestState {
    /// The state.
    pub state: State,
    /// Its records.
    pub records: BTreeMap<Vec<u8>, Vec<u8>>,
    /// Every entry so far. Each comes a second after the one before.
    pub log: Vec<Entry>,
    /// The changes that nobody has taken.
    pub changes: Vec<Change>,
    requests: u128,
}

/// The cluster `test`, with the queues `normal` and, at a higher priority, `urgent`.
pub fn config() -> ClusterConfig {
    let urgent = QueueConfig { priority: 50, ..QueueConfig::new(named("urgent")) };
    let mut config = ClusterConfig::new(named("test"));
    config.queues = vec![QueueConfig::new(named("normal")), urgent];
    config.parameters.default_queues = vec![named("normal")];
    config
}

/// The element `index` of `job`.
pub fn element(job: JobId, index: u32) -> ElementId {
    ElementId { job, index: ArrayIndex(index) }
}

impl TestState {
    /// A cluster with [`config`] and these hosts, each with that many CPUs and 1000 bytes of memory.
    pub fn with_hosts(hosts: &[(&str, u32)]) -> Self {
        let mut test = Self::default();
        test.configure(config());
        for &(host, cpus) in hosts {
            test.apply(Command::Join { host: named(host), key: KEY });
            test.register(host, "first", cpus);
        }
        test
    }

    /// Applies one entry and saves its changes.
    pub fn apply(&mut self, command: Command) -> Verdict {
        let milliseconds = 1000 * (self.log.len() as u64 + 1);
        let at = Stamp { wall: Timestamp(milliseconds as i64), elapsed: Elapsed(milliseconds) };
        let entry = Entry { at, command };
        self.log.push(entry.clone());
        let applied = self.state.apply(TERM, entry);
        for write in self.state.writes(&applied.changes) {
            match write {
                Write::Put(key, value) => drop(self.records.insert(key, value)),
                Write::Delete(key) => drop(self.records.remove(&key)),
                Write::DeleteRange(range) => self.records.retain(|key, _| !range.contains(key)),
            }
        }
        self.changes.extend(applied.changes);
        applied.verdict
    }

    /// The state that a restart would find.
    pub fn reloaded(&self) -> State {
        let mut loader = Loader::default();
        for (_, value) in self.records.range(keys::LOADED.start.to_vec()..keys::LOADED.end.into()) {
            loader.add(value).expect("a readable record");
        }
        loader.finish().expect("consistent records")
    }

    /// Puts `cluster` in force.
    pub fn configure(&mut self, cluster: ClusterConfig) {
        let configuration = Configuration { cluster, sources: Vec::new(), valid_until: None };
        let replaces = self.state.config_version();
        self.apply(Command::Configure { replaces, by: None, configuration: configuration.into() });
    }

    /// Has a host report itself.
    pub fn register(&mut self, host: &str, incarnation: &str, cpus: u32) {
        let facts = HostFacts { cpus, memory: Size(1000), ..HostFacts::default() };
        let life = Life { incarnation: Incarnation(incarnation.into()), facts };
        let highest_start = StartNumber(0);
        self.apply(Command::Register { host: named(host), key: KEY, life, highest_start });
    }

    /// A key that no request of `user` has had.
    pub fn request(&mut self, user: &str) -> RequestKey {
        self.requests += 1;
        RequestKey { user: named(user), id: RequestId(self.requests.to_be_bytes()), part: 0 }
    }

    /// The entry that would submit `spec`.
    pub fn submission(&mut self, spec: JobSpec) -> Submit {
        Submit {
            request: self.request(spec.user.as_str()),
            config: self.state.config_version(),
            blobs: spec.blobs().map(|id| Blob { id, bytes: "blob".into() }).into(),
            spec: Arc::new(spec),
            hold: false,
        }
    }

    /// Submits a job.
    pub fn submit(&mut self, spec: JobSpec) -> JobId {
        let submit = self.submission(spec);
        match self.apply(Command::Submit(submit)) {
            Verdict::Answered(Answer::Submitted { job, .. }) => job,
            other => panic!("the job was not submitted: {other:?}"),
        }
    }

    /// Applies a plan.
    pub fn start(&mut self, placements: Vec<Placement>) -> Verdict {
        let config = self.state.config_version();
        self.apply(Command::Start(Plan { term: TERM, config, placements }))
    }

    /// Has a running element exit with `code`.
    pub fn exit(&mut self, element: ElementId, code: u32) {
        let attempt = self.state.jobs().attempt(element).expect("a running element");
        let host = attempt.first_host().clone();
        let incarnation = self.state.hosts().life(&host).expect("a live host").incarnation.clone();
        let outcomes = vec![(attempt.start, outcome(Ending::Exited(code)))];
        self.apply(Command::End { host, incarnation, outcomes });
    }

    /// Has `user` act on one element.
    pub fn control(&mut self, user: &str, control: Control, element: ElementId) {
        let selected =
            vec![Selected { job: element.job, indices: [element.index].into_iter().collect() }];
        let request = self.request(user);
        self.apply(Command::Control { request, control, selected });
    }
}
