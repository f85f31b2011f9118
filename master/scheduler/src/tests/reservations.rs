//! Advance reservations.

use muster_model::testing::{list, named};
use muster_model::{Reservation, Resource, Schedule, Slots, Timestamp};
use muster_state::Act;

use super::cluster::{Cluster, NOTHING, licence, minutes};

/// `slots` on the host `a`, between these minutes.
pub(super) fn reservation(slots: u32, start: u64, end: u64) -> Reservation {
    Reservation {
        tokens: Default::default(),
        name: named("r"),
        description: String::new(),
        creator: named("root"),
        users: Some(list("all")),
        hosts: [(named("a"), Slots(slots))].into(),
        schedule: Schedule::Once(Timestamp(0) + minutes(start)..Timestamp(0) + minutes(end)),
        is_open: false,
        suspends: true,
    }
}

fn reserved(reservation: Reservation) -> Cluster {
    let mut cluster = Cluster::with_hosts(&[("a", 4)]);
    cluster.test.administer(Act::Reserve(reservation.into()));
    cluster
}

#[test]
fn its_slots_are_for_its_own_jobs_while_it_lasts_and_they_end_with_it() {
    let mut cluster = reserved(reservation(3, 60, 120));
    cluster.submit("-U r -J x[1-4]");
    assert_eq!(cluster.schedule(), NOTHING);
    assert_eq!(cluster.reasons(1), ["The advance reservation is not active"]);
    cluster.wait(60);
    cluster.submit_all(&["-q urgent -n 2", "-q urgent"]);
    assert_eq!(cluster.started(), [3, 1, 1, 1]);
    cluster.finish(3);
    assert_eq!(cluster.schedule(), NOTHING);
    assert_eq!(cluster.reasons(1), ["The advance reservation's job slots are in use: 1"]);
    cluster.wait(60);
    assert_eq!(cluster.schedule(), ["end 1[1] Deadline", "end 1[2] Deadline", "end 1[3] Deadline"]);
    assert_eq!(cluster.reasons(1), ["The advance reservation has ended or was deleted"]);
}

#[test]
fn a_job_whose_limit_reaches_into_it_is_kept_off_its_slots() {
    let mut cluster = reserved(reservation(4, 60, 120));
    cluster.submit_all(&["-W 61", "-W 60"]);
    assert_eq!(cluster.started(), [2]);
    assert_eq!(cluster.reasons(1), ["Job slots are held by an advance reservation: 1"]);
    cluster.test.administer(Act::Cancel(named("r")));
    assert_eq!(cluster.started(), [1]);
}

#[test]
fn jobs_with_no_limit_are_suspended_as_their_slots_are_needed() {
    for (suspends, expected) in [(true, &["suspend 2", "3 a:2"][..]), (false, &[])] {
        let mut cluster = reserved(Reservation { suspends, ..reservation(4, 60, 120) });
        cluster.run(&["-q urgent -n 2", "-q urgent -n 2"]);
        cluster.wait(60);
        assert_eq!(cluster.schedule(), NOTHING);
        cluster.submit("-U r -n 2");
        assert_eq!(cluster.schedule(), expected);
    }
}

#[test]
fn it_is_owed_its_slots_and_nothing_else_and_only_to_its_present_users() {
    let mut cluster = reserved(reservation(1, 0, 60));
    cluster.configure(|config| {
        config.resources.insert(named("sim"), licence(1.0));
        config.parameters.preemption.resources.insert(Resource::Site(named("sim")));
    });
    cluster.run(&["-R rusage[sim=1]"]);
    cluster.submit_all(&["-U r -x", "-U r -R rusage[sim=1]", "-U r -u bob"]);
    let narrowed = Reservation { users: Some(list("ann")), ..reservation(1, 0, 60) };
    cluster.test.administer(Act::Amend(narrowed.into()));
    assert_eq!(cluster.schedule(), NOTHING);
    assert_eq!(cluster.reasons(4), ["User can no longer use the advance reservation"]);
}

#[test]
fn the_jobs_of_an_open_one_carry_on_as_ordinary_jobs() {
    let mut cluster = reserved(Reservation { is_open: true, ..reservation(1, 0, 60) });
    cluster.submit("-U r -J x[1-2]");
    assert_eq!(cluster.schedule(), ["1[1] a:1"]);
    cluster.wait(60);
    assert_eq!(cluster.schedule(), ["1[2] a:1"]);
}

#[test]
fn a_recurring_system_reservation_clears_its_hosts_each_time() {
    let schedule = Schedule::Recurring(named("1:00-2:00"));
    let mut cluster = reserved(Reservation { users: None, schedule, ..reservation(4, 0, 0) });
    cluster.run(&[""]);
    cluster.submit("-W 1500");
    for _ in 0..10 {
        cluster.wait(60);
        assert_eq!(cluster.schedule(), ["suspend 1"]);
        cluster.wait(60);
        assert_eq!(cluster.schedule(), ["resume 1"]);
        cluster.wait(22 * 60);
    }
}

#[test]
fn an_earmark_is_planned_round_it_and_does_not_keep_its_jobs_out() {
    let mut cluster = reserved(reservation(2, 60, 120));
    cluster.queue("urgent", |queue| queue.earmarking = super::earmarks::earmarking(true));
    cluster.run(&["-W 30"]);
    cluster.submit_all(&["-q urgent -n 4 -W 31", "-U r"]);
    cluster.schedule();
    assert_eq!(cluster.earmarks(), ["2 has a:3 until 120"]);
    cluster.wait(60);
    assert_eq!(cluster.started(), [3]);
}
