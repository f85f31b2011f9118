//! Mail, through a stand-in for the site's sendmail.

use muster_tests::{Cluster, JobId};

use super::{site, take_kept_output, write_program};

/// Adds its arguments and the message to a file for the job. Some recipients stand for a fault.
const SENDMAIL: &str = r#"#!/bin/sh
case "$*" in *refused*) exit 75 ;; *hung*) exec sleep 600 ;; esac
{ echo "sendmail $*"; cat; } >>"${0%/*}/mail.$LSB_JOBID""#;

fn start(lines: &str) -> Cluster {
    let cluster = site("").prepare();
    write_program(&cluster, "sendmail", SENDMAIL);
    let program = cluster.directory().join("sendmail");
    cluster.ok("mkdir site");
    let conf = format!("LSB_STDOUT_DIRECT=Y\nLSB_MAILPROG={}\n{lines}\n", program.display());
    cluster.write("site/lsf.conf", conf);
    cluster.up_with("--conf site --slots 8");
    cluster
}

/// Runs a job to its end, and gives all that was mailed for it.
fn mailed(cluster: &Cluster, arguments: &str) -> (JobId, String) {
    let job = cluster.submit_by(format!("bsub {arguments}"));
    cluster.ending(job);
    let file = format!("mail.{job}");
    (job, if cluster.exists(&file) { cluster.read(file) } else { String::new() })
}

fn subjects(cluster: &Cluster, arguments: &str) -> Vec<String> {
    let (_, mail) = mailed(cluster, arguments);
    let subjects = mail.lines().filter(|line| line.starts_with("Subject: "));
    subjects.map(|line| line.rsplit_once("> ").unwrap().1.into()).collect()
}

#[test]
fn output_and_reports_are_mailed_as_asked() {
    let cluster = start("LSB_MAILTO=!U@site.invalid");
    let (user, host) = (&cluster.user().name, cluster.own_host());
    let (job, mail) = mailed(&cluster, "-J name 'echo .; echo err >&2'");
    let header = format!(
        "sendmail -oi -F LSF {user}@site.invalid\nTo: {user}@site.invalid\n\
         Sender: LSF System <lsfadmin@{host}>\nSubject: Job 1: <name> in cluster <muster> Done\n\n"
    );
    assert!(mail.starts_with(&header) && mail.ends_with(" follows:\n\n.\nerr\n"), "{mail}");
    assert_eq!(take_kept_output(&cluster, job), None);

    let (_, mail) = mailed(&cluster, "-N -u bob@else.invalid -o only echo out");
    assert!(mail.starts_with("sendmail -oi -F LSF bob@else.invalid\n"), "{mail}");
    assert!(mail.ends_with("Read file <only> for stdout output of this job.\n\n"), "{mail}");
    assert_eq!(cluster.read("only"), "out\n");

    let none: [&str; 0] = [];
    assert_eq!(subjects(&cluster, "-o file true"), none);
    assert_eq!(subjects(&cluster, "-o /dev/null true"), none);
    assert_eq!(subjects(&cluster, "-env LSB_JOB_REPORT_MAIL=N true"), none);
    assert_eq!(subjects(&cluster, "-o file -Ne true"), none);
    assert_eq!(subjects(&cluster, "-o file -Ne false"), ["Exited"]);
    assert_eq!(subjects(&cluster, "-o no/such echo lost"), ["Done"]);
    assert_eq!(subjects(&cluster, "-o file -B -N true"), ["Began execution", "Done"]);
    assert_eq!(subjects(&cluster, "-Q 9 'mkdir once || exit 0; exit 9'"), ["Done"]);

    // A job is named by its command, and both are the user's text.
    cluster.write("job", "true\rBcc: eve@else.invalid\nBcc: eve@else.invalid\n");
    for arguments in ["<job", "\"$(cat job)\"", "-u '-oQ/tmp |id /tmp/file' true"] {
        let (_, mail) = mailed(&cluster, arguments);
        let header: Vec<_> = mail.split("\n\n").next().unwrap().split(['\r', '\n']).collect();
        assert_eq!(header.len(), 4, "{mail}");
        assert_eq!(header[0], format!("sendmail -oi -F LSF {user}@site.invalid"));
    }
}

#[test]
fn output_that_the_mailer_does_not_take_is_kept() {
    let cluster = start("LSB_MAILSIZE_LIMIT=1\nMUSTER_MAIL_SECONDS=2");
    for recipient in ["refused", "hung"] {
        let (job, _) = mailed(&cluster, &format!("-u {recipient} echo precious"));
        assert_eq!(take_kept_output(&cluster, job).unwrap(), "precious\n");
    }
    let (job, mail) = mailed(&cluster, "seq 1000");
    let (_, pointer) = mail.split_once("Read file <").expect(&mail);
    assert!(cluster.read(pointer.split('>').next().unwrap()).ends_with("\n1000\n"));
    assert!(take_kept_output(&cluster, job).is_some());
}
