//! `poll` and `remove`, on scripts that stand for the vendors' programs.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use muster_collect::{CollectError, poll, remove};
use muster_ledger::{Checkout, Handle};
use muster_model::{Collector, ServiceDomain};
use tempfile::TempDir;

use crate::{flexnet, rlm};

const PATIENCE: Duration = Duration::from_mins(2);

/// A directory of programs that note their arguments.
struct Tools(TempDir);

impl Tools {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn add(&self, name: &str, output: &str, last_line: &str) {
        let script = format!(
            "#!/bin/sh\ncd \"${{0%/*}}\"\necho {name} \"$@\" >called\ncat {name}.txt\n{last_line}\n"
        );
        fs::write(self.0.path().join(format!("{name}.txt")), output).unwrap();
        fs::write(self.0.path().join("script"), script).unwrap();
        // Another thread's child could inherit a descriptor of ours, and make the program busy.
        let mut install = Command::new("install");
        assert!(install.args(["script", name]).current_dir(&self.0).status().unwrap().success());
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.0.path().join(file)).unwrap_or_default().trim_end().into()
    }

    fn path(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    fn flexnet(&self) -> ServiceDomain {
        domain(Collector::FlexNet(Some(self.path().into())))
    }
}

fn domain(collector: Collector) -> ServiceDomain {
    let name = "Lan".parse().unwrap();
    ServiceDomain { name, collector, servers: Vec::new(), interval: PATIENCE, timeout: PATIENCE }
}

fn site(line: &str) -> ServiceDomain {
    domain(Collector::Site { status: line.into(), remove: Some(line.into()) })
}

fn error(domain: &ServiceDomain) -> String {
    poll(domain, "1@a").unwrap_err().to_string()
}

#[test]
fn flexnet_is_asked_through_whichever_program_is_there() {
    let tools = Tools::new();
    let missing = format!("cannot run lmutil or lmstat: neither is in {}", tools.path());
    assert_eq!(error(&tools.flexnet()), missing);
    tools.add("lmstat", flexnet::REPORT, "");
    tools.add("lmremove", "", "");
    let status = poll(&tools.flexnet(), "1@a,1@b").unwrap();
    assert_eq!((tools.read("called").as_str(), status.gap), ("lmstat -a -c 1@a,1@b", None));
    remove(&tools.flexnet(), "1@a", "sim", &status.licences["sim"].checkouts[1]).unwrap();
    assert_eq!(tools.read("called"), "lmremove -c 1@a -h sim h1 27000 5740");

    tools.add("lmutil", flexnet::REPORT, "exit 241");
    let doubtful = poll(&tools.flexnet(), "1@a").unwrap();
    assert_eq!(tools.read("called"), "lmutil lmstat -a -c 1@a");
    assert_eq!(doubtful.licences, status.licences);
    assert_eq!(doubtful.gap.unwrap(), "the command ended with exit code 241");
}

#[test]
fn rlm_is_asked_and_told_to_remove() {
    let tools = Tools::new();
    let domain = domain(Collector::Rlm(Some(tools.path().into())));
    tools.add("rlmutil", rlm::REPORT, "");
    let status = poll(&domain, "5053@lic").unwrap();
    assert_eq!(tools.read("called"), "rlmutil rlmstat -a -c 5053@lic");
    remove(&domain, "5053@lic", "flow", &status.licences["flow"].checkouts[0]).unwrap();
    assert_eq!(tools.read("called"), "rlmutil rlmremove lic 63133 acme 15a");
}

#[test]
fn a_program_that_fails_is_quoted() {
    let tools = Tools::new();
    tools.add("lmutil", "", "echo no libc >&2; exit 127");
    assert_eq!(error(&tools.flexnet()), "the command failed: exit code 127, no libc");
    tools.add("lmutil", flexnet::REPORT, "kill -s KILL $$");
    assert!(error(&tools.flexnet()).starts_with("the command failed: signal 9"));
    assert_eq!(error(&site("echo end; exit 3")), "the command failed: exit code 3, end");
    assert_eq!(error(&site("yes")), "the answer passes the limit of 64 MiB");
}

#[test]
fn a_removal_takes_no_option_from_the_server_and_reports_a_refusal() {
    let tools = Tools::new();
    tools.add("lmutil", "lmremove: Too soon. (-64,200)\n", "");
    let attempt = |host: &str| {
        let handle =
            Handle { host: host.into(), port: "1".into(), id: "7".into(), vendor: "".into() };
        let checkout = Checkout { handle, ..Checkout::default() };
        remove(&tools.flexnet(), "1@a", "sim", &checkout).unwrap_err().to_string()
    };
    assert_eq!(attempt("-c"), "cannot remove the checkout: it is named by \"-c\"");
    assert_eq!(attempt(""), "cannot remove the checkout: it is named by \"\"");
    assert_eq!(tools.read("called"), "");
    assert_eq!(attempt("h1"), "the command failed: exit code 0, lmremove: Too soon. (-64,200)");
}

#[test]
fn a_sites_commands_get_their_facts_as_variables() {
    let tools = Tools::new();
    let line = format!("env | grep ^MUSTER_LICENCE_ | sort >{}/called; echo end", tools.path());
    poll(&site(&line), "1@a").unwrap();
    assert_eq!(tools.read("called"), "MUSTER_LICENCE_DOMAIN=Lan\nMUSTER_LICENCE_SERVER=1@a");
    let handle = Handle { id: "7".into(), ..Handle::default() };
    let (user, host) = ("$(echo a)'; b".into(), "pc".into());
    let checkout = Checkout { user, host, handle, ..Checkout::default() };
    remove(&site(&line), "1@a", "sim", &checkout).unwrap();
    assert_eq!(
        tools.read("called").replace("MUSTER_LICENCE_", ""),
        "DOMAIN=Lan\nHANDLE=7\nHOST=pc\nNAME=sim\nSERVER=1@a\nUSER=$(echo a)'; b"
    );
}

#[test]
fn a_poll_that_hangs_is_killed_with_its_children() {
    for ending in ["wait", "echo end", "exec >&- 2>&-; wait", "kill -s STOP 0"] {
        let tools = Tools::new();
        let line = format!("sleep 600 & echo $! >{}/child; {ending}", tools.path());
        let mut timeout = Duration::from_millis(100);
        // A busy machine may need longer to get as far as the child.
        while tools.read("child").is_empty() {
            let polled = poll(&ServiceDomain { timeout, ..site(&line) }, "");
            assert_eq!(polled, Err(CollectError::TimedOut(timeout)));
            timeout *= 2;
        }
        let (child, start) = (format!("/proc/{}/cmdline", tools.read("child")), Instant::now());
        while !fs::read(&child).unwrap_or_default().is_empty() {
            assert!(start.elapsed() < PATIENCE, "{ending}: the child lives");
            std::thread::yield_now();
        }
    }
}
