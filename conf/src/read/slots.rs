//! The `Host` section of `lsb.hosts`.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use muster_model::{HostSlots, Members, SlotLimit, Slots};

use super::hosts::Hosts;
use crate::problem::Report;
use crate::support::{HOST_MODELS, HOST_SLOTS, HOST_TYPES};
use crate::syntax::record::Record;
use crate::syntax::sections::Sections;
use crate::syntax::values;

/// The slots of each host, if `lsb.hosts` has rows for them.
pub fn read(
    lsb_hosts: &Sections,
    lsf_shared: &Sections,
    hosts: &mut Hosts,
    report: &mut Report,
) -> Option<HostSlots> {
    let kinds = types_and_models(lsf_shared, report);
    let mut rows = lsb_hosts.rows(&HOST_SLOTS, "HOST_NAME", report);
    let name = |row: &Record| lower_case(row, "HOST_NAME");
    // The first row to cover a host counts, and a host's own row beats that of its group.
    rows.sort_by_cached_key(|row| (name(row) != "default", hosts.is_collective(&name(row))));
    let mut slots = HostSlots { named: BTreeMap::new(), default: None };
    for row in &rows {
        let limit = row.read("MXJ", report, slot_limit).unwrap_or(SlotLimit::Unlimited);
        match name(row).as_str() {
            "default" if slots.default.is_some() => {
                report.warn(&row.place, "an earlier row is the default; ignored");
            }
            "default" => slots.default = Some(limit),
            name if kinds.contains(name) => {
                let message = "a row for a host type or model is not supported; name its hosts";
                match slots.default {
                    // Its hosts would fall to the default row, which may give them more slots.
                    Some(_) => report.error(&row.place, message),
                    None => report.warn(&row.place, format_args!("{message}, or they get no job")),
                }
            }
            _ => cover(&mut slots, row, limit, hosts, report),
        }
    }
    (!rows.is_empty()).then_some(slots)
}

fn cover(
    slots: &mut HostSlots,
    row: &Record,
    limit: SlotLimit,
    hosts: &mut Hosts,
    report: &mut Report,
) {
    match hosts.list(row, "HOST_NAME", report) {
        Some(Members::Only(names)) => {
            if !names.is_empty() && names.iter().all(|name| slots.named.contains_key(name)) {
                report.warn(&row.place, "other rows cover every host of this one; ignored");
            }
            for name in names {
                slots.named.entry(name).or_insert(limit);
            }
        }
        Some(Members::AllExcept(_)) => {
            report.error(&row.place, "a row cannot stand for all hosts; name it default");
        }
        None => {}
    }
}

fn types_and_models(lsf_shared: &Sections, report: &mut Report) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for (scope, key) in [(&HOST_TYPES, "TYPENAME"), (&HOST_MODELS, "MODELNAME")] {
        names.extend(lsf_shared.rows(scope, key, report).iter().map(|row| lower_case(row, key)));
    }
    names
}

fn lower_case(row: &Record, column: &str) -> String {
    row.get(column).map(|cell| cell.value.to_str_lossy().to_ascii_lowercase()).unwrap_or_default()
}

fn slot_limit(text: &str) -> Result<SlotLimit, String> {
    match text {
        "!" => Ok(SlotLimit::PerCpu),
        _ if values::is_unlimited(text) => Ok(SlotLimit::Unlimited),
        _ => match text.parse() {
            Ok(slots) => Ok(SlotLimit::Fixed(Slots(slots))),
            Err(_) => Err("expected a whole number, ! or ()".into()),
        },
    }
}
