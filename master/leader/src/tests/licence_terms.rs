//! What a job may ask of licences, and what its slave is told of them.

use std::time::Duration;

use muster_messages::request::Body;
use muster_messages::{Extras, ForceRequest, JobReference, Submission, SuspensionCause as Told};
use muster_model::requirement::Requirement;
use muster_model::testing::named;
use muster_model::{
    ArrayIndex, Attempt, ClusterConfig, Collector, Elapsed, Job, JobId, List, Pool, ResourceConfig,
    ResourceKind, ServiceDomain, SuspensionCause, TokenAccount, TokenPool, TokenSource, Tokens,
    Written,
};

use super::Cluster;
use super::messages::{hello, modify, submission};
use crate::orders;

/// `vcs` is for the projects `cpu` and `gpu`, and `seat` for anyone.
fn licensed(config: &mut ClusterConfig) {
    let domain = |name, servers: &[&str]| ServiceDomain {
        name: named(name),
        collector: Collector::FlexNet(None),
        servers: servers.iter().map(ToString::to_string).collect(),
        interval: Duration::from_mins(1),
        timeout: Duration::from_mins(1),
    };
    let served = |domain, accounts| TokenPool {
        accounts,
        ..TokenPool::new(named("vcs"), named(domain), TokenSource::Served(vec!["vcs".into()]))
    };
    let account = |name, parent| TokenAccount { parent, ..TokenAccount::new(named(name), 1) };
    config.licences.domains = vec![domain("Lan", &["1@a,1@b,1@c", "2@d"]), domain("Wan", &["3@e"])];
    config.licences.pools = vec![
        served("Lan", vec![account("chips", None), account("cpu", Some(0))]),
        served("Wan", vec![account("gpu", None)]),
        TokenPool::new(named("seat"), named("Lan"), TokenSource::Counted(Tokens(4))),
    ];
    for name in ["vcs", "seat"] {
        let pool = Pool { hosts: List::all(), is_shared: true, value: None, reporters: Vec::new() };
        let resource = ResourceConfig::new(ResourceKind::Numeric);
        config.resources.insert(named(name), ResourceConfig { pools: vec![pool], ..resource });
    }
}

/// An empty text is left out.
fn asking(usage: &str, project: &str) -> Submission {
    let licence_project = (!project.is_empty()).then(|| project.into());
    Submission {
        requirements: Vec::from_iter((!usage.is_empty()).then(|| format!("rusage[{usage}]"))),
        extras: Some(Extras { licence_project, ..Extras::default() }),
        ..Submission::default()
    }
}

fn job(usage: &str, project: &str) -> Submission {
    let Submission { requirements, extras, .. } = asking(usage, project);
    Submission { requirements, extras, ..submission("x") }
}

/// Job 1 has been forced, which needs no poll.
fn started() -> Cluster {
    let mut cluster = Cluster::with(licensed);
    cluster.attend("a", hello("first", 0, &[], &[]));
    cluster.admit("ann@a", Submission { hold: true, ..job("vcs=2:seat=1", "cpu") }).unwrap();
    let job = Some(JobReference { job: 1, indices: String::new() });
    let force = ForceRequest { job, hosts: vec!["a".into()], ..ForceRequest::default() };
    assert_eq!(cluster.ask("boss@head", Body::Force(force)), ["done"]);
    cluster
}

fn first(cluster: &Cluster) -> (&Job, Attempt, ClusterConfig) {
    let state = cluster.master.state();
    let job = state.jobs().get(JobId(1)).unwrap();
    (job, job.attempts().next().unwrap().1.clone(), state.config().unwrap().clone())
}

#[test]
fn a_strict_site_refuses_a_project_that_an_asked_feature_does_not_list() {
    let mut cluster = Cluster::with(licensed);
    cluster.admit("ann@a", job("vcs=1", "dsp")).unwrap();
    cluster.reconfigure(|config| config.licences.is_strict = true);
    for (usage, project) in [("vcs=1", "cpu"), ("vcs=1", "gpu"), ("seat=1", "dsp"), ("", "dsp")] {
        let spec = cluster.admit("ann@a", job(usage, project)).unwrap();
        assert_eq!(spec.extras().licence_project, Some(named(project)));
    }
    let unlisted = |project| format!("{project}: The feature <vcs> has no such license project");
    for (usage, project) in [("vcs=1", "dsp"), ("vcs=1", "chips"), ("seat=1||vcs=1", "dsp")] {
        assert_eq!(cluster.admit("ann@a", job(usage, project)).unwrap_err(), unlisted(project));
    }
    let unnamed = "The feature <vcs> has no default license project; give -Lp";
    assert_eq!(cluster.admit("ann@a", job("vcs=1", "")).unwrap_err(), unnamed);

    assert_eq!(cluster.ask("ann@a", modify(1, asking("", "gpu"), "")), ["done"]);
    assert_eq!(cluster.ask("ann@a", modify(1, asking("", "dsp"), "")), [unlisted("dsp")]);
    assert_eq!(cluster.ask("ann@a", modify(1, asking("", ""), "Lp")), [unnamed]);
    assert_eq!(cluster.ask("ann@a", modify(4, asking("vcs=1", ""), "")), [unlisted("dsp")]);

    cluster.reconfigure(|config| config.licences.pools[0].is_by_user = true);
    cluster.admit("ann@a", job("vcs=1", "dsp")).unwrap();
}

#[test]
fn a_started_job_keeps_its_project_and_its_tokens() {
    let mut cluster = started();
    for (changes, resets) in [(asking("", "gpu"), ""), (asking("", ""), "Lp")] {
        let answer = cluster.ask("ann@a", modify(1, changes, resets));
        assert!(answer[0].starts_with("Job has already started"), "{answer:?}");
    }
    let refusal = ["A started job cannot change its tokens of <vcs>"];
    for usage in ["seat=1", "vcs=1:seat=1", "vcs=3:seat=1", "seat=1,vcs=2:duration=1"] {
        assert_eq!(cluster.ask("ann@a", modify(1, asking(usage, ""), "")), refusal, "{usage}");
    }
    assert_eq!(cluster.ask("ann@a", modify(1, asking("mem=9:vcs=2:seat=1", ""), "")), ["done"]);
}

#[test]
fn a_started_job_gets_no_tokens_from_another_queue() {
    let mut cluster = Cluster::with(|config| {
        licensed(config);
        let meaning = Requirement::parse(&["rusage[seat=1]".into()], config).unwrap();
        config.queues[1].requirement = Written { text: String::new(), meaning };
    });
    cluster.attend("a", hello("first", 0, &[], &[]));
    cluster.admit("ann@a", job("", "")).unwrap();
    let switch = Submission { queues: vec!["urgent".into()], ..Submission::default() };
    let refusal = ["A started job cannot change its tokens of <seat>"];
    assert_eq!(cluster.ask("ann@a", modify(1, switch, "")), refusal);
}

#[test]
fn a_start_lists_the_servers_of_the_pools_that_it_holds() {
    let cluster = started();
    let (job, mut attempt, config) = first(&cluster);
    for (pool, servers) in [(0, "vcs=1@a,1@b,1@c:2@d"), (1, "vcs=3@e")] {
        attempt.holdings = vec![config.licences.pools[pool].holding()];
        let listed = orders::start(job, ArrayIndex(0), &attempt, &config).licence_servers;
        let listed: Vec<_> = listed.iter().map(|it| format!("{}={}", it.name, it.value)).collect();
        assert_eq!(listed, [servers]);
    }
}

#[test]
fn a_recall_passes_the_job_controls_by_unless_the_site_wants_them() {
    let cluster = started();
    let (job, mut attempt, mut config) = first(&cluster);
    let told = |attempt: &Attempt, config: &ClusterConfig| {
        let control = orders::control(job, attempt, config);
        (control.causes().collect::<Vec<_>>(), control.recall)
    };
    attempt.preemptions = 2;
    attempt.suspend(SuspensionCause::Window, Elapsed(0));
    assert_eq!(told(&attempt, &config), (vec![Told::Window], 0));
    attempt.suspend(SuspensionCause::Licence, Elapsed(0));
    assert_eq!(told(&attempt, &config), (vec![Told::Window, Told::Licence], 2));
    config.licences.eviction.uses_job_controls = true;
    assert_eq!(told(&attempt, &config), (vec![Told::Window, Told::Preemption], 2));
}
