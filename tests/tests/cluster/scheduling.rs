//! Which job starts next, where, and why the others wait.

use muster_tests::{Cluster, JobId, Setup};

fn kill(cluster: &Cluster, job: JobId) {
    cluster.ok(format!("bkill {job}"));
    cluster.ending(job);
}

/// Waits until `job` pends for this reason alone.
#[track_caller]
fn await_reason(cluster: &Cluster, job: JobId, reason: &str) {
    cluster.await_output(&format!("bjobs -p {job} | tail -n +3"), &format!(" {reason};\n"));
}

#[test]
fn higher_queues_go_first_and_each_is_first_come_first_served() {
    let cluster = Setup::default().slots(1).start();
    let blocker = cluster.start_job("sleep 600");
    // The options put jobs of one queue in different buckets, which must not change their order.
    let [idle, first, urgent, second, third, also_urgent] =
        ["-q idle", "", "-q priority", "-R 'rusage[mem=1]'", "", "-q priority -R 'span[hosts=1]'"]
            .map(|options| cluster.submit(format!("{options} 'echo $LSB_JOBID >>order'")));
    let order = [urgent, also_urgent, first, second, third, idle];
    assert_eq!(cluster.listed("-p"), order);
    await_reason(&cluster, first, "Job slot limit reached: 1 host");
    kill(&cluster, blocker);
    cluster.output(idle);
    assert_eq!(cluster.read("order"), order.map(|job| format!("{job}\n")).concat());
}

#[test]
fn no_more_jobs_run_than_there_are_slots() {
    let cluster = Setup::default().hosts(2).slots(2).start();
    let command = "'echo $LSB_HOSTS 1 >>events; sleep 0.02; echo $LSB_HOSTS -1 >>events'";
    cluster.output_of(format!("-J 'a[1-100]' {command}"));
    let peaks = "{ now[$1] += $2; if (now[$1] > peak) peak = now[$1] } END { print NR, peak <= 2 }";
    assert_eq!(cluster.ok(format!("awk '{peaks}' events")), "200 1\n");
}

#[test]
fn a_job_takes_slots_on_several_hosts_and_runs_once() {
    let cluster = Setup::default().hosts(3).slots(2).start();
    let wide = cluster.start_job("-n 5 'echo $LSB_HOSTS >>hosts; sleep 600'");
    assert_eq!(cluster.fields(wide, "slots nexec_host"), "5 3");
    let hosts = cluster.await_text("hosts");
    assert_eq!(hosts.trim_end().replace(' ', ":"), cluster.fields(wide, "exec_host"));
    assert_eq!(cluster.ok("bhosts -noheader | awk '{ print $6 }' | sort"), "1\n2\n2\n");

    // A job that does not fit holds up none that does.
    let pair = cluster.submit("-n 2 true");
    assert_eq!(cluster.output_of("-n 1,4 'echo $LSB_DJOB_NUMPROC'"), "1\n");
    assert_eq!(cluster.fields(pair, "stat"), "PEND");
    assert_ne!(cluster.fields(pair, "pend_reason"), "-");
    kill(&cluster, wide);
    cluster.output(pair);
    assert_eq!(cluster.output_of("-n 1,4 'echo $LSB_DJOB_NUMPROC'"), "4\n");
    assert_eq!(cluster.read("hosts"), hosts);
}

#[test]
fn span_keeps_a_job_on_one_host() {
    let cluster = Setup::default().hosts(2).slots(2).start();
    cluster.start_job("-R 'hname!=host2' sleep 600");
    let blocker = cluster.start_job("-R 'hname==host2' sleep 600");
    let together = cluster.submit("-n 2 -R 'span[hosts=1]' 'echo $LSB_MCPU_HOSTS'");
    let apart = cluster.submit("-n 2 true");
    cluster.output(apart);
    assert_eq!(cluster.fields(apart, "nexec_host"), "2");
    let reason = "Not enough processors to meet the job's spanning requirement: 2 hosts";
    await_reason(&cluster, together, reason);
    kill(&cluster, blocker);
    assert_eq!(cluster.output(together), "host2 2\n");
}

#[test]
fn reserved_memory_is_not_given_twice() {
    let cluster = Cluster::start();
    // It fits once and not twice, even if the machine's free memory moves by a third.
    let most = cluster.ok("awk '/^MemAvailable/ { print int($2 / 1024 * 0.67) }' /proc/meminfo");
    let reserve = format!("-R 'rusage[mem={}]'", most.trim_end());
    let first = cluster.start_job(format!("{reserve} sleep 600"));
    let second = cluster.submit(format!("{reserve} true"));
    cluster.output_of("-R 'rusage[mem=1]' true");
    let reason = "Job requirements for reserving resource (mem) not satisfied: 1 host";
    await_reason(&cluster, second, reason);

    cluster.leader().kill();
    cluster.up();
    await_reason(&cluster, second, reason);
    kill(&cluster, first);
    cluster.output(second);
}

#[test]
fn select_sees_the_real_host() {
    let cluster = Cluster::start();
    let megabytes = cluster.ok("awk '/^MemTotal/ { print int($2 / 1024) }' /proc/meminfo");
    let megabytes: u64 = megabytes.trim_end().parse().unwrap();
    let (never, condition) = (1, format!("select[maxmem > {}]", megabytes + 1));
    let warning = cluster.run(format!("bsub -R '{condition}' true")).stderr;
    assert!(warning.starts_with("Warning: no host could run job <1> "), "{warning}");
    cluster.output_of("-R 'select[maxmem >= mem && mem > 10 && ncpus >= 1 && ut <= 1]' true");
    await_reason(&cluster, never, "Job's resource requirements not satisfied: 1 host");
}

#[test]
fn a_queue_keeps_to_its_hosts() {
    let queue = "Begin Queue\nQUEUE_NAME = normal\nHOSTS = host2\nEnd Queue";
    let cluster = Setup::default().hosts(2).file("lsb.queues", queue).start();
    assert_eq!(cluster.output_of("-J 'a[1-12]' 'echo $LSB_HOSTS'"), "host2\n".repeat(12));
}
