//! Many simulated hosts in one process, and the pace at which their jobs end.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use std::{io, process, thread};

use anyhow::Result;
use clap::Args;
use muster_model::HostName;
use muster_transport::{Authority, LeaderClient};
use tokio::sync::{Notify, Semaphore};
use tokio::task::JoinSet;

use crate::host::Host;

const JOINS_AT_ONCE: usize = 32;
const TOKEN_LIFETIME: Duration = Duration::from_hours(1);
const STEPS_A_SECOND: u32 = 100;

#[derive(Args)]
pub struct Options {
    /// The cluster's authority, which makes their join tokens
    authority: PathBuf,
    /// Where they keep their credentials
    directory: PathBuf,
    #[arg(long = "master", required = true)]
    masters: Vec<String>,
    /// The number in the name of the first
    #[arg(long)]
    first: u64,
    #[arg(long)]
    count: u64,
}

pub async fn run(options: Options) -> Result<()> {
    let (authority, options) = (Authority::open(&options.authority)?, Arc::new(options));
    let (joins, mut hosts, mut bells) =
        (Arc::new(Semaphore::new(JOINS_AT_ONCE)), JoinSet::new(), vec![]);
    for number in options.first..options.first + options.count {
        let name: HostName = format!("node{number}").parse()?;
        let (token, bell) = (authority.join_token(&name, TOKEN_LIFETIME)?, Arc::new(Notify::new()));
        let (turn, options) = (joins.clone().acquire_owned().await?, options.clone());
        bells.push(bell.clone());
        hosts.spawn(async move {
            let directory = options.directory.join(name.as_str());
            muster_transport::join(&options.masters, &token, &name, &directory).await?;
            drop(turn);
            Host::new(number).attend(LeaderClient::open(&options.masters, &directory)?, &bell).await
        });
    }
    tokio::select! {
        Some(failure) = hosts.join_next() => failure?,
        () = end_jobs(&bells, read_pace()) => Ok(()),
    }
}

/// Jobs a second, as the latest line of standard input has it.
fn read_pace() -> Arc<AtomicU32> {
    let pace = Arc::new(AtomicU32::new(0));
    let shared = pace.clone();
    thread::spawn(move || {
        for line in io::stdin().lines().map_while(Result::ok) {
            shared.store(line.parse().expect("a number of jobs"), Ordering::Relaxed);
        }
        process::exit(0)
    });
    pace
}

async fn end_jobs(bells: &[Arc<Notify>], pace: Arc<AtomicU32>) {
    let mut steps = tokio::time::interval(Duration::from_secs(1) / STEPS_A_SECOND);
    let (mut random, mut owed) = (fastrand::Rng::with_seed(0), 0);
    loop {
        steps.tick().await;
        owed += pace.load(Ordering::Relaxed);
        (0..owed / STEPS_A_SECOND).for_each(|_| bells[random.usize(..bells.len())].notify_one());
        owed %= STEPS_A_SECOND;
    }
}
