use std::time::Duration;

use muster_model::requirement::Per;
use muster_model::testing::named;
use muster_model::{
    Factors, Immunity, MemoryEnforcement, Number, Parameters, PreemptionScope, Resource, SizeUnit,
    Stretch,
};

use crate::site::{Site, names, section};

fn with_parameters(body: &str) -> Site {
    Site::new().with("lsb.params", section("Parameters", body))
}

#[test]
fn lsb_params_sets_the_clusters_parameters() {
    let found = Site::farm().warns(&[]).parameters;
    let (seconds, sim) = (Duration::from_secs, Resource::Site(named("sim")));
    let [cpu_time, run_time, slots, committed_time, history_hours] =
        [0.1, 0.2, 0.3, 0.4, 24.0].map(Number);
    let counts_history = true;
    let expected = Parameters {
        default_queues: vec![named("normal")],
        default_project: named("chip"),
        default_application: Some(named("spice")),
        clean_period: seconds(600),
        journal_retention: Duration::from_hours(7 * 24),
        skipped_jobs: muster_model::JobId(4999),
        max_array_index: 5000,
        terminate_interval: seconds(3),
        reserve_per_task: true,
        depend_on_newest: true,
        methods: [(sim.clone(), Per::Job)].into(),
        time_unit: seconds(10),
        load_interval: seconds(7),
        accept_interval: seconds(20),
        max_user_priority: Some(100),
        priority_over_time: Some((3, Duration::from_mins(20))),
        max_pending: Some(90_000),
        submit_retry_interval: seconds(15),
        factors: Factors {
            cpu_time,
            run_time,
            slots,
            committed_time,
            history_hours,
            counts_history,
        },
        preemption: PreemptionScope {
            resources: [Resource::FreeMemory, sim].into(),
            takes_exclusive: false,
            takes_backfilled: true,
            immunity: Immunity {
                after_preemptions: Some(5),
                after_running: Some(Stretch::Fixed(Duration::from_hours(10))),
                before_end: Some(Stretch::Percent(5)),
            },
        },
        ..found.clone()
    };
    assert_eq!(found, expected);
    assert_eq!(found.lsb_params["JOB_PRIORITY_OVER_TIME"], "3/20");
    assert!(with_parameters("RESOURCE_RESERVE_PER_SLOT=y").warns(&[]).parameters.reserve_per_task);
}

#[test]
fn lsf_conf_sets_them_too() {
    let lsf_conf = "LSF_MASTER_LIST=\"m2 M1\"\nMUSTER_ADMIN_HOSTS=desk\nLSF_ROOT_USER=N\n\
        LSF_ROOT_USER=Y\nLSB_MEMLIMIT_ENFORCE=y\nLSF_UNIT_FOR_LIMITS=GB\nLSF_LIM_PORT=1\n\
        LSB_TIME_RESERVE_NUMJOBS=3";
    let cluster = Site::new().with("lsf.conf", lsf_conf).warns(&[]);
    let expected = Parameters {
        master_hosts: vec![named("m2"), named("m1")],
        allow_root: true,
        memory_enforcement: MemoryEnforcement::Job,
        size_unit: Some(SizeUnit::Giga),
        earmark_depth: 3,
        ..cluster.parameters.clone()
    };
    assert_eq!(expected.lsf_conf["LSF_LIM_PORT"], "1");
    assert_eq!((cluster.parameters, cluster.admin_hosts), (expected, names("m1 m2 desk")));
}

#[test]
fn what_only_slaves_read_is_checked_all_the_same() {
    let with = |text| Site::new().with("lsf.conf", text);
    with("LSF_SERVERDIR=/etc\nLSF_ELIM_RESTARTS=0\nLSF_LOCAL_RESOURCES=\"[resource a]\"")
        .warns(&[]);
    with("LSF_SERVERDIR=etc\nLSF_ELIM_BLOCKTIME=2s").warns(&[
        "lsf.conf:1: LSF_SERVERDIR: no ELIM runs",
        "lsf.conf:2: LSF_ELIM_BLOCKTIME = \"2s\": expected a whole number",
    ]);
}

#[test]
fn unset_keywords_mean_what_they_mean_in_lsf() {
    let unset = Site::new().warns(&[]).parameters;
    assert_eq!(unset, Parameters { default_queues: vec![named("default")], ..Default::default() });
    assert_eq!(unset.accept_interval, Duration::from_mins(1));
    let pause = with_parameters("MBD_SLEEP_TIME = 20").warns(&[]).parameters.accept_interval;
    assert_eq!(pause, Duration::from_secs(20));
}

#[test]
fn a_value_that_muster_never_has_gets_a_warning() {
    with_parameters("ABS_RUNLIMIT = yes\nPREEMPT_FOR = optimal_mini_job").warns(&[]);
    with_parameters("ABS_RUNLIMIT = N\nPREEMPT_FOR = LEAST_RUN_TIME GROUP_JLP").warns(&[
        "lsb.params:2: ABS_RUNLIMIT = \"N\": only Y is supported",
        "lsb.params:3: PREEMPT_FOR = \"LEAST_RUN_TIME GROUP_JLP\": only OPT",
    ]);
}

#[test]
fn the_queue_default_is_invented_when_no_other_is_the_default() {
    let queues = |site: Site, warnings| {
        let cluster = site.warns(warnings);
        let all: Vec<_> = cluster.queues.iter().map(|queue| queue.name.as_str()).collect();
        format!("{} -> {}", all.join(" "), cluster.parameters.default_queues[0])
    };
    let with = |body| Site::new().with_queue("").with("lsb.params", section("Parameters", body));
    let unknown = ["lsb.params:2: DEFAULT_QUEUE: there is no queue \"x\""];
    assert_eq!(queues(Site::new(), &[]), "default -> default");
    assert_eq!(queues(with(""), &[]), "q default -> default");
    assert_eq!(queues(with("DEFAULT_QUEUE = x q"), &unknown), "q -> q");
    assert_eq!(queues(with("DEFAULT_QUEUE = x"), &unknown), "q default -> default");
}
