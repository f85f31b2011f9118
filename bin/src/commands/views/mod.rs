//! The commands that show queues, hosts and policies, and change nothing.

pub mod why;

mod bhosts;
mod bqueues;

use muster_messages::{ViewReply, reply, view_reply, view_request};

use super::Command;
use super::client::{Client, ClientError};

pub(super) const COMMANDS: &[Command] = &[bhosts::COMMAND, bqueues::COMMAND];

fn ask(client: &Client, query: view_request::Body) -> Result<view_reply::Body, ClientError> {
    match client.ask(query.into())? {
        reply::Body::View(ViewReply { body: Some(body) }) => Ok(body),
        _ => Err(ClientError::UnexpectedReply),
    }
}
