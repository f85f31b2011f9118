//! What one licence server said when it was polled.

use std::collections::BTreeMap;

use muster_model::{DomainName, ServiceDomain, Tokens};

/// One entry of a domain's `LIC_SERVERS`. Each is polled by itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Server {
    /// Its domain.
    pub domain: DomainName,
    /// See [`ServiceDomain::servers`].
    pub address: String,
}

/// A server's whole answer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Status {
    /// By the server's name for each.
    pub licences: BTreeMap<String, Licence>,
    /// Set if a vendor's daemon did not answer, to what the server said of that. A licence that is
    /// not listed is then unknown, rather than gone.
    pub gap: Option<String>,
    /// The lines that were not understood, for the log.
    pub warnings: Vec<String>,
}

/// What a server has of one licence, with all its versions and pools added.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Licence {
    /// [`UNCOUNTED`] if it has no limit.
    pub issued: Tokens,
    /// With idle reservations. It is the server's own total, to which `checkouts` need not add up.
    pub in_use: Tokens,
    /// What the server keeps idle for certain users or hosts.
    pub reserved: Tokens,
    /// Not those that are queued.
    pub checkouts: Vec<Checkout>,
}

/// What stands for a licence with no limit.
pub const UNCOUNTED: Tokens = Tokens(1_000_000_000);

/// One program's hold on a licence.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Checkout {
    /// As the server has it. It may contain blanks.
    pub user: String,
    /// As the server has it: short or full, in any case.
    pub host: String,
    /// Empty if none is shown.
    pub display: String,
    /// If the server shows it.
    pub pid: Option<u32>,
    /// How many.
    pub tokens: Tokens,
    /// What names it when it is to be removed.
    pub handle: Handle,
}

/// A server's name for a checkout. What a kind of server does not have is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Handle {
    /// The host that granted it.
    pub host: String,
    /// Its port.
    pub port: String,
    /// RLM's ISV.
    pub vendor: String,
    /// As it was printed.
    pub id: String,
}

impl Server {
    /// The server at `address` in `domain`.
    pub fn new(domain: &ServiceDomain, address: &str) -> Self {
        Self { domain: domain.name.clone(), address: address.into() }
    }
}
