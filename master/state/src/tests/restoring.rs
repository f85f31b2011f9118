use std::time::Duration;

use muster_model::testing::{named, spec};
use muster_model::{Epoch, JobId, JobSpec, Outcome, Remark, StartNumber, Status};

use super::on;
use crate::testing::{KEY, TestState, element};
use crate::{Command, Restoration};

pub(super) fn restore(test: &mut TestState, retired_hosts: &[&str]) {
    test.wait(Duration::from_millis(1));
    test.apply(Command::Restore(Restoration {
        epoch: Epoch(9),
        last_job: JobId(1000),
        retired_hosts: retired_hosts.iter().map(|host| named(host)).collect(),
        by: named("root"),
        remark: Remark { host: named("a"), text: "restored".into() },
    }));
}

fn start_rerunnable(test: &mut TestState, host: &str) -> JobId {
    let job = test.submit(JobSpec { is_rerunnable: true, ..spec("again") });
    test.start(vec![on(element(job, 0), &[(host, 1)])]);
    job
}

#[test]
fn nothing_from_before_a_restore_runs_again_unless_it_is_released() {
    let mut test = TestState::with_hosts(&[("a", 4), ("gone", 4)]);
    let pending = test.submit(spec("pending"));
    let [kept, lost, retired] = ["a", "a", "gone"].map(|host| start_rerunnable(&mut test, host));
    restore(&mut test, &["gone"]);
    let later = start_rerunnable(&mut test, "a");
    [lost, later].into_iter().for_each(|job| test.end(element(job, 0), Outcome::lost()));

    let status = |job| test.state.jobs().get(job).unwrap().status(element(job, 0).index).unwrap();
    let expected = [Status::Held, Status::Running, Status::Held, Status::Held, Status::Pending];
    assert_eq!([pending, kept, lost, retired, later].map(status), expected);
    assert_eq!((later, test.state.epoch()), (JobId(1001), Epoch(9)));
    assert_eq!(test.reloaded(), test.state);
}

#[test]
fn starts_that_the_log_never_made_are_spared_only_after_a_restore() {
    let mut test = TestState::with_hosts(&[("a", 4)]);
    let report = |test: &mut TestState, highest| {
        let life = test.state.hosts().life(&named("a")).unwrap().clone();
        let highest_start = StartNumber(highest);
        test.apply(Command::Register { host: named("a"), key: KEY, life, highest_start });
        let host = test.state.hosts().get(&named("a")).unwrap();
        (1..9).filter(|start| host.spares(StartNumber(*start))).collect::<Vec<_>>()
    };
    assert_eq!(report(&mut test, 2), [0; 0]);
    restore(&mut test, &[]);
    assert_eq!(report(&mut test, 4), [3, 4]);
    let known = start_rerunnable(&mut test, "a");
    restore(&mut test, &[]);
    assert_eq!(report(&mut test, 6), [3, 4, 6]);

    test.wait(Duration::from_secs(1));
    let (request, life) = (test.request("root"), test.state.hosts().life(&named("a")).cloned());
    test.apply(Command::Revoke { request, host: named("a") });
    assert_eq!(
        (test.state.jobs().attempt(element(known, 0)), &test.reloaded()),
        (None, &test.state)
    );
    test.apply(Command::Join { host: named("a"), key: KEY });
    let (life, highest_start) = (life.unwrap(), StartNumber(6));
    test.apply(Command::Register { host: named("a"), key: KEY, life, highest_start });
    assert_eq!(report(&mut test, 6), [0; 0], "what a revocation gave up is killed");
    assert_eq!(test.reloaded(), test.state);
}
