//! Licence tokens: who gets them, while nobody has to give any back.

use muster_model::testing::{list, named};
use muster_model::{JobId, Reservation, TokenUse, Tokens};
use muster_state::Act;
use muster_state::testing::element;

use super::cluster::{Cluster, NOTHING};
use super::reservations::reservation;
use super::served::{OUTSIDER, Served};
use crate::Scheduler;

const ONE: &str = "-R rusage[sim=1]";
const SHORT: &str = "Job requirements for reserving resource (sim) not satisfied";

/// How many elements of each of these jobs run.
fn running<const JOBS: usize>(cluster: &Cluster, jobs: [u64; JOBS]) -> [usize; JOBS] {
    jobs.map(|job| cluster.attempts().iter().filter(|it| it.job.0 == job).count())
}

#[track_caller]
fn check_reason(cluster: &mut Cluster, job: u64, expected: &str) {
    assert_eq!(cluster.reasons(job), [SHORT, &format!("Licence (sim): {expected}")]);
}

#[test]
fn a_checkout_takes_the_place_of_its_promise_and_outside_use_shrinks_the_pool() {
    let mut served = Served::new(8, 3, &[]);
    served.checkouts = vec![OUTSIDER];
    served.poll();
    served.run(&[ONE]);
    served.checkouts.push(1);
    served.poll();
    served.submit_all(&[ONE, ONE]);
    assert_eq!(served.started(), [2]);
    check_reason(&mut served, 3, "too many tokens are in use");
    let used = TokenUse {
        checked_out: Tokens(1),
        promised: Tokens(1),
        wanted: Tokens(1),
        ..TokenUse::default()
    };
    assert_eq!(served.survey().token_pools()[0].total, used);
    served.finish(1);
    assert_eq!(served.started(), [3], "no poll is needed");
}

#[test]
fn use_beyond_what_was_declared_is_counted() {
    let mut served = Served::new(8, 3, &[]);
    served.run(&[ONE, ""]);
    served.checkouts = vec![1, 1, 2];
    served.poll();
    served.submit(ONE);
    assert_eq!(served.schedule(), NOTHING);
    assert_eq!(served.survey().token_pools()[0].total.undeclared, Tokens(2));
}

#[test]
fn a_new_leader_grants_nothing_before_its_first_good_poll() {
    let mut served = Served::new(8, 3, &[]);
    served.scheduler = Scheduler::new(&served.test.state);
    served.submit(ONE);
    served.fail_poll();
    assert_eq!(served.schedule(), NOTHING);
    check_reason(&mut served, 1, "no licence server has answered yet");
    served.poll();
    served.fail_poll();
    assert_eq!(served.started(), [1]);
}

#[test]
fn a_duration_ends_with_the_first_poll_after_it_and_a_checkout_outlasts_it() {
    let mut served = Served::new(8, 2, &[]);
    served.run(&["-R rusage[sim=1:duration=2]"; 2]);
    served.submit_all(&[ONE, ONE]);
    served.wait(3);
    served.checkouts = vec![1];
    assert_eq!(served.schedule(), NOTHING);
    served.poll();
    assert_eq!(served.started(), [3]);
}

#[test]
fn tokens_and_slots_come_together_and_alternatives_go_in_order() {
    let mut cluster = Cluster::with_tokens(2, 1, &[]);
    cluster.add_pool("old", 2, &[]);
    cluster.submit_all(&["-n 3 -R rusage[sim=1]", "-J x[1-3] -R rusage[sim=1||old=1]"]);
    assert_eq!(cluster.started(), [2, 2]);
    let held = |index| {
        cluster.test.state.jobs().attempt(element(JobId(2), index)).unwrap().holdings[0]
            .feature
            .to_string()
    };
    assert_eq!([1, 2].map(held), ["sim", "old"]);
}

#[test]
fn a_second_pool_of_a_feature_serves_when_the_first_is_empty_and_select_sees_both() {
    let mut cluster = Cluster::with_tokens(8, 1, &[]);
    cluster.add_pool("sim", 1, &[]);
    cluster.submit_all(&[ONE, "-R select[sim>0]", ONE, "-R select[sim>0]", ONE]);
    assert_eq!(cluster.started(), [1, 2, 3]);
}

#[test]
fn a_job_that_needs_many_gathers_them_and_only_backfill_passes_it() {
    let mut cluster = Cluster::with_tokens(8, 3, &[]);
    cluster.queue("normal", |queue| queue.backfills = true);
    cluster.run(&["-W 60 -R rusage[sim=1]"; 2]);
    cluster.submit_all(&[
        "-R rusage[sim=3]",
        "-W 61 -R rusage[sim=1]",
        "-W 30 -R rusage[sim=1]",
        "-n 5",
    ]);
    assert_eq!(cluster.schedule(), ["5 a:1 backfilled", "6 a:5"]);
    cluster.finish(1);
    cluster.finish(5);
    assert_eq!(cluster.schedule(), NOTHING);
    check_reason(&mut cluster, 4, "the free tokens are kept for another job");
    cluster.finish(2);
    assert_eq!(cluster.started(), [3]);
}

#[test]
fn a_job_that_needs_more_than_there_are_gathers_nothing() {
    let mut cluster = Cluster::with_tokens(8, 3, &[]);
    cluster.submit("-R rusage[sim=4]");
    assert_eq!(cluster.schedule(), NOTHING);
    check_reason(&mut cluster, 1, "there are fewer tokens than the job asks for");
    cluster.run(&[ONE; 3]);
}

#[test]
fn shares_hold_across_queues_and_idle_tokens_are_lent() {
    let mut cluster = Cluster::with_tokens(20, 8, &[("a", 1, 0), ("b", 3, 0), ("idle", 4, 0)]);
    cluster.submit("-q urgent -Lp a -J x[1-50] -R rusage[sim=1]");
    cluster.schedule();
    cluster.submit("-Lp b -J x[1-50] -R rusage[sim=1]");
    assert_eq!(cluster.schedule(), NOTHING, "shares never preempt");
    (1..=8).for_each(|index| cluster.test.exit(element(JobId(1), index), 0));
    cluster.schedule();
    assert_eq!(running(&cluster, [1, 2]), [2, 6]);
}

#[test]
fn a_project_that_cannot_run_keeps_no_token_idle() {
    let mut cluster = Cluster::with_tokens(4, 4, &[("a", 1, 0), ("b", 9, 2)]);
    cluster.submit_all(&["-Lp a -J x[1-9] -R rusage[sim=1]", "-Lp b -n 5 -R rusage[sim=1]"]);
    assert_eq!(cluster.started(), [1; 4]);
}

#[test]
fn the_one_free_slot_goes_to_a_job_with_a_token_if_one_has_the_turn() {
    let mut cluster = Cluster::with_tokens(2, 2, &[("a", 1, 0), ("b", 1, 0)]);
    cluster.run(&["-Lp a -R rusage[sim=1]"]);
    cluster.submit_all(&["-Lp a -R rusage[sim=1]", "", "-Lp b -R rusage[sim=1]"]);
    assert_eq!(cluster.started(), [4]);
}

#[test]
fn large_jobs_of_one_project_and_small_ones_of_another_both_get_their_share() {
    let mut cluster = Cluster::with_tokens(20, 8, &[("a", 1, 0), ("b", 1, 0)]);
    cluster.submit_all(&["-q urgent -Lp a -J x[1-99] -R rusage[sim=1]"]);
    cluster.schedule();
    cluster.submit("-Lp b -J x[1-99] -R rusage[sim=4]");
    for round in 0..40 {
        cluster.test.exit(cluster.attempts()[0], 0);
        cluster.schedule();
        assert!(round < 4 || running(&cluster, [1, 2]) == [4, 1], "round {round}");
    }
}

#[test]
fn limits_non_shared_tokens_and_unlisted_projects_leave_tokens_idle() {
    let mut cluster = Cluster::with_tokens(20, 6, &[("a", 1, 0), ("b", 1, 2), ("c", 1, 0)]);
    cluster.pool(|pool| {
        (pool.accounts[0].limit, pool.accounts[1].non_shared) = (Some(Tokens(1)), Tokens(2))
    });
    cluster.submit_all(&["-Lp a -J x[1-9] -R rusage[sim=1]", "-Lp z -R rusage[sim=1]"]);
    cluster.schedule();
    check_reason(&mut cluster, 1, "<a> has reached its limit");
    check_reason(&mut cluster, 2, "the job's licence project or user has no share");
    cluster.submit("-Lp c -J x[1-9] -R rusage[sim=1]");
    cluster.schedule();
    check_reason(&mut cluster, 3, "the free tokens are not shared by their owners");
    cluster.submit("-Lp b -J x[1-2] -R rusage[sim=1]");
    cluster.schedule();
    assert_eq!(running(&cluster, [1, 2, 3, 4]), [1, 0, 3, 2]);
}

#[test]
fn a_booking_keeps_long_jobs_off_its_tokens_and_takes_them_from_those_with_no_limit() {
    let mut cluster = Cluster::with_tokens(8, 2, &[]);
    let tokens = [(named("sim"), Tokens(2))].into();
    let booking = Reservation {
        tokens,
        hosts: [].into(),
        users: Some(list("all")),
        ..reservation(0, 60, 120)
    };
    cluster.test.administer(Act::Reserve(booking.into()));
    cluster.submit_all(&["-W 61 -R rusage[sim=1]", ONE, "-U r -J x[1-3] -R rusage[sim=1]"]);
    assert_eq!(cluster.started(), [2]);
    check_reason(&mut cluster, 1, "the free tokens are held by an advance reservation");
    cluster.wait(60);
    assert_eq!(cluster.schedule(), ["3[1] a:1", "suspend 2"]);
    cluster.stop(2);
    assert_eq!(cluster.schedule(), ["release 2", "3[2] a:1"]);
}
