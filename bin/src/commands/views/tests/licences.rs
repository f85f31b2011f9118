//! `blstat`, `blusers`, `blinfo`, `blparams` and `blhosts`.

use jiff::tz::TimeZone;
use muster_messages::licence_setup_view::{Domain, Project, Section, Setting};
use muster_messages::token_job_view::Holding;
use muster_messages::*;

use super::{options, printed, texts};
use crate::commands::report::Report;
use crate::commands::views::licences::{Order, blinfo, blstat, blusers, fields, setup};

fn used([checked_out, promised, undeclared, free, wanted]: [u32; 5]) -> Option<TokenUseView> {
    Some(TokenUseView { checked_out, promised, undeclared, wanted, free })
}

fn account(name: &str, share: f64, figures: [u32; 5]) -> TokenAccountView {
    let (name, total) = (name.into(), used(figures));
    TokenAccountView {
        name,
        shares: 1,
        pool_share: share,
        group_share: share,
        total,
        ..<_>::default()
    }
}

fn server(address: &str, issued: u32, in_use: u32) -> LicenceServerView {
    let (domain, address) = ("LanServer".into(), address.into());
    LicenceServerView { domain, address, issued, in_use, age_seconds: Some(95), trouble: None }
}

/// The example in LSF's reference.
fn plain() -> TokenPoolView {
    TokenPoolView {
        feature: "feat1".into(),
        domains: texts("LanServer"),
        cluster: "east".into(),
        issued: 5,
        for_jobs: 5,
        workload_share: 1.0,
        for_cluster: 5,
        cluster_share: 1.0,
        supply: 5,
        total: used([1, 0, 0, 4, 0]),
        has_accounts: true,
        accounts: vec![
            account("proj1", 0.5, [1, 0, 0, 2, 0]),
            account("default", 0.5, [0, 0, 0, 2, 0]),
        ],
        servers: vec![server("1700@a", 5, 1)],
        ..TokenPoolView::default()
    }
}

/// It has a group, an owner, outside use, use beyond `rusage` and a booking.
fn busy() -> TokenPoolView {
    let member = |name, share, figures| TokenAccountView {
        groups: texts("chips"),
        pool_share: 0.75 * share,
        ..account(name, share, figures)
    };
    let owner =
        |it| TokenAccountView { owned: 6, owned_setting: 6, non_shared: 2, priority: 3, ..it };
    let group =
        TokenAccountView { is_group: true, shares: 3, ..account("chips", 0.75, [9, 3, 2, 5, 7]) };
    TokenPoolView {
        feature: "vcs".into(),
        issued: 30,
        outside: 8,
        for_jobs: 24,
        workload_share: 0.8,
        for_cluster: 24,
        supply: 22,
        total: used([10, 3, 2, 9, 7]),
        booked: 4,
        accounts: vec![
            owner(group),
            account("default", 0.25, [1, 0, 0, 4, 0]),
            owner(member("cpu", 0.5, [8, 1, 2, 0, 7])),
            TokenAccountView { limit: Some(10), ..member("gpu", 0.5, [1, 2, 0, 5, 0]) },
        ],
        servers: vec![server("1700@a,1700@b,1700@c", 20, 17), server("27000@d", 10, 1)],
        ..plain()
    }
}

fn undivided() -> TokenPoolView {
    TokenPoolView {
        feature: "spice".into(),
        issued: 40,
        outside: 11,
        for_jobs: 40,
        for_cluster: 30,
        cluster_share: 0.75,
        supply: 29,
        total: used([12, 3, 1, 14, 6]),
        has_accounts: false,
        accounts: Vec::new(),
        servers: Vec::new(),
        ..plain()
    }
}

fn troubled() -> TokenPoolView {
    let failing = |it| LicenceServerView { trouble: Some("lmstat timed out".into()), ..it };
    let unheard = |address| LicenceServerView { age_seconds: None, ..server(address, 0, 0) };
    let servers = vec![failing(server("1700@a", 5, 1)), failing(unheard("1700@b")), unheard("")];
    TokenPoolView { servers, ..plain() }
}

fn blstat(line: &[&str], pools: &[TokenPoolView]) -> String {
    printed(|report| blstat::show(report, pools, &options(&blstat::BLSTAT, line)))
}

fn blinfo(line: &[&str], pools: &[TokenPoolView]) -> String {
    printed(|report| blinfo::show(report, pools, &options(&blinfo::BLINFO, line)))
}

fn chosen(format: &str, line: &[&str], pools: &[TokenPoolView]) -> Report {
    let (chosen, mut report) = (fields::FIELDS.parse(format).unwrap(), Report::default());
    fields::show(&mut report, &chosen, pools, &options(&blstat::BLSTAT, line));
    report
}

#[test]
fn blstat_has_lsf_columns_and_nothing_more_while_all_is_well() {
    let expected = "\
FEATURE: feat1
 SERVICE_DOMAIN: LanServer
 TOTAL_INUSE: 1    TOTAL_RESERVE: 0    TOTAL_FREE: 4    OTHERS: 0
  PROJECT                 SHARE   OWN  INUSE RESERVE FREE   DEMAND
  proj1                   50.0 %  0    1     0       2      0
  default                 50.0 %  0    0     0       2      0
";
    assert_eq!(blstat(&[], &[plain()]), expected);
}

#[test]
fn blstat_shows_outside_and_undeclared_use_in_both_modes() {
    let expected = "\
FEATURE: vcs
 SERVICE_DOMAIN: LanServer
 TOTAL_INUSE: 10   TOTAL_RESERVE: 3    TOTAL_FREE: 9    OTHERS: 8
  PROJECT                 SHARE   OWN  INUSE RESERVE FREE   DEMAND
  default                 25.0 %  0    1     0       4      0
  cpu                     37.5 %  6    8     1       0      7
  gpu                     37.5 %  0    1     2       5      0
 OVER: 2 [cpu, 2]
 BOOKED: 4

FEATURE: spice
 SERVICE_DOMAIN: LanServer
 TOTAL_TOKENS: 40   TOTAL_ALLOC: 29   TOTAL_USE: 15   OTHERS: 11
  CLUSTER         SHARE   ALLOC TARGET INUSE RESERVE OVER PEAK BUFFER FREE DEMAND
  east            75.0 %  29    30     12    3       1    -    -      14   6
";
    assert_eq!(blstat(&[], &[busy(), undivided()]), expected);
}

#[test]
fn old_figures_come_with_their_age_and_the_cause() {
    let doubts = [
        "STALE: 1700@a: the figures are 95 second(s) old: lmstat timed out\n",
        "UNKNOWN: 1700@b: no poll has succeeded: lmstat timed out\n",
        "UNKNOWN: LanServer: the first poll has not ended\n",
    ];
    let after = |prefix: &str| doubts.map(|doubt| format!("{prefix}{doubt}")).concat();
    assert_eq!(blstat(&[], &[troubled()]), blstat(&[], &[plain()]) + &after(" "));
    let expected = Report { stdout: "POLL_AGE\n95\n".into(), stderr: after("feat1: "), code: 0 };
    assert_eq!(chosen("poll_age", &[], &[troubled()]), expected);
}

#[test]
fn blstat_draws_the_groups_and_splits_by_cluster() {
    let tables = |option: &[&str]| {
        let shown = blstat(option, &[busy()]);
        shown.split_once("OTHERS: 8\n").unwrap().1.split_once(" OVER: ").unwrap().0.to_owned()
    };
    let expected = " SHARE_INFO_FOR: /
  PROJECT/GROUP           SHARE   OWN  INUSE RESERVE FREE   DEMAND
  chips                   75.0 %  6    9     3       5      7
  default                 25.0 %  0    1     0       4      0
 SHARE_INFO_FOR: /chips
  PROJECT/GROUP           SHARE   OWN  INUSE RESERVE FREE   DEMAND
  cpu                     50.0 %  6    8     1       0      7
  gpu                     50.0 %  0    1     2       5      0
";
    assert_eq!(tables(&["-G"]), expected);
    let expected = "  PROJECT                 CLUSTER         INUSE RESERVE OVER FREE   DEMAND
  default                 east            1     0       0    4      0
  cpu                     east            8     1       2    0      7
  gpu                     east            1     2       0    5      0
";
    assert_eq!(tables(&["-c", "vcs"]), expected);
}

#[test]
fn blstat_lists_the_servers() {
    let expected = "\
FEATURE: vcs
 SERVICE_DOMAIN: LanServer
  SERVERS                         INUSE  FREE
  1700@a,1700@b,1700@c            17     3
  27000@d                         1      9
  TOTAL                           18     12

FEATURE: spice
 SERVICE_DOMAIN: LanServer
  SERVERS                         INUSE  FREE
  TOTAL                           15     14
";
    assert_eq!(blstat(&["-S"], &[busy(), undivided()]), expected);
}

#[test]
fn blstat_marks_a_workload_that_has_more_than_it_deserves() {
    let expected = "\
FEATURE: vcs
SERVICE_DOMAIN: LanServer TOTAL_LICENSE: 30
LSF_USE LSF_DESERVE LSF_FREE   NON_LSF_USE NON_LSF_DESERVE  NON_LSF_FREE
*   13       24          9          8           6                 0

FEATURE: spice
SERVICE_DOMAIN: LanServer TOTAL_LICENSE: 40
LSF_USE LSF_DESERVE LSF_FREE   NON_LSF_USE NON_LSF_DESERVE  NON_LSF_FREE
    15       40         14         11           0                 0
";
    assert_eq!(blstat(&["-s"], &[busy(), undivided()]), expected);
}

#[test]
fn chosen_columns_make_a_row_for_each_pool_or_each_project() {
    let pools = [busy(), undivided()];
    let expected = "FEAT_NAME,TOTAL_FREE,OTHERS\nvcs,9,8\nspice,14,11\n";
    assert_eq!(chosen("feat_name total_free others delimiter=','", &[], &pools).stdout, expected);
    let expected = "\
vcs Project LanServer east 30 22 13 10 3 2 9 7 4 8 95 default 25.0% 0 1 0 0 4 0
vcs Project LanServer east 30 22 13 10 3 2 9 7 4 8 95 cpu 37.5% 6 8 1 2 0 7
vcs Project LanServer east 30 22 13 10 3 2 9 7 4 8 95 gpu 37.5% 0 1 2 0 5 0
spice Cluster LanServer east 40 29 15 12 3 1 14 6 0 11 - - - - - - - - -
";
    assert_eq!(chosen("all", &["-noheader"], &pools).stdout, expected);
}

#[test]
fn features_are_sorted_with_their_pools_together() {
    let sorted = |line: &[&str]| {
        let order = Order::read(&options(&blstat::BLSTAT, line)).unwrap();
        let second =
            TokenPoolView { feature: "vcs".into(), total: used([0, 0, 0, 6, 0]), ..plain() };
        let pools = Order::sort(order, vec![busy(), plain(), undivided(), second]);
        pools.into_iter().map(|pool| pool.feature).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(sorted(&[]), "vcs vcs feat1 spice");
    assert_eq!(sorted(&["-o", "alpha"]), "feat1 spice vcs vcs");
    assert_eq!(sorted(&["-o", "total"]), "spice vcs vcs feat1");
    assert_eq!(sorted(&["-o", "avail"]), "vcs vcs spice feat1");
}

#[test]
fn blinfo_shows_how_each_feature_is_divided() {
    let expected = "\
FEATURE      MODE       SERVICE_DOMAIN  TOTAL  DISTRIBUTION
feat1        Project    LanServer       5      [proj1, 50.0%] [default, 50.0%]
spice        Cluster    LanServer       40     [east, 75.0%]
vcs          Project    LanServer       30     [default, 25.0%] [cpu, 37.5% / 6] [gpu, 37.5%]
";
    let further = [
        "NON_SHARED_DISTRIBUTION",
        "[cpu, 2]",
        "WORKLOAD_DISTRIBUTION",
        "[LSF 80.0%, NON_LSF 20.0%]",
    ];
    let further = further.map(|line| format!("{:47}{line}\n", "")).concat();
    let pools = [plain(), undivided(), busy()];
    assert_eq!(blinfo(&[], &pools), expected);
    assert_eq!(blinfo(&["-a"], &pools), expected.to_owned() + &further);
    let expected = "\
FEATURE: vcs
GROUP                    SHARES     OWNERSHIP  LIMITS     NON_SHARED PRIORITY
(/ (chips default))      (3 1)      (6% -)     (- -)      (2 -)      (3 0)
(chips (cpu gpu))        (1 1)      (6% -)     (- 10)     (2 -)      (3 0)
";
    assert_eq!(
        blinfo(&["-G"], &[plain(), TokenPoolView { owns_percent: true, ..busy() }]),
        expected
    );
}

#[test]
fn the_setup_is_listed_in_four_forms() {
    let section = |title: &str| Section {
        title: title.into(),
        settings: vec![Setting { keyword: "ADMIN".into(), value: "ann".into() }],
    };
    let view = LicenceSetupView {
        leader_host: "m2".into(),
        standby_hosts: texts("m1 m3"),
        projects: vec![Project { name: "cpu".into(), priority: 3, description: "CPU team".into() }],
        domains: vec![Domain { name: "Lan".into(), servers: texts("1@a,1@b,1@c 2@d") }],
        sections: vec![section("One:"), section("Two:")],
    };
    let forms = [setup::add_projects, setup::add_domains, setup::add_settings, setup::add_hosts];
    let expected = [
        "PROJECT                 PRIORITY  DESCRIPTION\ncpu                     3         CPU team\n",
        "SERVICE_DOMAIN  LIC_SERVERS\nLan             (1@a 1@b 1@c) (2@d)\n",
        "One:\n  ADMIN = ann\n\nTwo:\n  ADMIN = ann\n",
        "Licences are scheduled on:\nmaster: m2\nslave: m1 m3\n",
    ];
    assert_eq!(forms.map(|add| printed(|report| add(report, &view))), expected);
}

#[test]
fn blusers_has_lsf_columns() {
    let own = CheckoutView {
        feature: "feat1".into(),
        domain: "LanServer".into(),
        user: "user1".into(),
        host: "hostA".into(),
        tokens: 1,
        jobs: 1,
        outside: 0,
        displays: texts("/dev/tty"),
        pids: vec![16326],
    };
    let (displays, pids) = (Vec::new(), vec![7, 8]);
    let checkouts =
        [own.clone(), CheckoutView { tokens: 3, jobs: 0, outside: 3, displays, pids, ..own }];
    let shown =
        |line| printed(|it| blusers::show(it, &checkouts, &options(&blusers::BLUSERS, line)));
    let expected = "\
FEATURE  SERVICE_DOMAIN  USER   HOST    NLICS   NTASKS
feat1    LanServer       user1  hostA   1       1
feat1    LanServer       user1  hostA   3       0
";
    assert_eq!(shown(&[]), expected);
    let expected = "\
FEATURE  SERVICE_DOMAIN  USER   HOST    NLICS   NTASKS OTHERS  DISPLAYS   PIDS
feat1    LanServer       user1  hostA   1       1      0       (/dev/tty) (16326)
feat1    LanServer       user1  hostA   3       0      3       -          (7,8)
";
    assert_eq!(shown(&["-l"]), expected);
}

#[test]
fn blusers_lists_each_job_with_its_features() {
    let holding = |feature: &str, account: Option<&str>| Holding {
        feature: feature.into(),
        domain: "LanServer".into(),
        declared: 2,
        checked_out: 1,
        account: account.map(Into::into),
    };
    let job = TokenJobView {
        job: 1896,
        index: 0,
        user: "user1".into(),
        host: "hostA".into(),
        project: Some("proj1".into()),
        cluster: "cluster1".into(),
        started: 1_912_500_085_000,
        holdings: vec![holding("feat1", Some("proj1"))],
    };
    let holdings = vec![holding("spice", None)];
    let jobs = [job.clone(), TokenJobView { index: 4, project: None, holdings, ..job }];
    let expected = "\
JOBID   USER     HOST     PROJECT          CLUSTER        START_TIME
1896    user1    hostA    proj1            cluster1       Aug  9 10:01:25
RESOURCE        RUSAGE        SERVICE_DOMAIN   INUSE  EFFECTIVE_PROJECT
feat1           2             LanServer        1      proj1

JOBID   USER     HOST     PROJECT          CLUSTER        START_TIME
1896[4] user1    hostA    default          cluster1       Aug  9 10:01:25
RESOURCE        RUSAGE        SERVICE_DOMAIN   INUSE  EFFECTIVE_PROJECT
spice           2             LanServer        1      -
";
    assert_eq!(printed(|report| blusers::show_jobs(report, &jobs, &TimeZone::UTC)), expected);
}
