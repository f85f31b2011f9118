//! The format of `bjobs -o`: `field[:[-][width]][:unit] ... [delimiter='c']`.

use muster_model::{Size, SizeUnit};

use super::fields::{FIELDS, Field, Source};
use super::row::{Row, keep_tail};
use super::sizes;
use crate::commands::report::Failure;

const WIDEST: usize = 4096;
const DELIMITER: &str = "delimiter=";

pub struct Columns {
    pub columns: Vec<Column>,
    delimiter: String,
}

pub struct Column {
    field: &'static Field,
    /// Without one, nothing is padded or cut.
    width: Option<usize>,
    right_aligned: bool,
    unit: Option<Unit>,
}

#[derive(Clone, Copy)]
enum Unit {
    Fixed(SizeUnit),
    Automatic,
}

impl Columns {
    pub fn parse(format: &str) -> Result<Self, Failure> {
        let (words, delimiter) = take_delimiter(format)?;
        let mut columns = Vec::new();
        for word in words.split_whitespace() {
            if word.eq_ignore_ascii_case("all") {
                let fields = FIELDS.iter();
                let known = fields.filter(|field| !matches!(field.source, Source::Unsupported));
                columns.extend(known.map(Column::bare));
            } else {
                columns.push(Column::parse(word)?);
            }
        }
        if columns.is_empty() {
            return Err(Failure::Refused("The format string names no field.".into()));
        }
        Ok(Self { columns, delimiter: delimiter.into() })
    }

    pub fn header(&self) -> String {
        self.join(Column::title)
    }

    pub fn line(&self, row: &Row) -> String {
        self.join(|column| match (column.value(row), column.width) {
            (value, _) if value.is_empty() => "-".into(),
            (name, Some(width)) if column.field.name() == "job_name" => keep_tail(&name, width),
            (value, _) => value,
        })
    }

    fn join(&self, text: impl Fn(&Column) -> String) -> String {
        let cells = self.columns.iter().map(|column| column.fit(text(column)));
        cells.collect::<Vec<_>>().join(&self.delimiter)
    }
}

/// The format without its delimiter clause, and the delimiter, which may be a space or a quote.
fn take_delimiter(format: &str) -> Result<(String, char), Failure> {
    let Some(start) = format.to_ascii_lowercase().find(DELIMITER) else {
        return Ok((format.to_owned(), ' '));
    };
    let mut rest = format[start + DELIMITER.len()..].chars();
    match [rest.next(), rest.next(), rest.next()] {
        [Some(open @ ('\'' | '"')), Some(delimiter), Some(close)] if open == close => {
            Ok((format!("{} {}", &format[..start], rest.as_str()), delimiter))
        }
        _ => Err(fault(&format[start..], "is not one character in quotes")),
    }
}

fn fault(word: &str, problem: &str) -> Failure {
    Failure::Refused(format!("<{word}> in the format string {problem}."))
}

impl Column {
    fn bare(field: &'static Field) -> Self {
        Self { field, width: None, right_aligned: false, unit: None }
    }

    fn parse(word: &str) -> Result<Self, Failure> {
        let (name, layout) = word.split_once(':').map_or((word, None), |(a, b)| (a, Some(b)));
        let field = Field::find(name).ok_or_else(|| fault(name, "is not a valid field name"))?;
        if matches!(field.source, Source::Unsupported) {
            return Err(fault(name, "is a field that is not supported by Muster"));
        }
        let (width, unit) = match layout.map(|layout| (layout, layout.split_once(':'))) {
            None => (None, None),
            Some((_, Some((width, unit)))) => (Some(width), Some(unit)),
            Some((unit, None)) if unit.starts_with(char::is_alphabetic) => (None, Some(unit)),
            Some((width, None)) => (Some(width), None),
        };
        let bad_width = || fault(word, &format!("needs a width from 1 to {WIDEST}"));
        let bad_unit = || fault(word, "does not have a valid unit");
        Ok(Self {
            field,
            width: width.map(|text| parse_width(text, field).ok_or_else(bad_width)).transpose()?,
            right_aligned: width.is_some_and(|text| text.starts_with('-')),
            unit: unit.map(|text| parse_unit(text, field).ok_or_else(bad_unit)).transpose()?,
        })
    }

    pub fn title(&self) -> String {
        self.field.name().to_ascii_uppercase()
    }

    /// Empty if there is none.
    pub fn value(&self, row: &Row) -> String {
        let smallest = row.style.size_unit.map_or(SizeUnit::Mega, |unit| unit.max(SizeUnit::Mega));
        let size = |bytes: u64, usual: &dyn Fn(Size) -> String| match (Size(bytes), self.unit) {
            (size, None) => usual(size),
            (size, Some(Unit::Fixed(unit))) => sizes::in_unit(size, unit),
            (size, Some(Unit::Automatic)) => {
                sizes::in_unit(size, sizes::fitting_unit(size, SizeUnit::Kilo))
            }
        };
        let value = match self.field.source {
            Source::Text(text) => text(row),
            Source::Used(used) => {
                used(row).map(|bytes| size(bytes, &|size| sizes::usage(size, smallest)))
            }
            Source::Limit(limit) => limit(row).map(|bytes| size(bytes, &sizes::limit)),
            Source::Absent | Source::Unsupported => None,
        };
        value.unwrap_or_default()
    }

    fn fit(&self, text: String) -> String {
        match self.width {
            None => text,
            Some(width) if self.right_aligned => format!("{text:>width$.width$}"),
            Some(width) => format!("{text:width$.width$}"),
        }
    }
}

fn parse_width(text: &str, field: &Field) -> Option<usize> {
    match text.strip_prefix('-').unwrap_or(text) {
        "" => Some(field.width),
        digits => digits.parse().ok().filter(|width| (1..=WIDEST).contains(width)),
    }
}

fn parse_unit(text: &str, field: &Field) -> Option<Unit> {
    match (&field.source, text) {
        (Source::Text(_), _) => None,
        (_, "S" | "s") => Some(Unit::Automatic),
        _ => SizeUnit::parse(text).map(Unit::Fixed),
    }
}
