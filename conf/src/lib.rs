//! Reads LSF's configuration files into a checked `ClusterConfig`.
//!
//! `sources` fetches files and `layout` says which. `syntax` turns them into records, and `read`
//! turns records into the model. `support` is the one table of what Muster does with each keyword.

mod gather;
mod generate;
mod layout;
mod load;
mod lsf_conf;
mod problem;
mod read;
mod sources;
mod support;
mod survey;
mod syntax;

pub use gather::{GatherError, Gathered, gather};
pub use generate::{Settings, generate};
pub use layout::cluster_name;
pub use load::{Loaded, load, reload};
pub use lsf_conf::{LsfConf, LsfConfError};
pub use problem::{Problem, Problems};
