//! What the files say of other clusters.

use std::time::Duration;

use muster_model::Target;
use muster_model::testing::named;

use crate::site::{Site, section};

#[test]
fn a_queue_says_where_it_sends_and_from_whom_it_takes() {
    let body = "SNDJOBS_TO = big@west+2 q@allclusters\nRCVJOBS_FROM = allclusters ~north\n\
        IMPT_JOBBKLG = infinit\nMAX_RSCHED_TIME = infinit\nMUSTER_FORWARD_AFTER = 0.5";
    let forwarding = Site::new().with_queue(body).queue(&[]).forwarding;
    let targets = [
        Target { queue: named("big"), cluster: Some(named("west")), preference: 2 },
        Target { queue: named("q"), cluster: None, preference: 0 },
    ];
    assert_eq!(forwarding.targets, targets);
    assert_eq!(["west", "north"].map(|it| forwarding.senders.allows(&named(it))), [true, false]);
    assert_eq!((forwarding.backlog, forwarding.recall_after), (None, None));
    assert_eq!(forwarding.forward_after, Some(Duration::from_secs(30)));
}

#[test]
fn a_queue_that_says_nothing_takes_from_nobody_and_a_bad_target_is_an_error() {
    assert!(!Site::new().with_queue("").queue(&[]).forwarding.senders.allows(&named("west")));
    Site::new().with_queue("SNDJOBS_TO = west").refuses_for("expected queue@cluster");
}

#[test]
fn a_guest_runs_as_an_account_on_which_both_clusters_agree() {
    let rows = "LOCAL REMOTE DIRECTION\nann (sim@west any) export\n(sim root) bob@west import";
    let config = Site::new().with("lsb.users", section("UserMap", rows)).warns(&[]);
    assert_eq!(config.exports(&named("ann"), &named("west")), [named("sim"), named("any")]);
    assert_eq!(config.exports(&named("ann"), &named("north")), [named("any")]);
    let account = |cluster, exported| {
        config.import(&named("bob"), &named(cluster), &[named(exported)]).ok().cloned()
    };
    assert_eq!(account("west", "sim"), Some(named("sim")));
    assert_eq!(
        [account("north", "sim"), account("west", "ann"), account("west", "root")],
        [None, None, None]
    );
}

#[test]
fn remote_clusters_leaves_out_whoever_it_does_not_list() {
    let rows = section("RemoteClusters", "CLUSTERNAME CACHE_INTERVAL\nwest 60");
    let config = Site::new().with("lsf.cluster.farm", rows).warns(&[]);
    assert_eq!(
        ["west", "north"].map(|it| config.remote_clusters.allows(&named(it))),
        [true, false]
    );
}
