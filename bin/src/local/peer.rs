//! `muster peer`: links this cluster with another, and ends the link.

use anyhow::{Context, bail};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use clap::Subcommand;
use muster_messages::peering_request::{Body, Part};
use muster_messages::{Invitation, Message, Parted, PeeringRequest, parted, reply, request};
use muster_model::ClusterName;

use crate::commands::client::{Client, ClientError};

/// It also keeps a token from beginning like an option.
const TOKEN_PREFIX: &str = "peer.";

#[derive(Subcommand)]
pub enum Verb {
    /// Print a secret token, with which one other cluster can join within a day
    Invite,
    /// Link this cluster, both ways, with the one that made the token
    Join {
        /// What "muster peer invite" printed there
        token: String,
    },
    /// End the link with a cluster; if jobs or tokens are out over it, only say which
    Remove {
        /// The peer's name
        cluster: ClusterName,
        /// End it all the same, for a cluster that is gone for good; some jobs may then run twice
        #[arg(long)]
        give_up: bool,
    },
}

pub fn run(client: &Client, verb: &Verb) -> anyhow::Result<String> {
    let ask = |body| client.ask(request::Body::Peering(PeeringRequest { body: Some(body) }));
    match verb {
        Verb::Invite => {
            let mut secret = vec![0; 32];
            getrandom::fill(&mut secret).map_err(std::io::Error::other)?;
            let reply::Body::Invitation(invitation) = ask(Body::Invite(secret))? else {
                bail!(ClientError::UnexpectedReply)
            };
            Ok(format!("{TOKEN_PREFIX}{}\n", BASE64.encode(invitation.encode_to_vec())))
        }
        Verb::Join { token } => {
            let invitation = decode(token).context("the token is damaged or incomplete")?;
            let name = invitation.cluster.clone();
            ask(Body::Join(invitation))?;
            Ok(format!("This cluster and {name} are peers.\n"))
        }
        Verb::Remove { cluster, give_up } => {
            match ask(Body::Part(Part { cluster: cluster.to_string(), gives_up: *give_up }))? {
                reply::Body::Parted(parted) if parted.is_done => {
                    Ok(format!("{cluster} is no longer a peer.\n{}", stakes(&parted)))
                }
                reply::Body::Parted(parted) => bail!(
                    "the link with {cluster} is in use, so nothing has changed. With --give-up:\n{}\
                 Unless {cluster} is gone for good, take it out of the files and wait.",
                    stakes(&parted)
                ),
                _ => bail!(ClientError::UnexpectedReply),
            }
        }
    }
}

/// A token that was mailed may have been broken into lines.
fn decode(token: &str) -> Option<Invitation> {
    let token: String = token.split_whitespace().collect();
    let invitation =
        Invitation::decode(&BASE64.decode(token.strip_prefix(TOKEN_PREFIX)?).ok()?[..]).ok()?;
    (!invitation.secret.is_empty()).then_some(invitation)
}

fn stakes(parted: &Parted) -> String {
    let jobs = |elements: &Option<parted::Elements>, fate| {
        let parted::Elements { count, names } = elements.clone().unwrap_or_default();
        let more = if count > names.len() as u64 { " ..." } else { "" };
        (count, format!("job(s) {fate}: {}{more}", names.join(" ")))
    };
    let lines = [
        jobs(&parted.repeated_jobs, "will wait here again, and MAY RUN TWICE if it still has them"),
        jobs(&parted.lost_jobs, "will end as EXIT, though they may still be running there"),
        (
            parted.guests,
            "of its job(s) are here: those that wait will end, and the others run on".into(),
        ),
        (
            parted.lent_tokens,
            "token(s) that it was lent will be promised here, though it may still use them".into(),
        ),
        (
            parted.borrowed_tokens,
            "token(s) are borrowed from it; this cluster will count such pools by itself".into(),
        ),
    ];
    lines
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, text)| format!("  {count} {text}\n"))
        .collect()
}
