//! Help and manual pages.

use muster_tests::{Cluster, skip};

#[test]
fn man_finds_a_page_for_every_command_and_formats_it_without_complaint() {
    let cluster = Cluster::start();
    if cluster.run("command -v man && command -v groff").code != 0 {
        return skip("man and groff are not installed");
    }
    let with_cluster = |line: &str| {
        cluster.with("MANPATH", "/nowhere").ok(format!("eval \"$(muster env)\" && {line}"))
    };
    let found = with_cluster("man -w $(ls \"$CLUSTER/bin\") muster-up");
    assert_eq!(found.lines().count(), cluster.ok("ls \"$CLUSTER/bin\"").lines().count() + 1);
    with_cluster("groff -man -Tutf8 -ww -z $(man -w $(ls \"$CLUSTER/bin\" | grep -v muster))");

    let text = |name: &str| with_cluster(&format!("MANWIDTH=200 man {name}"));
    let (page, help) = (text("bsub"), cluster.run("bsub -h").stderr);
    for shared in ["-q queue", "bsub < job.sh"] {
        assert!(page.contains(shared) && help.contains(shared), "{shared}:\n{page}\n{help}");
    }
    assert!(text("badmin").contains("badmin hclose [options] [host... | group... | all]"));
}
