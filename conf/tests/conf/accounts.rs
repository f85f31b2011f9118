//! Users and groups that are the same on every machine.

use std::io;
use std::path::Path;
use std::time::Duration;

use muster_conf::{Accounts, UnixGroup};

/// The users `ann`, `bob` and `cy`, and the Unix group `staff`, which is the primary one of `cy`.
pub struct Directory {
    /// Whom `staff` lists. `None` if NSS is down.
    pub staff: Option<&'static str>,
    /// What `egroup` prints, or how it fails.
    pub egroup: Result<&'static str, io::ErrorKind>,
}

const STAFF: u32 = 50;

impl Default for Directory {
    fn default() -> Self {
        Self { staff: Some("bob"), egroup: Err(io::ErrorKind::NotFound) }
    }
}

impl Directory {
    fn staff(&self) -> io::Result<&str> {
        self.staff.ok_or_else(|| io::Error::other("it is down"))
    }
}

impl Accounts for Directory {
    fn primary_group(&self, user: &str) -> io::Result<Option<u32>> {
        self.staff()?;
        let users = [("ann", 1001), ("bob", 1002), ("cy", STAFF)];
        Ok(users.into_iter().find(|(name, _)| *name == user).map(|(_, group)| group))
    }

    fn group(&self, name: &str) -> io::Result<Option<UnixGroup>> {
        let members = self.staff()?.split_whitespace().map(Into::into).collect();
        Ok((name == "staff").then_some(UnixGroup { id: STAFF, members }))
    }

    fn egroup(&self, _: &Path, _: [&str; 2], _: Duration) -> io::Result<String> {
        Ok(self.egroup?.into())
    }
}
