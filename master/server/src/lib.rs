//! The master's threads, sockets and gRPC services. It decides nothing.
//!
//! The core thread owns a [`muster_leader::Master`], and the replica thread owns a
//! [`muster_replication::Driver`]. Tasks on a tokio runtime carry calls to the first, and Raft's
//! messages to and from the second. So a slow disk delays no listing, and a long listing no
//! heartbeat.

pub mod bridge;

mod calls;
mod configuration;
mod core_thread;
mod daemon;
mod dials;
mod licences;
mod mailbox;
mod peers;
mod replica_thread;
mod services;
mod store;
mod threads;

pub use daemon::{Options, run};
pub use muster_replication::ReplicaId;
pub use store::{initialise, print_journal};
