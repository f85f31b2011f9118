//! The format of `-o`: `field[:[-][width]][:unit] ... [delimiter='c']`.

use muster_model::{Size, SizeUnit};

use super::{Field, json, keep_tail, sizes};
use crate::commands::report::Failure;

const WIDEST: usize = 4096;
const DELIMITER: &str = "delimiter=";

pub struct Columns<Source: 'static> {
    pub columns: Vec<Column<Source>>,
    delimiter: String,
}

pub struct Column<Source: 'static> {
    pub field: &'static Field<Source>,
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

impl<Source> Columns<Source> {
    pub fn parse(format: &str, fields: &'static [Field<Source>]) -> Result<Self, Failure> {
        let (words, delimiter) = take_delimiter(format)?;
        let mut columns = Vec::new();
        for word in words.split_whitespace() {
            if word.eq_ignore_ascii_case("all") {
                columns.extend(fields.iter().map(Column::bare));
            } else {
                columns.push(Column::parse(word, fields)?);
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

    /// A row of text, in which a value that is missing or empty is `-`.
    pub fn line(&self, value: impl Fn(&Column<Source>) -> Option<String>) -> String {
        self.join(|column| match (value(column).filter(|text| !text.is_empty()), column.width) {
            (None, _) => "-".into(),
            (Some(name), Some(width)) if column.field.keeps_tail => keep_tail(&name, width),
            (Some(text), _) => text,
        })
    }

    /// The same row, for [`json::document`].
    pub fn record(&self, value: impl Fn(&Column<Source>) -> Option<String>) -> String {
        let columns = self.columns.iter();
        json::record(columns.map(|column| (column.title(), value(column).unwrap_or_default())))
    }

    fn join(&self, text: impl Fn(&Column<Source>) -> String) -> String {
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

impl<Source> Column<Source> {
    fn bare(field: &'static Field<Source>) -> Self {
        Self { field, width: None, right_aligned: false, unit: None }
    }

    fn parse(word: &str, fields: &'static [Field<Source>]) -> Result<Self, Failure> {
        let (name, layout) = word.split_once(':').map_or((word, None), |(a, b)| (a, Some(b)));
        let field = fields.iter().find(|field| field.is_called(name));
        let field = field.ok_or_else(|| fault(name, "is not a valid field name"))?;
        let (width, unit) = match layout.map(|layout| (layout, layout.split_once(':'))) {
            None => (None, None),
            Some((_, Some((width, unit)))) => (Some(width), Some(unit)),
            Some((unit, None)) if unit.starts_with(char::is_alphabetic) => (None, Some(unit)),
            Some((width, None)) => (Some(width), None),
        };
        let read_width = |text| {
            let bad = || fault(word, &format!("needs a width from 1 to {WIDEST}"));
            parse_width(text, field.width).ok_or_else(bad)
        };
        let read_unit = |text| {
            let bad = || fault(word, "does not have a valid unit");
            parse_unit(text).filter(|_| field.is_size).ok_or_else(bad)
        };
        Ok(Self {
            field,
            width: width.map(read_width).transpose()?,
            right_aligned: width.is_some_and(|text| text.starts_with('-')),
            unit: unit.map(read_unit).transpose()?,
        })
    }

    fn title(&self) -> String {
        let name = self.field.name();
        if self.field.keeps_case { name.into() } else { name.to_ascii_uppercase() }
    }

    /// In the unit that the format gives, or else the `usual` way.
    pub fn size(&self, size: Size, usual: impl FnOnce(Size) -> String) -> String {
        match self.unit {
            None => usual(size),
            Some(Unit::Fixed(unit)) => sizes::in_unit(size, unit),
            Some(Unit::Automatic) => {
                sizes::in_unit(size, sizes::fitting_unit(size, SizeUnit::Kilo))
            }
        }
    }

    fn fit(&self, text: String) -> String {
        match self.width {
            None => text,
            Some(width) if self.right_aligned => format!("{text:>width$.width$}"),
            Some(width) => format!("{text:width$.width$}"),
        }
    }
}

fn parse_width(text: &str, usual: usize) -> Option<usize> {
    match text.strip_prefix('-').unwrap_or(text) {
        "" => Some(usual),
        digits => digits.parse().ok().filter(|width| (1..=WIDEST).contains(width)),
    }
}

fn parse_unit(text: &str) -> Option<Unit> {
    match text {
        "S" | "s" => Some(Unit::Automatic),
        _ => SizeUnit::parse(text).map(Unit::Fixed),
    }
}
