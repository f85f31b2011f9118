//! `bjobs -json`, in LSF's layout.

use std::collections::HashMap;

use super::columns::Columns;
use super::listing::{Listing, not_found};
use crate::commands::selection::show_reference;

pub fn document(listing: &Listing, columns: &Columns) -> String {
    let found = listing.rows.iter().map(|row| {
        let pairs = columns.columns.iter().map(|column| (column.title(), column.value(row)));
        (row.job.job, record(pairs))
    });
    let missing = listing.not_found.iter().map(|reference| {
        let pairs = [("JOBID", show_reference(reference)), ("ERROR", not_found(reference))];
        (reference.job, record(pairs))
    });
    let mut records: Vec<_> = found.chain(missing).collect();
    // A missing job's record stands where the job was named.
    let named = listing.query.jobs.iter().enumerate().rev();
    let places: HashMap<_, _> = named.map(|(place, reference)| (reference.job, place)).collect();
    records.sort_by_key(|(job, _)| places.get(job));

    let count = records.len();
    let records = records.into_iter().map(|(_, record)| record).collect::<Vec<_>>().join(",");
    format!(
        "{{\n  \"COMMAND\":\"bjobs\",\n  \"JOBS\":{count},\n  \"RECORDS\":[{records}\n  ]\n}}\n"
    )
}

fn record(pairs: impl IntoIterator<Item = (impl AsRef<str>, String)>) -> String {
    let members = pairs.into_iter().map(|(key, value)| {
        format!("\n      \"{}\":{}", key.as_ref(), serde_json::Value::String(value))
    });
    format!("\n    {{{}\n    }}", members.collect::<Vec<_>>().join(","))
}
