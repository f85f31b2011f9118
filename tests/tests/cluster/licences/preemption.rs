//! Tokens are taken back from jobs that really hold licences.

use muster_tests::{JobId, has_ended};

use super::{Farm, await_reason, await_totals, roomy, section};

/// `cpu` owns one token, which any other project may borrow.
const OWNED: &str = "DISTRIBUTION = Lan(cpu 1/1 gpu 1)";
const OWNER: &str = "-Lp cpu";
const BORROWER: &str = "-Lp gpu";
const INTERRUPTED: [&str; 4] = ["checked out", "checked in", "checked out", "checked in"];

/// Waits for both the job's state and the kernel's word that its process stands still.
#[track_caller]
fn await_stopped(farm: &Farm, job: JobId) {
    farm.shell.await_fields(job, "stat", "SSUSP");
    farm.shell.await_output(&format!("cut -d' ' -f3 /proc/$(cat pid.{job})/stat"), "T\n");
}

/// Sees `taker` through, and then its `victim`, whose tool must have `said` these lines.
#[track_caller]
fn finish_both(farm: &Farm, taker: JobId, victim: JobId, said: [&str; 4]) {
    farm.finish(taker);
    farm.await_said(victim, &said[..3]);
    farm.finish(victim);
    farm.await_said(victim, &said);
    assert_eq!(farm.server.tally("denied"), 0);
}

#[test]
fn an_owner_stops_a_borrower_which_resumes_ahead_of_new_jobs_and_ends_well() {
    for server in ["sim=1", "sim=1 --no-pids"] {
        let farm = Farm::start(roomy(), server, OWNED);
        let borrower = farm.start_holder(BORROWER, "");
        let newcomer = farm.submit(BORROWER, "");
        let owner = farm.start_holder(OWNER, "");
        await_stopped(&farm, borrower);
        await_totals(&farm.shell, [1, 0, 0, 0]);
        await_reason(&farm.shell, newcomer);
        finish_both(&farm, owner, borrower, INTERRUPTED);
        farm.finish(newcomer);
    }
}

#[test]
fn a_preemption_is_seen_through_by_the_leaders_that_follow() {
    let feature = format!("{OWNED}; MUSTER_RELEASE_TIMEOUT = 600");
    let farm = Farm::start(roomy().masters(3), "sim=1", &feature);
    let borrower = farm.start_holder(BORROWER, "--linger go");
    let owner = farm.submit(OWNER, "");
    farm.shell.await_fields(borrower, "stat", "SSUSP");

    // The victim is suspended, and has yet to give its licence back.
    let first = farm.cluster.leader().kill();
    farm.server.await_poll("answered");
    assert_eq!([borrower, owner].map(|job| farm.shell.fields(job, "stat")), ["SSUSP", "PEND"]);
    farm.shell.write("go", "");
    await_stopped(&farm, borrower);
    farm.await_said(owner, &["checked out"]);

    // The owner has the licence, and the victim waits for it.
    first.restart(&farm.cluster);
    farm.cluster.leader().kill();
    farm.server.await_poll("answered");
    await_totals(&farm.shell, [1, 0, 0, 0]);
    assert_eq!([borrower, owner].map(|job| farm.shell.fields(job, "stat")), ["SSUSP", "RUN"]);
    finish_both(&farm, owner, borrower, INTERRUPTED);
}

#[test]
fn lmremove_takes_a_licence_from_a_victim_that_keeps_it() {
    let farm = Farm::start(roomy(), "sim=1", &format!("{OWNED}; LM_REMOVE_SUSP_JOBS = 600"));
    let borrower = farm.start_holder(BORROWER, "--keep");
    let owner = farm.start_holder(OWNER, "");
    await_stopped(&farm, borrower);
    let said = ["checked out", "lost the licence", "checked out", "checked in"];
    finish_both(&farm, owner, borrower, said);
    assert_eq!(farm.server.tally("removed"), 1);
}

#[test]
fn a_victim_that_withholds_its_licence_resumes_and_another_is_tried() {
    let farm = Farm::start(roomy(), "sim=2", &format!("{OWNED}; MUSTER_RELEASE_TIMEOUT = 3"));
    let obliging = farm.start_holder(BORROWER, "");
    // It has run least, so it is asked first.
    let stubborn = farm.start_holder(BORROWER, "--keep");
    let owner = farm.submit(OWNER, "");
    farm.await_said(owner, &["checked out"]);
    await_stopped(&farm, obliging);
    farm.shell.await_fields(stubborn, "stat", "RUN");
    let history = farm.shell.ok(format!("bhist -l {stubborn}"));
    assert!(history.contains("Suspended"), "{history}");
    finish_both(&farm, owner, obliging, INTERRUPTED);
    farm.finish(stubborn);
    farm.await_said(stubborn, &["checked out", "checked in"]);
    assert_eq!(farm.server.tally("removed"), 0);
}

#[test]
fn a_victim_is_requeued_where_the_site_says_so() {
    let setup = roomy().file("lsf.conf", "LSF_LIC_SCHED_PREEMPT_REQUEUE=Y");
    let farm = Farm::start(setup, "sim=1", OWNED);
    let borrower = farm.start_holder(BORROWER, "--keep");
    let first_process = farm.shell.await_pid(&format!("pid.{borrower}"));
    let owner = farm.start_holder(OWNER, "");
    assert!(has_ended(first_process));
    assert_eq!(farm.shell.fields(borrower, "stat"), "PEND");
    farm.finish(owner);
    farm.await_said(borrower, &["checked out", "checked out"]);
    farm.shell.write(format!("end.{borrower}"), "");
    assert_eq!(farm.shell.ending(borrower), "DONE - -");
    assert_eq!(farm.server.tally("denied"), 0);
}

#[test]
fn a_preemptive_queue_takes_a_token_from_a_lower_one() {
    let queues = section("Queue", "QUEUE_NAME = normal; PRIORITY = 30")
        + &section("Queue", "QUEUE_NAME = urgent; PRIORITY = 50; PREEMPTION = PREEMPTIVE");
    let farm = Farm::start(roomy().file("lsb.queues", &queues), "sim=1", "");
    let low = farm.start_holder("-q normal", "");
    let high = farm.start_holder("-q urgent", "");
    await_stopped(&farm, low);
    finish_both(&farm, high, low, INTERRUPTED);
}
