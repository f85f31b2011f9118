//! Three masters and some slaves, each on a machine of its own, and the harm that can be done.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};
use std::{fs, thread};

use muster_conf::Settings;
use muster_model::Slots;
use muster_tests::{Enclosure, Machine, Network, built, has_ended, wait_for, wait_until};
use muster_transport::{Authority, lock};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::desk::Desk;

/// Machines go by these numbers, which are also those of their sites.
pub const MASTERS: Range<usize> = 0..3;
pub const HOSTS: Range<usize> = 3..7;
pub const EVERYONE: Range<usize> = MASTERS.start..HOSTS.end;

const SLOTS: Slots = Slots(16);
const PORT: u16 = 7000;
const SHOWN_LOG_LINES: usize = 20;

/// A host that was switched off.
pub struct Reboot {
    pub host: String,
    /// The number of the boot that this ended.
    pub boot: usize,
    pub time: SystemTime,
}

pub struct Farm {
    machines: Vec<Machine>,
    /// The daemon of each machine, unless it was killed.
    daemons: Vec<Option<Pid>>,
    cuts: BTreeSet<(usize, usize)>,
    pub reboots: Vec<Reboot>,
    network: Network,
    enclosure: Enclosure,
}

impl Farm {
    /// `None`, with a notice, where namespaces cannot be made.
    pub fn start() -> Option<Self> {
        let (network, enclosure) = (Network::new(EVERYONE.len())?, Enclosure::make());
        let machines = EVERYONE.map(|number| enclosure.machine(name(number), network.site(number)));
        let mut farm = Self {
            machines: machines.collect(),
            daemons: vec![None; EVERYONE.len()],
            cuts: BTreeSet::new(),
            reboots: Vec::new(),
            network,
            enclosure,
        };
        farm.found();
        farm.mend();
        farm.desks().iter().for_each(|desk| drop(desk.ok(&["lsid"])));
        Some(farm)
    }

    pub fn path(&self) -> &Path {
        self.enclosure.path()
    }

    pub fn desks(&self) -> Vec<Desk> {
        HOSTS.map(|host| Desk { host: name(host), envdir: self.envdir(host) }).collect()
    }

    pub fn leader(&self) -> usize {
        let said = self.desks()[0].ok(&["lsid"]);
        let is_named = |it: &usize| said.contains(&format!("My master name is {}\n", name(*it)));
        MASTERS.clone().find(is_named).unwrap_or_else(|| panic!("lsid said {said:?}"))
    }

    pub fn kill(&mut self, machine: usize) {
        self.check_daemons();
        if let Some(daemon) = self.daemons[machine].take() {
            kill(daemon, Signal::SIGKILL).unwrap();
            wait_until("a daemon to die", || has_ended(daemon));
        }
    }

    pub fn pause(&self, machine: usize) {
        self.daemons[machine].iter().for_each(|daemon| kill(*daemon, Signal::SIGSTOP).unwrap());
    }

    /// Drops what goes one way.
    pub fn cut(&mut self, from: usize, to: usize) {
        if from != to && self.cuts.insert((from, to)) {
            self.network.cut(from, to);
        }
    }

    pub fn part(&mut self, machine: usize, others: Range<usize>) {
        for other in others {
            self.cut(machine, other);
            self.cut(other, machine);
        }
    }

    /// The links go first, since a machine that loses power closes no connection.
    pub fn switch_off(&mut self, number: usize) {
        self.check_daemons();
        self.part(number, EVERYONE);
        let machine = &mut self.machines[number];
        if machine.is_on() && HOSTS.contains(&number) {
            let (host, boot) = (machine.name.clone(), machine.boots());
            self.reboots.push(Reboot { host, boot, time: SystemTime::now() });
        }
        machine.switch_off();
        self.daemons[number] = None;
    }

    /// Undoes every fault.
    pub fn mend(&mut self) {
        self.check_daemons();
        while let Some((from, to)) = self.cuts.pop_first() {
            self.network.heal(from, to);
        }
        for number in EVERYONE {
            match self.daemons[number] {
                Some(daemon) => kill(daemon, Signal::SIGCONT).unwrap(),
                None => self.daemons[number] = Some(self.launch(number)),
            }
        }
    }

    /// No daemon may die of itself.
    pub fn check_daemons(&self) {
        for (number, daemon) in self.daemons.iter().enumerate() {
            assert!(!daemon.is_some_and(has_ended), "{} has died", name(number));
        }
    }

    fn launch(&mut self, number: usize) -> Pid {
        if !self.machines[number].is_on() {
            self.machines[number].switch_on();
        }
        self.machines[number].launch(&self.command(number), &self.log(number));
        let what = format!("{} to start", name(number));
        wait_for(&what, || lock::holder(&self.directory(number)).unwrap())
    }

    fn command(&self, number: usize) -> Command {
        let address = |master: usize| format!("{}:{PORT}", self.machines[master].address());
        let mut command;
        if MASTERS.contains(&number) {
            command = Command::new(built().join("muster-master"));
            command.args(["run", "--authority"]).arg(self.path().join("authority"));
            command.args(MASTERS.map(|it| format!("--master={}={}", it + 1, address(it))));
        } else {
            command = Command::new(built().join("muster-slave"));
            command.args(["--name", &name(number)]);
            command.args(MASTERS.map(|it| format!("--master={}", address(it))));
        }
        command.arg("--dir").arg(self.directory(number)).arg("--envdir").arg(self.envdir(number));
        command
    }

    /// Makes the keys, the masters' stores, and each machine's copy of the configuration.
    fn found(&self) {
        let authority = Authority::create(&self.path().join("authority")).unwrap();
        EVERYONE.for_each(|number| self.configure(number));
        for master in MASTERS {
            let mut command = Command::new(built().join("muster-master"));
            command.args(["init", &format!("--id={}", master + 1), "--dir"]);
            command.arg(self.directory(master));
            command.args(MASTERS.map(|voter| format!("--voter={}", voter + 1)));
            assert!(command.status().unwrap().success());
        }
        for host in HOSTS {
            let token = authority.join_token(&name(host).parse().unwrap(), Duration::from_hours(1));
            write(&self.directory(host).join("join-token"), &token.unwrap());
        }
    }

    fn configure(&self, number: usize) {
        let (cluster, administrator) = ("chaos".parse().unwrap(), "root".parse().unwrap());
        let settings = Settings { cluster, administrator, slots: Some(SLOTS) };
        for (place, mut text) in muster_conf::generate(&settings) {
            if place.ends_with("lsf.conf") {
                let [socket, mailer] =
                    ["slave.sock", "no-mailer"].map(|it| self.directory(number).join(it));
                text += &format!("MUSTER_SOCKET={socket:?}\nLSB_MAILPROG={mailer:?}\n");
                text += "MUSTER_CLUSTER=chaos\nLSF_ROOT_USER=Y\n";
            }
            // A rerun after a mere silence may overlap its predecessor, and would look doubled.
            let text = text.replace("End Parameters", "MAX_SBD_FAIL = 100\nEnd Parameters");
            write(&self.envdir(number).join(place), &text);
        }
    }

    fn directory(&self, number: usize) -> PathBuf {
        self.path().join(name(number))
    }

    fn envdir(&self, number: usize) -> PathBuf {
        self.directory(number).with_extension("conf")
    }

    fn log(&self, number: usize) -> PathBuf {
        self.directory(number).with_extension("log")
    }
}

impl Drop for Farm {
    fn drop(&mut self) {
        let read = |number| fs::read(self.log(number)).unwrap_or_default();
        let logs: Vec<_> = EVERYONE.map(|it| String::from_utf8_lossy(&read(it)).into()).collect();
        if thread::panicking() || logs.iter().any(|log: &String| log.contains("panicked at")) {
            for (number, log) in logs.iter().enumerate() {
                let lines: Vec<_> = log.lines().collect();
                let end = lines[lines.len().saturating_sub(SHOWN_LOG_LINES)..].join("\n");
                eprintln!("---- the end of the log of {}\n{end}", name(number));
            }
            assert!(thread::panicking(), "a log tells of a panic");
        }
    }
}

fn name(number: usize) -> String {
    match number.checked_sub(HOSTS.start) {
        Some(host) => format!("host{}", host + 1),
        None => format!("master{}", number + 1),
    }
}

fn write(file: &Path, text: &str) {
    fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, text)).unwrap();
}
