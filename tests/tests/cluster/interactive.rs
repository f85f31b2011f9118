//! `bsub -I`: pipes from host to host, and what becomes of them when something dies.

use muster_tests::{Cluster, Ran, Running, Setup, gate, has_ended, wait_until};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

const BANNERS: &str = "<<Waiting for dispatch ...>>\n<<Starting on host2>>\n";

fn on_host2(cluster: &Cluster, arguments: &str) -> Running {
    cluster.with("BSUB_QUIET", "1").spawn(format!("exec bsub -m host2 {arguments}"))
}

fn is_stopped(process: Pid) -> bool {
    std::fs::read_to_string(format!("/proc/{process}/status")).unwrap().contains("State:\tT")
}

#[test]
fn a_job_has_the_streams_and_gives_the_code_of_bsub() {
    let cluster = Setup::default().hosts(2).start();
    let line = "printf 'a\\nb' | bsub -I -m host2 'tr a-z A-Z; echo $LSB_HOSTS $LSB_INTERACTIVE >&2; exit 7'";
    let stdout = "Job <1> is submitted to default queue <normal>.\nA\nB";
    assert_eq!(cluster.run(line), Ran::new(7, stdout, format!("{BANNERS}host2 Y\n")));

    let run = |arguments| on_host2(&cluster, arguments).finish();
    assert_eq!(run("-IS 'test -t 0 || echo pipe >/dev/stdout'"), Ran::new(0, "pipe\n", BANNERS));
    assert_eq!(
        run("-Ip 'test -t 0 && cat && cat && echo terminal'"),
        Ran::new(0, "terminal\n", BANNERS)
    );

    let quiet = cluster.with("BSUB_QUIET", "1");
    cluster.ok("head -c 5000000 /dev/urandom >sent");
    assert_eq!(quiet.run("bsub -I -m host2 cat <sent | cmp - sent"), Ran::new(0, "", BANNERS));
    assert_eq!(quiet.run("yes | bsub -I -m host2 head -1"), Ran::new(0, "y\n", BANNERS));
    let script = quiet.run("printf 'echo $((6*7))\\n' | bsub -Is -m host2 bash --norc");
    assert!(script.code == 0 && script.stdout.contains("42\n"), "{script:?}");
}

#[test]
fn files_take_the_place_of_streams_and_tty_shows_them_too() {
    let cluster = Setup::default().hosts(2).start();
    cluster.write("in", "text\n");
    let run = |options: &str| {
        on_host2(&cluster, &format!("{options} -i in 'cat; echo bad >&2'")).finish()
    };
    assert_eq!(run("-I -o both"), Ran::new(0, "", BANNERS));
    assert_eq!(cluster.read("both"), "text\nbad\n");
    assert_eq!(run("-I -e errors"), Ran::new(0, "text\n", BANNERS));
    assert_eq!(cluster.read("errors"), "bad\n");
    for option in ["-I", "-Ip"] {
        let shown = run(&format!("{option} -tty -oo out -eo err"));
        assert_eq!(shown, Ran::new(0, "text\n", format!("{BANNERS}bad\n")));
        assert_eq!([cluster.read("out"), cluster.read("err")], ["text\n", "bad\n"]);
    }
}

#[test]
fn output_waits_for_a_slow_reader_and_so_does_a_busy_job() {
    let cluster = Setup::default().hosts(2).start();
    let bsub = on_host2(&cluster, "-H -I seq 20000");
    cluster.await_output("bjobs -noheader -o stat 2>&1", "PSUSP\n");
    cluster.ok("bresume 1");
    assert_eq!(bsub.finish().stdout.lines().count(), 20000);

    // It writes more than a pipe holds and less than the window, so it ends with output unread.
    let slow = |job: &str| {
        let line = format!("bsub -I -m host2 '{job}' | ({}; wc -c)", gate("read"));
        cluster.with("BSUB_QUIET", "1").spawn(line)
    };
    let brief = slow("echo >began; head -c 200000 /dev/zero");
    cluster.await_text("began");
    assert_eq!(cluster.ending(2), "DONE - -");
    let busy = slow("echo >busy; head -c 20000000 /dev/zero; echo >written");
    cluster.await_text("busy");
    cluster.slaves()[1].kill().restart(&cluster);
    assert_eq!(on_host2(&cluster, "-I true").finish().code, 0);
    assert!(!cluster.exists("written"));
    cluster.write("read", "");
    assert_eq!([brief.finish().stdout, busy.finish().stdout], ["200000\n", "20000000\n"]);
}

#[test]
fn a_job_dies_with_its_bsub() {
    let cluster = Setup::default().hosts(2).start();
    for (job, signal) in [(1, Signal::SIGKILL), (2, Signal::SIGTERM)] {
        let bsub = on_host2(&cluster, &format!("-I 'echo $$ >pid{job}; exec sleep 600'"));
        let process = cluster.await_pid(&format!("pid{job}"));
        kill(bsub.pid(), signal).unwrap();
        assert_eq!(bsub.finish().code, 128 + signal as i32);
        assert!(cluster.ending(job).starts_with("EXIT 130 TERM_"));
        assert!(has_ended(process));
    }
    for (job, signal) in [(3, Signal::SIGKILL), (4, Signal::SIGINT)] {
        let line = format!("exec env --default-signal bsub -I -H true 2>banner{job}");
        let bsub = cluster.spawn(line);
        cluster.await_text(&format!("banner{job}"));
        assert_eq!(cluster.fields(job, "stat"), "PSUSP");
        kill(bsub.pid(), signal).unwrap();
        assert!(cluster.ending(job).starts_with("EXIT - TERM_"));
    }
    let bsub = on_host2(&cluster, "-I -H true");
    cluster.await_output("bjobs -noheader -o stat 2>&1", "PSUSP\n");
    cluster.ok("bkill 5");
    let stderr = "<<Waiting for dispatch ...>>\n<<Terminated while pending>>\n";
    assert_eq!(bsub.finish(), Ran::new(126, "", stderr));

    assert_eq!(
        cluster.run("BSUB_QUIET=1 bsub -I -m host2 yes | head -1"),
        Ran::new(0, "y\n", BANNERS)
    );
    assert!(cluster.ending(6).starts_with("EXIT"));
}

#[test]
fn a_job_whose_bsub_dies_unseen_is_killed_after_the_grace() {
    let cluster = Setup::default().hosts(2).file("lsf.conf", "MUSTER_HANG_UP_SECONDS=3").start();
    let running = on_host2(&cluster, "-Ip 'echo $$ >pid; exec sleep 600'");
    let process = cluster.await_pid("pid");
    let pending = on_host2(&cluster, "-H -I 'touch ran'");
    cluster.await_output("bjobs -noheader -o stat 2>&1", "RUN\nPSUSP\n");
    let slave = cluster.slaves()[0].kill();
    drop((running, pending));
    slave.restart(&cluster);
    cluster.ok("bresume 2");
    let endings = [1, 2].map(|job| cluster.ending(job).contains("TERM_"));
    assert_eq!(endings, [true; 2]);
    assert!(has_ended(process) && !cluster.exists("ran"));
}

#[test]
fn streams_outlast_a_failover_and_a_restart_of_either_slave() {
    let cluster = Setup::default().masters(3).hosts(2).start();
    let parts = ["failover", "near", "far"];
    let feed =
        parts.map(|part| format!("seq 100000; echo {part}; {}; seq 100000;", gate(part))).concat();
    let line = format!("({feed}) | tee sent | bsub -I -m host2 'cat; exit 3' >received");
    let bsub = cluster.with("BSUB_QUIET", "1").spawn(line);
    for part in parts {
        let has_come = || cluster.exists("received") && cluster.read("received").contains(part);
        wait_until(part, has_come);
        let victim = match part {
            "failover" => cluster.leader(),
            "near" => cluster.slaves().remove(0),
            _ => cluster.slaves().remove(1),
        };
        // What is on its way through the daemon when it dies must be sent again.
        victim.signal(Signal::SIGSTOP);
        wait_until("the daemon to stop", || is_stopped(victim.pid.unwrap()));
        let before = cluster.read("sent").len();
        cluster.write(part, "");
        wait_until("more input", || cluster.read("sent").len() > before + 100_000);
        let killed = victim.kill();
        if !victim.is_master {
            killed.restart(&cluster);
        }
    }
    assert_eq!(bsub.finish(), Ran::new(3, "", BANNERS));
    assert!(cluster.read("sent") == cluster.read("received"));
}

#[test]
fn muster_down_leaves_no_console() {
    let cluster = Setup::default().hosts(2).start();
    let mut bsub = on_host2(&cluster, "-Is 'echo >began; sleep 600'");
    cluster.await_text("began");
    cluster.slaves()[0].kill();
    assert!(bsub.is_running());
    drop(bsub);
    cluster.down();
}

#[test]
fn input_is_kept_for_the_attempt_whose_pre_execution_passes() {
    let cluster = Setup::default().hosts(2).start();
    let pre_exec = "echo trying; test -e tried || { touch tried; false; }";
    let ran = cluster.run(format!("echo text | BSUB_QUIET=1 bsub -I -E '{pre_exec}' cat"));
    assert_eq!((ran.code, ran.stdout.as_str()), (0, "trying\ntrying\ntext\n"));
    assert_eq!(ran.stderr.matches("<<Starting on ").count(), 2);

    let ran = on_host2(&cluster, "-I -i absent cat").finish();
    assert!(ran.code == 255 && ran.stderr.contains("cannot open input file"), "{ran:?}");
    let ran = on_host2(&cluster, "-I -o no/such/file echo kept").finish();
    assert!(ran.stdout == "kept\n" && ran.stderr.contains("no/such/file"), "{ran:?}");
}
