//! The options of `bsub` that policies read, and a job's place in its queue.

use muster_tests::{Cluster, Ran, Setup, ordinary_users};

fn parameters(lines: &str) -> String {
    format!("Begin Parameters\nJOB_ACCEPT_INTERVAL = 0\n{lines}\nEnd Parameters")
}

#[test]
fn bjobs_shows_and_filters_by_what_bsub_was_given() {
    let queue = "QUEUE_NAME = normal\nEXCLUSIVE = Y\nFAIRSHARE = USER_SHARES[[eng, 1]]";
    let application = "NAME = sim\nRUNLIMIT = 30\nTASKLIMIT = 1 2 4";
    let cluster = Setup::default()
        .hosts(2)
        .file("lsb.params", &parameters("DEFAULT_QUEUE = normal\nMAX_USER_PRIORITY = 10"))
        .file("lsb.users", "Begin UserGroup\nGROUP_NAME GROUP_MEMBER\neng (all)\nEnd UserGroup")
        .file("lsb.queues", &format!("Begin Queue\n{queue}\nEnd Queue"))
        .file("lsb.applications", &format!("Begin Application\n{application}\nEnd Application"))
        .file(
            "lsb.serviceclasses",
            "Begin ServiceClass\nNAME = gold\nGOALS = [GUARANTEE]\nEnd ServiceClass",
        )
        .start();
    let plain = cluster.submit("-H true");
    let job = cluster.start_job("-x -m host2+1 -sp 7 -G eng -app sim -sla gold -We 5 sleep 600");
    let names = "exclusive ask_hosts priority ugroup saap app sla ertime";
    assert_eq!(cluster.fields(job, names), "Y host2+1 7 eng /eng sim gold 300 second(s)");
    assert_eq!(cluster.fields(job, "exec_host runtimelimit"), "host2:host2 30.0/host2");
    assert_eq!(cluster.fields(plain, names), "N - 5 - /eng - - -");
    for filter in ["-G eng", "-app sim", "-sla gold"] {
        assert_eq!(cluster.listed(filter), [job]);
    }
    assert_eq!((cluster.listed("-u eng"), cluster.listed("-s")), (vec![job, plain], vec![plain]));
    let refusal = "host2!: A first execution host is not supported by Muster. Job not submitted.";
    assert_eq!(cluster.run("bsub -m 'host2!' true"), Ran::refusal(refusal));
}

#[test]
fn a_job_that_no_host_could_run_is_taken_with_a_warning() {
    let cluster = Cluster::start();
    let ran = cluster.run("bsub -n 5 -o out true");
    assert_eq!(
        (ran.code, ran.stdout.as_str()),
        (0, "Job <1> is submitted to default queue <normal>.\n")
    );
    assert!(
        ran.stderr.starts_with("Warning: no host could run job <1> as the cluster is: "),
        "{ran:?}"
    );
    cluster.up_with("--hosts 2");
    assert_eq!(cluster.ending(1), "DONE - -");
}

#[test]
fn bsub_waits_at_the_limit_of_pending_jobs() {
    let limited = parameters("DEFAULT_QUEUE = normal\nMAX_PEND_JOBS = 1\nSUB_TRY_INTERVAL = 1");
    let cluster = Setup::default().file("lsb.params", &limited).start();
    let held = cluster.submit("-H true");
    let reached = format!("User <{}>: Pending job threshold reached.", cluster.user().name);
    assert_eq!(
        cluster.run("LSB_NTRIES=1 bsub true"),
        Ran::refusal(format!("{reached} Job not submitted."))
    );
    let waiting = cluster.spawn("bsub -o out true 2>said");
    assert!(
        cluster.await_text("said").starts_with(&format!("{reached} Retrying in 1 seconds...\n"))
    );
    cluster.ok(format!("bresume {held}"));
    assert_eq!(waiting.finish().stdout, "Job <2> is submitted to default queue <normal>.\n");
}

#[test]
fn jobs_are_listed_and_run_by_priority_and_then_by_their_places() {
    let Some([user, _]) = ordinary_users() else { return };
    let cluster = Setup::default().shared().slots(1).start();
    let ann = cluster.shell_of(&user);
    cluster.ok("touch order && chmod 666 order && badmin qinact normal");
    let command = format!("'echo $LSB_JOBID >>{}/order'", cluster.directory().display());
    for (shell, options) in
        [(&ann, ""), (&cluster, ""), (&ann, ""), (&cluster, ""), (&ann, "-sp 51")]
    {
        shell.submit(format!("{options} {command}"));
    }
    assert_eq!(ann.ok("btop 3"), "Job <3> has been moved to position 1 from top.\n");
    assert_eq!(cluster.listed("-u all"), [5, 3, 2, 1, 4]);
    assert_eq!(ann.run("bbot 2"), Ran::refusal("Job <2>: User permission denied"));
    assert_eq!(ann.run("btop '1[2]'"), Ran::refusal("1[2]: Muster moves only whole arrays"));
    assert_eq!(cluster.ok("bbot 3 2"), "Job <3> has been moved to position 2 from bottom.\n");
    cluster.ok("btop 4");

    cluster.leader().kill();
    cluster.up();
    assert_eq!(cluster.listed("-u all"), [4, 5, 2, 1, 3]);
    cluster.ok("badmin qact normal && bwait -w 'done(3)'");
    assert_eq!(cluster.read("order"), "4\n5\n2\n1\n3\n");
}
