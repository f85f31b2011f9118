//! Control groups. Each attempt's lies directly under the slave's own, which is never changed.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, fs, io, thread};

use muster_model::Size;
use nix::unistd::{AccessFlags, eaccess};
use procfs::process::{MountInfo, Process};

use super::{Pid, tree};

const REMOVAL_TRIES: u32 = 10;

/// The cgroup in which the slave runs and may make others.
pub struct CgroupParent {
    path: PathBuf,
    version: u8,
}

impl CgroupParent {
    /// The memory controller is in one hierarchy only. Where that is of version 1 it comes first,
    /// because version 2 then counts no memory.
    pub fn find() -> Option<Self> {
        let process = Process::myself().ok()?;
        let (mounts, memberships) = (process.mountinfo().ok()?, process.cgroups().ok()?);
        let mut candidates = Vec::new();
        for membership in memberships.0 {
            let version = match membership.hierarchy {
                0 => 2,
                _ if membership.controllers.iter().any(|name| name == "memory") => 1,
                _ => continue,
            };
            let paths =
                mounts.iter().filter_map(|mount| locate(mount, version, &membership.pathname));
            candidates.extend(paths.map(|path| Self { path, version }));
        }
        candidates.into_iter().filter(Self::is_writable).min_by_key(|parent| parent.version)
    }

    fn is_writable(&self) -> bool {
        let writable = |path: &Path| eaccess(path, AccessFlags::W_OK).is_ok();
        writable(&self.path) && writable(&self.path.join("cgroup.procs"))
    }

    /// The path for a cgroup called `name`.
    pub fn child(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }
}

impl fmt::Display for CgroupParent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "cgroup v{} under {}", self.version, self.path.display())
    }
}

fn locate(mount: &MountInfo, version: u8, cgroup: &str) -> Option<PathBuf> {
    let shows_hierarchy = match version {
        1 => mount.fs_type == "cgroup" && mount.super_options.contains_key("memory"),
        _ => mount.fs_type == "cgroup2",
    };
    let below_mount = Path::new(cgroup).strip_prefix(&mount.root).ok()?;
    shows_hierarchy.then(|| mount.mount_point.join(below_mount))
}

/// One attempt's cgroup, of either version.
pub(super) struct Cgroup(pub PathBuf);

impl Cgroup {
    /// Moves in the caller, which has one thread.
    pub fn enter(&self) -> io::Result<()> {
        // Moving a thread, which only version 1 can, spares a lock that stalls for milliseconds.
        let threads = self.0.join("tasks");
        fs::write(if threads.exists() { threads } else { self.0.join("cgroup.procs") }, "0")
    }

    pub fn members(&self) -> Vec<Pid> {
        let listing = fs::read_to_string(self.0.join("cgroup.procs")).unwrap_or_default();
        // A process in another pid namespace shows as 0, which to `kill` means the caller's group.
        let own = listing.lines().filter_map(|line| line.parse().ok()).filter(|pid| *pid > 0);
        own.map(Pid::from_raw).chain(self.children().flat_map(|child| child.members())).collect()
    }

    /// The memory that no file backs. `None` without the memory controller.
    pub fn memory(&self) -> Option<Size> {
        let read = |keys| tree::sum_of_fields(&self.0.join("memory.stat"), keys);
        read(["total_rss", "total_shmem"]).or_else(|| read(["anon", "shmem"])).map(Size)
    }

    /// Kills every member at one instant, on a kernel and version that can.
    pub fn kill(&self) {
        let _ = fs::write(self.0.join("cgroup.kill"), "1");
    }

    /// Removes it, with any that the job made inside it. Its members must have ended.
    pub fn remove(&self) -> io::Result<()> {
        self.children().try_for_each(|child| child.remove())?;
        let mut tries = 0;
        loop {
            match fs::remove_dir(&self.0) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
                // The kernel may count a process for a moment after its end.
                Err(error)
                    if error.kind() == io::ErrorKind::ResourceBusy && tries < REMOVAL_TRIES =>
                {
                    thread::sleep(Duration::from_millis(1 << tries));
                    tries += 1;
                }
                removed => return removed,
            }
        }
    }

    fn children(&self) -> impl Iterator<Item = Self> {
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .map(|entry| Self(entry.path()))
    }
}
