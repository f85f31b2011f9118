//! Any entries in any order.

use std::collections::BTreeSet;
use std::time::Duration;

use muster_model::testing::{named, outcome, seeded, spec};
use muster_model::{
    BlobId, Elapsed, Ending, Eviction, Extras, JobId, Post, PostNumber, Requeue, Slots,
};
use proptest::prelude::*;

use super::{after, close, journal, on, preempt};
use crate::journal::Event;
use crate::store::keys;
use crate::testing::{KEY, TestState, element};
use crate::{Act, Command, Control, Decision, GroupAct, Submit};

const HOSTS: [&str; 2] = ["a", "b"];

fn act(test: &mut TestState, (kind, job, index, host): (u8, u64, u32, usize)) {
    let (job, other, host) = (JobId(job), HOSTS[1 - host], HOSTS[host]);
    let element = element(job, index);
    let mut submit = |spec| {
        let submit = Submit { hold: index == 2, ..test.submission(spec) };
        test.apply(Command::Submit(submit));
    };
    match kind {
        0 => submit(spec("single")),
        1 => submit(spec("array[1-2]")),
        2 => submit(after(job)),
        3..=5 => drop(test.start(vec![on(element, &[(host, 1)])])),
        6 => drop(test.start(vec![on(element, &[(host, 1), (other, 1)])])),
        7..=9 if test.state.jobs().attempt(element).is_some() => test.exit(element, index),
        10 => test.control("ann", Control::Kill, element),
        11 => test.control("ann", Control::Resume, element),
        12 => test.control(
            "ann",
            Control::Signal { name: named("HUP"), ends_waiting: false },
            element,
        ),
        13 => test.register(host, &index.to_string(), 2),
        14 if index == 0 => {
            let request = test.request("root");
            test.apply(Command::Revoke { request, host: named(host) });
        }
        14 => drop(test.apply(Command::Join { host: named(host), key: KEY })),
        15 => drop(test.follow(preempt(
            element,
            [Eviction::Suspend, Eviction::Requeue, Eviction::Kill][index as usize],
        ))),
        16 => drop(test.follow(vec![Decision::Resume(element)])),
        17 if index > 0 => drop(test.administer(close(host, &index.to_string()))),
        17 => drop(test.administer(Act::Open { hosts: vec![named(host)], lock: None })),
        18 if index == 0 => test.control_all("ann", Control::Kill, job, named("1-2")),
        19 => test.control("ann", Control::Stop, element),
        20 => test.control("ann", Control::Requeue { holds: host == "a" }, element),
        21 => test.control(
            "ann",
            [Control::Remove, Control::KillAsDone][index as usize % 2].clone(),
            element,
        ),
        22 if test.state.jobs().get(job).is_some() => drop(test.modify(job, |spec| {
            let job_group = Some(named(["/a", "/a/b", "/c/d"][index as usize]));
            spec.extras = Extras { job_group, ..Extras::NONE }.boxed();
            (spec.queue, spec.program.script) = (named(host), BlobId([index as u8; 32]));
            (spec.is_rerunnable, spec.has_pre_exec, spec.dependency) = (true, true, None);
        })),
        23 => {
            let act =
                [GroupAct::Add(None), GroupAct::Limit(Some(1)), GroupAct::Delete][index as usize];
            let (request, name) = (test.request("ann"), named(&format!("/a/{host}")));
            test.apply(Command::Group { request, name, act });
        }
        24 => {
            let (request, post) = (
                test.request("ann"),
                Post { user: named("ann"), at: test.now.wall, text: host.into() },
            );
            test.apply(Command::Post { request, element, number: PostNumber(0), post });
        }
        25 if test.state.jobs().attempt(element).is_some() => {
            let requeue = Requeue { avoids_host: true, is_to_bottom: true, ..Requeue::default() };
            test.end_and(element, outcome(Ending::Exited(9)), Some(requeue));
        }
        _ => {
            let answers_before = Elapsed(test.state.elapsed().0 / 2);
            test.apply(Command::Tidy {
                jobs: vec![job],
                answers_before,
                journal_before: Elapsed(0),
            });
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, ..seeded() })]

    #[test]
    fn the_records_give_back_the_state_and_nothing_is_overbooked_or_accounted_twice(
        actions in prop::collection::vec((0..27_u8, 1..5_u64, 0..3_u32, 0..2_usize), 0..120),
    ) {
        let mut test = TestState::with_hosts(&[("a", 2), ("b", 2)]);
        for action in actions {
            test.wait(Duration::from_secs(1));
            act(&mut test, action);
            for host in HOSTS {
                let holding = test.state.hosts().holding(&named(host));
                prop_assert!(holding.running_slots + holding.stopped_slots <= Slots(2));
            }
        }
        // A reload builds every index afresh, so this also checks their upkeep.
        prop_assert_eq!(&test.reloaded(), &test.state);
        let (mut seen, mut open) = (BTreeSet::new(), BTreeSet::new());
        for record in journal(&test) {
            match record.event {
                Event::Started { element, attempt, .. } => {
                    prop_assert!(seen.insert((element, attempt.number)) && open.insert((element, attempt.number)));
                }
                Event::Ended { element, attempt: Some(it), .. } => prop_assert!(open.remove(&(element, it.number))),
                _ => {}
            }
        }
        prop_assert!(open.iter().all(|(element, _)| test.state.jobs().attempt(*element).is_some()));
        let blobs: BTreeSet<_> = test.state.jobs().from(JobId(0)).flat_map(|job| job.spec.blobs()).collect();
        for blob in [0, 1, 2].map(|byte| BlobId([byte; 32])) {
            prop_assert_eq!(test.records.contains_key(&keys::blob(blob)), blobs.contains(&blob));
        }
    }
}
