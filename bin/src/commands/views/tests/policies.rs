//! `busers`, `bugroup`, `bmgroup`, `blimits`, `bparams` and `lsinfo`.

use muster_messages::counter_view::{Cap, Kind};
use muster_messages::parameter_list::Parameter;
use muster_messages::resource_list::Model;
use muster_messages::{
    CounterView, GroupView, ParameterList, ResourceList, ResourceView, UserView, resource_view,
};
use muster_model::SizeUnit;

use super::super::{blimits, bparams, busers, groups, lsinfo};
use super::{GIGA, options, printed, texts, work};

#[test]
fn busers_has_lsf_columns_and_no_counts_for_the_default_row() {
    let ann =
        UserView { name: "ann".into(), max_slots: Some(48), work: work(), ..Default::default() };
    let default = UserView {
        name: "default".into(),
        processor_slots: Some(0.5),
        max_pending_jobs: Some(900),
        ..UserView::default()
    };
    let users = [ann, default];
    let show = |line| printed(|it| busers::show(it, &users, &options(&busers::COMMAND, line)));
    let table = "\
USER/GROUP          JL/P    MAX  NJOBS   PEND    RUN  SSUSP  USUSP    RSV
ann                    -     48     15     10      4      1      0      5
default              0.5      -      -      -      -      -      -      -
";
    let wide = "\
USER/GROUP          JL/P    MAX  NJOBS   PEND    RUN  SSUSP  USUSP    RSV  MPEND  PJOBS
ann                    -     48     15     10      4      1      0      5      -      3
default              0.5      -      -      -      -      -      -      -    900      -
";
    assert_eq!([show(&[]), show(&["-w"])], [table, wide]);
}

#[test]
fn a_group_is_one_line_but_in_the_long_form_of_users() {
    let (members, shares) = ("a b/".into(), "[a, 2]".into());
    let all = [GroupView { name: "cpus".into(), members, shares, is_condensed: true }];
    let show = |is_of_hosts, line| {
        printed(|it| groups::show(it, is_of_hosts, &all, &options(&groups::BUGROUP, line)))
    };
    assert_eq!(show(true, &["-w"]), "GROUP_NAME    HOSTS\ncpus         a b/\n");
    assert_eq!(show(false, &[]), "GROUP_NAME    USERS\ncpus         a b/\n");
    assert_eq!(
        show(true, &["-l"]),
        "GROUP_NAME    CONDENSE    HOSTS\ncpus          Yes         a b/\n"
    );
    assert_eq!(
        show(false, &["-l"]),
        "GROUP_NAME:    cpus\nUSERS:         a b/\nSHARES:        [a, 2]\n"
    );
}

#[test]
fn blimits_parts_the_sites_resources_from_the_others() {
    let cap = |kind: Kind, resource: &str, used, most| Cap {
        kind: kind.into(),
        resource: resource.into(),
        used,
        most,
    };
    let together = CounterView {
        limit: "together".into(),
        users: "design/".into(),
        queues: "night normal".into(),
        caps: vec![
            cap(Kind::Slots, "", 3.0, 24.0),
            cap(Kind::Slots, "", 3.0, 8.0),
            cap(Kind::Resource, "mem", 0.5 * GIGA, 2.0 * GIGA),
            cap(Kind::Resource, "sim", 1.5, 3.0),
        ],
        ..CounterView::default()
    };
    let spread = CounterView {
        limit: "spread".into(),
        users: "ann".into(),
        caps: vec![cap(Kind::Hosts, "", 1.0, 2.0)],
        ..CounterView::default()
    };
    let expected = "\
INTERNAL RESOURCE LIMITS:

NAME       USERS     QUEUES         HOSTS   PROJECTS   APPS   SLOTS   MEM        TMP   SWP   JOBS
together   design/   night,normal   -       -          -      3/8     512/2048   -     -     -

EXTERNAL RESOURCE LIMITS:

NAME       USERS     QUEUES         HOSTS   PROJECTS   APPS   MUSTER_MAX_HOSTS   sim
together   design/   night,normal   -       -          -      -                  1.5/3
spread     ann       -              -       -          -      1/2                -
";
    assert_eq!(printed(|it| blimits::show(it, &[together, spread], SizeUnit::Mega)), expected);
}

#[test]
fn bparams_has_three_forms() {
    let parameter =
        |keyword: &str, value: &str| Parameter { keyword: keyword.into(), value: value.into() };
    let list = ParameterList {
        default_queues: texts("normal idle"),
        time_unit_seconds: 10,
        load_interval_seconds: 7,
        accept_interval_seconds: 20,
        parameters: vec![parameter("MAX_JOB_ARRAY_SIZE", "1000"), parameter("MAX_JOB_NUM", "5")],
        lsf_conf: Vec::new(),
    };
    let show = |line| printed(|it| bparams::show(it, &list, &options(&bparams::COMMAND, line)));
    let short = "\
Default Queues:  normal idle
MBD_SLEEP_TIME used for calculations:  10 seconds
Job Checking Interval:  7 seconds
Job Accepting Interval:  20 seconds
";
    let all = "MAX_JOB_ARRAY_SIZE = 1000\nMAX_JOB_NUM = 5\n";
    let long = "The highest index of an array:\n    MAX_JOB_ARRAY_SIZE = 1000\n\n\
        It has no effect in Muster:\n    MAX_JOB_NUM = 5\n";
    assert_eq!([show(&[]), show(&["-a"]), show(&["-l"])], [short, all, long]);
}

#[test]
fn lsinfo_shows_the_sections_that_are_asked_for() {
    let model = |name: &str, is_in_use| Model {
        name: name.into(),
        cpu_factor: 8.0,
        architectures: texts("x15_Opteron"),
        is_in_use,
    };
    let heat = ResourceView {
        name: "heat".into(),
        description: "Degrees".into(),
        interval_seconds: Some(30),
        is_increasing: true,
        ..ResourceView::default()
    };
    let kind = resource_view::Kind::String.into();
    let list = ResourceList {
        resources: vec![heat, ResourceView { name: "rack".into(), kind, ..Default::default() }],
        host_types: texts("X86_64"),
        models: vec![model("Opteron2216", true), model("Old", false)],
    };
    let show = |line| printed(|it| lsinfo::show(it, &list, &options(&lsinfo::COMMAND, line)));
    let expected = "\
RESOURCE_NAME   TYPE   ORDER  DESCRIPTION
heat          Numeric   Inc   Degrees
rack           String   N/A

TYPE_NAME
X86_64

MODEL_NAME      CPU_FACTOR      ARCHITECTURE
Opteron2216           8.00      x15_Opteron
";
    let long = "\
RESOURCE_NAME:  heat
DESCRIPTION: Degrees
TYPE    ORDER   INTERVAL  BUILTIN  DYNAMIC  RELEASE  CONSUMABLE
Numeric   Inc         30       No      Yes       No          No
";
    assert_eq!([show(&[]), show(&["-t"])], [expected, "TYPE_NAME\nX86_64\n"]);
    assert!(show(&["-M"]).starts_with("MODEL_NAME ") && show(&["-M"]).contains("\nOld "));
    assert!(show(&["-l"]).starts_with(long));
}
