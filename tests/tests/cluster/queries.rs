//! `lsid`.

use muster_tests::Setup;

#[test]
fn lsid_names_muster_the_cluster_and_the_master() {
    let cluster = Setup::default().prepare();
    cluster.up_with("--name lab");
    let said = cluster.ok("lsid");
    let names = format!("\n\nMy cluster name is lab\nMy master name is {}\n", cluster.own_host());
    assert!(said.starts_with("Muster, LSF-compatible 10.1.") && said.ends_with(&names), "{said}");
}
