//! What a local cluster consists of. It is stored as `cluster.json`.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::ops::Range;
use std::{fs, io, iter};

use anyhow::{Context, ensure};
use muster_model::{ClusterName, HostName, Slots};
use serde::{Deserialize, Serialize};

use super::home::{Home, replace_file};
use super::up::Options;

const DEFAULT_NAME: &str = "muster";

/// Below the ports that the kernel lends to outgoing connections, so none of those takes the port
/// of a master that is down.
const PORTS: Range<u16> = 20_000..32_000;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Layout {
    pub name: ClusterName,
    /// Where the masters listen.
    #[serde(default = "loopback")]
    pub address: IpAddr,
    /// One for each master, in the order of their ids.
    pub ports: Vec<u16>,
    /// This machine's own name first.
    pub hosts: Vec<HostName>,
    /// The latest `--slots`.
    pub slots: Option<Slots>,
    /// Whether the keys and the masters' stores have been made. They are never made again: a master
    /// that has forgotten its votes must not come back under its id.
    pub founded: bool,
    /// What the slaves read in `lsf.conf` when `up` last started them, if all read the same.
    pub slave_settings: Option<SlaveSettings>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct SlaveSettings {
    pub allow_root: bool,
    pub min_job_uid: u32,
}

impl Layout {
    /// The layout of the cluster in `home`, if there is one.
    pub fn find(home: &Home) -> anyhow::Result<Option<Self>> {
        let path = home.layout_file();
        let read = || match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            text => {
                let layout: Self = serde_json::from_slice(&text?)?;
                ensure!(!layout.ports.is_empty(), "it names no master");
                ensure!(!layout.hosts.is_empty(), "it names no host");
                Ok(Some(layout))
            }
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn read(home: &Home) -> anyhow::Result<Self> {
        let absent = || format!("there is no cluster in {}; muster up makes one", home.text());
        Self::find(home)?.with_context(absent)
    }

    pub fn store(&self, home: &Home) -> anyhow::Result<()> {
        replace_file(&home.layout_file(), (serde_json::to_string_pretty(self)? + "\n").as_bytes())
    }

    pub fn new(options: &Options) -> anyhow::Result<Self> {
        let from_files = || muster_conf::cluster_name(options.conf.as_deref()?);
        let address = options.address.unwrap_or_else(loopback);
        let layout = Self {
            address,
            name: options.name.clone().or_else(from_files).unwrap_or(DEFAULT_NAME.parse()?),
            ports: free_ports(address, options.masters.unwrap_or(1))?,
            hosts: vec![own_host()?],
            slots: None,
            founded: false,
            slave_settings: None,
        };
        layout.changed_by(options)
    }

    /// This layout with what `options` ask for. What cannot change is refused by name.
    pub fn changed_by(&self, options: &Options) -> anyhow::Result<Self> {
        let (name, masters, hosts) = (&self.name, self.ports.len(), self.hosts.len());
        ensure!(
            options.name.as_ref().is_none_or(|asked| asked == name),
            "--name: this cluster is named {name}, which cannot change"
        );
        ensure!(
            options.masters.is_none_or(|asked| asked == masters),
            "--masters: this cluster has {masters}, which cannot change"
        );
        ensure!(
            options.address.is_none_or(|asked| asked == self.address),
            "--address: this cluster is at {}, which cannot change",
            self.address
        );
        let wanted = options.hosts.map_or(hosts, usize::from);
        ensure!(wanted >= hosts, "--hosts: this cluster has {hosts}, and can only get more");
        let unused = (2..).filter_map(|number| format!("host{number}").parse().ok());
        let unused = unused.filter(|host| !self.hosts.contains(host));
        Ok(Self {
            hosts: self.hosts.iter().cloned().chain(unused).take(wanted).collect(),
            slots: options.slots.map(Slots).or(self.slots),
            ..self.clone()
        })
    }

    /// That of each master.
    pub fn addresses(&self) -> impl Iterator<Item = SocketAddr> {
        self.ports.iter().map(|port| (self.address, *port).into())
    }

    /// The host whose slave takes this machine's commands.
    pub fn own_host(&self) -> &HostName {
        &self.hosts[0]
    }
}

fn own_host() -> anyhow::Result<HostName> {
    let name = nix::unistd::gethostname()?;
    name.to_string_lossy().parse().with_context(|| format!("this machine is named {name:?}"))
}

fn loopback() -> IpAddr {
    Ipv4Addr::LOCALHOST.into()
}

pub fn is_free(address: IpAddr, port: u16) -> bool {
    TcpListener::bind((address, port)).is_ok()
}

/// They are drawn at random, so that clusters which start together do not choose alike.
pub fn free_ports(address: IpAddr, count: usize) -> anyhow::Result<Vec<u16>> {
    let draw = || PORTS.clone().nth(getrandom::u32().ok()? as usize % PORTS.len());
    let mut ports = Vec::new();
    for port in iter::from_fn(draw).take(PORTS.len()) {
        if !ports.contains(&port) && is_free(address, port) {
            ports.push(port);
        }
        if ports.len() == count {
            return Ok(ports);
        }
    }
    anyhow::bail!("cannot listen on {address} at any port from {} to {}", PORTS.start, PORTS.end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extra_hosts_never_take_the_name_of_the_machine() {
        let options = Options { hosts: Some(3), ..Options::default() };
        let layout = Layout::new(&Options::default()).unwrap();
        let layout = Layout { hosts: vec!["HOST2.example.com".parse().unwrap()], ..layout };
        let hosts = layout.changed_by(&options).unwrap().hosts;
        assert_eq!(
            hosts.iter().map(HostName::as_str).collect::<Vec<_>>(),
            ["host2", "host3", "host4"]
        );
    }
}
