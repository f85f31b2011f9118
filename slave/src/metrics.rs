//! What a slave says of itself to Prometheus.

use std::path::Path;

use muster_conf::LsfConf;
use muster_messages::AttemptResult;
use muster_messages::attempt_result::Ending;
use muster_model::{HostName, Timestamp};
use muster_monitor::{Endpoint, Sheet};
use tokio::sync::{mpsc, oneshot};

use crate::attempts::Attempts;
use crate::health::Health;

/// Whoever waits for a sheet. The daemon's own loop fills it, which shows that it still turns.
pub type Askers = mpsc::Receiver<oneshot::Sender<Sheet>>;

/// What has happened since the daemon started.
#[derive(Default)]
pub struct Counts {
    pub starts: u64,
    pub connections: u64,
    launch_failures: u64,
}

/// All that a sheet is made from.
pub struct Figures<'a> {
    pub attempts: &'a Attempts,
    pub health: &'a Health,
    pub counts: &'a Counts,
    pub is_connected: bool,
    pub certificate_end: Option<Timestamp>,
}

/// Opens the endpoint, if `conf` asks for one.
pub async fn serve(conf: &LsfConf, directory: &Path, host: &HostName) -> Askers {
    let (daemon, askers) = mpsc::channel(1);
    if let Some(endpoint) = Endpoint::open(conf.slave_metrics(), directory, host.as_str()).await {
        tokio::spawn(endpoint.serve(move || ask(daemon.clone())));
    }
    askers
}

async fn ask(daemon: mpsc::Sender<oneshot::Sender<Sheet>>) -> Option<Sheet> {
    let (asker, sheet) = oneshot::channel();
    daemon.send(asker).await.ok()?;
    sheet.await.ok()
}

impl Counts {
    pub fn add_results(&mut self, results: &[AttemptResult]) {
        let has_failed = |it: &&AttemptResult| matches!(it.ending, Some(Ending::LaunchFailure(_)));
        self.launch_failures += results.iter().filter(has_failed).count() as u64;
    }
}

impl Figures<'_> {
    pub fn sheet(&self) -> Sheet {
        let mut sheet = Sheet::new("slave", self.attempts.spool_root());
        self.add_health(&mut sheet);
        let running = self.attempts.running() as f64;
        sheet.gauge("muster_slave_attempts", "Attempts that have no result yet").set(running);
        let Counts { starts, connections, launch_failures } = *self.counts;
        for (name, help, count) in [
            ("muster_slave_starts_total", "Starts that it was sent", starts),
            ("muster_slave_launch_failures_total", "Starts that it could not run", launch_failures),
            ("muster_slave_connections_total", "Streams opened to a leader", connections),
        ] {
            sheet.counter(name, help).set(count as f64);
        }
        sheet
    }

    fn add_health(&self, sheet: &mut Sheet) {
        let troubles = self.health.troubles();
        troubles.iter().for_each(|trouble| sheet.complain(trouble));
        if !self.is_connected {
            sheet.complain("it has no connection to a leader");
        }
        sheet.gauge("muster_slave_connected", "Whether it has a leader").set(self.is_connected);
        sheet
            .gauge("muster_slave_closed", "Whether it has closed itself")
            .set(!troubles.is_empty());
        let mut mounts = sheet.gauge("muster_slave_mount_up", "Whether a required mount answers");
        for mount in self.health.mounts() {
            mounts.with(&[("path", &mount.path.to_string_lossy())], mount.trouble().is_none());
        }
        let mut end =
            sheet.gauge("muster_certificate_end_seconds", "When its certificate runs out");
        self.certificate_end.iter().for_each(|it| end.set((it.0 / 1000) as f64));
    }
}
