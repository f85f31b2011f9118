//! Sections that are a header and rows.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::lines::Line;
use super::record::{Record, warn_of_term};
use crate::problem::{Report, excerpt};
use crate::support::{Form, Term, Vocabulary};

/// The most columns in one table.
const MOST_COLUMNS: usize = 256;

/// A record for each row. Empty cells are left unset.
pub fn rows(vocabulary: Vocabulary, body: &[Line], report: &mut Report) -> Vec<Record> {
    let Some((header, rows)) = body.split_first() else { return Vec::new() };
    let grade = vocabulary.scope.grade();
    let mut columns = match columns(vocabulary, header, report) {
        Ok(columns) => columns,
        Err(cause) => {
            report.reject(grade, &header.place, cause);
            return Vec::new();
        }
    };
    let read = |line: &Line| {
        let row = row(vocabulary, &mut columns, header, line, report);
        row.map_err(|cause| report.reject(grade, &line.place, cause)).ok()
    };
    rows.iter().filter_map(read).collect()
}

/// The words of a header, as they are written.
pub fn headings(header: &Line) -> Vec<String> {
    header.text.to_str_lossy().split_whitespace().take(MOST_COLUMNS + 1).map(Into::into).collect()
}

/// Whether `value` is one of LSF's ways to leave something unset.
pub fn is_unset(value: &[u8]) -> bool {
    matches!(value, [b'(', inside @ .., b')'] if inside.trim_ascii().is_empty()) || value == b"-"
}

struct Column {
    heading: String,
    term: Term,
    is_used: bool,
}

fn columns(
    vocabulary: Vocabulary,
    header: &Line,
    report: &mut Report,
) -> Result<Vec<Column>, String> {
    let column =
        |heading: String| Column { term: vocabulary.term(&heading), heading, is_used: false };
    let columns: Vec<_> = headings(header).into_iter().map(column).collect();
    if columns.len() > MOST_COLUMNS {
        return Err(format!("the header passes the limit of {MOST_COLUMNS} columns"));
    }
    let mut seen = BTreeSet::new();
    if let Some(repeated) = columns.iter().find(|column| !seen.insert(column.term.name.as_str())) {
        return Err(format!("the header repeats the column {}", excerpt(&repeated.heading)));
    }
    match vocabulary.scope.form {
        Form::Table(key) if !seen.contains(key) => {
            let is_near = !report.speller.suggest(key, &seen).is_empty();
            let hint = if is_near { "; check its spelling" } else { "" };
            Err(format!("expected a header with the column {key}{hint}"))
        }
        Form::Either if columns.iter().all(|column| column.term.support.is_none()) => {
            Err("expected KEYWORD = value, or a header of keywords".into())
        }
        _ => Ok(columns),
    }
}

fn row(
    vocabulary: Vocabulary,
    columns: &mut [Column],
    header: &Line,
    line: &Line,
    report: &mut Report,
) -> Result<Record, String> {
    let cells =
        cells(&line.text, columns.len()).ok_or("the parentheses or brackets do not match")?;
    if cells.len() > columns.len() {
        let (cells, columns) = (cells.len(), columns.len());
        return Err(format!("{cells} cells under {columns} columns; put a list in parentheses"));
    }
    let mut record = Record::new(vocabulary.scope, &line.place);
    for (column, cell) in columns.iter_mut().zip(cells) {
        if cell.is_empty() || is_unset(cell) {
            continue;
        }
        // One warning at the header speaks for a whole column.
        if !std::mem::replace(&mut column.is_used, true) {
            warn_of_term(vocabulary, &column.heading, &column.term, &header.place, report);
        }
        record.set(&line.place, column.term.clone(), cell, report);
    }
    match vocabulary.scope.form {
        Form::Table(key) if record.get(key).is_none() => Err(format!("the row has no {key}")),
        _ => Ok(record),
    }
}

/// The words of a row, and what stands in each outermost pair of parentheses or double quotes.
fn cells(mut rest: &[u8], columns: usize) -> Option<Vec<&[u8]>> {
    let mut cells = Vec::new();
    while let Some(first) = rest.first() {
        let (cell, after) = match first {
            b')' => return None,
            b'(' => {
                let close = closing(rest)?;
                (rest[1..close].trim_ascii(), &rest[close + 1..])
            }
            b'"' if let Some(parts) = rest[1..].split_once_str("\"") => parts,
            _ => match rest.split_at(word_end(rest)?) {
                // Real files leave out the parentheses around a last cell such as `[a] [b c]`.
                ([.., b']'], [.., b']']) if cells.len() + 1 == columns => (rest, &b""[..]),
                parts => parts,
            },
        };
        cells.push(cell);
        rest = after.trim_ascii_start();
    }
    Some(cells)
}

/// Where the word that begins `text` ends. It may have blanks within square brackets.
fn word_end(text: &[u8]) -> Option<usize> {
    let mut depth = 0_usize;
    let end = text.iter().position(|byte| {
        depth = (depth + usize::from(*byte == b'[')).saturating_sub(usize::from(*byte == b']'));
        depth == 0 && b" \t()".contains(byte)
    });
    end.or((depth == 0).then_some(text.len()))
}

/// Where the parenthesis that begins `text` is closed.
fn closing(text: &[u8]) -> Option<usize> {
    let mut depth = 0_usize;
    text.iter().position(|byte| {
        depth = depth + usize::from(*byte == b'(') - usize::from(*byte == b')');
        depth == 0
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_is_a_word_or_a_group() {
        let expected: [&[u8]; 5] = [b"n[1-2]", b"15/", b"[a, 2] (b)", b"", b"-"];
        assert_eq!(cells(b"n[1-2]\t15/ ( [a, 2] (b))( ) -", 5).unwrap(), expected);
        let expected: [&[u8]; 3] = [b"a (b", b"", b"\"c"];
        assert_eq!(cells(br#""a (b" "" "c"#, 3).unwrap(), expected);
        assert_eq!(cells(b"a (b", 2), None);
        assert_eq!(cells(b"a b)", 2), None);
        assert_eq!(cells(b"a [b", 2), None);
        let expected: [&[u8]; 2] = [b"[a, 1]", b"2@[b c] [d]"];
        assert_eq!(cells(b"[a, 1] 2@[b c] [d]", 2).unwrap(), expected);
    }
}
