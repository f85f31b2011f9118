//! Starts the ELIMs for one sampling, and starts each again when it fails.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use muster_messages::Sampling;
use tokio::sync::{mpsc, oneshot};
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::{Instant, timeout};

use super::run::{ABORT_VALUE, End, Run};
use super::{News, Rules, programs};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
/// A program that has run for this long gets the first pause again.
const LONGEST_PAUSE: Duration = Duration::from_mins(1);
/// How long the programs of the sampling before may take to end.
const PATIENCE: Duration = Duration::from_secs(5);

/// It closes when the programs are no longer wanted.
type Daemon = mpsc::Sender<(PathBuf, News)>;

/// Returns when every program has ended for good.
pub(super) async fn run_all(
    rules: Arc<Rules>,
    sampling: Sampling,
    daemon: Daemon,
    before: Option<JoinHandle<()>>,
) {
    if let Some(before) = before {
        // Two copies of a program could trip over each other's files.
        let _ = timeout(PATIENCE, before).await;
    }
    let programs = tokio::select! {
        biased;
        () = daemon.closed() => return,
        programs = find_programs(&rules) => programs,
    };
    let runner = |program| Runner { program, rules: rules.clone(), daemon: daemon.clone() };
    let runs = programs.into_iter().map(|program| runner(program).keep_running(sampling.clone()));
    runs.collect::<JoinSet<_>>().join_all().await;
}

/// Keeps trying, since a shared file system may be mounted after the slave has started.
async fn find_programs(rules: &Rules) -> Vec<PathBuf> {
    let (mut pause, directory) = (FIRST_PAUSE, &rules.directory);
    loop {
        match look(directory.clone()).await {
            Ok(programs) => return programs,
            Err(error) if pause == FIRST_PAUSE => {
                tracing::warn!(?directory, "no ELIM runs until LSF_SERVERDIR is usable: {error}");
            }
            Err(_) => {}
        }
        tokio::time::sleep(pause).await;
        pause = longer(pause);
    }
}

async fn look(directory: PathBuf) -> anyhow::Result<Vec<PathBuf>> {
    let (sender, found) = oneshot::channel();
    // Not on the runtime's blocking pool, which the link needs to resolve the masters' names.
    thread::Builder::new().spawn(move || drop(sender.send(programs::find(&directory))))?;
    found.await?
}

fn longer(pause: Duration) -> Duration {
    LONGEST_PAUSE.min(2 * pause)
}

struct Runner {
    program: PathBuf,
    rules: Arc<Rules>,
    daemon: Daemon,
}

impl Runner {
    async fn keep_running(self, sampling: Sampling) {
        let (program, mut pause, mut restarts) = (&self.program, FIRST_PAUSE, 0_u32);
        loop {
            let began = Instant::now();
            let problem = match self.run_once(&sampling).await {
                Ok(End::Dismissed) => return,
                Ok(End::Aborted) => {
                    tracing::info!(?program, "an ELIM exited with {ABORT_VALUE}, and stays down");
                    break;
                }
                Ok(End::Failed(problem)) => problem,
                Err(error) => format!("cannot be kept: {error}"),
            };
            if self.rules.most_restarts.is_some_and(|most| restarts >= most) {
                tracing::warn!(?program, "an ELIM {problem}; it is past LSF_ELIM_RESTARTS");
                break;
            }
            if began.elapsed() >= LONGEST_PAUSE {
                pause = FIRST_PAUSE;
            }
            tracing::warn!(?program, "an ELIM {problem}; it restarts in {pause:?}");
            if timeout(pause, self.daemon.closed()).await.is_ok() {
                return;
            }
            (pause, restarts) = (longer(pause), restarts.saturating_add(1));
        }
        self.tell(News::GoneForGood).await;
    }

    async fn run_once(&self, sampling: &Sampling) -> std::io::Result<End> {
        let mut run = Run::start(&self.program, &self.rules, sampling)?;
        loop {
            tokio::select! {
                () = self.daemon.closed() => break,
                values = run.next_values() => match values {
                    Some(values) => self.tell(News::Values(values)).await,
                    None => break,
                },
            }
        }
        // First, since a process that hangs in the kernel can put off its end for ever.
        self.tell(News::Down).await;
        run.end().await
    }

    async fn tell(&self, news: News) {
        // This fails only when the programs are no longer wanted.
        let _ = self.daemon.send((self.program.clone(), news)).await;
    }
}
