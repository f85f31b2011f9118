//! What the jobs, `bhist` and `bacct` each say has happened.

use std::collections::BTreeMap;
use std::fs;
use std::ops::RangeInclusive;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use muster_tests::JobId;

use super::farm::{Farm, Reboot};
use super::workload::{Order, Workload};

const DAY_SECONDS: u64 = 86_400;

/// Since the epoch. The commands show no finer times.
pub type Seconds = u64;

#[derive(Default)]
pub struct Evidence {
    pub jobs: BTreeMap<JobId, Dossier>,
    pub outages: Vec<Outage>,
}

/// All that bears one job ID.
#[derive(Clone, Debug, Default)]
pub struct Dossier {
    /// The submissions that were given this ID.
    pub orders: Vec<Order>,
    /// From the job itself.
    pub runs: Vec<Run>,
    /// From `bhist`.
    pub attempts: Vec<Attempt>,
    /// From `bacct`.
    pub bills: Vec<Bill>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    pub order: Order,
    pub hosts: Vec<String>,
    /// The number of the first host's boot.
    pub boot: usize,
    pub began: Seconds,
    pub has_ended: bool,
}

#[derive(Clone, Debug)]
pub struct Attempt {
    pub hosts: Vec<String>,
    /// From its dispatch to its end.
    pub span: RangeInclusive<Seconds>,
    pub ending: Ending,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Code(usize),
    Lost,
    /// Any other, or none.
    Unexpected(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bill {
    pub user: String,
    pub project: String,
    pub is_done: bool,
    pub hosts: Vec<String>,
}

/// From when a host was switched off until it next began a job.
pub struct Outage {
    pub host: String,
    pub span: RangeInclusive<Seconds>,
}

impl Evidence {
    pub fn gather(workload: &Workload, farm: &Farm) -> Self {
        let (mut evidence, desk) = (Self::default(), &workload.desks[0]);
        for (job, order) in workload.receipts() {
            evidence.of(job).orders.push(order);
        }
        let booted = SystemTime::now() - uptime(&fs::read_to_string("/proc/uptime").unwrap());
        let records = fs::read_to_string(&workload.records).unwrap();
        records.lines().for_each(|line| evidence.add_record(line, booted));
        for (job, text) in by_job(&desk.ok(&["bhist", "-a", "-u", "all", "-n", "0", "-UF"])) {
            evidence.of(job).attempts.extend(text.split_inclusive('\n').fold(vec![], add_event));
        }
        for (job, text) in by_job(&desk.ok(&["bacct", "-u", "all", "-UF"])) {
            evidence.of(job).bills.push(bill(text));
        }
        evidence.outages = farm.reboots.iter().map(|reboot| evidence.outage(reboot)).collect();
        evidence
    }

    fn of(&mut self, job: JobId) -> &mut Dossier {
        self.jobs.entry(job).or_default()
    }

    fn add_record(&mut self, line: &str, booted: SystemTime) {
        let words: Vec<_> = line.split(' ').collect();
        let [event, job, order, boot, began, hosts @ ..] = &words[..] else { panic!("{line:?}") };
        let (host, boot) = boot.split_once('.').unwrap();
        assert_eq!(Some(&host), hosts.first(), "a job ran on another than its first host: {line}");
        let run = Run {
            order: Order(order.parse().unwrap()),
            hosts: hosts.iter().map(|host| host.to_string()).collect(),
            boot: boot.parse().unwrap(),
            began: seconds(booted + uptime(began)),
            has_ended: false,
        };
        let runs = &mut self.of(job.parse().unwrap()).runs;
        match *event {
            "began" => runs.push(run),
            _ => runs.iter_mut().find(|it| **it == run).expect(line).has_ended = true,
        }
    }

    fn outage(&self, reboot: &Reboot) -> Outage {
        let runs = self.jobs.values().flat_map(|job| &job.runs);
        let later = runs.filter(|run| run.hosts[0] == reboot.host && run.boot > reboot.boot);
        let end = later.map(|run| run.began + 1).min().unwrap_or(Seconds::MAX);
        Outage { host: reboot.host.clone(), span: seconds(reboot.time)..=end }
    }
}

/// Each job's part of a long form.
fn by_job(text: &str) -> impl Iterator<Item = (JobId, &str)> {
    text.split("\nJob <").skip(1).map(|it| (it.split_once('>').unwrap().0.parse().unwrap(), it))
}

fn add_event(mut attempts: Vec<Attempt>, line: &str) -> Vec<Attempt> {
    let Some((stamp, event)) = line.split_once(": ") else { return attempts };
    if event.starts_with("Dispatched ") {
        let (hosts, time) = (hosts(event.split_once(", ").unwrap().0), moment(stamp));
        attempts.push(Attempt { hosts, span: time..=time, ending: Ending::Unexpected("".into()) });
    } else if let Some((attempt, ending)) = attempts.last_mut().zip(ending(event)) {
        attempt.span = *attempt.span.start()..=moment(stamp);
        attempt.ending = ending;
    }
    attempts
}

fn ending(event: &str) -> Option<Ending> {
    if let Some(rest) = event.strip_prefix("Exited with exit code ") {
        Some(Ending::Code(rest.split_once('.').unwrap().0.parse().unwrap()))
    } else if event.starts_with("Done successfully") {
        Some(Ending::Code(0))
    } else if event.starts_with("Completed <exit>; TERM_ZOMBIE") {
        Some(Ending::Lost)
    } else {
        event.starts_with("Completed <exit>; ").then(|| Ending::Unexpected(event.into()))
    }
}

fn bill(text: &str) -> Bill {
    let after = |label: &str| text.split_once(label).map_or("", |(_, rest)| rest);
    let field = |label| after(label).split('>').next().unwrap().to_owned();
    Bill {
        user: field(", User <"),
        project: field(", Project <"),
        is_done: field(", Status <") == "DONE",
        hosts: hosts(after(": Dispatched to ").lines().next().unwrap_or_default()),
    }
}

/// Those in `<host1> <host2>`.
fn hosts(text: &str) -> Vec<String> {
    text.split(['<', '>']).skip(1).step_by(2).map(str::to_owned).collect()
}

/// The latest moment at which it was the time of day with which `stamp` ends.
fn moment(stamp: &str) -> Seconds {
    let parts = stamp.rsplit(' ').next().unwrap().split(':');
    let of_day = parts.fold(0, |sum, part| 60 * sum + part.parse::<u64>().expect(stamp));
    let now = seconds(SystemTime::now());
    now - (now - of_day) % DAY_SECONDS
}

fn uptime(text: &str) -> Duration {
    Duration::from_secs_f64(text.split(' ').next().unwrap().parse().unwrap())
}

fn seconds(time: SystemTime) -> Seconds {
    time.duration_since(UNIX_EPOCH).unwrap().as_secs()
}
