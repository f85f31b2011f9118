//! Who there is, and what they send each other.

use muster_leader::{CallId, Closing, HostProof};
use muster_ledger::Status;
use muster_messages::{
    Greeting, Hello, Orders, PeerCall, PeerReply, RelayedRequest, Reply, Report,
};
use muster_model::KeyFingerprint;
use muster_replication::ReplicaId;

use crate::site::Cluster;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Node {
    Master(Cluster, ReplicaId),
    Host(HostId),
    Client(Cluster, usize),
    LicenceServer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HostId(pub Cluster, pub usize);

#[derive(Debug)]
pub enum Packet {
    /// It may be lost, repeated or overtaken.
    Raft(Vec<u8>),
    /// Word to the sender of a Raft message that its receiver is down.
    Unreachable,
    /// As on TCP, these come in order, and none comes after one that was lost.
    Call(CallId, Word),
    /// A time that the node has asked for has come.
    Alarm,
}

#[derive(Clone, Debug)]
pub enum Word {
    Join(HostProof),
    Certified,
    Hello(HostProof, Box<Hello>),
    Report(Box<Report>),
    Orders(Box<Orders>),
    Request(HostProof, Box<RelayedRequest>),
    Reply(Box<Reply>),
    Resume,
    Visit(KeyFingerprint, Box<Greeting>),
    Told(Box<PeerCall>),
    Information(Box<PeerReply>),
    Snapshot(Vec<Vec<u8>>),
    Installed(bool),
    Poll,
    Status(Status),
    Closed(Closing),
}

#[derive(Debug)]
pub struct Delivery {
    pub from: Node,
    pub to: Node,
    pub packet: Packet,
}

impl Node {
    pub fn cluster(self) -> Option<Cluster> {
        match self {
            Self::Master(cluster, _) | Self::Client(cluster, _) => Some(cluster),
            Self::Host(HostId(cluster, _)) => Some(cluster),
            Self::LicenceServer => None,
        }
    }
}

impl Word {
    pub fn broken() -> Self {
        Self::Closed(Closing::Retry("the connection broke".into()))
    }

    /// Whether it is part of a stream whose receiver must bear hearing it twice.
    pub fn may_repeat(&self) -> bool {
        matches!(self, Self::Report(_) | Self::Orders(_) | Self::Told(_) | Self::Information(_))
    }
}
