//! Network namespaces that a router joins, whose links a test can cut.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use nix::unistd::geteuid;

use crate::{Shell, skip};

/// It lasts as long as a process that waits for the end of its input, so no test can leave one.
struct Namespace(Child);

/// Some sites, each on a link of its own to one router. Nothing else can be reached from them.
pub struct Network {
    router: Namespace,
    sites: Vec<Namespace>,
}

/// One of those.
#[derive(Clone, Debug)]
pub struct Site {
    pub(crate) holder: u32,
    pub(crate) address: String,
}

impl Namespace {
    fn new() -> Option<Self> {
        let mut command = Command::new("unshare");
        command.args(["--net", "--uts", "sh", "-c", "echo ready; read -r _"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok()?;
        let ready = BufReader::new(child.stdout.take()?).lines().next();
        let namespace = Self(child);
        ready.map(|_| namespace)
    }

    #[track_caller]
    fn run(&self, script: &str) {
        let mut command = Command::new("nsenter");
        command.args(["--net", "--uts", &format!("--target={}", self.0.id()), "sh", "-ec", script]);
        let output = command.output().unwrap();
        assert!(output.status.success(), "`{script}`: {}", String::from_utf8_lossy(&output.stderr));
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Network {
    /// `None`, with a notice, where namespaces cannot be made.
    pub fn new(count: usize) -> Option<Self> {
        let Some(router) = geteuid().is_root().then(Namespace::new).flatten() else {
            skip("only root can make network namespaces, and not in every container");
            return None;
        };
        router.run("echo 1 >/proc/sys/net/ipv4/ip_forward");
        let join = |number| {
            let (site, link) = (Namespace::new().unwrap(), format!("site{number}"));
            router.run(&format!(
                "ip link add {link} type veth peer name wan netns {}
                 ip address add 10.0.{number}.1/24 dev {link}; ip link set {link} up",
                site.0.id()
            ));
            site.run(&format!(
                "ip link set lo up; ip address add {}/24 dev wan; ip link set wan up
                 ip route add default via 10.0.{number}.1",
                address(number)
            ));
            site
        };
        Some(Self { sites: (0..count).map(join).collect(), router })
    }

    /// The site of this number.
    pub fn site(&self, number: usize) -> Site {
        Site { holder: self.sites[number].0.id(), address: address(number) }
    }

    /// Gives a site a host name, and returns `shell` as it is there. All sites share all files.
    pub fn log_in(&self, number: usize, host: &str, shell: &Shell) -> Shell {
        self.sites[number].run(&format!("echo {host} >/proc/sys/kernel/hostname"));
        shell.clone().at(Some(self.site(number))).with("ADDRESS", address(number))
    }

    /// Silently drops all that goes from one site to another, but not what goes back.
    pub fn cut(&self, from: usize, to: usize) {
        self.router.run(&format!(
            "ip rule add from {} to {} blackhole",
            address(from),
            address(to)
        ));
    }

    /// Undoes one [`cut`](Self::cut).
    pub fn heal(&self, from: usize, to: usize) {
        self.router.run(&format!(
            "ip rule del from {} to {} blackhole",
            address(from),
            address(to)
        ));
    }
}

fn address(site: usize) -> String {
    format!("10.0.{site}.2")
}
