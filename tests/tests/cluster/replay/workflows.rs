//! Workflow engines.

use muster_tests::{has_ended, wait_until};
use nix::sys::signal::{Signal, kill};
use serde_json::Value;

use super::*;

#[test]
fn nextflow() {
    let cluster = cluster();
    let home = cluster.directory().display();
    let submit = |work: &str| {
        let script = format!(
            "#!/bin/bash\n#BSUB -o {home}/.command.log\n#BSUB -q normal\n#BSUB -n 2\n\
             #BSUB -R \"span[hosts=1]\"\n#BSUB -W 01:00\n#BSUB -M 64\n\
             #BSUB -R \"select[mem>=64] rusage[mem=64]\"\n\
             #BSUB -R \"select[tmp>=1] rusage[tmp=1]\"\n#BSUB -J \"nf-ALIGN_(sample_1)\"\n\
             #BSUB -G lab\nNXF_CHDIR={home}\n{work}\n"
        );
        announced(&pipe(&cluster, "bsub 2>&1", &script))
    };
    // It merges the streams, and finds its columns by the titles in the first line.
    let poll = |job| {
        let [any, queued] = ["", " -q normal"].map(|filter| {
            let text = cluster.ok(format!("bjobs -w{filter} 2>&1"));
            let (header, rows) = text.split_once('\n').unwrap();
            let place = |title| header.split_whitespace().position(|word| word == title);
            assert!(rows.is_empty() || place("JOBID") == Some(0), "{text}");
            column_of(rows, job, place("STAT")?)
        });
        assert_eq!(any, queued);
        any
    };
    let kill = |job| drop(cluster.ok(format!("bkill -d {job}")));
    let [.., killed, _] = replay(&cluster, submit, poll, kill, GONE);
    assert_eq!(cluster.fields(killed, "stat job_name"), "DONE nf-ALIGN_(sample_1)");
}

#[test]
fn the_snakemake_plugin() {
    let cluster = cluster();
    let (home, run) = (cluster.directory().display(), "0b5c7e1a-77aa-4c1d-9d3e-5f1f0e6a2b90");
    let guess = "bhist -l -a | grep Project";
    assert_eq!(cluster.run(guess).code, 1, "it takes a failure as no project");
    let submit = |work: &str| {
        announced(&cluster.ok(format!(
            "bsub -J 'Snakemake_rule_map:sample=a,lane=1___({run})' -o {home}/{run}.log \
             -e {home}/{run}.log -env all -P genes -q normal -W 10 -n 2 -R rusage[mem=50.5] \
             -R span[hosts=1] -cwd {home} \"cd {home} && true --target-jobs 'map:sample=a' && \
             {work}\" 2>&1"
        )))
    };
    let poll = |job| {
        let text = stdout(&cluster, format!("bjobs -noheader -o 'jobid stat' -aJ '*{run}*'"));
        column_of(&text, job, 1)
    };
    replay(&cluster, submit, poll, bkill(&cluster), ENDINGS);
    cluster.submit("-H -P genes true");
    assert_eq!(between(&cluster.ok(guess), "Project <", ">"), Some("genes"));
}

#[test]
fn the_snakemake_profile() {
    let cluster = cluster();
    let submit = |work: &str| {
        let script = save(&cluster, &format!("#!/bin/sh\n# properties = {{}}\n{work}\n"), "+x");
        announced(&cluster.ok(format!(
            "bsub -M 64 -n 1 -R 'select[mem>64] rusage[mem=64] span[hosts=1]' -o \"%J.out\" \
             -e \"%J.err\" -J \"map.sample=a\" -q normal {script}"
        )))
    };
    let poll = |job| {
        let text = stdout(&cluster, format!("bjobs -o 'stat' -noheader {job}"));
        Some(text.trim().to_owned()).filter(|state| !state.is_empty())
    };
    let [done, failed, ..] = replay(&cluster, submit, poll, bkill(&cluster), ENDINGS);

    // Once bjobs has forgotten a job, it reads the verdict from the end of the report.
    let verdict = |job| {
        let report = cluster.ok(format!("tail -n 30 {job}.out"));
        let lines: Vec<_> = report.lines().map(str::trim).collect();
        let summary = lines.iter().position(|&line| line == "Resource usage summary:").unwrap();
        lines[summary - 2].to_owned()
    };
    assert_eq!(
        [done, failed].map(verdict),
        ["Successfully completed.", "Exited with exit code 3."]
    );
    let stuck = cluster.start_job("sleep 600");
    cluster.ok(format!("bkill -r {stuck}"));
    assert!(matches!(poll(stuck).as_deref(), Some("EXIT" | "ZOMBI")));
}

#[test]
fn cromwell() {
    let cluster = cluster();
    let home = cluster.directory().display();
    let submit = |work: &str| {
        let script = save(&cluster, &format!("#!/bin/bash\n{work}\n"), "-x");
        announced(&cluster.ok(format!(
            "bsub -J cromwell_1a2b3c4d_hello -cwd {home} -o {home}/stdout -e {home}/stderr \
             /usr/bin/env bash {script}"
        )))
    };
    let poll = |job| column_of(&stdout(&cluster, format!("bjobs {job}")), job, 2);
    replay(&cluster, submit, poll, bkill(&cluster), ENDINGS);
}

#[test]
fn toil() {
    let cluster = cluster();
    let submit = |work: &str| {
        announced(&cluster.ok(format!(
            "bsub -cwd . -J toil_job_1 -R 'select[mem>64MB] rusage[mem=64MB]' -M 64MB -n 1 \
             -o toil.%J.out.log -e toil.%J.err.log '{work}'"
        )))
    };
    let record = |job| {
        let fields = "jobid user exit_code stat exit_reason pend_reason";
        let text = cluster.ok(format!("bjobs -json -o '{fields}' {job} 998 2>&1"));
        let record = text.parse::<Value>().unwrap()["RECORDS"][0].take();
        assert_eq!(record["JOBID"], format!("{job}"));
        record
    };
    let poll = |job| {
        let state = record(job)["STAT"].as_str().map(String::from);
        let long = stdout(&cluster, format!("bjobs -l {job}")).replace(&format!("\n{:21}", ""), "");
        assert_eq!(between(&long, "Status <", ">"), state.as_deref());
        assert_eq!(long.contains("PENDING REASONS"), state.as_deref() == Some("PEND"));
        // It turns to bacct for a state that it does not know, and stops if that fails.
        let account = stdout(&cluster, format!("bacct -l {job}"));
        let outcome = between(&account, "Completed <", ">").map(str::to_uppercase);
        assert_eq!(outcome, state.clone().filter(|state| state == "DONE" || state == "EXIT"));
        state
    };
    let [done, failed, killed, _] = replay(&cluster, submit, poll, bkill(&cluster), ENDINGS);

    assert_eq!([done, failed].map(|job| record(job)["EXIT_CODE"].take()), ["", "3"]);
    assert_eq!(record(killed)["EXIT_REASON"], "TERM_OWNER: job killed by owner");
    let long = cluster.ok(format!("bjobs -l {failed}"));
    assert_eq!(between(&long, "Exited with exit code ", "."), Some("3"));
    assert!(between(&long, "MAX MEM: ", ";").unwrap().ends_with(" Mbytes"), "{long}");
}

#[test]
fn cylc() {
    let cluster = cluster();
    let home = cluster.directory().display();
    let submit = |work: &str| {
        let script = format!(
            "#!/bin/bash -l\n#\n# DIRECTIVES:\n#BSUB -J model.20300101T00Z.flow/run1\n\
             #BSUB -o {home}/job.out\n#BSUB -e {home}/job.err\n#BSUB -W 10\n#BSUB -q normal\n{work}\n"
        );
        let said = pipe(&cluster, "bsub", &script);
        assert!(said.starts_with("Job <"));
        announced(&said)
    };
    let poll = |job| column_of(&stdout(&cluster, format!("bjobs {job}")), job, 2);
    let kill = |job| drop(cluster.ok(format!("bkill '{job}'")));
    replay(&cluster, submit, poll, kill, ENDINGS);
}

#[test]
fn myqueue() {
    let cluster = cluster();
    let home = cluster.directory().display();
    let hosts = cluster.ok("lshosts -w host2");
    let model = hosts.lines().nth(1).unwrap().split_whitespace().nth(2).unwrap();
    let line = format!(
        "bsub -J task.py -W 00:10 -n 2 -o {home}/task.py.%J.out -e {home}/task.py.%J.err \
         -R 'select[model == {model}]' -R 'rusage[mem=0G]' -R 'span[hosts=1]'"
    );
    let submit =
        |work: &str| second_word(&pipe(&cluster, &line, &format!("#!/bin/bash -l\n{work}\n")));
    let poll = |job| column_of(&stdout(&cluster, "bjobs"), job, 2);
    let [done, ..] = replay(&cluster, submit, poll, bkill(&cluster), GONE);
    let next = pipe(&cluster, &format!("{line} -w 'done({done}) && done({done})'"), "true\n");
    assert_eq!(cluster.ending(second_word(&next)), "DONE - -");
}

#[test]
fn miniwdl() {
    let cluster = cluster();
    let line = |work: &str| {
        format!(
            "exec bsub -K -J call-align -o stdout.lsf -e stderr.lsf -n 2 '-R span[hosts=1]' -M 64M \
             -R 'rusage[mem=64M]' -W 10 env -C . /bin/sh -c '{work}'"
        )
    };
    assert_eq!(["exit 0", "exit 3"].map(|work| cluster.run(line(work)).code), [0, FAILURE]);

    let bsub = cluster.spawn(line("echo $$ >pid; exec sleep 600"));
    let task = cluster.await_pid("pid");
    kill(bsub.pid(), Signal::SIGTERM).unwrap();
    assert_ne!(bsub.finish().code, 0);
    wait_until("the task to end", || has_ended(task));
    cluster.await_output("bjobs 2>&1", "No unfinished job found\n");
}
