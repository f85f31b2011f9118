use muster_model::Consumers::{Each, Together};
use muster_model::testing::{list, named};
use muster_model::{Amount, Bound, Counted, Limit, Number, Origin, Resource};

use crate::site::{Site, section};

fn with_limits(bodies: &[&str]) -> Site {
    let text: String = bodies.iter().map(|body| section("Limit", body)).collect();
    Site::with_resources().with_queue("").with("lsb.resources", text)
}

fn fixed(counted: Counted, amount: u64) -> (Counted, Bound) {
    (counted, Bound::Fixed(Amount(amount)))
}

#[test]
fn every_consumer_and_cap_is_read() {
    let sim = Counted::Resource(Resource::Site(named("sim")));
    let together = Limit {
        users: Together(list("design/")),
        queues: Together(list("normal night")),
        hosts: Together(list("nodes/")),
        projects: Together(list("chip")),
        applications: Together(list("spice")),
        caps: vec![
            fixed(Counted::Slots, 24),
            fixed(Counted::Jobs, 12),
            fixed(Counted::Hosts, 3),
            fixed(sim, 3000),
        ],
        ..Limit::new("together".into(), Origin::Section)
    };
    let each = Limit {
        users: Each(list("all ~ann")),
        queues: Each(list("all")),
        hosts: Each(list("nodes/")),
        projects: Each(list("all")),
        applications: Each(list("all")),
        caps: vec![
            (Counted::Slots, Bound::PerProcessor(Number(0.5))),
            (Counted::Resource(Resource::FreeMemory), Bound::Percent(Number(50.0))),
            fixed(Counted::Resource(Resource::FreeSwap), 1 << 30),
            fixed(Counted::Resource(Resource::FreeTmp), 200 << 20),
        ],
        ..Limit::new("each".into(), Origin::Section)
    };
    assert_eq!(Site::farm().warns(&[]).limits, [together, each]);
}

#[test]
fn both_forms_mean_the_same() {
    let lines =
        ["PER_USER = all ~ann\nQUEUES = q\nHOSTS = -\nSLOTS = 0", "PER_USER=all\nRESOURCE=[lic,5]"];
    let table = "PER_USER QUEUES SLOTS RESOURCE\n(all ~ann) (q) 0 -\nall - () ([lic,5])";
    let limits = with_limits(&lines).warns(&[]).limits;
    assert_eq!(limits.iter().map(|it| &it.name).collect::<Vec<_>>(), ["NONAME000", "NONAME001"]);
    assert_eq!(with_limits(&[table]).warns(&[]).limits, limits);
}

#[test]
fn a_group_with_an_at_sign_gives_each_member_a_counter() {
    let limits = with_limits(&["USERS = staff@ ~bob\nJOBS = 1"]).warns(&[]).limits;
    assert_eq!(limits[0].users, Each(list("staff/ ~bob")));
}

#[test]
fn a_later_limit_replaces_the_same_cap_of_the_same_consumers() {
    let site = with_limits(&["USERS = ann\nSLOTS = 1\nJOBS = 2", "USERS = ann\nSLOTS = 3"]);
    let limits = site.warns(&["lsb.resources:6: the limit has the same consumers"]).limits;
    let caps: Vec<_> = limits.into_iter().map(|limit| limit.caps).collect();
    assert_eq!(caps, [[fixed(Counted::Jobs, 2)], [fixed(Counted::Slots, 3)]]);
}

#[test]
fn a_limit_that_cannot_be_read_is_an_error() {
    for (body, cause) in [
        ("USERS = ann\nPER_USER = bob\nSLOTS = 1", "cannot have USERS too"),
        ("USERS = staff@ ann\nSLOTS = 1", "write two limits"),
        ("MEM = 50%", "needs PER_HOST"),
        ("SLOTS_PER_PROCESSOR = 1", "needs PER_HOST"),
        ("MUSTER_MAX_HOSTS = few", "expected a whole number"),
        ("RESOURCE = [lic 5]", "expected [resource, amount]"),
        ("NAME SLOTS\na 1 2", "3 cells under 2 columns"),
    ] {
        with_limits(&[body]).refuses_for(cause);
    }
}

#[test]
fn a_limit_without_effect_gets_a_warning() {
    let bodies = ["USERS = ann", "QUEUES = z\nJOBS = 1", "LIC_PROJECTS = p\nSLOTS = 1"];
    let cluster = with_limits(&bodies).warns(&[
        "lsb.resources:1: the limit caps nothing",
        "lsb.resources:5: QUEUES: there is no queue \"z\"",
        "lsb.resources:8: the limit has a consumer that is not supported",
        "lsb.resources:9: LSF's \"LIC_PROJECTS\" is not supported",
    ]);
    assert_eq!(cluster.limits.len(), 1);
}
