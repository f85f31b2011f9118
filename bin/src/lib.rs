//! Muster's commands: those of LSF, and the verbs that run a local cluster.

pub mod commands;
pub mod local;
