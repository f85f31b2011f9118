//! Users. Every lookup goes through NSS, and may hang for as long as a directory server does.

use std::ffi::CString;
use std::io;
use std::path::{Path, PathBuf};

use nix::unistd::{self, Uid, User};
use tokio::net::UnixStream;

/// A user, as this host knows them.
pub struct Account(User);

impl Account {
    pub fn named(name: &str) -> io::Result<Option<Self>> {
        Ok(User::from_name(name)?.map(Self))
    }

    pub fn uid(&self) -> u32 {
        self.0.uid.as_raw()
    }

    pub fn home(&self) -> PathBuf {
        self.0.dir.clone()
    }

    /// Makes this user the owner of `path`.
    pub fn give(&self, path: &Path) -> io::Result<()> {
        std::os::unix::fs::lchown(path, Some(self.uid()), None)
    }

    /// Becomes this user, for good. A process that is not root must be this user already.
    pub fn assume(&self) -> io::Result<()> {
        if Uid::effective().is_root() {
            let name = CString::new(self.0.name.as_str())?;
            unistd::setgroups(&unistd::getgrouplist(&name, self.0.gid)?)?;
            unistd::setresgid(self.0.gid, self.0.gid, self.0.gid)?;
        }
        Ok(unistd::setresuid(self.0.uid, self.0.uid, self.0.uid)?)
    }
}

pub fn own_uid() -> u32 {
    Uid::effective().as_raw()
}

/// Who, by the kernel's word, made this connection.
pub fn caller_uid(connection: &UnixStream) -> io::Result<u32> {
    Ok(connection.peer_cred()?.uid())
}

pub fn user_name(uid: u32) -> io::Result<Option<String>> {
    Ok(User::from_uid(Uid::from_raw(uid))?.map(|user| user.name))
}
