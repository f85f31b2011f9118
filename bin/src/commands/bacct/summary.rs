//! What each job is charged with, and the sums of that.

use muster_messages::JobState;

use crate::commands::listing::{Row, ended};
use crate::commands::report::Report;

/// The width of a label with its value.
const CELL_WIDTH: usize = 34;

/// One job's figures, over all its attempts. Times are in seconds.
pub struct Account {
    is_done: bool,
    pub cpu: f64,
    pub wait: f64,
    pub turnaround: f64,
    /// CPU time over turnaround time.
    pub hog_factor: f64,
}

impl Account {
    pub fn of(row: &Row) -> Self {
        let times = row.element.times.unwrap_or_default();
        let ends = row.element.events.iter().filter_map(ended);
        let requeued = ends.rev().skip(1).filter_map(|attempt| attempt.usage);
        let [cpu, wait, turnaround] = [
            row.cpu_milliseconds() + requeued.map(|usage| usage.cpu_milliseconds).sum::<u64>(),
            times.pending_milliseconds + times.held_milliseconds,
            row.turnaround_milliseconds(),
        ]
        .map(|milliseconds| milliseconds as f64 / 1000.0);
        let hog_factor = if turnaround > 0.0 { cpu / turnaround } else { 0.0 };
        Self { is_done: row.element.state() == JobState::Done, cpu, wait, turnaround, hog_factor }
    }
}

#[derive(Default)]
pub struct Summary {
    done: u64,
    exited: u64,
    cpu: Spread,
    wait: Spread,
    turnaround: Spread,
    hog_factor: Spread,
}

/// Of numbers that are never negative.
struct Spread {
    sum: f64,
    most: f64,
    least: f64,
}

impl Default for Spread {
    fn default() -> Self {
        Self { sum: 0.0, most: 0.0, least: f64::INFINITY }
    }
}

impl Spread {
    fn add(&mut self, value: f64) {
        self.sum += value;
        self.most = self.most.max(value);
        self.least = self.least.min(value);
    }

    fn extremes(&self, noun: &str, decimals: usize) -> String {
        let most = cell(&format!("Maximum {noun}"), self.most, decimals);
        pair(most, cell(&format!("Minimum {noun}"), self.least, decimals))
    }
}

impl Summary {
    pub fn add(&mut self, account: &Account) {
        *if account.is_done { &mut self.done } else { &mut self.exited } += 1;
        self.cpu.add(account.cpu);
        self.wait.add(account.wait);
        self.turnaround.add(account.turnaround);
        self.hog_factor.add(account.hog_factor);
    }

    pub fn is_empty(&self) -> bool {
        self.done + self.exited == 0
    }

    pub fn write(&self, report: &mut Report) {
        let Self { done, exited, cpu, wait, turnaround, hog_factor } = self;
        let average = |spread: &Spread| spread.sum / (done + exited) as f64;
        let lines = [
            pair(
                cell("Total number of done jobs", *done as f64, 0),
                cell("Total number of exited jobs", *exited as f64, 0),
            ),
            pair(
                cell("Total CPU time consumed", cpu.sum, 1),
                cell("Average CPU time consumed", average(cpu), 1),
            ),
            cpu.extremes("CPU time of a job", 1),
            cell("Total wait time in queues", wait.sum, 1),
            cell("Average wait time in queue", average(wait), 1),
            wait.extremes("wait time in queue", 1),
            cell("Average turnaround time", average(turnaround), 0) + " (seconds/job)",
            turnaround.extremes("turnaround time", 0),
            cell("Average hog factor of a job", average(hog_factor), 2)
                + " ( cpu time / turnaround time )",
            hog_factor.extremes("hog factor of a job", 2),
        ];
        report.line("");
        report.line("SUMMARY:      ( time unit: second )");
        lines.iter().for_each(|line| report.line(format!(" {line}")));
    }
}

fn cell(label: &str, value: f64, decimals: usize) -> String {
    format!("{label}: {value:0$.decimals$}", CELL_WIDTH - label.len() - 2)
}

fn pair(left: String, right: String) -> String {
    format!("{left}      {right}")
}
