//! One pool of licences for two clusters.

use muster_tests::{Cluster, LicenceServer, Network, Setup, gate, wait_until};

use super::{link, setup};

fn sharing(name: &'static str, domain: &str, feature: &str) -> Setup {
    let file = format!(
        "Begin Parameters; LM_STAT_INTERVAL = 0.2; LM_REMOVE_INTERVAL = 0; End Parameters
         Begin Clusters; CLUSTERS; east; west; End Clusters
         Begin Projects; PROJECTS; owner; default; End Projects
         {domain}
         Begin Feature; NAME = sim; {feature}; End Feature"
    );
    setup(name, "").slots(16).file("lsf.licensescheduler", &file.replace("; ", "\n"))
}

fn running(cluster: &Cluster) -> usize {
    cluster.listed("-r").len()
}

#[test]
fn ten_tokens_go_to_the_busy_cluster_and_a_partition_adds_none() {
    let Some(network) = Network::new(2) else { return };
    let feature = "MUSTER_TOKENS = 10; DISTRIBUTION = local(default 1)";
    let [east, west] = [("east", 0), ("west", 1)]
        .map(|(name, it)| sharing(name, "", feature).at(network.site(it)).start());
    link(&east, &west);
    let (log, go) = (east.directory().join("log"), east.directory().join("go"));
    let script = format!(
        "echo + >>{0}; {1}; sleep 0.1; echo - >>{0}",
        log.display(),
        gate(&go.to_string_lossy())
    );
    let flood = |cluster: &Cluster, name: &str| {
        cluster.submit_by(format!(
            "bsub -clusters {name} -J 'x[1-80]' -o /dev/null -R 'rusage[sim=1]' '{script}'"
        ))
    };
    flood(&west, "west");
    wait_until("the idle cluster's tokens", || running(&west) == 10);

    [(0, 1), (1, 0)].into_iter().for_each(|(from, to)| network.cut(from, to));
    flood(&east, "east");
    wait_until("the cut to be noticed", || east.ok("bclusters").contains("disc"));
    assert!(east.ok("blstat").contains(" OTHER_CLUSTERS: 10\n"));
    assert!(east.ok("bjobs -p").contains("other clusters have the tokens"));
    east.write("go", "");
    west.output(1);
    assert_eq!(east.listed("-p").len(), 80, "west has not given them back");

    flood(&west, "west");
    [(0, 1), (1, 0)].into_iter().for_each(|(from, to)| network.heal(from, to));
    east.output(1);
    west.output(2);
    let held = east.read("log");
    let held = held.lines().scan(0, |held, line| {
        *held += if line == "+" { 1 } else { -1 };
        Some(*held)
    });
    assert_eq!(held.max(), Some(10));
}

#[test]
fn an_owner_takes_its_licence_back_from_another_cluster_and_no_checkout_fails() {
    let server = LicenceServer::start("sim=2");
    let directory = LicenceServer::directory();
    // The clusters' owner may not be able to read the source tree.
    let tools = tempfile::TempDir::with_prefix("muster-test-").unwrap();
    let copy =
        format!("cp -r {}/. {1}; chmod -R a+rX {1}", directory.display(), tools.path().display());
    assert!(std::process::Command::new("sh").args(["-ec", &copy]).status().unwrap().success());
    let domain = format!(
        "Begin ServiceDomain; NAME = Lan; LIC_SERVERS = (({})); LMSTAT_PATH = {}; End ServiceDomain",
        server.address(),
        tools.path().display()
    );
    let [east, west] = ["east", "west"]
        .map(|name| sharing(name, &domain, "DISTRIBUTION = Lan(owner 1/1 default 1)").start());
    link(&east, &west);
    let [at_east, at_west] =
        [&east, &west].map(|it| server.equip(it).with("TOOL", tools.path().join("tool.py")));
    let job = r#"-R 'rusage[sim=1]' 'exec "$TOOL" sim --until end'"#;
    let borrowers = [(); 2].map(|()| at_west.start_job(format!("-clusters west {job}")));
    wait_until("both checkouts", || server.tally("granted") == 2);

    let owner = at_east.start_job(format!("-clusters east -Lp owner {job}"));
    assert_eq!(west.listed("-s").len(), 1);
    east.write("end", "");
    east.output(owner);
    wait_until("the victim to check out again", || server.tally("granted") == 4);
    west.write("end", "");
    borrowers.into_iter().for_each(|job| _ = west.output(job));
    assert_eq!(server.tally("denied"), 0);
}
