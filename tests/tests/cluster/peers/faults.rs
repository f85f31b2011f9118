//! Three clusters in network namespaces, whose links are cut and whose leaders are killed.

use std::collections::BTreeSet;

use muster_tests::{Cluster, Network, wait_until};

use super::{await_links, link, setup};

const NAMES: [&str; 3] = ["east", "west", "north"];
const JOBS: usize = 2000;
const ROUNDS: usize = 8;

/// The links that each round cuts, and the cluster whose leader it then kills.
const FAULTS: [(&[(usize, usize)], usize); ROUNDS] = [
    (&[], 0),
    (&[(1, 0)], 2),
    (&[], 1),
    (&[(0, 2)], 0),
    (&[(0, 1), (1, 0), (0, 2), (2, 0)], 1),
    (&[(2, 1)], 2),
    (&[(2, 0), (1, 0)], 0),
    (&[], 2),
];

fn unfinished(cluster: &Cluster) -> usize {
    cluster.listed("").len()
}

#[test]
fn every_job_runs_once_and_is_billed_once() {
    let Some(network) = Network::new(NAMES.len()) else { return };
    let start = |it: usize| {
        let lines = "MAX_RSCHED_TIME = 1; MUSTER_FORWARD_AFTER = 0; IMPT_JOBBKLG = 20";
        let parameters = "Begin Parameters\nMBD_SLEEP_TIME = 1\nDEFAULT_QUEUE = normal\nJOB_ACCEPT_INTERVAL = 0\nEnd Parameters";
        setup(NAMES[it], lines)
            .file("lsb.params", parameters)
            .masters(3)
            .at(network.site(it))
            .start()
    };
    let clusters = [0, 1, 2].map(start);
    [(0, 1), (0, 2), (1, 2)]
        .into_iter()
        .for_each(|(one, other)| link(&clusters[one], &clusters[other]));
    let (east, starts) = (&clusters[0], clusters[0].directory().join("starts"));
    east.write("starts", "");
    let started = || east.read("starts").lines().count();

    let each = JOBS / ROUNDS / 5;
    for (round, (cuts, victim)) in FAULTS.into_iter().enumerate() {
        for (home, queue) in [(0, "away"), (0, "away"), (0, "normal"), (1, "away"), (2, "normal")] {
            let record = format!(
                "echo {} $LSB_BATCH_JID $LSB_EXEC_CLUSTER >>{}",
                NAMES[home],
                starts.display()
            );
            clusters[home].ok(format!("bsub -q {queue} -J 'x[1-{each}]' -o /dev/null '{record}'"));
        }
        let goal = started() + each;
        wait_until("jobs to be under way", || started() >= goal);
        cuts.iter().for_each(|(from, to)| network.cut(*from, *to));
        clusters[victim].leader().kill();
        clusters[victim].leader();
        for (_, to) in cuts {
            wait_until("the cut to be noticed", || clusters[*to].ok("bclusters").contains("disc"));
        }
        cuts.iter().for_each(|(from, to)| network.heal(*from, *to));
        clusters[victim].up();
        clusters.iter().for_each(await_links);
        assert!(started() <= (round + 1) * 5 * each);
    }
    wait_until("every job to end", || clusters.iter().map(unfinished).sum::<usize>() == 0);

    let text = east.read("starts");
    let records: Vec<_> = text.lines().map(|line| line.rsplit_once(' ').unwrap()).collect();
    let distinct: BTreeSet<_> = records.iter().map(|(job, _)| job).collect();
    assert_eq!((records.len(), distinct.len()), (JOBS, JOBS));
    for (cluster, name) in clusters.iter().zip(NAMES) {
        let ran_here = records.iter().filter(|(_, ran)| *ran == name).count();
        assert_eq!(
            cluster.ok("bacct -u all -UF").matches("Job <").count(),
            ran_here,
            "billed by {name}"
        );
        let own = cluster.ok("bjobs -a -noheader -o 'source_cluster stat'");
        let sent = records.iter().filter(|(job, _)| job.starts_with(name)).count();
        assert_eq!(own.lines().filter(|line| *line == "- DONE").count(), sent, "done at {name}");
    }
}
