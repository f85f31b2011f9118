use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;

use muster_conf::{Loaded, load, load_with, reload, reload_with};
use muster_model::testing::{list, named, shares};
use muster_model::{ClusterConfig, Number, Slots, Timestamp, UserLimits};

use crate::accounts::Directory;
use crate::site::{Site, section};

const HOUR: i64 = 3_600_000;

fn with_groups(rows: &str) -> Site {
    let groups = section("UserGroup", &format!("GROUP_NAME GROUP_MEMBER USER_SHARES\n{rows}"));
    Site::new().with("lsf.conf", "LSF_SERVERDIR=/lsf/etc").with("lsb.users", groups)
}

fn with_limits(rows: &str) -> Site {
    let groups = section("UserGroup", "GROUP_NAME GROUP_MEMBER\nteam (ann bob)\nmost (all ~cy)");
    Site::new().with("lsb.users", section("User", &format!("USER_NAME MAX_JOBS\n{rows}")) + &groups)
}

/// Who may submit to the first queue.
fn admitted(cluster: &ClusterConfig) -> String {
    let is_admitted = |user: &&str| cluster.lists_user(&cluster.queues[0].users, &named(user));
    ["ann", "bob", "cy", "dee"].into_iter().filter(is_admitted).collect::<Vec<_>>().join(" ")
}

fn admitted_by(loaded: &Loaded) -> String {
    admitted(&loaded.configuration.cluster)
}

#[test]
fn groups_hold_users_unix_groups_and_earlier_groups() {
    let admitted = |users| {
        let site = with_groups("inner (ann dee)\nouter (inner staff ~dee)\nmost (all ~inner)");
        admitted(&site.with_queue(&format!("USERS = {users}")).warns(&[]))
    };
    assert_eq!(admitted("outer"), "ann bob");
    assert_eq!(admitted("most"), "bob cy");
    assert_eq!(admitted("all ~staff/"), "ann cy dee");
}

#[test]
fn a_user_whom_the_files_name_is_in_its_primary_group() {
    let site = with_groups("leads (cy)").with_queue("USERS = staff");
    assert_eq!(admitted(&site.warns(&[])), "bob cy");
}

#[test]
fn groups_and_shares_form_no_loop() {
    with_groups("a (b)\nb (a)").refuses_for("the group b must be defined in an earlier row");
    with_groups("a (a)").refuses_for("the group a must be defined in an earlier row");
    with_groups("a (ann) ([a, 1])").refuses_for("a share of itself is a loop");
    with_groups("all (ann)").refuses_for("a plain name that means nothing else");
}

#[test]
fn a_group_divides_its_share() {
    let cluster = with_groups("a (ann) ([a@, 1])\nb (a bob) ([a, 3] [others, 1])").warns(&[]);
    let expected = [(named("a"), shares("a@:1")), (named("b"), shares("a/:3 others:1"))];
    assert_eq!(cluster.users.shares, expected.into());
}

#[test]
fn a_slip_in_a_groups_name_gets_a_warning() {
    let warns = |body, warning| with_groups("temps (bob)").with_queue(body).warns(&[warning]);
    warns("USERS = all ~tmeps", "lsb.queues:3: USERS: \"tmeps\" is taken for a user; did you mean");
    warns("USERS = tmeps/", "lsb.queues:3: USERS: there is no group \"tmeps\", so it is empty");
}

#[test]
fn administrators_are_users_or_groups_but_never_everyone() {
    let with = |names| {
        let admins = section("ClusterAdmins", &format!("Administrators = {names}"));
        with_groups("ops (bob)\nworld (all)").with("lsf.cluster.farm", admins)
    };
    assert_eq!(with("ann ops").warns(&[]).administrators, list("ann ops/"));
    let cluster = with("world").warns(&["lsf.cluster.farm:2: ADMINISTRATORS = \"world\": each"]);
    assert_eq!(cluster.administrators, list("none"));
}

#[test]
fn a_row_of_limits_has_four_columns() {
    let users = Site::farm().warns(&[]).users;
    let (slots, per_processor) = (Some(Slots(20)), Some(Number(0.5)));
    let expected = UserLimits { slots, per_processor, pending: Some(1000), hosts: Some(2) };
    assert_eq!(users.limits(&named("bob")), expected);
    let rows = section("User", "USER_NAME MUSTER_MAX_HOSTS\nann few");
    Site::new().with("lsb.users", rows).refuses(&["lsb.users:3: MUSTER_MAX_HOSTS = \"few\""]);
}

#[test]
fn a_users_own_row_beats_that_for_a_groups_members_and_then_the_default() {
    let slots = |limits: UserLimits| limits.slots.map_or(0, |slots| slots.0);
    for (rows, of_users, of_team) in [
        ("team@ 2\nann 1\ndefault 9", [1, 2, 9, 9], 0),
        ("team 5", [0, 0, 0, 0], 5),
        ("default 9", [9, 9, 9, 9], 9),
        ("most@ 3\nteam@ 2\ndefault 9", [2, 2, 9, 3], 0),
    ] {
        let users = with_limits(rows).warns(&[]).users;
        let found = ["ann", "bob", "cy", "dee"].map(|user| slots(users.limits(&named(user))));
        assert_eq!(
            (found, users.of_groups.get("team").copied().map_or(0, slots)),
            (of_users, of_team)
        );
    }
}

#[test]
fn a_reload_looks_groups_up_afresh_and_keeps_them_if_that_fails() {
    let site = with_groups("team (!)").with_queue("USERS = team staff");
    let accounts = |staff, egroup| Directory { staff, egroup };
    let first = load_with(site.path(), Timestamp(5), &accounts(Some("bob"), Ok("ann\n"))).unwrap();
    assert_eq!(admitted_by(&first), "ann bob");
    assert_eq!(first.configuration.valid_until, Some(Timestamp(HOUR)));

    let again =
        |from: &Loaded, with| reload_with(&from.configuration, Timestamp(HOUR), &with).unwrap();
    let second = again(&first, accounts(Some("cy"), Ok("dee")));
    assert_eq!(admitted_by(&second), "cy dee");
    assert_eq!(second.configuration.valid_until, Some(Timestamp(2 * HOUR)));

    let third = again(&second, accounts(None, Err(ErrorKind::TimedOut)));
    assert_eq!(third.configuration, second.configuration);
    let warnings = [
        "lsb.queues:3: USERS: the lookup of users and groups failed: it is down",
        "lsb.users:3: GROUP_MEMBER: the runs of egroup together pass the limit of 60 seconds",
    ];
    site.compare(&third.warnings, &warnings);
}

#[test]
fn a_first_load_needs_its_groups() {
    with_groups("team (!)").refuses(&["lsb.users:3: GROUP_MEMBER = \"!\": /lsf/etc/egroup failed"]);
    with_groups("team (!)").with("lsf.conf", "").refuses_for("set LSF_SERVERDIR");
    let (site, down) =
        (with_groups("team (staff)"), Directory { staff: None, ..Directory::default() });
    assert!(load_with(site.path(), Timestamp(0), &down).is_err());
}

#[test]
fn egroup_update_interval_is_in_hours_or_minutes() {
    for (value, until) in [("3", 3 * HOUR), ("15m", HOUR / 4)] {
        let parameters = section("Parameters", &format!("EGROUP_UPDATE_INTERVAL = {value}"));
        let loaded = with_groups("team (staff)").with("lsb.params", parameters).load().unwrap();
        assert_eq!(loaded.configuration.valid_until, Some(Timestamp(until)));
    }
}

#[test]
fn the_sites_egroup_is_asked_for_users_and_for_hosts() {
    let script = |user| {
        format!("#!/bin/sh\ncase \"$*\" in '-u team') echo {user};; '-m rack') echo N1 n2;; esac")
    };
    let site = with_groups("team (!)").with("egroup", script("ann"));
    fs::set_permissions(site.path().join("egroup"), Permissions::from_mode(0o755)).unwrap();
    let lsf_conf = format!("LSF_SERVERDIR={}", site.path().display());
    let racks = section("HostGroup", "GROUP_NAME GROUP_MEMBER\nrack (!)");
    let site = site.with("lsf.conf", lsf_conf).with("lsb.hosts", racks).with_queue("USERS = team");
    let loaded = load(site.path(), Timestamp(0)).unwrap();
    assert_eq!(loaded.configuration.cluster.hosts.groups["rack"], list("n1 n2"));
    assert_eq!(admitted_by(&loaded), "ann");
    let _site = site.with("egroup", script("bob"));
    assert_eq!(admitted_by(&reload(&loaded.configuration, Timestamp(HOUR)).unwrap()), "bob");
}
