//! `-o` and `-json`.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use muster_messages::{
    Extras, Files, Interaction, LimitAmount, OutputFile, RemarkView, UsageLimit,
};
use proptest::prelude::*;

use super::super::fields::FIELDS;
use super::*;
use crate::commands::format::Columns;
use crate::commands::listing::Row;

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

#[test]
fn the_effective_requirement_keeps_its_last_space_in_json() {
    let element = ElementView { effective_requirement: "order[r15s:pg] ".into(), ..sampled() };
    let document = stdout(&["-json", "-o", "eresreq"], &[job(1, "a", element)]);
    assert!(document.contains(r#""EFFECTIVE_RESREQ":"order[r15s:pg] ""#), "{document}");
}

#[test]
fn a_running_job_shows_its_latest_sample() {
    let job = job(1, "a", ElementView { requested_memory_bytes: 12 << 20, ..sampled() });
    assert_eq!(
        values("mem max_mem avg_mem swap mem:12:G pids nthreads exec_home exec_cwd", &job),
        "2 Mbytes|3 Mbytes|2 Mbytes|238 Mbytes|0.00G       |10643,10644|4|/home/ann|/home/ann/w"
    );
    assert_eq!(
        values("cpu_used ru_utime ru_stime idle_factor cpu_efficiency mem_efficiency", &job),
        "13.2 second(s)|12.2 second(s)|1.0 second(s)|0.17|8.34%|25.00%"
    );
}

#[test]
fn lengths_of_time_can_be_clock_readings_which_round_up() {
    let job = JobView { run_limit_seconds: Some(600), ..job(1, "a", sampled()) };
    let line = ["-noheader", "-o", "run_time cpu_used runtimelimit pend_time time_left"];
    let shown = bjobs(&line, &page(&[job], &[]), &Style { uses_hms: true, ..style() }, false);
    assert_eq!(shown.stdout, "00:01:20 00:00:14 00:10:00 00:01:00 00:08:41 L\n");
}

#[test]
fn a_letter_says_on_what_the_expected_end_rests() {
    for (estimate_seconds, run_limit_seconds, expected) in [
        (Some(180), None, "Feb  2 07:43 E|0:1 E|43.89% E"),
        (Some(180), Some(600), "Feb  2 07:43 E|0:1 E|43.89% E"),
        (Some(600), Some(180), "Feb  2 07:43 L|0:1 L|43.89% L"),
        (Some(60), Some(180), "Feb  2 07:43 X|0:1 X|43.89% X"),
        (Some(60), None, "-|-|-"),
    ] {
        let job = JobView { estimate_seconds, run_limit_seconds, ..job(1, "a", sampled()) };
        assert_eq!(values("finish_time time_left %complete", &job), expected);
    }
}

#[test]
fn what_was_asked_for_is_shown_again() {
    let extras = Extras {
        description: Some("nightly".into()),
        job_group: Some("/chip".into()),
        licence_project: Some("lp".into()),
        begin_time: Some(SUBMITTED + MINUTE),
        deadline_time: Some(SUBMITTED + 9 * MINUTE),
        pre_exec: Some("before".into()),
        post_exec: Some("after".into()),
        warning_signal: Some("URG".into()),
        warning_seconds: Some(120),
        interaction: Interaction::Shell.into(),
        ..Extras::default()
    };
    let limits = [(UsageLimit::Swap, 8 << 30), (UsageLimit::Core, 0), (UsageLimit::Processes, 9)];
    let limits = limits.map(|(kind, amount)| LimitAmount { limit: kind.into(), amount }).into();
    let job = JobView { extras: Some(extras), limits, ..job(1, "a", pending()) };
    assert_eq!(
        values("description group licproject sstart_time sterminate_time pre_cmd post_cmd", &job),
        "nightly|/chip|lp|Feb  2 07:40|Feb  2 07:48|before|after"
    );
    assert_eq!(
        values("warn_act warn_time interactive swaplimit corelimit processlimit filelimit", &job),
        "URG|2|Y|8 G|0 K|9|-"
    );
}

#[test]
fn remarks_and_reasons_have_their_fields() {
    let remark = |text: &str| Some(RemarkView { text: text.into(), host: "h0".into() });
    let stopped = ElementView {
        stop: remark("disk full"),
        suspending_reason: "The job was suspended by user".into(),
        ..in_state(JobState::Ususp, sampled())
    };
    let shown = values("suspend_reason suspend_issue_host pendstate", &job(1, "a", stopped));
    assert_eq!(shown, "disk full|h0|NOTPEND");
    let exit_reason = "TERM_OWNER: job killed by owner".into();
    let killed = ElementView { kill: remark("typo"), exit_reason, ..exited(130, 3) };
    let format = "exit_code exit_reason kill_reason";
    assert_eq!(
        values(format, &job(1, "a", killed.clone())),
        "130|TERM_OWNER: job killed by owner|typo"
    );
    assert_eq!(values("exit_code", &job(1, "a", in_state(JobState::Done, killed))), "-");
    let eligible = ElementView { is_eligible: true, ..pending() };
    assert_eq!(
        [pending(), eligible].map(|it| values("pendstate", &job(1, "a", it))),
        ["IPEND", "EPEND"]
    );
}

#[test]
fn all_has_every_field_once() {
    let header = stdout(&["-o", "all"], &[job(1, "a", pending())]);
    let titles: BTreeSet<_> = header.lines().next().unwrap().split(' ').collect();
    assert_eq!(titles.len(), FIELDS.len());
    assert_eq!(values("gpu_num fwd_cluster", &job(1, "a", sampled())), "-|-");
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
