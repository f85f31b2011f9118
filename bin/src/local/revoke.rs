//! `muster revoke`: shuts a host out of the cluster.

use anyhow::bail;
use muster_messages::{RevokeRequest, reply, request};
use muster_model::HostName;

use crate::commands::client::{Client, ClientError};

pub fn run(client: &Client, host: &HostName) -> anyhow::Result<String> {
    match client.ask(request::Body::Revoke(RevokeRequest { host: host.to_string() }))? {
        reply::Body::Revoked(_) => Ok(format!("The host {host} is shut out.\n")),
        _ => bail!(ClientError::UnexpectedReply),
    }
}
