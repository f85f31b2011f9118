//! Portals, and the libraries that place jobs for other programs.

use muster_tests::wait_until;
use serde_json::Value;

use super::*;

#[test]
fn dask_jobqueue() {
    let cluster = cluster();
    let home = cluster.directory().display();
    let submit = |work: &str| {
        let script = format!(
            "#!/usr/bin/env bash\n\n#BSUB -J dask-worker\n#BSUB -e {home}/worker-%J.err\n\
             #BSUB -o {home}/worker-%J.out\n#BSUB -q normal\n#BSUB -P \"sums\"\n#BSUB -n 2\n\
             #BSUB -R \"span[hosts=1]\"\n#BSUB -M 64\n#BSUB -W 00:30\n\n{work}\n"
        );
        announced(&pipe(&cluster, "bsub 2> /dev/null", &script))
    };
    // It never polls, so the test looks for itself.
    let poll = |job| column_of(&stdout(&cluster, "bjobs -a"), job, 2);
    replay(&cluster, submit, poll, bkill(&cluster), ENDINGS);
}

fn parsl(request: &str, redirection: &str) {
    let cluster = cluster();
    let home = cluster.directory().display();
    let submit = |work: &str| {
        let script = format!(
            "#!/bin/bash\n\n#BSUB -W 10\n#BSUB -J parsl.htex.block-0.1900000000.25\n\
             #BSUB -o {home}/block.submit.stdout\n#BSUB -e {home}/block.submit.stderr\n\n\
             #BSUB -P sums\n#BSUB -q normal\n{request}\n\n\nexport JOBNAME=\"block\"\n\n{work}\n"
        );
        second_word(&cluster.ok(format!("bsub {redirection}{}", save(&cluster, &script, "-x"))))
    };
    let poll = |job| {
        column_of(&stdout(&cluster, format!("bjobs -noheader -o 'jobid stat' {job}")), job, 1)
    };
    replay(&cluster, submit, poll, bkill(&cluster), ENDINGS);
}

#[test]
fn parsl_with_a_path_and_whole_hosts() {
    parsl("#BSUB -nnodes 1", "");
}

#[test]
fn parsl_with_standard_input_and_cores() {
    parsl("#BSUB -n 2\n#BSUB -R \"span[ptile=2]\"", "< ");
}

#[test]
fn psi_j() {
    let cluster = cluster();
    let home = cluster.directory().display();
    let submit = |work: &str| {
        let script = format!(
            "#!/bin/bash\n\n#BSUB -J \"my job\"\n#BSUB -cwd \"{home}\"\n#BSUB -env all\n\
             #BSUB -env A=1\n#BSUB -env B=2\n#BSUB -nnodes 1\n#BSUB -n 2\n#BSUB -M 65536KB\n\
             #BSUB -W 0:10\n#BSUB -q \"normal\"\n#BSUB -G \"lab\"\n#BSUB -P \"lab\"\n\
             #BSUB -e /dev/null\n#BSUB -o /dev/null\n\nexec &>> \"{home}/$LSB_JOBID.out\"\n\
             echo $A$B\n{work}\n"
        );
        announced(&cluster.ok(format!("bsub {}", save(&cluster, &script, "-x"))))
    };
    let poll = |job| {
        let fields = "JOBID STAT EXIT_REASON KILL_REASON SUSPEND_REASON";
        let text = cluster.ok(format!("bjobs -o '{fields}' -json -a {job} 998"));
        let records = text.parse::<Value>().unwrap()["RECORDS"].take();
        let record = records.as_array().unwrap().iter().find(|it| it.get("ERROR").is_none())?;
        assert!(fields.split(' ').all(|key| record[key].is_string()), "{record}");
        record["STAT"].as_str().map(String::from)
    };
    let [done, ..] = replay(&cluster, submit, poll, bkill(&cluster), ENDINGS);
    assert_eq!(cluster.read(format!("{done}.out")), "12\n");
    // It forgives a failure to cancel only in these words.
    for (job, excuse) in [(done, "already finished"), (998, "no matching job")] {
        assert!(cluster.run(format!("bkill {job}")).stderr.to_lowercase().contains(excuse));
    }
}

#[test]
fn ert() {
    let cluster = cluster();
    let home = cluster.directory().display();
    let submit = |work: &str| {
        let script = save(&cluster, &format!("#!/usr/bin/env bash\n{work}\n"), "+x");
        announced(&cluster.ok(format!(
            "bsub -q normal -P oil -W 10 -o {home}/poly.LSF-stdout -e {home}/poly.LSF-stderr -n 1 \
             -R \"rusage[mem=64] select[hname!='bad1' && hname!='bad2']\" -J 'poly 0' {script} {home}"
        )))
    };
    let poll = |job| {
        let line = format!("bjobs -noheader -o \"jobid stat exec_host delimiter='^'\" {job}");
        let text = stdout(&cluster, line);
        let [_, state, _] = text.lines().next()?.split('^').collect::<Vec<_>>().try_into().unwrap();
        Some(state.to_owned())
    };
    let kill = |job| {
        let said = cluster.ok(format!("bkill -s SIGTERM {job}"));
        assert!(said.contains("is being signaled") || said.contains("is being terminated"));
        let late = cluster.run(format!("bkill -s SIGKILL {job}"));
        assert!(late.code == 0 || late.stderr.contains("Job has already finished"), "{late:?}");
    };
    let [_, failed, ..] = replay(&cluster, submit, poll, kill, ENDINGS);
    assert_eq!(cluster.ok(format!("bjobs '-o exit_code' -noheader {failed}")), "3\n");
    let story = cluster.ok(format!("bhist -l -n2 {failed}"));
    assert_eq!(between(&story, "Exited with exit code ", "."), Some("3"));

    // For a job that bjobs misses, it sees whether the pending and running seconds still grow.
    let counters = |job: JobId| {
        let text = cluster.ok(format!("bhist {job}"));
        assert!(text.starts_with("Summary of time in seconds"));
        let row = text.lines().find(|line| line.starts_with(&job.to_string())).unwrap();
        let words: Vec<_> = row.split_whitespace().collect();
        [7, 5].map(|back| words[words.len() - back].parse::<u64>().unwrap())
    };
    let running = cluster.start_job("sleep 600");
    let pending = cluster.submit(format!("-w 'done({running})' true"));
    let before = [failed, running, pending].map(counters);
    wait_until("the counters to grow", || {
        counters(running)[1] > before[1][1] + 1 && counters(pending)[0] > before[2][0]
    });
    assert_eq!(counters(failed), before[0]);
}

#[test]
fn aiida() {
    let cluster = cluster();
    let submit = |work: &str| {
        let script = format!(
            "#!/bin/bash\n#BSUB -rn\n#BSUB -J \"aiida-42\"\n#BSUB -o _scheduler-stdout.txt\n\
             #BSUB -e _scheduler-stderr.txt\n#BSUB -q normal\n#BSUB -G lab\n#BSUB -sp 10\n\
             #BSUB -n 2\n#BSUB -W 00:30\n#BSUB -M 65536\n\n{work}\n"
        );
        announced(&pipe(&cluster, "bsub", &script))
    };
    let listing = "bjobs -noheader -o 'id stat exit_reason exec_host user slots max_req_proc \
                   exec_host queue finish_time start_time %complete submit_time name delimiter=\"|\"'";
    let poll = |job| {
        let text = stdout(&cluster, format!("{listing} {job}"));
        let values: [&str; 14] =
            text.lines().next()?.split('|').collect::<Vec<_>>().try_into().unwrap();
        let [_, state, _, hosts, _, slots, asked, again, _, end, start, progress, _, name] = values;
        assert_eq!([hosts, asked, name], [again, "2", "aiida-42"]);
        if state == "RUN" {
            assert_eq!((slots, end.strip_suffix(" L").map(str::len)), ("2", Some(start.len())));
            assert!(progress.strip_suffix("% L").unwrap().parse::<f64>().unwrap() < 100.0);
        }
        Some(state.to_owned())
    };
    replay(&cluster, submit, poll, bkill(&cluster), ENDINGS);
    assert_eq!(stdout(&cluster, format!("{listing} -u{}", cluster.user().name)), "");
}

#[test]
fn open_ondemand() {
    let cluster = cluster();
    let home = cluster.directory().display();
    let line = format!(
        "bsub -P default -cwd {home} -J 'sys/dashboard/my desktop' -q normal -rn -W 60 \
         -L /bin/bash -o {home}/output.log"
    );
    let submit = |work: &str| announced(&pipe(&cluster, &line, &format!("#!/bin/bash\n{work}\n")));
    let titles = "JOBID USER STAT QUEUE FROM_HOST EXEC_HOST JOB_NAME SUBMIT_TIME PROJ_NAME \
                  CPU_USED MEM SWAP PIDS START_TIME FINISH_TIME";
    let poll = |job| {
        let text = stdout(&cluster, "bjobs -u all -a -w -W");
        let mut rows = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        assert_eq!(rows.next()?.join(" "), titles);
        for row in rows {
            // The name is whatever stands between the first six words and the last eight.
            let (name, rest) = row[6..].split_at(row.len() - 14);
            assert_eq!((name, rest[1]), (&["sys/dashboard/my", "desktop"][..], "default"));
            assert_eq!(
                [rest[0], rest[2]].map(str::len),
                ["03/31-14:46:42", "000:00:00.00"].map(str::len)
            );
        }
        column_of(&text, job, 2)
    };
    replay(&cluster, submit, poll, bkill(&cluster), ENDINGS);

    let job = submit("echo >began; sleep 600");
    cluster.await_text("began");
    for (command, state) in [("bstop", "USUSP"), ("bresume", "RUN")] {
        cluster.ok(format!("{command} {job}"));
        wait_until(state, || poll(job).as_deref() == Some(state));
    }
}

#[test]
fn batchspawner() {
    let cluster = cluster();
    let home = cluster.directory().display();
    let submit = |work: &str| {
        let script = format!(
            "#!/bin/sh\n#BSUB -R \"select[type==any]\"    # Any hardware\n\
             #BSUB -R \"span[hosts=1]\"        # One server\n#BSUB -q normal\n#BSUB -n 2\n\
             #BSUB -J spawner-jupyterhub\n#BSUB -o {home}/.jupyterhub.lsf.out\n\
             #BSUB -e {home}/.jupyterhub.lsf.err\n\nset -eu\n\n{work}\n"
        );
        second_word(&pipe(&cluster, "bsub", &script))
    };
    let hosts: Vec<_> = cluster.slaves().into_iter().map(|slave| slave.name).collect();
    let poll = |job| {
        let text = stdout(&cluster, format!("bjobs -a -noheader -o \"STAT EXEC_HOST\" {job}"));
        let (state, rest) = text.split_once(' ')?;
        let address = rest.trim().split(':').next().unwrap();
        assert!(state != "RUN" || hosts.iter().any(|host| host == address), "{text}");
        Some(state.to_owned())
    };
    replay(&cluster, submit, poll, bkill(&cluster), ENDINGS);
}
