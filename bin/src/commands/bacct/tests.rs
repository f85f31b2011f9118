//! Whole outputs of `bacct`, for given answers from the leader.

use muster_messages::job_event::Kind;
use muster_messages::{ElementView, JobEvent, JobView, StateTimes, Usage};

use super::*;
use crate::commands::listing::samples::*;
use crate::commands::options::words;

fn bacct(line: &[&str], jobs: &[JobView], missing: &[u64]) -> Report {
    let (options, style) = (COMMAND.syntax.parse(words(line)).unwrap(), style());
    let heading = heading(&query(&options, &now()).unwrap(), &style);
    answer(Output::new(form(&options), &heading), jobs, missing, &style)
}

fn after_waiting(seconds: u64, element: ElementView) -> ElementView {
    let times = StateTimes { pending_milliseconds: 1000 * seconds, ..StateTimes::default() };
    ElementView { times: Some(times), ..element }
}

#[test]
fn the_long_form_has_lsf_layout() {
    let element = ElementView {
        start_time: Some(SUBMITTED + 50 * SECOND),
        finish_time: Some(SUBMITTED + 117 * SECOND),
        usage: Some(Usage {
            cpu_milliseconds: 80,
            peak_memory_bytes: 5 << 20,
            peak_swap_bytes: 222 << 20,
            ..Usage::default()
        }),
        ..after_waiting(50, exited(0, 0))
    };
    let expected = "
Accounting information about jobs that are:
  - submitted by all users.
  - accounted on all projects.
  - completed normally or exited
  - executed on all hosts.
  - submitted to all queues.
  - accounted on all service classes.
------------------------------------------------------------------------------

Job <3329613>, User <ann>, Project <default>, Status <DONE>, Queue <normal>, Co
                     mmand <sleep 99>
Tue Feb  2 07:39:00: Submitted from host <hostA>, CWD <$HOME>;
Tue Feb  2 07:39:50: Dispatched to <h1>;
Tue Feb  2 07:40:57: Completed <done>.

Accounting information about this job:
     CPU_T     WAIT     TURNAROUND   STATUS     HOG_FACTOR    MEM    SWAP
      0.08       50            117     done         0.0007     5M    222M
------------------------------------------------------------------------------

SUMMARY:      ( time unit: second )
 Total number of done jobs:       1      Total number of exited jobs:     0
 Total CPU time consumed:       0.1      Average CPU time consumed:     0.1
 Maximum CPU time of a job:     0.1      Minimum CPU time of a job:     0.1
 Total wait time in queues:    50.0
 Average wait time in queue:   50.0
 Maximum wait time in queue:   50.0      Minimum wait time in queue:   50.0
 Average turnaround time:       117 (seconds/job)
 Maximum turnaround time:       117      Minimum turnaround time:       117
 Average hog factor of a job:  0.00 ( cpu time / turnaround time )
 Maximum hog factor of a job:  0.00      Minimum hog factor of a job:  0.00
";
    let jobs = [JobView { name: None, ..job(3329613, "", element) }];
    let shown = bacct(&["-l", "3329613"], &jobs, &[]);
    assert_eq!(shown, Report { stdout: expected.into(), ..Report::default() });
}

#[test]
fn the_summary_covers_jobs_that_never_started() {
    let cancelled = ElementView { start_time: None, usage: None, hosts: vec![], ..exited(1, 4) };
    let jobs =
        [job(1, "a", after_waiting(240, cancelled)), job(2, "b", after_waiting(60, exited(0, 2)))];
    let expected = "
U/UID   QUEUE   SUBMIT_TIME       CPU_T TURNAROUND FROM    EXEC_ON JOB_NAME
ann     normal  Feb  2 07:39     5321.0        120 hostA   h1      b
ann     normal  Feb  2 07:39        0.0        240 hostA   -       a

SUMMARY:      ( time unit: second )
 Total number of done jobs:       1      Total number of exited jobs:     1
 Total CPU time consumed:    5321.0      Average CPU time consumed:  2660.5
 Maximum CPU time of a job:  5321.0      Minimum CPU time of a job:     0.0
 Total wait time in queues:   300.0
 Average wait time in queue:  150.0
 Maximum wait time in queue:  240.0      Minimum wait time in queue:   60.0
 Average turnaround time:       180 (seconds/job)
 Maximum turnaround time:       240      Minimum turnaround time:       120
 Average hog factor of a job: 22.17 ( cpu time / turnaround time )
 Maximum hog factor of a job: 44.34      Minimum hog factor of a job:  0.00
";
    assert_eq!(bacct(&["-b"], &jobs, &[]).stdout.split_once("-----\n").unwrap().1, expected);
}

#[test]
fn a_requeued_job_is_charged_for_every_attempt_and_waits_only_between_them() {
    let end = |code| JobEvent { kind: Some(Kind::Ended(exited(code, 2))), ..JobEvent::default() };
    let element = ElementView { events: vec![end(17), end(17), end(0)], ..exited(0, 2) };
    let shown = bacct(&[], &[job(1, "a", after_waiting(7, element))], &[]).stdout;
    for figure in ["done jobs:       1 ", "time consumed:   15963.0 ", "in queues:     7.0\n"] {
        assert!(shown.contains(figure), "{figure} in {shown}");
    }
}

#[test]
fn the_heading_names_the_filters() {
    let shown = bacct(&["-d", "-q", "night", "-C", "1"], &[job(1, "a", exited(0, 2))], &[]).stdout;
    let expected = "
Accounting information about jobs that are:
  - submitted by users ann,
  - accounted on all projects.
  - completed normally.
  - executed on all hosts.
  - submitted to queues night,
  - accounted on all service classes.
  - completed between Mon Feb  1 00:00:00 and Mon Feb  1 23:59:59
------------------------------------------------------------------------------

SUMMARY:";
    assert!(shown.starts_with(expected), "{shown}");
}

#[test]
fn finding_nothing_is_no_failure() {
    assert_eq!(bacct(&["-l", "9"], &[], &[9]), Report::notice("No matching job found"));
}
