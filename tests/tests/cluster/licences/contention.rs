//! Many more jobs than licences.

use muster_tests::{Running, gate, wait_until};

use super::{Farm, ONE_TOKEN, await_totals, roomy};

const JOBS: usize = 200;
const ISSUED: usize = 10;
const OUTSIDE: usize = 3;

/// Starts a program outside the cluster, and waits until the master counts what it holds.
fn start_outsider(farm: &Farm, arguments: &str) -> Running {
    let outsider = farm.shell.spawn(format!("exec \"$TOOL\" sim --count {OUTSIDE} {arguments}"));
    await_totals(&farm.shell, [0, 0, ISSUED - OUTSIDE, OUTSIDE].map(|count| count as u32));
    outsider
}

/// Looks at the running jobs again and again, for as long as others wait.
fn running_while_jobs_wait(farm: &Farm) -> Vec<usize> {
    let mut samples = Vec::new();
    wait_until("the last job to start", || {
        let states = farm.shell.run("bjobs -noheader -o stat").stdout;
        let jobs_wait = states.contains("PEND");
        samples.extend(jobs_wait.then(|| states.matches("RUN").count()));
        !jobs_wait
    });
    samples
}

fn check_rush(server: &str, outsider: &str) {
    let farm = Farm::start(roomy().hosts(2), &format!("sim={ISSUED} {server}"), "");
    let mut outsider = start_outsider(&farm, outsider);
    let mut random = fastrand::Rng::with_seed(5);
    farm.shell.ok("badmin qinact normal");
    for _ in 0..JOBS {
        // Some check out before the next poll, and some only after several.
        let (delay, hold) = (random.f32() * 0.6, random.f32() * 0.3);
        let tool = format!("\"$TOOL\" sim --delay {delay} --hold {hold}");
        farm.shell.submit(format!("-J rush -o /dev/null {ONE_TOKEN} '{tool}'"));
    }
    farm.shell.ok("badmin qact normal");
    let samples = running_while_jobs_wait(&farm);
    farm.shell.ok("bwait -w 'ended(rush*)'");

    assert_eq!(farm.server.tally("denied"), 0);
    assert_eq!(farm.server.tally("granted"), JOBS as u64 + 1);
    assert_eq!(farm.shell.ok("bjobs -a -noheader -o stat"), "DONE\n".repeat(JOBS));
    assert!(outsider.is_running());
    assert_eq!(samples.iter().max(), Some(&(ISSUED - OUTSIDE)));
    let percent = 100 * samples.iter().sum::<usize>() / (samples.len() * (ISSUED - OUTSIDE));
    assert!(percent > 90, "{percent}% of the tokens were promised or checked out: {samples:?}");
    await_totals(&farm.shell, [0, 0, ISSUED - OUTSIDE, OUTSIDE].map(|count| count as u32));
}

#[test]
fn late_checkouts_never_fail_and_leave_few_tokens_idle() {
    check_rush("--no-pids", "--user ann --host desk");
}

#[test]
fn process_ids_tell_jobs_from_their_users_own_program_on_the_same_host() {
    check_rush("", "");
}

#[test]
fn under_lasting_contention_each_project_settles_within_a_token_of_its_share() {
    const PROJECTS: [(&str, f64); 3] = [("cpu", 5.0), ("gpu", 10.0 / 3.0), ("io", 5.0 / 3.0)];
    let farm = Farm::start(roomy(), "sim=10", "DISTRIBUTION = Lan(cpu 3 gpu 2 io 1)");
    let flood = |project: &str, first: &str, hold: f32| {
        let options = format!("-Lp {project} -J '{project}[1-1000]' -o /dev/null {ONE_TOKEN}");
        farm.shell.submit(format!("{options} '{first}; exec \"$TOOL\" sim --hold {hold}'"))
    };
    // The smallest share comes first, and borrows everything.
    let io = flood("io", &gate("go"), 0.6);
    await_totals(&farm.shell, [0, 10, 0, 0]);
    let arrays = [flood("cpu", "true", 0.2), flood("gpu", "true", 0.4), io];
    farm.shell.write("go", "");

    let await_grants = |more| {
        let goal = farm.server.tally("granted") + more;
        wait_until("more checkouts", || farm.server.tally("granted") >= goal);
    };
    await_grants(20);
    let mut sums = [0; 3];
    let rounds = 20;
    for _ in 0..rounds {
        await_grants(3);
        let running = farm.shell.listed("-r");
        for (sum, array) in sums.iter_mut().zip(arrays) {
            *sum += running.iter().filter(|job| **job == array).count();
        }
    }
    for (sum, (project, share)) in sums.into_iter().zip(PROJECTS) {
        let usual = sum as f64 / f64::from(rounds);
        assert!((usual - share).abs() <= 1.0, "{project} used {usual}, and its share is {share}");
    }
    assert_eq!(farm.server.tally("denied"), 0);
}
