//! Sees that nothing of a cluster outlives its test.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Stdio};

use crate::Shell;
use crate::wait::poll;

/// The input ends when the test's process does, even by Ctrl-C or KILL, which no `Drop` sees.
const SCRIPT: &[u8] = br#"read -r _; muster down --dir "$1"; rm -rf "$2""#;

/// A process that waits to stop a cluster and remove its files. Dropping it dismisses it.
pub(crate) struct Janitor(Child);

impl Janitor {
    pub(crate) fn hire(owner: &Shell, cluster: &Path, root: &Path) -> Self {
        let mut command = owner.command(SCRIPT);
        command.arg("janitor").args([cluster, root]).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Self(command.spawn().unwrap())
    }

    /// Waits for the end of all other processes that have to do with `root`. Returns those that stay.
    pub(crate) fn survivors(&self, root: &Path) -> Vec<String> {
        poll(|| self.others(root).is_empty().then(Vec::new)).unwrap_or_else(|| self.others(root))
    }

    fn others(&self, root: &Path) -> Vec<String> {
        let root = root.as_os_str().as_bytes();
        let describe = |pid: u32| {
            let read = |file| fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
            let line = read("cmdline");
            let mentions_root = |text: &[u8]| text.windows(root.len()).any(|part| part == root);
            (mentions_root(&line) || mentions_root(&read("environ")))
                .then(|| format!("{pid}: {}", String::from_utf8_lossy(&line).replace('\0', " ")))
        };
        let entries = fs::read_dir("/proc").unwrap().flatten();
        let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        pids.filter(|pid| *pid != self.0.id()).filter_map(describe).collect()
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
