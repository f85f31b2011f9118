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
const SWEEPER: &str = r#"read -r _
    for _ in $(seq 600); do
        [ -d "$2" ] && ! find "$2" -depth -type d -delete || break
        sleep 0.1
    done
    rm -rf "$1""#;

/// A directory and a cgroup for machines. Both go when the test ends, however it ends.
pub struct Enclosure {
    directory: PathBuf,
    cgroup: Option<PathBuf>,
    sweeper: Child,
}

/// A machine at a [`Site`]. It shares the file system with the test.
pub struct Machine {
    /// Its host name.
    pub name: String,
    site: Site,
    boots: usize,
    boot_file: PathBuf,
    cgroup: Option<PathBuf>,
    /// The parent of its first process, while it is on.
    power: Option<Child>,
}

impl Enclosure {
    /// It needs root.
    pub fn make() -> Self {
        let parent = env::temp_dir().canonicalize().unwrap();
        let directory = TempDir::with_prefix_in("muster-test-", parent).unwrap().keep();
        let cgroup = own_cgroup().map(|own| own.join(directory.file_name().unwrap()));
        let cgroup = cgroup.filter(|path| fs::create_dir(path).is_ok());
        let mut command = Command::new("sh");
        command.args(["-c", SWEEPER, "sweeper"]).arg(&directory).args(&cgroup).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Self { directory, cgroup, sweeper: command.spawn().unwrap() }
    }

    /// The directory.
    pub fn path(&self) -> &Path {
        &self.directory
    }

    /// A machine that is off. It must be dropped before this is.
    pub fn machine(&self, name: String, site: Site) -> Machine {
        let boot_file = self.directory.join(format!("{name}.boot"));
        Machine { name, site, boots: 0, boot_file, cgroup: self.cgroup.clone(), power: None }
    }
}

impl Drop for Enclosure {
    fn drop(&mut self) {
        let _ = self.sweeper.wait();
        let left = self.cgroup.iter().chain([&self.directory]).find(|path| path.exists());
        assert!(left.is_none() || std::thread::panicking(), "{left:?} is left");
    }
}

/// That below which a slave would make the cgroups of its jobs.
fn own_cgroup() -> Option<PathBuf> {
    let text = fs::read_to_string("/proc/self/cgroup").ok()?;
    let find = |mark| text.lines().find_map(|line| Some(line.split_once(mark)?.1));
    let path = find(":memory:").map(|path| format!("/memory{path}"));
    let own = PathBuf::from(format!("/sys/fs/cgroup{}", path.as_deref().or(find("0::"))?));
    own.join("cgroup.procs").exists().then_some(own)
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
        let script = r#"[ -z "$CGROUP" ] || echo 0 >"$CGROUP/cgroup.procs"; "$@" >>"$LOG" 2>&1 &"#;
        entry.args(["sh", "-ec", script, "launch"]).arg(command.get_program());
        entry.args(command.get_args()).env_clear().env("PATH", "/usr/bin:/bin").env("LOG", log);
        entry.envs(self.cgroup.iter().map(|path| ("CGROUP", path)));
        assert!(entry.status().unwrap().success(), "cannot start {command:?} on {}", self.name);
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.switch_off();
    }
}
