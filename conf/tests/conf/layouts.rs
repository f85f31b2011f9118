use std::time::Duration;

use muster_conf::{Settings, cluster_name, generate, reload};
use muster_model::testing::{list, named};
use muster_model::{HostPolicy, MemoryEnforcement, SizeUnit, SlotLimit, Slots, Timestamp};

use crate::site::{Site, section};

const QUEUE: &str = "Begin Queue\nQUEUE_NAME = q\nEnd Queue";

#[test]
fn generated_files_load_without_a_warning() {
    for (slots, limit) in [(None, SlotLimit::PerCpu), (Some(Slots(3)), SlotLimit::Fixed(Slots(3)))]
    {
        let files =
            generate(&Settings { cluster: named("c1"), administrator: named("ann"), slots });
        let site = files.iter().fold(Site::empty(), |site, (path, text)| site.with(path, text));
        let cluster = site.warns(&[]);
        let queues: Vec<_> =
            cluster.queues.iter().map(|it| (it.name.as_str(), it.priority)).collect();
        assert_eq!(queues, [("priority", 43), ("normal", 30), ("idle", 20)]);
        assert_eq!((cluster.name, cluster.administrators), (named("c1"), list("ann")));
        assert_eq!(cluster.hosts.default, Some(HostPolicy::new(limit)));
        assert_eq!(cluster.parameters.default_queues, [named("normal")]);
        assert_eq!(cluster.parameters.size_unit, Some(SizeUnit::Mega));
        assert_eq!(cluster.parameters.memory_enforcement, MemoryEnforcement::Job);
        assert_eq!(cluster.parameters.max_array_index, 1_000_000);
        assert_eq!(cluster.parameters.accept_interval, Duration::ZERO);
        assert_eq!(cluster.parameters.max_user_priority, Some(100));
    }
}

#[test]
fn lsf_conf_may_point_to_other_directories() {
    let site = Site::empty().with("top/lsf.cluster.farm", "");
    let text = format!("LSF_CONFDIR={0}/top\nLSB_CONFDIR={0}/batch", site.path().display());
    let site = site.with("lsf.conf", text).with("batch/farm/configdir/lsb.queues", QUEUE);
    let loaded = site.load().unwrap();
    assert_eq!(site.warns(&[]).queues[0].name.as_str(), "q");
    assert_eq!(reload(&loaded.configuration, Timestamp(0)).unwrap(), loaded);
    Site::new().with("lsf.conf", "LSB_CONFDIR=gone").refuses(&["lsf.conf:1: LSB_CONFDIR"]);
}

#[test]
fn the_name_comes_from_lsf_conf_then_the_cluster_file_then_lsf_shared() {
    let name = |site: &Site| {
        let loaded = site.load().ok().map(|loaded| loaded.configuration.cluster.name);
        assert_eq!(loaded, cluster_name(site.path()));
        loaded.map(|name| name.to_string())
    };
    let site = Site::new();
    assert_eq!(name(&site).unwrap(), "farm");
    let site = site.with("lsf.cluster.lab", "");
    assert_eq!(name(&site), None);
    let site = site.with("lsf.shared", "Begin Cluster\nClusterName\nlab\nremote\nEnd Cluster");
    assert_eq!(name(&site).unwrap(), "lab");
    assert_eq!(name(&site.with("lsf.conf", "MUSTER_CLUSTER=farm")).unwrap(), "farm");
}

#[test]
fn live_copies_are_read_in_place_of_their_originals() {
    let admins = |name| section("ClusterAdmins", &format!("Administrators = {name}"));
    let site = Site::new()
        .with("lsf.conf", "LSF_LIVE_CONFDIR=live")
        .with("lsf.cluster.farm", admins("ann"))
        .with("live/lsf.cluster.farm", admins("bob"))
        .with("lsbatch/farm/configdir/lsb.params", section("Parameters", "DEFAULT_QUEUE = q"))
        .with("lsbatch/farm/configdir/lsb.queues", "Begin Queue")
        .with("live/lsbatch/farm/configdir/lsb.queues", QUEUE);
    let cluster = site.warns(&["lsbatch/farm/configdir/lsb.queues: /", "lsf.cluster.farm: /"]);
    assert_eq!((cluster.administrators, cluster.queues.len()), (list("bob"), 1));
    assert_eq!(cluster.parameters.default_queues, [named("q")]);
    let loaded = site.load().unwrap().configuration;
    assert_eq!(reload(&loaded, Timestamp(0)).unwrap().configuration, loaded);
}

#[test]
fn files_without_effect_are_named() {
    let unread = ["lsf.sudoers", "lsb.modules", "lsb.hosts.old", "lsb.queues", "lsb.user"];
    let site = unread.iter().fold(Site::new(), |site, name| site.with(name, "x"));
    site.with("lsbatch/farm/configdir/lsb.queues", QUEUE).warns(&[
        "lsb.queues: /",
        "lsb.user: this file is not supported here, and is ignored; did you mean lsb.users?",
        "lsf.sudoers: this file is not supported",
    ]);
    Site::new()
        .with("lsbatch/old/configdir/lsb.queues", QUEUE)
        .warns(&["lsbatch/old/configdir: the cluster is named farm"]);
}

#[test]
fn a_supported_file_in_the_wrong_place_is_told_where_it_belongs() {
    let site = Site::empty().with("lsf.conf", "LSF_CONFDIR=top").with("top/lsf.cluster.farm", "");
    let site = site.with("lsf.shared", "").with("lsb.queues", QUEUE);
    let top = site.path().join("top");
    let warning = |file, directory| {
        format!(
            "{file}: this file is ignored here; it belongs at {}{directory}{file}",
            top.display()
        )
    };
    site.warns(&[&warning("lsb.queues", "/lsbatch/farm/configdir/"), &warning("lsf.shared", "/")]);
}

#[test]
fn a_file_that_cannot_be_read_is_not_taken_to_be_absent() {
    Site::empty().refuses(&["lsf.conf: Cannot open lsf.conf file"]);
    Site::new().with("lsb.queues/x", "").refuses(&["lsb.queues: cannot read the file"]);
    let wide: Vec<_> = QUEUE.encode_utf16().flat_map(u16::to_le_bytes).collect();
    Site::new().with("lsb.queues", wide).refuses_for("UTF-16");
}
