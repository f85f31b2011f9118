//! Reads the configuration for the leader.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;

use muster_leader::ConfigSource;
use muster_model::{Configuration, Timestamp};

type Outcome = Result<Arc<Configuration>, String>;

pub(crate) fn wall_time() -> Timestamp {
    Timestamp(jiff::Timestamp::now().as_millisecond())
}

/// Reads on a thread of its own, since the files are often on a shared file system that can hang.
pub(crate) fn read_aside(
    envdir: PathBuf,
    source: ConfigSource,
    deliver: impl Fn(Outcome) + Clone + Send + 'static,
) {
    let deliver_from_thread = deliver.clone();
    let reading = move || deliver_from_thread(read(&envdir, &source));
    if let Err(error) = thread::Builder::new().name("configuration".into()).spawn(reading) {
        deliver(Err(format!("Cannot start a thread to read the configuration: {error}")));
    }
}

fn read(envdir: &Path, source: &ConfigSource) -> Outcome {
    let loaded = match source {
        ConfigSource::Disk => muster_conf::load(envdir, wall_time()),
        ConfigSource::Logged(present) => muster_conf::reload(present, wall_time()),
    };
    let loaded = loaded.map_err(|problems| {
        tracing::error!("the configuration is not usable:\n{problems}");
        problems.to_string()
    })?;
    loaded.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    Ok(loaded.configuration.into())
}
