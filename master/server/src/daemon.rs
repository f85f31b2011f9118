//! Starts the master's parts, and stops them in order.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use muster_conf::LsfConf;
use muster_leader::{Master, MasterName};
use muster_replication::{Driver, ReplicaId, RocksDisk};
use muster_transport::{Authority, Credentials};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};

use crate::calls::Calls;
use crate::core_thread::{self, Core};
use crate::dials::{Dialler, Dials};
use crate::mailbox::mailbox;
use crate::peers::Peers;
use crate::replica_thread::{self, Outlets};
use crate::services::{self, ClusterService, ReplicaService};
use crate::threads::Threads;
use crate::{bridge, store};

const REISSUE_INTERVAL: Duration = Duration::from_hours(24);

/// How to run a master.
pub struct Options {
    /// The directory that [`initialise`](crate::initialise) made.
    pub directory: PathBuf,
    /// The directory of the cluster's certificate authority.
    pub authority: PathBuf,
    /// The directory of `lsf.conf`.
    pub envdir: PathBuf,
    /// The address of every master. This one listens on its own.
    pub masters: BTreeMap<ReplicaId, String>,
}

/// Serves until TERM or INT, or until the disk fails.
pub fn run(options: &Options) -> Result<()> {
    ensure!(options.directory.exists(), "the store is gone: no {}", options.directory.display());
    let _lock = store::lock(&options.directory)?;
    raise_open_file_limit()?;
    let runtime = Runtime::new()?;
    let mut threads = Threads::default();
    let served = runtime.block_on(serve(options, &mut threads));
    // RocksDB must be closed before the process exits, and tasks hold views of it.
    drop(runtime);
    threads.stop().and(served)
}

async fn serve(options: &Options, threads: &mut Threads) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let driver = open_store(options)?;
    check_addresses(options, &driver)?;
    let id = driver.replica();
    let authority = Arc::new(Authority::open(&options.authority)?);
    let name = master_name(id, options, &authority)?;
    let credentials = authority.master_credentials(&name.master)?;
    let master = Master::new(name.clone(), bridge::load_state(&driver.records()?)?);
    let listener = listen(options, id).await?;

    let (cluster, replica) = start(options, threads, driver, master, &authority, &credentials)?;
    tokio::select! {
        outcome = services::serve(listener, credentials.clone(), cluster, replica) => outcome,
        outcome = keep_reissuing(&authority, &name.master, &credentials) => outcome,
        () = threads.any_ended() => Ok(()),
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    }
}

/// Starts both threads, and returns the services that feed them.
fn start(
    options: &Options,
    threads: &mut Threads,
    driver: Driver,
    master: Master,
    authority: &Arc<Authority>,
    credentials: &Credentials,
) -> Result<(ClusterService, ReplicaService)> {
    let ((core, core_inbox), (replica, replica_inbox)) = (mailbox(), mailbox());
    let leads = Arc::<AtomicBool>::default();

    let others = options.masters.iter().filter(|(id, _)| **id != driver.replica());
    let peers = Peers::connect(others, credentials, replica.clone());
    let outlets = Outlets { peers, core: core.clone(), leads: leads.clone() };
    let stop = replica.clone();
    threads.spawn(
        "replica",
        move || replica_thread::run(driver, &replica_inbox, &outlets),
        move || stop.post(replica_thread::Letter::Stop),
    )?;

    let owner = Core {
        master,
        envdir: options.envdir.clone(),
        own: core.clone(),
        replica: replica.clone(),
        calls: HashMap::new(),
        collectors: Default::default(),
        dials: Dials::new(Dialler {
            credentials: credentials.clone(),
            core: core.clone(),
            replica: replica.clone(),
        }),
        began: Instant::now(),
    };
    let stop = core.clone();
    threads.spawn(
        "core",
        move || owner.run(&core_inbox),
        move || stop.post(core_thread::Letter::Stop),
    )?;

    let (calls, authority) = (Calls::new(core), authority.clone());
    let cluster = ClusterService { calls, replica: replica.clone(), authority };
    Ok((cluster, ReplicaService { replica, leads }))
}

fn open_store(options: &Options) -> Result<Driver> {
    let conf = LsfConf::read(&options.envdir)
        .with_context(|| format!("cannot read {}", options.envdir.display()))?;
    let settings = replica_thread::settings(conf.log_entries());
    RocksDisk::open(&store::database(&options.directory))
        .and_then(|disk| Driver::open(Box::new(disk), settings))
        .with_context(|| format!("cannot open {}", options.directory.display()))
}

fn check_addresses(options: &Options, driver: &Driver) -> Result<()> {
    for ReplicaId(id) in driver.voters() {
        let has_address = options.masters.contains_key(&ReplicaId(id));
        ensure!(has_address, "no --master gives the address of master {id}");
    }
    for id in options.masters.keys() {
        ensure!(driver.voters().any(|voter| voter == *id), "the cluster has no master {}", id.0);
    }
    Ok(())
}

fn master_name(id: ReplicaId, options: &Options, authority: &Authority) -> Result<MasterName> {
    let host = nix::unistd::gethostname()?.to_string_lossy().parse()?;
    let (authority, addresses) =
        (authority.fingerprint()?, options.masters.values().cloned().collect());
    Ok(MasterName { master: format!("master{}", id.0), host, authority, addresses })
}

async fn listen(options: &Options, id: ReplicaId) -> Result<TcpListener> {
    let address = &options.masters[&id];
    let listener = TcpListener::bind(address).await;
    let listener = listener.with_context(|| format!("cannot listen on {address}"))?;
    tracing::info!(address, "master {} is listening", id.0);
    Ok(listener)
}

async fn keep_reissuing(authority: &Authority, name: &str, current: &Credentials) -> Result<()> {
    loop {
        tokio::time::sleep(REISSUE_INTERVAL).await;
        current.replace(&authority.master_credentials(name)?);
    }
}

/// Each host holds a connection, and the usual soft limit is 1,024.
fn raise_open_file_limit() -> Result<()> {
    let (_, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, hard, hard).context("cannot raise the limit of open files")
}
