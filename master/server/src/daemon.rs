//! Starts the master's parts, and stops them in order.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use muster_conf::LsfConf;
use muster_leader::{Master, MasterName};
use muster_replication::{Driver, Membership, ReplicaId, RocksDisk};
use muster_transport::{Authority, Credentials};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::net::TcpListener;
use tokio::runtime::Handle;
use tokio::signal::unix::{SignalKind, signal};

use crate::calls::Calls;
use crate::core_thread::{self, Core};
use crate::dials::{Dialler, Dials};
use crate::mailbox::{Mailbox, mailbox};
use crate::peers::Peers;
use crate::replica_thread::{self, Outlets};
use crate::reserve::{self, Reserve};
use crate::runtimes::Runtimes;
use crate::services::{
    self, ClusterService, EntranceService, ReplicaService, Services, StewardService,
};
use crate::threads::Threads;
use crate::vitals::Vitals;
use crate::{backup, bridge, failures, metrics, store};

const REISSUE_INTERVAL: Duration = Duration::from_hours(24);

/// How to run a master.
pub struct Options {
    /// The directory that [`initialise`](crate::initialise) made.
    pub directory: PathBuf,
    /// The directory of the cluster's certificate authority.
    pub authority: PathBuf,
    /// The directory of `lsf.conf`.
    pub envdir: PathBuf,
    /// Masters' addresses. They count in place of those in the log, which has none of the founders'
    /// until the masters first change. This one listens on its own.
    pub masters: BTreeMap<ReplicaId, String>,
}

/// Serves until TERM or INT, or until the disk fails. A disk that is full is waited for.
pub fn run(options: &Options) -> Result<()> {
    if !options.directory.exists() {
        let gone = format!("the store is gone: no {}", options.directory.display());
        let error = anyhow::Error::from(muster_replication::Error::Empty).context(gone);
        return Err(failures::with_remedy(error));
    }
    let _lock = store::lock(&options.directory)?;
    raise_open_file_limit()?;
    let (mut reserve, mut pause) = (Reserve::of(&options.directory), Duration::ZERO);
    loop {
        match run_once(options, &mut reserve, pause) {
            Err(error) if failures::is_out_of_room(&error) => {
                tracing::error!("the disk is full, so this master waits for room: {error:#}");
                reserve.give_up();
                pause = reserve::BETWEEN_REVIEWS;
            }
            outcome => return outcome.map_err(failures::with_remedy),
        }
    }
}

/// RocksDB takes no write after one has failed, so all starts again from what is on disk.
fn run_once(options: &Options, reserve: &mut Reserve, pause: Duration) -> Result<()> {
    let runtimes = Runtimes::new()?;
    let mut threads = Threads::default();
    let served = runtimes.general.block_on(async {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let serving = async {
            tokio::time::sleep(pause).await;
            serve(options, reserve, &mut threads, runtimes.for_masters.handle()).await
        };
        tokio::select! {
            outcome = serving => outcome,
            _ = terminate.recv() => Ok(()),
            _ = interrupt.recv() => Ok(()),
        }
    });
    // RocksDB must be closed before the process exits, and tasks hold views of it.
    drop(runtimes);
    threads.stop().and(served)
}

async fn serve(
    options: &Options,
    reserve: &mut Reserve,
    threads: &mut Threads,
    for_masters: &Handle,
) -> Result<()> {
    reserve.review();
    let mut driver = open_store(options)?;
    driver.give_addresses(options.masters.clone());
    let (id, membership) = (driver.replica(), driver.membership());
    check_addresses(id, &membership)?;
    let authority = Arc::new(Authority::open(&options.authority)?);
    let name = master_name(id, &membership, &authority)?;
    let credentials = authority.master_credentials(&name.master)?;
    let master = Master::new(name.clone(), bridge::load_state(&driver.records()?)?);
    let listener = listen(id, &membership.addresses[&id]).await?;

    let vitals = Arc::new(Vitals::new(id, name.host.clone(), membership));
    let (core, replica) =
        start(options, threads, driver, master, &vitals, &credentials, for_masters)?;
    let envdir = options.envdir.clone();
    tokio::spawn(backup::keep_backing_up(
        envdir,
        replica.clone(),
        vitals.clone(),
        authority.clone(),
    ));
    let (directory, conf) = (options.directory.clone(), LsfConf::read(&options.envdir)?);
    let sources = metrics::Sources {
        directory,
        core: core.clone(),
        replica: replica.clone(),
        vitals: vitals.clone(),
        journal_bytes: Arc::default(),
    };
    tokio::spawn(sources.serve(conf, name.master.clone()));
    let services = services(options, &core, &replica, &vitals, &authority);
    tokio::select! {
        outcome = services::serve(listener, credentials.clone(), services, for_masters) => outcome,
        outcome = keep_reissuing(&authority, &name.master, &credentials) => outcome,
        () = reserve.watch(&vitals, &core, &replica) => Ok(()),
        () = threads.any_ended() => Ok(()),
    }
}

fn services(
    options: &Options,
    core: &Mailbox<core_thread::Letter>,
    replica: &Mailbox<replica_thread::Letter>,
    vitals: &Arc<Vitals>,
    authority: &Arc<Authority>,
) -> Services {
    let (replica, vitals, authority) =
        (|| replica.clone(), || vitals.clone(), || authority.clone());
    Services {
        cluster: ClusterService {
            calls: Calls::new(core.clone()),
            replica: replica(),
            authority: authority(),
            vitals: vitals(),
            turns: Default::default(),
            crowd: Default::default(),
        },
        replica: ReplicaService { replica: replica(), vitals: vitals() },
        steward: StewardService { replica: replica(), vitals: vitals(), authority: authority() },
        entrance: EntranceService {
            envdir: options.envdir.clone(),
            vitals: vitals(),
            authority: authority(),
        },
    }
}

/// Starts both threads, and returns their mailboxes.
fn start(
    options: &Options,
    threads: &mut Threads,
    driver: Driver,
    master: Master,
    vitals: &Arc<Vitals>,
    credentials: &Credentials,
    for_masters: &Handle,
) -> Result<(Mailbox<core_thread::Letter>, Mailbox<replica_thread::Letter>)> {
    let ((core, core_inbox), (replica, replica_inbox)) = (mailbox(), mailbox());
    let (id, membership) = (driver.replica(), driver.membership());
    let peers =
        Peers::connect(id, &membership, credentials.clone(), replica.clone(), for_masters.clone());
    let outlets = Outlets { peers, core: core.clone(), vitals: vitals.clone() };
    let stop = replica.clone();
    threads.spawn(
        "replica",
        move || replica_thread::run(driver, &replica_inbox, outlets),
        move || stop.post(replica_thread::Letter::Stop),
    )?;

    let owner = Core {
        master,
        envdir: options.envdir.clone(),
        own: core.clone(),
        replica: replica.clone(),
        calls: HashMap::new(),
        collectors: Default::default(),
        provisioner: Default::default(),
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
    Ok((core, replica))
}

fn open_store(options: &Options) -> Result<Driver> {
    let conf = LsfConf::read(&options.envdir)
        .with_context(|| format!("cannot read {}", options.envdir.display()))?;
    let settings = replica_thread::settings(conf.log_entries());
    RocksDisk::open(&store::database(&options.directory))
        .and_then(|disk| Driver::open(Box::new(disk), settings))
        .with_context(|| format!("cannot open {}", options.directory.display()))
}

fn check_addresses(own: ReplicaId, membership: &Membership) -> Result<()> {
    ensure!(membership.has(own), "master {} has been removed from the cluster", own.0);
    ensure!(membership.addresses.contains_key(&own), "no --master gives this master's address");
    // One that was removed while this one was down has none. The leader will say so.
    for replica in membership.replicas().filter(|it| !membership.addresses.contains_key(it)) {
        tracing::warn!("no --master gives the address of master {}", replica.0);
    }
    Ok(())
}

fn master_name(
    id: ReplicaId,
    membership: &Membership,
    authority: &Authority,
) -> Result<MasterName> {
    let host = nix::unistd::gethostname()?.to_string_lossy().parse()?;
    let (authority, addresses) =
        (authority.fingerprint()?, membership.addresses.values().cloned().collect());
    Ok(MasterName { master: format!("master{}", id.0), host, authority, addresses })
}

async fn listen(id: ReplicaId, address: &str) -> Result<TcpListener> {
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
