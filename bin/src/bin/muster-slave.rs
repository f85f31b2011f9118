//! The daemon that runs on every host.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};
use muster_model::HostName;

/// Runs this host's jobs for a Muster cluster, and relays its users' commands.
///
/// It stays in the foreground. TERM or INT stops it, and leaves its jobs running.
#[derive(Parser)]
#[command(
    name = "muster-slave",
    version,
    args_conflicts_with_subcommands = true,
    arg_required_else_help = true
)]
struct Arguments {
    #[command(subcommand)]
    verb: Option<Verb>,
    #[command(flatten)]
    daemon: Option<Daemon>,
}

#[derive(Args)]
struct Daemon {
    /// The name under which this host joins the cluster
    #[arg(long, value_name = "HOST")]
    name: HostName,
    /// The directory for the slave's lock, credentials and spool
    #[arg(long)]
    dir: PathBuf,
    /// The directory of lsf.conf
    #[arg(long, value_name = "LSF_ENVDIR")]
    envdir: PathBuf,
    /// A master's address; give it once for each master
    #[arg(long = "master", value_name = "ADDRESS", required = true)]
    masters: Vec<String>,
    /// Listen for commands here, and not where lsf.conf says
    #[arg(long, value_name = "PATH")]
    socket: Option<PathBuf>,
    /// Listen for other slaves here [default: any free port; on loopback if the masters are]
    #[arg(long, value_name = "IP:PORT")]
    listen: Option<SocketAddr>,
    /// The name or IP address that other slaves dial [default: the one that faces the masters]
    #[arg(long, value_name = "HOST", value_parser = dialled_host)]
    advertise: Option<String>,
}

#[derive(Subcommand)]
enum Verb {
    /// Kill every job of a slave that is down; it reports them when it next starts
    StopJobs {
        /// The slave's directory
        #[arg(long)]
        dir: PathBuf,
    },
    #[command(name = muster_slave::LAUNCHER_VERB, hide = true)]
    Launcher { spool: PathBuf },
    #[command(name = muster_slave::KEEPER_VERB, hide = true)]
    Keeper { program: PathBuf },
    #[command(name = muster_slave::PROBE_VERB, hide = true)]
    Probe { daemon: i32, path: PathBuf },
    #[command(name = muster_slave::PEEK_VERB, hide = true)]
    Peek { spool: PathBuf, start: u64 },
    #[command(name = muster_slave::PARCEL_VERB, hide = true)]
    Parcel,
}

fn dialled_host(text: &str) -> Result<String, &'static str> {
    let is_sound = text
        .parse::<IpAddr>()
        .map_or_else(|_| text.parse::<HostName>().is_ok(), |it| !it.is_unspecified());
    is_sound
        .then(|| text.into())
        .ok_or("not the name or IP address of a host; give a port to --listen")
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    // Reporting a failure to log would panic, and a full disk must not stop a supervisor.
    tracing_subscriber::fmt().with_writer(std::io::stderr).log_internal_errors(false).init();
    let outcome = match (arguments.verb, arguments.daemon) {
        (Some(Verb::StopJobs { dir }), _) => muster_slave::stop_jobs(&dir),
        (Some(Verb::Launcher { spool }), _) => muster_slave::run_launcher(&spool),
        (Some(Verb::Peek { spool, start }), _) => muster_slave::run_peek(&spool, start),
        (Some(Verb::Probe { daemon, path }), _) => return muster_slave::run_probe(daemon, &path),
        (Some(Verb::Parcel), _) => muster_slave::run_parcel(),
        (Some(Verb::Keeper { program }), _) => match muster_slave::run_keeper(&program) {
            Ok(code) => return code,
            Err(error) => Err(error),
        },
        (None, Some(Daemon { name, dir, envdir, masters, socket, listen, advertise })) => {
            muster_slave::run(&muster_slave::Options {
                name,
                directory: dir,
                envdir,
                masters,
                socket,
                listening: muster_slave::Listening { address: listen, advertised_host: advertise },
            })
        }
        (None, None) => Err(anyhow::anyhow!("see muster-slave --help")),
    };
    if let Err(error) = &outcome {
        tracing::error!("{error:#}");
    }
    ExitCode::from(u8::from(outcome.is_err()))
}
