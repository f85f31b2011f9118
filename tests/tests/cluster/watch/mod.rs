//! Keeping watch over a cluster: hosts that close themselves or come and go, metrics, the doctor.

mod closing;
mod doctor;
mod elastic;
mod metrics;

use muster_tests::{Cluster, LicenceServer, MountPoint, Setup, Shell};

const GENERATED: &str = include_str!("../../../../conf/examples/lsf.conf");

/// `lines` are added to the usual `lsf.conf`.
fn site(lines: &str) -> Setup {
    Setup::default().file("lsf.conf", GENERATED).file("lsf.conf", lines)
}

/// Schedules the feature `sim` of `server`, in the domain `Lan`.
fn licence_file(server: &LicenceServer) -> String {
    format!(
        "Begin Parameters\nLM_STAT_INTERVAL = 0.2\nEnd Parameters\n\
         Begin ServiceDomain\nNAME = Lan\nLIC_SERVERS = (({}))\nLMSTAT_PATH = {}\nEnd ServiceDomain\n\
         Begin Feature\nNAME = sim\nDISTRIBUTION = Lan(default 1)\nEnd Feature",
        server.address(),
        LicenceServer::directory().display()
    )
}

/// A cluster in which the directory of `host2` is on a small disk at `point`.
fn with_small_spool(setup: Setup, point: &MountPoint) -> Cluster {
    let cluster = setup.start();
    point.mount(8);
    cluster.with("DISK", point.path()).ok("ln -s \"$DISK\" \"$CLUSTER\"/hosts/host2");
    cluster.up_with("--hosts 2");
    cluster
}

#[track_caller]
fn await_status(shell: &Shell, host: &str, status: &str) {
    let line = format!("bhosts -noheader -o 'status comments' {host}");
    shell.await_output(&line, &format!("{status}\n"));
}
