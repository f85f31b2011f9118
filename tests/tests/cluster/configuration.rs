//! Checking the files, putting them in force under jobs, and going back.

use std::path::PathBuf;

use muster_tests::{Cluster, Ran, Setup, gate};

fn live(cluster: &Cluster, file: &str) -> PathBuf {
    cluster.home().join("lsf/conf/lsbatch/muster/configdir").join(file)
}

fn queue(name: &str, more: &str) -> String {
    format!("Begin Queue\nQUEUE_NAME = {name}\n{more}\nEnd Queue\n")
}

fn verdict(words: &str) -> String {
    format!("Checking configuration files ...\n\n{words}\n")
}

#[test]
fn a_bad_file_is_reported_whole_and_leaves_the_old_configuration_in_force() {
    let cluster = Cluster::start();
    for command in ["badmin", "lsadmin"] {
        assert_eq!(cluster.ok(format!("{command} ckconfig")), verdict("No errors found."));
    }
    assert!(cluster.ok("badmin ckconfig -v").contains("/lsb.queues\n"));
    let path = live(&cluster, "lsb.queues");
    cluster.write(&path, queue("normal", "RUNLIMIT = soon") + &queue("new", "PRIORTY = 5"));

    let checked = cluster.run("badmin ckconfig");
    assert_eq!((checked.code, checked.stdout), (255, verdict("There are fatal errors.")));
    let places: Vec<_> =
        checked.stderr.lines().filter_map(|line| line.split(": ").next()).collect();
    assert_eq!(
        places,
        [3, 7].map(|line| format!("{}:{line}", path.display())),
        "{}",
        checked.stderr
    );
    let aborted = verdict("There are fatal errors.\n\nReconfiguration aborted.");
    assert_eq!(cluster.run("badmin reconfig -f"), Ran::new(255, aborted, &checked.stderr));
    assert_eq!(cluster.run("bsub -q new true").code, 255);
    cluster.output_of("-q idle true");

    cluster.write(&path, queue("normal", "") + &queue("new", "PRIORTY = 5"));
    let warned = cluster.run("lsadmin reconfig");
    let initiated = verdict("There are warning errors.\n\nReconfiguration initiated");
    assert_eq!((warned.code, warned.stdout), (0, initiated));
    assert!(warned.stderr.contains("PRIORITY"), "{}", warned.stderr);
    cluster.output_of("-q new true");
    cluster.down();
    assert_eq!(cluster.run("badmin ckconfig").stdout, verdict("There are warning errors."));
}

#[test]
fn the_jobs_of_a_removed_queue_and_host_are_kept() {
    let cluster = Setup::default().hosts(2).slots(2).start();
    let finishing = cluster.start_job(format!("-q idle -m host2 '{}; exit 7'", gate("go")));
    let killed = cluster.start_job("-q idle -m host2 sleep 600");
    let [patient, dropped] = [(); 2].map(|()| cluster.submit("-q idle -m host2 true"));
    let files = ["lsb.queues", "lsb.hosts"].map(|file| live(&cluster, file));
    let before = files.each_ref().map(|file| cluster.read(file));
    cluster.write(&files[0], queue("normal", ""));
    cluster.write(
        &files[1],
        format!("Begin Host\nHOST_NAME MXJ\n{} 2\nEnd Host\n", cluster.own_host()),
    );
    let ran = cluster.run("badmin reconfig");
    assert!(
        ran.code == 0 && ran.stderr.contains("the queue idle is gone, but has jobs"),
        "{ran:?}"
    );

    cluster.leader().kill();
    cluster.up();
    assert_eq!(cluster.listed("-q idle"), [finishing, killed, patient, dropped]);
    assert_eq!(cluster.listed("-m host2"), [finishing, killed]);
    cluster.write("go", "");
    assert_eq!(cluster.ending(finishing), "EXIT 7 -");
    for job in [killed, dropped] {
        cluster.ok(format!("bkill {job}"));
        assert!(cluster.ending(job).ends_with("TERM_OWNER: job killed by owner"));
    }
    let reason = "The job's queue is no longer in the configuration;";
    assert_eq!(cluster.fields(patient, "pend_reason"), reason);

    files.iter().zip(before).for_each(|(file, text)| cluster.write(file, text));
    cluster.ok("badmin reconfig");
    cluster.output(patient);
}

#[test]
fn versions_are_listed_compared_and_rolled_back_without_touching_the_disk() {
    let cluster = Setup::default().file("lsb.queues", &queue("normal", "PRIORITY = 30")).start();
    let (path, edited) =
        (live(&cluster, "lsb.queues"), queue("normal", "PRIORITY = 31") + &queue("new", ""));
    cluster.write(&path, &edited);
    assert!(
        cluster.ok("badmin mbdrestart -v -C 'a new queue'").ends_with("Version 2 is in force.\n")
    );
    let diff = cluster.ok("muster config diff 1");
    assert!(diff.starts_with(&format!("--- {}\tversion 1\n", path.display())), "{diff}");
    assert!(
        diff.contains("\n-PRIORITY = 30\n+PRIORITY = 31\n")
            && diff.contains("\n+QUEUE_NAME = new\n"),
        "{diff}"
    );

    let said = cluster.ok("muster config rollback 1");
    assert!(said.contains("as version 3.\nThe files on disk are unchanged"), "{said}");
    assert_eq!(
        (cluster.read(&path), cluster.ok("muster config diff 1 3")),
        (edited, String::new())
    );
    cluster.leader().kill().restart(&cluster);
    assert_eq!(
        cluster.run("bsub -q new true"),
        Ran::refusal("new: No such queue. Job not submitted.")
    );
    let versions = "\
VERSION  STATE     COMMENT
1        -
2        -         a new queue
3        in force  rollback to version 1
";
    assert_eq!(
        cluster.ok("muster config versions | sed -E 's/^(.{19}).{21}[^ ]+ */\\1/; s/ +$//'"),
        versions
    );
    let unknown = Ran::new(1, "", "muster: 9: No such version of the configuration is kept\n");
    assert_eq!(cluster.run("muster config rollback 9"), unknown);
    cluster.ok("badmin reconfig");
    cluster.output_of("-q new true");
}

#[test]
fn muster_check_judges_each_keyword_with_no_cluster() {
    let shell = Setup::default().prepare();
    shell.ok("mkdir site");
    shell.write("site/lsf.conf", "LSF_LIM_PORT=7869\n");
    shell.write("site/lsb.queues", queue("normal", "CHUNK_JOB_SIZ = 4"));
    let found = shell.ok("muster check site");
    for line in [
        "site/lsb.queues\n     2  honoured     QUEUE_NAME (Queue)\n     3  unsupported  CHUNK_JOB_SIZ (Queue)\n",
        "site/lsf.conf\n     1  needless     LSF_LIM_PORT\n",
        "warning: site/lsb.queues:3: ",
        "Keywords: 1 honoured, 1 needless, 1 unsupported. Warnings: 1. Errors: 0.\n",
    ] {
        assert!(found.contains(line), "{found}");
    }
    shell.write("site/lsb.queues", queue("normal", "RUNLIMIT = soon"));
    let ran = shell.run("muster check site");
    assert!(ran.code == 1 && ran.stdout.contains("error: site/lsb.queues:3: "), "{ran:?}");
    assert!(shell.run("muster check nowhere").stdout.contains("cannot read the directory"));
}

#[test]
fn a_job_starts_once_the_resources_that_its_queue_names_are_defined() {
    let needs = "RES_REQ = select[big && rack==a && heat<50] rusage[lic=1]";
    let queues = queue("normal", "") + &queue("picky", needs);
    let cluster = Setup::default().hosts(2).file("lsb.queues", &queues).start();
    let job = cluster.submit("-q picky 'echo $LSB_HOSTS' 2>/dev/null");
    cluster.await_fields(job, "pend_reason", "Job's resource requirements not satisfied: 2 hosts;");
    let why = cluster.ok(format!("muster why {job}"));
    assert!(why.contains("select[big] does not hold"), "{why}");

    let conf = cluster.home().join("lsf/conf");
    let rows = "RESOURCENAME TYPE\nbig Boolean\nrack String\nheat Numeric\nlic Numeric";
    cluster.write(conf.join("lsf.shared"), format!("Begin Resource\n{rows}\nEnd Resource\n"));
    let hosts = "Begin Host\nHOSTNAME RESOURCES\nhost2 (big rack=a heat=20)\nEnd Host\n\
        Begin ResourceMap\nRESOURCENAME LOCATION\nlic (1@[all])\nEnd ResourceMap\n";
    let path = conf.join("lsf.cluster.muster");
    cluster.write(&path, cluster.read(&path) + hosts);
    cluster.ok("badmin reconfig");
    assert_eq!(cluster.output(job), "host2\n");
}

#[test]
fn a_copy_with_the_paths_of_its_own_machine_is_checked_and_run_alike() {
    let cluster = Setup::default().prepare();
    cluster.ok("mkdir -p site/lsbatch/farm/configdir site/lsbatch/common");
    let paths = "LSF_TOP=/far\nLSF_CONFDIR=$LSF_TOP/conf\nLSB_CONFDIR=$LSF_TOP/conf/lsbatch\n";
    cluster.write("site/lsf.conf", paths);
    let include = "#INCLUDE \"/far/conf/lsbatch/common/q\"\n";
    cluster.write("site/lsbatch/farm/configdir/lsb.queues", queue("normal", "") + include);
    cluster.write("site/lsbatch/common/q", queue("common", "RUNLIMIT = soon"));
    for line in ["muster check site", "muster up --conf site"] {
        let ran = cluster.run(format!("{line} 2>&1"));
        let is_placed = ran.stdout.contains("site/lsbatch/common/q:3: RUNLIMIT");
        assert!(ran.code == 1 && is_placed, "{ran:?}");
    }
    assert!(!cluster.exists(cluster.home()));

    cluster.write("site/lsbatch/common/q", queue("common", ""));
    cluster.ok("muster check site");
    cluster.up_with("--conf site");
    cluster.ok("rm -r site && badmin reconfig");
    cluster.up();
    cluster.output_of("-q common true");
}

#[test]
fn a_bad_live_file_does_not_keep_a_cluster_down() {
    let cluster = Setup::default().masters(3).start();
    let (job, path) = (cluster.submit("-H -q idle echo kept"), live(&cluster, "lsb.queues"));
    cluster.down();
    cluster.write(&path, queue("normal", "RUNLIMIT = soon"));
    cluster.ok("mkdir site");
    cluster.write("site/lsb.queues", queue("normal", "MEMLIMIT = much"));
    for options in ["--conf site", "--masters 5"] {
        assert_eq!(cluster.run(format!("muster up {options}")).code, 1);
        assert!(cluster.daemons().iter().all(|daemon| daemon.pid.is_none()), "{options}");
    }

    let ran = cluster.run("muster up --hosts 2");
    let problem = format!("{}:3: RUNLIMIT", path.display());
    assert!(ran.code == 1 && ran.stderr.contains(&problem), "{ran:?}");
    assert!(ran.stderr.contains("is up as it was, under its old configuration"), "{ran:?}");
    let pids = || cluster.daemons().into_iter().map(|it| it.pid.unwrap()).collect::<Vec<_>>();
    let started = pids();
    cluster.ok(format!("bresume {job}"));
    assert_eq!((cluster.output(job).as_str(), started.len()), ("kept\n", 4));

    cluster.write(&path, queue("normal", "") + &queue("new", ""));
    cluster.up();
    cluster.output_of("-q new true");
    assert_eq!(pids(), started);
}

#[test]
fn a_sites_licence_features_are_admitted_and_reload_online() {
    let feature = |projects| {
        let body = format!("NAME = vcs\nMUSTER_TOKENS = 2\nDISTRIBUTION = local({projects})");
        format!("Begin Feature\n{body}\nEnd Feature\n")
    };
    let cluster = Setup::default()
        .file("lsf.conf", "LSF_LIC_SCHED_STRICT_PROJECT_NAME=Y")
        .file("lsf.licensescheduler", &feature("cpu 1"))
        .start();
    let job = cluster.submit("-H -Lp cpu -R 'rusage[vcs=1]' true");
    let reason = "gpu: The feature <vcs> has no such license project";
    let refusal = Ran::refusal(format!("{reason}. Job not submitted."));
    assert_eq!(cluster.run("bsub -Lp gpu -R 'rusage[vcs=1]' true"), refusal);
    assert!(cluster.run(format!("bmod -Lp gpu {job}")).stderr.starts_with(reason));

    let envdir = cluster.ok("printf %s \"$LSF_ENVDIR\"");
    cluster.write(format!("{envdir}/lsf.licensescheduler"), feature("cpu 1 gpu 1"));
    cluster.ok("badmin reconfig");
    cluster.ok(format!("bmod -Lp gpu {job}"));
    assert_eq!(cluster.fields(job, "licproject"), "gpu");
}
