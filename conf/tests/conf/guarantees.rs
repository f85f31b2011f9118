//! Service classes, guaranteed pools, and who may make advance reservations.

use std::time::Duration;

use muster_model::requirement::Expression;
use muster_model::testing::{list, named};
use muster_model::{
    Amount, Counted, Guarantee, List, Loans, Number, Portion, ReservationRight, Resource,
    ServiceClass,
};

use crate::site::{Site, section};

/// `body` begins on line 3.
fn with_pool(body: &str) -> Site {
    let class = |name| section("ServiceClass", &format!("NAME = {name}\nGOALS = [GUARANTEE]"));
    let pool = section("GuaranteedResourcePool", &format!("NAME = p\n{body}"));
    let site = Site::with_resources().with("lsb.serviceclasses", class("one") + &class("two"));
    site.with("lsb.resources", pool)
}

#[test]
fn a_class_a_pool_and_a_right_to_reserve_are_read() {
    let cluster = Site::farm().warns(&[]);
    let class = ServiceClass {
        name: named("tapeout"),
        description: "The next chip".into(),
        users: list("design/"),
        queues: list("normal"),
        projects: list("chip"),
        applications: Some(list("spice")),
        attaches: true,
    };
    let longest = Some(Duration::from_mins(10));
    let pool = Guarantee {
        name: "reserve".into(),
        counted: Counted::Slots,
        hosts: list("nodes/"),
        select: Some(Expression::Flag(named("bigmem"))),
        owners: vec![(named("tapeout"), Portion::Percent(Number(25.0)))],
        loans: Some(Loans { queues: list("night"), longest, closes_on_demand: true }),
    };
    let (users, hosts, windows) = (list("design/"), list("nodes/"), named("8:00-18:00"));
    assert_eq!((cluster.service_classes, cluster.guarantees), (vec![class], vec![pool]));
    assert_eq!(
        cluster.reservation_rights,
        [ReservationRight { name: "designers".into(), users, hosts, windows }]
    );
}

#[test]
fn a_pool_holds_hosts_slots_or_a_resource() {
    let lic = Counted::Resource(Resource::Site(named("lic")));
    for (line, counted, amount) in [
        ("", Counted::Hosts, 2),
        ("TYPE = Hosts", Counted::Hosts, 2),
        ("TYPE = slots", Counted::Slots, 2),
        ("TYPE = resource[lic]", lic, 2000),
    ] {
        let site = with_pool(&format!("{line}\nDISTRIBUTION = ([one,2][two,50%])"));
        let pool = site.warns(&[]).guarantees.remove(0);
        let owners = vec![
            (named("one"), Portion::Fixed(Amount(amount))),
            (named("two"), Portion::Percent(Number(50.0))),
        ];
        assert_eq!((pool.counted, pool.owners, pool.loans), (counted, owners, None));
    }
}

#[test]
fn a_pool_that_cannot_be_read_is_an_error() {
    for (body, cause) in [
        ("TYPE = slots", "has no DISTRIBUTION"),
        ("DISTRIBUTION = [owe, 1]", "there is no service class \"owe\"; did you mean one?"),
        ("DISTRIBUTION = [one, 1] [one, 2]", "one is named twice"),
        ("DISTRIBUTION = [one, 150%]", "from 0% to 100%"),
        ("DISTRIBUTION = [one, 1]\nTYPE = resource[big]", "not numeric"),
    ] {
        with_pool(body).refuses_for(cause);
    }
}

#[test]
fn what_a_pool_or_a_class_asks_in_vain_gets_a_warning() {
    let site = with_pool("TYPE = package[slots=1]\nDISTRIBUTION = [one, 1]");
    assert_eq!(site.warns(&["lsb.resources:3: TYPE: a pool of packages is not"]).guarantees, []);
    with_pool("DISTRIBUTION = [one, 60%] [two, 60%]\nLOAN_POLICIES = RETAIN[1]").warns(&[
        "lsb.resources:3: DISTRIBUTION: the percentages add up to more",
        "lsb.resources:4: LOAN_POLICIES: RETAIN is not supported",
    ]);
    let classes = [
        "NAME = a\nGOALS = [VELOCITY 10 timeWindow ()]",
        "NAME = b\nGOALS = [GUARANTEE]\nACCESS_CONTROL = LIC_PROJECTS[p]",
    ];
    let site = Site::new()
        .with("lsb.serviceclasses", classes.map(|it| section("ServiceClass", it)).concat());
    let cluster = site.warns(&[
        "lsb.serviceclasses:3: GOALS: any goal but [GUARANTEE] is not supported",
        "lsb.serviceclasses:8: ACCESS_CONTROL: LIC_PROJECTS is not supported",
    ]);
    assert_eq!(
        cluster.service_classes,
        [ServiceClass { users: List::none(), ..ServiceClass::new(named("b")) }]
    );
}
