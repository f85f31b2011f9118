//! Suspending a job so that it gives its licences back.

use std::fs;
use std::time::{Duration, Instant};

use muster_messages::job_control::Action;
use muster_messages::{AttemptUsage, Control, Hooks, JobControl, Load, Start, SuspensionCause};
use muster_tests::wait_until;
use nix::unistd::Pid;

use crate::host::Host;
use crate::suspension::{await_stopped, control, is_stopped, order};

crate::tests![
    a_job_gives_its_licences_back_and_stops_whatever_its_controls_say,
    a_job_that_does_not_stop_by_itself_is_stopped_also_across_a_restart,
    a_job_that_is_stopped_already_is_woken_to_give_them_back,
    a_job_with_no_handler_is_not_waited_for,
    a_control_that_hangs_does_not_hold_a_recall_up,
    a_recall_by_the_queues_control_is_reported_when_that_has_ended,
    a_sample_ages_until_it_is_sent,
];

/// How long a job has to stop by itself.
const PATIENCE: Duration = Duration::from_secs(5);

const TIDY: &str = "sleep 0.2; echo in >>licence; kill -STOP $$; echo out >>licence";

/// Starts job 1, which runs `handler` on TSTP.
fn launch(host: &Host, handler: &str, hooks: Hooks) -> Pid {
    // Until it has become `sleep`, the child seems to have the handler too, and would be waited for.
    let child = "sleep 600 & until [ $(</proc/$!/comm) = sleep ]; do :; done";
    let script = format!(
        "#!/bin/bash\ntrap '{handler}' TSTP; {child}; echo $$ >pid; while :; do wait; done"
    );
    host.launch(Start { hooks: Some(hooks), ..host.job(1, &script) });
    host.await_pid("pid")
}

/// A control that runs in the job's directory.
fn command(line: &str) -> Option<JobControl> {
    let line = format!(r#"cd "$LS_SUBCWD"; {line}"#);
    Some(JobControl { action: Some(Action::Command(line.into())) })
}

fn recall(host: &Host, recall: u32, cause: SuspensionCause) {
    order(host, vec![], Control { recall, causes: vec![cause.into()], ..control(1, true) });
}

fn await_report(host: &Host, recall: u32) -> AttemptUsage {
    let has_it = |load: &Load| load.usages.iter().any(|it| it.stopped_for_recall == recall);
    host.await_load("the report of a stop", has_it).usages.remove(0)
}

fn a_job_gives_its_licences_back_and_stops_whatever_its_controls_say() {
    let host = Host::start("");
    let [suspend, resume] = ["touch controlled"; 2].map(command);
    let process = launch(&host, TIDY, Hooks { suspend, resume, ..Hooks::default() });
    let began = Instant::now();
    for (number, before) in [(1, ""), (2, "in\nout\n")] {
        recall(&host, number, SuspensionCause::Licence);
        let pids = await_report(&host, number).sample.unwrap().pids;
        assert_eq!(host.read("licence"), format!("{before}in\n"));
        assert_eq!(pids.len(), 2);
        assert!(pids.iter().all(|pid| is_stopped(Pid::from_raw(pid.cast_signed()))));
        order(&host, vec![], control(1, false));
        wait_until("a new checkout", || host.read("licence").ends_with("out\n"));
    }
    assert!(began.elapsed() < PATIENCE, "it waited for a heartbeat, or for STOP");
    assert!(!is_stopped(process) && !host.path("controlled").exists());
}

fn a_job_that_does_not_stop_by_itself_is_stopped_also_across_a_restart() {
    let mut host = Host::start("");
    let process = launch(&host, "echo asked >>licence", Hooks::default());
    let began = Instant::now();
    recall(&host, 3, SuspensionCause::Licence);
    wait_until("TSTP", || !host.read("licence").is_empty());
    host.kill_slave();
    host.start_slave(&[]);
    await_report(&host, 3);
    assert!(is_stopped(process) && began.elapsed() >= PATIENCE);

    host.kill_slave();
    let heard = host.loads().len();
    host.start_slave(&[]);
    wait_until("another load", || host.loads().len() > heard);
    await_report(&host, 3);
    assert_eq!(host.read("licence"), "asked\n");
}

fn a_job_that_is_stopped_already_is_woken_to_give_them_back() {
    let host = Host::start("");
    let (suspend, resume) = (command("kill -STOP $LSB_JOBPIDS"), command("touch resumed"));
    let process = launch(&host, TIDY, Hooks { suspend, resume, ..Hooks::default() });
    order(&host, vec![], control(1, true));
    await_stopped(&[process], true);
    recall(&host, 1, SuspensionCause::Licence);
    await_report(&host, 1);
    assert_eq!((&*host.read("licence"), is_stopped(process)), ("in\n", true));
    order(&host, vec![], control(1, false));
    wait_until("the control to be undone", || host.path("resumed").exists());
    await_stopped(&[process], false);
}

fn a_job_with_no_handler_is_not_waited_for() {
    let host = Host::start("");
    host.launch(host.job(1, "echo $$ >pid; exec sleep 600"));
    let (process, began) = (host.await_pid("pid"), Instant::now());
    recall(&host, 1, SuspensionCause::Licence);
    await_report(&host, 1);
    assert!(is_stopped(process) && began.elapsed() < PATIENCE);
    order(&host, vec![], Control { kill: true, recall: 1, ..control(1, true) });
    host.await_result(1);
}

fn a_control_that_hangs_does_not_hold_a_recall_up() {
    let host = Host::start("");
    let suspend = command("echo $$ >control; exec sleep 600");
    launch(&host, TIDY, Hooks { suspend, ..Hooks::default() });
    order(&host, vec![], control(1, true));
    host.await_pid("control");
    recall(&host, 1, SuspensionCause::Licence);
    await_report(&host, 1);
    assert_eq!(host.read("licence"), "in\n");
}

fn a_recall_by_the_queues_control_is_reported_when_that_has_ended() {
    let host = Host::start("");
    let line = "kill -STOP $LSB_JOBPIDS; echo $$ >control; until [ -e go ]; do sleep 0.05; done";
    launch(&host, TIDY, Hooks { suspend: command(line), ..Hooks::default() });
    recall(&host, 1, SuspensionCause::Preemption);
    host.await_pid("control");
    let heard = host.loads().len();
    wait_until("another load", || host.loads().len() > heard);
    assert_eq!(host.loads()[heard].usages[0].stopped_for_recall, 0);
    fs::write(host.path("go"), "").unwrap();
    await_report(&host, 1);
    assert_eq!(host.read("licence"), "");
}

fn a_sample_ages_until_it_is_sent() {
    let (host, began) = (Host::start(""), Instant::now());
    host.launch(host.job(1, "exec sleep 600"));
    let age = |load: &Load| Some(load.usages.first()?.sample.as_ref()?.age_milliseconds);
    let load = host.await_load("a sample with an age", |load| age(load) > Some(0));
    assert!(u128::from(age(&load).unwrap()) <= began.elapsed().as_millis());
}
