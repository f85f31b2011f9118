//! The jobs, and the users who submit them.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use muster_tests::{JobId, wait_until};

use super::desk::Desk;

/// One job. All about it follows from its number, by periods that let every combination occur.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Order(pub usize);

impl Order {
    pub fn hosts(self) -> usize {
        if self.0 % 10 < 3 { 2 } else { 1 }
    }

    pub fn is_rerunnable(self) -> bool {
        (self.0 / 10).is_multiple_of(2)
    }

    pub fn exit_code(self) -> usize {
        if self.0.is_multiple_of(3) { 1 + self.0 % 97 } else { 0 }
    }

    pub fn project(self) -> String {
        format!("project{}", self.0 % 11)
    }

    /// The others end at once, and few of them would be running when a fault strikes.
    fn lingers(self) -> bool {
        self.0.is_multiple_of(13)
    }

    /// Each line is one write, so those of several jobs do not mix.
    fn script(self, records: &Path) -> String {
        format!(
            "read boot </proc/sys/kernel/random/boot_id; read uptime _ </proc/uptime
             record=\"$LSB_JOBID {} $boot $uptime $LSB_HOSTS\"
             echo began $record >>{records:?}; {}
             echo ended $record >>{records:?}; exit {}",
            self.0,
            if self.lingers() { "sleep 1" } else { ":" },
            self.exit_code()
        )
    }
}

pub struct Workload {
    pub desks: Vec<Desk>,
    /// The file to which the jobs append.
    pub records: PathBuf,
    issued: AtomicUsize,
    receipts: Mutex<Vec<(JobId, Order)>>,
}

impl Workload {
    pub fn new(desks: Vec<Desk>, directory: &Path) -> Self {
        let records = directory.join("records");
        Self { desks, records, issued: AtomicUsize::new(0), receipts: Mutex::default() }
    }

    pub fn acknowledged(&self) -> usize {
        self.receipts.lock().unwrap().len()
    }

    /// The ID that `bsub` gave for each order.
    pub fn receipts(&self) -> Vec<(JobId, Order)> {
        self.receipts.lock().unwrap().clone()
    }

    /// Submits `count` more jobs, from all hosts at once and with a `bsub` for each.
    pub fn submit(&self, count: usize) {
        let end = self.acknowledged() + count;
        let following = |number| (number < end).then_some(number + 1);
        let user = |desk| {
            while let Ok(number) =
                self.issued.fetch_update(Ordering::Relaxed, Ordering::Relaxed, following)
            {
                let job = self.bsub(desk, Order(number));
                self.receipts.lock().unwrap().push((job, Order(number)));
            }
        };
        thread::scope(|scope| {
            self.desks.iter().for_each(|desk| drop(scope.spawn(move || user(desk))));
        });
    }

    fn bsub(&self, desk: &Desk, order: Order) -> JobId {
        let (project, script) = (order.project(), order.script(&self.records));
        let mut words = vec!["bsub", "-o", "/dev/null", "-J", "chaos", "-P", &project];
        words.extend(order.is_rerunnable().then_some("-r"));
        if order.hosts() > 1 {
            words.extend(["-n", "2", "-R", "span[ptile=1]"]);
        }
        words.push(&script);
        let said = desk.ok(&words);
        let id = said.split(['<', '>']).nth(1).and_then(|id| id.parse().ok());
        id.unwrap_or_else(|| panic!("bsub said {said:?}"))
    }

    /// Waits until every host takes jobs again, and at most `slots` are asked for or in use.
    pub fn await_backlog(&self, slots: usize) {
        for desk in &self.desks {
            wait_until(&format!("{} to be back", desk.host), || {
                !desk.ok(&["bhosts", "-noheader", "-o", "status", &desk.host]).starts_with("un")
            });
        }
        wait_until("the queue to shrink", || {
            let said = self.desks[0].ok(&["bqueues", "-noheader", "-o", "njobs", "normal"]);
            said.trim().parse::<usize>().unwrap() <= slots
        });
    }
}
