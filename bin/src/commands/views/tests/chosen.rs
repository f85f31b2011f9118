//! `-o` and `-json`.

use muster_messages::{
    HardwareView, HostStatus, HostView, JobLimitsView, QueuePolicies, QueueView, UserView,
};

use super::super::chosen::Fields;
use super::super::{bhosts, bqueues, busers, lshosts, lsload};
use super::hosts::{host, indices};
use super::{GIGA, note, options, printed, style, texts, work};
use crate::commands::report::Failure;

fn shown<Row>(fields: &'static Fields<Row>, rows: &[Row], line: &[&str]) -> String {
    let options = options(&bqueues::COMMAND, line);
    let chosen = fields.choose(&options).unwrap().unwrap();
    printed(|report| chosen.show(report, rows, &options, &style()))
}

fn queue() -> QueueView {
    let (max_run_seconds, max_memory_bytes) = (Some(3600), Some(8 << 30));
    let job_limits =
        Some(JobLimitsView { max_run_seconds, max_memory_bytes, ..Default::default() });
    QueueView {
        name: "normal".into(),
        description: "For \"all\"".into(),
        priority: 30,
        work: work(),
        user_slots: Some(8),
        policies: Some(QueuePolicies { job_limits, ..QueuePolicies::default() }),
        ..QueueView::default()
    }
}

#[test]
fn bqueues_has_every_field_that_scripts_are_known_to_ask_for() {
    let format = "queue_name description prio status max jl_u jl_p jl_h njobs pend run susp \
        max_runlimit max_cpulimit max_memlimit max_tasklimit delimiter='^'";
    let expected = "QUEUE_NAME^DESCRIPTION^PRIO^STATUS^MAX^JL_U^JL_P^JL_H^NJOBS^PEND^RUN^SUSP^\
        MAX_RUNLIMIT^MAX_CPULIMIT^MAX_MEMLIMIT^MAX_TASKLIMIT\n\
        normal^For \"all\"^30^Open:Active^-^8^-^-^15^10^4^1^60.0^-^8 G^-\n";
    assert_eq!(shown(&bqueues::FIELDS, &[queue()], &["-o", format]), expected);
    let line = ["-noheader", "-o", "qname:3 pri:-4 memlimit:M"];
    assert_eq!(shown(&bqueues::FIELDS, &[queue()], &line), "nor   30 8192.00M\n");
}

#[test]
fn json_has_the_shape_of_that_of_bjobs_even_with_no_rows() {
    let line = ["-json", "-o", "description max"];
    let expected = r#"{
  "COMMAND":"bqueues",
  "QUEUES":1,
  "RECORDS":[
    {
      "DESCRIPTION":"For \"all\"",
      "MAX":""
    }
  ]
}
"#;
    assert_eq!(shown(&bqueues::FIELDS, &[queue()], &line), expected);
    assert!(shown(&bqueues::FIELDS, &[], &line).contains("\"QUEUES\":0,"));
}

#[test]
fn the_listings_of_hosts_and_users_have_fields_too() {
    let sizes = [10.0, 1.45, 2.0].map(|size| size * GIGA);
    let node = HostView {
        work: work(),
        locks: vec![note("new disk", "")],
        levels: indices([0.4, 0.0, 0.0, 0.25, 0.0, 7.0, 1.0, 179.0, sizes[0], sizes[1], sizes[2]]),
        hardware: Some(HardwareView {
            cpus: 4,
            memory_bytes: 16 << 30,
            flags: texts("mg"),
            ..Default::default()
        }),
        ..host("node1", HostStatus::ClosedAdm, Some(16))
    };
    let away = HostView { levels: node.levels.clone(), ..host("away", HostStatus::Unavail, None) };
    let hosts = [node, away];

    let format = "host_name status jl_u max njobs run ssusp ususp rsv comments";
    let expected = "HOST_NAME STATUS JL_U MAX NJOBS RUN SSUSP USUSP RSV COMMENTS\n\
        node1 closed_Adm - 16 10 4 1 0 5 new disk\naway unavail - - 0 0 0 0 0 -\n";
    assert_eq!(shown(&bhosts::FIELDS, &bhosts::rows(&hosts, true), &["-o", format]), expected);

    let expected = "HOST_NAME ncpus maxmem maxswp RESOURCES\nnode1 4 16G - (mg)\naway - - - ()\n";
    assert_eq!(shown(&lshosts::FIELDS, &hosts, &["-o", "hname NCPUS maxmem maxswp res"]), expected);

    let expected =
        "HOST_NAME status r15s ut swp mem\nnode1 ok 0.4 25% 1.4G 2048.00M\naway unavail - - - -\n";
    assert_eq!(
        shown(&lsload::FIELDS, &hosts, &["-o", "host_name status r15s ut swp mem:M"]),
        expected
    );

    let users = [UserView { name: "ann".into(), work: work(), ..UserView::default() }];
    assert_eq!(
        shown(&busers::FIELDS, &users, &["-o", "user max pend"]),
        "USER MAX PEND\nann - 10\n"
    );
}

#[test]
fn options_that_contradict_a_format_are_refused() {
    let refusal = |line| bqueues::FIELDS.choose(&options(&bqueues::COMMAND, line)).err();
    let usage = |text: &str| Some(Failure::Usage(text.into()));
    assert_eq!(refusal(&["-json"]), usage("-json needs -o"));
    assert_eq!(refusal(&["-l", "-o", "max"]), usage("-o cannot be used with -l"));
    assert_eq!(
        refusal(&["-json", "-noheader", "-o", "max"]),
        usage("-json cannot be used with -noheader")
    );
    let unknown = "<x> in the format string is not a valid field name.";
    assert_eq!(refusal(&["-o", "x"]), Some(Failure::Refused(unknown.into())));
}
