//! The commands around a job: pre- and post-execution, `eexec`, starters and job controls.

use muster_tests::{Cluster, JobId, Shell, gate, has_ended, wait_until};

use super::{BY_OWNER, site, with_queue, write_program};

/// Shell text that adds a line to the job's trace.
fn trace(words: &str) -> String {
    format!("echo {words} >>$LS_SUBCWD/trace.$LSB_JOBID")
}

fn traced(shell: &Shell, job: JobId) -> String {
    shell.read(format!("trace.{job}"))
}

#[test]
fn hooks_and_starters_run_in_their_order_and_places() {
    let hooks = |level: &str| {
        [
            format!("PRE_EXEC = {}", trace(&format!("{level} pre $PWD"))),
            format!(
                "POST_EXEC = {}",
                trace(&format!("{level} post $LSB_JOBEXIT_STAT $LSB_JOBPEND"))
            ),
        ]
    };
    let [pre, post] = hooks("queue");
    let starter = format!("JOB_STARTER = {}; %USRCMD", trace("queue starter"));
    let application = format!(
        "Begin Application\nNAME = app\n{}\nJOB_STARTER = env STARTED=yes\nEnd Application",
        hooks("app").join("\n")
    );
    let setup = with_queue(site(""), "normal", &[&pre, &post, &starter]);
    let cluster = setup.file("lsb.applications", &application).start();

    let job = cluster.submit(format!("-app app '{}; exit 3'", trace("job $STARTED")));
    assert_eq!(cluster.ending(job), "EXIT 3 -");
    let expected =
        "queue pre /tmp\napp pre /tmp\nqueue starter\njob yes\napp post 768\nqueue post 768\n";
    assert_eq!(traced(&cluster, job), expected);

    let job = cluster.submit("-app app -E 'echo pre; pwd' -Ep 'echo post; false' echo job");
    assert_eq!(cluster.output(job), format!("pre\n{}\njob\npost\n", cluster.directory().display()));
    assert_eq!(traced(&cluster, job), "queue pre /tmp\nqueue starter\nqueue post 0\n");
    cluster.output_of(format!("-w 'post_err({job})' true"));

    let job = cluster.submit("-Q 140 -W 0.03 'mkdir once || exit 0; sleep 600'");
    cluster.output(job);
    cluster.output_of(format!("-w 'post_done({job})' true"));
    let attempt = "queue pre /tmp\nqueue starter\nqueue post";
    assert_eq!(traced(&cluster, job), format!("{attempt} 12 Y\n{attempt} 0\n"));
}

#[test]
fn a_failed_pre_execution_is_tried_again_or_ends_its_job() {
    let setup = with_queue(site(""), "normal", &["MAX_PREEXEC_RETRY = 2"]);
    let exits = ["MAX_PREEXEC_RETRY = 2", "LOCAL_MAX_PREEXEC_RETRY_ACTION = EXIT"];
    let setup = with_queue(setup, "exits", &exits);
    let limits = ["JOB_PREPROC_TIMEOUT = 0.02", "JOB_POSTPROC_TIMEOUT = 0.02"];
    let cluster = with_queue(setup, "timed", &limits).start();
    let fail = format!("-E '{}; false' touch ran", trace("try"));
    let [held, ended] =
        ["normal", "exits"].map(|queue| cluster.submit(format!("-q {queue} {fail}")));
    let aborted = cluster.submit("-E 'exit $LSB_EXIT_PRE_ABORT' touch ran");
    let second = cluster.submit("-E '! mkdir once 2>/dev/null' echo job");
    let slow = cluster.submit("-q timed -E '! mkdir slow 2>/dev/null || sleep 600' echo job");
    let lingering = cluster.submit("-q timed -Ep 'sleep 600' true");

    cluster.await_fields(held, "stat", "PSUSP");
    assert!(cluster.ending(ended).contains(" TERM_PRE_EXEC_FAIL: "));
    assert_eq!([held, ended].map(|job| traced(&cluster, job)), ["try\ntry\n"; 2]);
    assert!(cluster.ending(aborted).starts_with("EXIT 99 TERM_PRE_EXEC_FAIL: "));
    assert!(cluster.read(format!("out.{aborted}")).contains("\nTERM_PRE_EXEC_FAIL: "));
    assert!(!cluster.exists("ran"));
    assert_eq!([second, slow].map(|job| cluster.output(job)), ["job\n"; 2]);
    cluster.output_of(format!("-w 'done({lingering}) && post_err({lingering})' true"));
}

#[test]
fn eexec_gets_what_esub_has_printed() {
    let cluster = Cluster::start();
    write_program(&cluster, "$CLUSTER/lsf/etc/esub", "#!/bin/sh\necho ticket");
    let text = format!("#!/bin/sh\n{}; exit 1", trace("$LS_EXEC_T $(cat) $(id -un)"));
    write_program(&cluster, "$CLUSTER/lsf/etc/eexec", &text);
    let (job, user) = (cluster.submit(format!("'{}'", trace("job"))), &cluster.user().name);
    cluster.output(job);
    assert_eq!(traced(&cluster, job), format!("START ticket {user}\njob\nEND {user}\n"));
}

/// Starts a job that traces these signals, and otherwise waits for the file `go`.
fn start_tracing(cluster: &Cluster, options: &str, signals: &[&str]) -> JobId {
    let traps = signals.iter().map(|name| format!("trap '{}' {name}\n", trace(name)));
    let text = format!("{}echo $$ >pid.$LSB_JOBID\n{}", traps.collect::<String>(), gate("go"));
    let job = cluster.with("TEXT", text).submit(format!("{options} \"$TEXT\""));
    cluster.await_pid(&format!("pid.{job}"));
    job
}

fn await_trace(cluster: &Cluster, job: JobId, expected: &str) {
    cluster.await_output(&format!("cat trace.{job} 2>/dev/null || :"), expected);
}

#[test]
fn job_controls_take_the_place_of_the_signals() {
    let commands = format!(
        "JOB_CONTROLS = SUSPEND[kill -STOP $LSB_JOBPIDS; {}] RESUME[kill -CONT -$LSB_JOBPGIDS; {}] \
         TERMINATE[{}]",
        trace("suspend $LSB_SUSP_REASONS"),
        trace("resume"),
        trace("terminate")
    );
    let signals = "JOB_CONTROLS = SUSPEND[SIGUSR1] RESUME[USR2] TERMINATE[SIGHUP]";
    let setup = with_queue(site(""), "normal", &[&commands]);
    let cluster = with_queue(setup, "signals", &[signals]).start();

    let job = start_tracing(&cluster, "", &["INT"]);
    let process = cluster.await_pid(&format!("pid.{job}"));
    cluster.ok(format!("bstop {job}"));
    await_trace(&cluster, job, "suspend 2\n");
    cluster.ok(format!("bresume {job}"));
    await_trace(&cluster, job, "suspend 2\nresume\n");
    cluster.ok(format!("bkill {job}"));
    assert_eq!(cluster.ending(job), format!("EXIT 143 {BY_OWNER}"));
    assert_eq!(traced(&cluster, job), "suspend 2\nresume\nterminate\nINT\n");
    assert!(has_ended(process));

    let job = start_tracing(&cluster, "-q signals", &["USR1", "USR2"]);
    cluster.ok(format!("bstop {job}"));
    await_trace(&cluster, job, "USR1\n");
    cluster.ok(format!("bresume {job}"));
    await_trace(&cluster, job, "USR1\nUSR2\n");
    cluster.ok(format!("bkill {job}"));
    assert_eq!(cluster.ending(job), format!("EXIT 129 {BY_OWNER}"));
}

#[test]
fn a_control_of_tstp_stops_what_does_not_handle_it() {
    let cluster = with_queue(site(""), "normal", &["JOB_CONTROLS = SUSPEND[SIGTSTP]"]).start();
    let plain = cluster.submit("'echo $$ >plain; exec sleep 600'");
    let state = format!("cut -d' ' -f3 /proc/{}/stat", cluster.await_pid("plain"));
    for (command, expected) in [("bstop", "T\n"), ("bresume", "S\n")] {
        cluster.ok(format!("{command} {plain}"));
        cluster.await_output(&state, expected);
    }
    let script = "$SIG{TSTP} = sub { mkdir q(handled) }; mkdir q(ready); sleep 600 while 1";
    let handling = cluster.with("SCRIPT", script).submit("perl -e \"$SCRIPT\"");
    wait_until("the handler to be set", || cluster.exists("ready"));
    cluster.ok(format!("bstop {handling}"));
    wait_until("the handler to run", || cluster.exists("handled"));
}

#[test]
fn a_job_may_choose_its_signal_for_a_window_that_closes() {
    let cluster = with_queue(site(""), "normal", &["#WINDOW"]).start();
    let job = start_tracing(&cluster, "-s USR1", &["USR1", "CONT"]);
    let closed = "$(date -d '+6 hours' +%H:00)-$(date -d '+8 hours' +%H:00)";
    let edit = |script: &str| {
        cluster.ok(format!("sed -i \"{script}\" $(find $LSF_ENVDIR -name lsb.queues)"));
        assert_eq!(cluster.run("badmin reconfig -f").code, 0);
    };
    edit(&format!("s/#WINDOW/RUN_WINDOW = {closed}/"));
    await_trace(&cluster, job, "USR1\n");
    assert_eq!(cluster.fields(job, "stat"), "SSUSP");
    edit("/RUN_WINDOW/d");
    await_trace(&cluster, job, "USR1\nCONT\n");
}
