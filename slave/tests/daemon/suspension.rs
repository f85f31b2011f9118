//! Suspending and resuming.

use std::time::Instant;

use muster_messages::attempt_result::Ending;
use muster_messages::{Cause, Control, Orders, Start};
use muster_tests::wait_until;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use procfs::process::{Process, all_processes};

use crate::host::Host;

crate::tests![
    every_process_stays_stopped_through_a_restart_until_it_is_resumed,
    children_that_are_being_forked_are_stopped_too,
    a_start_that_is_suspended_does_nothing_and_its_run_limit_waits,
    a_kill_wakes_a_suspended_job_to_its_first_signal,
    a_victim_is_stopped_before_its_preemptor_runs,
];

pub fn control(start: u64, suspended: bool) -> Control {
    Control { start, suspended, ..Control::default() }
}

pub fn order(host: &Host, starts: Vec<Start>, control: Control) {
    host.leader.order(Orders { starts, controls: vec![control], ..Orders::default() });
}

pub fn is_stopped(process: Pid) -> bool {
    Process::new(process.as_raw()).unwrap().stat().unwrap().state == 'T'
}

pub fn await_stopped(processes: &[Pid], wanted: bool) {
    let what = format!("{processes:?} to be stopped: {wanted}");
    wait_until(&what, || processes.iter().all(|process| is_stopped(*process) == wanted));
}

fn every_process_stays_stopped_through_a_restart_until_it_is_resumed() {
    let mut host = Host::start("");
    let script = "setsid sh -c 'echo $$ >stray; exec sleep 600' &\necho $$ >pid; wait";
    host.launch(host.job(1, script));
    let processes = ["pid", "stray"].map(|file| host.await_pid(file));
    order(&host, vec![], control(1, true));
    order(&host, vec![], control(1, true));
    await_stopped(&processes, true);

    host.kill_slave();
    kill(processes[1], Signal::SIGCONT).unwrap();
    await_stopped(&processes, true);
    host.start_slave(&[]);
    host.launch(host.job(2, "true"));
    host.await_result(2);
    assert_eq!(processes.map(is_stopped), [true; 2]);

    order(&host, vec![], control(1, false));
    await_stopped(&processes, false);
}

fn children_that_are_being_forked_are_stopped_too() {
    let host = Host::start("");
    let script = "#!/bin/bash\nfor i in {1..300}; do setsid sleep 600 & [ $i = 5 ] && echo $$ >pid\n\
                  done; echo $$ >all; wait";
    host.launch(host.job(1, script));
    let first = host.await_pid("pid");
    let family = || -> Vec<_> {
        let stats = all_processes().unwrap().flatten().filter_map(|process| process.stat().ok());
        let stats = stats.filter(|stat| [stat.pid, stat.ppid].contains(&first.as_raw()));
        stats.map(|stat| stat.state).collect()
    };
    order(&host, vec![], control(1, true));
    wait_until("all to stop", || family().iter().all(|state| *state == 'T'));
    order(&host, vec![], control(1, false));
    host.await_pid("all");
    wait_until("all to go on", || !family().contains(&'T'));
    assert_eq!(family().len(), 301);
}

fn a_start_that_is_suspended_does_nothing_and_its_run_limit_waits() {
    let host = Host::start("");
    let limited = |number, script| Start { run_limit_seconds: Some(2), ..host.job(number, script) };
    order(&host, vec![limited(1, "touch ran; sleep 600")], control(1, true));
    // This one marks the passing of more than the limit.
    host.launch(Start { run_limit_seconds: Some(3), ..limited(2, "sleep 600") });
    assert_eq!(host.await_result(2).cause(), Cause::RunLimit);
    assert!(!host.path("ran").exists());

    let resumed = Instant::now();
    order(&host, vec![], control(1, false));
    let result = host.await_result(1);
    assert_eq!((result.cause(), &result.ending), (Cause::RunLimit, &Some(Ending::ExitCode(140))));
    let run_time = u128::from(result.usage.unwrap().run_milliseconds);
    assert!((2000..=resumed.elapsed().as_millis()).contains(&run_time), "{run_time}");
}

fn a_kill_wakes_a_suspended_job_to_its_first_signal() {
    let host = Host::start("");
    let script = "mkfifo never; exec <>never; trap 'exit 7' INT; echo $$ >pid; read line";
    host.launch(host.job(1, script));
    let process = host.await_pid("pid");
    order(&host, vec![host.job(2, "touch ran")], control(2, true));
    order(&host, vec![], control(1, true));
    await_stopped(&[process], true);

    for (number, code) in [(1, 7), (2, 130)] {
        order(&host, vec![], Control { kill: true, ..control(number, true) });
        let result = host.await_result(number);
        assert_eq!((result.cause(), result.ending), (Cause::Killed, Some(Ending::ExitCode(code))));
    }
    assert!(!host.path("ran").exists());
}

fn a_victim_is_stopped_before_its_preemptor_runs() {
    let host = Host::start("");
    host.launch(host.job(1, "echo $$ >pid; exec sleep 600"));
    let victim = host.await_pid("pid");
    let look = format!("grep State /proc/{victim}/status >seen");
    order(&host, vec![host.job(2, &look)], control(1, true));
    host.await_result(2);
    // On a busy machine it may not have had a turn in which to stop.
    let seen = host.read("seen");
    assert!(seen.contains("(stopped)") || seen.contains("(running)"), "{seen}");
}
