//! Sections that are a header and rows.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::lines::Line;
use super::record::Record;
use crate::problem::{Report, excerpt};
use crate::support::Scope;

/// A record for each row that has a value in the column `key`. Empty cells are left unset.
pub fn rows(scope: &Scope, key: &str, body: &[Line], report: &mut Report) -> Vec<Record> {
    let Some((header, rows)) = body.split_first() else { return Vec::new() };
    let columns = match columns(header, key) {
        Ok(columns) => columns,
        Err(cause) => {
            report.reject(scope.grade(), &header.place, cause);
            return Vec::new();
        }
    };
    let read = |line: &Line| {
        let row = row(scope, key, &columns, header, line, report);
        row.map_err(|cause| report.reject(scope.grade(), &line.place, cause)).ok()
    };
    rows.iter().filter_map(read).collect()
}

fn columns(header: &Line, key: &str) -> Result<Vec<String>, String> {
    let text = header.text.to_str_lossy().to_ascii_uppercase();
    let columns: Vec<_> = text.split_whitespace().map(String::from).collect();
    let mut seen = BTreeSet::new();
    if let Some(repeated) = columns.iter().find(|column| !seen.insert(column.as_str())) {
        return Err(format!("the header repeats the column {}", excerpt(repeated)));
    }
    if !seen.contains(key) {
        return Err(format!("expected a header with the column {key}"));
    }
    Ok(columns)
}

fn row(
    scope: &Scope,
    key: &str,
    columns: &[String],
    header: &Line,
    line: &Line,
    report: &mut Report,
) -> Result<Record, String> {
    let cells = cells(&line.text).ok_or("the parentheses do not match")?;
    if cells.len() > columns.len() {
        let (cells, columns) = (cells.len(), columns.len());
        return Err(format!("{cells} cells under {columns} columns; put a list in parentheses"));
    }
    let mut record = Record::new(&line.place);
    for (column, cell) in columns.iter().zip(cells) {
        if !matches!(cell, b"" | b"-") {
            // One warning at the header speaks for a whole column.
            let place = if scope.support(column).is_some() { &line.place } else { &header.place };
            record.set(scope, place, column, cell, report);
        }
    }
    record.get(key).ok_or_else(|| format!("the row has no {key}"))?;
    Ok(record)
}

/// The words of a row, and what stands in each outermost pair of parentheses.
fn cells(mut rest: &[u8]) -> Option<Vec<&[u8]>> {
    let mut cells = Vec::new();
    while let Some(first) = rest.first() {
        let (cell, after) = match first {
            b')' => return None,
            b'(' => {
                let close = closing(rest)?;
                (rest[1..close].trim_ascii(), &rest[close + 1..])
            }
            _ => rest.split_at(rest.find_byteset(" \t()").unwrap_or(rest.len())),
        };
        cells.push(cell);
        rest = after.trim_ascii_start();
    }
    Some(cells)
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
        assert_eq!(cells(b"n[1-2]\t15/ ( [a, 2] (b))( ) -").unwrap(), expected);
        assert_eq!(cells(b"a (b"), None);
        assert_eq!(cells(b"a b)"), None);
    }
}
