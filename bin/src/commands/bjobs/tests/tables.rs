//! The tables, the order of their rows, and what is said of missing jobs.

use muster_messages::{JobStanding, PendingReason};
use muster_model::SizeUnit;

use super::*;

fn three_jobs() -> [JobView; 3] {
    let long = job(5157393, "(call_cmd_bd)", running(&[("h1", 2), ("h2", 1)]));
    [
        job(111, "myjob", running(&[("hostB", 1)])),
        JobView { user: "annabella".into(), ..long },
        job(5157394, "next", ElementView { index: 4, ..pending() }),
    ]
}

#[test]
fn the_table_has_lsf_columns() {
    let expected = "\
JOBID   USER    STAT  QUEUE      FROM_HOST   EXEC_HOST   JOB_NAME   SUBMIT_TIME
111     ann     RUN   normal     hostA       hostB       myjob      Feb  2 07:39
5157393 annabel RUN   normal     hostA       h1          *l_cmd_bd) Feb  2 07:39
                                             h1
                                             h2
5157394 ann     PEND  normal     hostA                   next[4]    Feb  2 07:39
";
    assert_eq!(stdout(&[], &three_jobs()), expected);
}

#[test]
fn the_wide_table_cuts_nothing_and_overrides_a_format() {
    let expected = "\
JOBID   USER    STAT  QUEUE      FROM_HOST   EXEC_HOST   JOB_NAME   SUBMIT_TIME
111     ann     RUN   normal     hostA       hostB       myjob      Feb  2 07:39
5157393 annabella RUN   normal     hostA       h1:h1:h2    (call_cmd_bd) Feb  2 07:39
5157394 ann     PEND  normal     hostA       -           next[4]    Feb  2 07:39
";
    assert_eq!(stdout(&["-w", "-o", "id"], &three_jobs()), expected);
}

#[test]
fn a_site_can_shorten_host_lists_and_widen_ids() {
    let style = Style { short_host_list: true, id_width: 10, ..style() };
    let expected = "\
JOBID      USER    STAT  QUEUE      FROM_HOST   EXEC_HOST   JOB_NAME   SUBMIT_TIME
5157393    annabel RUN   normal     hostA       2*h1        *l_cmd_bd) Feb  2 07:39
                                                h2
";
    assert_eq!(bjobs(&[], &page(&three_jobs()[1..2], &[]), &style, false).stdout, expected);
}

#[test]
fn pending_jobs_are_followed_by_their_reasons() {
    let expected = "\
7       ann     PEND  normal     hostA                   a          Feb  2 07:39
 New job is waiting for scheduling;
 Job slot limit reached: 2 hosts;
";
    assert_eq!(stdout(&["-p", "-noheader"], &[job(7, "a", pending())]), expected);
}

#[test]
fn running_jobs_come_first_then_dispatch_order_then_order_of_completion() {
    let jobs = [
        job(1, "a", exited(0, 9)),
        job(2, "a", exited(1, 8)),
        job(3, "a", pending()),
        JobView { queue_priority: 50, ..job(4, "a", pending()) },
        job(5, "a", pending()),
        job(6, "a", running(&[("h1", 1)])),
    ];
    assert_eq!(stdout(&["-a", "-noheader", "-o", "id"], &jobs), "6\n4\n3\n5\n2\n1\n");
    assert_eq!(stdout(&["-noheader", "-o", "id", "1", "2", "3"], &jobs[..3]), "1\n2\n3\n");
}

#[test]
fn pending_jobs_of_one_queue_go_by_their_standing() {
    let standing = |id, is_lifted, priority, is_requeued, place| JobView {
        standing: Some(JobStanding { is_lifted, priority, is_requeued, place }),
        ..job(id, "a", pending())
    };
    let jobs = [
        standing(1, false, 50, false, 1),
        standing(2, false, 50, false, -2),
        standing(3, false, 50, true, 3),
        standing(4, false, 60, false, 4),
        standing(5, true, 1, false, 5),
    ];
    assert_eq!(stdout(&["-noheader", "-o", "id"], &jobs), "5\n4\n3\n2\n1\n");
}

#[test]
fn a_suspended_job_is_followed_by_its_reason_and_its_limit_moves_with_its_pauses() {
    let element = ElementView {
        state: JobState::Ssusp.into(),
        suspending_reason: "Host load exceeded threshold".into(),
        paused_milliseconds: 120_000,
        ..running(&[("h1", 1)])
    };
    let job = JobView { run_limit_seconds: Some(180), ..job(7, "a", element) };
    let expected = "\
7       ann     SSUSP normal     hostA       h1          a          Feb  2 07:39
 Host load exceeded threshold;
";
    assert_eq!(stdout(&["-s", "-noheader"], std::slice::from_ref(&job)), expected);
    assert_eq!(
        values("finish_time suspend_reason", &job),
        "Feb  2 07:45 L|Host load exceeded threshold"
    );
}

#[test]
fn options_and_ids_choose_the_states() {
    use JobState::*;
    let states = |line: &[&str]| -> Vec<_> { order(line, false).request().states().collect() };
    assert_eq!(states(&[]), [Pend, Psusp, Run, Ssusp, Ususp, Unkwn]);
    assert_eq!(states(&["0"]), [Pend, Psusp, Run, Ssusp, Ususp, Unkwn]);
    assert_eq!(states(&["-rd"]), [Run, Done, Exit, Zombi]);
    assert_eq!(states(&["-a"]), []);
    assert_eq!(states(&["12"]), []);
}

#[test]
fn finding_nothing_fails_only_where_the_site_asks() {
    let cases: [(&[&str], &[u64], &str); 9] = [
        (&["-s"], &[], "No suspended job found"),
        (&[], &[], "No unfinished job found"),
        (&["-a", "-o", "id"], &[], "No job found"),
        (&["-p"], &[], "No pending job found"),
        (&["-r"], &[], "No running job found"),
        (&["-d"], &[], "No DONE/EXIT job found"),
        (&["-q", "q"], &[], "No unfinished job found in queue <q>"),
        (&["-J", "sim"], &[], "Job <sim> is not found"),
        (&["123"], &[123], "Job <123> is not found"),
    ];
    for (line, missing, message) in cases {
        let found = page(&[], missing);
        assert_eq!(bjobs(line, &found, &style(), false), Report::notice(message));
        assert_eq!(bjobs(line, &found, &style(), true), Report::failure(message));
    }
}

#[test]
fn finding_only_some_named_jobs_fails() {
    let found = page(&[job(7, "a", pending())], &[123]);
    let expected =
        Report { stdout: "JOBID\n7\n".into(), ..Report::failure("Job <123> is not found") };
    assert_eq!(bjobs(&["-o", "id", "7", "123"], &found, &style(), false), expected);
}

#[test]
fn the_usage_table_has_one_word_for_each_title() {
    let jobs = [job(542935, "foo", sampled()), job(7, "a b", pending()), job(8, "c", exited(1, 3))];
    let expected = "\
JOBID   USER    STAT  QUEUE      FROM_HOST   EXEC_HOST   JOB_NAME   SUBMIT_TIME  PROJ_NAME CPU_USED MEM SWAP PIDS START_TIME FINISH_TIME
542935  ann     RUN   normal     hostA       h1:h1       foo        02/02-07:39:00 default    000:00:13.25 2      238    10643,10644 02/02-07:40:00 -
7       ann     PEND  normal     hostA       -           a b        02/02-07:39:00 default    000:00:00.00 0      0      - - -
8       ann     EXIT  normal     hostA       h1          c          02/02-07:39:00 default    001:28:41.00 7      0      - 02/02-07:40:00 02/02-07:42:00
";
    let style = Style { size_unit: Some(SizeUnit::Mega), ..style() };
    let line = ["-u", "all", "-a", "-w", "-W", "-o", "id"];
    assert_eq!(bjobs(&line, &page(&jobs, &[]), &style, false).stdout, expected);
    assert!(
        stdout(&["-W"], &jobs).contains(" 2048   243712 "),
        "in KB where the site sets no unit"
    );
}

#[test]
fn the_sum_counts_slots() {
    let wide = |slots, element| JobView { min_slots: slots, ..job(1, "a", element) };
    let jobs = [
        job(1, "a", running(&[("h1", 12), ("h2", 7)])),
        job(2, "a", running(&[("h1", 1)])),
        job(3, "a", in_state(JobState::Ssusp, running(&[("h1", 10)]))),
        job(4, "a", in_state(JobState::Ususp, running(&[("h1", 10)]))),
        wide(5, pending()),
        wide(2, in_state(JobState::Psusp, pending())),
    ];
    let expected = "\
RUN        SSUSP       USUSP      UNKNOWN    PEND       FWD_PEND  PSUSP
20         10          10         0          5          0         2
";
    assert_eq!(stdout(&["-sum"], &jobs), expected);
}

#[test]
fn an_array_is_counted_whole_however_it_is_paged() {
    let part = |id, index, element| JobView {
        array: "[1-4]%2".into(),
        ..job(id, "sim", ElementView { index, ..element })
    };
    let jobs = [
        part(5, 1, exited(0, 3)),
        part(5, 2, exited(1, 3)),
        part(5, 3, running(&[("h1", 2)])),
        part(5, 4, pending()),
        job(6, "plain", pending()),
        part(7, 1, exited(0, 3)),
    ];
    let expected = "\
JOBID    ARRAY_SPEC  OWNER   NJOBS PEND DONE  RUN EXIT SSUSP USUSP PSUSP
5        sim[1-4]      ann       4    1    1    1    1     0     0     0
";
    assert_eq!(stdout(&["-A"], &jobs), expected);
    assert_eq!(order(&["-A"], false).request().states, [0; 0]);
    let all = stdout(&["-Aaw", "-noheader"], &jobs);
    assert!(all.starts_with("5        sim[1-4]%2      ann ") && all.contains("\n7 "), "{all}");
    let plain = bjobs(&["-A", "6"], &page(&jobs[4..5], &[]), &style(), false);
    assert_eq!(plain, Report::notice("Job <6> is not a job array"));
}

#[test]
fn the_levels_choose_among_the_reasons() {
    let reasons = |line: &str, reasons: &[(&str, u32, bool)]| {
        let reason = |&(text, hosts, rules_out): &(&str, _, _)| PendingReason {
            text: text.into(),
            hosts,
            rules_out,
        };
        let pending_reasons = reasons.iter().map(reason).collect();
        let jobs = [job(7, "a", ElementView { pending_reasons, ..pending() })];
        stdout(&[line, "-noheader"], &jobs).split_once('\n').unwrap().1.to_owned()
    };
    let all = [("Full", 2, false), ("Closed", 1, false), ("Not asked", 4, true)];
    assert_eq!(reasons("-p0", &all), " Full: 2 hosts;\n Closed: 1 host;\n Not asked: 4 hosts;\n");
    assert_eq!(reasons("-p1", &all), " Full: 2 hosts;\n");
    let candidates =
        " Candidate host pending reasons (3 of 7 hosts):\n   Full: 2 hosts;\n   Closed: 1 host;\n";
    let others = " Non-candidate host pending reasons (4 of 7 hosts):\n   Not asked: 4 hosts;\n";
    assert_eq!(reasons("-p2", &all), candidates);
    assert_eq!(reasons("-p3", &all), format!("{candidates}{others}"));
    assert_eq!(reasons("-p2", &all[2..]), others.replace('7', "4"));
    assert_eq!(reasons("-p2", &[("Held", 0, false)]), " Held;\n");
}

#[test]
fn details_are_asked_for_only_when_they_are_shown() {
    let asks = |line: &[&str]| order(line, false).request().wants_details;
    for line in [&[][..], &["-w"], &["-W"], &["-p3"], &["-A"], &["-o", "id stat mem"]] {
        assert!(!asks(line), "{line:?}");
    }
    for line in [&["-l"][..], &["-UF"], &["-o", "id kill_reason"], &["-json", "-o", "all"]] {
        assert!(asks(line), "{line:?}");
    }
}

#[test]
fn forms_that_cannot_be_joined_are_refused() {
    for (line, problem) in [
        (&["-json"][..], "-json needs -o"),
        (&["-json", "-o", "id", "-noheader"], "-json cannot be used with -noheader"),
        (&["-json", "-o", "id", "-l"], "-json cannot be used with -l"),
        (&["-sum", "-A"], "-sum cannot be used with -A"),
        (&["-Al"], "-A cannot be used with -l"),
    ] {
        let options = COMMAND.syntax.parse(words(line)).unwrap();
        assert_eq!(Form::choose(&options, None).err(), Some(Failure::Usage(problem.into())));
    }
}

#[test]
fn a_default_format_keeps_the_reasons_and_a_given_one_does_not() {
    let shown = |line: &[&str]| {
        let options = COMMAND.syntax.parse(words(line)).unwrap();
        let form = Form::choose(&options, Some("id stat".into())).unwrap();
        let (order, style) = (Order::read(&options, form, false).unwrap(), style());
        answer(Output::new(&order, &style), &[job(7, "a", pending())], &[], &style).stdout
    };
    assert_eq!(shown(&[]), "JOBID STAT\n7 PEND\n");
    assert_eq!(shown(&["-p1"]), "JOBID STAT\n7 PEND\n New job is waiting for scheduling;\n");
    assert_eq!(shown(&["-p", "-o", "id"]), "JOBID\n7\n");
}
