//! A job runs as its submitter, in their surroundings.

use muster_tests::{Cluster, Setup, ordinary_users, skip};

#[test]
fn a_job_has_the_environment_directory_and_umask_of_its_submitter() {
    let cluster = Cluster::start();
    let shell = cluster.with("TEXT", "two\nlines = \"$x\"").with("TERM", "vt100");
    let command = r#"'pwd; umask; echo "$TEXT"; echo ${TERM-unset}; cat; touch made'"#;
    let job = shell.submit_by(format!("mkdir d; cd d; umask 027; bsub -o ../out.%J {command}"));
    let directory = cluster.directory().join("d");
    let expected = format!("{}\n0027\ntwo\nlines = \"$x\"\nunset\n", directory.display());
    assert_eq!(cluster.output(job), expected);
    assert_eq!(cluster.ok(format!("stat -c %a d/made out.{job}")), "640\n640\n");
}

#[test]
fn a_job_is_told_about_itself() {
    let cluster = Cluster::start();
    let job = cluster.submit("-J name -q idle -P project -n 2 'nice; cat $LSB_DJOB_HOSTFILE; env'");
    let (output, host, user) = (cluster.output(job), cluster.own_host(), cluster.user());
    assert!(output.starts_with(&format!("19\n{host}\n{host}\n")), "{output}");
    for line in [
        format!("LSB_JOBID={job}"),
        "LSB_JOBINDEX=0".into(),
        "LSB_JOBNAME=name".into(),
        "LSB_QUEUE=idle".into(),
        "LSB_PROJECT_NAME=project".into(),
        "LSB_EXEC_CLUSTER=muster".into(),
        "LSB_DJOB_NUMPROC=2".into(),
        format!("LSB_HOSTS={host} {host}"),
        format!("LSB_MCPU_HOSTS={host} 2"),
        format!("LSB_SUB_HOST={host}"),
        format!("LS_SUBCWD={}", cluster.directory().display()),
        format!("USER={}", user.name),
        format!("HOME={}", user.dir.display()),
    ] {
        assert!(output.lines().any(|found| found == line), "no {line} in {output}");
    }
}

#[test]
fn a_job_inherits_nothing_from_the_daemons() {
    let cluster = Setup::default().prepare();
    let up = "trap '' INT QUIT HUP USR2; DAEMONS_OWN=1 muster up --dir \"$CLUSTER\" 7</dev/null";
    assert_eq!(cluster.run(up).code, 0);
    let signals = "grep -E \"^Sig(Blk|Ign)\" /proc/self/status";
    let output =
        cluster.output_of(format!("'echo ${{DAEMONS_OWN-unset}}; ls /dev/fd/; {signals}'"));
    // The fourth descriptor is the one through which ls reads.
    let none = "0000000000000000";
    assert_eq!(output, format!("unset\n0\n1\n2\n3\nSigBlk:\t{none}\nSigIgn:\t{none}\n"));
}

#[test]
fn a_job_has_the_ids_of_its_submitter_and_no_privilege() {
    let Some([ann, _]) = ordinary_users() else { return };
    let cluster = Setup::default().shared().start();
    let shell = cluster.shell_of(&ann);
    let job = shell.submit("'grep -E \"^(Uid|Gid|CapPrm|CapEff)\" /proc/self/status'");
    let [uid, gid] = [ann.uid.as_raw(), ann.gid.as_raw()].map(|id| format!("\t{id}").repeat(4));
    let none = "0000000000000000";
    assert_eq!(
        shell.output(job),
        format!("Uid:{uid}\nGid:{gid}\nCapPrm:\t{none}\nCapEff:\t{none}\n")
    );
    assert_eq!(shell.ok(format!("stat -c %u:%g out.{job}")), format!("{}:{}\n", ann.uid, ann.gid));
    assert_eq!(shell.output_of("id -G"), cluster.ok(format!("id -G {}", ann.name)));
}

#[test]
fn a_job_has_the_further_groups_of_its_submitter() {
    let Some([ann, _]) = ordinary_users() else { return };
    let cluster = Setup::default().public().prepare();
    if cluster.run("unshare --mount true").code != 0 {
        return skip("no mount namespace can be made");
    }
    let groups = cluster.read("/etc/group");
    cluster.write("group", format!("{groups}red:x:54321:{0}\nblue:x:54322:{0}\n", ann.name));
    cluster.ok("mkdir site; echo MUSTER_MIN_JOB_UID=1 >site/lsf.conf");
    // Only the daemons and their jobs see the other /etc/group.
    let up = r#"mount --bind group /etc/group && muster up --dir "$CLUSTER" --conf site"#;
    cluster.ok(format!("unshare --mount sh -c '{up}'"));

    let usual = cluster.ok(format!("id -G {}", ann.name));
    let expected = format!("{} 54321 54322\n", usual.trim_end());
    assert_eq!(cluster.shell_of(&ann).output_of("id -G"), expected);
}
