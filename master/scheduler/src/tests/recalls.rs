//! Who has to give licence tokens back, and what becomes of them.

use std::time::Duration;

use muster_model::testing::list;

use super::cluster::{Cluster, NOTHING, minutes};
use super::served::{Row, Served};
use crate::Scheduler;

const ACCOUNTS: &[Row] = &[("owner", 1, 1), ("default", 1, 0)];
const BORROWER: &str = "-R rusage[sim=1]";
const OWNER: &str = "-Lp owner -R rusage[sim=1]";

/// The jobs 1 and 2 have both licences, and 2 has been told to give its up for the owner's job 3.
fn recalling(slots: u32) -> Served {
    let mut served = Served::new(slots, 2, ACCOUNTS);
    served.run_and_check_out(&[BORROWER; 2]);
    served.submit(OWNER);
    assert_eq!(served.schedule(), ["suspend 2"]);
    served
}

fn give_back(served: &mut Served, job: u64) {
    served.check_in(job);
    served.stop(job);
    served.poll();
}

#[test]
fn the_owner_starts_once_a_poll_after_the_stop_shows_the_token_free() {
    for slots in [2, 8] {
        let mut served = recalling(slots);
        served.submit("-q urgent -R rusage[sim=1]");
        served.check_in(2);
        served.poll();
        served.stop(2);
        assert_eq!(served.schedule(), NOTHING, "it could have checked out again before it stopped");
        assert_eq!(served.reasons(3), ["Waiting for preempted jobs to give their licences back"]);
        served.poll();
        assert_eq!(served.schedule(), ["release 2", "3 a:1"]);
        served.finish(3);
        assert_eq!(served.schedule(), ["resume 2"], "ahead of a new job of a higher queue");
    }
}

#[test]
fn an_owner_takes_no_more_than_it_owns_and_no_borrower_takes_any() {
    let mut served = recalling(8);
    served.submit_all(&[OWNER, BORROWER]);
    give_back(&mut served, 2);
    assert_eq!(served.schedule(), ["release 2", "3 a:1"]);
    served.finish(3);
    assert_eq!(served.schedule(), ["4 a:1"], "the victim would only be stopped again");
}

#[test]
fn a_victim_that_keeps_its_licence_resumes_and_is_not_tried_again() {
    let mut served = recalling(8);
    served.stop(2);
    served.poll();
    assert_eq!(served.schedule(), ["release 2"]);
    served.wait(1);
    assert_eq!(served.schedule(), ["spare 2", "suspend 1", "resume 2"]);
    served.wait(1);
    assert_eq!(served.schedule(), ["spare 1", "resume 1"]);
    served.wait(60);
    served.poll();
    assert_eq!(served.schedule(), NOTHING);
}

#[test]
fn a_new_leader_carries_a_recall_on_and_stops_nobody_else() {
    for has_been_released in [false, true] {
        let mut served = recalling(2);
        if has_been_released {
            served.stop(2);
            served.poll();
            served.schedule();
        }
        served.wait(5);
        served.test.changes.clear();
        served.submit("-q urgent -R rusage[sim=1]");
        served.scheduler = Scheduler::new(&served.test.state);
        served.poll();
        assert_eq!(served.schedule(), NOTHING);
        give_back(&mut served, 2);
        assert_eq!(served.started(), [3]);
    }
}

#[test]
fn a_victim_does_not_resume_on_a_checkout_that_may_be_its_preemptors() {
    let mut served = recalling(8);
    give_back(&mut served, 2);
    assert_eq!(served.schedule(), ["release 2", "3 a:1"]);
    served.checkouts.push(3);
    served.shows_pids = false;
    served.test.changes.clear();
    served.scheduler = Scheduler::new(&served.test.state);
    served.poll();
    served.wait(2);
    assert_eq!(served.schedule(), ["spare 2"]);
    served.check_in(3);
    served.finish(3);
    assert_eq!(served.schedule(), ["resume 2"]);
}

#[test]
fn of_two_victims_with_one_checkout_between_them_the_one_that_seems_to_lack_it_resumes_first() {
    let mut served = Served::new(8, 2, &[("owner", 1, 2), ("default", 1, 0)]);
    served.shows_pids = false;
    served.run(&[BORROWER; 2]);
    served.wait(1);
    served.submit_all(&[OWNER; 2]);
    served.schedule();
    served.checkouts.push(2);
    [1, 2].into_iter().for_each(|job| served.stop(job));
    served.poll();
    assert_eq!(served.started(), [3]);
    served.wait(2);
    assert_eq!(served.schedule(), ["spare 1"]);
    served.finish(3);
    assert_eq!(served.schedule(), ["4 a:1"]);
    served.finish(4);
    assert_eq!([served.schedule(), served.schedule()].concat(), ["resume 2", "resume 1"]);
}

#[test]
fn a_fresh_checkout_is_spared_and_so_is_everyone_while_polls_fail() {
    let mut served = Served::new(8, 1, ACCOUNTS);
    served.pool(|pool| pool.recall.grace = minutes(3));
    served.run_and_check_out(&[BORROWER]);
    served.submit(OWNER);
    served.wait(2);
    assert_eq!(served.schedule(), NOTHING);
    served.fail_poll();
    served.wait(1);
    assert_eq!(served.schedule(), NOTHING);
    served.poll();
    assert_eq!(served.schedule(), ["suspend 1"]);
}

#[test]
fn the_end_of_the_grace_needs_no_poll() {
    let mut served = Served::new(8, 1, ACCOUNTS);
    served.pool(|pool| pool.recall.grace = Duration::from_secs(30));
    served.run_and_check_out(&[BORROWER]);
    served.submit(OWNER);
    assert_eq!(served.schedule(), NOTHING);
    served.wait(1);
    assert_eq!(served.schedule(), ["suspend 1"]);
}

#[test]
fn a_site_may_have_victims_requeued_or_keep_their_slots() {
    let mut cluster = Cluster::with_tokens(1, 1, ACCOUNTS);
    cluster.configure(|config| config.licences.eviction.lends_slots = false);
    cluster.run(&[BORROWER]);
    cluster.submit(OWNER);
    assert_eq!(cluster.schedule(), NOTHING);
    cluster.configure(|config| config.licences.eviction.requeues = true);
    assert_eq!(cluster.schedule(), ["requeue 1"]);
    cluster.finish(1);
    assert_eq!(cluster.started(), [2]);
}

#[test]
fn a_victims_slots_are_only_for_jobs_that_want_its_licence() {
    let mut cluster = Cluster::with_tokens(3, 1, ACCOUNTS);
    cluster.run(&["-n 3 -R rusage[sim=1]"]);
    cluster.submit_all(&["-q urgent", OWNER]);
    cluster.schedule();
    cluster.stop(1);
    assert_eq!(cluster.schedule(), ["release 1", "3 a:1"]);
}

#[test]
fn an_owner_stops_nobody_for_slots_alone() {
    let mut cluster = Cluster::with_tokens(2, 2, ACCOUNTS);
    cluster.run(&[BORROWER; 2]);
    cluster.submit("-n 2 -Lp owner -R rusage[sim=1]");
    assert_eq!(cluster.schedule(), NOTHING);
}

#[test]
fn a_higher_queue_takes_borrowed_tokens_but_not_owned_ones() {
    let mut cluster = Cluster::with_tokens(8, 2, ACCOUNTS);
    cluster.queue("urgent", |queue| queue.preemption.victims = list("all"));
    cluster.run(&[BORROWER, OWNER]);
    cluster.submit("-q urgent -J x[1-2] -R rusage[sim=1]");
    assert_eq!(cluster.schedule(), ["suspend 1"]);
    cluster.stop(1);
    assert_eq!(cluster.schedule(), ["release 1", "3[1] a:1"]);
}

#[test]
fn a_job_that_is_preempted_for_its_slot_keeps_its_tokens() {
    let mut cluster = Cluster::with_tokens(2, 1, &[]);
    cluster.queue("urgent", |queue| queue.preemption.victims = list("all"));
    cluster.run(&["-n 2 -R rusage[sim=1]"]);
    cluster.submit("-q urgent");
    assert_eq!(cluster.schedule(), ["suspend 1", "2 a:1"]);
    assert_eq!(cluster.survey().token_pools()[0].total.checked_out.0, 1);
    cluster.submit("-q urgent -R rusage[sim=1]");
    assert_eq!(cluster.schedule(), ["suspend 1"], "they have to be recalled");
}

#[test]
fn a_victim_that_needs_many_tokens_gathers_them() {
    let mut cluster = Cluster::with_tokens(8, 3, ACCOUNTS);
    cluster.run(&["-R rusage[sim=3]"]);
    cluster.submit_all(&[OWNER, BORROWER]);
    cluster.schedule();
    cluster.stop(1);
    assert_eq!(cluster.schedule(), ["release 1", "2 a:1"]);
    cluster.finish(2);
    assert_eq!(cluster.schedule(), ["resume 1"]);
}

#[test]
fn a_victim_is_not_blamed_for_a_poll_that_hangs() {
    let mut served = recalling(8);
    served.check_in(2);
    served.stop(2);
    served.wait(2);
    assert_eq!(served.schedule(), NOTHING);
    served.fail_poll();
    assert_eq!(served.schedule(), ["excuse 2", "resume 2"]);
    served.checkouts.push(2);
    served.poll();
    assert_eq!(served.schedule(), ["suspend 2"]);
}

#[test]
fn a_job_that_has_more_than_it_declared_is_not_suspended_since_it_could_not_resume() {
    let mut served = Served::new(8, 2, ACCOUNTS);
    served.run_and_check_out(&[BORROWER]);
    served.checkouts.push(1);
    served.poll();
    served.submit(OWNER);
    assert_eq!(served.schedule(), NOTHING);
    served.configure(|config| config.licences.eviction.requeues = true);
    assert_eq!(served.schedule(), ["requeue 1"]);
}

#[test]
fn a_job_whose_duration_is_over_is_recalled_and_needs_its_tokens_again_to_resume() {
    let mut served = Served::new(8, 1, ACCOUNTS);
    served.run_and_check_out(&["-R rusage[sim=1:duration=1]"]);
    served.wait(5);
    served.poll();
    served.submit(OWNER);
    assert_eq!(served.schedule(), ["suspend 1"]);
    give_back(&mut served, 1);
    assert_eq!(served.schedule(), ["release 1", "2 a:1"]);
    served.finish(2);
    served.submit(BORROWER);
    assert_eq!(served.schedule(), ["resume 1"]);
    served.poll();
    assert_eq!(served.schedule(), NOTHING, "it has yet to check out again");
}
