//! The starter files of a local cluster.

use std::path::{Path, PathBuf};

use muster_model::{ClusterName, Slots, UserName};

use crate::layout::configdir;

/// What differs between one local cluster and the next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The cluster's name.
    pub cluster: ClusterName,
    /// Who may control every job.
    pub administrator: UserName,
    /// The slots of each host. `None` is one for each CPU.
    pub slots: Option<Slots>,
}

/// The files in LSF's tree, each with its path from the directory of `lsf.conf`.
pub fn generate(settings: &Settings) -> Vec<(PathBuf, String)> {
    let Settings { cluster, administrator, slots } = settings;
    let slots = slots.map_or("!".into(), |slots| slots.to_string());
    let batch = configdir(Path::new("lsbatch"), cluster);
    let templates = [
        ("lsf.conf".into(), include_str!("../examples/lsf.conf")),
        ("lsf.shared".into(), include_str!("../examples/lsf.shared")),
        (format!("lsf.cluster.{cluster}").into(), include_str!("../examples/lsf.cluster")),
        (batch.join("lsb.params"), include_str!("../examples/lsb.params")),
        (batch.join("lsb.queues"), include_str!("../examples/lsb.queues")),
        (batch.join("lsb.hosts"), include_str!("../examples/lsb.hosts")),
    ];
    let fill = |template: &str| {
        template
            .replace("@CLUSTER@", cluster.as_str())
            .replace("@SLOTS@", &slots)
            .replace("@ADMINISTRATOR@", administrator.as_str())
    };
    templates.into_iter().map(|(path, template)| (path, fill(template))).collect()
}
