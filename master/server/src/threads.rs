//! Threads that live as long as the daemon, and take it with them when they end.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use anyhow::{Result, anyhow};
use tokio::sync::Notify;

type Stop = Box<dyn FnOnce()>;

#[derive(Default)]
pub(crate) struct Threads {
    running: Vec<(JoinHandle<Result<()>>, Stop)>,
    ended: Arc<Notify>,
}

/// Dropped on a panic too.
struct Farewell(Arc<Notify>);

impl Threads {
    /// `stop` must make `work` return.
    pub(crate) fn spawn(
        &mut self,
        name: &str,
        work: impl FnOnce() -> Result<()> + Send + 'static,
        stop: impl FnOnce() + 'static,
    ) -> Result<()> {
        let farewell = Farewell(self.ended.clone());
        let handle = thread::Builder::new().name(name.into()).spawn(move || {
            let _farewell = farewell;
            work()
        })?;
        self.running.push((handle, Box::new(stop)));
        Ok(())
    }

    pub(crate) async fn any_ended(&self) {
        self.ended.notified().await;
    }

    /// Stops them all, and returns the first failure.
    pub(crate) fn stop(self) -> Result<()> {
        let mut outcome = Ok(());
        for (handle, stop) in self.running {
            stop();
            let ended = handle.join().unwrap_or_else(|_| Err(anyhow!("a thread panicked")));
            outcome = outcome.and(ended);
        }
        outcome
    }
}

impl Drop for Farewell {
    fn drop(&mut self) {
        self.0.notify_one();
    }
}
