//! Where this slave takes streams, and which tickets it honours.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use muster_messages::{Grant, Right, Ticket};
use muster_model::{HostName, KeyFingerprint};
use tokio::net::{TcpListener, UdpSocket, lookup_host};
use tokio::time::timeout;

use crate::supervisor::milliseconds;

/// How long a name server that hangs may hold up the slave's start.
const LOOKUP_PATIENCE: Duration = Duration::from_secs(2);

/// How other slaves reach this one. What is unset follows from the way to the masters.
#[derive(Clone, Debug, Default)]
pub struct Listening {
    /// Where to listen. Port 0 is any free port.
    pub address: Option<SocketAddr>,
    /// The name or IP address that others are to dial.
    pub advertised_host: Option<String>,
}

pub struct Door {
    address: String,
    secret: [u8; 32],
    opened: Instant,
}

impl Door {
    pub async fn open(
        listening: &Listening,
        name: &HostName,
        masters: &[String],
    ) -> anyhow::Result<(Self, TcpListener)> {
        let outward = timeout(LOOKUP_PATIENCE, outward_address(masters)).await.ok().flatten();
        let address = listening.address.unwrap_or_else(|| default_address(masters, outward));
        let cannot_listen = || format!("cannot listen for streams on {address}");
        let listener = TcpListener::bind(address).await.with_context(cannot_listen)?;
        let bound = listener.local_addr().with_context(cannot_listen)?;
        let address = advertised(listening, bound, outward, name);
        tracing::info!(%bound, advertised = address, "listening for streams");
        Ok((Self::at(address)?, listener))
    }

    fn at(address: String) -> io::Result<Self> {
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(io::Error::other)?;
        Ok(Self { address, secret, opened: Instant::now() })
    }

    /// For the leader alone.
    pub fn describe(&self) -> muster_messages::Door {
        muster_messages::Door {
            address: self.address.clone(),
            secret: self.secret.into(),
            clock_milliseconds: self.clock(),
        }
    }

    /// What `ticket` grants, if it gives the host with the key `bearer` this `right` now.
    pub(super) fn check(
        &self,
        ticket: &Ticket,
        bearer: KeyFingerprint,
        right: Right,
    ) -> anyhow::Result<Grant> {
        let grant = ticket.unseal(&self.secret).context("The ticket is not for this slave")?;
        ensure!(grant.bearer_key == bearer.0, "The ticket was given to another host");
        ensure!(grant.right() == right, "The ticket is for another purpose");
        ensure!(self.clock() < grant.expiry_milliseconds, "The ticket has expired");
        Ok(grant)
    }

    fn clock(&self) -> u64 {
        milliseconds(self.opened.elapsed())
    }
}

/// The address from which this host reaches a master that is elsewhere. No packet is sent.
async fn outward_address(masters: &[String]) -> Option<IpAddr> {
    for master in masters {
        let found = lookup_host(master).await.into_iter().flatten();
        for far in found.filter(|far| !far.ip().is_loopback()) {
            if let Ok(socket) = UdpSocket::bind((every_address(far.ip()), 0)).await
                && socket.connect(far).await.is_ok()
            {
                return Some(socket.local_addr().ok()?.ip());
            }
        }
    }
    None
}

/// A cluster whose masters are all on loopback is on this machine alone.
fn default_address(masters: &[String], outward: Option<IpAddr>) -> SocketAddr {
    let is_local =
        |master: &String| master.parse().is_ok_and(|at: SocketAddr| at.ip().is_loopback());
    match masters.iter().all(is_local) {
        true => (Ipv4Addr::LOCALHOST, 0).into(),
        false => (outward.map_or(Ipv4Addr::UNSPECIFIED.into(), every_address), 0).into(),
    }
}

fn every_address(like: IpAddr) -> IpAddr {
    if like.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() }
}

fn advertised(
    listening: &Listening,
    bound: SocketAddr,
    outward: Option<IpAddr>,
    name: &HostName,
) -> String {
    let outward = outward.filter(|outward| outward.is_ipv4() || bound.is_ipv6());
    let own = Some(bound.ip()).filter(|own| !own.is_unspecified()).or(outward);
    let host = listening.advertised_host.clone().or(own.map(|own| own.to_string()));
    let host = host.unwrap_or_else(|| name.to_string());
    match host.parse() {
        Ok(address) => SocketAddr::new(address, bound.port()).to_string(),
        Err(_) => format!("{host}:{}", bound.port()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_cluster_on_loopback_listens_there_by_default() {
        let default = |masters: &[&str], outward: Option<&str>| {
            let masters: Vec<_> = masters.iter().map(|&master| master.into()).collect();
            default_address(&masters, outward.map(|it| it.parse().unwrap())).to_string()
        };
        assert_eq!(default(&["127.0.0.1:7", "[::1]:7"], None), "127.0.0.1:0");
        assert_eq!(default(&["127.0.0.1:7", "m2:7"], Some("192.0.2.1")), "0.0.0.0:0");
        assert_eq!(default(&["m1:7"], Some("2001:db8::1")), "[::]:0");
        assert_eq!(default(&["m1:7"], None), "0.0.0.0:0");
    }

    #[test]
    fn the_advertised_address_is_never_a_wildcard() {
        let said = |given: Option<&str>, bound: &str, outward: Option<&str>| {
            let listening = Listening { address: None, advertised_host: given.map(String::from) };
            let (outward, name) = (outward.map(|it| it.parse().unwrap()), "n1".parse().unwrap());
            advertised(&listening, bound.parse().unwrap(), outward, &name)
        };
        assert_eq!(said(None, "0.0.0.0:9", Some("192.0.2.1")), "192.0.2.1:9");
        assert_eq!(said(None, "[::]:9", Some("2001:db8::1")), "[2001:db8::1]:9");
        assert_eq!(said(None, "192.0.2.2:9", Some("192.0.2.1")), "192.0.2.2:9");
        assert_eq!(said(None, "0.0.0.0:9", Some("2001:db8::1")), "n1:9");
        assert_eq!(said(None, "0.0.0.0:9", None), "n1:9");
        assert_eq!(said(Some("n1-ib"), "0.0.0.0:9", Some("192.0.2.1")), "n1-ib:9");
    }
}
