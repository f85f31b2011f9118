//! Gives a machine that holds a token the files that it needs in order to join.

use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use muster_messages::{Welcome, WelcomeFile, WelcomeQuery};
use muster_transport::services::entrance_server::Entrance;
use muster_transport::{Authority, Role};
use tonic::{Request, Response, Status};

use super::identity;
use crate::vitals::Vitals;

const LSF_CONF: &str = "lsf.conf";

pub(crate) struct EntranceService {
    pub(crate) envdir: PathBuf,
    pub(crate) vitals: Arc<Vitals>,
    pub(crate) authority: Arc<Authority>,
}

#[tonic::async_trait]
impl Entrance for EntranceService {
    async fn greet(&self, request: Request<WelcomeQuery>) -> Result<Response<Welcome>, Status> {
        let is_master = identity(&request, &[Role::Joiner, Role::Master])?.role == Role::Master;
        let envdir = self.envdir.clone();
        let read = tokio::task::spawn_blocking(move || files(&envdir, is_master)).await;
        let read = read.map_err(anyhow::Error::from).flatten();
        let mut welcome = read.map_err(|error| Status::unavailable(format!("{error:#}")))?;
        welcome.addresses = self.vitals.addresses();
        if is_master {
            let keys = self.authority.keys();
            (welcome.authority_key, welcome.authority_certificate) = (keys.key, keys.certificate);
        }
        Ok(Response::new(welcome))
    }
}

fn files(envdir: &Path, is_master: bool) -> anyhow::Result<Welcome> {
    let cluster =
        muster_conf::cluster_name(envdir).context("the master's files name no cluster")?;
    let bytes = |path: PathBuf| path.into_os_string().into_vec();
    let files = if is_master {
        let gathered = muster_conf::gather(envdir, &cluster)?.into_iter();
        gathered.map(|(place, file)| WelcomeFile { place: bytes(place), text: file.text }).collect()
    } else {
        let text = std::fs::read(envdir.join(LSF_CONF)).context("the master's lsf.conf")?;
        vec![WelcomeFile { place: LSF_CONF.into(), text }]
    };
    let (cluster, envdir) = (cluster.to_string(), bytes(envdir.into()));
    Ok(Welcome { cluster, envdir, files, ..Welcome::default() })
}
