//! Turns the leader's answer into the form that was ordered, and says what is missing.

use std::collections::HashMap;

use bstr::ByteSlice;
use muster_messages::{JobFilter, JobQuery, JobReference};

use super::form::Form;
use super::order::Rank;
use super::totals::{Array, Counts, SLOTS_HEADER};
use super::{Order, fields, long};
use crate::commands::format::json;
use crate::commands::listing::long::{RULE, Writer};
use crate::commands::listing::{Listing, Pieces, Row, Style, states};
use crate::commands::report::{FAILED, Report};
use crate::commands::selection::show_reference;

pub struct Output<'a> {
    order: &'a Order,
    style: &'a Style,
    /// For JSON, where a missing job's record stands among the others: where each job was named.
    places: HashMap<u64, usize>,
    pieces: Pieces<Rank>,
    slots: Counts,
    /// The one that is being counted.
    array: Option<Array>,
    complaints: Vec<String>,
}

impl<'a> Output<'a> {
    pub fn new(order: &'a Order, style: &'a Style) -> Self {
        let named = if matches!(order.form, Form::Json(_)) { &order.query.jobs[..] } else { &[] };
        let places = named.iter().enumerate().rev().map(|(place, named)| (named.job, place));
        Self {
            order,
            style,
            places: places.collect(),
            pieces: Pieces::default(),
            slots: Counts::default(),
            array: None,
            complaints: Vec::new(),
        }
    }

    fn named(&self, job: u64) -> Rank {
        Rank::Named(self.places.get(&job).copied().unwrap_or_default())
    }

    fn end_array(&mut self) {
        let (Some(array), &Form::Arrays { is_wide }) = (self.array.take(), &self.order.form) else {
            return;
        };
        let query = &self.order.query;
        match array.line(is_wide, self.style) {
            Some(line) if array.has_any(&query.states().collect::<Vec<_>>()) => {
                self.pieces.add(Rank::Named(0), |report| report.line(line));
            }
            None if !query.jobs.is_empty() => {
                self.complaints.push(format!("Job <{}> is not a job array", array.job));
            }
            _ => {}
        }
    }

    fn header(&self) -> Option<String> {
        match &self.order.form {
            Form::Table(table, _) => Some(table.header(self.style)),
            Form::Columns(columns, _) => Some(columns.header()),
            Form::Arrays { .. } => Some(Array::header(self.style)),
            Form::Slots => Some(SLOTS_HEADER.into()),
            Form::Json(_) | Form::Long(..) => None,
        }
    }

    /// The document itself says what is missing, and clients take a failure as no document.
    fn document(mut self, missing: &[JobReference]) -> Report {
        for reference in missing {
            let pairs = [("JOBID", show_reference(reference)), ("ERROR", not_found(reference))];
            self.pieces.add(self.named(reference.job), |it| it.stdout += &json::record(pairs));
        }
        let stdout = json::document("bjobs", "JOBS", self.pieces.sorted());
        Report { stdout, ..Report::default() }
    }
}

impl Listing for Output<'_> {
    fn add(&mut self, row: &Row) {
        let order = self.order;
        let rank =
            if order.query.jobs.is_empty() { Rank::of(row) } else { self.named(row.job.job) };
        let value = |column: &_| fields::value(column, row);
        match order.form {
            Form::Table(table, reasons) => self.pieces.add(rank, |report| {
                table.add_row(report, row);
                reasons.lines(row).iter().for_each(|line| report.line(line));
            }),
            Form::Columns(ref columns, reasons) => self.pieces.add(rank, |report| {
                report.line(columns.line(value));
                reasons.lines(row).iter().for_each(|line| report.line(line));
            }),
            Form::Json(ref columns) => {
                self.pieces.add(rank, |it| it.stdout += &columns.record(value))
            }
            Form::Long(layout, reasons) => {
                self.pieces
                    .add(rank, |report| long::write(Writer { report, row, layout }, reasons));
            }
            Form::Arrays { .. } => {
                if self.array.as_ref().is_some_and(|array| array.job != row.job.job) {
                    self.end_array();
                }
                self.array.get_or_insert_with(|| Array::new(row)).add(row);
            }
            Form::Slots => {
                let slots = if row.is_waiting() { row.job.min_slots.into() } else { row.slots() };
                self.slots.add(row.element.state(), slots);
            }
        }
    }

    fn finish(mut self, missing: &[JobReference]) -> Report {
        let order = self.order;
        if matches!(order.form, Form::Json(_)) {
            return self.document(missing);
        }
        self.end_array();
        if !self.slots.is_empty() {
            self.pieces.add(Rank::Started, |report| report.line(self.slots.slots_line()));
        }
        let has_rows = !self.pieces.is_empty();
        self.complaints.extend(missing.iter().map(not_found));
        if !has_rows && self.complaints.is_empty() {
            self.complaints.push(nothing_found(&order.query));
        }

        let header = self.header().filter(|_| order.has_header).map(Report::success);
        let between = if matches!(order.form, Form::Long(..)) { RULE } else { "" };
        let stdout = self.pieces.join(&header.unwrap_or_default().stdout, between);
        let mut report = Report { stdout, ..Report::default() };
        self.complaints.iter().for_each(|complaint| report.note(complaint));
        // By default LSF fails only when it finds some of the named jobs and misses others.
        if !self.complaints.is_empty() && (order.is_strict || has_rows) {
            report.code = FAILED;
        }
        report
    }
}

fn not_found(reference: &JobReference) -> String {
    format!("Job <{}> is not found", show_reference(reference))
}

fn nothing_found(query: &JobQuery) -> String {
    let JobFilter { name, queue, host, .. } = query.filter.clone().unwrap_or_default();
    let mut line = match (name, states::adjective(query)) {
        (Some(name), _) => format!("Job <{}> is not found", name.as_bstr()),
        (None, Some(kind)) => format!("No {kind} job found"),
        (None, None) => "No job found".into(),
    };
    line.extend(queue.map(|queue| format!(" in queue <{queue}>")));
    line.extend(host.map(|host| format!(" on host/group <{host}>")));
    line
}
