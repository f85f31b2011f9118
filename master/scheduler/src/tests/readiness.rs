//! What of a job's own lets its elements start.

use muster_model::dependency::Truth;
use muster_model::testing::{named, outcome, seeded};
use muster_model::{ArrayIndex, Ending, JobId, Requeue, RequeueCause, Share, Slots};
use muster_state::testing::element;
use muster_state::{Command, Control, GroupAct, Placement};
use proptest::prelude::*;

use super::cluster::{AMPLE, Cluster, NOTHING, minutes};
use crate::{Budget, Obstacle};

#[test]
fn a_job_waits_for_its_begin_time_with_nothing_else_happening() {
    let mut cluster = Cluster::with_hosts(&[("a", 1)]);
    cluster.submit("-b 10");
    assert_eq!(cluster.schedule(), NOTHING);
    assert_eq!(cluster.reasons(1), ["The job has a specified start time"]);
    cluster.wait(10);
    assert_eq!(cluster.schedule(), ["1 a:1"]);
}

#[test]
fn an_element_that_rests_holds_up_no_other_and_keeps_off_the_host_that_it_failed_on() {
    let mut cluster = Cluster::with_hosts(&[("a", 1)]);
    let job = cluster.submit("-J x[1-3]");
    assert_eq!(cluster.schedule(), ["1[1] a:1"]);
    let requeue = Requeue { cause: RequeueCause::PreExec, rest: minutes(1), ..Requeue::default() };
    cluster.test.end_and(element(job, 1), outcome(Ending::PreExecFailed(1)), Some(requeue));
    assert_eq!(cluster.schedule(), ["1[2] a:1"]);
    cluster.test.exit(element(job, 2), 0);
    cluster.wait(1);
    assert_eq!(cluster.schedule(), ["1[1] a:1"]);
    let requeue = Requeue { avoids_host: true, ..Requeue::default() };
    cluster.test.end_and(element(job, 1), outcome(Ending::Exited(9)), Some(requeue));
    assert_eq!(cluster.schedule(), NOTHING);
    assert_eq!(cluster.reasons(1), ["The job failed there, and was requeued to run elsewhere: 1"]);
}

#[test]
fn a_clock_that_is_set_back_does_not_lengthen_a_rest() {
    let mut cluster = Cluster::with_hosts(&[("a", 1)]);
    let right = cluster.test.now.wall;
    cluster.test.now.wall = right + minutes(600);
    let job = cluster.submit("-J x");
    assert_eq!(cluster.schedule(), ["1 a:1"]);
    let requeue = Requeue { rest: minutes(1), ..Requeue::default() };
    cluster.test.end_and(element(job, 0), outcome(Ending::Exited(9)), Some(requeue));
    assert_eq!(cluster.schedule(), NOTHING);
    cluster.test.now.wall = right;
    cluster.wait(1);
    assert_eq!(cluster.schedule(), ["1 a:1"]);
}

#[test]
fn the_limit_of_a_job_group_holds_for_all_below_it_within_one_plan() {
    let mut cluster = Cluster::with_hosts(&[("a", 9)]);
    let request = cluster.test.request("ann");
    cluster.test.apply(Command::Group { request, name: named("/g"), act: GroupAct::Add(Some(2)) });
    cluster.submit_all(&["-g /g/a", "-g /g/b -J x[1-2]", "-g /gg"]);
    assert_eq!(cluster.schedule(), ["1 a:1", "2[1] a:1", "3 a:1"]);
    assert_eq!(cluster.reasons(2), ["The specified job group has reached its job limit"]);
    let request = cluster.test.request("ann");
    cluster.test.apply(Command::Group { request, name: named("/g"), act: GroupAct::Limit(None) });
    assert_eq!(cluster.schedule(), ["2[2] a:1"]);
}

#[test]
fn a_stopped_job_keeps_its_slot_and_a_forced_one_takes_one_too_many() {
    let mut cluster = Cluster::with_hosts(&[("a", 1)]);
    cluster.run(&["-W 1"]);
    cluster.submit_all(&["-W 1", "-W 1"]);
    cluster.test.control("ann", Control::Stop, element(JobId(1), 0));
    assert_eq!(cluster.schedule(), NOTHING);

    let (request, shares) = (cluster.test.request("root"), vec![Share::new(named("a"), Slots(1))]);
    let placement = Placement {
        element: element(JobId(3), 0),
        shares,
        holdings: Vec::new(),
        is_backfilled: false,
    };
    cluster.test.apply(Command::Force {
        request,
        amendment: Default::default(),
        placement,
        never_suspends: false,
    });
    cluster.finish(1);
    assert_eq!(cluster.schedule(), NOTHING);
    cluster.finish(3);
    assert_eq!(cluster.schedule(), ["2 a:1"]);
}

#[test]
fn a_requeued_job_waits_for_a_dependency_that_it_is_given_afterwards() {
    let mut cluster = Cluster::with_hosts(&[("a", 2)]);
    cluster.run(&["-W 1", "-W 1"]);
    let (job, dependency) = (element(JobId(2), 0), cluster.spec("-w done(1)").dependency);
    cluster.test.end_and(job, outcome(Ending::Exited(9)), Some(Requeue::default()));
    cluster.test.modify(job.job, |spec| spec.dependency = dependency);
    assert_eq!(cluster.schedule(), NOTHING);
    cluster.finish(1);
    assert_eq!(cluster.schedule(), ["2 a:1"]);
    assert_eq!(cluster.test.state.jobs().attempt(job).unwrap().number.0, 2);
}

/// The first job runs, and `dependents` name it a thousand times.
fn long_conditions(test: &str, dependents: &[&str]) -> Cluster {
    let mut cluster = Cluster::with_hosts(&[("a", 21)]);
    cluster.run(&["-W 1"]);
    for options in dependents {
        cluster.submit(&format!("{options} -w {}", [test; 1000].join("&&")));
    }
    cluster
}

#[test]
fn long_conditions_count_against_the_budget() {
    let mut cluster = long_conditions("done(1)", &["-W 1"; 10]);
    for _ in 0..10 {
        cluster.slice(Budget(1000));
        assert!(cluster.scheduler.has_work());
    }
    let mut cluster = long_conditions("!done(1)", &["-J x[1-20]"]);
    assert!((0..5).all(|_| cluster.slice(Budget(1000)).len() <= 1));
}

#[test]
fn a_condition_that_is_met_for_good_is_not_judged_again_for_each_element() {
    let mut cluster = long_conditions("started(1)", &["-J x[1-30]"]);
    assert_eq!((0..2).map(|_| cluster.slice(Budget(1000)).len()).sum::<usize>(), 20);
    let held = Requeue { holds: true, ..Requeue::default() };
    cluster.test.end_and(element(JobId(1), 0), outcome(Ending::Exited(9)), Some(held));
    assert_eq!(cluster.schedule(), NOTHING);
}

#[test]
fn a_bulk_kill_judges_only_its_partners_and_started_elements_are_not_searched_again() {
    let mut cluster = Cluster::with_hosts(&[("a", 1)]);
    let (up, down) = (cluster.submit("-J up[1-4]"), cluster.submit("-J x[1-4] -w done(1[*])"));
    cluster.schedule();
    cluster.test.control_all("ann", Control::Kill, up, named("3-4"));
    let job = cluster.test.state.jobs().get(down).unwrap().clone();
    assert_eq!(
        cluster.survey().own_obstacles(&job, [2, 3].map(ArrayIndex).into_iter()),
        [Some(Obstacle::DependencyUnmet), Some(Obstacle::DependencyImpossible)]
    );
    cluster.test.control("ann", Control::Stop, element(up, 2));
    cluster.test.exit(element(up, 1), 0);
    assert_eq!(cluster.schedule(), ["2[1] a:1"]);
    let pairing = cluster.scheduler.buckets.dependencies.current(&cluster.test.state, &job);
    assert!(pairing.unwrap().ready.is_empty());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn just_the_elements_start_whose_own_condition_holds(
        condition in r"!?(done|exit|started)\(1\[\*\]\)((&&|\|\|)(!?numrun\(1,2\)|done\(2\)|!started\(1\[1\]\)))?",
        steps in prop::collection::vec((0..7_u8, 1..5_u32), 0..25),
    ) {
        let mut cluster = Cluster::with_hosts(&[("a", 99)]);
        let (up, other) = (cluster.submit("-J up[1-4]"), cluster.submit("-n 1"));
        cluster.test.control_all("ann", Control::Stop, up, named("1-4"));
        let down = cluster.submit(&format!("-J down[10-40:10] -w {condition}"));
        for (kind, index) in steps {
            let is_running = |job, index| cluster.test.state.jobs().attempt(element(job, index)).is_some();
            match kind {
                0 | 1 => cluster.test.control("ann", Control::Resume, element(up, index)),
                2 | 3 if is_running(up, index) => cluster.test.exit(element(up, index), u32::from(kind - 2)),
                4 if is_running(other, 0) => cluster.finish(other.0),
                5 => cluster.test.control("ann", Control::Requeue { holds: true }, element(up, index)),
                6 if index == 1 => cluster.test.control_all("ann", Control::Kill, up, named("3-4")),
                _ => {}
            }
            let truth = |cluster: &Cluster, index: ArrayIndex| {
                let jobs = cluster.test.state.jobs();
                let condition = &jobs.get(down).unwrap().spec.dependency.as_ref().unwrap().condition;
                condition.evaluate_at(Some(u64::from(index.0 / 10 - 1)), &|id| jobs.get(id))
            };
            let pending = |cluster: &Cluster| cluster.test.state.jobs().get(down).unwrap().waiting.pending.clone();
            cluster.observe();
            while cluster.scheduler.has_work() {
                let barred: Vec<_> = pending(&cluster).iter().filter(|it| !truth(&cluster, *it).holds()).collect();
                cluster.slice(AMPLE);
                prop_assert!(barred.iter().all(|index| pending(&cluster).contains(*index)));
                cluster.observe();
            }
            prop_assert!(pending(&cluster).iter().all(|index| !truth(&cluster, index).holds()));
            let (state, now) = (&cluster.test.state, cluster.test.now.wall);
            let orphans = cluster.scheduler.orphans(state, state.jobs().get(down).unwrap(), now, 9);
            prop_assert_eq!(orphans, pending(&cluster).iter().filter(|it| truth(&cluster, *it) == Truth::Never).collect());
        }
    }
}
