//! A program that uses the API: the same socket and messages as the commands.

use std::collections::BTreeSet;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use clap::Args;
use muster_messages::{
    Finished, FollowRequest, JobQuery, JobReference, JobState, Reply, Submission, reply, request,
};
use muster_transport::local;

use crate::jobs;

/// Each round trip finds the cluster at rest.
const REST: Duration = Duration::from_millis(100);

#[derive(Args)]
pub struct Submissions {
    socket: PathBuf,
    #[arg(long)]
    jobs: u64,
    /// How many submit at once. Each waits for one answer before it asks again
    #[arg(long)]
    clients: usize,
    /// Hold the jobs. Otherwise the time runs until all are DONE
    #[arg(long)]
    hold: bool,
}

#[derive(Args)]
pub struct RoundTrips {
    socket: PathBuf,
    #[arg(long)]
    count: usize,
}

impl Submissions {
    pub fn run(&self) -> Result<()> {
        let (taken, began) = (AtomicU64::new(0), Instant::now());
        let client = || {
            let mut own = Vec::new();
            while taken.fetch_add(1, Ordering::Relaxed) < self.jobs {
                own.push(submit(&self.socket, Submission { hold: self.hold, ..jobs::no_op() })?);
            }
            if self.hold { Ok(()) } else { await_all(&self.socket, &own) }
        };
        thread::scope(|scope| {
            let clients: Vec<_> = (0..self.clients).map(|_| scope.spawn(client)).collect();
            clients.into_iter().try_for_each(|it| it.join().expect("a client does not panic"))
        })?;
        println!("{}", began.elapsed().as_secs_f64());
        Ok(())
    }
}

impl RoundTrips {
    pub fn run(&self) -> Result<()> {
        for _ in 0..self.count {
            thread::sleep(REST);
            let began = Instant::now();
            await_success(&self.socket, submit(&self.socket, jobs::no_op())?)?;
            println!("{}", began.elapsed().as_secs_f64());
        }
        Ok(())
    }
}

fn submit(socket: &Path, submission: Submission) -> Result<u64> {
    match ask(socket, request::Body::Submit(submission))? {
        Some(reply::Body::Submitted(submitted)) => Ok(submitted.job),
        other => bail!("a submission was answered with {other:?}"),
    }
}

fn await_success(socket: &Path, job: u64) -> Result<()> {
    match ask(socket, request::Body::Follow(FollowRequest { job, until_dispatch: false }))? {
        Some(reply::Body::Finished(Finished { failure: None, .. })) => Ok(()),
        other => bail!("job {job} has ended with {other:?}"),
    }
}

/// It asks about them all only once the last has ended, as the race does with HyperQueue.
fn await_all(socket: &Path, jobs: &[u64]) -> Result<()> {
    jobs.last().map_or(Ok(()), |last| await_success(socket, *last))?;
    let named = jobs.iter().map(|&job| JobReference { job, indices: String::new() });
    let query = JobQuery { jobs: named.collect(), omits_reasons: true, ..JobQuery::default() };
    let mut open = BTreeSet::from_iter(jobs.iter().copied());
    for body in ask_all(socket, request::Body::Jobs(query))? {
        let reply::Body::Jobs(page) = body else { bail!("a listing was answered with {body:?}") };
        for done in page.jobs.iter().filter(|it| it.elements[0].state() == JobState::Done) {
            open.remove(&done.job);
        }
    }
    open.into_iter().try_for_each(|job| await_success(socket, job))
}

/// The last reply.
fn ask(socket: &Path, body: request::Body) -> Result<Option<reply::Body>> {
    Ok(ask_all(socket, body)?.pop())
}

fn ask_all(socket: &Path, body: request::Body) -> Result<Vec<reply::Body>> {
    let (mut connection, mut bodies) = (BufReader::new(local::connect(socket)?), Vec::new());
    local::write(connection.get_mut(), &jobs::request(body)?)?;
    loop {
        let Reply { more, body } = local::read(&mut connection)?;
        bodies.extend(body);
        if !more {
            return Ok(bodies);
        }
    }
}
