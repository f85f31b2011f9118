use std::path::Path;
use std::time::Duration;

use muster_conf::{Loaded, gather, reload};
use muster_model::requirement::{Per, Requirement};
use muster_model::testing::named;
use muster_model::{
    Collector, Licences, Ownership, RecallTerms, Resource, Timestamp, TokenAccount, TokenPool,
    TokenSource, Tokens,
};

use crate::site::{Site, section};

const FILE: &str = "lsf.licensescheduler";

/// `text`, and then the domains `Lan` and `Wan`.
fn site(text: &str) -> Site {
    let domain = |name| section("ServiceDomain", &format!("NAME={name}\nLIC_SERVERS=((1@{name}))"));
    Site::new().with(FILE, [text, &domain("Lan"), &domain("Wan")].concat())
}

/// The feature `f`, whose `body` begins on its third line.
fn feature(body: &str) -> String {
    section("Feature", &format!("NAME = f\n{body}"))
}

fn farm() -> Licences {
    Site::farm().warns(&[]).licences
}

/// Each as `group>name shares/owned/non-shared/limit/priority`.
fn accounts(pool: &TokenPool) -> Vec<String> {
    let show = |it: &TokenAccount| {
        let TokenAccount { name, shares, owned, non_shared, priority, .. } = it;
        let group = it.parent.map(|parent| format!("{}>", pool.accounts[parent].name));
        let limit = it.limit.map_or("-".into(), |limit| limit.to_string());
        format!(
            "{}{name} {shares}/{owned}/{non_shared}/{limit}/{priority}",
            group.unwrap_or_default()
        )
    };
    pool.accounts.iter().map(show).collect()
}

#[test]
fn a_domain_is_polled_as_it_or_else_the_parameters_say() {
    let domains = farm().domains;
    let servers: Vec<_> = domains.iter().map(|domain| domain.servers.join(" ")).collect();
    assert_eq!(servers, ["1700@a,1700@b,1700@c 27000@d", "5053@e", "5053@f", "@g", ""]);
    let expected = [
        Collector::FlexNet(Some("/opt/flexnet/11".into())),
        Collector::Rlm(Some("/opt/rlm/15".into())),
        Collector::Rlm(Some("/opt/rlm".into())),
        Collector::FlexNet(Some("/opt/flexnet".into())),
        Collector::Site {
            status: "/site/seats --list".into(),
            remove: Some("/site/seats --remove".into()),
        },
    ];
    assert_eq!(Vec::from_iter(domains.iter().map(|it| it.collector.clone())), expected);
    let times = domains[..2].iter().map(|it| (it.interval.as_millis(), it.timeout.as_secs()));
    assert_eq!(Vec::from_iter(times), [(500, 5), (30_000, 20)]);
}

#[test]
fn a_distribution_gives_a_pool_for_each_domain() {
    let Licences { pools, projects, feature_groups, .. } = farm();
    let names = pools.iter().map(|pool| format!("{}@{}", pool.feature, pool.domains[0]));
    let expected = ["vcs@Lan", "vcs@Wan", "spice@Lan", "lint@Lab", "desk@local", "seat@local"];
    assert_eq!(Vec::from_iter(names), expected);
    let expected =
        ["chips 3/6/2/-/3", "chips>cpu 2/6/2/-/3", "chips>gpu 1/0/0/-/1", "default 1/0/0/-/0"];
    assert_eq!(accounts(&pools[0]), expected);
    assert_eq!(
        pools[1].source,
        TokenSource::Served(vec!["VCS-Runtime".into(), "VCS-Express".into()])
    );
    assert_eq!(projects[0].description, "CPU team");
    assert_eq!(feature_groups["simulators"], [named("vcs"), named("spice")]);

    let portion = |pool: usize, issued| pools[pool].portion.of(Tokens(issued)).0;
    assert_eq!([portion(0, 10), portion(1, 10), portion(3, 43), portion(3, 100)], [8, 10, 10, 20]);
    let desk = &pools[4];
    assert_eq!(desk.source, TokenSource::Counted(Tokens(4)));
    assert_eq!((desk.is_by_user, desk.ownership), (true, Ownership::ActivePercent));
}

#[test]
fn a_tree_sums_what_is_owned_upward() {
    let rows = "GROUP SHARES OWNERSHIP LIMITS NON_SHARED PRIORITY\n\
        (top (g1 p3)) (2 1) () (10 -) () (3 -)\n(g1 (p1 p2)) (1 4) (1 3) () (- 2) ()";
    let body = "GROUP_DISTRIBUTION = top\nSERVICE_DOMAINS = Wan Lan";
    let text = section("ProjectGroup", rows) + &feature(body);
    let pool = site(&text).warns(&[]).licences.pools.remove(0);
    assert_eq!(pool.domains, [named("Wan"), named("Lan")]);
    assert_eq!(
        accounts(&pool),
        ["g1 2/4/2/10/3", "g1>p1 1/1/0/-/0", "g1>p2 4/3/2/-/0", "p3 1/0/0/-/0"]
    );

    let text = text + &section("Parameters", "PROJECT_GROUP_PATH = Y");
    let pool = site(&text).warns(&[]).licences.pools.remove(0);
    let names = Vec::from_iter(pool.accounts.iter().map(|account| account.name.as_str()));
    assert_eq!(names, ["/g1", "/g1/p1", "/g1/p2", "/g1/others", "/p3", "/others"]);
}

#[test]
fn a_feature_overrides_the_parameters() {
    let pools = farm().pools;
    let terms = |pool: &TokenPool| (pool.reuses_at_once, pool.counts_reservations, pool.recall);
    let seconds = Duration::from_secs;
    let own = RecallTerms {
        grace: seconds(60),
        removal_interval: seconds(5),
        timeout: seconds(30),
        takes_small_owners_first: true,
        ..RecallTerms::default()
    };
    let inherited = RecallTerms {
        grace: Duration::ZERO,
        removal: Some(seconds(90)),
        removal_interval: seconds(10),
        timeout: seconds(100),
        takes_promised: false,
        takes_small_owners_first: false,
        takes_peers_first: true,
        takes_largest_first: true,
        is_limited: true,
    };
    assert_eq!(
        [terms(&pools[0]), terms(&pools[2])],
        [(true, true, own), (false, false, inherited)]
    );
}

#[test]
fn what_is_unset_keeps_tokens_busy_and_safe() {
    let licences = site(&feature("SERVICE_DOMAINS = Lan")).warns(&[]).licences;
    let plain = TokenPool::new(named("f"), named("Lan"), TokenSource::Served(vec!["f".into()]));
    assert!(plain.reuses_at_once && plain.counts_reservations && plain.recall.takes_promised);
    assert_eq!(licences.pools, [plain]);

    let body = "MUSTER_TOKENS = 3\nMUSTER_SHARE_BY = user\nLM_REMOVE_SUSP_JOBS = 90.5";
    let pool = site(&feature(body)).warns(&[]).licences.pools.remove(0);
    assert_eq!((accounts(&pool), pool.is_by_user), (vec!["default 1/0/0/-/0".into()], true));
    assert_eq!(pool.recall.timeout, Duration::from_millis(90_500));
}

#[test]
fn lsf_conf_says_what_becomes_of_victims_and_strangers() {
    let switches = |line: &str| {
        let Licences { is_strict, eviction, .. } =
            Site::new().with("lsf.conf", line).warns(&[]).licences;
        [is_strict, eviction.requeues, eviction.uses_job_controls, !eviction.lends_slots]
    };
    assert_eq!(switches(""), [false; 4]);
    let lines =
        ["STRICT_PROJECT_NAME=y", "PREEMPT_REQUEUE=Y", "PREEMPT_STOP=Y", "PREEMPT_SLOT_RELEASE=N"];
    for (position, line) in lines.into_iter().enumerate() {
        assert_eq!(
            switches(&format!("LSF_LIC_SCHED_{line}")),
            [0, 1, 2, 3].map(|it| it == position)
        );
    }
}

#[test]
fn a_feature_is_a_resource_that_counts_for_each_job() {
    let site = site(&feature("MUSTER_TOKENS = 3")).with_queue("RES_REQ = rusage[f=1]");
    let cluster = site.warns(&[]);
    Requirement::parse(&["rusage[f=2:duration=1]".into()], &cluster).unwrap();
    assert_eq!(cluster.method(&Resource::Site(named("f"))), Per::Job);

    let site = site.with("lsf.shared", section("Resource", "RESOURCENAME TYPE\nf String"));
    let warned = site.warns(&["lsf.licensescheduler:2: NAME: lsf.shared also defines f"]);
    assert_eq!(warned.resources, cluster.resources);
}

#[test]
fn ownership_moves_with_the_time_and_day_0_is_every_day() {
    let body = "#if time(0:9:00-0:17:00 UTC)\nDISTRIBUTION = Lan(east 1/5)\n\
        #else\nDISTRIBUTION = Lan(west 1/5)\n#endif";
    let night = site(&feature(body)).load().unwrap();
    let owner = |it: &Loaded| it.configuration.cluster.licences.pools[0].accounts[0].name.clone();
    assert_eq!(owner(&night), named("west"));
    let day = reload(&night.configuration, night.configuration.valid_until.unwrap()).unwrap();
    assert_eq!(day.configuration.valid_until, Some(Timestamp(17 * 3_600_000)));
    assert_eq!(owner(&day), named("east"));
}

#[test]
fn the_file_lies_beside_lsf_shared() {
    let text = feature("MUSTER_TOKENS = 1");
    let site = Site::empty().with("lsf.conf", "LSF_CONFDIR=top").with("top/lsf.cluster.farm", "");
    let site = site.with(format!("top/{FILE}"), &text);
    assert_eq!(site.warns(&[]).licences.pools.len(), 1);
    assert_eq!(gather(site.path(), &named("new")).unwrap()[Path::new(FILE)].text, text.as_bytes());

    let misplaced = format!("lsbatch/farm/configdir/{FILE}");
    Site::new().with(&misplaced, text).warns(&[&format!("{misplaced}: this file is ignored here")]);
}

#[test]
fn what_has_no_effect_is_warned_of() {
    for (body, warning, pools) in [
        ("DISTRIBUTION = Lam(a 1) Wan(a 1)", "3: DISTRIBUTION: there is no service domain", 1),
        ("DISTRIBUTION = Lan(a 1)\nGROUP_DISTRIBUTION = t", "4: GROUP_DISTRIBUTION: it cannot", 0),
        ("DISTRIBUTION = Lan(a 1)\nCLUSTER_MODE = Y", "3: DISTRIBUTION: with CLUSTER_MODE=Y", 1),
        ("DISTRIBUTION = Lan(a 1)\nCLUSTER_DISTRIBUTION = Lan(farm 1)", "4: CLUSTER_DIS", 1),
        ("GROUP = g(a)\nCLUSTER_DISTRIBUTION = Lan(farm 1)", "3: GROUP: CLUSTER_DIS", 1),
        ("CLUSTER_DISTRIBUTION = Lan(east 1)", "3: CLUSTER_DISTRIBUTION: this cluster, farm,", 1),
        ("DISTRIBUTION = Lan(a 1/1)\nNON_SHARED_DISTRIBUTION = Lan(a 2)", "3: DISTRIBUTION", 1),
        ("DISTRIBUTION = Lan(a 1)\nNON_SHARED_DISTRIBUTION = Lan(b 2)", "4: NON_SHARED_DIS", 1),
        ("MUSTER_TOKENS = 1\nALLOCATION = a(farm 1)", "4: LSF's \"ALLOCATION\" is not", 1),
        ("MUSTER_TOKENS = 1\nLM_LICENSE_NAME = x", "4: LM_LICENSE_NAME: with MUSTER_TOKENS", 1),
        ("MUSTER_TOKENS = 1\nMUSTER_RELEASE_TIMEOUT = 0", "4: MUSTER_RELEASE_TIMEOUT", 1),
        ("", "1: the feature needs DISTRIBUTION", 0),
    ] {
        let cluster = site(&feature(body)).warns(&[&format!("{FILE}:{warning}")]);
        assert_eq!(cluster.licences.pools.len(), pools, "{body}");
    }
}

#[test]
fn no_licence_is_counted_twice_unseen() {
    let first = feature("SERVICE_DOMAINS = Lan");
    let again = site(&first.repeat(2)).warns(&["lsf.licensescheduler:6: NAME: an earlier section"]);
    assert_eq!(again.licences.pools.len(), 1);
    let alias = section("Feature", "NAME = g\nLM_LICENSE_NAME = f\nSERVICE_DOMAINS = Lan");
    site(&(first + &alias)).warns(&["lsf.licensescheduler:6: NAME: f also counts \"f\" of Lan"]);
}

#[test]
fn a_mistake_that_would_give_tokens_away_is_an_error() {
    let tree = |rows: &str| {
        section("ProjectGroup", &format!("GROUP SHARES OWNERSHIP LIMITS\n{rows}"))
            + &feature("GROUP_DISTRIBUTION = t\nSERVICE_DOMAINS = Lan")
    };
    let servers = |list| section("ServiceDomain", &format!("NAME = d\nLIC_SERVERS = {list}"));
    for (text, cause) in [
        (feature("DISTRIBUTION = Lan(a 1 b)"), "expected domain(project shares[/owned] ...)"),
        (feature("DISTRIBUTION = Lan(a 1.5)"), "expected shares[/owned] after \"a\""),
        (feature("DISTRIBUTION = Lan(a 1 a 2)"), "\"a\" is named twice"),
        (feature("DISTRIBUTION = Lan(a 1/101)\nLS_FEATURE_PERCENTAGE = Y"), "more than 100%"),
        (feature("DISTRIBUTION = x(a 1) y(a 1)\nMUSTER_TOKENS = 1"), "only one domain"),
        (feature("MUSTER_TOKENS = -1"), "expected a whole number"),
        (feature("MUSTER_TOKENS = 1\nWORKLOAD_DISTRIBUTION = local(LSF 0 NON_LSF 0)"), "both be 0"),
        (tree("(t (a b)) (1)"), "for each of the 2 members"),
        (tree("(t (a)) (1) (5) (4)"), "passes its LIMITS of 4"),
        (tree("(t (g)) (1)\n(g (t)) (1)"), "is a member of itself"),
        (tree("(u (a)) (1)"), "there is no project group \"t\""),
        (servers("((1@a)(1@A))"), "would count twice"),
        (servers("((-f))"), "is not an address"),
        (servers("((1@a)"), "expected ((port@host)"),
    ] {
        site(&text).refuses_for(cause);
    }
}

#[test]
fn pools_and_their_accounts_are_bounded() {
    let many = |count, item: fn(u32) -> String| (0..count).map(item).collect::<String>();
    let projects = format!("DISTRIBUTION = Lan({})", many(10_001, |n| format!("p{n} 1 ")));
    let lists = format!("DISTRIBUTION = {}", many(1001, |n| format!("d{n}(p 1) ")));
    let doubling =
        many(40, |n| format!("(g{n} (a{n} b{n}))\n(a{n} (g{0}))\n(b{n} (g{0}))\n", n + 1));
    let doubling = section("ProjectGroup", &format!("GROUP\n{doubling}"));
    let long_name = format!("LM_LICENSE_NAME = {}\nSERVICE_DOMAINS = Lan Wan", "x".repeat(9 << 20));
    for (text, limit) in [
        (feature(&projects), "limit of 10000"),
        (feature(&lists), "limit of 1000"),
        (doubling + &feature("GROUP_DISTRIBUTION = g0\nSERVICE_DOMAINS = Lan"), "limit of 64"),
        (feature(&long_name), "all features together pass the limit of 16 MiB"),
    ] {
        site(&text).refuses_for(limit);
    }
}
