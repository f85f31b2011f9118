//! The parallel toolboxes of R and MATLAB.

use super::*;

/// R's clients take the first run of digits.
fn first_number(text: &str) -> Option<JobId> {
    text.split(|letter: char| !letter.is_ascii_digit()).find_map(|digits| digits.parse().ok())
}

#[test]
fn batchtools() {
    let cluster = cluster();
    let submit = |work: &str| {
        let script = format!(
            "#BSUB -J job4f2a        # Name\n#BSUB -o job4f2a.log    # Both streams\n\
             #BSUB -q normal\n#BSUB -W 1.5            # Minutes\n#BSUB -M 64MB\n\n{work}\n"
        );
        first_number(&pipe(&cluster, "bsub 2>&1", &script)).unwrap()
    };
    let shell =
        cluster.with("LSB_BJOBS_CONSISTENT_EXIT_CODE", "Y").with("USER", &cluster.user().name);
    let listed = |option: &str| {
        let ran = shell.run(format!("bjobs -u $USER -w {option} 2>&1"));
        assert_eq!(ran.code, if ran.stdout.starts_with("JOBID") { 0 } else { 255 }, "{ran:?}");
        ran.stdout.lines().skip(1).filter_map(first_number).collect::<Vec<_>>()
    };
    let poll = |job| {
        let mut lists = [("-p", "PEND"), ("-r", "RUN")].into_iter();
        lists.find(|(option, _)| listed(option).contains(&job)).map(|(_, state)| state.into())
    };
    replay(&cluster, submit, poll, bkill(&cluster), GONE);
}

#[test]
fn clustermq() {
    let cluster = cluster();
    let script = "#BSUB-J cmq7204[1-8]\n#BSUB-o /dev/null\n#BSUB-M 64\n#BSUB-R rusage[mem=64]\n\n\
                  echo >began.$LSB_JOBINDEX; exec sleep 600\n";
    let job = first_number(&pipe(&cluster, "bsub", script)).unwrap();
    (1..=6).for_each(|index| drop(cluster.await_text(&format!("began.{index}"))));
    let other = cluster.submit("-H -J cmq72045 true");
    cluster.ok("bkill -J cmq7204");
    cluster.ending(job);
    assert_eq!(cluster.fields(job, "stat"), ["EXIT"; 8].join("\n"));
    assert_eq!(cluster.listed(""), [other]);
}

#[test]
fn matlab() {
    let cluster = cluster();
    let home = cluster.directory().display();
    let submit = |work: &str| {
        let script = save(&cluster, &format!("#!/bin/sh\n{work}\n"), "+x");
        announced(&cluster.ok(format!(
            "bsub -J Job7[2-2] -o \"{home}/Task%I.log\" -env \"none\" -n 1  \"{script}\""
        )))
    };
    // It ignores the exit code, and looks for the states anywhere in both streams.
    let poll = |job| {
        let text = cluster.run(format!("bjobs -noheader {job}  2>&1")).stdout;
        let states = "PEND PSUSP USUSP SSUSP WAIT RUN UNKWN EXIT ZOMBI DONE".split(' ');
        let found: Vec<_> = states.flat_map(|state| text.matches(state)).collect();
        assert!(found.len() <= 1, "{text}");
        found.first().map(|&state| state.into())
    };
    let kill = |job| drop(cluster.ok(format!("bkill \"{job}[2]\"")));
    replay(&cluster, submit, poll, kill, ENDINGS);
}
