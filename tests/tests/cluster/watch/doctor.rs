//! `muster doctor` names the troubles that a test can really bring about.

use std::fs;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use muster_tests::{LicenceServer, MountPoint, Setup, Shell, ordinary_users, wait_for};
use muster_transport::Authority;

use super::{licence_file, site, with_small_spool};

/// Whether a host has cgroups is up to the machine, so that problem is left out.
fn problems(shell: &Shell) -> Vec<String> {
    let ran = shell.run("muster doctor");
    let all: Vec<_> = ran.stdout.lines().filter_map(|it| it.strip_prefix("PROBLEM: ")).collect();
    assert_eq!(ran.code, if all.is_empty() { 0 } else { 1 }, "{ran:?}");
    assert_eq!(ran.stdout.matches("\n    FIX: ").count(), all.len(), "{ran:?}");
    assert_eq!(ran.stdout.ends_with("No problem found.\n"), all.is_empty(), "{ran:?}");
    all.into_iter().filter(|it| !it.contains("no cgroups")).map(Into::into).collect()
}

/// Waits until the problems begin like these.
#[track_caller]
fn await_problems(shell: &Shell, expected: &[&str]) {
    wait_for(&format!("the doctor to find {expected:?}"), || {
        let found = problems(shell);
        let agree = found.iter().zip(expected).all(|(found, start)| found.starts_with(start));
        (agree && found.len() == expected.len()).then_some(())
    });
}

#[test]
fn it_names_a_master_that_is_down_and_then_the_lack_of_a_quorum() {
    let cluster = Setup::default().masters(3).start();
    assert_eq!(problems(&cluster), [""; 0]);
    cluster.masters()[0].kill();
    await_problems(&cluster, &["master1: the master does not answer"]);
    cluster.masters()[2].kill();
    await_problems(&cluster, &["No quorum: 1 of 3 masters answer", "master1, master3: "]);
    cluster.down();
    let down = ["No quorum: 0 of 3", "The slave at ", "master1, master2, master3: "];
    await_problems(&cluster, &down);
    let ran = cluster.run("muster doctor --dir nowhere");
    assert!(ran.code == 1 && ran.stderr.contains("there is no cluster in"), "{ran:?}");
}

#[test]
fn it_names_a_full_spool_while_that_lasts() {
    let Some(point) = MountPoint::new() else { return };
    let cluster = with_small_spool(site(""), &point);
    point.fill();
    await_problems(&cluster, &["host2: it has closed itself: the disk of its spool is full"]);
    point.make_room();
    await_problems(&cluster, &[]);
}

#[test]
fn it_names_a_certificate_near_its_end_and_the_fix_works() {
    let cluster = Setup::default().hosts(2).start();
    let slave = cluster.slaves().remove(1);
    slave.kill();
    // A token holds the only kind of certificate whose life can be chosen.
    let authority = Authority::open(&cluster.home().join("authority")).unwrap();
    let token = authority.join_token(&"host2".parse().unwrap(), Duration::from_hours(60)).unwrap();
    let files = ["authority.der", "certificate.der", "key.der"];
    let path = |file| slave.directory.join("credentials").join(file);
    let key = fs::read(path("key.der")).unwrap();
    for (file, part) in files.into_iter().zip(token.split('.')) {
        fs::write(path(file), BASE64.decode(part).unwrap()).unwrap();
    }
    let ending = "host2: its certificate runs out within 3 days";
    await_problems(&cluster, &["host2: its slave is down", ending]);
    fs::write(path("key.der"), key).unwrap();
    cluster.up();
    await_problems(&cluster, &[]);
}

#[test]
fn it_names_missing_cgroups_and_a_user_whom_a_host_cannot_become() {
    let Some([ann, _]) = ordinary_users() else { return };
    let cluster = site("LSF_ROOT_USER=Y").owned_by(&ann).start();
    let (host, ran) = (cluster.own_host(), cluster.run("muster doctor"));
    assert!(ran.stdout.starts_with(&format!("PROBLEM: {host}: it has no cgroups")), "{ran:?}");
    assert_eq!(ran.code, 1);

    let root = cluster.shell_of(&nix::unistd::User::from_name("root").unwrap().unwrap());
    root.ending(root.submit("true"));
    await_problems(&cluster, &[&format!("{host}: it could not run a job as user root")]);
    assert!(root.run("muster doctor").stdout.contains("The masters were not examined"));
}

#[test]
fn it_names_a_licence_server_while_its_polls_fail() {
    let server = LicenceServer::start("sim=1");
    let cluster = site("").file("lsf.licensescheduler", &licence_file(&server)).start();
    server.await_poll("answered");
    assert_eq!(problems(&cluster), [""; 0]);
    server.set_polls("fail");
    await_problems(
        &cluster,
        &[&format!("The poll of licence server {} is stale", server.address())],
    );
    server.set_polls("answer");
    await_problems(&cluster, &[]);
}
