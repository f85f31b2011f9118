//! What `lsf.conf` says of ELIMs.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use bstr::ByteSlice;
use muster_conf::LsfConf;

use crate::settings::Settings;

const DEFAULT_BLOCK_SECONDS: u32 = 4;

pub struct Rules {
    /// `LSF_SERVERDIR`.
    pub directory: PathBuf,
    /// `LSF_ELIM_BLOCKTIME`: how long half a record may stall.
    pub block_time: Duration,
    /// `LSF_ELIM_RESTARTS`, for each program and sampling.
    pub most_restarts: Option<u32>,
    pub settings: Settings,
}

impl Rules {
    /// `None` if there is no directory to look in.
    pub fn read(conf: &LsfConf, settings: Settings) -> Option<Self> {
        let directory = PathBuf::from(OsStr::from_bytes(conf.get("LSF_SERVERDIR")?));
        if directory.is_relative() {
            tracing::warn!(?directory, "LSF_SERVERDIR is not an absolute path, so no ELIM runs");
            return None;
        }
        let block_seconds = number(conf, "LSF_ELIM_BLOCKTIME").unwrap_or(DEFAULT_BLOCK_SECONDS);
        let block_time = Duration::from_secs(block_seconds.into());
        let most_restarts = number(conf, "LSF_ELIM_RESTARTS");
        Some(Self { directory, block_time, most_restarts, settings })
    }
}

fn number(conf: &LsfConf, key: &str) -> Option<u32> {
    let text = conf.get(key)?.to_str_lossy();
    let complain = |error: &_| tracing::warn!(%error, "{key}={text} is skipped: it needs a count");
    text.trim().parse().inspect_err(complain).ok()
}
