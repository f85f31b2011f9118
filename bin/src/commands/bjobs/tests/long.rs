//! `-l` and `-UF`.

use muster_messages::{Exception, Extras, Files, Interaction, Launch, OutputFile, PostView};

use super::*;

const THRESHOLDS: &str = "
 SCHEDULING PARAMETERS:
           r15s   r1m  r15m   ut      pg    io   ls    it    tmp    swp    mem
 loadSched   -     -     -     -       -     -    -     -     -      -      -
 loadStop    -     -     -     -       -     -    -     -     -      -      -
";

fn demo() -> JobView {
    let requirement = "select[type == local] order[r15s:pg] rusage[mem=123.00] span[hosts=1]";
    let output = Some(OutputFile { path: "o.%J".into(), overwrite: false });
    let element = ElementView { effective_requirement: format!("{requirement} "), ..sampled() };
    JobView {
        files: Some(Files { submit_directory: "/home/ann/w".into(), output, ..Files::default() }),
        min_slots: 2,
        max_slots: 2,
        requirements: vec!["span[hosts=1]".into(), "rusage[mem=123]".into()],
        combined_requirement: requirement.into(),
        account: "/ann".into(),
        run_limit_seconds: Some(480 * 60),
        ..job(101, "demo", element)
    }
}

/// What `-UF` says between the submission and the first blank line.
fn story(element: ElementView) -> Vec<String> {
    let text = stdout(&["-UF"], &[job(1, "a", element)]);
    text.lines().skip(3).take_while(|line| !line.is_empty()).map(String::from).collect()
}

#[test]
fn the_unwrapped_form_has_a_line_for_each_paragraph() {
    let expected = format!("
Job <101>, Job Name <demo>, User <ann>, Project <default>, Status <RUN>, Queue <normal>, Command <sleep 99>, Share group charged </ann>
Tue Feb  2 07:39:00: Submitted from host <hostA>, CWD <$HOME/w>, Output File <o.%J>, 2 Task(s), Requested Resources <span[hosts=1] rusage[mem=123]>;
Tue Feb  2 07:40:00: Started 2 Task(s) on Host(s) <2*h1>, Allocated 2 Slot(s) on Host(s) <2*h1>, Execution Home </home/ann>, Execution CWD </home/ann/w>;
Tue Feb  2 07:44:00: Resource usage collected. The CPU time used is 13 seconds. MEM: 2 Mbytes; SWAP: 238 Mbytes; NTHREAD: 4; PGID: 10643; PIDs: 10643 10644;

 RUNLIMIT
 480.0 min of h1

 MEMORY USAGE:
 MAX MEM: 3 Mbytes;  AVG MEM: 2 Mbytes
{THRESHOLDS}
 RESOURCE REQUIREMENT DETAILS:
 Combined: select[type == local] order[r15s:pg] rusage[mem=123.00] span[hosts=1]
 Effective: select[type == local] order[r15s:pg] rusage[mem=123.00] span[hosts=1]
");
    assert_eq!(stdout(&["-UF", "-o", "id"], &[demo()]), expected);
}

#[test]
fn the_long_form_wraps_in_mid_word() {
    let expected = "
Job <101>, Job Name <demo>, User <ann>, Project <default>, Status <RUN>, Queue \n\
\x20                    <normal>, Command <sleep 99>, Share group charged </ann>
Tue Feb  2 07:39:00: Submitted from host <hostA>, CWD <$HOME/w>, Output File <o
                     .%J>, 2 Task(s), Requested Resources <span[hosts=1] rusage
                     [mem=123]>;
Tue Feb  2 07:40:00: Started 2 Task(s) on Host(s) <2*h1>, Allocated 2 Slot(s) o
                     n Host(s) <2*h1>, Execution Home </home/ann>, Execution CW
                     D </home/ann/w>;
Tue Feb  2 07:44:00: Resource usage collected.
                     The CPU time used is 13 seconds.
                     MEM: 2 Mbytes;  SWAP: 238 Mbytes;  NTHREAD: 4
                     PGID: 10643;  PIDs: 10643 10644
";
    assert_eq!(stdout(&["-l"], &[demo()]).split_once("\n RUNLIMIT").unwrap().0, expected);
}

#[test]
fn a_site_can_show_the_year() {
    let style = Style { shows_year: true, ..style() };
    let expected = "
Tue Feb  2 07:39:00 2021: Submitted from host <hostA>, CWD <$HOME/w>, Output Fi
                          le <o.%J>, ";
    let shown = bjobs(&["-l"], &page(&[demo()], &[]), &style, false).stdout;
    assert!(shown.contains(expected), "{shown}");
}

#[test]
fn pending_jobs_have_reasons_and_a_rule_parts_them() {
    let unnamed =
        |id| JobView { name: None, combined_requirement: "x".into(), ..job(id, "", pending()) };
    let one = |id| {
        format!(
            "
Job <{id}>, User <ann>, Project <default>, Status <PEND>, Queue <normal>, Command <sleep 99>
Tue Feb  2 07:39:00: Submitted from host <hostA>, CWD <$HOME>;
 PENDING REASONS:
 New job is waiting for scheduling;
 Job slot limit reached: 2 hosts;
{THRESHOLDS}
 RESOURCE REQUIREMENT DETAILS:
 Combined: x
 Effective: -
"
        )
    };
    let expected = format!("{}{}\n{}", one(1), "-".repeat(78), one(2));
    assert_eq!(stdout(&["-UF"], &[unnamed(1), unnamed(2)]), expected);
}

#[test]
fn each_ending_has_its_words() {
    let ending = |element| {
        let lines = story(element).into_iter();
        let at_end =
            lines.filter_map(|line| Some(line.strip_prefix("Tue Feb  2 07:42:00: ")?.to_owned()));
        at_end.collect::<Vec<_>>()
    };
    let used = "The CPU time used is 5321.0 seconds.";
    assert_eq!(ending(exited(0, 3)), [format!("Done successfully. {used}")]);
    assert_eq!(
        ending(exited(42, 3)),
        [&format!("Exited with exit code 42. {used}"), "Completed <exit>."]
    );

    let exit_reason = String::from("TERM_OWNER: job killed by owner");
    let killed = ElementView { exit_reason, ..exited(130, 3) };
    let by_owner = "Completed <exit>; TERM_OWNER: job killed by owner.";
    assert_eq!(ending(killed.clone())[1], by_owner);
    let never_started = ElementView { start_time: None, exit_code: None, ..killed.clone() };
    assert_eq!(ending(never_started), ["Exited.", by_owner]);
    let failed = ElementView { exit_reason: "No such user".into(), exit_code: None, ..killed };
    assert_eq!(ending(failed)[1], "Completed <exit>; No such user.");
}

#[test]
fn a_suspended_element_has_its_index_and_its_reason() {
    let suspending_reason = "The job was suspended by user".into();
    let element = in_state(JobState::Ususp, running(&[("h1", 2), ("h2", 1)]));
    let element = ElementView { index: 3, suspending_reason, ..element };
    let started = "Tue Feb  2 07:40:00: [3] started 3 Task(s) on Host(s) <2*h1> <h2>, \
                   Allocated 3 Slot(s) on Host(s) <2*h1> <h2>;";
    assert_eq!(
        story(element.clone()),
        [started, " SUSPENDING REASONS:", " The job was suspended by user;"]
    );
    let shown = stdout(&["-l"], &[job(2226, "myArray", element)]);
    assert!(shown.starts_with("\nJob <2226[3]>, Job Name <myArray[3]>, "), "{shown}");
}

#[test]
fn options_become_clauses() {
    let file = |overwrite| Some(OutputFile { path: "f".into(), overwrite });
    let job = JobView {
        application: "a".into(),
        asked_hosts: "a b".into(),
        standing: Some(muster_messages::JobStanding { priority: 50, ..Default::default() }),
        extras: Some(Extras {
            description: Some("d".into()),
            esubs: Some("e".into()),
            interaction: Interaction::Shell.into(),
            login_shell: Some("/bin/sh".into()),
            ..Extras::default()
        }),
        files: Some(Files {
            submit_directory: "/s".into(),
            working_directory: Some("d".into()),
            output: file(true),
            error: file(false),
            ..Files::default()
        }),
        ..job(1, "n", pending())
    };
    let expected = "
Job <1>, Job Name <n>, User <ann>, Project <default>, Application <a>, Status <PEND>, Queue <normal>, Job Priority <50>, Interactive pseudo-terminal shell mode, Command <sleep 99>, Job Description <d>, Esub <e>
Tue Feb  2 07:39:00: Submitted from host <hostA>, CWD </s>, Specified CWD <d>, Output File (overwrite) <f>, Error File <f>, Specified Hosts <a>, <b>, Login Shell </bin/sh>;
";
    assert_eq!(stdout(&["-UF"], &[job]).split_once(" PENDING").unwrap().0, expected);
}

#[test]
fn kept_output_exceptions_and_posts_have_blocks() {
    let path = format!("/{}/1.out", "long".repeat(30));
    let element = ElementView {
        launch: Some(Launch { kept_output: path.clone().into(), ..Launch::default() }),
        exceptions: vec![Exception::Idle.into(), Exception::Overrun.into()],
        posts: vec![PostView {
            number: 2,
            user: "bob".into(),
            time: SUBMITTED,
            text: "half\nway".into(),
        }],
        ..exited(0, 3)
    };
    let shown =
        stdout(&["-l"], &[JobView { memory_limit_bytes: Some(1 << 30), ..job(1, "a", element) }]);
    for block in [
        &format!("\n\n OUTPUT THAT COULD NOT BE DELIVERED IS KEPT IN:\n h1:{path}\n\n"),
        "\n\n MEMLIMIT\n      1 G\n\n",
        "\n\n EXCEPTION STATUS:  idle overrun\n\n",
        "ATTACHMENT\n 2      bob        Feb  2 07:39   half way                            N\n\n",
    ] {
        assert!(shown.contains(block), "{block} in {shown}");
    }
}
