//! What a job finds when it begins: variables, functions, limits, input and directories.

use muster_tests::Setup;

use super::{site, with_queue, write_program};

#[test]
fn a_job_has_the_variables_and_functions_that_are_due() {
    let setup = with_queue(site(""), "normal", &["REQUEUE_EXIT_VALUES = 7 9"]);
    let cluster = with_queue(setup, "started", &["JOB_STARTER = /bin/sh -c '%USRCMD'"]).start();
    let (home, here) = (cluster.home(), cluster.directory().display());

    let show = "'echo $$; cat $LSB_JOBFILENAME; env'";
    let job = cluster.submit(format!("-J 'a[3-8:5]' -o %J.%I -e e%I -outdir d/%U/%I {show}"));
    cluster.output(job);
    let output = cluster.printed(format!("{job}.8"));
    for line in [
        format!("LS_JOBPID={}", output.lines().next().unwrap()),
        format!("LSB_BATCH_JID={job}[8]"),
        "LSB_JOBNAME=a[8]".into(),
        "LSB_JOBINDEX=8".into(),
        "LSB_JOBINDEX_END=8".into(),
        "LSB_JOBINDEX_STEP=5".into(),
        format!("LSB_OUTPUTFILE={job}.8"),
        "LSB_ERRORFILE=e8".into(),
        format!("LSB_OUTDIR={here}/d/{}/8", cluster.user().name),
        "LSB_EXIT_PRE_ABORT=99".into(),
        "LSB_EXIT_REQUEUE=7 9".into(),
        "LSB_MAX_NUM_PROCESSORS=1".into(),
        format!("LSF_BINDIR={}/bin", home.display()),
        format!("LSF_LIBDIR={}/lsf/lib", home.display()),
        "LSF_VERSION=10.1".into(),
    ] {
        assert!(output.lines().any(|found| found == line), "no {line} in {output}");
    }
    assert!(output.contains("\nLSB_EFFECTIVE_RSRCREQ=select["), "{output}");
    assert!(cluster.exists(format!("d/{}/3", cluster.user().name)));
    let unasked = "'echo ${LSB_OUTDIR-no} ${LSB_INTERACTIVE-no} ${LSB_RESTART-no} ${PATH%%:*}'";
    let expected = format!("no no no {}/bin\n", home.display());
    assert_eq!(cluster.output_of(format!("-env none {unasked}")), expected);

    cluster.write("sh.job", "#!/bin/sh\nmodule x\n");
    write_program(&cluster, "bash.job", "#!/bin/bash\nmodule x");
    for job in ["module x", "<sh.job", "./bash.job", "-q started module x", "-E 'module x' true"] {
        let line = cluster.with(
            "LINE",
            format!("module() {{ echo loaded $1; }}; export -f module; bsub -o out.%J {job}"),
        );
        assert_eq!(cluster.output(line.submit_by("bash -c \"$LINE\"")), "loaded x\n", "{job}");
    }
}

#[test]
fn a_job_does_not_have_the_limits_of_the_daemons() {
    let cluster = Setup::default().prepare();
    let up = "ulimit -Sn 300; ulimit -Sl 8; muster up --dir \"$CLUSTER\"";
    assert_eq!(cluster.run(up).code, 0);
    let output = cluster.output_of("'ulimit -Sl; ulimit -Hl; ulimit -Sn; ulimit -Hn'");
    let [locked, most_locked, files, most_files] = output.lines().collect::<Vec<_>>()[..] else {
        panic!("{output}")
    };
    assert_eq!(locked, most_locked);
    assert_eq!(files.parse(), most_files.parse::<u64>().map(|most| most.min(65_536)));
    assert_eq!(
        cluster.output_of("-Ep 'ulimit -Sl; ulimit -Sn' true"),
        format!("{locked}\n{files}\n")
    );
}

/// With the usual stack of 8 MiB, Linux passes a program only 2 MiB.
#[test]
fn the_commands_around_a_job_get_an_environment_of_megabytes() {
    let cluster = site("").start();
    let fill =
        "ulimit -s 32768; v=$(printf %100000s); for i in $(seq 10 39); do export V$i=\"$v\"; done";
    let count = "'echo ${#V39}'";
    let job = cluster.submit_by(format!("{fill}; bsub -o out.%J -E {count} -Ep {count} {count}"));
    assert_eq!(cluster.output(job), "100000\n".repeat(3));
}

#[test]
fn a_job_has_the_input_and_the_login_shell_that_it_asks_for() {
    let cluster = site("").start();
    cluster.ok("echo one >in.1; echo two >in.2; echo spooled >gone");
    cluster.output(cluster.submit("-J 'a[1-2]' -i in.%I -o copy.%I cat"));
    assert_eq!(["copy.1", "copy.2"].map(|file| cluster.printed(file)), ["one\n", "two\n"]);
    let spooled = cluster.submit("-H -is gone cat");
    cluster.ok(format!("rm gone; bresume {spooled}"));
    assert_eq!(cluster.output(spooled), "spooled\n");

    let starved = cluster.submit("-i gone touch ran");
    let (ending, problem) = (cluster.ending(starved), "cannot open input file gone: No such file");
    assert!(ending.starts_with("EXIT - ") && ending.contains(problem), "{ending}");
    assert!(cluster.printed(format!("out.{starved}")).contains(problem) && !cluster.exists("ran"));

    write_program(&cluster, "login", "#!/bin/sh\necho welcome; export PROFILE=read; exec /bin/sh");
    let show = "'echo $PROFILE ${OWN-dropped} $LSB_QUEUE; pwd'";
    let output = cluster.with("OWN", "kept").output_of(format!("-L \"$PWD/login\" {show}"));
    assert_eq!(output, format!("read dropped normal\n{}\n", cluster.directory().display()));
    let ending = cluster.ending(cluster.submit("-L /bin/false touch ran"));
    assert!(ending.contains("the login shell /bin/false ended") && !cluster.exists("ran"));

    assert_eq!(cluster.output_of("-cwd /no/such -o \"$PWD/out.%J\" pwd"), "/tmp\n");
}

#[test]
fn a_site_may_end_a_job_that_lacks_its_directory() {
    let cluster = site("LSB_EXIT_IF_CWD_NOTEXIST=Y").start();
    let job = cluster.submit("-cwd /no/such -o \"$PWD/out.%J\" touch \"$PWD/ran\"");
    let ending = cluster.ending(job);
    assert!(ending.starts_with("EXIT 2 TERM_CWD_NOTEXIST: ") && !cluster.exists("ran"), "{ending}");
    assert!(cluster.read(format!("out.{job}")).contains("\nTERM_CWD_NOTEXIST: "));
    assert_eq!(cluster.output_of("-cwd made/%J -o \"$PWD/out.%J\" 'echo ${PWD##*/}'"), "2\n");
    cluster.ending(cluster.submit("-cwd missing -o logs/ true"));
    assert!(!cluster.exists("missing"));
}
