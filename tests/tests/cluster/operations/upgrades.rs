//! Going from one release to the next.

use std::fs;

use muster_tests::{Cluster, Setup, checkout};

use super::masters::under_load;
use super::said;

#[test]
fn a_rolling_restart_onto_other_programs_disturbs_no_job_and_no_command() {
    let cluster = Setup::default().masters(3).hosts(2).start();
    cluster.ok(r#"mkdir new && old=$(readlink "$CLUSTER/bin/muster") && cp "$old" "$old-master" "$old-slave" new"#);
    under_load(&cluster, || {
        assert!(cluster.ok("new/muster restart").starts_with("Restarted, as Muster "));
    });
    let new = cluster.directory().join("new");
    for daemon in cluster.daemons() {
        let program = fs::read_link(format!("/proc/{}/exe", daemon.pid.unwrap())).unwrap();
        assert!(program.starts_with(&new), "{} runs {}", daemon.name, program.display());
    }
    assert_eq!(fs::read_link(cluster.home().join("bin/bsub")).unwrap(), new.join("muster"));
}

#[test]
fn a_service_manager_can_run_the_daemons_in_the_foreground() {
    let cluster = Cluster::start();
    cluster.down();
    let services = ["master", "slave"].map(|name| cluster.spawn(format!("exec muster run {name}")));
    assert_eq!(cluster.output_of("echo served"), "served\n");
    let pids: Vec<_> = cluster.daemons().iter().map(|daemon| daemon.pid.unwrap()).collect();
    assert_eq!(pids, services.each_ref().map(|service| service.pid()));
    super::check_refused(&cluster, "muster restart", "a service manager runs master1");
}

/// What `scripts/make-golden` has left in each.
const JOBS: &str =
    "1 0 DONE - first\n2 0 EXIT 3 failed\n3 1 PSUSP - held[1]\n3 2 PSUSP - held[2]\n";

/// A directory for each format, which is never written again once that is released.
fn golden_directories() -> Vec<std::path::PathBuf> {
    let entries = fs::read_dir(checkout().join("tests/golden")).unwrap();
    let directories: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    assert_eq!(directories.len(), muster_state::store::FORMAT as usize);
    directories
}

#[track_caller]
fn check_golden_jobs(cluster: &Cluster) {
    let listing = "bjobs -a -u all -noheader -o 'jobid jobindex stat exit_code job_name' | sort";
    let is_known = cluster.ok(listing);
    assert_eq!(is_known, JOBS);
    assert!(cluster.ok("bhist -u all -l 2").contains("Exited with exit code 3"));
}

#[test]
fn the_store_of_every_format_opens_whole() {
    for golden in golden_directories() {
        let cluster = Cluster::start();
        cluster.down();
        cluster
            .with("GOLDEN", golden)
            .ok(r#"cd "$CLUSTER/masters" && rm -r master1 && tar -xzof "$GOLDEN/master1.tar.gz""#);
        let _daemons = ["master", "slave"].map(|it| cluster.spawn(format!("exec muster run {it}")));
        check_golden_jobs(&cluster);
    }
}

#[test]
fn the_backup_of_every_format_is_restored_whole() {
    for golden in golden_directories() {
        let cluster = Setup::default().prepare();
        said(
            &cluster.with("GOLDEN", golden),
            r#"muster restore "$GOLDEN/backup" --dir "$CLUSTER""#,
        );
        cluster.up();
        check_golden_jobs(&cluster);
        cluster.ok("bresume 3");
        assert_eq!(cluster.output_of("echo new"), "new\n");
    }
}

#[test]
fn job_ids_go_on_from_those_of_lsf() {
    let parameters =
        |first| format!("Begin Parameters\nMUSTER_FIRST_JOB_ID={first}\nEnd Parameters");
    let cluster = Setup::default().file("lsb.params", &parameters(8_000_000)).start();
    assert_eq!([cluster.submit("true"), cluster.submit("true")], [8_000_000, 8_000_001]);
    cluster.write("site/lsb.params", parameters(5));
    cluster.up_with("--conf site");
    assert_eq!(cluster.submit("true"), 8_000_002);
}
