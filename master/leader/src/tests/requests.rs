//! What any request can rely on: fresh state, one answer, and the rights of its caller.

use muster_messages::Submission;
use muster_messages::request::Body;

use super::messages::{every_job, kill, reconfigure, revoke, submission, submit};
use super::{Cluster, NOTHING, configuration};
use crate::Event;

#[test]
fn a_read_waits_for_a_confirmation_that_was_asked_for_after_it_came() {
    let mut cluster = Cluster::new();
    cluster.ask("ann@a", submit("x"));
    let early = cluster.begin("ann@a", every_job());
    cluster.step(Event::Tick);
    let asked = cluster.unconfirmed.take().unwrap();
    let late = cluster.begin("ann@a", every_job());
    assert_eq!(cluster.read(early), NOTHING);

    cluster.step(Event::Confirmed(asked));
    assert_eq!(cluster.read(early), ["1 Pend"]);
    assert_eq!(cluster.read(late), NOTHING);
    assert_eq!(cluster.hear(late), ["1 Pend"]);
}

#[test]
fn a_deposed_leader_answers_nothing_and_its_confirmations_prove_nothing_later() {
    let mut cluster = Cluster::new();
    let read = cluster.begin("ann@a", every_job());
    let write = cluster.begin("ann@a", submit("x"));
    cluster.step(Event::Tick);
    let asked = cluster.unconfirmed.take().unwrap();
    cluster.step(Event::Deposed);
    assert_eq!([cluster.hear(read), cluster.hear(write)], [["deposed"]; 2]);
    assert_eq!(cluster.jobs(), ["retry"]);

    cluster.elect();
    let read = cluster.begin("ann@a", every_job());
    cluster.step(Event::Tick);
    cluster.step(Event::Confirmed(asked));
    assert_eq!(cluster.read(read), NOTHING);
    assert_eq!(cluster.hear(read), ["1 Pend"]);
}

#[test]
fn a_job_is_acknowledged_by_its_entry_but_refused_only_by_a_confirmed_leader() {
    let mut cluster = Cluster::new();
    let astray = Submission { queues: vec!["new".into()], ..submission("x") };
    let refused = cluster.begin("ann@a", Body::Submit(astray));
    let admitted = cluster.begin("ann@a", submit("x"));
    assert_eq!(cluster.read(admitted), NOTHING);
    cluster.commit();
    assert_eq!(cluster.read(admitted), ["job 1"]);
    assert_eq!(cluster.read(refused), NOTHING);
    assert_eq!(cluster.hear(refused), ["new: No such queue"]);
}

#[test]
fn a_retry_gets_the_first_answer_before_and_after_the_commit_but_only_for_the_same_user() {
    let mut cluster = Cluster::new();
    let first = cluster.send("ann@a", 7, submit("x"));
    let early = cluster.send("ann@a", 7, submit("x"));
    cluster.settle();
    let late = cluster.send("ann@b", 7, submit("x"));
    assert!(cluster.uncommitted.is_empty());
    let other = cluster.send("bob@a", 7, submit("x"));
    let answers = [first, early, late, other].map(|call| cluster.hear(call));
    assert_eq!(answers, [["job 1"], ["job 1"], ["job 1"], ["job 2"]]);
}

#[test]
fn a_new_leader_gives_the_answer_that_the_old_one_never_sent() {
    let mut cluster = Cluster::new();
    cluster.send("ann@a", 7, submit("x"));
    cluster.fail_over();
    let retry = cluster.send("ann@a", 7, submit("x"));
    assert_eq!(cluster.hear(retry), ["job 1"]);
    assert_eq!(cluster.jobs(), ["1 Pend"]);
}

#[test]
fn a_job_that_was_admitted_under_a_replaced_configuration_is_judged_again() {
    let mut cluster = Cluster::new();
    let mut changed = configuration();
    changed.cluster.parameters.default_queues.clear();
    cluster.begin("boss@head", reconfigure());
    cluster.settle();
    cluster.step(Event::Loaded(cluster.term, changed.into()));
    for answer in ["retry", "The cluster has no default queue"] {
        let call = cluster.send("ann@a", 7, submit("x"));
        assert_eq!(cluster.hear(call), [answer]);
    }
}

#[test]
fn administrators_have_their_rights_only_at_an_admin_host() {
    let mut cluster = Cluster::new();
    for (job, user) in [(1, "root"), (2, "boss"), (3, "quinn")] {
        cluster.ask("ann@a", submit("x"));
        for (host, verdict) in [("a", "PermissionDenied"), ("head", "Accepted")] {
            let answer = cluster.ask(&format!("{user}@{host}"), kill(&[(job, "")]));
            assert_eq!(answer, [format!("{job} {verdict}")]);
        }
    }
    let urgent = Submission { queues: vec!["urgent".into()], ..submission("x") };
    cluster.ask("ann@a", Body::Submit(urgent));
    for caller in ["root@a", "boss@a", "quinn@head", "bob@head"] {
        assert_eq!(cluster.ask(caller, kill(&[(4, "")])), ["4 PermissionDenied"]);
        for body in [revoke("b"), reconfigure()] {
            assert_eq!(cluster.ask(caller, body), ["User permission denied"]);
        }
    }
    assert_eq!(cluster.ask("root@head", submit("x")), ["Root job submission is disabled"]);
}
