//! A licence server that both clusters, and a user outside them, draw on.

use std::collections::BTreeMap;

use muster_ledger::{Checkout, Handle, Licence, Status};
use muster_model::Tokens;

use crate::packet::HostId;
use crate::site::{ISSUED_LICENCES, OUTSIDE_LICENCES};

pub struct LicenceServer {
    shows_pids: bool,
    /// By the process that has each. No two processes of a run have the same id.
    checkouts: BTreeMap<u32, Checkout>,
    handles: u32,
}

impl LicenceServer {
    pub fn new(shows_pids: bool) -> Self {
        let outside = Checkout {
            user: "outsider".into(),
            host: "desk".into(),
            tokens: Tokens(OUTSIDE_LICENCES),
            ..Checkout::default()
        };
        Self { shows_pids, checkouts: [(0, outside)].into(), handles: 0 }
    }

    /// Whether the process has its licences afterwards.
    pub fn check_out(&mut self, pid: u32, user: &str, host: HostId, count: u32) -> bool {
        if !self.checkouts.contains_key(&pid) && self.in_use() + count <= ISSUED_LICENCES {
            self.handles += 1;
            let checkout = Checkout {
                user: user.into(),
                host: host.name(),
                display: String::new(),
                pid: self.shows_pids.then_some(pid),
                tokens: Tokens(count),
                handle: Handle { id: self.handles.to_string(), ..Handle::default() },
            };
            self.checkouts.insert(pid, checkout);
        }
        self.checkouts.contains_key(&pid)
    }

    pub fn check_in(&mut self, pid: u32) {
        self.checkouts.remove(&pid);
    }

    /// As `lmremove` does.
    pub fn remove(&mut self, handle: &Handle) {
        self.checkouts.retain(|_, checkout| checkout.handle != *handle);
    }

    pub fn holders(&self) -> Vec<u32> {
        self.checkouts.keys().copied().collect()
    }

    pub fn status(&self) -> Status {
        let licence = Licence {
            issued: Tokens(ISSUED_LICENCES),
            in_use: Tokens(self.in_use()),
            reserved: Tokens::ZERO,
            checkouts: self.checkouts.values().cloned().collect(),
        };
        Status { licences: [("serve".into(), licence)].into(), ..Status::default() }
    }

    fn in_use(&self) -> u32 {
        self.checkouts.values().map(|checkout| checkout.tokens.0).sum()
    }
}
