//! Listings of many pages, while their jobs change and the cluster breaks.

use std::os::unix::net::{UnixListener, UnixStream};
use std::thread;

use muster_messages::{Reply, Request};
use muster_tests::{Cluster, JobId, Ran, Setup, wait_until};
use muster_transport::local;

const ARRAYS: u64 = 4;
const ELEMENTS: u64 = 4000;
const ELEMENT_FIELDS: &str = "bjobs -a -noheader -o 'jobid jobindex'";

/// With no dispatch until the test allows it.
fn with_many_jobs(setup: Setup) -> (Cluster, Vec<JobId>) {
    let cluster = setup.start();
    cluster.ok("badmin qinact normal");
    let submit = |_| cluster.submit(format!("-o /dev/null -J 'many[1-{ELEMENTS}]' true"));
    let jobs = (0..ARRAYS).map(submit).collect();
    (cluster, jobs)
}

#[track_caller]
fn check_each_is_listed_once(listing: &str, jobs: &[JobId]) {
    let element = |line: &str| {
        let (job, index) = line.split_once(' ').unwrap();
        (job.parse().unwrap(), index.parse().unwrap())
    };
    let mut listed: Vec<(JobId, u64)> = listing.lines().map(element).collect();
    listed.sort_unstable();
    let all = jobs.iter().flat_map(|&job| (1..=ELEMENTS).map(move |index| (job, index)));
    assert!(listed.iter().copied().eq(all), "{} rows, not each element once", listed.len());
}

#[test]
fn no_job_is_dropped_or_doubled_while_states_change() {
    let (cluster, jobs) = with_many_jobs(Setup::default());
    cluster.ok("badmin qact normal");
    thread::scope(|scope| {
        let lister = scope.spawn(|| {
            (0..8).for_each(|_| check_each_is_listed_once(&cluster.ok(ELEMENT_FIELDS), &jobs));
        });
        // Each of these moves jobs past others in the order of the listing.
        for round in (1..).take_while(|_| !lister.is_finished()) {
            let (job, last) = (jobs[round as usize % jobs.len()], ELEMENTS - round % 1000);
            cluster.ok(format!("btop {job}"));
            for command in ["bstop", "bresume", "bkill"] {
                cluster.run(format!("{command} '{job}[{last}]'"));
            }
        }
    });
    wait_until("jobs to have run meanwhile", || cluster.ok("bjobs -d 2>&1").contains("DONE  "));
    assert_eq!(cluster.run("bjobs -a | head -n 1 | cut -c 1-5"), Ran::new(0, "JOBID\n", ""));
}

/// Stands between a command and its slave, and passes on one request and at most `pages` replies.
/// Returns the command's end, and whether more replies were to come.
fn relay(listener: &UnixListener, cluster: &Cluster, pages: usize) -> (UnixStream, bool) {
    let (mut command, _) = listener.accept().unwrap();
    let mut slave = local::connect(&cluster.slaves()[0].directory.join("slave.sock")).unwrap();
    local::write(&mut slave, &local::read::<Request>(&mut command).unwrap()).unwrap();
    for _ in 0..pages {
        let reply: Reply = local::read(&mut slave).unwrap();
        local::write(&mut command, &reply).unwrap();
        if !reply.more {
            return (command, false);
        }
    }
    (command, true)
}

#[test]
fn a_listing_that_breaks_off_is_made_afresh() {
    let (cluster, jobs) = with_many_jobs(Setup::default().masters(3));
    let (socket, envdir) = (cluster.directory().join("relay"), cluster.directory());
    let listener = UnixListener::bind(&socket).unwrap();
    cluster.write("lsf.conf", format!("MUSTER_SOCKET=\"{}\"\n", socket.display()));
    let relayed = cluster.with("LSF_ENVDIR", envdir);
    let bjobs = relayed.spawn(format!("{ELEMENT_FIELDS} >listing"));

    let (command, is_cut_short) = relay(&listener, &cluster, 2);
    assert!(is_cut_short, "the listing must have more pages");
    // The first of these was in the pages that were passed on, and the last was not.
    cluster.ok(format!("bkill '{0}[1]' '{1}[{ELEMENTS}]'", jobs[0], jobs[jobs.len() - 1]));
    cluster.leader().kill();
    cluster.fields(format!("{}[1]", jobs[0]), "stat");
    drop(command);
    relay(&listener, &cluster, usize::MAX);

    assert_eq!(bjobs.finish(), Ran::new(0, "", ""));
    let listing = cluster.read("listing");
    check_each_is_listed_once(&listing, &jobs);
    let finished = format!("{} 1\n{} {ELEMENTS}\n", jobs[0], jobs[jobs.len() - 1]);
    assert!(listing.ends_with(&finished), "finished jobs come last");
}
