//! The programs with which a site feeds the cluster: ELIMs and `egroup`.

use muster_tests::{Cluster, Setup};

const RESOURCES: &str = "Begin Resource
RESOURCENAME TYPE    INTERVAL INCREASING DESCRIPTION
scratch      Numeric 15       N          (Of each host)
licences     Numeric 15       N          (Of the cluster)
End Resource
";

const MAP: &str = "Begin ResourceMap
RESOURCENAME LOCATION
scratch      ([default])
licences     ([host2 host3])
End ResourceMap
";

/// It notes what it was asked for, and reports what the file `values` holds.
const ELIM: &str = r#"#!/bin/sh
cd "$LSF_SERVERDIR/.."
echo "$LSF_RESOURCES" >>asked
while cat values; do sleep 0.1; done
"#;

/// Starts three hosts with one `program` in `LSF_SERVERDIR`, and with these other `files`.
fn start_with(program: &str, files: &[(&str, &str)]) -> Cluster {
    let cluster = Setup::default().prepare();
    cluster.ok("mkdir -m 755 site etc");
    files.iter().for_each(|(name, text)| cluster.write(name, text));
    cluster
        .ok(format!("chmod 755 etc/{program} && echo LSF_SERVERDIR=\"$PWD/etc\" >site/lsf.conf"));
    cluster.up_with("--name lab --hosts 3 --slots 2 --conf site");
    cluster
}

#[test]
fn jobs_go_by_what_elims_report_and_a_shared_resource_follows_its_reporter() {
    let files = [
        ("etc/elim.site", ELIM),
        ("values", "2 scratch 10 licences 1\n"),
        ("site/lsf.shared", RESOURCES),
        ("site/lsf.cluster.lab", MAP),
    ];
    let cluster = start_with("elim.site", &files);
    let roomy = cluster.submit("-R 'scratch>50' true");
    cluster.output_of("-R 'scratch==10' true");
    cluster.output_of("-m host3 -R 'rusage[licences=1]' true");
    assert!(cluster.read("asked").lines().any(|names| names == "scratch"));
    let greedy = cluster.submit("-m host3 -R 'rusage[licences=2]' true");
    assert_eq!([roomy, greedy].map(|job| cluster.fields(job, "stat")), ["PEND"; 2]);

    cluster.slaves()[1].kill();
    cluster.ok("echo 2 scratch 60 licences 2 >next && mv next values");
    cluster.output(roomy);
    cluster.output(greedy);
}

#[test]
fn egroup_gives_the_members_of_groups_at_each_reconfiguration() {
    let files = [
        ("etc/egroup", "#!/bin/sh\ncat \"$(dirname \"$0\")/../members$1.$2\"\n"),
        ("members-u.club", "nobody\n"),
        ("members-m.rack", "host2\n"),
        ("site/lsb.users", "Begin UserGroup\nGROUP_NAME GROUP_MEMBER\nclub (!)\nEnd UserGroup\n"),
        ("site/lsb.hosts", "Begin HostGroup\nGROUP_NAME GROUP_MEMBER\nrack (!)\nEnd HostGroup\n"),
    ];
    let cluster = start_with("egroup", &files);
    assert_eq!(cluster.output_of("-m rack 'echo $LSB_HOSTS'"), "host2\n");
    assert!(cluster.run("bsub -G club true").stderr.starts_with("club: User is not a member"));

    cluster.write("members-u.club", format!("nobody {}\n", cluster.user().name));
    cluster.write("members-m.rack", "host3\n");
    cluster.ok("badmin reconfig");
    assert_eq!(cluster.output_of("-G club -m rack 'echo $LSB_HOSTS'"), "host3\n");
}
