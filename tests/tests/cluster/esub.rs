//! The site's esubs and epsubs.

use muster_tests::{Cluster, Ran, Shell};

/// A shell whose commands find these hooks, each of which sources its parameters first.
fn with_hooks(cluster: &Cluster, hooks: &[(&str, &str)]) -> Shell {
    cluster.ok("mkdir hooks");
    for (name, body) in hooks {
        cluster.write("text", format!("#!/bin/sh\n. \"$LSB_SUB_PARM_FILE\"\n{body}\n"));
        cluster.ok(format!("install text hooks/{name}"));
    }
    cluster.with("LSF_SERVERDIR", cluster.directory().join("hooks"))
}

#[test]
fn esubs_run_in_order_and_change_the_job() {
    let cluster = Cluster::start();
    let site = r#"echo "site $LSB_SUB_QUEUE $LSB_SUB_RLIMIT_RUN" >>log; echo unseen
                  echo 'LSB_SUB_QUEUE="idle"' >$LSB_SUB_MODIFY_FILE; exit 1"#;
    let method =
        r#"echo "method $LSB_SUB_QUEUE" >>log; echo 'ADDED="a b"' >$LSB_SUB_MODIFY_ENVFILE"#;
    let named = r#"echo "named $# $2 $ADDED" >>log
                   echo "LSB_SUB_COMMAND_LINE=\"$LSB_SUB_COMMAND_LINE ADDED\"" >$LSB_SUB_MODIFY_FILE"#;
    let after = r#"echo "after $LSB_SUB_JOB_ID $LSB_SUB_JOB_QUEUE$LSB_SUB_JOB_ERR" >>log"#;
    let hooks = [("esub", site), ("esub.m", method), ("esub.n", named), ("epsub.n", after)];
    let shell = with_hooks(&cluster, &hooks).with("LSB_ESUB_METHOD", "m");
    let said = shell.ok("bsub -o out.%J -q priority -W 2 -env none -a 'n(x,y) m' printenv");
    assert_eq!(said, "Job <1> is submitted to queue <idle>.\n");
    assert_eq!(cluster.output(1), "a b\n");
    assert_eq!(
        cluster.read("log"),
        "site priority 120\nmethod idle\nnamed 2 y a b\nafter 1 idle\n"
    );

    assert_eq!(shell.run("bsub -a n -w 99 true").code, 255);
    assert_eq!(cluster.ok("tail -n 1 log"), "after -1 99: No matching job found\n");
    let missing = Ran::refusal("other: No such esub in LSF_SERVERDIR. Job not submitted.");
    assert_eq!(shell.run("bsub -a other true"), missing);
}

#[test]
fn an_esub_refuses_a_submission_a_line_of_a_pack_and_a_change() {
    let cluster = Cluster::start();
    let esub = r#"[ "$LSB_SUB_PROJECT_NAME" = paid ] && exit
                  echo "$LSF_INVOKE_CMD$LSB_SUB_MODIFY: no $LSB_SUB_PROJECT_NAME" >&2
                  exit $LSB_SUB_ABORT_VALUE"#;
    let shell = with_hooks(&cluster, &[("esub", esub)]);
    let aborted = "Request aborted by esub. Job not";
    let refusal = Ran::refusal(format!("bsub: no free\n{aborted} submitted."));
    assert_eq!(shell.run("bsub -P free true"), refusal);

    cluster.write("pack", "-P a true\n-H -P paid true\n");
    let said = "Job <1> is submitted to default queue <normal>.\n\
                2 lines parsed, 1 jobs submitted, 1 errors found.\n";
    let complaint = format!("bsub: no a\nLine#1 {aborted} submitted.\n");
    assert_eq!(shell.run("bsub -pack pack"), Ran::new(255, said, complaint));

    let refusal = Ran::refusal(format!("bmodY: no SUB_RESET\n{aborted} modified."));
    assert_eq!(shell.run("bmod -Pn 1"), refusal);
    assert_eq!(cluster.fields(1, "project"), "paid");
}

#[test]
fn the_text_of_a_user_stays_text_in_an_esub() {
    let cluster = Cluster::start();
    let esub = r#"printf '%s\n' "$LSB_SUB_JOB_NAME" "$LSB_SUB_COMMAND_LINE" >seen
                  cat "$LSB_SUB_PARM_FILE" >"$LSB_SUB_MODIFY_FILE""#;
    let name = r#"it's "$(touch made)" `touch made` \"#;
    let shell = with_hooks(&cluster, &[("esub", esub)]).with("NAME", name);
    cluster.write("job.sh", "# a remark\nif true\nthen echo \"$LSB_JOBNAME\" | wc -c\nfi\n");
    assert_eq!(shell.output_of("-J \"$NAME\" <job.sh"), format!("{}\n", name.len() + 1));
    let command = "if true;then echo \"$LSB_JOBNAME\" | wc -c;fi";
    assert_eq!(cluster.read("seen"), format!("{name}\n{command}\n"));
    assert!(!cluster.exists("made"));
}

#[test]
fn a_broken_esub_lets_nothing_through() {
    let cluster = Cluster::start();
    let shell = with_hooks(&cluster, &[("esub", "kill -9 $$")]);
    let path = cluster.directory().join("hooks/esub");
    let refusal = |why| Ran::refusal(format!("{}: {why}. Job not submitted.", path.display()));
    assert_eq!(shell.run("bsub true"), refusal("It was ended by signal: 9 (SIGKILL)"));
    let ran = shell.run("chmod -x hooks/esub; bsub true");
    assert_eq!(ran, refusal("Permission denied (os error 13)"));
    assert_eq!(cluster.listed("-a"), [0; 0]);
}
