//! The two clusters: their names, what they have, and their configuration files.

use std::io;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use muster_conf::{Accounts, UnixGroup};
use muster_leader::HostProof;
use muster_model::testing::named;
use muster_model::{ClusterConfig, Configuration, KeyFingerprint, SourceFile, Timestamp};

use crate::packet::HostId;

pub const USERS: [&str; 3] = ["ann", "bob", "cy"];
pub const ADMINISTRATOR: &str = "boss";

/// Of each host.
pub const MEMORY_MEGABYTES: u32 = 1000;
pub const GPUS: u32 = 2;

/// The tokens of `count`, which the clusters share with no server behind them.
pub const COUNTED_TOKENS: u32 = 3;

/// What the licence server has of `serve`, and how many of them a user outside the clusters holds.
pub const ISSUED_LICENCES: u32 = 5;
pub const OUTSIDE_LICENCES: u32 = 1;

/// What an administrator may change the files to.
pub const EDITIONS: [Edition; 3] = [
    Edition { host_slots: 3, user_slots: 5, requeues_victims: false, removal_seconds: 0 },
    Edition { host_slots: 2, user_slots: 3, requeues_victims: false, removal_seconds: 4 },
    Edition { host_slots: 4, user_slots: 4, requeues_victims: true, removal_seconds: 0 },
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cluster {
    East,
    West,
}

#[derive(Clone, Copy)]
pub struct Edition {
    pub host_slots: u32,
    /// In the queue `normal`.
    pub user_slots: u32,
    requeues_victims: bool,
    removal_seconds: u32,
}

static CONFIGURATIONS: LazyLock<[[Arc<Configuration>; EDITIONS.len()]; 2]> =
    LazyLock::new(|| Cluster::BOTH.map(|cluster| EDITIONS.map(|edition| read(cluster, edition))));

impl Cluster {
    pub const BOTH: [Self; 2] = [Self::East, Self::West];

    pub fn name(self) -> &'static str {
        ["east", "west"][self as usize]
    }

    pub fn peer(self) -> Self {
        Self::BOTH[1 - self as usize]
    }

    pub fn authority(self) -> KeyFingerprint {
        KeyFingerprint([self as u8; 32])
    }

    pub fn hosts(self) -> impl Iterator<Item = HostId> {
        (0..[3, 2][self as usize]).map(move |position| HostId(self, position))
    }

    /// `None` for a host of the peer.
    pub fn host(self, name: &str) -> Option<HostId> {
        Some(HostId(self, name.strip_prefix(self.name())?.parse().ok()?))
    }

    pub fn configuration(self, edition: usize) -> Arc<Configuration> {
        CONFIGURATIONS[self as usize][edition].clone()
    }

    pub fn edition(self, configuration: &Configuration) -> Option<Edition> {
        let position = CONFIGURATIONS[self as usize].iter().position(|it| **it == *configuration);
        position.map(|position| EDITIONS[position])
    }
}

impl HostId {
    pub fn name(self) -> String {
        format!("{}{}", self.0.name(), self.1)
    }

    pub fn proof(self) -> HostProof {
        HostProof { name: named(&self.name()), key: KeyFingerprint([100 + self.1 as u8; 32]) }
    }
}

/// A `;` stands for the end of a line.
fn files(cluster: &str, edition: Edition) -> [(String, String); 7] {
    let Edition { host_slots, user_slots, requeues_victims, removal_seconds } = edition;
    let requeues = if requeues_victims { "Y" } else { "N" };
    let conf = format!(
        "LSF_UNIT_FOR_LIMITS=MB;MUSTER_ADMIN_HOSTS={cluster}0;\
         LSF_LIC_SCHED_PREEMPT_REQUEUE={requeues}"
    );
    let shared = format!(
        "Begin Cluster; ClusterName; {cluster}; End Cluster
         Begin Resource; RESOURCENAME TYPE INCREASING; cards Numeric N; End Resource"
    );
    let members = format!(
        "Begin ClusterAdmins; Administrators = {ADMINISTRATOR}; End ClusterAdmins
         Begin ResourceMap; RESOURCENAME LOCATION; cards ({GPUS}@[default]); End ResourceMap"
    );
    let hosts = format!("Begin Host; HOST_NAME MXJ; default {host_slots}; End Host");
    let parameters = "Begin Parameters; DEFAULT_QUEUE = normal; JOB_ACCEPT_INTERVAL = 0
         MBD_SLEEP_TIME = 2; End Parameters";
    let queues = format!(
        "Begin Queue; QUEUE_NAME = urgent; PRIORITY = 50; PREEMPTION = PREEMPTIVE[normal]; End Queue
         Begin Queue; QUEUE_NAME = normal; PRIORITY = 30; UJOB_LIMIT = {user_slots}
         SNDJOBS_TO = normal@allclusters; RCVJOBS_FROM = allclusters
         MUSTER_FORWARD_AFTER = 0; MAX_RSCHED_TIME = 2; IMPT_JOBBKLG = 3; End Queue"
    );
    let licences = format!(
        "Begin Parameters; LM_STAT_INTERVAL = 3; LM_REMOVE_INTERVAL = 0
         LM_REMOVE_SUSP_JOBS = {removal_seconds}; MUSTER_RELEASE_TIMEOUT = 6; End Parameters
         Begin Clusters; CLUSTERS; east; west; End Clusters
         Begin Projects; PROJECTS; owner; default; End Projects
         Begin ServiceDomain; NAME = Lan; LIC_SERVERS = ((1700@licences)); End ServiceDomain
         Begin Feature; NAME = serve; DISTRIBUTION = Lan(owner 1/2 default 1); End Feature
         Begin Feature; NAME = count; MUSTER_TOKENS = {COUNTED_TOKENS}
         DISTRIBUTION = local(owner 1 default 1); End Feature"
    );
    [
        ("lsf.conf".into(), conf),
        ("lsf.shared".into(), shared),
        (format!("lsf.cluster.{cluster}"), members),
        ("lsb.hosts".into(), hosts),
        ("lsb.params".into(), parameters.into()),
        ("lsb.queues".into(), queues),
        ("lsf.licensescheduler".into(), licences),
    ]
}

/// Without the files and their expiry, which depend on this machine's time zone.
fn read(cluster: Cluster, edition: Edition) -> Arc<Configuration> {
    let source = |(name, text): (String, String)| SourceFile {
        path: format!("/simulated/{name}").into(),
        text: text.replace(';', "\n").into(),
    };
    let sources = files(cluster.name(), edition).map(source).into();
    let blank = ClusterConfig::new(named(cluster.name()));
    let zone = blank.zone;
    let unread = Configuration { cluster: blank, sources, valid_until: None };
    let loaded = muster_conf::reload_with(&unread, Timestamp(0), &Everybody)
        .unwrap_or_else(|problems| panic!("{problems}"));
    assert_eq!(loaded.warnings, []);
    let cluster = ClusterConfig { zone, ..loaded.configuration.cluster };
    Configuration { cluster, sources: Vec::new(), valid_until: None }.into()
}

/// Knows every user, and no group.
struct Everybody;

impl Accounts for Everybody {
    fn primary_group(&self, _: &str) -> io::Result<Option<u32>> {
        Ok(Some(100))
    }

    fn group(&self, _: &str) -> io::Result<Option<UnixGroup>> {
        Ok(None)
    }

    fn egroup(&self, _: &Path, _: [&str; 2], _: Duration) -> io::Result<String> {
        Err(io::ErrorKind::NotFound.into())
    }
}
