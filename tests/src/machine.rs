//! Machines that a test can switch off. Each has a name, a boot id and processes of its own.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use tempfile::TempDir;

use crate::Site;

/// The first process of a machine. It reaps orphans while it waits, and when its input ends, with
/// the test at the latest, the kernel kills all the others.
const INIT: &str = r#"mount --bind "$1" /proc/sys/kernel/random/boot_id
    echo "$2" >/proc/sys/kernel/hostname; echo ready; cat; exit"#;

/// A cgroup can go only once the processes in it have, which are being killed meanwhile.
const SWEEPER: &str = r#"read -r _; files=$1; shift
    for cgroup; do for _ in $(seq 600); do
        [ -d "$cgroup" ] && ! find "$cgroup" -depth -type d -delete || break
        sleep 0.1
    done; done
    rm -rf "$files""#;

const LAUNCHER: &str = r#"IFS=:; for cgroup in $CGROUPS; do echo 0 >"$cgroup/cgroup.procs"; done
    "$@" >>"$LOG" 2>&1 &"#;

/// A directory and cgroups for machines. All go when the test ends, however it ends.
pub struct Enclosure {
    directory: PathBuf,
    cgroups: Vec<PathBuf>,
    sweeper: Child,
}

/// A machine at a [`Site`]. It shares the file system with the test.
pub struct Machine {
    /// Its host name.
    pub name: String,
    site: Site,
    boots: usize,
    boot_file: PathBuf,
    cgroups: Vec<PathBuf>,
    /// The parent of its first process, while it is on.
    power: Option<Child>,
}

impl Enclosure {
    /// It needs root.
    pub fn make() -> Self {
        let parent = env::temp_dir().canonicalize().unwrap();
        let directory = TempDir::with_prefix_in("muster-test-", parent).unwrap().keep();
        let cgroups = own_cgroups().into_iter().map(|it| it.join(directory.file_name().unwrap()));
        let cgroups: Vec<_> = cgroups.filter(|path| fs::create_dir(path).is_ok()).collect();
        let mut command = Command::new("sh");
        command.args(["-c", SWEEPER, "sweeper"]).arg(&directory).args(&cgroups).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Self { directory, cgroups, sweeper: command.spawn().unwrap() }
    }

    /// The directory.
    pub fn path(&self) -> &Path {
        &self.directory
    }

    /// A machine that is off. It must be dropped before this is.
    pub fn machine(&self, name: String, site: Site) -> Machine {
        let boot_file = self.directory.join(format!("{name}.boot"));
        Machine { name, site, boots: 0, boot_file, cgroups: self.cgroups.clone(), power: None }
    }
}

impl Drop for Enclosure {
    fn drop(&mut self) {
        let _ = self.sweeper.wait();
        let left = self.cgroups.iter().chain([&self.directory]).find(|path| path.exists());
        assert!(left.is_none() || std::thread::panicking(), "{left:?} is left");
    }
}

/// Those below which a slave would make the cgroups of its jobs.
fn own_cgroups() -> Vec<PathBuf> {
    let text = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let find = |controller: &str| {
        let own = text.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
        let mut own = own.filter(|(names, _)| names.split(',').any(|name| name == controller));
        own.next().map(|(_, path)| PathBuf::from(format!("/sys/fs/cgroup/{controller}{path}")))
    };
    let own = if find("memory").is_some() { &["memory", "cpu"][..] } else { &[""] };
    own.iter().filter_map(|it| find(it)).filter(|it| it.join("cgroup.procs").exists()).collect()
}

impl Machine {
    /// Its IP address.
    pub fn address(&self) -> &str {
        &self.site.address
    }

    /// How often it has been switched on. Its boot id is its name, a `.` and this number.
    pub fn boots(&self) -> usize {
        self.boots
    }

    /// Whether it can run anything.
    pub fn is_on(&self) -> bool {
        self.power.is_some()
    }

    /// Begins a new boot.
    pub fn switch_on(&mut self) {
        self.boots += 1;
        fs::write(&self.boot_file, format!("{}.{}\n", self.name, self.boots)).unwrap();
        let mut command = Command::new("nsenter");
        command.arg(format!("--net=/proc/{}/ns/net", self.site.holder));
        command.args(["unshare", "--uts", "--pid", "--fork", "--mount-proc", "sh", "-ec", INIT]);
        command.arg("init").arg(&self.boot_file).arg(&self.name).process_group(0);
        let mut power = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let ready = BufReader::new(power.stdout.take().unwrap()).lines().next();
        self.power = Some(power);
        assert!(ready.is_some(), "{} does not boot", self.name);
    }

    /// Kills all its processes at once, and waits until they are gone.
    pub fn switch_off(&mut self) {
        if let Some(mut power) = self.power.take() {
            let _ = power.wait();
        }
    }

    /// Starts the program and arguments of `command` in the background, with its output in `log`.
    pub fn launch(&self, command: &Command, log: &Path) {
        let namespaces = format!("/proc/{}/ns", self.power.as_ref().expect("it is on").id());
        let kinds = [("net", "net"), ("uts", "uts"), ("mount", "mnt"), ("pid", "pid_for_children")];
        let mut entry = Command::new("nsenter");
        entry.args(kinds.map(|(option, file)| format!("--{option}={namespaces}/{file}")));
        entry.args(["sh", "-ec", LAUNCHER, "launch"]).arg(command.get_program());
        entry.args(command.get_args()).env_clear().env("PATH", "/usr/bin:/bin").env("LOG", log);
        entry.env("CGROUPS", env::join_paths(&self.cgroups).unwrap());
        assert!(entry.status().unwrap().success(), "cannot start {command:?} on {}", self.name);
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.switch_off();
    }
}
