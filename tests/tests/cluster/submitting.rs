//! The ways of `bsub` that read a file, its limits of size, and what it prints.

use muster_tests::{Cluster, Ran, Setup};

fn submitted(job: u64) -> String {
    format!("Job <{job}> is submitted to default queue <normal>.\n")
}

fn refusal(reason: &str) -> Ran {
    Ran::refusal(format!("{reason}. Job not submitted."))
}

#[test]
fn variables_move_the_lines_and_give_defaults() {
    let cluster = Cluster::start();
    assert_eq!(cluster.run("BSUB_QUIET= bsub -H true"), Ran::new(0, "", ""));
    assert_eq!(cluster.run("BSUB_STDERR=1 bsub -H true"), Ran::new(0, "", submitted(2)));
    let waited = cluster.run("BSUB_QUIET2=1 LSB_SUBK_SHOW_EXEC_HOST=Y bsub -K -o out exit 3");
    let notices = format!("<<Waiting for dispatch ...>>\n<<Starting on {}>>\n", cluster.own_host());
    assert_eq!(waited, Ran::new(3, submitted(3), notices));
    let defaults = "LSB_DEFAULTQUEUE=idle LSB_DEFAULTPROJECT=p LSB_DEFAULT_JOBGROUP=/g";
    let said = cluster.ok(format!("{defaults} bsub -H true"));
    assert_eq!(said, "Job <4> is submitted to default queue <idle>.\n");
    assert_eq!(cluster.fields(4, "project job_group"), "p /g");
}

#[test]
fn a_job_whose_line_cannot_be_written_is_named_on_stderr() {
    let ran = Cluster::start().run("bsub -H true >/dev/full");
    assert!(
        ran.code == 255 && ran.stderr.ends_with("\nJob <1> is submitted all the same.\n"),
        "{ran:?}"
    );
}

#[test]
fn a_pack_names_each_job_and_each_bad_line() {
    let cluster = Cluster::start();
    cluster.write("job.sh", "#BSUB -J script\ntrue\n");
    let lines = "\u{feff}# jobs\r\n-J first -o o echo 'a  b' \\\r\n c\r\n\r\n-q nope true\r\n\
                 -K true\r\n-w first -o /dev/null < job.sh\r\n-Y\r\n-H\r\n";
    cluster.write("pack", lines);
    let errors = [
        "Line#5 nope: No such queue. Job not submitted.\n",
        "Line#6 -K cannot be used in a pack. Job not submitted.\n",
        "Line#8 illegal option -- Y. Job not submitted.\n",
        "Line#9 No command is specified. Job not submitted.\n",
    ];
    let said = submitted(1) + &submitted(2) + "6 lines parsed, 2 jobs submitted, 4 errors found.\n";
    assert_eq!(cluster.run("bsub -pack pack"), Ran::new(255, said, errors.concat()));
    assert_eq!(cluster.ending(2), "DONE - -");
    assert_eq!(cluster.fields(2, "job_name"), "script");
    assert_eq!(cluster.ok("grep -c '^a  b c$' o"), "1\n");

    let said = submitted(3) + "2 lines parsed, 1 jobs submitted, 1 errors found.\n";
    let stopped = cluster.run("LSB_PACK_SKIP_ERROR=N bsub -pack pack");
    assert_eq!(stopped, Ran::new(255, said, errors[0]));
    let disabled = refusal("Pack submission disabled by LSB_MAX_PACK_JOBS in lsf.conf");
    assert_eq!(cluster.run("LSB_MAX_PACK_JOBS=0 bsub -pack pack"), disabled);
    let crowded = refusal("-pack cannot be used with another option or a command");
    assert_eq!(cluster.run("bsub -H -pack pack"), crowded);
    cluster.write("pack", "< job.sh -q idle\n");
    let misplaced = "Line#1 Only the name of a script may follow <. Job not submitted.\n";
    assert_eq!(cluster.run("bsub -pack pack").stderr, misplaced);
}

#[test]
fn a_job_may_be_described_in_json_or_yaml() {
    let cluster = Cluster::start();
    let json = r#"{"properties": {"jobName": "j", "queueName": "idle", "projectName": "file"},
                   "command": "echo from json"}"#;
    cluster.write("job.json", json);
    let job = cluster.submit("-P line -json job.json");
    assert_eq!(cluster.output(job), "from json\n");
    assert_eq!(cluster.fields(job, "job_name queue project"), "j idle line");
    cluster.write("job.yaml", "resource:\n  numTasks: 2\ncommand: 'false'\n");
    assert_eq!(cluster.output_of("-yaml job.yaml printenv LSB_DJOB_NUMPROC"), "2\n");
    cluster.write("job.yaml", "io:\n  outFile: x\n");
    let unknown = refusal("job.yaml: outFile: No such key");
    assert_eq!(cluster.run("bsub -yaml job.yaml true"), unknown);
}

#[test]
fn a_hostfile_decides_the_hosts_their_order_and_their_slots() {
    let cluster = Setup::default().hosts(3).start();
    cluster.write("hosts", "# the big one first\r\nhost3 2\r\nhost2\r\nhost3\r\n");
    assert_eq!(cluster.output_of("-hostfile hosts printenv LSB_MCPU_HOSTS"), "host3 3 host2 1\n");
    let conflict = refusal("-hostfile cannot be used with -n");
    assert_eq!(cluster.run("bsub -n 2 -hostfile hosts true"), conflict);
    cluster.write("hosts", "stranger 2\n");
    let unknown = refusal("stranger: Bad host name, host group name or cluster name");
    assert_eq!(cluster.run("bsub -hostfile hosts true"), unknown);
}

#[test]
fn spooled_files_may_vanish_and_the_limits_of_the_shell_may_travel() {
    let cluster = Cluster::start();
    cluster.ok("echo 'echo \"$1\"; cat' >job.sh; chmod +x job.sh; echo input >in");
    let job = cluster.submit("-H -Zs -is in ./job.sh 'an argument'");
    cluster.ok(format!("rm job.sh in; bresume {job}"));
    assert_eq!(cluster.output(job), "an argument\ninput\n");
    let binary = refusal("/bin/sh: Muster spools only scripts");
    assert_eq!(cluster.run("bsub -Zs /bin/sh"), binary);

    let limits = "'ulimit -s; ulimit -f'";
    let line = format!("ulimit -s 4096; ulimit -f 2000; bsub -o out.%J -ul -F 3000 {limits}");
    assert_eq!(cluster.output(cluster.submit_by(line)), "4096\n6000\n");
}

#[test]
fn megabytes_pass_and_what_is_past_a_limit_is_refused_by_name() {
    let cluster = Cluster::start();
    let padding = format!("# {}\n", "x".repeat(1021));
    cluster.write("job.sh", padding.repeat(15 << 10) + "#BSUB -P last\necho ran\n");
    let job = cluster.submit("<job.sh");
    assert_eq!([cluster.output(job), cluster.fields(job, "project")], ["ran\n", "last"]);

    let fill =
        |shell: muster_tests::Shell, number| shell.with(format!("V{number}"), "v".repeat(100_000));
    let heavy = (10..22).fold((*cluster).clone(), fill);
    assert_eq!(heavy.output_of("'env | grep ^V[12] | wc -c'"), "1200060\n");

    let too_large = |what| refusal(&format!("{what} is larger than the limit of 16 MiB"));
    assert_eq!(cluster.run("bsub </dev/zero"), too_large("Script"));
    for option in ["-is", "-hostfile", "-json", "-yaml"] {
        let ran = cluster.run(format!("bsub {option} /dev/zero true"));
        assert_eq!(ran, too_large("/dev/zero: File"));
    }
    assert_eq!(cluster.run("bsub -pack /dev/zero"), too_large("/dev/zero: File"));
    cluster.write("job.sh", format!("#BSUB -w 1{}\ntrue\n", "&&1".repeat(400_000)));
    let long =
        refusal("Dependency condition passes the limit of 1048576 characters or 100000 jobs");
    assert_eq!(cluster.run("bsub <job.sh"), long);
    for (option, length, reason) in [
        ("-J", 4095, "Job name is longer than 4094 characters"),
        ("-o", 4095, "A path is longer than 4094 characters"),
        ("-E", 4095, "Pre-execution command is longer than 4094 characters"),
        ("-R", 65_537, "Resource requirement is longer than 65536 characters"),
        ("-m", 65_537, "A list of names is longer than 65536 characters"),
    ] {
        assert_eq!(
            cluster.run(format!("bsub {option} {} true", "a".repeat(length))),
            refusal(reason)
        );
    }
}

#[test]
fn an_environment_that_is_taken_can_be_run() {
    let cluster = Cluster::start();
    let submit = |count: usize, length: usize| {
        let line = |number| format!("#BSUB -env V{number}={}\n", "v".repeat(length - 4));
        let lines: String = (10..10 + count).map(line).collect();
        cluster.write("job.sh", lines + "env | grep ^V[0-9] | wc -c\n");
        cluster.run("bsub -o out.%J -E true <job.sh")
    };
    assert_eq!(submit(39, 131_071).stdout, submitted(1));
    assert_eq!(cluster.output(1), format!("{}\n", 39 << 17));
    assert_eq!(submit(1, 131_072), refusal("V10: Variable is larger than the limit of 128 KiB"));
    assert_eq!(submit(41, 131_071), refusal("Environment is larger than the limit of 5 MiB"));
}

#[test]
fn a_job_may_wait_for_ten_thousand() {
    let cluster = Cluster::start();
    cluster.write("pack", "-H true\n".repeat(1250));
    cluster.ok("for part in 1 2 3 4 5 6 7 8; do bsub -pack pack >/dev/null & done; wait");
    let conditions: Vec<_> = (1..=10_000).map(|job| format!("ended({job})")).collect();
    cluster.write("job.sh", format!("#BSUB -w '{}'\ntrue\n", conditions.join(" && ")));
    let job = cluster.submit("<job.sh");
    assert_eq!(cluster.ok("bkill -b $(seq 9999)"), "The requested operation is in progress.\n");
    cluster.await_fields(job, "stat pend_reason", "PEND Job dependency condition not satisfied;");
    cluster.ok("bkill 10000");
    assert_eq!(cluster.ending(job), "DONE - -");
}
