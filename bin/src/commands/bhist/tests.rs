//! Whole outputs of `bhist`, for given answers from the leader.

use muster_messages::job_event::{Dispatched, Kind};
use muster_messages::{ElementView, JobEvent, JobState, JobView, StateTimes, Usage};

use super::*;
use crate::commands::listing::samples::*;
use crate::commands::options::words;

fn options(line: &[&str]) -> Options {
    COMMAND.syntax.parse(words(line)).unwrap()
}

fn bhist(line: &[&str], jobs: &[JobView], missing: &[u64]) -> Report {
    let (form, style) = (form(&options(line), &now()).unwrap(), style());
    answer(Output::new(form, &Live::default(), &style), jobs, missing, &style)
}

fn event(second: i64, user: &str, kind: Kind) -> JobEvent {
    let time = SUBMITTED + second * SECOND;
    JobEvent { time, user: user.into(), kind: Some(kind), ..JobEvent::default() }
}

fn dispatch(second: i64, requirement: &str) -> JobEvent {
    let (hosts, effective_requirement) = (shares(&[("h1", 1)]), requirement.into());
    event(second, "", Kind::Dispatched(Dispatched { hosts, effective_requirement }))
}

fn timed(pending_milliseconds: u64, running_milliseconds: u64) -> Option<StateTimes> {
    Some(StateTimes { pending_milliseconds, running_milliseconds, ..StateTimes::default() })
}

#[test]
fn the_table_has_lsf_columns() {
    let jobs = [
        job(873209, "myjob", ElementView { times: timed(1900, 48_900), ..exited(0, 1) }),
        job(5, "a long name", ElementView { times: timed(123_456_789_000, 0), ..pending() }),
    ];
    let expected = "\
Summary of time in seconds spent in various states:
JOBID   USER    JOB_NAME  PEND    PSUSP   RUN     USUSP   SSUSP   UNKWN   TOTAL
873209  ann     myjob     1       0       48      0       0       0       49
5       ann     *ong name 123456789 0       0       0       0       0       123456789
";
    assert_eq!(bhist(&[], &jobs, &[]), Report { stdout: expected.into(), ..Report::default() });
    assert!(bhist(&["-w"], &jobs, &[]).stdout.contains("\n5       ann     a long name 1234"));
}

#[test]
fn it_fails_only_when_it_finds_nothing() {
    assert_eq!(bhist(&["9"], &[], &[9]), Report::failure("No matching job found"));
    let partly = bhist(&["1", "9"], &[job(1, "a", pending())], &[9]);
    assert_eq!((partly.code, partly.stderr.as_str()), (0, "Job <9>: No matching job found\n"));
}

#[test]
fn the_long_form_tells_every_event() {
    let end = ElementView {
        exit_reason: "TERM_RUNLIMIT: job killed after reaching LSF run time limit".into(),
        finish_time: Some(SUBMITTED + 121 * SECOND),
        launch: launch("/home/ann"),
        requested_memory_bytes: 2869 << 20,
        usage: Some(Usage {
            cpu_milliseconds: 200,
            peak_memory_bytes: 9 << 20,
            average_memory_bytes: 8 << 20,
            ..Usage::default()
        }),
        ..exited(140, 2)
    };
    let events = vec![
        dispatch(0, "select[type == local] order[r15s:pg] rusage[mem=2869.00] "),
        event(121, "", Kind::Ended(end.clone())),
    ];
    let jobs = [JobView {
        requirements: vec!["rusage[mem=2869]".into()],
        run_limit_seconds: Some(120),
        ..job(2211, "demo", ElementView { events, times: timed(0, 121_000), ..end })
    }];
    let expected = "
Job <2211>, Job Name <demo>, User <ann>, Project <default>, Command <sleep 99>
Tue Feb  2 07:39:00: Submitted from host <hostA>, to Queue <normal>, CWD <$HOME>, Requested Resources <rusage[mem=2869]>;
Tue Feb  2 07:39:00: Dispatched 1 Task(s) on Host(s) <h1>, Allocated 1 Slot(s) on Host(s) <h1>, Effective RES_REQ <select[type == local] order[r15s:pg] rusage[mem=2869.00] >;
Tue Feb  2 07:39:00: Starting (Pid 15729);
Tue Feb  2 07:39:00: Running with execution home </home/ann>, Execution CWD </home/ann>, Execution Pid <15729>;
Tue Feb  2 07:41:01: Exited with exit code 140. The CPU time used is 0.2 seconds;
Tue Feb  2 07:41:01: Completed <exit>; TERM_RUNLIMIT: job killed after reaching LSF run time limit;

 RUNLIMIT
 2.0 min of h1

MEMORY USAGE:
MAX MEM: 9 Mbytes;  AVG MEM: 8 Mbytes; MEM Efficiency: 0.31%

Summary of time in seconds spent in various states by  Tue Feb  2 07:41:01
  PEND     PSUSP    RUN      USUSP    SSUSP    UNKWN    TOTAL
  0        0        121      0        0        0        121
";
    assert_eq!(bhist(&["-UF"], &jobs, &[]).stdout, expected);
    let wrapped = bhist(&["-l"], &jobs, &[]).stdout;
    assert!(wrapped.lines().all(|line| line.len() <= 79));
    assert_eq!(wrapped.replace(&format!("\n{:21}", ""), ""), expected);
}

#[test]
fn a_requeue_names_its_exit_code_and_each_attempt_has_its_own_process() {
    let events = vec![
        dispatch(1, ""),
        event(2, "", Kind::Ended(ElementView { launch: launch("/first"), ..exited(17, 1) })),
        event(2, "", Kind::Requeued("Requeued job is waiting for rescheduling".into())),
        dispatch(3, ""),
        event(4, "bob", Kind::Signalled("STOP".into())),
        event(5, "", Kind::Ended(ElementView { launch: launch("/second"), ..exited(0, 1) })),
    ];
    let jobs = [job(1, "a", ElementView { events, ..exited(0, 1) })];
    let shown = bhist(&["-UF"], &jobs, &[]).stdout;
    let mut rest = shown.as_str();
    for part in [
        "Execution CWD </first>",
        ":02: Pending: Requeued job is waiting for rescheduling;(exit code 17)\n",
        "Execution CWD </second>",
        ":04: Signal <STOP> requested by user or administrator <bob>;\n",
        ":05: Done successfully. The CPU time used is 5321.0 seconds;\n",
        ":05: Post job process done successfully;\n\n",
    ] {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("{part} in {shown}")).1;
    }
}

#[test]
fn a_chronicle_goes_by_time_across_jobs() {
    let signalled = |id, index, second| {
        let events = vec![event(second, "", Kind::Signalled("INT".into()))];
        job(id, "a", ElementView { index, events, ..pending() })
    };
    let jobs = [signalled(1, 1, 130), signalled(1, 2, 10), signalled(2, 0, 70)];
    let expected = "\
Tue Feb  2 07:39:00: Job <1> Submitted from host <hostA>, to Queue <normal>, CWD <$HOME>;
Tue Feb  2 07:39:00: Job <2> Submitted from host <hostA>, to Queue <normal>, CWD <$HOME>;
Tue Feb  2 07:39:10: Job <1[2]> Signal <INT> requested;
Tue Feb  2 07:40:10: Job <2> Signal <INT> requested;
Tue Feb  2 07:41:10: Job <1[1]> Signal <INT> requested;
";
    assert_eq!(bhist(&["-t"], &jobs, &[]).stdout, expected);
    let minute = bhist(&["-t", "-T", "7:40"], &jobs, &[]).stdout;
    assert_eq!(minute, "Tue Feb  2 07:40:10: Job <2> Signal <INT> requested;\n");
}

#[test]
fn options_choose_the_states_and_the_depth() {
    use JobState::{Exit, Zombi};
    let asked = |line: &[&str]| {
        let query = query(&options(line), &now()).unwrap();
        (query.jobs.unwrap().states().collect::<Vec<_>>(), query.depth)
    };
    assert_eq!(asked(&[]), (states::UNFINISHED.into(), Some(100_000)));
    assert_eq!(asked(&["-l", "-n2", "7"]), (vec![], Some(200_000)));
    assert_eq!(asked(&["-e", "-n", "0"]), (vec![Exit, Zombi], None));
    assert_eq!(asked(&["-C", ".-3,"]), (vec![], None));
    let refusal = |range| query(&options(&["-S", range]), &now()).unwrap_err();
    assert_eq!(refusal("2/30"), Failure::refused("2/30", "Bad time specification"));
    assert_eq!(refusal("2,1"), Failure::refused("2,1", "Start time is later than end time"));
}
