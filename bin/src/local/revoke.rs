//! `muster revoke`: shuts a host out of the cluster.

use std::env;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, bail};
use muster_conf::LsfConf;
use muster_messages::{RevokeRequest, reply, request};
use muster_model::HostName;

use super::home::{Home, variable};
use crate::commands::client::{Client, ClientError};

const RETRY: &str = "MUSTER_RETRY_SECONDS";

/// Unlike the other verbs it serves any cluster, local or not.
pub fn run(directory: Option<&Path>, host: &HostName) -> anyhow::Result<String> {
    let envdir = match variable("LSF_ENVDIR") {
        Some(envdir) if directory.is_none() => envdir,
        _ => Home::locate(directory)?.envdir(),
    };
    let conf = LsfConf::read(&envdir).with_context(|| envdir.display().to_string())?;
    match client(&conf)?.ask(request::Body::Revoke(RevokeRequest { host: host.to_string() }))? {
        reply::Body::Revoked(_) => Ok(format!("The host {host} is shut out.\n")),
        _ => bail!(ClientError::UnexpectedReply),
    }
}

/// It waits for a leader as long as LSF's commands do.
fn client(conf: &LsfConf) -> anyhow::Result<Client> {
    let setting = env::var(RETRY).ok().or_else(|| conf.get(RETRY).map(ToString::to_string));
    let Some(text) = setting.filter(|text| !text.is_empty()) else { return Ok(Client::new(conf)) };
    let seconds: u64 = text.parse().with_context(|| format!("{RETRY}={text}"))?;
    Ok(Client::new(conf).with_deadline(Duration::from_secs(seconds.max(1))))
}
