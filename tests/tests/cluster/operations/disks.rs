//! A master whose disk is full.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use muster_tests::{Cluster, Daemon, Running, Setup, gate, skip, wait_until};

use super::states;

/// A master that has been moved to a small disk, which only it can see and which goes with it.
struct Cramped {
    _master: Running,
    directory: PathBuf,
}

impl Cramped {
    fn make(cluster: &Cluster, master: &Daemon) -> Option<Self> {
        if cluster.run("unshare --mount true").code != 0 {
            skip("only root can mount a small disk, and not in every container");
            return None;
        }
        master.kill();
        let shell = cluster.with("DIR", &master.directory).with("NAME", &master.name);
        let running = shell.spawn(
            r#"mv "$DIR" store && mkdir "$DIR" && rm store/reserve && exec unshare --mount sh -ec '
               mount -t tmpfs -o size=24m small "$DIR"; cp -a store/. "$DIR"
               exec setpriv --pdeathsig KILL muster run "$NAME" 2>>"$DIR.log"'"#,
        );
        let directory = format!("/proc/{}/root{}", running.pid(), master.directory.display());
        let cramped = Self { _master: running, directory: directory.into() };
        wait_until("its reserve", || cramped.directory.join("reserve").exists());
        Some(cramped)
    }

    fn fill(&self) {
        let options = File::options().append(true).create(true).clone();
        let mut filler = options.open(self.directory.join("filler")).unwrap();
        while filler.write_all(&[0; 1 << 16]).is_ok() {}
    }

    fn make_room(&self) {
        fs::remove_file(self.directory.join("filler")).unwrap();
    }
}

#[test]
fn the_only_master_refuses_jobs_while_its_disk_is_full_and_loses_none() {
    let cluster = Cluster::start();
    let Some(disk) = Cramped::make(&cluster, &cluster.leader()) else { return };
    let mut jobs = vec![cluster.start_job(format!("'{}; exit 5'", gate("go")))];
    disk.fill();
    wait_until("it to notice", || states(&cluster) == ["master1 disk-full"]);
    let refused = cluster.run("bsub true");
    assert!(
        refused.code == 255 && refused.stderr.starts_with("The disk of master1 on <"),
        "{refused:?}"
    );
    cluster.write("go", "");
    assert_eq!(cluster.ending(jobs[0]), "EXIT 5 -");

    disk.make_room();
    wait_until("it to notice", || states(&cluster) == ["master1 leader"]);
    jobs.push(cluster.submit("true"));
    cluster.ending(jobs[1]);
    assert_eq!(cluster.listed("-a"), jobs);
}

#[test]
fn a_master_whose_writes_fail_waits_for_room_and_loses_nothing() {
    let cluster = Cluster::start();
    let master = cluster.leader();
    let Some(disk) = Cramped::make(&cluster, &master) else { return };
    let job = cluster.submit("-H true");
    // Messages are taken even while jobs are refused.
    let mut posting =
        cluster.spawn(format!("until [ -e enough ]; do bpost -d word {job} || exit; done"));
    wait_until("a write to fail", || {
        disk.fill();
        assert!(posting.is_running());
        master.log().contains("waits for room")
    });
    cluster.write("enough", "");
    disk.make_room();
    assert_eq!(posting.finish().code, 0);
    wait_until("it to lead again", || {
        cluster.run("muster master list").stdout.contains(" leader ")
    });
    cluster.ok(format!("bresume {job}"));
    assert_eq!(cluster.ending(job), "DONE - -");
}

#[test]
fn a_leader_whose_disk_is_full_hands_over() {
    let cluster = Setup::default().masters(3).start();
    let Some(disk) = Cramped::make(&cluster, &cluster.masters()[0]) else { return };
    wait_until("it to lead", || cluster.run("muster master lead 1").code == 0);
    disk.fill();
    wait_until("another to lead", || {
        states(&cluster).iter().any(|it| it.ends_with("leader") && !it.starts_with("master1"))
    });
    assert_eq!(cluster.output_of("echo taken"), "taken\n");
}
