//! What the journal tells of jobs.

use std::collections::BTreeMap;

use muster_messages::control_request::{Action, Requeue, Resume, Stop};
use muster_messages::job_event::Kind;
use muster_messages::request::Body;
use muster_messages::{
    ControlRequest, ElementView, JobPage, JobQuery, JobState, PastQuery, Period, StateTimes, reply,
};
use muster_state::store::Write;

use super::Cluster;
use super::messages::{control, exited, kill, killing, submit};

fn inquire(cluster: &mut Cluster, query: PastQuery) -> JobPage {
    cluster.ask("ann@b", Body::Past(query));
    let put = |write: &Write| {
        if let Write::Put(key, value) = write { Some((key.clone(), value.clone())) } else { None }
    };
    let shelf: BTreeMap<_, _> = cluster.writes.iter().filter_map(put).collect();
    let (mut inquiry, mut all) = (cluster.inquiry.take().unwrap(), JobPage::default());
    loop {
        let reply = inquiry.page(&shelf);
        let Some(reply::Body::Jobs(page)) = reply.body else { panic!("{reply:?}") };
        all.jobs.extend(page.jobs);
        all.not_found.extend(page.not_found);
        if !reply.more {
            return all;
        }
    }
}

fn elements(page: &JobPage) -> Vec<(u64, u32, JobState)> {
    page.jobs
        .iter()
        .flat_map(|job| job.elements.iter().map(|it| (job.job, it.index, it.state())))
        .collect()
}

fn events(element: &ElementView) -> Vec<String> {
    let show = |kind: &Kind| match kind {
        Kind::Signalled(signal) => signal.clone(),
        Kind::Ended(end) => format!("{:?} {}", end.state(), end.exit_code()),
        other => format!("{other:?}").split('(').next().unwrap().into(),
    };
    element.events.iter().filter_map(|event| event.kind.as_ref()).map(show).collect()
}

#[test]
fn the_story_of_an_element_outlives_its_job_and_its_times_stand_still() {
    let (mut cluster, stream) = Cluster::running(2);
    for (seconds, action) in [(1, Action::Stop(Stop {})), (2, Action::Resume(Resume {}))] {
        cluster.pass(seconds);
        cluster.ask("ann@b", control(action, 1));
    }
    cluster.report(stream, exited(1, 3));
    cluster.report(stream, exited(2, 0));
    cluster.pass(4);
    let (action, states) =
        (Some(Action::Requeue(Requeue { holds: true })), vec![JobState::Exit.into()]);
    cluster.ask("ann@b", Body::Control(ControlRequest { action, states, ..killing(&[(1, "")]) }));
    cluster.pass(8);
    cluster.ask("ann@b", kill(&[(1, "")]));
    cluster.pass(4000);
    assert!(cluster.jobs().is_empty());

    let page = inquire(&mut cluster, PastQuery::default());
    assert_eq!(elements(&page), [(1, 1, JobState::Exit), (1, 2, JobState::Done)]);
    let first = &page.jobs[0].elements[0];
    let expected =
        "Dispatched,STOP,Suspended,CONT,Resumed,Exit 3,REQUEUE,Requeued,Suspended,KILL,Exit 0";
    assert_eq!(events(first).join(","), expected);
    let times = StateTimes {
        held_milliseconds: 8000,
        running_milliseconds: 1000,
        stopped_milliseconds: 2000,
        ..StateTimes::default()
    };
    assert_eq!(first.times, Some(times));
}

#[test]
fn a_search_goes_as_deep_as_it_is_told_and_never_misses_a_job_that_is_still_about() {
    let mut cluster = Cluster::new();
    for caller in ["ann@b", "ann@b", "bob@b", "ann@b"] {
        cluster.ask(caller, submit("x"));
    }
    cluster.ask("ann@b", submit("many[1-3000]"));
    cluster.ask("ann@b", kill(&[(2, ""), (4, "")]));
    cluster.pass(4000);
    cluster.ask("ann@b", kill(&[(5, "")]));
    let mut found = |query| {
        let mut jobs: Vec<_> =
            elements(&inquire(&mut cluster, query)).iter().map(|it| it.0).collect();
        let count = jobs.len();
        jobs.dedup();
        (jobs, count)
    };
    assert_eq!(found(PastQuery::default()), (vec![1, 2, 4, 5], 3003));
    assert_eq!(found(PastQuery { depth: Some(2), ..PastQuery::default() }).0, [1, 4, 5]);
    let completed = Some(Period { from: None, until: Some(1000) });
    assert_eq!(found(PastQuery { completed, ..PastQuery::default() }).0, [2, 4]);
    let jobs = killing(&[(3, ""), (5, "7,9"), (5, "4000"), (6, "")]).jobs;
    let page = inquire(
        &mut cluster,
        PastQuery { jobs: Some(JobQuery { jobs, ..JobQuery::default() }), ..PastQuery::default() },
    );
    assert_eq!(
        elements(&page),
        [(3, 0, JobState::Pend), (5, 7, JobState::Exit), (5, 9, JobState::Exit)]
    );
    assert_eq!(page.not_found.len(), 2);
}
