//! One supervisor sees job after job through, and nothing of one reaches the next.

use muster_tests::{Setup, Shell, has_ended, ordinary_users, wait_for, wait_until};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

const BUSY: &str = "until [ $(cut -d\\  -f14 /proc/$$/stat) -ge 50 ]; do i=0; \
                    while [ $i -lt 9999 ]; do i=$((i+1)); done; done";

fn supervisor(shell: &Shell) -> Pid {
    Pid::from_raw(shell.output_of("'echo $PPID'").trim().parse().unwrap())
}

#[test]
fn a_job_is_not_charged_for_the_one_before_it_nor_run_as_its_user() {
    let Some(users) = ordinary_users() else { return };
    let cluster = Setup::default().shared().slots(1).start();
    let [ann, bob] = users.each_ref().map(|user| cluster.shell_of(user));
    // On a busy machine a supervisor may run out of patience between the two.
    let (busy, idle, said) = wait_for("two jobs under one supervisor", || {
        let busy = ann.submit(format!("'echo $PPID; {BUSY}'"));
        let idle = bob.submit("'echo $PPID; id -u; id -G'");
        let (first, second) = (ann.output(busy), bob.output(idle));
        second.strip_prefix(&first).map(|said| (busy, idle, said.to_owned()))
    });
    assert_eq!(said, format!("{}\n{}\n", users[1].uid, users[1].gid));
    let cpu_seconds = |job| -> f64 {
        cluster.fields(job, "cpu_used").split(' ').next().unwrap().parse().unwrap_or(0.0)
    };
    assert!(cpu_seconds(busy) >= 0.5 && cpu_seconds(idle) < 0.4);
}

#[test]
fn a_supervisor_that_waits_can_be_killed_and_otherwise_goes_by_itself() {
    let cluster = Setup::default().slots(1).start();
    let first = supervisor(&cluster);
    // It may have gone already.
    let _ = kill(first, Signal::SIGKILL);
    let second = supervisor(&cluster);
    assert_ne!(first, second);
    wait_until("it to run out of patience", || has_ended(second));
    assert_eq!(cluster.output_of("echo next"), "next\n");
}

#[test]
fn the_supervisor_of_an_interactive_job_serves_no_other() {
    let cluster = Setup::default().slots(1).start();
    let said = cluster.run("bsub -I 'echo $PPID' </dev/null").stdout;
    let interactive = Pid::from_raw(said.lines().last().unwrap().parse().unwrap());
    assert_ne!(supervisor(&cluster), interactive);
}
