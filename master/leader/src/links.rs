//! What the leader knows of each peer that it dials. It is all soft state.

use std::collections::{BTreeMap, BTreeSet};

use muster_messages::{ElementView, LoanTerms, PeerCall, PeerSummary, Quote, WhyView};
use muster_model::{
    ClusterConfig, ClusterName, Destination, Elapsed, Handoff, HandoffNumber, Holding, Job,
    JobSpec, QueueName,
};
use muster_scheduler::Bucket;
use muster_state::State;

use crate::{CallId, Closing, DialId};

/// One for each peer.
#[derive(Default)]
pub(crate) struct Links(pub(crate) BTreeMap<ClusterName, Link>);

#[derive(Default)]
pub(crate) struct Link {
    /// Set from the dialling until the cut.
    pub(crate) stream: Option<Stream>,
    pub(crate) next_dial: Elapsed,
    /// Why the last stream ended.
    pub(crate) cut: Option<Closing>,
    /// When the peer was last heard, or else when this leader began to dial it.
    pub(crate) heard: Elapsed,
    pub(crate) summary: Option<PeerSummary>,
    /// Why each hand-off waits, or what it has used, as the peer last said.
    pub(crate) glimpses: BTreeMap<HandoffNumber, ElementView>,
}

/// All that is good for one connection only.
pub(crate) struct Stream {
    pub(crate) dial: DialId,
    pub(crate) is_answered: bool,
    /// What goes at the next tick, besides the hand-offs.
    pub(crate) outbox: PeerCall,
    /// The hand-offs that the peer is to be told of.
    pub(crate) due: BTreeSet<HandoffNumber>,
    /// The highest that it has been told of.
    pub(crate) told: HandoffNumber,
    pub(crate) quotes: BTreeMap<(Bucket, QueueName), Quoting>,
    /// The queries for those that are unanswered.
    pub(crate) queries: BTreeMap<u64, (Bucket, QueueName)>,
    /// The commands that wait for an answer, each with what `muster why` knew by itself.
    pub(crate) questions: BTreeMap<u64, (CallId, Option<WhyView>)>,
    pub(crate) last_id: u64,
    pub(crate) loans: BTreeMap<Holding, LoanTerms>,
    /// What the peer was last told of each pool that it keeps.
    pub(crate) needs: BTreeMap<Holding, muster_messages::TokenNeed>,
}

/// What a peer's queue would do with the jobs of one bucket.
#[derive(Default)]
pub(crate) struct Quoting {
    pub(crate) quote: Option<Quote>,
    /// When it is asked again. `None` while it is being asked.
    pub(crate) due: Option<Elapsed>,
    /// Whether hand-offs have moved since it was asked.
    pub(crate) is_outdated: bool,
}

impl Stream {
    pub(crate) fn new(dial: DialId, open: impl Iterator<Item = HandoffNumber>) -> Self {
        Self {
            dial,
            is_answered: false,
            outbox: PeerCall::default(),
            due: open.collect(),
            told: HandoffNumber::default(),
            quotes: BTreeMap::new(),
            queries: BTreeMap::new(),
            questions: BTreeMap::new(),
            last_id: 0,
            loans: BTreeMap::new(),
            needs: BTreeMap::new(),
        }
    }

    pub(crate) fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }
}

impl Links {
    /// `None` unless the peer has answered it.
    pub(crate) fn stream(&self, cluster: &ClusterName) -> Option<&Stream> {
        self.0.get(cluster)?.stream.as_ref().filter(|stream| stream.is_answered)
    }

    pub(crate) fn stream_mut(&mut self, cluster: &ClusterName) -> Option<&mut Stream> {
        self.0.get_mut(cluster)?.stream.as_mut().filter(|stream| stream.is_answered)
    }

    pub(crate) fn summary(&self, cluster: &ClusterName) -> Option<&PeerSummary> {
        self.0.get(cluster)?.summary.as_ref()
    }

    pub(crate) fn glimpse(&self, handoff: &Handoff) -> Option<&ElementView> {
        self.0.get(&handoff.destination.cluster)?.glimpses.get(&handoff.number)
    }

    /// Why `cluster` cannot be spoken to, if it cannot.
    pub(crate) fn trouble(&self, cluster: &ClusterName) -> Option<String> {
        match self.0.get(cluster).map(|link| &link.cut) {
            _ if self.stream(cluster).is_some() => None,
            None => Some("it is not a peer; see muster peer invite".into()),
            Some(None) => Some("it has not answered yet".into()),
            Some(Some(cut)) => Some(cut.reason().into()),
        }
    }

    pub(crate) fn is_rejected(&self, cluster: &ClusterName) -> bool {
        self.0.get(cluster).is_some_and(|link| matches!(link.cut, Some(Closing::Denied(_))))
    }

    /// Why no peer has taken the pending elements of `job`. Empty if none could.
    pub(crate) fn reasons(&self, state: &State, job: &Job, bucket: Option<Bucket>) -> Vec<String> {
        let Some(config) = state.config() else { return Vec::new() };
        let forwarding = config.queue(&job.spec.queue).map(|queue| &queue.forwarding);
        if forwarding.is_some_and(|it| {
            !it.targets.is_empty() && !config.lists_user(&it.users, &job.spec.user)
        }) {
            return vec!["The queue's FWD_USERS does not let the job be forwarded".into()];
        }
        let Some(bucket) = bucket else { return Vec::new() };
        let reason = |(Destination { cluster, queue }, _)| {
            let quoting = self
                .stream(&cluster)
                .and_then(|it| it.quotes.get(&(bucket.clone(), queue.clone())));
            let why = match (self.trouble(&cluster), quoting.and_then(|it| it.quote.as_ref())) {
                (Some(trouble), _) => {
                    return format!("Remote cluster <{cluster}> is unreachable: {trouble}");
                }
                (_, None) => "has not yet said whether it could run the job",
                (_, Some(quote)) if !quote.refusal.is_empty() => {
                    &format!("rejects the job: {}", quote.refusal)
                }
                (_, Some(quote)) if quote.seats == 0 => {
                    "has reached its limit of pending remote jobs"
                }
                (_, Some(_)) => "would not start the job sooner",
            };
            format!("Remote queue <{queue}@{cluster}> {why}")
        };
        destinations(&job.spec, config, state).into_iter().map(reason).collect()
    }
}

/// Where `job` may go, each with the job's preference and its queue's.
pub(crate) fn destinations(
    job: &JobSpec,
    config: &ClusterConfig,
    state: &State,
) -> Vec<(Destination, (u32, u32))> {
    let Some(queue) = config.queue(&job.queue).filter(|queue| config.may_forward(job, queue))
    else {
        return Vec::new();
    };
    let mut found = Vec::new();
    for target in &queue.forwarding.targets {
        let peers = state.peers().iter().map(|(name, _)| name).filter(|_| target.cluster.is_none());
        for cluster in
            target.cluster.iter().chain(peers).filter(|it| config.remote_clusters.allows(it))
        {
            let own =
                job.extras().clusters.as_ref().map_or(Some(0), |choice| choice.preference(cluster));
            let destination = Destination { cluster: cluster.clone(), queue: target.queue.clone() };
            if *cluster != config.name && found.iter().all(|(known, _)| *known != destination) {
                found.extend(own.map(|own| (destination, (own, target.preference))));
            }
        }
    }
    found
}
