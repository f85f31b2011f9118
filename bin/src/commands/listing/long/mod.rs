//! The long forms: paragraphs about a job, and blocks below them.

mod blocks;
pub mod phrases;

use super::{Row, Style};
use crate::commands::options::Options;
use crate::commands::report::Report;

/// What parts two jobs.
pub const RULE: &str =
    "------------------------------------------------------------------------------\n";

const LINE_WIDTH: usize = 79;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// `-l`.
    Wrapped,
    /// `-UF`.
    Unwrapped,
}

impl Layout {
    /// `None` unless a long form is asked for.
    pub fn of(options: &Options) -> Option<Self> {
        let wrapped = options.has("l").then_some(Self::Wrapped);
        options.has("UF").then_some(Self::Unwrapped).or(wrapped)
    }
}

/// Writes about one element.
pub struct Writer<'a> {
    pub report: &'a mut Report,
    pub row: &'a Row<'a>,
    pub layout: Layout,
}

impl Writer<'_> {
    /// Parsers undo the wrapping by deleting each line end with the indent after it. So a line is
    /// broken wherever it is full, and keeps its blanks.
    pub fn paragraph(&mut self, text: &str) {
        self.wrap(String::new(), text);
    }

    /// Goes on with a paragraph, on a line of its own.
    pub fn continuation(&mut self, text: &str) {
        self.wrap(indent(self.row.style), text);
    }

    fn wrap(&mut self, mut line: String, text: &str) {
        let mut width = line.len();
        for letter in text.chars() {
            if width == LINE_WIDTH && self.layout == Layout::Wrapped {
                self.report.line(&line);
                line = indent(self.row.style);
                width = line.len();
            }
            line.push(letter);
            width += 1;
        }
        self.report.line(line);
    }

    /// A paragraph that begins with a time.
    pub fn event(&mut self, time: i64, text: &str) {
        self.paragraph(&format!("{}: {text}", self.row.style.stamp(time)));
    }

    /// A blank line, and the paragraph that says which job this is.
    pub fn heading(&mut self, standing: &[String]) {
        self.report.line("");
        self.paragraph(&phrases::identity(self.row, standing));
    }

    /// A blank line, and lines that are never wrapped.
    pub fn block(&mut self, lines: impl IntoIterator<Item: AsRef<str>>) {
        self.report.line("");
        lines.into_iter().for_each(|line| self.report.line(line));
    }
}

/// As wide as the time at the start of an event.
fn indent(style: &Style) -> String {
    " ".repeat(if style.shows_year { 26 } else { 21 })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::samples::{job, pending, style};
    use super::*;

    proptest! {
        #![proptest_config(muster_model::testing::seeded())]

        #[test]
        fn deleting_the_breaks_gives_the_paragraph_back(text in "[a é]{1,300}", shows_year: bool) {
            let (job, style) = (job(1, "a", pending()), Style { shows_year, ..style() });
            let row = Row { job: &job, element: &job.elements[0], style: &style };
            let mut report = Report::default();
            Writer { report: &mut report, row: &row, layout: Layout::Wrapped }.paragraph(&text);

            let widths: Vec<_> = report.stdout.lines().map(|line| line.chars().count()).collect();
            let (last, full) = widths.split_last().unwrap();
            prop_assert!(*last <= 79 && full.iter().all(|&width| width == 79));
            let seam = format!("\n{:1$}", "", if shows_year { 26 } else { 21 });
            prop_assert_eq!(report.stdout.replace(&seam, ""), text + "\n");
        }
    }
}
