//! The daemons serve metrics and their health, and all that the shipped rules and dashboard read.

use std::collections::BTreeSet;
use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use muster_tests::{Daemon, LicenceServer, checkout, gate, wait_for, wait_until};
use serde_json::Value;

use super::{licence_file, site};

const ANY_PORT: &str = "MUSTER_MASTER_METRICS=127.0.0.1:0\nMUSTER_SLAVE_METRICS=127.0.0.1:0";

fn address(daemon: &Daemon) -> String {
    let file = daemon.directory.join("metrics.json");
    let targets: Value = wait_for("an address", || fs::read_to_string(&file).ok()).parse().unwrap();
    assert_eq!(targets[0]["labels"]["instance"], daemon.name);
    targets[0]["targets"][0].as_str().unwrap().into()
}

/// The status and the body.
fn send(daemon: &Daemon, request: &str) -> (u16, String) {
    let (mut connection, mut answer) =
        (TcpStream::connect(address(daemon)).unwrap(), String::new());
    connection.write_all(format!("{request}\r\nHost: test\r\n\r\n").as_bytes()).unwrap();
    connection.read_to_string(&mut answer).unwrap();
    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    (head.split(' ').nth(1).unwrap().parse().unwrap(), body.into())
}

fn get(daemon: &Daemon, path: &str) -> (u16, String) {
    send(daemon, &format!("GET {path} HTTP/1.1"))
}

#[track_caller]
fn await_lines(daemon: &Daemon, lines: &[&str]) {
    for line in lines {
        wait_until(line, || get(daemon, "/metrics").1.lines().any(|it| it == *line));
    }
}

/// The metrics that `text` names.
fn names(text: &str) -> BTreeSet<String> {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    words.filter(|word| word.starts_with("muster_")).map(Into::into).collect()
}

fn shipped(file: &str) -> String {
    fs::read_to_string(checkout().join(file)).unwrap()
}

#[test]
fn all_that_the_rules_and_the_dashboard_read_is_served_and_all_that_is_served_is_documented() {
    let server = LicenceServer::start("sim=3");
    let setup = site(ANY_PORT).file("lsf.conf", "MUSTER_REQUIRED_MOUNTS=/proc");
    let cluster = setup.file("lsf.licensescheduler", &licence_file(&server)).start();
    let peer = site("").name("west").start();
    cluster.with("TOKEN", peer.ok("muster peer invite").trim()).ok("muster peer join \"$TOKEN\"");
    cluster.output_of("true");
    cluster.ending(cluster.submit("false"));
    cluster.start_job(format!("-n 3 -R 'rusage[sim=2]' '{}'", gate("never")));
    cluster.submit("-n 2 -J 'a[1-5]' true");

    let [master, slave] = &cluster.daemons()[..] else { panic!("two daemons") };
    await_lines(
        master,
        &[
            "muster_jobs_submitted_total 4",
            "muster_attempts_started_total 3",
            "muster_attempts_ended_total{ending=\"done\"} 1",
            "muster_attempts_ended_total{ending=\"exit\"} 1",
            "muster_queue_slots{queue=\"normal\",state=\"running\"} 3",
            "muster_queue_slots{queue=\"normal\",state=\"pending\"} 10",
            "muster_licence_tokens{feature=\"sim\",domain=\"Lan\",state=\"reserved\"} 2",
            "muster_hosts{state=\"open\"} 1",
            "muster_open_slots 4",
            "muster_peer_up{peer=\"west\"} 1",
        ],
    );
    await_lines(slave, &["muster_slave_attempts 1", "muster_slave_mount_up{path=\"/proc\"} 1"]);

    let texts = [master, slave].map(|daemon| get(daemon, "/metrics").1).concat();
    let samples: Vec<_> = texts.lines().filter(|line| !line.starts_with('#')).collect();
    let served = names(&samples.join("\n"));
    let dashboard: Value = shipped("conf/monitoring/dashboard.json").parse().unwrap();
    for text in [shipped("conf/monitoring/alerts.yml"), dashboard.to_string()] {
        let read = names(&text);
        assert!(read.len() > 10, "{read:?}");
        assert_eq!(Vec::from_iter(read.difference(&served)), [""; 0], "these are not served");
    }
    assert_eq!(served, names(&shipped("docs/monitoring.md")));
}

#[test]
fn every_daemon_of_one_machine_gets_a_port_and_says_when_it_is_not_ready() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let conf = ANY_PORT.replace("127.0.0.1:0", &taken.local_addr().unwrap().to_string());
    let cluster = site(&conf).masters(3).hosts(2).start();
    for daemon in cluster.daemons() {
        wait_until("it to be ready", || get(&daemon, "/ready") == (200, "ok\n".into()));
        let speaks_of_hosts = || get(&daemon, "/metrics").1.contains("muster_hosts");
        assert!(daemon.is_master || !speaks_of_hosts());
    }
    let (leader, slave) = (cluster.leader(), cluster.slaves().remove(1));
    assert_eq!(get(&slave, "/other").0, 404);
    assert_eq!(send(&slave, "POST /metrics HTTP/1.1").0, 405);
    assert_eq!(send(&slave, "nonsense").0, 400);

    await_lines(&leader, &["muster_master_leads 1", "muster_hosts{state=\"open\"} 2"]);
    let others = cluster.masters().into_iter().filter(|it| it.name != leader.name);
    others.for_each(|master| drop(master.kill()));
    await_lines(&leader, &["muster_master_leads 0", "muster_ready 0"]);
    assert!(!get(&leader, "/metrics").1.contains("muster_hosts"));
    await_lines(&slave, &["muster_slave_connected 0"]);
    assert_eq!(get(&slave, "/ready"), (503, "it has no connection to a leader\n".into()));
    assert_eq!([&leader, &slave].map(|daemon| get(daemon, "/health").0), [200; 2]);
}
