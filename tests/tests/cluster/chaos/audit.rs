//! Holds the evidence against the promises.

use std::fmt;

use super::evidence::{Attempt, Bill, Dossier, Ending, Evidence, Outage};
use super::workload::Order;

#[derive(Default)]
pub struct Verdict {
    pub jobs: usize,
    pub violations: Vec<String>,
    on_several_hosts: usize,
    rerunnable: usize,
    lost_attempts: usize,
    /// Those whose last attempt was lost.
    lost_jobs: usize,
}

pub fn judge(evidence: &Evidence) -> Verdict {
    let mut verdict = Verdict::default();
    for (id, job) in &evidence.jobs {
        let is_lost = |attempt: &&Attempt| attempt.ending == Ending::Lost;
        verdict.jobs += job.orders.len();
        verdict.on_several_hosts += job.orders.iter().filter(|it| it.hosts() > 1).count();
        verdict.rerunnable += job.orders.iter().filter(|it| it.is_rerunnable()).count();
        verdict.lost_attempts += job.attempts.iter().filter(is_lost).count();
        verdict.lost_jobs += job.attempts.last().filter(is_lost).iter().count();
        if let Err(violation) = check(job, &evidence.outages) {
            verdict.violations.push(format!("job {id} {violation}: {job:?}"));
        }
    }
    verdict
}

type Finding = Result<(), &'static str>;

fn require(holds: bool, violation: &'static str) -> Finding {
    holds.then_some(()).ok_or(violation)
}

fn check(job: &Dossier, outages: &[Outage]) -> Finding {
    let [order] = job.orders[..] else { return Err("is not that of exactly one bsub") };
    let (last, earlier) = job.attempts.split_last().ok_or("is unknown to bhist")?;
    let is_excused = |attempt| was_lost_in_an_outage(attempt, outages);
    require(earlier.is_empty() || order.is_rerunnable(), "was rerun without -r")?;
    require(earlier.iter().all(is_excused), "was rerun without a reboot")?;
    require(last.hosts.len() == order.hosts(), "got the wrong number of hosts")?;
    check_runs(job, order)?;
    if last.ending == Ending::Lost {
        require(is_excused(last), "was lost without a reboot")?;
        require(!order.is_rerunnable(), "was not rerun")?;
    } else {
        require(last.ending == Ending::Code(order.exit_code()), "has the wrong exit code")?;
        let run = job.runs.last().filter(|run| run.has_ended && run.hosts == last.hosts);
        require(run.is_some(), "did not run to its end where bhist says")?;
    }
    let (user, project, hosts) = ("root".into(), order.project(), last.hosts.clone());
    let due = Bill { user, project, is_done: last.ending == Ending::Code(0), hosts };
    require(job.bills == [due], "is not billed once and rightly")
}

/// Each run needs an attempt of its own. An attempt that was lost may have had no run.
fn check_runs(job: &Dossier, order: Order) -> Finding {
    let mut attempts = job.attempts.iter();
    for run in &job.runs {
        require(run.order == order, "ran the script of another")?;
        require(attempts.any(|attempt| attempt.hosts == run.hosts), "ran twice in one attempt")?;
    }
    Ok(())
}

fn was_lost_in_an_outage(attempt: &Attempt, outages: &[Outage]) -> bool {
    let strikes = |Outage { host, span }: &Outage| {
        attempt.hosts.contains(host)
            && attempt.span.start() <= span.end()
            && span.start() <= attempt.span.end()
    };
    attempt.ending == Ending::Lost && outages.iter().any(strikes)
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let wrong = self.violations.len();
        for (count, what) in [
            (self.jobs, "jobs"),
            (self.on_several_hosts, "of them on several hosts"),
            (self.rerunnable, "of them rerunnable"),
            (self.lost_attempts, "attempts reported as lost"),
            (self.lost_jobs, "jobs that ended so"),
            (wrong, "jobs lost without a reboot, doubled, or with a wrong exit code or account"),
        ] {
            writeln!(formatter, "{count:7}  {what}")?;
        }
        let rate = |failed| 100.0 * (1.0 - failed as f64 / self.jobs as f64);
        writeln!(formatter, "Every promise kept for {:.3}% of the jobs.", rate(wrong))?;
        writeln!(formatter, "Ran to their end: {:.3}%.", rate(wrong + self.lost_jobs))
    }
}

mod tests {
    use super::super::evidence::Run;
    use super::*;

    /// A rerunnable job that lost an attempt on `host1`, and then exited with 5 on `host2`.
    fn sound() -> (Dossier, Outage) {
        let order = Order(489);
        let on = |host: &str| vec![host.to_owned()];
        let run = |host, has_ended| Run { order, hosts: on(host), boot: 1, began: 0, has_ended };
        let (user, project) = ("root".into(), order.project());
        let job = Dossier {
            orders: vec![order],
            runs: vec![run("host1", false), run("host2", true)],
            attempts: vec![
                Attempt { hosts: on("host1"), span: 10..=20, ending: Ending::Lost },
                Attempt { hosts: on("host2"), span: 21..=22, ending: Ending::Code(5) },
            ],
            bills: vec![Bill { user, project, is_done: false, hosts: on("host2") }],
        };
        (job, Outage { host: "host1".into(), span: 15..=25 })
    }

    #[track_caller]
    fn assert_caught(violation: &str, spoil: impl FnOnce(&mut Dossier, &mut Outage)) {
        let (mut job, mut outage) = sound();
        spoil(&mut job, &mut outage);
        assert_eq!(check(&job, &[outage]), Err(violation));
    }

    #[test]
    fn the_audit_sees_every_broken_promise() {
        let (job, outage) = sound();
        assert_eq!(check(&job, &[outage]), Ok(()));
        assert_caught("is not that of exactly one bsub", |job, _| job.orders.clear());
        assert_caught("is not that of exactly one bsub", |job, _| job.orders.push(Order(1)));
        assert_caught("is unknown to bhist", |job, _| job.attempts.clear());
        assert_caught("was rerun without -r", |job, _| job.orders = vec![Order(19)]);
        assert_caught("was rerun without a reboot", |_, outage| outage.span = 21..=25);
        assert_caught("was rerun without a reboot", |_, outage| outage.span = 1..=9);
        assert_caught("was rerun without a reboot", |_, outage| outage.host = "host2".into());
        assert_caught("ran twice in one attempt", |job, _| job.runs.push(job.runs[1].clone()));
        assert_caught("ran the script of another", |job, _| job.runs[1].order = Order(1));
        assert_caught("did not run to its end where bhist says", |job, _| job.runs.truncate(1));
        assert_caught("was lost without a reboot", |job, _| job.attempts[1].ending = Ending::Lost);
        assert_caught("has the wrong exit code", |job, _| job.attempts[1].ending = Ending::Code(0));
        let misbilled = "is not billed once and rightly";
        assert_caught(misbilled, |job, _| job.bills.push(job.bills[0].clone()));
        assert_caught(misbilled, |job, _| job.bills[0].project = "another".into());
    }
}
