//! Whole outputs of `bjobs`, for given answers from the leader.

use std::cell::LazyCell;

use jiff::tz::{self, TimeZone};
use muster_messages::{
    ElementView, Files, HostShare, JobReference, JobStanding, JobState, JobView, OutputFile,
    PendingReason, Usage,
};
use proptest::prelude::*;

use super::row::Row;
use super::*;
use crate::commands::options::words;

/// 2 February 2021, 07:39 at UTC+1.
const SUBMITTED: i64 = 1_612_247_940_000;
const MINUTE: i64 = 60_000;

fn style() -> Style {
    Style {
        now: SUBMITTED + 5 * MINUTE,
        zone: LazyCell::new(|| TimeZone::fixed(tz::offset(1))),
        caller: LazyCell::new(|| Some(("ann".into(), "/home/ann".into()))),
        short_host_list: false,
        id_width: 7,
        size_unit: None,
    }
}

fn job(id: u64, name: impl AsRef<[u8]>, element: ElementView) -> JobView {
    JobView {
        job: id,
        user: "ann".into(),
        queue: "normal".into(),
        from_host: "hostA".into(),
        name: Some(name.as_ref().into()),
        submit_time: SUBMITTED,
        elements: vec![element],
        ..JobView::default()
    }
}

fn pending() -> ElementView {
    let reasons = [("New job is waiting for scheduling", 0), ("Job slot limit reached", 2)];
    let reasons = reasons.map(|(text, hosts)| PendingReason { text: text.into(), hosts });
    ElementView { state: JobState::Pend.into(), pending_reasons: reasons.into(), ..<_>::default() }
}

fn running(hosts: &[(&str, u32)]) -> ElementView {
    ElementView {
        state: JobState::Run.into(),
        hosts: hosts.iter().map(|&(host, slots)| HostShare { host: host.into(), slots }).collect(),
        start_time: Some(SUBMITTED + MINUTE),
        usage: Some(Usage { run_milliseconds: 79_400, ..Usage::default() }),
        ..ElementView::default()
    }
}

fn exited(code: u32, minute: i64) -> ElementView {
    ElementView {
        state: if code == 0 { JobState::Done } else { JobState::Exit }.into(),
        finish_time: Some(SUBMITTED + minute * MINUTE),
        exit_code: Some(code),
        usage: Some(Usage {
            run_milliseconds: 90_000,
            cpu_milliseconds: 5_321_000,
            peak_memory_bytes: 7 << 20,
            ..Default::default()
        }),
        ..running(&[("h1", 1)])
    }
}

fn page(jobs: &[JobView], not_found: &[u64]) -> JobPage {
    let reference = |&job: &u64| JobReference { job, indices: String::new() };
    JobPage { jobs: jobs.into(), not_found: not_found.iter().map(reference).collect() }
}

fn bjobs(line: &[&str], found: &JobPage, style: &Style, consistent_exit: bool) -> Report {
    let options = COMMAND.syntax.parse(words(line)).unwrap();
    let (form, query) = (Form::choose(&options, None).unwrap(), query(&options).unwrap());
    report(&Listing::new(&query, found, style), &form, &options, consistent_exit)
}

fn stdout(line: &[&str], jobs: &[JobView]) -> String {
    bjobs(line, &page(jobs, &[]), &style(), false).stdout
}

fn values(format: &str, job: &JobView) -> String {
    let format = format!("{format} delimiter='|'");
    stdout(&["-noheader", "-o", &format], std::slice::from_ref(job)).trim_end().into()
}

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
    let states = |line: &[&str]| -> Vec<_> {
        query(&COMMAND.syntax.parse(words(line)).unwrap()).unwrap().states().collect()
    };
    assert_eq!(states(&[]), [Pend, Psusp, Run, Ssusp, Unkwn]);
    assert_eq!(states(&["0"]), [Pend, Psusp, Run, Ssusp, Unkwn]);
    assert_eq!(states(&["-rd"]), [Run, Done, Exit]);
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
fn bare_fields_are_neither_padded_nor_cut() {
    let jobs = [job(12, "a", pending())];
    assert_eq!(stdout(&["-o", "ID Stat"], &jobs), "JOBID STAT\n12 PEND\n");
    let format = "jobid stat exec_host delimiter='^'";
    assert_eq!(stdout(&["-o", format], &jobs), "JOBID^STAT^EXEC_HOST\n12^PEND^-\n");
    assert_eq!(stdout(&["-noheader", "-o", "delimiter=\"'\" id stat"], &jobs), "12'PEND\n");
}

#[test]
fn widths_pad_cut_and_align() {
    let jobs = [job(12, "simulation-é", pending())];
    let expected = "JOBID  |  STAT|QUE|JOB_N|   USER\n12     |  PEND|nor|*on-é|    ann\n";
    assert_eq!(stdout(&["-o", "id: stat:-6 queue:3 name:5 user:- delimiter='|'"], &jobs), expected);
}

#[test]
fn values_follow_the_life_of_a_job() {
    let limited = |element| JobView { run_limit_seconds: Some(180), ..job(1, "a", element) };
    let format = "slots exec_host run_time pend_time finish_time time_left %complete runtimelimit \
                  exit_code cpu_used max_mem";
    assert_eq!(values(format, &limited(pending())), "-|-|0 second(s)|300|-|-|-|3.0/hostA|-|-|-");
    assert_eq!(
        values(format, &limited(running(&[("h1", 2)]))),
        "2|h1:h1|79 second(s)|60|Feb  2 07:43 L|0:1 L|43.89% L|3.0/h1|-|-|-"
    );
    assert_eq!(
        values(format, &limited(exited(129, 3))),
        "1|h1|90 second(s)|60|Feb  2 07:42|-|50.00% L|3.0/h1|129|5321.0 second(s)|7 Mbytes"
    );
    assert_eq!(values("exit_code kill_reason", &limited(exited(0, 3))), "-|-");
    assert_eq!(values("pend_reason", &limited(pending())), "New job is waiting for scheduling;");
}

#[test]
fn memory_takes_a_unit() {
    let job = JobView { memory_limit_bytes: Some(8 << 30), ..job(1, "a", exited(0, 3)) };
    assert_eq!(
        values("memlimit max_mem:-6:G max_mem:S memlimit:M", &job),
        "8 G| 0.01G|7.00M|8192.00M"
    );
}

#[test]
fn the_home_directory_is_shown_as_a_variable() {
    let shown = |directory: &str| {
        let output = Some(OutputFile { path: b"o.%J".into(), overwrite: false });
        let files = Files { submit_directory: directory.into(), output, ..Files::default() };
        values("sub_cwd output_file", &JobView { files: Some(files), ..job(1, "a", pending()) })
    };
    assert_eq!(shown("/home/ann"), "$HOME|o.%J");
    assert_eq!(shown("/home/ann/w"), "$HOME/w|o.%J");
    assert_eq!(shown("/home/anna"), "/home/anna|o.%J");
}

#[test]
fn a_faulty_format_is_refused_by_name() {
    let cases = [
        ("id x", "<x> in the format string is not a valid field name."),
        ("id:4097", "<id:4097> in the format string needs a width from 1 to 4096."),
        ("id:5:G", "<id:5:G> in the format string does not have a valid unit."),
        ("id delimiter=,", "<delimiter=,> in the format string is not one character in quotes."),
        (" ", "The format string names no field."),
    ];
    for (format, message) in cases {
        assert_eq!(Columns::parse(format, FIELDS).err(), Some(Failure::Refused(message.into())));
    }
}

#[test]
fn json_has_lsf_layout_and_succeeds_with_missing_jobs() {
    let expected = r#"{
  "COMMAND":"bjobs",
  "JOBS":2,
  "RECORDS":[
    {
      "JOBID":"22005",
      "STAT":"DONE",
      "EXIT_CODE":""
    },
    {
      "JOBID":"123",
      "ERROR":"Job <123> is not found"
    }
  ]
}
"#;
    let found = page(&[job(22005, "a", exited(0, 3))], &[123]);
    let json = |first, second| {
        bjobs(&["-json", "-o", "jobid stat exit_code", first, second], &found, &style(), true)
    };
    assert_eq!(json("22005", "123"), Report { stdout: expected.into(), ..Report::default() });
    let reversed = json("123", "22005").stdout;
    assert!(reversed.find("ERROR").unwrap() < reversed.find("DONE").unwrap());

    let empty = "{\n  \"COMMAND\":\"bjobs\",\n  \"JOBS\":0,\n  \"RECORDS\":[\n  ]\n}\n";
    assert_eq!(stdout(&["-json", "-o", "id"], &[]), empty);
}

proptest! {
    #![proptest_config(muster_model::testing::seeded())]

    #[test]
    fn any_name_gives_one_clean_row_and_valid_json(name in any::<Vec<u8>>(), time in any::<i64>()) {
        let job = job(1, &name, running(&[("h1", 1)]));
        let jobs = [JobView { submit_time: time, run_limit_seconds: Some(time as u64), ..job }];
        for line in [&["-noheader"][..], &["-noheader", "-w"], &["-noheader", "-o", "all"]] {
            prop_assert_eq!(stdout(line, &jobs).matches(char::is_control).count(), 1);
        }
        let json = stdout(&["-json", "-o", "all"], &jobs);
        let json: serde_json::Value = serde_json::from_str(&json).unwrap();
        prop_assert_eq!(json["RECORDS"][0]["JOB_NAME"].as_str(), Some(&*name.to_str_lossy()));
    }

    #[test]
    fn no_format_makes_the_parser_panic(
        format in r#"(name|max_mem|all|delimiter=|[-:'" GSé0-9]){0,8}"#,
    ) {
        if let Ok(columns) = Columns::parse(&format, FIELDS) {
            let (job, style) = (job(1, "é", exited(0, 1)), style());
            let row = Row { job: &job, element: &job.elements[0], style: &style };
columns.line(|column| fields::value(column, &row));
        }
    }
}
