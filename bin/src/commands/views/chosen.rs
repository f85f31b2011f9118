//! `-o` and `-json` in the views.

use muster_model::Size;

use super::style::Style;
use crate::commands::format::{Column, Columns, Field, field, json};
use crate::commands::options::{OptionSpec, Options, honoured};
use crate::commands::report::{Failure, Report};

pub const FORMAT: OptionSpec = honoured(
    "o",
    "format",
    "Choose the columns: \"field[:[-][width]] ... [delimiter='c']\", or all",
);
pub const JSON: OptionSpec = honoured("json", "", "Print the columns of -o as JSON");

/// Finds the value of a field in one row of a listing.
pub type Source<Row> = fn(&Row) -> Cell;

/// The value of one field.
pub enum Cell {
    Missing,
    Text(String),
    /// It is shown in the unit that the format gives, or else as in the usual table.
    Size(Size),
    /// Likewise, but otherwise as this text.
    Limit(Size, String),
}

/// What `-o` can show of a command's rows.
pub struct Fields<Row: 'static> {
    pub command: &'static str,
    /// What JSON calls the rows.
    pub noun: &'static str,
    pub fields: &'static [Field<Source<Row>>],
}

/// What `-o` asks for.
pub struct Chosen<Row: 'static> {
    of: &'static Fields<Row>,
    columns: Columns<Source<Row>>,
}

impl<Row> Fields<Row> {
    /// `None` if the options ask for one of the command's own forms.
    pub fn choose(&'static self, options: &Options) -> Result<Option<Chosen<Row>>, Failure> {
        super::check_apart(options, "o", &["l", "r", "s"])?;
        super::check_apart(options, "json", &["noheader"])?;
        match options.text("o")? {
            Some(format) => self.parse(&format).map(Some),
            None if options.has("json") => Err(Failure::Usage("-json needs -o".into())),
            None => Ok(None),
        }
    }

    pub fn parse(&'static self, format: &str) -> Result<Chosen<Row>, Failure> {
        Ok(Chosen { of: self, columns: Columns::parse(format, self.fields)? })
    }
}

impl<Row> Chosen<Row> {
    /// The full name of each field.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.columns.columns.iter().map(|column| column.field.name())
    }

    pub fn show(&self, report: &mut Report, rows: &[Row], options: &Options, style: &Style) {
        let value = |row: &Row, column: &Column<Source<Row>>| match (column.field.source)(row) {
            Cell::Missing => None,
            Cell::Text(text) => Some(text),
            Cell::Size(size) => Some(column.size(size, |size| style.size(size.0 as f64))),
            Cell::Limit(size, usual) => Some(column.size(size, |_| usual)),
        };
        if options.has("json") {
            let records = rows.iter().map(|row| self.columns.record(|column| value(row, column)));
            report.stdout += &json::document(self.of.command, self.of.noun, records);
            return;
        }
        if !rows.is_empty() && !options.has("noheader") {
            report.line(self.columns.header());
        }
        rows.iter().for_each(|row| report.line(self.columns.line(|column| value(row, column))));
    }
}

/// A field whose value is a size, and so takes a unit.
pub const fn sized<Row>(
    names: &'static str,
    width: usize,
    source: Source<Row>,
) -> Field<Source<Row>> {
    field(names, width, source).with_unit()
}

/// A field whose title is as in the usual table, and not in upper case.
pub const fn titled<Row>(
    names: &'static str,
    width: usize,
    source: Source<Row>,
) -> Field<Source<Row>> {
    field(names, width, source).keeping_case()
}

pub fn text(value: impl ToString) -> Cell {
    Cell::Text(value.to_string())
}

pub fn maybe(value: Option<impl ToString>) -> Cell {
    value.map_or(Cell::Missing, text)
}
