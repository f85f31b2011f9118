//! `bjobs -json`, in LSF's layout.

use std::collections::HashMap;

use super::fields::{self, Source};
use super::listing::{Listing, not_found};
use crate::commands::format::{Columns, json};
use crate::commands::selection::show_reference;

pub fn document(listing: &Listing, columns: &Columns<Source>) -> String {
    let found = listing
        .rows
        .iter()
        .map(|row| (row.job.job, columns.record(|column| fields::value(column, row))));
    let missing = listing.not_found.iter().map(|reference| {
        let pairs = [("JOBID", show_reference(reference)), ("ERROR", not_found(reference))];
        (reference.job, json::record(pairs))
    });
    let mut records: Vec<_> = found.chain(missing).collect();
    // A missing job's record stands where the job was named.
    let named = listing.query.jobs.iter().enumerate().rev();
    let places: HashMap<_, _> = named.map(|(place, reference)| (reference.job, place)).collect();
    records.sort_by_key(|(job, _)| places.get(job));

    json::document("bjobs", "JOBS", records.into_iter().map(|(_, record)| record))
}
