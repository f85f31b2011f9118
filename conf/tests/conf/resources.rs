use std::time::Duration;

use muster_model::requirement::Per;
use muster_model::testing::{list, named};
use muster_model::{Number, Pool, Resource, ResourceConfig, ResourceKind, Value};

use crate::site::{Site, section};

fn with_map(row: &str) -> Site {
    let map = section("ResourceMap", &format!("RESOURCENAME LOCATION\n{row}"));
    Site::with_resources().with("lsf.cluster.farm", map)
}

fn pool(hosts: &str, is_shared: bool, value: Option<f64>, reporters: &str) -> Pool {
    let value = value.map(|value| Value::Number(Number(value)));
    let reporters = reporters.split_whitespace().map(named).collect();
    Pool { hosts: list(hosts), is_shared, value, reporters }
}

#[test]
fn a_resource_is_a_static_boolean_unless_its_row_says_more() {
    let rows = "RESOURCENAME TYPE INTERVAL INCREASING CONSUMABLE RELEASE DESCRIPTION\nplain\n\
        heat numeric 30 Y N N (ncpus := a, b/c (d))\nlic Numeric () () () () ()";
    let found = Site::new().with("lsf.shared", section("Resource", rows)).warns(&[]).resources;
    let heat = ResourceConfig {
        interval: Some(Duration::from_secs(30)),
        is_increasing: true,
        is_consumable: false,
        is_released: false,
        description: "ncpus := a, b/c (d)".into(),
        ..ResourceConfig::new(ResourceKind::Numeric)
    };
    assert_eq!(found["plain"], ResourceConfig::new(ResourceKind::Boolean));
    assert_eq!(found["heat"], heat);
    assert!(found["lic"].is_consumable && found["lic"].is_released);
}

#[test]
fn a_resource_needs_a_name_that_a_formula_can_use() {
    let rows = "RESOURCENAME TYPE\nmem Numeric\n2x\na-b\nok\nok String\nodd Colour";
    let cluster = Site::new().with("lsf.shared", section("Resource", rows)).warns(&[
        "lsf.shared:3: RESOURCENAME = \"mem\": this name is built in",
        "lsf.shared:4: RESOURCENAME = \"2x\": expected letters",
        "lsf.shared:5: RESOURCENAME = \"a-b\": expected letters",
        "lsf.shared:7: RESOURCENAME = \"ok\": an earlier row defines it",
        "lsf.shared:8: TYPE = \"Colour\": expected one of Boolean, Numeric, String",
    ]);
    assert_eq!(
        cluster.resources,
        [(named("ok"), ResourceConfig::new(ResourceKind::Boolean))].into()
    );
}

#[test]
fn each_bracket_group_of_the_map_is_one_pool() {
    for (row, expected) in [
        ("lic (10@[all])", vec![pool("all", true, Some(10.0), "")]),
        ("lic (2@[all ~h3])", vec![pool("all ~h3", true, Some(2.0), "")]),
        ("lic 3@[default]", vec![pool("all", false, Some(3.0), "")]),
        ("heat [default]", vec![pool("all", false, None, "")]),
        ("heat ([z h[1-3] ~h2])", vec![pool("z h1 h2 h3 ~h2", true, None, "z h1 h3")]),
        ("big ([h1])", vec![pool("h1", true, Some(1.0), "h1")]),
        (
            "lic (4@[others] 2@[h2 h1])",
            vec![pool("h1 h2", true, Some(2.0), "h2 h1"), pool("others", true, Some(4.0), "")],
        ),
        ("lic 2@[h1 h2]", vec![pool("h1 h2", true, Some(2.0), "h1 h2")]),
        (
            "heat [h1] [h2 h3]",
            vec![pool("h1", true, None, "h1"), pool("h2 h3", true, None, "h2 h3")],
        ),
    ] {
        let name = row.split(' ').next().unwrap();
        assert_eq!(with_map(row).warns(&[]).resources[name].pools, expected, "{row}");
    }
}

#[test]
fn a_map_that_cannot_be_used_says_why() {
    for row in ["lic (10[all])", "lic (many@[all])", "lic (10@[all)", "lic all", "lic"] {
        with_map(row).refuses(&["lsf.cluster.farm:3: "]);
    }
    with_map("lic [all]").warns(&["lsf.cluster.farm:3: LOCATION: a static resource has no value"]);
    with_map("lick 1@[all]")
        .warns(&["lsf.cluster.farm:3: RESOURCENAME = \"lick\": lsf.shared def"]);
}

#[test]
fn reservation_usage_says_what_rusage_is_multiplied_by() {
    let rows = "RESOURCE METHOD RESERVE\nlic PER_JOB N\nmem per_task Y\nbig PER_HOST";
    let site = Site::with_resources().with("lsb.resources", section("ReservationUsage", rows));
    let cluster = site.warns(&[
        "lsb.resources:4: RESERVE = \"Y\": only N is supported",
        "lsb.resources:5: RESOURCE = \"big\": the resource big is not numeric",
    ]);
    let expected = [(Resource::Site(named("lic")), Per::Job), (Resource::FreeMemory, Per::Task)];
    assert_eq!(cluster.parameters.methods, expected.into());
}
