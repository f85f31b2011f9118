//! The forms of `bhist`.

use muster_messages::{JobReference, Period, StateTimes};

use super::events;
use super::live::Live;
use crate::commands::format::keep_tail;
use crate::commands::listing::long::{Layout, RULE, Writer, phrases};
use crate::commands::listing::{Listing, Pieces, Row, Style};
use crate::commands::report::Report;
use crate::commands::selection::show_reference;

const TITLE: &str = "Summary of time in seconds spent in various states";
const COUNTERS: [&str; 7] = ["PEND", "PSUSP", "RUN", "USUSP", "SSUSP", "UNKWN", "TOTAL"];

#[derive(Clone, Copy)]
pub enum Form {
    Table {
        is_wide: bool,
    },
    Long(Layout),
    /// `-t`: the events within this period.
    Chronicle(Period),
}

pub struct Output<'a> {
    form: Form,
    live: &'a Live,
    style: &'a Style,
    /// A chronicle's go by their time. Others keep the leader's order.
    pieces: Pieces<i64>,
    /// The job of the row before.
    previous: Option<u64>,
}

impl<'a> Output<'a> {
    pub fn new(form: Form, live: &'a Live, style: &'a Style) -> Self {
        Self { form, live, style, pieces: Pieces::default(), previous: None }
    }

    fn add_events(&mut self, row: &Row, Period { from, until }: Period) {
        let mut add = |time: i64, job: String, text: String| {
            if from.is_none_or(|from| from <= time) && until.is_none_or(|until| time <= until) {
                let line = format!("{}: Job <{job}> {text}", row.style.stamp(time));
                self.pieces.add(time, |report| report.line(line));
            }
        };
        // An array is submitted once.
        if self.previous.replace(row.job.job) != Some(row.job.job) {
            add(row.job.submit_time, row.job.job.to_string(), submission(row));
        }
        events::sentences(row).into_iter().for_each(|(time, it)| add(time, row.reference(), it));
    }
}

impl Listing for Output<'_> {
    fn add(&mut self, row: &Row) {
        let completed = self.live.complete(row);
        let row = &Row { element: completed.as_ref().unwrap_or(row.element), ..*row };
        match self.form {
            Form::Table { is_wide } => self.pieces.add(0, |it| it.line(table_row(row, is_wide))),
            Form::Long(layout) => self.pieces.add(0, |report| long(Writer { report, row, layout })),
            Form::Chronicle(period) => self.add_events(row, period),
        }
    }

    /// It succeeds if it finds any job, since ERT reads no row of a `bhist` that fails.
    fn finish(self, missing: &[JobReference]) -> Report {
        if self.pieces.is_empty() {
            return Report::failure("No matching job found");
        }
        let stdout = match self.form {
            Form::Table { .. } => {
                let id = format!("{:1$}", "JOBID", self.style.id_width);
                let head = format!("{TITLE}:\n{id} USER    JOB_NAME  {}\n", cells(COUNTERS, 7));
                self.pieces.join(&head, "")
            }
            Form::Long(_) => self.pieces.join("", RULE),
            Form::Chronicle(_) => self.pieces.join("", ""),
        };
        let mut report = Report { stdout, ..Report::default() };
        for reference in missing {
            report.note(format!("Job <{}>: No matching job found", show_reference(reference)));
        }
        report
    }
}

/// Seconds under each of [`COUNTERS`]. A job counts as running while its host is silent.
fn counters(row: &Row) -> [u64; 7] {
    let StateTimes {
        pending_milliseconds: pending,
        held_milliseconds: held,
        running_milliseconds: running,
        stopped_milliseconds: stopped,
        suspended_milliseconds: suspended,
    } = row.element.times.unwrap_or_default();
    let mut seconds = [pending, held, running, stopped, suspended, 0, 0].map(|it| it / 1000);
    seconds[6] = seconds.iter().sum();
    seconds
}

/// Each in `width`, and a blank between them however long they are.
fn cells(cells: [impl ToString; 7], width: usize) -> String {
    cells.map(|cell| format!("{:width$}", cell.to_string())).join(" ").trim_end().into()
}

fn table_row(row: &Row, is_wide: bool) -> String {
    let (user, name) = (&row.job.user, row.name());
    let names = match is_wide {
        true => format!("{user:7} {name:9}"),
        false => format!("{user:7.7} {:9}", keep_tail(&name, 9)),
    };
    format!("{:<2$} {names} {}", row.job.job, cells(counters(row), 7), row.style.id_width)
}

fn submission(row: &Row) -> String {
    let mut left = row.element.events.iter().map(|event| &event.left_queue);
    let first = left.find(|queue| !queue.is_empty()).unwrap_or(&row.job.queue);
    phrases::submission(row, Some(first)) + ";"
}

fn long(mut writer: Writer) {
    let row = writer.row;
    writer.heading(&[]);
    writer.event(row.job.submit_time, &submission(row));
    events::sentences(row).iter().for_each(|(time, text)| writer.event(*time, text));
    writer.kept_output();
    writer.limits();
    let efficiency = row.memory_efficiency().map(|share| format!("; MEM Efficiency: {share}"));
    writer.memory("", &efficiency.unwrap_or_default());
    let end = row.element.finish_time.unwrap_or(row.style.now);
    writer.block([
        format!("{TITLE} by  {}", row.style.stamp(end)),
        format!("  {}", cells(COUNTERS, 8)),
        format!("  {}", cells(counters(row), 8)),
    ]);
}
