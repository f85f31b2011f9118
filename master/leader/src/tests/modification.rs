//! `bmod`, `bswitch`, `bstop`, `brun` and job groups.

use std::time::Duration;

use muster_messages::control_request::{Action, Resume, Stop};
use muster_messages::job_group_request::{self, Delete, Terms};
use muster_messages::request::Body;
use muster_messages::{Extras, ForceRequest, JobGroupRequest, JobReference, Submission};
use muster_model::requirement::Requirement;
use muster_model::{JobId, JobSpec, SizeUnit, Slots, Written};

use super::Cluster;
use super::messages::{control, hello, kill, modify, submission, submit, with_extras};

fn spec(cluster: &Cluster) -> &JobSpec {
    &cluster.master.state().jobs().get(JobId(1)).unwrap().spec
}

fn to_queue(queue: &str) -> Submission {
    Submission { queues: vec![queue.into()], ..Submission::default() }
}

#[test]
fn a_switched_job_sheds_what_its_old_queue_gave_it_and_keeps_its_own() {
    let mut cluster = Cluster::with(|config| {
        let meaning = Requirement::parse(&["span[hosts=1] rusage[swp=5]".into()], config).unwrap();
        config.queues[0].requirement = Written { text: String::new(), meaning };
        config.queues[0].job_limits.run.maximum = Some(Duration::from_mins(9));
    });
    let requirements = vec!["rusage[mem=123]".into()];
    cluster.ask("ann@a", Body::Submit(Submission { requirements, ..submission("x") }));
    let shown = |cluster: &Cluster| {
        let JobSpec { demand, limits, .. } = spec(cluster);
        (demand.requirement.normal_form(SizeUnit::Mega), limits.run.map(|it| it.as_secs() / 60))
    };
    let merged = "select[type == any] order[r15s:pg] rusage[mem=123.00:swp=5.00] span[hosts=1]";
    assert_eq!(shown(&cluster), (merged.into(), Some(9)));
    assert_eq!(cluster.ask("bob@a", modify(1, to_queue("urgent"), "")), ["User permission denied"]);
    assert_eq!(cluster.ask("ann@a", modify(1, to_queue("urgent"), "")), ["done"]);
    assert_eq!(
        shown(&cluster),
        ("select[type == any] order[r15s:pg] rusage[mem=123.00]".into(), None)
    );

    let longer = Submission { run_limit_seconds: Some(600), ..to_queue("normal") };
    let refusal = ["RUNLIMIT: Cannot exceed queue's hard limit(s)"];
    assert_eq!(cluster.ask("ann@a", modify(1, longer, "R")), refusal);
    assert_eq!(spec(&cluster).asked.requirements.len(), 1);
}

#[test]
fn a_started_job_changes_only_what_can_still_take_effect() {
    let (mut cluster, stream) = Cluster::running(2);
    let longer = Submission { run_limit_seconds: Some(600), ..Submission::default() };
    let wider = Submission { min_slots: Some(2), ..Submission::default() };
    assert!(
        cluster.ask("ann@b", modify(1, wider, ""))[0].starts_with("Job has already started: only")
    );
    assert!(
        cluster.ask("ann@b", modify(1, longer.clone(), ""))[0]
            .ends_with("LSB_MOD_ALL_JOBS is not set")
    );
    assert_eq!(
        cluster.ask("ann@b", modify(1, submission("x[1-3]"), "")),
        ["The indices of a job cannot be changed"]
    );
    cluster.reconfigure(|config| config.parameters.modifies_started_jobs = true);
    assert_eq!(cluster.ask("ann@b", modify(1, longer, "")), ["done"]);
    assert_eq!(cluster.hear(stream), ["run 1", "run 2"]);
    let limit = Submission { name: Some("%1".into()), ..Submission::default() };
    assert_eq!(cluster.ask("ann@b", modify(1, limit, "")), ["done"]);
    assert_eq!(spec(&cluster).array.as_ref().unwrap().running_limit, Some(1));
}

#[test]
fn what_an_administrator_has_stopped_its_owner_cannot_resume() {
    let (mut cluster, stream) = Cluster::running(1);
    let (stop, resume) = (control(Action::Stop(Stop {}), 1), control(Action::Resume(Resume {}), 1));
    for caller in ["boss@head", "ann@b"] {
        assert_eq!(cluster.ask(caller, stop.clone()), ["1 Accepted"]);
    }
    assert_eq!(cluster.jobs(), ["1[1] Ususp"]);
    assert_eq!(cluster.ask("ann@b", resume.clone()), ["1 PermissionDenied"]);
    assert_eq!(cluster.ask("quinn@head", resume), ["1 Accepted"]);
    assert_eq!(cluster.hear(stream), ["suspend 1", "suspend 1", "run 1"]);
}

#[test]
fn an_administrator_forces_a_job_onto_hosts_that_are_too_small() {
    let mut cluster = Cluster::new();
    for host in ["a", "b"] {
        cluster.attend(host, hello("first", 0, &[], &[]));
    }
    cluster.ask("ann@a", Body::Submit(Submission { min_slots: Some(11), ..submission("x") }));
    let force = |hosts: &[&str]| {
        let (job, hosts) = (
            Some(JobReference { job: 1, indices: "".into() }),
            hosts.iter().map(|it| (*it).into()),
        );
        Body::Force(ForceRequest { job, hosts: hosts.collect(), ..ForceRequest::default() })
    };
    assert_eq!(cluster.ask("ann@head", force(&["a"])), ["User permission denied"]);
    assert_eq!(
        cluster.ask("boss@head", force(&["head"])),
        ["head: Not a host that can be reached"]
    );
    assert_eq!(cluster.ask("boss@head", force(&["b", "a", "b"])), ["done"]);
    let job = cluster.master.state().jobs().get(JobId(1)).unwrap();
    let shares =
        job.attempts().flat_map(|(_, it)| &it.shares).map(|it| (it.host.as_str(), it.slots));
    assert_eq!(shares.collect::<Vec<_>>(), [("b", Slots(7)), ("a", Slots(4))]);
}

#[test]
fn a_group_that_a_submission_made_is_its_owners_and_goes_with_its_last_job() {
    let mut cluster = Cluster::new();
    let extras = Extras { job_group: Some("/a/b/".into()), ..Extras::default() };
    cluster.ask("ann@a", Body::Submit(with_extras("x", extras)));
    cluster.ask("ann@a", submit("y"));
    let act = |name: &str, action| {
        Body::JobGroup(JobGroupRequest { name: name.into(), action: Some(action) })
    };
    let (terms, delete) = (Terms { limit: Some(0) }, job_group_request::Action::Delete(Delete {}));
    assert_eq!(
        cluster.ask("bob@a", act("/a", job_group_request::Action::Change(terms))),
        ["/a: User permission denied"]
    );
    assert_eq!(
        cluster.ask("bob@a", act("/a", job_group_request::Action::Add(terms))),
        ["/a: Job group exists"]
    );
    assert_eq!(cluster.ask("ann@a", act("/a/b", delete)), ["/a/b: Job group has unfinished jobs"]);
    cluster.ask("ann@a", kill(&[(1, "")]));
    assert_eq!(cluster.master.state().job_groups().iter().len(), 2);
    cluster.pass(4000);
    assert_eq!(cluster.master.state().job_groups().iter().len(), 0);
}
