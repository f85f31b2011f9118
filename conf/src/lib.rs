//! Reads LSF's configuration files into a checked `ClusterConfig`.

mod lsf_conf;
mod syntax;

pub use lsf_conf::{LsfConf, LsfConfError};
