//! File systems that a test mounts, fills and hangs.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use nix::sched::{CloneFlags, unshare};
use tempfile::TempDir;

use crate::skip;

/// A directory to mount things on. Only this thread, and the processes that it starts from now on,
/// see those mounts. So none outlasts the test, however it ends. Make it before the cluster.
pub struct MountPoint(TempDir);

impl MountPoint {
    /// `None`, with a notice, unless this process may mount.
    pub fn new() -> Option<Self> {
        if unshare(CloneFlags::CLONE_NEWNS).is_err() {
            skip("only root can mount file systems");
            return None;
        }
        succeed(Command::new("mount").args(["--make-rprivate", "/"]));
        Some(Self(TempDir::with_prefix("muster-mount-").unwrap()))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Mounts a small disk.
    pub fn mount(&self, megabytes: u32) {
        let options = format!("size={megabytes}m,mode=755");
        succeed(Command::new("mount").args(["-t", "tmpfs", "-o", &options, "x"]).arg(self.path()));
    }

    /// Mounts a file system whose server is silent while the file is open, and then is dead. `None`,
    /// with a notice, where there is no FUSE.
    pub fn mount_hung(&self) -> Option<File> {
        let server = File::options().read(true).write(true).open("/dev/fuse");
        let server = server.inspect_err(|_| skip("only FUSE can make a mount hang")).ok()?;
        let mut mount = Command::new("mount");
        mount.args(["-i", "-t", "fuse", "-o", "fd=0,rootmode=40000,user_id=0,group_id=0", "x"]);
        succeed(mount.arg(self.path()).stdin(server.try_clone().unwrap()));
        Some(server)
    }

    /// Takes off the topmost mount, and says whether there was one.
    pub fn unmount(&self) -> bool {
        let mut umount = Command::new("umount");
        umount.args(["-l", "-c"]).arg(self.path()).stderr(Stdio::null()).status().unwrap().success()
    }

    /// Leaves not a byte free on the disk.
    pub fn fill(&self) {
        let mut ballast = File::create(self.path().join("ballast")).unwrap();
        // The bound is for a test that has forgotten to mount one.
        let error = (0..1 << 16).find_map(|_| ballast.write_all(&[0; 4096]).err());
        assert_eq!(error.map(|it| it.kind()), Some(io::ErrorKind::StorageFull));
    }

    /// Undoes that.
    pub fn make_room(&self) {
        fs::remove_file(self.path().join("ballast")).unwrap();
    }
}

impl Drop for MountPoint {
    fn drop(&mut self) {
        while self.unmount() {}
    }
}

#[track_caller]
fn succeed(command: &mut Command) {
    let ran = command.output().unwrap();
    assert!(ran.status.success(), "{command:?}: {ran:?}");
}
