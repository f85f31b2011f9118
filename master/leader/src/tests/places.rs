//! `btop` and `bbot`.

use muster_messages::MoveRequest;
use muster_messages::request::Body;
use muster_model::testing::{seeded, shares};
use muster_model::{Factors, Fairshare, JobId};
use proptest::prelude::*;

use super::Cluster;
use super::messages::{hello, kill, submit};

fn moving(job: u64, from_bottom: bool, position: u64) -> Body {
    Body::Reorder(MoveRequest { job, from_bottom, position })
}

/// The odd jobs are `ann`'s, and the even ones `bob`'s.
fn with_pending(jobs: usize) -> Cluster {
    let mut cluster = Cluster::new();
    for caller in ["ann@a", "bob@a"].iter().cycle().take(jobs) {
        cluster.ask(caller, submit("x"));
    }
    cluster
}

fn order(cluster: &Cluster) -> Vec<u64> {
    let mut jobs: Vec<_> = cluster.master.state().jobs().from(JobId(0)).collect();
    jobs.sort_by_key(|job| (!job.standing().is_lifted, job.standing().place));
    jobs.iter().map(|job| job.id.0).collect()
}

fn is_lifted(cluster: &Cluster, job: u64) -> bool {
    cluster.master.state().jobs().get(JobId(job)).unwrap().standing().is_lifted
}

#[test]
fn a_user_moves_only_within_their_own_places() {
    let mut cluster = with_pending(6);
    assert_eq!(cluster.ask("bob@a", moving(6, false, 1)), ["position 1"]);
    assert_eq!(cluster.ask("ann@a", moving(1, true, 2)), ["position 2"]);
    assert_eq!(order(&cluster), [3, 6, 1, 2, 5, 4]);
    assert_eq!(cluster.ask("ann@a", moving(3, false, 99)), ["position 3"]);
    assert_eq!(cluster.ask("ann@a", moving(2, false, 1)), ["Job <2>: User permission denied"]);

    let (stream, _) = cluster.attend("a", hello("first", 0, &[], &[]));
    cluster.hear(stream);
    assert_eq!(cluster.jobs(), ["1 Run", "2 Run", "3 Pend", "4 Pend", "5 Run", "6 Run"]);
    assert_eq!(cluster.ask("ann@a", moving(1, false, 1)), ["Job <1>: Job has already started"]);
    cluster.ask("ann@a", kill(&[(3, "")]));
    assert_eq!(cluster.ask("ann@a", moving(3, false, 1)), ["Job <3>: Job has already finished"]);
}

#[test]
fn an_administrator_lifts_a_job_until_an_administrator_lowers_it() {
    let mut cluster = with_pending(4);
    cluster.ask("quinn@head", moving(3, false, 1));
    cluster.ask("ann@a", moving(3, true, 1));
    assert_eq!((order(&cluster), is_lifted(&cluster, 3)), (vec![3, 1, 2, 4], true));
    cluster.ask("boss@head", moving(3, true, 1));
    cluster.ask("ann@a", submit("later"));
    assert_eq!((order(&cluster), is_lifted(&cluster, 3)), (vec![1, 2, 4, 3, 5], false));
}

#[test]
fn under_fairshare_every_btop_of_an_administrator_lifts() {
    let mut cluster = with_pending(4);
    let (shares, factors) = (shares("default:1"), Factors::default());
    let fairshare = Fairshare { shares, factors, queues: Vec::new(), is_by_queue: false };
    cluster.reconfigure(|config| config.queues[0].fairshare = Some(fairshare));
    assert_eq!(cluster.ask("boss@head", moving(4, false, 3)), ["position 1"]);
    assert_eq!(cluster.ask("boss@head", moving(3, false, 3)), ["position 2"]);
    assert_eq!((order(&cluster), is_lifted(&cluster, 3)), (vec![4, 3, 1, 2], true));
}

#[test]
fn two_moves_are_never_decided_on_one_state() {
    let mut cluster = with_pending(5);
    let calls = [3, 5].map(|job| cluster.begin("ann@a", moving(job, false, 1)));
    assert_eq!(calls.map(|call| cluster.hear(call)), [["position 1"], ["retry"]]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_administrators_move_gives_the_position_that_it_reports_and_keeps_all_else(
        moves in prop::collection::vec((1..=6_u64, any::<bool>(), 1..8_u64), 1..20),
    ) {
        let mut cluster = with_pending(6);
        for (job, from_bottom, position) in moves {
            let mut expected = order(&cluster);
            let answer = cluster.ask("boss@head", moving(job, from_bottom, position)).concat();
            let reported: usize = answer.strip_prefix("position ").unwrap().parse().unwrap();
            // Only lifted jobs can keep one from the position that was asked for.
            prop_assert!(reported as u64 == position.min(6) || from_bottom);
            expected.retain(|other| *other != job);
            expected.insert(if from_bottom { 6 - reported } else { reported - 1 }, job);
            prop_assert_eq!(order(&cluster), expected);
        }
    }
}
