//! Submits the mixed load from one host, which vouches for all its users.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use fastrand::Rng;
use muster_messages::{RelayedRequest, reply, request};
use muster_transport::LeaderClient;
use tokio::task::JoinSet;

use crate::jobs;

const SUBMISSIONS_AT_ONCE: usize = 256;

#[derive(Args)]
pub struct Options {
    /// The credentials of a host that has joined
    credentials: PathBuf,
    #[arg(long)]
    jobs: u64,
    #[arg(long)]
    seed: u64,
}

pub async fn run(options: Options) -> Result<()> {
    let client = LeaderClient::open(&[], &options.credentials)?;
    let (mut random, mut under_way) = (Rng::with_seed(options.seed), JoinSet::new());
    for _ in 0..options.jobs {
        if under_way.len() == SUBMISSIONS_AT_ONCE {
            under_way.join_next().await.transpose()?.transpose()?;
        }
        let (user, submission) = jobs::mixed(&mut random);
        let request = Some(jobs::request(request::Body::Submit(submission))?);
        under_way.spawn(submit(client.clone(), RelayedRequest { user, request }));
    }
    under_way.join_all().await.into_iter().collect()
}

async fn submit(client: LeaderClient, request: RelayedRequest) -> Result<()> {
    loop {
        match client.relay(request.clone()).await?.next().await.and_then(|reply| reply.body) {
            Some(reply::Body::Submitted(_)) => return Ok(()),
            Some(other) => bail!("a submission was answered with {other:?}"),
            None => {}
        }
    }
}
