//! `bpeek`, from one host to another.

use muster_tests::{Ran, Setup, gate, ordinary_users};

const STDOUT: &str = "<< output from stdout >>\n";
const STDERR: &str = "\n<< output from stderr >>\n";

#[test]
fn it_shows_what_a_running_job_has_written() {
    let cluster = Setup::default().hosts(2).start();
    assert_eq!(cluster.run("bpeek"), Ran::refusal("No unfinished job found"));
    let start = |options: &str, name: &str| {
        let command = format!("echo out {name}; echo err >&2; echo >{name}; sleep 600");
        let job = cluster.submit_by(format!("bsub -m host2 -J {name} {options} '{command}'"));
        cluster.await_text(name);
        job
    };
    let apart = start("-o out -e err", "apart");
    let (together, _kept) = (start("-o both", "together"), start("", "kept"));
    assert_eq!(cluster.ok(format!("bpeek {apart}")), format!("{STDOUT}out apart\n{STDERR}err\n"));
    assert_eq!(cluster.ok("bpeek -J together"), format!("{STDOUT}out together\nerr\n"));
    for options in ["", "-m host2", "-q normal"] {
        assert_eq!(cluster.ok(format!("bpeek {options}")), format!("{STDOUT}out kept\nerr\n"));
    }

    let array = cluster.submit_by("bsub -J 'a[1-2]' -o a.%I 'echo $LSB_JOBINDEX; sleep 600'");
    cluster.await_text("a.2");
    assert_eq!(cluster.ok(format!("bpeek '{array}[2]'")), format!("{STDOUT}2\n"));

    let refusal = |job, why: &str| {
        assert_eq!(
            cluster.run(format!("bpeek {job}")),
            Ran::refusal(format!("Job <{job}> : {why}."))
        );
    };
    refusal(cluster.submit("-H true"), "Not yet started");
    cluster.ok(format!("bkill {together}"));
    cluster.ending(together);
    refusal(together, "Already finished");
    refusal(99, "No matching job found");
    let _bsub = cluster.spawn("exec bsub -I 'echo $LSB_JOBID >id; sleep 600'");
    refusal(cluster.await_text("id").trim().parse().unwrap(), "Cannot bpeek an interactive job");
}

#[test]
fn it_follows_a_job_to_its_end_through_restarts() {
    let cluster = Setup::default().hosts(2).start();
    let steps = ["near", "far", "end"].map(|step| format!("echo {step}; {};", gate(step))).concat();
    let job = cluster.start_job(format!("-m host2 '{steps} echo last'"));
    let bpeek = cluster.spawn(format!("bpeek -f {job} >seen"));
    for (slave, step) in [(Some(0), "near"), (Some(1), "far"), (None, "end")] {
        cluster.await_output("tail -n 1 seen 2>&1 || :", &format!("{step}\n"));
        let killed = slave.map(|slave: usize| cluster.slaves()[slave].kill());
        cluster.write(step, "");
        killed.inspect(|killed| killed.restart(&cluster));
    }
    assert_eq!(bpeek.finish(), Ran::new(0, "", ""));
    assert!(cluster.read("seen").starts_with(&format!("{STDOUT}near\nfar\nend\nlast\n")));
}

#[test]
fn output_is_for_its_owner_and_administrators_and_is_read_as_the_owner() {
    let Some(users) = ordinary_users() else { return };
    let cluster =
        Setup::default().hosts(2).shared().file("lsf.conf", "LSB_STDOUT_DIRECT=Y").start();
    let [ann, bob] = users.each_ref().map(|user| cluster.shell_of(user));
    let job = ann.submit("-m host2 'echo mine; sleep 600'");
    ann.await_text(&format!("out.{job}"));
    let line = format!("bpeek {job}");
    assert_eq!([ann.ok(&line), cluster.ok(&line)], [(); 2].map(|()| format!("{STDOUT}mine\n")));
    assert_eq!(bob.run(&line), Ran::refusal(format!("Job <{job}> : User permission denied.")));

    ann.ok(format!("chmod 0 out.{job}"));
    let ran = cluster.run(&line);
    assert!(ran.code == 255 && ran.stderr.contains("Permission denied"), "{ran:?}");
}
