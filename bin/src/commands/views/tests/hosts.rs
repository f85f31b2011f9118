//! `bhosts`, `lshosts` and `lsload`.

use muster_messages::host_view::Server;
use muster_messages::level_view::Value;
use muster_messages::{
    HardwareView, HostStatus, HostView, LevelView, NoteView, PoolView, SummaryView, WorkView,
};
use muster_model::Resource;

use super::super::pools::{self, Listed};
use super::super::{bhosts, lsclusters, lshosts, lsload};
use super::{GIGA, note, options, printed, style, texts, work};
use crate::commands::report::Report;

pub fn host(name: &str, status: HostStatus, max_slots: Option<u32>) -> HostView {
    let (name, status) = (name.into(), status.into());
    HostView { name, status, max_slots, takes_jobs: true, ..HostView::default() }
}

fn level(resource: &str, number: f64) -> LevelView {
    LevelView {
        resource: resource.into(),
        value: Some(Value::Number(number)),
        ..Default::default()
    }
}

pub fn indices(numbers: [f64; Resource::LOAD_INDICES]) -> Vec<LevelView> {
    Resource::BUILT_IN.into_iter().zip(numbers).map(|(it, number)| level(it.1, number)).collect()
}

fn bhosts(hosts: &[HostView], line: &[&str]) -> String {
    printed(|report| bhosts::show(report, hosts.into(), &options(&bhosts::COMMAND, line), &style()))
}

#[test]
fn the_table_has_lsf_columns_and_says_why_a_host_is_closed_only_if_wide() {
    let full = host("a-very-long-host-name", HostStatus::ClosedFull, Some(4));
    let hosts = [
        HostView { work: work(), user_slots: Some(2), ..full },
        HostView { takes_jobs: false, ..host("login", HostStatus::Ok, Some(0)) },
        host("node1", HostStatus::Ok, Some(8)),
        host("node2", HostStatus::Unavail, None),
    ];
    let expected = "\
HOST_NAME          STATUS       JL/U    MAX  NJOBS    RUN  SSUSP  USUSP    RSV
a-very-long-host-n closed          2      4     10      4      1      0      5
node1              ok              -      8      0      0      0      0      0
node2              unavail         -      -      0      0      0      0      0
";
    let wide = "\
HOST_NAME          STATUS          JL/U    MAX  NJOBS    RUN  SSUSP  USUSP    RSV
a-very-long-host-name closed_Full        2      4     10      4      1      0      5
";
    assert_eq!([bhosts(&hosts, &[]), bhosts(&hosts[..1], &["-w"])], [expected, wide]);
}

#[test]
fn a_host_outside_lsb_hosts_is_unknown_unless_it_still_has_jobs() {
    let login =
        HostView { takes_jobs: false, is_named: true, ..host("login", HostStatus::Ok, None) };
    assert!(bhosts(&[HostView { work: work(), ..login.clone() }], &[]).contains("\nlogin "));
    let mut report = Report::default();
    bhosts::show(&mut report, vec![login], &options(&bhosts::COMMAND, &[]), &style());
    assert_eq!(report, Report::failure("login: Bad host name, host group name or cluster name"));
}

#[test]
fn a_condensed_group_sums_its_hosts_and_is_ok_if_any_is() {
    let member = |name, group: &str, status, max_slots| HostView {
        condensed_group: Some(group.into()),
        work: work(),
        ..host(name, status, max_slots)
    };
    let hosts = [
        member("a1", "racka", HostStatus::Ok, Some(8)),
        member("b1", "rackb", HostStatus::Unavail, Some(8)),
        member("c1", "racka", HostStatus::ClosedAdm, Some(4)),
        member("d1", "rackb", HostStatus::ClosedFull, None),
    ];
    let expected = "\
racka              ok              -     12     20      8      2      0     10
rackb              closed          -      -     20      8      2      0     10
";
    assert_eq!(bhosts(&hosts, &["-noheader"]), expected);
    assert_eq!(bhosts(&hosts, &["-noheader", "-X"]).lines().count(), 4);
}

#[test]
fn the_long_form_shows_load_thresholds_and_locks() {
    let mut levels =
        indices([0.0, 0.0, 0.0, 0.02, 0.0, 8.0, 0.0, 14324.0, 1667.0 * GIGA, 0.0, 683.0 * GIGA]);
    levels.iter_mut().for_each(|level| level.allotted = Some(0.0));
    levels[10].allotted = Some(178.0 * GIGA);
    levels.extend([
        level("slots", 46.0),
        LevelView { passes_threshold: true, ..level("heat", 71.0) },
    ]);
    let node = HostView {
        work: Some(WorkView { running_slots: 2, ..WorkView::default() }),
        cpu_factor: 15.0,
        levels,
        locks: vec![note("new disk", "disk")],
        ..host("node1", HostStatus::ClosedAdm, Some(48))
    };
    let expected = r#"HOST  node1
STATUS           CPUF  JL/U    MAX  NJOBS    RUN  SSUSP  USUSP    RSV DISPATCH_WINDOW
closed_Adm      15.00     -     48      2      2      0      0      0      -

 CURRENT LOAD USED FOR SCHEDULING:
                r15s   r1m  r15m    ut    pg    io   ls    it   tmp   swp   mem  slots
 Total           0.0   0.0   0.0    2%   0.0     8    0 14324 1667G    0M  683G     46
 Reserved        0.0   0.0   0.0    0%   0.0     0    0     0    0M    0M  178G      -

                  heat
 Total           *71.0
 Reserved            -

 LOAD THRESHOLD USED FOR SCHEDULING:
           r15s   r1m  r15m   ut      pg    io   ls    it    tmp    swp    mem
 loadSched   -     -     -     -       -     -    -     -     -      -      -
 loadStop    -     -     -     -       -     -    -     -     -      -      -

 ADMIN ACTION COMMENT:  Thu Jan  1 00:00:00: Host closed by administrator <boss>, lock <disk>: "new disk"
"#;
    assert_eq!(bhosts(&[node], &["-l"]), expected);
}

#[test]
fn many_resources_go_on_below() {
    let levels = (0..30).map(|number| level(&format!("licence{number}"), 1.0)).collect();
    let shown = bhosts(&[HostView { levels, ..host("n", HostStatus::Ok, None) }], &["-l"]);
    let names = shown.lines().filter(|line| line.contains("licence"));
    assert!(names.clone().all(|line| line.len() <= 80), "{shown}");
    assert_eq!(names.flat_map(str::split_whitespace).count(), 30);
}

#[test]
fn lshosts_has_lsf_columns() {
    let hardware = HardwareView {
        host_type: "X86_64".into(),
        model: "Intel_E5_2680".into(),
        cpus: 4,
        disks: 1,
        memory_bytes: (15.45 * GIGA) as u64,
        tmp_bytes: 10 << 30,
        flags: texts("mg"),
        ..HardwareView::default()
    };
    let rack = LevelView { value: Some(Value::Text("a".into())), ..level("rack", 0.0) };
    let node = host("node1", HostStatus::Ok, None);
    let hosts = [
        HostView { hardware: Some(hardware), cpu_factor: 12.5, levels: vec![rack], ..node },
        HostView {
            server: Server::No.into(),
            cpu_factor: 1.0,
            ..host("desk", HostStatus::Unavail, None)
        },
    ];
    let show = |hosts, line| {
        printed(|report| lshosts::show(report, hosts, &options(&lshosts::COMMAND, line), &style()))
    };
    let table = "\
HOST_NAME      type    model  cpuf ncpus maxmem maxswp server RESOURCES
node1        X86_64 Intel_E5  12.5     4  15.4G      -    Yes (mg)
desk        UNKNOWN  UNKNOWN   1.0     -      -      -     No ()
";
    let long = "\
HOST_NAME:  node1
type             model  cpuf ncpus ndisks maxmem maxswp maxtmp rexpri server
X86_64     Intel_E5_2680  12.5     4      1  15.4G      -    10G      0    Yes

    rack
       a

RESOURCES: (mg)
RUN_WINDOWS:  (always open)
";
    assert_eq!([show(&hosts, &[]), show(&hosts[..1], &["-l"])], [table, long]);
    assert!(show(&hosts, &["-w"]).contains(" Intel_E5_2680 "));
}

#[test]
fn lsload_puts_the_least_busy_first_and_leaves_out_hosts_that_only_submit() {
    let loaded = |name, run_queue| {
        let sizes = [10.0, 1.45, 1.15].map(|size| size * GIGA);
        let numbers =
            [run_queue, 0.0, 0.0, 0.0, 0.0, 7.0, 1.0, 179.0, sizes[0], sizes[1], sizes[2]];
        HostView { levels: indices(numbers), ..host(name, HostStatus::ClosedFull, None) }
    };
    let mut hosts = vec![
        host("away", HostStatus::Unavail, None),
        loaded("busy", 12.0),
        HostView { server: Server::No.into(), ..loaded("desk", 0.0) },
        loaded("node1", 0.4),
    ];
    hosts[3].levels.push(level("heat", 40.0));
    let show = |hosts: &[HostView], line| {
        printed(|it| lsload::show(it, hosts.into(), &options(&lsload::COMMAND, line), &style()))
    };
    let table = "\
HOST_NAME       status  r15s   r1m  r15m   ut    pg  ls    it   tmp   swp   mem
node1               ok   0.4   0.0   0.0   0%   0.0   1   179   10G  1.4G  1.1G
busy                ok  12.0   0.0   0.0   0%   0.0   1   179   10G  1.4G  1.1G
away            unavail
";
    let long = "\
HOST_NAME               status  r15s   r1m  r15m   ut    pg    io  ls    it   tmp   swp   mem    heat
busy                        ok  12.0   0.0   0.0   0%   0.0     7   1   179   10G  1.4G  1.1G       -
node1                       ok   0.4   0.0   0.0   0%   0.0     7   1   179   10G  1.4G  1.1G    40.0
";
    assert_eq!(show(&hosts, &[]), table);
    (hosts[1].rank, hosts[3].rank) = (vec![1.0], vec![2.0]);
    assert_eq!(show(&hosts[1..], &["-l"]), long);
}

#[test]
fn a_pool_shows_what_is_left_and_what_is_set_aside() {
    let seats = LevelView { allotted: Some(2.5), ..level("sim", 4.0) };
    let unknown = LevelView { value: None, ..level("lic", 0.0) };
    let all = [
        PoolView {
            level: Some(unknown),
            is_dynamic: true,
            is_everywhere: true,
            ..Default::default()
        },
        PoolView { level: Some(seats), hosts: texts("n1 n2"), ..PoolView::default() },
    ];
    let show =
        |listed| printed(|it| pools::show(it, listed, &all, &options(&bhosts::COMMAND, &[])));
    let scheduling = "\
RESOURCE                 TOTAL       RESERVED       LOCATION
lic                      -           -              ALL
sim                      1.5         2.5            n1 n2
";
    let fixed = "\
RESOURCE                                 VALUE       LOCATION
sim                                        4.0       n1 n2
";
    assert_eq!([show(Listed::Numeric), show(Listed::Static)], [scheduling, fixed]);
    assert!(show(Listed::Dynamic).ends_with("-       ALL\n"));
}

#[test]
fn a_host_counts_its_stopped_slots_and_says_why_it_closed_itself() {
    let node = [HostView {
        work: work().map(|work| WorkView { stopped_slots: 6, ..work }),
        locks: vec![NoteView { by: String::new(), ..note("no disk", "") }],
        ..host("node1", HostStatus::ClosedAdm, Some(16))
    }];
    let row = "node1              closed          -     16     16      4      1      6      5\n";
    assert_eq!(bhosts(&node, &["-noheader"]), row);
    let why = " ADMIN ACTION COMMENT:  Thu Jan  1 00:00:00: Host closed itself: \"no disk\"\n";
    assert!(bhosts(&node, &["-l"]).ends_with(why));
}

#[test]
fn lsclusters_has_lsf_columns_and_cuts_no_name() {
    let cluster = |name: &str| SummaryView {
        name: name.into(),
        master_host: "node1".into(),
        administrator: "lsfadmin".into(),
        hosts: 3,
        servers: 2,
        is_unavailable: false,
    };
    let clusters = [cluster("c1"), cluster("a_long_cluster_name")];
    let expected = "\
CLUSTER_NAME   STATUS   MASTER_HOST               ADMIN    HOSTS  SERVERS
c1             ok       node1                  lsfadmin        3        2
a_long_cluster_name ok       node1                  lsfadmin        3        2
";
    let options = options(&lsclusters::COMMAND, &[]);
    assert_eq!(printed(|report| lsclusters::show(report, &clusters, &options)), expected);
}
