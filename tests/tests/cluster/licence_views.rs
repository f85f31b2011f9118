//! What users see of licences, with plain counts that need no server.

use muster_tests::{Cluster, Ran, Setup, ordinary_users};

const FILE: &str = "lsf.licensescheduler";

const LICENCES: &str = "
Begin Projects
PROJECTS PRIORITY DESCRIPTION
cpu      3        \"CPU team\"
gpu      1        \"\"
End Projects
Begin Feature
NAME = vcs
MUSTER_TOKENS = 4
DISTRIBUTION = Lan(cpu 3 gpu 1/1)
End Feature
Begin Feature
NAME = spice
MUSTER_TOKENS = 2
End Feature";

fn start() -> Cluster {
    Setup::default().file(FILE, LICENCES).start()
}

/// What `line` prints, with one blank between words.
fn squeezed(cluster: &Cluster, line: &str) -> Vec<String> {
    let squeeze = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    cluster.ok(line).lines().map(squeeze).collect()
}

fn await_reason(cluster: &Cluster, job: u64, reason: &str) {
    cluster.await_output(&format!("bjobs -p {job} | grep -cF \"{reason}\" || true"), "1\n");
}

#[test]
fn every_view_shows_who_has_and_who_wants_tokens() {
    let cluster = start();
    let (user, host) = (&cluster.user().name, cluster.own_host());
    assert_eq!(cluster.run("blusers"), Ran::new(0, "", "No licence usage found\n"));
    let holder = cluster.start_job("-Lp cpu -R 'rusage[vcs=3:spice=1]' sleep 600");
    let waiter = cluster.submit("-Lp cpu -R 'rusage[vcs=2]' true");
    let reason = "Licence (vcs): too many tokens are in use";
    await_reason(&cluster, waiter, reason);
    let why = cluster.ok(format!("muster why {waiter}"));
    assert!(why.contains(reason), "{why}");

    let expected = "\
FEATURE: vcs
 SERVICE_DOMAIN: Lan
 TOTAL_INUSE: 3    TOTAL_RESERVE: 0    TOTAL_FREE: 1    OTHERS: 0
  PROJECT                 SHARE   OWN  INUSE RESERVE FREE   DEMAND
  cpu                     75.0 %  0    3     0       0      2
  gpu                     25.0 %  1    0     0       1      0
";
    assert_eq!(cluster.ok("blstat -t vcs"), expected);
    let columns = "blstat -o alpha -noheader -f 'feat_name feat_mode total_free'";
    assert_eq!(cluster.ok(columns), "spice Cluster 1\nvcs Project 1\n");
    assert_eq!(squeezed(&cluster, "blusers -t vcs")[1..], [format!("vcs Lan {user} {host} 3 1")]);
    let jobs = squeezed(&cluster, "blusers -J -t vcs");
    assert!(jobs[1].starts_with(&format!("{holder} {user} {host} cpu ")), "{jobs:?}");
    assert_eq!(jobs[3..], ["vcs 3 Lan 3 cpu"]);
    assert_eq!(squeezed(&cluster, "bhosts -s")[1..], ["spice 1.0 1.0 ALL", "vcs 1.0 3.0 ALL"]);
    assert!(squeezed(&cluster, "lsinfo vcs")[1].starts_with("vcs Numeric Dec"));

    cluster.ok(format!("bkill {holder}"));
    cluster.output(waiter);
    cluster.await_output(columns, "spice Cluster 2\nvcs Project 4\n");
}

#[test]
fn the_configuration_is_shown_and_bad_requests_are_refused() {
    let cluster = start();
    let expected = ["vcs Project Lan 4 [cpu, 75.0%] [gpu, 25.0% / 1]"];
    assert_eq!(squeezed(&cluster, "blinfo -a -t vcs")[1..], expected);
    assert_eq!(squeezed(&cluster, "blinfo -Lp")[1..3], ["cpu 3 CPU team", "gpu 1"]);
    assert!(cluster.ok("blparams").contains("  MUSTER_TOKENS = 4\n"));
    assert_eq!(cluster.ok("blinfo -p"), cluster.ok("blparams"));
    assert!(cluster.ok("blhosts").contains(&format!("\nmaster: {}\n", cluster.own_host())));
    for (line, refusal) in [
        ("blstat -t nonesuch", "nonesuch: No such licence feature"),
        ("blusers -t nonesuch", "nonesuch: No such licence feature"),
        ("blstat -o size", "size: Bad argument for option -o"),
        ("blstat -f size", "<size> in the format string is not a valid field name."),
        ("blinfo -A", "-A: Option is not supported by Muster"),
        ("bladmin shutdown", "shutdown: Subcommand is not supported by Muster"),
    ] {
        assert_eq!(cluster.run(line), Ran::refusal(refusal), "{line}");
    }
    assert!(cluster.run("blstat -S -s").stderr.starts_with("blstat: -S cannot be used with -s\n"));
}

#[test]
fn the_administrator_of_licences_puts_a_new_count_in_force() {
    let Some([admin, stranger]) = ordinary_users() else { return };
    let parameters = format!("Begin Parameters\nADMIN = {}\nEnd Parameters", admin.name);
    let cluster = Setup::default().public().file(FILE, &parameters).file(FILE, LICENCES).start();
    let count = |count: &str| {
        let file = format!("\"$(find \"$LSF_ENVDIR\" -name {FILE})\"");
        cluster.ok(format!("sed -i '/NAME = vcs/{{n;s/=.*/= {count}/}}' {file}"));
    };
    let (admin, total) = (cluster.shell_of(&admin), "blstat -t vcs -noheader -f total_tokens");
    count("many");
    let checked = admin.run("bladmin ckconfig");
    assert!(checked.code == 255 && checked.stderr.contains(FILE), "{checked:?}");
    assert_eq!(admin.run("bladmin reconfig").code, 255);

    count("9");
    let refusal = Ran::refusal("User permission denied");
    assert_eq!(cluster.shell_of(&stranger).run("bladmin reconfig"), refusal);
    assert_eq!(admin.ok(total), "4\n");
    assert!(admin.ok("bladmin reconfig all").ends_with("Reconfiguration initiated\n"));
    assert_eq!(admin.ok(total), "9\n");
}

#[test]
fn booked_tokens_go_only_to_the_jobs_that_name_the_reservation() {
    let cluster = start();
    let window = "-b $(date +%Y:%m:%d:%H:%M) -e $(date -d '2 hours' +%Y:%m:%d:%H:%M)";
    let book = |name| format!("brsvadd -N {name} -R 'rusage[spice=2]' -u all {window}");
    assert_eq!(cluster.ok(book("lab")), "Reservation \"lab\" is created\n");
    let refusal = "spice: Only 0 token(s) can be reserved at those times. Reservation not created.";
    assert_eq!(cluster.run(book("other")), Ran::refusal(refusal));
    assert!(cluster.ok("blstat -t spice").ends_with("\n BOOKED: 2\n"));

    let outsider = cluster.submit("-R 'rusage[spice=1]' true");
    await_reason(&cluster, outsider, "held by an advance reservation");
    cluster.start_job("-U lab -R 'rusage[spice=1]' sleep 600");
    cluster.ok("brsvmod -e +30 lab");
    assert!(squeezed(&cluster, "brsvs")[1].starts_with("lab user all 0/0 spice=1/2 "));
    assert_eq!(cluster.fields(outsider, "stat"), "PEND");
    cluster.ok("brsvmod rmhost -R 'rusage[spice=1]' lab");
    cluster.output(outsider);
}
