//! Any entries in any order.

use std::collections::BTreeSet;
use std::time::Duration;

use muster_model::testing::{named, seeded, spec};
use muster_model::{Elapsed, Eviction, JobId, Slots};
use proptest::prelude::*;

use super::{after, close, journalled_ends, on, preempt};
use crate::testing::{KEY, TestState, element};
use crate::{Act, Command, Control, Decision, Selected, Submit};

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
        18 if index == 0 => {
            let (request, indices) = (test.request("ann"), "1-2".parse().unwrap());
            let selected = vec![Selected { job, indices }];
            test.apply(Command::Control { request, control: Control::Kill, selected });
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
    #![proptest_config(ProptestConfig { cases: 100, ..seeded() })]

    #[test]
    fn the_records_give_back_the_state_and_nothing_is_overbooked_or_accounted_twice(
        actions in prop::collection::vec((0..19_u8, 1..5_u64, 0..3_u32, 0..2_usize), 0..120),
    ) {
        let mut test = TestState::with_hosts(&[("a", 2), ("b", 2)]);
        for action in actions {
            test.wait(Duration::from_secs(1));
            act(&mut test, action);
            for host in HOSTS {
                prop_assert!(test.state.hosts().holding(&named(host)).running_slots <= Slots(2));
            }
        }
        // A reload builds every index afresh, so this also checks their upkeep.
        prop_assert_eq!(&test.reloaded(), &test.state);
        let ends = journalled_ends(&test);
        prop_assert_eq!(ends.iter().collect::<BTreeSet<_>>().len(), ends.len());
    }
}
