//! The daemon that holds one replica of a cluster's state.

use std::collections::BTreeMap;
use std::io::{self, BufWriter};
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use muster_server::ReplicaId;

/// One master of a Muster cluster.
#[derive(Parser)]
#[command(name = "muster-master", version)]
enum Verb {
    /// Make the store of one master of a new cluster
    Init {
        /// The master's directory
        #[arg(long)]
        dir: PathBuf,
        /// This master's id, from 1
        #[arg(long, value_parser = replica_id)]
        id: ReplicaId,
        /// A master's id; give it once for each master, this one included
        #[arg(long = "voter", value_name = "ID", value_parser = replica_id, required = true)]
        voters: Vec<ReplicaId>,
    },
    /// Serve in the foreground, until TERM or INT
    Run {
        /// The master's directory
        #[arg(long)]
        dir: PathBuf,
        /// The directory of the cluster's certificate authority
        #[arg(long, value_name = "DIR")]
        authority: PathBuf,
        /// The directory of lsf.conf
        #[arg(long, value_name = "LSF_ENVDIR")]
        envdir: PathBuf,
        /// A master's id and address; give it once for each master, this one included
        #[arg(long = "master", value_name = "ID=ADDRESS", value_parser = master, required = true)]
        masters: Vec<(ReplicaId, String)>,
    },
    /// Print the journal as lines of JSON, oldest first
    Journal {
        /// The master's directory
        #[arg(long)]
        dir: PathBuf,
    },
}

fn replica_id(text: &str) -> Result<ReplicaId> {
    Ok(ReplicaId(text.parse::<NonZeroU64>()?.get()))
}

fn master(text: &str) -> Result<(ReplicaId, String)> {
    let (id, address) = text.split_once('=').context("it has no =")?;
    Ok((replica_id(id)?, address.into()))
}

fn by_id(masters: Vec<(ReplicaId, String)>) -> Result<BTreeMap<ReplicaId, String>> {
    let mut addresses = BTreeMap::new();
    for (id, address) in masters {
        ensure!(addresses.insert(id, address).is_none(), "--master names {} twice", id.0);
    }
    Ok(addresses)
}

fn main() -> ExitCode {
    let verb = Verb::parse();
    // Reporting a failure to log would panic.
    tracing_subscriber::fmt().with_writer(io::stderr).log_internal_errors(false).init();
    let outcome = match verb {
        Verb::Init { dir, id, voters } => muster_server::initialise(&dir, id, &voters),
        Verb::Run { dir: directory, authority, envdir, masters } => {
            by_id(masters).and_then(|masters| {
                muster_server::run(&muster_server::Options {
                    directory,
                    authority,
                    envdir,
                    masters,
                })
            })
        }
        Verb::Journal { dir } => muster_server::print_journal(&dir, BufWriter::new(io::stdout())),
    };
    if let Err(error) = &outcome {
        tracing::error!("{error:#}");
    }
    ExitCode::from(u8::from(outcome.is_err()))
}
