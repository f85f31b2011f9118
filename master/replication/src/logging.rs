//! Passes raft-rs's log on to `tracing`.

use slog::{Drain, Level, Logger, Never, OwnedKVList, Record};

/// Only the text is kept. The usual bridge adds the path of the source on the build machine to
/// every line.
struct ToTracing;

pub(crate) fn logger() -> Logger {
    Logger::root(ToTracing, slog::o!())
}

impl Drain for ToTracing {
    type Ok = ();
    type Err = Never;

    fn log(&self, record: &Record, _: &OwnedKVList) -> Result<(), Never> {
        match record.level() {
            Level::Critical | Level::Error => tracing::error!(target: "raft", "{}", record.msg()),
            Level::Warning => tracing::warn!(target: "raft", "{}", record.msg()),
            Level::Info => tracing::info!(target: "raft", "{}", record.msg()),
            Level::Debug | Level::Trace => {}
        }
        Ok(())
    }
}
