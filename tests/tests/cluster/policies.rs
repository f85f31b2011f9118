//! Each scheduling policy once, from a site's files to real processes.

use muster_tests::{Cluster, JobId, Setup, gate, wait_until};

const ORDER: &str = "'echo $LSB_JOBID >>order'";

fn section(name: &str, body: &str) -> String {
    format!("Begin {name}\n{}\nEnd {name}", body.replace("; ", "\n"))
}

/// The queues `normal` and, above it, `urgent`, each with these further lines.
fn queues(normal: &str, urgent: &str) -> String {
    let queue = |name, priority, lines| {
        section("Queue", &format!("QUEUE_NAME = {name}; PRIORITY = {priority}; {lines}"))
    };
    format!("{}\n{}\n", queue("normal", 30, normal), queue("urgent", 50, urgent))
}

fn site(slots: usize, normal: &str, urgent: &str) -> Setup {
    Setup::default().slots(slots).file("lsb.queues", &queues(normal, urgent))
}

fn with_groups(setup: Setup) -> Setup {
    setup.file(
        "lsb.users",
        &section("UserGroup", "GROUP_NAME GROUP_MEMBER; large (all); small (all)"),
    )
}

#[track_caller]
fn change_queues(cluster: &Cluster, normal: &str, urgent: &str) {
    cluster.write("queues", queues(normal, urgent));
    cluster.ok("cp queues \"$LSF_ENVDIR\"/lsbatch/*/configdir/lsb.queues && badmin reconfig");
}

#[track_caller]
fn await_reason(cluster: &Cluster, job: JobId, reason: &str) {
    wait_until(reason, || cluster.ok(format!("bjobs -p {job}")).contains(reason));
}

#[track_caller]
fn kill(cluster: &Cluster, job: JobId) {
    cluster.ok(format!("bkill {job}"));
    cluster.ending(job);
}

/// Starts a job that leaves its process id in `pid`.
#[track_caller]
fn start_watched(cluster: &Cluster, options: &str) -> JobId {
    let job = cluster.start_job(format!("{options} 'echo $$ >pid; exec sleep 600'"));
    cluster.await_text("pid");
    job
}

/// Waits for both the job's state and the kernel's letter for its process.
#[track_caller]
fn await_states(cluster: &Cluster, job: JobId, state: &str, letter: char) {
    cluster.await_fields(job, "stat", state);
    cluster.await_output("cut -d' ' -f3 /proc/$(cat pid)/stat", &format!("{letter}\n"));
}

/// Lets `jobs` run one at a time once all are in, and returns their positions in the order of starts.
#[track_caller]
fn order_of(cluster: &Cluster, jobs: &[&str]) -> Vec<usize> {
    let blocker = cluster.start_job("-q urgent sleep 600");
    let jobs: Vec<_> =
        jobs.iter().map(|options| cluster.submit(format!("{options} {ORDER}"))).collect();
    kill(cluster, blocker);
    jobs.iter().for_each(|job| _ = cluster.output(*job));
    let position = |line: &str| jobs.iter().position(|job| job.to_string() == line).unwrap();
    cluster.read("order").lines().map(position).collect()
}

/// The slots that each of two arrays has once the farm is full.
#[track_caller]
fn split_between_groups(cluster: &Cluster) -> [usize; 2] {
    cluster.ok("badmin qinact normal");
    let arrays =
        ["small", "large"].map(|group| cluster.submit(format!("-G {group} -J 'a[1-8]' sleep 600")));
    cluster.ok("badmin qact normal");
    wait_until("a full farm", || cluster.listed("-r").len() == 4);
    arrays.map(|array| cluster.listed("-r").into_iter().filter(|job| *job == array).count())
}

#[test]
fn the_resource_language_places_a_job_by_a_sites_own_resources() {
    let resources = "RESOURCENAME TYPE DESCRIPTION; big Boolean (); rack String (); sim Numeric ()";
    let hosts = "HOSTNAME model type server RESOURCES; host2 ! ! 1 (rack=x); host3 ! ! 1 (big rack=y); host4 ! ! 1 (rack=y)";
    let cluster = site(2, "RES_REQ = rusage[sim=1]", "")
        .hosts(4)
        .file("lsf.shared", &section("Resource", resources))
        .file("lsf.cluster.farm", &section("Host", hosts))
        .file("lsf.cluster.farm", &section("ResourceMap", "RESOURCENAME LOCATION; sim (1@[all])"))
        .start();
    let hosts_of = |options| cluster.output_of(format!("{options} 'echo $LSB_MCPU_HOSTS'"));
    assert_eq!(
        hosts_of("-n 3 -R '{1*{select[big]} + 2*{select[!big]}} same[rack]' -q urgent"),
        "host3 1 host4 2\n"
    );
    assert_eq!(hosts_of("-R '{select[rack==z]} || {select[rack==x]}'"), "host2 1\n");
    assert_eq!(hosts_of("-m 'host2 host4+1'"), "host4 1\n");

    let holder = cluster.start_job("sleep 600");
    let second = cluster.submit("true");
    await_reason(&cluster, second, "Job requirements for reserving resource (sim) not satisfied");
    kill(&cluster, holder);
    cluster.output(second);

    let brief = cluster.start_job("-R 'rusage[sim=1:duration=1s]' sleep 600");
    cluster.output_of("true");
    assert_eq!(cluster.fields(brief, "stat"), "RUN");
}

#[test]
fn job_priority_orders_a_queue() {
    let cluster = site(1, "", "").start();
    assert_eq!(order_of(&cluster, &["-sp 10", "", "-sp 90", ""]), [2, 1, 3, 0]);
}

#[test]
fn a_sites_formulas_order_jobs_and_rank_hosts() {
    let cluster = site(1, "MUSTER_JOB_ORDER = 0 - runlimit", "").start();
    assert_eq!(order_of(&cluster, &["-W 30", "-W 10", "-W 20"]), [1, 2, 0]);

    let cluster = site(1, "MUSTER_HOST_RANK = hname == host3", "").hosts(3).start();
    assert_eq!(cluster.output_of("'echo $LSB_HOSTS'"), "host3\n");
}

#[test]
fn fairshare_divides_a_queue_by_its_shares() {
    let cluster =
        with_groups(site(4, "FAIRSHARE = USER_SHARES[[large, 5] [small, 2]]", "")).start();
    assert_eq!(split_between_groups(&cluster), [1, 3]);
}

#[test]
fn fairshare_across_queues_outranks_their_priorities() {
    let shares = "FAIRSHARE = USER_SHARES[[large, 5] [small, 2]]; FAIRSHARE_QUEUES = urgent";
    let cluster = with_groups(site(1, shares, "")).start();
    assert_eq!(order_of(&cluster, &["-q urgent -G small", "-q normal -G large"]), [1, 0]);
}

#[test]
fn fairshare_divides_a_host_partition() {
    let partition = section(
        "HostPartition",
        "HPART_NAME = part; HOSTS = all; USER_SHARES = [large, 5] [small, 2]",
    );
    let hosts = section("Host", "HOST_NAME MXJ; default 4");
    let cluster = with_groups(site(4, "", ""))
        .file("lsb.hosts", &hosts)
        .file("lsb.hosts", &partition)
        .start();
    assert_eq!(split_between_groups(&cluster), [1, 3]);
}

#[test]
fn a_preempted_job_is_stopped_across_a_failover_and_resumes_first() {
    let cluster = site(1, "", "PREEMPTION = PREEMPTIVE").start();
    let victim = start_watched(&cluster, "");
    let later = cluster.submit("-sp 100 true");
    let preemptor = cluster.start_job(format!("-q urgent '{}'", gate("go")));
    await_states(&cluster, victim, "SSUSP", 'T');
    assert!(cluster.ok("bjobs -s").contains("preempted"));

    cluster.leader().kill();
    cluster.up();
    await_states(&cluster, victim, "SSUSP", 'T');
    cluster.write("go", "");
    cluster.output(preemptor);
    await_states(&cluster, victim, "RUN", 'S');
    assert_eq!(cluster.fields(later, "stat"), "PEND");
}

#[test]
fn a_preempted_job_is_killed_or_requeued_if_its_queue_says_so() {
    let cluster = site(1, "TERMINATE_WHEN = PREEMPT", "PREEMPTION = PREEMPTIVE").start();
    let victim = start_watched(&cluster, "");
    cluster.output_of("-q urgent true");
    assert!(cluster.ending(victim).contains("TERM_PREEMPT"));

    change_queues(
        &cluster,
        "JOB_CONTROLS = SUSPEND[brequeue $LSB_JOBID]",
        "PREEMPTION = PREEMPTIVE",
    );
    let victim = cluster.start_job(format!("'echo victim >>runs; {}'", gate("go")));
    cluster.await_text("runs");
    cluster.output_of("-q urgent 'echo preemptor >>runs; touch go'");
    cluster.output(victim);
    assert_eq!(cluster.read("runs"), "victim\npreemptor\nvictim\n");
}

#[test]
fn an_exclusive_job_has_its_host_to_itself() {
    let cluster = site(4, "EXCLUSIVE = Y", "").start();
    let first = cluster.start_job("sleep 600");
    let exclusive = cluster.submit("-x sleep 600");
    await_reason(&cluster, exclusive, "exclusive execution not satisfied");
    kill(&cluster, first);
    cluster.await_fields(exclusive, "stat", "RUN");
    await_reason(&cluster, cluster.submit("true"), "Running an exclusive job");
}

#[test]
fn a_wide_job_reserves_slots_and_only_a_short_job_passes_it() {
    let cluster = site(4, "BACKFILL = Y", "SLOT_RESERVE = MAX_RESERVE_TIME[1000]").start();
    let first = cluster.start_job("-n 2 -W 60 sleep 600");
    let wide = cluster.submit(format!("-q urgent -n 4 {ORDER}"));
    let long = cluster.submit(format!("-W 90 {ORDER}"));
    let short = cluster.submit(format!("-W 30 {ORDER}"));
    cluster.output(short);
    await_reason(&cluster, long, "reserved for another pending job");
    kill(&cluster, first);
    cluster.output(long);
    assert_eq!(cluster.read("order"), format!("{short}\n{wide}\n{long}\n"));
}

#[test]
fn an_advance_reservation_keeps_its_slots_and_ends_its_jobs() {
    let cluster = site(2, "", "").start();
    let (user, host) = (&cluster.user().name, cluster.own_host());
    cluster.ok(format!("brsvadd -N mine -n 1 -m {host} -u {user} -t $(date -d '-1 hour' +%H:%M)-$(date -d '+1 hour' +%H:%M)"));
    cluster.start_job("sleep 600");
    let outsider = cluster.submit("true");
    await_reason(&cluster, outsider, "held by an advance reservation");
    let insider = cluster.start_job("-U mine sleep 600");
    cluster.ok("brsvdel mine");
    assert!(cluster.ending(insider).contains("TERM_DEADLINE"));
    cluster.output(outsider);
}

#[test]
fn limits_hold_and_a_user_keeps_to_their_cap_on_hosts() {
    let limit = section("Limit", "NAME = chips; PROJECTS = chip; SLOTS = 1");
    let users = section("User", "USER_NAME MUSTER_MAX_HOSTS; default 1");
    let cluster =
        site(2, "", "").hosts(2).file("lsb.resources", &limit).file("lsb.users", &users).start();
    let first = cluster.start_job("-P chip sleep 600");
    await_reason(&cluster, cluster.submit("-P chip true"), "Limit Name: chips, Limit Value: 1");
    let second = cluster.start_job("sleep 600");
    assert_eq!(cluster.fields(first, "exec_host"), cluster.fields(second, "exec_host"));
    await_reason(&cluster, cluster.submit("true"), "limit of hosts: 1 host");
}

#[test]
fn a_guaranteed_slot_is_kept_for_its_owner_and_lent_to_short_jobs() {
    let pool = "NAME = kept; TYPE = slots; DISTRIBUTION = ([gold, 50%]); LOAN_POLICIES = QUEUES[all] DURATION[10]";
    let cluster = site(2, "", "")
        .file("lsb.serviceclasses", &section("ServiceClass", "NAME = gold; GOALS = [GUARANTEE]"))
        .file("lsb.resources", &section("GuaranteedResourcePool", pool))
        .start();
    cluster.start_job("sleep 600");
    let long = cluster.submit("true");
    cluster.output_of("-W 5 true");
    cluster.output_of("-sla gold true");
    await_reason(&cluster, long, "guaranteed pool <kept>");
}

#[test]
fn a_closed_dispatch_window_holds_back_and_a_closed_run_window_suspends() {
    let cluster = site(4, "", "").start();
    let closed = cluster.ok("echo $(date -d '+6 hours' +%H:00)-$(date -d '+8 hours' +%H:00)");
    let running = start_watched(&cluster, "");
    change_queues(&cluster, &format!("DISPATCH_WINDOW = {closed}"), "");
    let pending = cluster.submit("true");
    await_reason(&cluster, pending, "inactivated by its time windows");
    await_states(&cluster, running, "RUN", 'S');
    change_queues(&cluster, &format!("RUN_WINDOW = {closed}"), "");
    await_states(&cluster, running, "SSUSP", 'T');
    change_queues(&cluster, "", "");
    await_states(&cluster, running, "RUN", 'S');
    cluster.output(pending);
}

#[test]
fn load_thresholds_hold_back_suspend_and_resume() {
    let parameters = section(
        "Parameters",
        "DEFAULT_QUEUE = normal; JOB_ACCEPT_INTERVAL = 0; SBD_SLEEP_TIME = 1",
    );
    let cluster = site(4, "", "").file("lsb.params", &parameters).start();
    let running = start_watched(&cluster, "");
    cluster.start_job("-q urgent sleep 600");
    // No machine has this much free memory.
    change_queues(&cluster, "mem = 999999999/999999999", "");
    await_states(&cluster, running, "SSUSP", 'T');
    let pending = cluster.submit("true");
    await_reason(&cluster, pending, "Load index (mem) is beyond threshold");
    change_queues(&cluster, "mem = 1/1", "");
    await_states(&cluster, running, "RUN", 'S');
    cluster.output(pending);
}
