//! What a submission becomes, and why one is refused.

use std::time::Duration;

use muster_messages::Submission;
use muster_messages::request::Body;
use muster_model::requirement::{Expression, Requirement};
use muster_model::testing::{list, named, shares};
use muster_model::{
    Amount, Application, ClusterConfig, Factors, Fairshare, JobSpec, QueueLimit, Resource,
    ServiceClass, Slots, TaskLimit, UserLimits, Written,
};

use super::messages::{hello, kill, submission, submit};
use super::{Cluster, configuration};

fn job() -> Submission {
    submission("x")
}

fn requiring(text: &str) -> Submission {
    Submission { requirements: vec![text.into()], ..job() }
}

fn written(text: &str) -> Written<Requirement> {
    let meaning = Requirement::parse(&[text.into()], &configuration().cluster).unwrap();
    Written { text: text.into(), meaning }
}

fn with_application(config: &mut ClusterConfig) -> &mut Application {
    config.parameters.default_application = Some(named("sim"));
    config.applications.entry(named("sim")).or_default()
}

/// `ann` submits it.
#[track_caller]
fn refusal(cluster: &mut Cluster, submission: Submission) -> String {
    cluster.admit("ann@a", submission).expect_err("it was admitted")
}

fn megabytes(spec: &JobSpec) -> Vec<(&str, u64)> {
    let allotments = spec.demand.requirement.parts().flat_map(|part| &part.allotments);
    allotments.map(|it| (it.resource.name(), it.peak().0 >> 20)).collect()
}

#[test]
fn a_jobs_requirement_lies_over_its_applications_and_its_queues() {
    let mut cluster = Cluster::with(|config| {
        config.queues[0].requirement = written("rusage[mem=400:swp=40:tmp=4]");
        with_application(config).requirement = written("rusage[mem=300:swp=30]");
    });
    let spec = cluster.admit("ann@a", requiring("rusage[mem=200]")).unwrap();
    assert_eq!(megabytes(&spec), [("mem", 200), ("swp", 30), ("tmp", 4)]);
    assert_eq!(spec.application, Some(named("sim")));
    let unknown = Submission { application: Some("cad".into()), ..job() };
    assert_eq!(refusal(&mut cluster, unknown), "cad: Application profile does not exist");
}

#[test]
fn a_queues_rusage_is_a_ceiling_unless_it_has_a_range() {
    let mut cluster = Cluster::with(|config| {
        config.queues[0].requirement = written("rusage[mem=400:swp=40]");
        config.queues[0].rusage_ranges =
            vec![(Resource::FreeSwap, Amount(10 << 20), Amount(90 << 20))];
        config.parameters.default_queues.truncate(1);
    });
    for fitting in ["mem=400", "swp=10", "swp=90", "tmp=999"] {
        assert!(
            cluster.admit("ann@a", requiring(&format!("rusage[{fitting}]"))).is_ok(),
            "{fitting}"
        );
    }
    for (excess, fault) in [
        ("mem=1||mem=401", "<mem> exceeds"),
        ("swp=9", "<swp> is outside"),
        ("swp=91", "<swp> is outside"),
    ] {
        let said = refusal(&mut cluster, requiring(&format!("rusage[{excess}]")));
        assert!(said.starts_with(&format!("Error in rusage section: Resource {fault}")), "{said}");
    }
    let queues = vec!["normal".into(), "urgent".into()];
    let spec = cluster.admit("ann@a", Submission { queues, ..requiring("rusage[mem=401]") });
    assert_eq!(spec.unwrap().queue, named("urgent"));
}

#[test]
fn a_limit_is_the_jobs_or_the_applications_or_the_queues_and_within_every_maximum() {
    let limit = |[default, maximum]: [u64; 2]| {
        let length = |seconds| (seconds > 0).then(|| Duration::from_secs(seconds));
        QueueLimit { default: length(default), maximum: length(maximum) }
    };
    let run = |asked, application, queue| {
        let mut cluster = Cluster::with(|config| {
            with_application(config).job_limits.run = limit(application);
            config.queues[0].job_limits.run = limit(queue);
        });
        let spec = cluster.admit("ann@a", Submission { run_limit_seconds: asked, ..job() })?;
        Ok::<_, String>(spec.limits.run.map_or(0, |run| run.as_secs()))
    };
    assert_eq!(run(None, [0, 0], [0, 0]), Ok(0));
    assert_eq!(run(None, [0, 0], [0, 90]), Ok(90));
    assert_eq!(run(None, [0, 0], [10, 90]), Ok(10));
    assert_eq!(run(None, [20, 50], [10, 90]), Ok(20));
    assert_eq!(run(None, [0, 500], [10, 90]), Ok(90));
    assert_eq!(run(Some(50), [20, 50], [10, 90]), Ok(50));
    let refusal = |whose| Err(format!("RUNLIMIT: Cannot exceed {whose}'s hard limit(s)"));
    assert_eq!(run(Some(51), [20, 50], [10, 90]), refusal("application"));
    assert_eq!(run(Some(91), [0, 500], [10, 90]), refusal("queue"));
}

fn slots(
    cluster: &mut Cluster,
    asked: Option<(u32, u32)>,
    requirement: &str,
) -> Result<(u32, u32), String> {
    let (min_slots, max_slots) = asked.unzip();
    let spec =
        cluster.admit("ann@a", Submission { min_slots, max_slots, ..requiring(requirement) })?;
    Ok((spec.demand.min_slots.0, spec.demand.max_slots.0))
}

#[test]
fn a_task_limit_gives_the_default_and_narrows_the_range() {
    let tasks = Some(TaskLimit { minimum: Slots(2), default: Slots(4), maximum: Slots(8) });
    let mut cluster = Cluster::with(|config| config.queues[0].job_limits.tasks = tasks);
    assert_eq!(slots(&mut cluster, None, ""), Ok((4, 4)));
    assert_eq!(slots(&mut cluster, Some((1, 99)), ""), Ok((2, 8)));
    assert_eq!(slots(&mut cluster, Some((1, 1)), ""), Err("Too few processors requested".into()));
    for (asked, requirement) in [(Some((9, 99)), ""), (None, "5*{} + 4*{}")] {
        assert_eq!(
            slots(&mut cluster, asked, requirement),
            Err("Too many processors requested".into())
        );
    }
}

#[test]
fn the_counts_of_a_compound_requirement_must_agree_with_the_slots() {
    let mut cluster = Cluster::new();
    let (whole, open) = ("1*{ut<1} + 2*{ut<1}", "2*{ut<1} + {ut<1}");
    assert_eq!(slots(&mut cluster, None, whole), Ok((3, 3)));
    assert_eq!(slots(&mut cluster, Some((2, 8)), whole), Ok((3, 3)));
    assert_eq!(slots(&mut cluster, None, open), Ok((3, 3)));
    assert_eq!(slots(&mut cluster, Some((1, 8)), open), Ok((3, 8)));
    assert_eq!(slots(&mut cluster, None, "{4*{ut<1}} || {2*{ut<1}}"), Ok((2, 4)));
    for (asked, requirement) in [(4, whole), (2, whole), (2, open)] {
        let refusal = slots(&mut cluster, Some((asked, asked)), requirement).unwrap_err();
        assert!(refusal.ends_with("do not agree with -n"), "{refusal}");
    }
}

#[test]
fn asked_hosts_must_exist_and_be_the_queues() {
    let mut cluster = Cluster::with(|config| {
        config.hosts.groups = [(named("rack"), list("a b")), (named("front"), list("head"))].into();
        config.queues[0].hosts = list("a");
    });
    let on = |hosts: &str| Submission { hosts: Some(hosts.into()), ..job() };
    let spec = cluster.admit("ann@a", on("A.example.com+2 rack+1 others ~b")).unwrap();
    assert_eq!(spec.demand.hosts, Some(list("a+2 rack/+1 others ~b")));
    for (hosts, reason) in [
        ("a b", "b: Host or host group is not used by the queue"),
        ("front", "front: Host or host group is not used by the queue"),
        ("a c", "c: Bad host name, host group name or cluster name"),
        (" ", "Bad host name, host group name or cluster name"),
        ("a!", "a!: A first execution host is not supported by Muster"),
    ] {
        assert_eq!(refusal(&mut cluster, on(hosts)), reason);
    }
}

#[test]
fn a_job_keeps_to_the_submitters_type_unless_it_names_its_hosts() {
    let mut cluster = Cluster::new();
    cluster.attend("a", hello("first", 0, &[], &[]));
    let mut is_local = |submission| {
        let demand = cluster.admit("ann@a", submission).unwrap().demand;
        assert_eq!(demand.local_type.name(), "X86_64");
        demand.requirement.parts().any(|part| part.select.contains(&Expression::IsLocalType))
    };
    assert!(is_local(job()));
    assert!(!is_local(requiring("type==any")));
    assert!(!is_local(Submission { hosts: Some("a".into()), ..job() }));
}

#[test]
fn a_queue_may_refuse_a_kind_of_job_or_a_user() {
    let fairshare = Fairshare {
        shares: shares("eng/:1"),
        factors: Factors::default(),
        queues: Vec::new(),
        is_by_queue: false,
    };
    let mut cluster = Cluster::with(|config| {
        config.users.groups = [(named("eng"), list("ann")), (named("qa"), list("bob"))].into();
        config.queues[0].fairshare = Some(fairshare);
        config.queues[1].users = list("qa/");
        config.queues[1].allows_exclusive = true;
    });
    let exclusive = Submission { exclusive: true, ..job() };
    assert_eq!(refusal(&mut cluster, exclusive.clone()), "Queue does not accept EXCLUSIVE jobs");
    let urgent = Submission { queues: vec!["urgent".into()], ..exclusive };
    assert_eq!(refusal(&mut cluster, urgent.clone()), "User cannot use the queue");
    for caller in ["bob@a", "boss@head"] {
        assert!(cluster.admit(caller, urgent.clone()).unwrap().demand.is_exclusive);
        assert!(cluster.admit(caller, job()).unwrap_err().ends_with("no share"));
    }

    let charging = |group: &str| Submission { group: Some(group.into()), ..job() };
    assert_eq!(cluster.admit("ann@a", charging("eng")).unwrap().group, Some(named("eng")));
    assert_eq!(refusal(&mut cluster, charging("qa")), "qa: User is not a member of the group");
    assert_eq!(refusal(&mut cluster, charging("hr")), "hr: Bad user group name");

    cluster.reconfigure(|config| config.queues[0].interactive = Some(true));
    assert_eq!(refusal(&mut cluster, job()), "Queue only accepts interactive jobs");
}

#[test]
fn a_priority_needs_a_maximum_and_is_half_of_it_by_default() {
    let mut cluster = Cluster::new();
    let at = |priority| Submission { priority, ..job() };
    assert_eq!(
        refusal(&mut cluster, at(Some(1))),
        "Bad user priority: MAX_USER_PRIORITY is not set"
    );
    cluster.reconfigure(|config| config.parameters.max_user_priority = Some(100));
    let priorities = [None, Some(0), Some(100), Some(101)]
        .map(|asked| cluster.admit("ann@a", at(asked)).ok().map(|spec| spec.priority));
    assert_eq!(priorities, [Some(50), None, Some(100), None]);
}

#[test]
fn a_service_class_is_asked_for_or_attaches_itself() {
    let class = |name, users, attaches| ServiceClass {
        users: list(users),
        attaches,
        ..ServiceClass::new(named(name))
    };
    let mut cluster = Cluster::with(|config| {
        config.service_classes = vec![
            class("gold", "ann", false),
            class("own", "bob", true),
            class("rest", "ann bob", true),
        ];
    });
    let mut class_of = |caller, asked: Option<&str>| {
        let spec =
            cluster.admit(caller, Submission { service_class: asked.map(Into::into), ..job() });
        spec.map(|spec| spec.service_class.map(|it| it.to_string()).unwrap_or_default())
    };
    assert_eq!(
        ["ann@a", "bob@a", "cid@a"].map(|it| class_of(it, None).unwrap()),
        ["rest", "own", ""]
    );
    assert_eq!(class_of("ann@a", Some("gold")).unwrap(), "gold");
    assert!(class_of("bob@a", Some("gold")).unwrap_err().contains("ACCESS_CONTROL"));
    assert_eq!(class_of("bob@a", Some("tin")).unwrap_err(), "Service class does not exist");
}

#[test]
fn pending_jobs_are_limited_for_the_user_the_group_and_the_cluster() {
    let most = |pending| UserLimits { pending: Some(pending), ..UserLimits::default() };
    let mut cluster = Cluster::with(|config| {
        config.parameters.max_pending = Some(4);
        config.users.default = most(2);
        config.users.groups = [(named("eng"), list("ann bob"))].into();
        config.users.of_groups = [(named("eng"), most(3))].into();
    });
    let never = "The job alone passes MAX_PEND_JOBS, which is 2";
    assert_eq!(cluster.ask("ann@a", submit("x[1-3]")), [never]);
    assert_eq!(cluster.ask("ann@a", submit("x[1-2]")), ["job 1"]);
    let answers = ["ann", "bob", "bob", "cid", "dee"]
        .map(|user| cluster.ask(&format!("{user}@a"), submit("y")).concat());
    assert_eq!(answers, ["crowded", "job 2", "crowded", "job 3", "crowded"]);
    cluster.ask("ann@a", kill(&[(1, "1")]));
    assert_eq!(cluster.ask("bob@a", submit("y")), ["job 4"]);
}

#[test]
fn a_job_on_its_way_counts_as_pending_but_never_crowds_out_its_own_retry() {
    let mut cluster = Cluster::with(|config| config.parameters.max_pending = Some(1));
    let send = |cluster: &mut Cluster, caller| cluster.send(caller, 7, Body::Submit(job()));
    let calls = ["ann@a", "ann@a", "bob@a"].map(|caller| send(&mut cluster, caller));
    assert_eq!(calls.map(|call| cluster.hear(call)), [["job 1"], ["retry"], ["crowded"]]);
    let again = send(&mut cluster, "ann@a");
    assert_eq!(cluster.hear(again), ["job 1"]);
}
