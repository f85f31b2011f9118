//! The forms of `bacct`.

use muster_messages::JobReference;

use super::summary::{Account, Summary};
use crate::commands::format::keep_tail;
use crate::commands::listing::long::{Layout, RULE, Writer, phrases};
use crate::commands::listing::{Listing, Pieces, Row};
use crate::commands::report::Report;
use crate::commands::selection::show_reference;

const BRIEF_HEADER: &str =
    "\nU/UID   QUEUE   SUBMIT_TIME       CPU_T TURNAROUND FROM    EXEC_ON JOB_NAME\n";

/// What stands between the heading and the summary.
#[derive(Clone, Copy)]
pub enum Form {
    Summary,
    Brief { is_wide: bool },
    Long(Layout),
}

pub struct Output<'a> {
    form: Form,
    heading: &'a str,
    /// By the time at which each job ended.
    pieces: Pieces<Option<i64>>,
    summary: Summary,
}

impl<'a> Output<'a> {
    pub fn new(form: Form, heading: &'a str) -> Self {
        Self { form, heading, pieces: Pieces::default(), summary: Summary::default() }
    }
}

impl Listing for Output<'_> {
    fn add(&mut self, row: &Row) {
        let (account, end) = (Account::of(row), row.element.finish_time);
        self.summary.add(&account);
        match self.form {
            Form::Summary => {}
            Form::Brief { is_wide } => {
                self.pieces.add(end, |report| report.line(brief(row, &account, is_wide)));
            }
            Form::Long(layout) => {
                self.pieces.add(end, |report| long(Writer { report, row, layout }, &account));
            }
        }
    }

    /// Finding nothing is no failure: Toil asks about a job that is UNKWN, and stops on a failure.
    fn finish(self, missing: &[JobReference]) -> Report {
        if self.summary.is_empty() {
            return Report::notice("No matching job found");
        }
        let head = format!("{}{RULE}", self.heading);
        let stdout = match self.form {
            Form::Summary => head,
            Form::Brief { .. } => self.pieces.join(&(head + BRIEF_HEADER), ""),
            Form::Long(_) => self.pieces.join(&head, ""),
        };
        let mut report = Report { stdout, ..Report::default() };
        self.summary.write(&mut report);
        for reference in missing {
            report.note(format!("Job <{}>: No matching job found", show_reference(reference)));
        }
        report
    }
}

fn brief(row: &Row, account: &Account, is_wide: bool) -> String {
    let fit = |text: &str| if is_wide { format!("{text:7}") } else { format!("{text:7.7}") };
    let job = row.job;
    let [user, queue, from, host] =
        [&job.user, &job.queue, &job.from_host, row.first_host().unwrap_or("-")].map(fit);
    let name = if is_wide { row.name() } else { keep_tail(&row.name(), 10) };
    let (time, Account { cpu, turnaround, .. }) = (row.style.time(job.submit_time), account);
    format!("{user} {queue} {time} {cpu:10.1} {turnaround:10.0} {from} {host} {name}")
}

fn long(mut writer: Writer, account: &Account) {
    let (row, element) = (writer.row, writer.row.element);
    writer.heading(&phrases::standing(row));
    writer.event(row.job.submit_time, &(phrases::submission(row, None) + ";"));
    if let Some(time) = element.start_time {
        writer.event(time, &format!("Dispatched to {};", phrases::hosts(&element.hosts)));
    }
    if let Some(time) = element.finish_time {
        writer.event(time, &(phrases::completion(row) + "."));
    }
    let Account { cpu, wait, turnaround, hog_factor, .. } = account;
    let [memory, swap] = [row.memory_bytes(), row.swap_bytes()]
        .map(|bytes| row.style.views.size(bytes.unwrap_or_default() as f64));
    let status = phrases::outcome(row);
    writer.block([
        "Accounting information about this job:",
        "     CPU_T     WAIT     TURNAROUND   STATUS     HOG_FACTOR    MEM    SWAP",
        &format!(
            "{cpu:10.2} {wait:8.0} {turnaround:14.0} {status:>8} {hog_factor:14.4} \
             {memory:>6} {swap:>7}"
        ),
        RULE.trim_end(),
    ]);
}
