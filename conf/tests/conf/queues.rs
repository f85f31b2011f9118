use std::time::Duration;

use muster_model::Members::{AllExcept, Only};
use muster_model::testing::named;
use muster_model::{MemoryEnforcement, Parameters, QueueConfig, QueueLimit, Size, SizeUnit};

use crate::site::{Site, names};

const EVERY_KEYWORD: &str = "PRIORITY = 43 # high\nnice=-5\nUSERS = ann CORP\\bob\n\
    HOSTS = N[1-3].example.com ~n2\nADMINISTRATORS = cy\nRUNLIMIT = 90 3:30\n\
    MEMLIMIT = 512 infinit\nDESCRIPTION = a = \"#b\" \\\n  c";

#[test]
fn every_keyword_of_a_queue_takes_effect() {
    let site = Site::new().with("lsf.conf", "LSF_UNIT_FOR_LIMITS=MB").with_queue(EVERY_KEYWORD);
    let minutes = |count| Some(Duration::from_mins(count));
    let expected = QueueConfig {
        name: named("q"),
        description: "a = \"#b\" c".into(),
        priority: 43,
        nice: -5,
        users: Only(names(r"ann CORP\bob")),
        hosts: Only(names("n1 n3")),
        administrators: names("cy"),
        run_limit: QueueLimit { default: minutes(90), maximum: minutes(210) },
        memory_limit: QueueLimit { default: Some(Size(512 << 20)), maximum: None },
    };
    assert_eq!(site.warns(&[]).queues, [expected]);
}

#[test]
fn what_editors_leave_changes_nothing() {
    let site = Site::new().with_queue(EVERY_KEYWORD);
    let clean = site.warns(&[]);
    let text = format!("BEGIN\tqueue \nQueue_Name\t=q\n{EVERY_KEYWORD}\nend  Queue");
    let text =
        [b"\xEF\xBB\xBF# caf\xE9 \x95\x5C\r\n", text.replace('\n', "\r\n").as_bytes()].concat();
    assert_eq!(site.with("lsb.queues", text).warns(&[]), clean);
}

#[test]
fn every_parameter_takes_effect() {
    let lsf_conf = "LSF_MASTER_LIST=\"m1 M2\"\nMUSTER_ADMIN_HOSTS=desk\nLSF_ROOT_USER=N\n\
        LSF_ROOT_USER=Y\nLSB_MEMLIMIT_ENFORCE=y\nLSF_UNIT_FOR_LIMITS=GB\nLSF_LIM_PORT=1";
    let lsb_params = "Begin Parameters\nDEFAULT_QUEUE=q\nDEFAULT_PROJECT=chip\nCLEAN_PERIOD=5\n\
        MUSTER_JOURNAL_DAYS=2\nMAX_JOB_ARRAY_SIZE=7\nJOB_TERMINATE_INTERVAL=3\n\
        RESOURCE_RESERVE_PER_TASK=yes\nJOB_DEP_LAST_SUB=1\nMBD_SLEEP_TIME=10\nEnd Parameters";
    let site = Site::new().with_queue("").with("lsf.conf", lsf_conf).with("lsb.params", lsb_params);
    let cluster = site.warns(&[]);
    let expected = Parameters {
        default_queues: vec![named("q")],
        default_project: named("chip"),
        clean_period: Duration::from_secs(5),
        journal_retention: Duration::from_hours(48),
        max_array_index: 7,
        terminate_interval: Duration::from_secs(3),
        reserve_per_task: true,
        depend_on_newest: true,
        size_unit: Some(SizeUnit::Giga),
        memory_enforcement: MemoryEnforcement::Job,
        allow_root: true,
    };
    assert_eq!((cluster.parameters, cluster.admin_hosts), (expected, names("m1 m2 desk")));
}

#[test]
fn harmless_mistakes_are_skipped_with_a_warning() {
    let body = "PRIORITY = high\nNICE = 1\nNICE = 2\nBACKFILL = Y\nwhat\nEnd Qeue\nNICE = 3\n\
        Begin Queue\nNICE = 4\nBegin Queue\nQUEUE_NAME = q\nJOB_ACCEPT_INTERVAL = 2";
    let cluster = Site::new().with_queue(body).warns(&[
        "lsb.queues:3: PRIORITY = \"high\": expected a whole number",
        "lsb.queues:5: NICE is repeated",
        "lsb.queues:6: \"BACKFILL\" is not supported",
        "lsb.queues:7: \"what\" is not KEYWORD = value",
        "lsb.queues:8: End does not name",
        "lsb.queues:9: \"NICE = 3\" is outside any section",
        "lsb.queues:10: the queue has no valid QUEUE_NAME",
        "lsb.queues:12: an earlier queue is named q",
        "lsb.queues:12: the section before this one has no End",
        "lsb.queues:14: JOB_ACCEPT_INTERVAL = \"2\": only 0",
    ]);
    assert_eq!(cluster.queues, [QueueConfig { nice: 2, ..QueueConfig::new(named("q")) }]);
}

#[test]
fn a_restriction_that_cannot_be_read_is_an_error() {
    for line in [
        "USERS ann",
        "USERS =",
        "\u{a0}USERS = ann",
        "USERS = all ~ann,bob",
        "USERS = all ~ann\u{200b}",
        "USERS = ~ann all",
        "HOSTS = n[1-",
        "HOSTS = *.example.com",
        "RUNLIMIT = 1h",
        "RUNLIMIT = 20 10",
        "MEMLIMIT = 4 GB",
        "MEMLIMIT = 0",
    ] {
        Site::new().with_queue(line).refuses(&["lsb.queues:3: "]);
    }
    let cut_short = "Begin Queue\nQUEUE_NAME = q";
    Site::new().with("lsb.queues", cut_short).refuses(&["lsb.queues:1: the file ends"]);
    let misspelled = "Begin Queues\nQUEUE_NAME = q\nEnd Queues";
    Site::new().with("lsb.queues", misspelled).refuses(&["lsb.queues:1: the file has no usable"]);
}

#[test]
fn all_problems_show_at_once() {
    let site = Site::new().with("lsf.conf", "LSF_UNIT_FOR_LIMITS=MiB").with_queue("A=1\nUSERS=");
    let text = site.load().unwrap_err().to_string();
    assert_eq!(
        text.replace(site.path().to_str().unwrap(), ""),
        "/lsb.queues:4: USERS = \"\": the value is missing\n\
         /lsf.conf:1: LSF_UNIT_FOR_LIMITS = \"MiB\": expected a unit such as KB, MB or GB\n\
         /lsb.queues:3: \"A\" is not supported; ignored (warning)"
    );
}

#[test]
fn a_user_group_is_never_taken_for_a_user() {
    let groups = "Begin UserGroup\nGROUP_NAME GROUP_MEMBER\ntemps (bob)\nEnd UserGroup";
    let users = |list| {
        let site = Site::new().with("lsb.users", groups).with_queue(list);
        let warnings = ["lsb.queues:3: USERS: ", "lsb.users: this file is not supported"];
        site.warns(&warnings).queues.remove(0).users
    };
    assert_eq!(users("USERS = temps ann"), Only(names("ann")));
    assert_eq!(users("USERS = all ~temps"), Only(names("")));
    assert_eq!(users("USERS = all ~ann"), AllExcept(names("ann")));
}

#[test]
fn the_queue_default_is_invented_when_no_other_is_the_default() {
    let queues = |site: Site, warnings| {
        let cluster = site.warns(warnings);
        let all: Vec<_> = cluster.queues.iter().map(|queue| queue.name.as_str()).collect();
        format!("{} -> {}", all.join(" "), cluster.parameters.default_queues[0])
    };
    let with_default = |list| {
        let text = format!("Begin Parameters\nDEFAULT_QUEUE = {list}\nEnd Parameters");
        Site::new().with_queue("").with("lsb.params", text)
    };
    let unknown = ["lsb.params:2: DEFAULT_QUEUE: there is no queue x"];
    assert_eq!(queues(Site::new(), &[]), "default -> default");
    assert_eq!(
        queues(Site::new().with_queue("").with("lsb.params", ""), &[]),
        "q default -> default"
    );
    assert_eq!(queues(with_default("x q"), &unknown), "q -> q");
    assert_eq!(queues(with_default("x"), &unknown), "q default -> default");
}
