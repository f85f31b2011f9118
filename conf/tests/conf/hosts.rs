use muster_model::Members::{AllExcept, Only};
use muster_model::SlotLimit::{Fixed, PerCpu, Unlimited};
use muster_model::Slots;
use muster_model::testing::named;

use crate::site::{Site, names};

fn with_groups(rows: &str) -> Site {
    let listed = "Begin Host\nHOSTNAME server\ngpu1 1\ngpu2 1\nn[1-3] 1\nEnd Host";
    let groups = format!("Begin HostGroup\nGROUP_NAME GROUP_MEMBER\n{rows}\nEnd HostGroup");
    Site::new().with("lsf.cluster.farm", listed).with("lsb.hosts", groups)
}

fn with_rows(rows: &str) -> Site {
    let groups = "Begin HostGroup\nGROUP_NAME GROUP_MEMBER\nrack (n1 n2)\nEnd HostGroup";
    Site::new().with("lsb.hosts", format!("Begin Host\n{rows}\nEnd Host\n{groups}"))
}

#[test]
fn a_host_takes_its_own_row_then_that_of_its_group_then_the_default() {
    let rows = "mxj HOST_NAME r1m\n! default ()\n4 rack -\n0 N2\n() big ( )";
    let slots = with_rows(rows).warns(&[]).slots;
    let limits = ["n1", "n2", "big", "other"].map(|host| slots.limit(&named(host)).unwrap());
    assert_eq!(limits, [Fixed(Slots(4)), Fixed(Slots(0)), Unlimited, PerCpu]);
}

#[test]
fn without_a_default_row_only_the_named_hosts_take_jobs() {
    assert_eq!(with_rows("HOST_NAME MXJ\nn1 2").warns(&[]).slots.default, None);
    assert_eq!(with_rows("HOST_NAME MXJ").warns(&[]).slots.default, Some(PerCpu));
}

#[test]
fn an_unsupported_column_gets_one_warning() {
    with_rows("HOST_NAME MXJ JL/U\nn1 2 1\nn2 2 1").warns(&["lsb.hosts:2: \"JL/U\" is not"]);
}

#[test]
fn a_row_that_cannot_be_read_is_an_error() {
    for row in ["n1 many", "n1 -1", "n1 2 3", "n1 (2", "() 2", "all 2"] {
        with_rows(&format!("HOST_NAME MXJ\n{row}")).refuses(&["lsb.hosts:3: "]);
    }
    with_rows("n1 2").refuses(&["lsb.hosts:2: expected a header"]);
    with_rows("HOST_NAME MXJ mxj").refuses(&["lsb.hosts:2: the header repeats"]);
    with_rows("HOST_NAME MXJ\nLINUX64 0\ndefault !")
        .with("lsf.shared", "Begin HostType\nTYPENAME\nDEFAULT\nLINUX64\nEnd HostType")
        .refuses(&["lsb.hosts:3: a row for a host type"]);
}

#[test]
fn groups_are_made_of_hosts_ranges_and_earlier_groups() {
    let site = with_groups("a (n[1-3] ~n2)\nb (a gpu1)").with_queue("HOSTS = all ~B");
    assert_eq!(site.warns(&[]).queues[0].hosts, AllExcept(names("n1 n3 gpu1")));
    with_groups("a (all ~b)\nb (n1)").refuses(&["lsb.hosts:3: GROUP_MEMBER"]);
    with_groups("a (n1)\na (n2)\nn3 (n1)").refuses(&["lsb.hosts:4: ", "lsb.hosts:5: "]);
}

#[test]
fn lists_that_are_only_partly_supported_never_add_hosts() {
    let hosts = |members: &str, list, warning| {
        let site = with_groups(&format!("g ({members})")).with_queue(list);
        site.warns(&[warning]).queues.remove(0).hosts
    };
    let (wildcard, egroup) =
        ("lsb.hosts:3: GROUP_MEMBER: \"gpu*\"", "lsb.hosts:3: GROUP_MEMBER: eg");
    assert_eq!(hosts("gpu*", "HOSTS = g", wildcard), Only(names("gpu1 gpu2")));
    assert_eq!(hosts("gpu*", "HOSTS = all ~g", wildcard), Only(names("n1 n2 n3")));
    assert_eq!(hosts("!", "HOSTS = g n1", egroup), Only(names("n1")));
    assert_eq!(hosts("!", "HOSTS = all ~g", egroup), Only(names("")));
    let preference = "lsb.queues:3: HOSTS: host preferences";
    assert_eq!(hosts("n1", "HOSTS = g+2 n2", preference), Only(names("n1 n2")));
}
