//! `lsrun` and `lsgrun`.

use muster_tests::{Ran, Setup, gate, ordinary_users};

const WHERE: &str = "printenv LSB_HOSTS";

#[test]
fn lsrun_runs_a_command_as_a_quiet_job() {
    let cluster = Setup::default().hosts(2).start();
    let ran = cluster.run("echo in | lsrun -m host2 sh -c 'cat; echo $LSB_HOSTS >&2; exit 4'");
    assert_eq!(ran, Ran::new(4, "in\n", "host2\n"));
    assert_eq!(cluster.fields(1, "stat exit_code"), "EXIT 4");
    assert_eq!(cluster.ok(r#"lsrun -L printf '[%s]' '' '*' "a 'b" '$c;'"#), "[][*][a 'b][$c;]");
    assert!(cluster.ok("lsrun -P tty").starts_with("/dev/pts/"));
    let said = "<<Execute printenv LSB_HOSTS on remote host host2>>\n";
    let ran = cluster.run(format!("lsrun -v -R 'select[hname==host2]' {WHERE}"));
    assert_eq!(ran, Ran::new(0, "host2\n", said));

    let ran = cluster.run("lsrun -R 'select[ncpus>99999]' true");
    assert!(ran.code == 255 && ran.stderr.starts_with("Not enough host(s)"), "{ran:?}");
    assert_eq!(cluster.ok("lsrun -l -m nowhere sh -c 'echo job $LSB_JOBID'"), "job\n");
    assert_eq!(cluster.listed(""), [0; 0]);
}

#[test]
fn lsgrun_runs_a_command_on_each_host() {
    let cluster = Setup::default().hosts(3).start();
    assert_eq!(cluster.ok(format!("lsgrun -m 'host3 host2' {WHERE}")), "host3\nhost2\n");
    cluster.write("hosts", "\u{feff}host2 # first\r\nhost3\r\n");
    assert_eq!(cluster.ok(format!("echo '{WHERE}' | lsgrun -f hosts -")), "host2\nhost3\n");
    assert_eq!(cluster.ok(format!("lsgrun -n 3 {WHERE} | sort -u | wc -l")), "3\n");
    assert_eq!(cluster.ok(format!("lsgrun -n 1 -R 'select[hname==host3]' {WHERE}")), "host3\n");
    assert_eq!(
        cluster.run("lsgrun -n 4 true"),
        Ran::refusal("Not enough host(s) currently eligible")
    );
    let asked = cluster.run(format!("printf 'n\\nn\\ny\\n' | lsgrun -i -f hosts {WHERE}"));
    assert_eq!((asked.code, asked.stdout.as_str()), (0, "host3\n"));

    // Each waits for the other, so they must run at once.
    let meet = format!("touch $LSB_HOSTS; {}; {}; cat", gate("host2"), gate("host3"));
    assert_eq!(cluster.ok(format!("echo all | lsgrun -p -f hosts sh -c '{meet}'")), "all\nall\n");
    assert_eq!(cluster.run("lsgrun -f hosts sh -c 'exit ${LSB_HOSTS#host}'").code, 2);
    let ran = cluster.run(format!("lsgrun -m 'nowhere host2' {WHERE}"));
    assert_eq!((ran.code, ran.stdout.as_str()), (255, "host2\n"));
    assert!(ran.stderr.starts_with("lsgrun: Not run on nowhere: "), "{ran:?}");
}

#[test]
fn a_site_can_leave_both_to_administrators() {
    let Some([user, _]) = ordinary_users() else { return };
    let cluster = Setup::default().shared().file("lsf.conf", "LSF_DISABLE_LSRUN=Y").start();
    let shell = cluster.shell_of(&user).with("LSF_DISABLE_LSRUN", "N");
    for (name, options) in [("lsrun", "-l"), ("lsgrun", "-n 1")] {
        let line = format!("{name} {options} echo ran");
        let refusal = format!("{name}: Only administrators may use it (LSF_DISABLE_LSRUN)");
        assert_eq!(shell.run(&line), Ran::refusal(refusal));
        assert_eq!(cluster.ok(&line), "ran\n");
    }
}
