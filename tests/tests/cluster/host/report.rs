//! The job report, and output that has nowhere to go.

use muster_tests::{Cluster, gate};

use super::{run_by_an_ordinary_user, site, take_kept_output};

const RULE: &str = "------------------------------------------------------------";
const COMMAND: &str = "echo out; echo err >&2; exit $CODE";

fn golden(subject: &str, status: &str) -> String {
    format!(
        "\
Sender: LSF System <lsfadmin@HOST>
Subject: Job 1: <my job> in cluster <muster> {subject}

Job <my job> was submitted from host <HOST> by user <USER> in cluster <muster> at TIME
Job was executed on host(s) <2*HOST>, in queue <normal>, as user <USER> in cluster <muster> at TIME
<HOME> was used as the home directory.
<HERE> was used as the working directory.
Started at TIME
Terminated at TIME
Results reported at TIME

Your job looked like:

{RULE}
# LSBATCH: User input
{COMMAND}
{RULE}

{status}

Resource usage summary:

    CPU time :                                   N.NN sec.
    Max Memory :                                 N MB
    Average Memory :                             N.NN MB
    Total Requested Memory :                     N.NN MB
    Delta Memory :                               N.NN MB
    Max Swap :                                   -
    Max Processes :                              N
    Max Threads :                                N
    Run time :                                   N sec.
    Turnaround time :                            N sec.

"
    )
}

/// Runs the first job of `cluster`, and gives its output file with names for all that varies.
fn report(cluster: &Cluster, options: &str, code: u32) -> String {
    let shell = cluster.with("CODE", code.to_string());
    let job = shell.submit(format!("-J 'my job' -n 2 -R 'rusage[mem=50]' {options} '{COMMAND}'"));
    cluster.ending(job);
    let time = "s/at \\w{3} \\w{3} [ 1-3][0-9] [0-9:]{8} [0-9]{4}$/at TIME/";
    let numbers = "/^    /{s/\\.[0-9]{2} /.NN /; s/[0-9]+/N/}";
    let (text, user) = (cluster.ok(format!("sed -E '{time}; {numbers}' out.1")), cluster.user());
    text.replace(&format!("{}>", cluster.directory().display()), "HERE>")
        .replace(&format!("<{}>", user.dir.display()), "<HOME>")
        .replace(&format!("user <{}>", user.name), "user <USER>")
        .replace("cluster <muster>", "\0")
        .replace(&format!("{}>", cluster.own_host()), "HOST>")
        .replace('\0', "cluster <muster>")
}

#[test]
fn the_report_follows_output_that_is_written_directly() {
    let cluster = site("").start();
    let expected = format!(
        "out\nerr\n\n{RULE}\n{}The output (if any) is above this job summary.\n\n",
        golden("Done", "Successfully completed.")
    );
    assert_eq!(report(&cluster, "", 0), expected);
    keeps_what_it_cannot_deliver(&cluster);
}

#[test]
fn the_report_precedes_output_that_is_buffered() {
    let cluster = site("LSB_STDOUT_DIRECT=N").start();
    let expected = format!(
        "{}The output (if any) follows:\n\nout\n\
         \n\nPS:\n\nRead file <err.1> for stderr output of this job.\n\n",
        golden("Exited", "Exited with exit code 3.")
    );
    assert_eq!(report(&cluster, "-e err.%J", 3), expected);
    assert_eq!(cluster.read("err.1"), "err\n");

    cluster.write("old", "old\n");
    let job = cluster.submit_by(format!("bsub -oo old 'echo new; echo >begun; {}'", gate("go")));
    cluster.await_text("begun");
    assert_eq!(cluster.read("old"), "old\n");
    cluster.write("go", "");
    cluster.output(job);
    assert_eq!(cluster.printed("old"), "new\n");

    keeps_what_it_cannot_deliver(&cluster);
    let job = cluster.submit("-o full 'echo precious; ln -s /dev/full full'");
    cluster.output(job);
    assert_eq!(take_kept_output(&cluster, job).unwrap(), "precious\n");
}

#[test]
fn output_is_kept_for_a_user_who_cannot_write_at_home() {
    run_by_an_ordinary_user(site("")).iter().for_each(keeps_what_it_cannot_deliver);
}

/// These clusters have no mailer.
fn keeps_what_it_cannot_deliver(cluster: &Cluster) {
    let kept = |options: &str| {
        let job = cluster.submit_by(format!("bsub {options} 'echo out; echo err >&2'"));
        assert_eq!(cluster.ending(job), "DONE - -");
        take_kept_output(cluster, job)
    };
    assert_eq!(kept("").unwrap(), "out\nerr\n");
    assert_eq!(kept("-o no/such").unwrap(), "out\nerr\n");
    assert_eq!(kept("-o fine -e no/such").unwrap(), "err\n");
    assert_eq!(kept("-o no/such -e no/other").unwrap(), "out\nerr\n");
    assert_eq!(kept("-o fine"), None);
    assert_eq!(kept("-o /dev/null"), None);

    for umask in ["000", "177", "777"] {
        let job = cluster.submit_by(format!("umask {umask}; bsub 'stat -Lc %a /dev/stdout'"));
        assert_eq!(cluster.ending(job), "DONE - -");
        assert_eq!(take_kept_output(cluster, job).as_deref(), Some("600\n"), "umask {umask}");
    }

    let job = cluster.submit("-o late/out 'echo early; mkdir late'");
    cluster.output(job);
    assert_eq!(
        (cluster.printed("late/out"), take_kept_output(cluster, job)),
        ("early\n".into(), None)
    );
}
